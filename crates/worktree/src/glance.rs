//! A checkout's commit, branch and dirty paths, asked without writing to the repository.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::capture::scratch_folder;
use crate::git::{Git, records};
use crate::tracked::{Tracked, is_plain, is_top};
use crate::{GitError, Repo, Result};

/// Keeps a command line well inside the system's limit.
const PATHS_AT_ONCE: usize = 2000;

/// A checkout, as seen from a folder in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Glance {
    /// The top of the checkout.
    pub root: Utf8PathBuf,
    /// The full name of its commit, if it has one.
    pub head: Option<String>,
    /// Its branch, unless it is detached.
    pub branch: Option<String>,
    /// All that differs from the commit and is not ignored. A submodule that is at its pinned
    /// commit counts by its files.
    pub dirty: Vec<StatusEntry>,
    folder: Utf8PathBuf,
    /// The submodules in which only files differ, from the top.
    submodules: Vec<String>,
}

/// A path that differs from the commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StatusEntry {
    /// Git's two letters, such as ` M` or `??`.
    pub code: String,
    /// The way to it from the folder, which starts with `..` for a path outside that folder.
    pub file: String,
}

impl StatusEntry {
    /// Whether git does not know the file yet.
    pub fn is_untracked(&self) -> bool {
        self.code == "??"
    }
}

/// One of a repository's checkouts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Checkout {
    /// Its top.
    pub path: String,
    /// Its commit.
    pub head: Option<String>,
    /// Its branch.
    pub branch: Option<String>,
}

impl Glance {
    /// Looks from `folder`, a real absolute path. `None` outside a checkout, or without git.
    pub fn from_folder(folder: &Utf8Path) -> Result<Option<Self>> {
        Self::apart_from(folder, None)
    }

    /// The same, without looking at the path `skipped`, which is named from `folder`.
    pub fn apart_from(folder: &Utf8Path, skipped: Option<&str>) -> Result<Option<Self>> {
        let Some(root) = folder.ancestors().find(|it| is_top(it)) else { return Ok(None) };
        let prefix = folder.strip_prefix(root).unwrap_or(folder);
        let skipped = skipped.map(|path| prefix.join(path));
        let (output, tracked) = match status(root, skipped.as_deref()) {
            Err(GitError::Missing(cause)) if cause.kind() == ErrorKind::NotFound => {
                return Ok(None);
            }
            answer => answer?,
        };
        let cut = || GitError::Failed {
            command: "status".to_owned(),
            message: "its answer was cut off".to_owned(),
        };
        let mut glance = Self::parse(root, folder, &output).ok_or_else(cut)?;
        // A submodule's own settings and flags can keep its changes from that status.
        let mut submodules = BTreeSet::from_iter(std::mem::take(&mut glance.submodules));
        submodules.extend(tracked.submodules.into_iter().filter(|name| {
            let file = seen_from(prefix, name);
            !glance.dirty.iter().any(|entry| entry.file == file)
                && !skipped.iter().any(|skipped| Utf8Path::new(name).starts_with(skipped))
        }));
        for submodule in submodules {
            let inside = Self::from_folder(&root.join(&submodule))?.unwrap_or_default().dirty;
            glance.dirty.extend(inside.into_iter().map(|StatusEntry { code, file }| StatusEntry {
                code,
                file: seen_from(prefix, &format!("{submodule}/{file}")),
            }));
        }
        Ok(Some(glance))
    }

    fn parse(root: &Utf8Path, folder: &Utf8Path, output: &[u8]) -> Option<Self> {
        let prefix = folder.strip_prefix(root).ok()?;
        let (mut head, mut branch, mut dirty) = (None, None, Vec::new());
        let mut submodules = Vec::new();
        for record in records(output.strip_suffix(b"\0")?) {
            let record = String::from_utf8_lossy(record);
            let (kind, rest) = record.split_once(' ')?;
            let (code, file) = match kind {
                "#" => {
                    match rest.split_once(' ')? {
                        ("branch.oid", id) => head = Some(id.to_owned()),
                        ("branch.head", name) => branch = Some(name.to_owned()),
                        _ => {}
                    }
                    continue;
                }
                "?" => ("??", rest),
                // A name that is not UTF-8 would lead back to this checkout.
                "1" if rest.starts_with(".M S.") && !rest.contains(char::REPLACEMENT_CHARACTER) => {
                    submodules.push(rest.splitn(8, ' ').nth(7)?.to_owned());
                    continue;
                }
                "1" => (rest.get(..2)?, rest.splitn(8, ' ').nth(7)?),
                "u" => (rest.get(..2)?, rest.splitn(10, ' ').nth(9)?),
                _ => return None,
            };
            dirty.push(StatusEntry { code: code.replace('.', " "), file: seen_from(prefix, file) });
        }
        Some(Self {
            root: root.to_owned(),
            head: Some(head?).filter(|id| id != "(initial)"),
            branch: Some(branch?).filter(|name| name != "(detached)"),
            dirty,
            folder: folder.to_owned(),
            submodules,
        })
    }

