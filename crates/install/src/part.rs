//! What may be done to each installed thing. Pure rules.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::sha256;
use loopgate_setup::Standing;

use crate::{InstallError, Result};

/// Where something is installed. A relative path starts at the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A file in the workspace.
    File(Utf8PathBuf),
    /// A systemd unit.
    Unit(Utf8PathBuf),
    /// The lines between our markers in this file.
    Block(Utf8PathBuf),
}

impl Place {
    /// The file.
    pub fn path(&self) -> &Utf8Path {
        let (Self::File(path) | Self::Unit(path) | Self::Block(path)) = self;
        path
    }

    /// The name by which systemd knows it.
    pub fn unit(&self) -> Option<&str> {
        match self {
            Self::Unit(path) => path.file_name(),
            Self::File(_) | Self::Block(_) => None,
        }
    }
}

/// One installed thing: as it is, as it was left, and as it should be.
#[derive(Clone, Debug)]
pub struct Part {
    /// Where it is.
    pub place: Place,
    /// The SHA-256 of what is there.
    pub(crate) found: Option<String>,
    /// The SHA-256 in the manifest.
    pub(crate) recorded: Option<String>,
    pub(crate) wanted: Option<String>,
}

impl Part {
    /// How it stands.
    pub fn standing(&self) -> Standing {
        let wanted = self.wanted.as_ref().map(sha256);
        Standing::of(self.found.as_ref(), wanted.as_ref(), &self.recorded)
    }
}

pub(crate) fn edited(parts: &[Part]) -> Vec<Utf8PathBuf> {
    let edited = parts.iter().filter(|part| part.standing() == Standing::Edited);
    edited.map(|part| part.place.path().to_owned()).collect()
}

/// The parts to write or remove: all that need it, or none.
pub(crate) fn changes(parts: &[Part], force: bool) -> Result<Vec<&Part>> {
    let edited = edited(parts);
    if !force && !edited.is_empty() {
        return Err(InstallError::Edited(edited));
    }
    let needs_change = |part: &&Part| match part.standing() {
        Standing::Missing => part.wanted.is_some(),
        Standing::Current => false,
        Standing::Outdated | Standing::Edited => true,
    };
    Ok(parts.iter().filter(needs_change).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parts() -> impl Strategy<Value = Vec<Part>> {
        let content = || prop::option::of("[ab]");
        prop::collection::vec((content(), content(), content()), 0..4).prop_map(|parts| {
            (parts.into_iter().enumerate())
                .map(|(index, (found, recorded, wanted))| Part {
                    place: Place::File(index.to_string().into()),
                    found: found.map(sha256),
                    recorded: recorded.map(sha256),
                    wanted,
                })
                .collect()
        })
    }

    fn apply(parts: &[Part], changes: &[&Part]) -> Vec<Part> {
        let mut parts = parts.to_vec();
        for part in parts.iter_mut().filter(|p| changes.iter().any(|c| c.place == p.place)) {
            part.found = part.wanted.as_ref().map(sha256);
        }
        parts
    }

    proptest! {
        #[test]
        fn only_force_loses_what_no_installer_wrote(parts in parts()) {
            for part in changes(&parts, false).unwrap_or_default() {
                prop_assert!(part.found.is_none() || part.found == part.recorded);
            }
        }

        #[test]
        fn a_repeat_finishes_an_interrupted_change(parts in parts(), force: bool, done in 0..4usize) {
            if let Ok(first) = changes(&parts, force) {
                let halfway = apply(&parts, &first[..done.min(first.len())]);
                for part in apply(&halfway, &changes(&halfway, force).unwrap()) {
                    prop_assert_eq!(part.found, part.wanted.map(sha256));
                }
            }
        }
    }
}
