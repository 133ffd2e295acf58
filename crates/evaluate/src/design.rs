//! The design's files, and whether they are still those that passed the design gate.

use loopgate_core::RelPath;
use loopgate_evidence::design::{self, Design};

use crate::scene::{Scene, Written, missing};
use crate::{Result, files};

/// The bytes of a design's files, each with its path.
pub(crate) struct DesignFiles {
    contract: (String, Vec<u8>),
    pub(crate) others: Vec<(String, Vec<u8>)>,
}

impl Scene<'_> {
    /// The design in the workspace, with each of its files but the contract.
    pub(crate) fn design(&self) -> Result<Written<(Design, DesignFiles)>> {
        let read = |file: &str| -> Result<_> {
            let bytes =
                file.parse::<RelPath>().ok().map(|path| self.view.bytes(&path)).transpose()?;
            Ok(bytes.flatten().map(|bytes| (file.to_owned(), bytes)))
        };
        let Some(contract) = read(files::DESIGN)? else {
            return Ok(Err(missing(files::DESIGN)));
        };
        let design = match Design::parse(&contract.1) {
            Ok(design) => design,
            Err(error) => return Ok(Err(format!("{}: {error}", files::DESIGN))),
        };
        let visual = design.visual_path().map(read).transpose()?.flatten();
        let others = read(files::DESIGN_NOTES)?.into_iter().chain(visual).collect();
        Ok(Ok((design, DesignFiles { contract, others })))
    }

    pub(crate) fn design_fingerprint(&self, files: DesignFiles) -> Result<String> {
        let id = self.run.requirement_id.as_deref().unwrap_or_default();
        let record = self.index.requirement_fingerprint(&self.view, &self.engine.plane, id)?;
        let all = [files.others, vec![files.contract]].concat();
        Ok(design::approved_fingerprint(&all, id, &record.unwrap_or_default()))
    }

    /// The problem, if the design or its requirement is no longer what passed the design gate.
    pub(crate) fn stale_design(&self) -> Result<Option<String>> {
        let Some(passed) = &self.run.design_fingerprint else { return Ok(None) };
        let now =
            self.design()?.ok().map(|(_, files)| self.design_fingerprint(files)).transpose()?;
        Ok((now.as_ref() != Some(passed)).then(|| {
            "the design or its requirement has changed since the design gate; put it back, or \
             have a person run `tp loop replan --by NAME --reason WHY`"
                .to_owned()
        }))
    }
}
