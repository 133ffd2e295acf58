//! A linked worktree, watched through an index of our own.

use std::fs;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_store::durable;
use serde::{Deserialize, Serialize};

use crate::capture::scratch_folder;
use crate::git::{Git, path, records};
use crate::index::Index;
use crate::{CommitId, GitError, Repo, Result, SavedPatch, Survey, TreeId, fidelity};

/// A linked worktree. A worker may stage, commit or reset in it as it likes: only its files count.
#[derive(Clone)]
pub struct Worktree {
    pub(crate) index: Index,
}

/// A worktree whose every change is proved to be somewhere else.
pub struct Removable(Worktree);

/// What `git status` and `git diff` say in a worktree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inspection {
    /// Whether anything is uncommitted.
    pub dirty: bool,
    status: StatusOutput,
    /// How many lines change in each file.
    pub diff_stat: String,
    /// What becomes of each file.
    pub diff_name_status: String,
    /// The new files that are not staged.
    pub untracked: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatusOutput {
    exit_code: i32,
    stdout: String,
}

impl Inspection {
    /// What `git status --short` prints.
    pub fn status(&self) -> &str {
        &self.status.stdout
    }
}

fn short(git: Git) -> Result<String> {
    git.text().map(|text| loopgate_core::text::excerpt(&text, 16 << 10).into_owned())
}

impl Repo {
    /// The changes between two trees, for work that has no worktree any more.
    pub fn inspect(&self, base: TreeId, work: TreeId) -> Result<Inspection> {
        let ask = |line| short(self.git(line).args([base, work].map(String::from)));
        Ok(Inspection {
            dirty: base != work,
            diff_stat: ask("diff-tree -r --stat")?,
            diff_name_status: ask("diff-tree -r --name-status")?,
            ..Inspection::default()
        })
    }

    /// Checks out `commit` at `folder`, detached or on a `branch` that is created if need be.
    ///
    /// Our own index is kept in the file `index`.
    pub fn add_worktree(
        &self,
        folder: &Utf8Path,
        commit: CommitId,
        branch: Option<&str>,
        index: &Path,
    ) -> Result<Worktree> {
        // `--force` takes the place of a worktree that was registered here and has gone.
        let add = self.git("worktree add --quiet --force --force");
        let add = match branch {
            Some(branch) if self.fork_point(branch)?.is_some() => {
                add.args(["--", folder.as_str(), branch])
            }
            Some(branch) => add.args(["-b", branch, "--", folder.as_str(), &commit.to_string()]),
            None => add.args(["--detach", "--", folder.as_str(), &commit.to_string()]),
        };
        let lock = self.lock()?;
        branch.inspect(|branch| self.clear_ref_lock(&format!("refs/heads/{branch}")));
        add.holding(&lock)?.check_out(folder)?;
        drop(lock);
        let worktree = Worktree::at(folder, self.git_dir_of(folder)?, index);
        fidelity::settle(worktree.git_dir(), &[fidelity::names(folder), fidelity::modes(folder)])?;
        worktree.index.copy_real()?;
        Ok(worktree)
    }

    /// The git folder of this repository's linked worktree at `folder`.
    pub fn git_dir_of(&self, folder: &Utf8Path) -> Result<Utf8PathBuf> {
        let git_dir = Utf8PathBuf::from(Git::new(folder, "rev-parse --absolute-git-dir").line()?);
        if git_dir == self.git_dir || !git_dir.starts_with(self.common_dir.join("worktrees")) {
            let cause = format!("it is no worktree of {}", self.top);
            return Err(GitError::NoRepository { folder: folder.to_owned(), cause });
        }
        Ok(git_dir)
    }

    /// Removes a worktree, with whatever was judged disposable in it. Its branch stays.
    pub fn remove_worktree(&self, Removable(Worktree { index }): Removable) -> Result<()> {
        // Half a worktree would look like work that deletes the other half.
        durable::remove_folder(&index.folder)?;
        let _lock = self.lock()?;
        self.git("worktree remove --force --force --").arg(&index.folder).run().map(drop)
    }
}

impl Worktree {
    /// A worktree that exists. Call [`Self::forget`] unless `index` is known to be intact.
    pub fn at(folder: &Utf8Path, git_dir: Utf8PathBuf, index: &Path) -> Self {
        Self {
            index: Index {
                git_dir,
                folder: folder.to_owned(),
                file: index.to_owned(),
                objects: None,
            },
        }
    }

    /// Its git folder.
    pub fn git_dir(&self) -> &Utf8Path {
        &self.index.git_dir
    }

