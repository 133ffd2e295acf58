//! What a task starts from.

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::loops_folder;
use loopgate_scope::resolve;
use loopgate_store::local;
use loopgate_worktree::{CommitId, File, Repo, TreeId};
use serde::{Deserialize, Serialize};

use crate::{Result, files, sorting};

/// How much of a user's uncommitted data is brought into a worktree without being asked for.
pub(crate) const UNTRACKED_LIMIT: u64 = 100_000_000;

/// The files that a task starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The commit that holds them.
    pub base: CommitId,
    /// The folder in which commands run, from the top of the checkout.
    pub folder: String,
    /// Whether this is the checkout as the user saw it, so that submodules come with their edits.
    pub as_seen: bool,
    /// Nested repositories and path dependencies, which no commit can hold and which are copied.
    pub companions: Vec<String>,
}

impl Origin {
    /// A commit as it is, with commands run at the top.
    pub fn commit(base: CommitId) -> Self {
        Self { base, folder: String::new(), as_seen: false, companions: Vec::new() }
    }

    /// The checkout as its user sees it, with commands run in the folder that it was found from.
    pub fn as_seen(repo: &Repo) -> Result<Self> {
        let capture = repo.capture(UNTRACKED_LIMIT, &|path| is_not_source(repo, path))?;
        let base = match repo.resolve("HEAD")? {
            Some(head) if repo.tree_of(head)? == capture.tree => head,
            head => repo.commit(capture.tree, head, "Uncommitted files at the start of a task")?,
        };
        let mut companions: Vec<_> =
            capture.repositories.iter().map(|path| files::key(path)).collect();
        companions.extend(outside_dependencies(repo, &repo.files(capture.tree)?));
        Ok(Self { base, folder: repo.prefix().to_owned(), as_seen: true, companions })
    }

    /// The files in which the checkout now differs from this origin.
    pub fn drift(&self, repo: &Repo) -> Result<Vec<String>> {
        let now: TreeId = repo.capture(UNTRACKED_LIMIT, &|path| is_not_source(repo, path))?.tree;
        Ok(repo
            .changes(repo.tree_of(self.base)?, now)?
            .iter()
            .map(|change| files::key(&change.path))
            .collect())
    }

    /// Where the worktree goes in `room`: deep enough for each `../` path to have its place too.
    pub(crate) fn place_in(&self, room: &Utf8Path, repo: &Repo, copies: &[String]) -> Utf8PathBuf {
        let climbs = self
            .companions
            .iter()
            .chain(copies)
            .map(|path| path.split('/').take_while(|part| *part == "..").count());
        let names: Vec<_> = repo.top().iter().skip(1).collect();
        let kept = &names[names.len().saturating_sub(climbs.max().unwrap_or(0).max(1))..];
        kept.iter().fold(room.to_owned(), |path, name| path.join(name))
    }
}

/// Our own records and unignored caches are in the checkout, but are no part of the project.
fn is_not_source(repo: &Repo, path: &Path) -> bool {
    format!("/{}", path.display()).contains(&format!("/{}/", loops_folder()))
        && repo.top().as_std_path().join(path).ancestors().any(is_queue)
        || sorting::is_in_pycache(path)
}

fn is_queue(folder: &Path) -> bool {
    folder.join(".store").is_dir() || folder.join("inbox").is_dir() && folder.join("runs").is_dir()
}

/// The folders outside the checkout that its manifests, and theirs, reach through `../`.
pub(crate) fn outside_dependencies(repo: &Repo, files: &[File]) -> Vec<String> {
    let paths = files.iter().filter_map(|file| file.path.to_str());
    let mut manifests: Vec<_> =
        paths.filter(|path| loopgate_ecosystem::is_manifest(path)).map(str::to_owned).collect();
    let mut found = Vec::new();
    while let Some(manifest) = manifests.pop() {
        let content = local::read(&repo.top().join(&manifest)).unwrap_or_default();
        let folder = manifest.rsplit_once('/').map_or("", |(folder, _)| folder);
        for dependency in loopgate_ecosystem::path_dependencies(&manifest, &content) {
            let path = resolve(folder, &dependency);
            let real = Utf8PathBuf::from(resolve(repo.top().as_str(), &path));
            let is_apart = path.starts_with("..")
                && !repo.top().starts_with(&real)
                && !real.starts_with(repo.top());
            if is_apart && real.exists() && !found.contains(&path) {
                let names = real.read_dir_utf8().into_iter().flatten().flatten();
                let inside = names.map(|entry| format!("{path}/{}", entry.file_name()));
                manifests.extend(inside.filter(|path| loopgate_ecosystem::is_manifest(path)));
                found.push(path);
            }
        }
    }
    found.sort();
    found
}

/// The command with which the project in `folder` is usually tested.
pub fn usual_check(folder: &Utf8Path) -> Option<String> {
    loopgate_ecosystem::usual_test_command(&|name| local::read(&folder.join(name)).ok())
}
