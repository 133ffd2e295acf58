//! The files that a task gathers on its way, each with a JSON file beside it.

use loopgate_core::{RelPath, TaskId, json};
use loopgate_runner::RunnerError;
use loopgate_store::local;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Landing, Outline, Result};

/// Where a command writes, and whether it may replace what is there.
#[derive(Clone, Debug, Default)]
pub struct Writing {
    /// The file, if not the usual one.
    pub output: Option<RelPath>,
    /// Whether to replace it.
    pub force: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Pair {
    pub(crate) file: RelPath,
    pub(crate) json: RelPath,
    pub(crate) exists: bool,
    pub(crate) json_exists: bool,
    is_usual: bool,
}

impl Pair {
    pub(crate) fn is_whole(&self) -> bool {
        self.exists && self.json_exists
    }

    /// A command that was cut off leaves half a pair, and the usual place holds nothing else.
    pub(crate) fn is_leftover(&self) -> bool {
        self.is_usual && !self.is_whole()
    }

    pub(crate) fn require_free(&self, force: bool) -> Result<()> {
        let taken = [(self.exists, &self.file), (self.json_exists && !self.is_usual, &self.json)];
        match taken.into_iter().find(|(is_taken, _)| *is_taken && !force) {
            Some((_, path)) => Err(RunnerError::OutputExists(path.clone()).into()),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Patch,
    Review,
    Closeout,
    Finish,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Artifacts {
    patch_file: RelPath,
    patch_manifest_file: RelPath,
    review_file: RelPath,
    review_json_file: RelPath,
    closeout_file: RelPath,
    closeout_json_file: RelPath,
}

impl Artifacts {
    pub(crate) fn new(patch: &Pair, review: &Pair, closeout: &Pair) -> Self {
        Self {
            patch_file: patch.file.clone(),
            patch_manifest_file: patch.json.clone(),
            review_file: review.file.clone(),
            review_json_file: review.json.clone(),
            closeout_file: closeout.file.clone(),
            closeout_json_file: closeout.json.clone(),
        }
    }
}

impl Landing<'_> {
    pub(crate) fn pair(&self, kind: Kind, task: &TaskId, chosen: Option<&RelPath>) -> Pair {
        let usual = self.queue.layout().home().join(match kind {
            Kind::Patch => format!("patches/{task}.patch"),
            Kind::Review => format!("reviews/{task}.md"),
            Kind::Closeout => format!("closeouts/{task}.md"),
            Kind::Finish => format!("finishes/{task}.md"),
        });
        let file = chosen.unwrap_or(&usual).clone();
        let json = file.parent().unwrap_or_default().json(file.file_name());
        let exists = |path| self.workspace.path(path).exists();
        Pair {
            exists: exists(&file),
            json_exists: exists(&json),
            is_usual: file == usual,
            file,
            json,
        }
    }

    /// The JSON file of a pair, if it has one.
    pub(crate) fn read<T: DeserializeOwned>(&self, pair: &Pair) -> Result<Option<T>> {
        Ok(pair
            .json_exists
            .then(|| local::read_json(&self.workspace.path(&pair.json)))
            .transpose()?)
    }

    pub(crate) fn write_json(&self, pair: &Pair, report: &impl Serialize) -> Result<()> {
        Ok(local::write(&self.workspace.path(&pair.json), &json::render(report))?)
    }

    /// Finishes a commit that was cut short, before any decision goes by the pages on disk.
    pub(crate) fn recover_pages(&self) -> Result<()> {
        Ok(self.workspace.files().begin(self.queue.layout().home()).map(drop)?)
    }

    /// Writes both files in one commit, and returns the Markdown.
    pub(crate) fn write(
        &self,
        pair: &Pair,
        page: &Outline,
        report: &impl Serialize,
    ) -> Result<String> {
        let markdown = page.markdown();
        let mut change = self.workspace.files().begin(self.queue.layout().home())?;
        change.put_bytes(pair.file.clone(), markdown.clone().into_bytes());
        change.put(pair.json.clone(), report);
        change.commit()?;
        Ok(markdown)
    }
}