    /// The commit that it has checked out.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.index
            .git("rev-parse --verify --quiet HEAD")
            .line_if_any()?
            .map(|id| id.parse())
            .transpose()
    }

    /// Drops all that our index knows, and takes `tree` as the one last recorded.
    pub fn forget(&self, tree: TreeId) -> Result<()> {
        for file in [self.index.file.clone(), self.index.file.with_extension("lock")] {
            let _ = fs::remove_file(file);
        }
        self.index.git("read-tree").arg(tree.to_string()).run()?;
        // A sparse checkout's absent files must not count as deleted.
        let listed = self.index.git_with_real_index("ls-files -t -z").run()?;
        let sparse = records(&listed).filter_map(|record| record.strip_prefix(b"S ")).map(path);
        let absent = sparse
            .filter(|path| self.index.folder.as_std_path().join(path).symlink_metadata().is_err());
        self.index.update("--skip-worktree", &absent.collect::<Vec<_>>())
    }

    /// Compares its files with the tree that was last recorded. Submodules are not looked into.
    pub fn survey(&self) -> Result<Survey> {
        self.index.survey_all(&["--ignored=matching", "--ignore-submodules=all"])
    }

    /// The new folders that hold no new file which git would take.
    pub fn empty_folders(&self, survey: &Survey) -> Result<Vec<PathBuf>> {
        let output = self.index.git("ls-files -z --others --directory --exclude-standard").run()?;
        let known = || survey.untracked.iter().chain(&survey.repositories).chain(&survey.ignored);
        let folders = records(&output).filter(|name| name.ends_with(b"/")).map(path);
        Ok(folders.filter(|folder| !known().any(|path| path.starts_with(folder))).collect())
    }

    /// The files that the worker has added with `git add --force`, though a pattern ignores them.
    pub fn force_added(&self) -> Result<Vec<PathBuf>> {
        let output = self
            .index
            .git_with_real_index("ls-files -z --cached --ignored --exclude-standard")
            .run()?;
        Ok(records(&output).map(path).collect())
    }

    /// Records the changes that `survey` found in known files, and the files in `added`.
    pub fn record(&self, survey: &Survey, added: &[PathBuf]) -> Result<TreeId> {
        self.index.record(survey, added)
    }

    /// Turns the files that were last recorded into those of `tree`.
    pub fn switch(&self, tree: TreeId) -> Result<()> {
        self.index
            .git("read-tree --reset -u --no-sparse-checkout")
            .arg(tree.to_string())
            .run()
            .map(drop)
    }

    /// What the worker would see with `git status`, and its changes since `base`.
    pub fn inspect(&self, base: CommitId) -> Result<Inspection> {
        // `git diff` refreshes the index that it is given, so it gets a copy.
        let scratch = scratch_folder()?;
        let copy = Index { file: scratch.path().join("index"), ..self.index.clone() };
        copy.copy_real()?;
        let ask = |line| copy.git(line).env("GIT_OPTIONAL_LOCKS", "0");
        let stdout = short(ask("status --porcelain=v1 --untracked-files=normal"))?;
        Ok(Inspection {
            dirty: !stdout.is_empty(),
            status: StatusOutput { exit_code: 0, stdout },
            diff_stat: short(ask("diff --stat").args([&base.to_string(), "--"]))?,
            diff_name_status: short(ask("diff --name-status").args([&base.to_string(), "--"]))?,
            untracked: short(ask("ls-files --others --exclude-standard"))?,
        })
    }

    /// Proves that its files are those that `patch` produces, apart from `disposable` ones.
    pub fn prove_removable(
        self,
        patch: &SavedPatch,
        disposable: &dyn Fn(&Path) -> bool,
    ) -> Result<Removable> {
        let Survey { modified, deleted, untracked, repositories, ignored } = self.survey()?;
        let strays = [untracked, repositories, ignored]
            .into_iter()
            .flatten()
            .filter(|path| !disposable(path));
        let unsaved: Vec<_> = modified.into_iter().chain(deleted).chain(strays).collect();
        if !unsaved.is_empty() {
            return Err(GitError::UnsavedWork(unsaved));
        }
        if self.record(&Survey::default(), &[])? != patch.result() {
            return Err(GitError::UnfaithfulPatch(patch.path().to_owned()));
        }
        Ok(Removable(self))
    }

    /// For a worktree that was made to be thrown away, and which therefore needs no proof.
    pub fn into_scrap(self) -> Removable {
        Removable(self)
    }
}
