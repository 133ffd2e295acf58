//! Which files a scan looks at.

use std::io;
use std::path::PathBuf;

use camino::Utf8Path;
use loopgate_plane::{Checkout, Plane, is_working_file};
use loopgate_store::{Result, StoreError, local};
use loopgate_worktree::{GitError, Repo};

use crate::tree::{parent, under};

/// The file in which a project lists, under `exclude:`, the trees that are not its product.
pub(crate) const SETTINGS_FILE: &str = "components.yaml";

/// Left out at any depth, even when they are committed.
const SKIPPED_FOLDERS: &str = ".em-review .eval .git .mypy_cache .pytest_cache .security-review \
    .taskplane .taskplane-kb .tox .venv __pycache__ build dist node_modules target vendor venv";

/// The loop's own papers, whose changes say nothing about the product.
const BOOKKEEPING: &str = ".taskplane_output.json knowledge/ plan/ .security-review/ specs/ \
    docs/ context/ requirements/ .gitignore";

pub(crate) struct Listing {
    /// Sorted. Some may be deleted, or no regular files.
    pub(crate) paths: Vec<String>,
    pub(crate) head: Option<String>,
    pub(crate) excluded: Vec<String>,
}

pub(crate) fn list(top: &Utf8Path) -> Result<Listing> {
    let (paths, head) = match Repo::discover(top) {
        Ok(repo) => {
            let head = repo.head().map_err(failed(top))?.map(|id| id.to_string());
            (repo.visible_paths().map_err(failed(top))?, head)
        }
        Err(GitError::NoRepository { .. } | GitError::Missing(_)) => (walk(top)?, None),
        Err(error) => return Err(failed(top)(error)),
    };
    let settings = top.join(SETTINGS_FILE);
    let excluded =
        if settings.is_file() { exclusions(&local::read_text(&settings)?) } else { Vec::new() };
    let skipped: Vec<_> = SKIPPED_FOLDERS.split(' ').collect();
    let is_left_out = |path: &String| {
        path.starts_with("knowledge/")
            || parent(path).split('/').any(|folder| is_skipped(folder, &skipped))
            || excluded.iter().any(|head| under(path, head).is_some())
    };
    let paths = paths.into_iter().filter_map(|path| path.into_os_string().into_string().ok());
    let mut paths: Vec<_> = paths.filter(|path| !is_left_out(path)).collect();
    paths.sort_unstable();
    paths.dedup();
    Ok(Listing { paths, head, excluded })
}

/// The product's files that differ from the commit `base`, new ones included.
pub fn changed_files(plane: &Plane, checkout: &Checkout, base: &str) -> Result<Vec<String>> {
    let top = plane.folder_of(checkout);
    let repo = Repo::discover(&top).map_err(failed(&top))?;
    let commit = repo.resolve(base).map_err(failed(&top))?;
    if commit.is_none() && base != "HEAD" {
        let cause = io::Error::other("no commit has that name");
        return Err(StoreError::io("compare with", base)(cause));
    }
    let mut paths = repo.changed_since(commit).map_err(failed(&top))?;
    paths.retain(|path| !BOOKKEEPING.split(' ').any(|head| path.starts_with(head)));
    paths.retain(|path| !path.starts_with("../") && !is_working_file(path));
    Ok(paths)
}

fn failed(top: &Utf8Path) -> impl FnOnce(GitError) -> StoreError {
    move |error| StoreError::io("list the files of", top)(io::Error::other(error.to_string()))
}

fn is_skipped(folder: &str, skipped: &[&str]) -> bool {
    folder.starts_with(".tp-") || skipped.contains(&folder)
}

fn walk(top: &Utf8Path) -> Result<Vec<PathBuf>> {
    let skipped: Vec<_> = SKIPPED_FOLDERS.split(' ').collect();
    let entries = walkdir::WalkDir::new(top).min_depth(1).into_iter().filter_entry(|entry| {
        !(entry.file_type().is_dir() && is_skipped(&entry.file_name().to_string_lossy(), &skipped))
    });
    let mut paths = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => paths.extend(entry.path().strip_prefix(top).map(PathBuf::from)),
            // Git also passes over a folder that it may not open.
            Err(error) if error.depth() > 0 => {}
            Err(error) => return Err(StoreError::io("list the files of", top)(error.into())),
        }
    }
    Ok(paths)
}

fn exclusions(settings: &str) -> Vec<String> {
    let mut heads: Vec<_> = (crate::compose::members(settings, "exclude").into_iter())
        .map(|(head, _)| head.replace('\\', "/").trim_start_matches("./").trim_matches('/').into())
        .filter(|head: &String| !head.is_empty())
        .collect();
    heads.sort_unstable();
    heads
}
