//! Whether a project's records lie in its repository, for a team to share.

use camino::Utf8Path;
use loopgate_core::RelPath;
use loopgate_store::{Result, View};
use loopgate_worktree::Repo;
use serde::Deserialize;
use sha1::{Digest, Sha1};

/// The store in the workspace.
pub(crate) const FOLDER: &str = ".taskplane-kb";

/// `mode.json`: what this user chose for the project.
#[derive(Default, Deserialize)]
struct Choice {
    plan: Option<String>,
    private: Option<bool>,
}

pub(crate) fn store() -> RelPath {
    RelPath::default().join(FOLDER)
}

/// The user's wish for privacy counts first, then the repository's setting, then the user's plan.
pub(crate) fn is_on(
    view: &View,
    home: &RelPath,
    project: &RelPath,
    root: &Utf8Path,
) -> Result<bool> {
    let choice = match view.get::<Choice>(&project.json("mode"))? {
        Some(choice) => choice,
        None => choice_for_remote(view, home, root)?.unwrap_or_default(),
    };
    if choice.private == Some(true) {
        return Ok(false);
    }
    let has_shared_plan = matches!(choice.plan.as_deref(), Some("team" | "enterprise"));
    Ok(has_shared_plan || view.exists(&store().json("config"))?)
}

/// What the user chose in another clone of the same `origin`.
fn choice_for_remote(view: &View, home: &RelPath, root: &Utf8Path) -> Result<Option<Choice>> {
    let choices = home.join("modes");
    // Most homes have none, and then git is not started.
    if !view.exists(&choices)? {
        return Ok(None);
    }
    let Ok(origin) = Repo::discover(root).and_then(|repo| repo.rewritten_origin()) else {
        return Ok(None);
    };
    let hash = Sha1::digest(origin.as_str());
    let key = u64::from_be_bytes(std::array::from_fn(|at| hash[at]));
    view.get(&choices.json(format!("{key:016x}")))
}