    /// How the tracked files at or below `paths` differ from the commit `base`, as a patch.
    pub fn patch(&self, base: &str, paths: &[String]) -> Result<String> {
        let line = "diff-index --patch --relative --no-ext-diff --no-textconv --end-of-options";
        let ask = |paths| {
            let git = Git::new(&self.folder, line).env("GIT_OPTIONAL_LOCKS", "0");
            git.args([base, "--"]).args(paths).text()
        };
        paths.chunks(PATHS_AT_ONCE).map(ask).collect()
    }

    /// All checkouts of the repository.
    pub fn checkouts(&self) -> Result<Vec<Checkout>> {
        let mut all: Vec<Checkout> = Vec::new();
        for record in records(&Git::new(&self.root, "worktree list --porcelain -z").run()?) {
            match (String::from_utf8_lossy(record).split_once(' '), all.last_mut()) {
                (Some(("worktree", path)), _) => {
                    all.push(Checkout { path: path.to_owned(), ..Checkout::default() });
                }
                (Some(("HEAD", id)), Some(last)) => last.head = Some(id.to_owned()),
                (Some(("branch", name)), Some(last)) => {
                    last.branch = Some(name.trim_start_matches("refs/heads/").to_owned());
                }
                _ => {}
            }
        }
        Ok(all)
    }
}

/// What `git status` says at `root`, were no file marked to be overlooked. Few checkouts have one.
fn status(root: &Utf8Path, skipped: Option<&Utf8Path>) -> Result<(Vec<u8>, Tracked)> {
    let line = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
                --untracked-files=all --ignore-submodules=none";
    let exclusion = skipped.map(|path| format!(":(exclude,literal){path}"));
    let ask = |git: Git| git.env("GIT_OPTIONAL_LOCKS", "0").with_patterns().args(&exclusion).run();
    let output = ask(Git::new(root, line))?;
    let list = || Tracked::list(root, |line| Git::new(root, line));
    let head =
        records(&output).find_map(|it| str::from_utf8(it.strip_prefix(b"# branch.oid ")?).ok());
    let is_plain = head.is_some_and(|head| head != "(initial)" && is_plain(root, head));
    let tracked = if is_plain { Tracked::default() } else { list()? };
    if !tracked.has_flags() {
        return Ok((output, tracked));
    }
    let scratch = scratch_folder()?;
    let index = Repo::discover(root)?.scratch_index(&scratch);
    index.copy_real()?;
    tracked.reveal(&index)?;
    Ok((ask(index.git(line))?, tracked))
}

/// The way from the folder `prefix` to `file`, both of which start at the top.
pub(crate) fn seen_from(prefix: &Utf8Path, file: &str) -> String {
    let way = |(up, shared)| {
        Some("../".repeat(up) + Utf8Path::new(file).strip_prefix(shared).ok()?.as_str())
    };
    prefix.ancestors().enumerate().find_map(way).unwrap_or_else(|| file.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATUS: &str = "# branch.oid abc\0# branch.head main\0\
        1 .M N... 100644 100644 100644 a a app/文 件.md\0? apple/new\0";

    fn parse(output: &[u8]) -> Option<Glance> {
        Glance::parse("/top".into(), "/top/app".into(), output)
    }

    #[test]
    fn pitfall_49_paths_start_at_the_project() {
        let dirty = parse(STATUS.as_bytes()).unwrap().dirty;
        let seen: Vec<_> = dirty.iter().map(|it| (it.code.as_str(), it.file.as_str())).collect();
        assert_eq!(seen, [(" M", "文 件.md"), ("??", "../apple/new")]);
    }

    #[test]
    fn pitfall_32_a_status_cut_within_a_record_is_no_answer() {
        let cuts = (0..STATUS.len()).map(|end| &STATUS.as_bytes()[..end]);
        assert!(cuts.filter(|cut| !cut.ends_with(b"\0")).all(|cut| parse(cut).is_none()));
    }
}
