//! Finds the checkout whose contract binds a call, from the folder that the agent works in.

use camino::Utf8Path;

use super::site::Site;
use super::{Surroundings, has_contract};

impl Surroundings {
    /// The checkout that holds `folder`. A submodule or a linked worktree that has no contract, such
    /// as one that a host has made for a subagent, is bound by that of the project around it.
    pub(super) fn origin(&self, folder: &Utf8Path) -> Option<Site> {
        let own = Site::new(self.plane_of(folder)?);
        Some(self.around(&own).unwrap_or(own))
    }

    fn around(&self, inner: &Site) -> Option<Site> {
        let link = std::fs::read_to_string(inner.top.join(".git")).ok()?;
        if inner.plane.checkout().task().is_some() || has_contract(&inner.plane) {
            return None;
        }
        let mut outer = self.origin(inner.top.parent()?).filter(|it| has_contract(&it.plane))?;
        // A worktree has the project's files once more, so the contract's paths start at its top.
        if Utf8Path::new(link.trim_end()).parent()?.ends_with("worktrees") {
            outer.top.clone_from(&inner.top);
        }
        Some(outer)
    }
}
