//! Which paths of a checkout differ from a commit, asked without writing to the repository.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::capture::scratch_folder;
use crate::git::{Git, path, records};
use crate::{CommitId, Repo, Result};

impl Repo {
    /// The commit that is checked out, unless there is none yet.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.resolve("HEAD")
    }

    /// Every path that differs from `base` in `HEAD`, the index or the files, sorted.
    ///
    /// A move counts at both ends, and new files count unless git ignores them. With no base, all
    /// files do. Paths start at the folder from which the checkout was discovered, so those
    /// outside it begin with `..`.
    pub fn changed_since(&self, base: Option<CommitId>) -> Result<Vec<String>> {
        let scratch = scratch_folder()?;
        let index = self.scratch_index(&scratch);
        index.copy_real()?;
        self.reveal_hidden_edits(&index)?;
        let status =
            "status --porcelain=v1 -z --no-renames --untracked-files=all --ignore-submodules=none";
        let uncommitted = index.git(status).env("GIT_OPTIONAL_LOCKS", "0").run()?;
        let committed = match base {
            Some(base) => {
                let diff = self.git("diff-tree -r -z --name-only --no-renames");
                diff.args([&base.to_string(), "HEAD", "--"]).run()?
            }
            None => index.git("ls-files -z").run()?,
        };
        let names = records(&uncommitted).filter_map(|record| record.get(3..));
        let paths: BTreeSet<PathBuf> = names.chain(records(&committed)).map(path).collect();
        let mut paths: Vec<_> =
            paths.iter().map(|path| self.seen_from_prefix(&path.to_string_lossy())).collect();
        paths.sort_unstable();
        Ok(paths)
    }

    /// The paths that are tracked, or new and not ignored, in no order. Some may be deleted.
    ///
    /// Only those in the folder from which the checkout was discovered count, and start there.
    pub fn visible_paths(&self) -> Result<Vec<PathBuf>> {
        let list = "ls-files -z --cached --others --exclude-standard";
        Ok(records(&Git::new(self.top.join(self.prefix()), list).run()?).map(path).collect())
    }

    fn seen_from_prefix(&self, path: &str) -> String {
        let prefix = self.prefix();
        match path.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('/')) {
            _ if prefix.is_empty() => path.to_owned(),
            Some(inside) => inside.to_owned(),
            None => "../".repeat(prefix.split('/').count()) + path,
        }
    }
}
