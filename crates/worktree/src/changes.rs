//! Which paths of a checkout differ from a commit, asked without writing to the repository.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::git::{Git, path, records};
use crate::glance::seen_from;
use crate::tracked::Tracked;
use crate::{CommitId, Glance, Repo, Result};

/// What was uncommitted in a checkout at one moment.
pub struct Look {
    status: Vec<u8>,
    submodules: Vec<String>,
}

impl Repo {
    /// The commit that is checked out, unless there is none yet.
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.resolve("HEAD")
    }

    /// Looks at every file of the checkout, which is the dear part of [`Self::changed_since`].
    pub fn look(&self) -> Result<Look> {
        let (_scratch, index, Tracked { submodules, .. }) = self.revealed_index()?;
        let status =
            "status --porcelain=v1 -z --no-renames --untracked-files=all --ignore-submodules=none";
        Ok(Look { status: index.git(status).env("GIT_OPTIONAL_LOCKS", "0").run()?, submodules })
    }

    /// Every path that differs from `base` in `HEAD`, the index or the files, sorted.
    ///
    /// A move counts at both ends, and new files count unless git ignores them. With no base, all
    /// files do. Paths start at the folder from which the checkout was discovered, so those
    /// outside it begin with `..`. A submodule counts by its files, if it has the commit in `base`.
    pub fn changed_since(&self, base: Option<CommitId>) -> Result<Vec<String>> {
        self.changed_as_of(&self.look()?, base)
    }

    /// Like [`Self::changed_since`], with what was uncommitted at an earlier `look`.
    pub fn changed_as_of(&self, look: &Look, base: Option<CommitId>) -> Result<Vec<String>> {
        let Look { status: uncommitted, submodules } = look;
        let committed = match base {
            Some(base) => {
                let diff = self.git("diff-tree -r -z --name-only --no-renames");
                diff.args([&base.to_string(), "HEAD", "--"]).run()?
            }
            None => self.git("ls-files -z").run()?,
        };
        let names = records(uncommitted).filter_map(|record| record.get(3..));
        let mut paths = Vec::new();
        let names = BTreeSet::from_iter(names.chain(records(&committed)));
        // A submodule's own settings and flags can keep its changes from the status above.
        for name in submodules.iter().filter(|name| !names.contains(name.as_bytes())) {
            let inside = Glance::from_folder(&self.top.join(name))?.unwrap_or_default().dirty;
            paths.extend(
                inside.iter().map(|it| self.seen_from_prefix(&format!("{name}/{}", it.file))),
            );
        }
        for name in names {
            let name = String::from_utf8_lossy(name);
            let inside = self.changed_in_submodule(base, &name)?;
            paths.extend(inside.is_empty().then(|| self.seen_from_prefix(&name)));
            paths
                .extend(inside.iter().map(|file| self.seen_from_prefix(&format!("{name}/{file}"))));
        }
        paths.sort_unstable();
        paths.dedup();
        Ok(paths)
    }

    /// The files that differ from the commit which `base` pins at `name`, if that is a submodule.
    fn changed_in_submodule(&self, base: Option<CommitId>, name: &str) -> Result<Vec<String>> {
        let Some(base) = base else { return Ok(Vec::new()) };
        let Some(submodule) = self.submodule(name.into())? else { return Ok(Vec::new()) };
        let ask = self.git("rev-parse --verify --quiet").arg(format!("{base}:{name}"));
        match ask.line_if_any()?.map(|pinned| submodule.resolve(&pinned)).transpose()?.flatten() {
            Some(pinned) => submodule.changed_since(Some(pinned)),
            None => Ok(Vec::new()),
        }
    }

    /// The submodules of `HEAD` whose folders are empty, as they are in a new worktree.
    pub fn empty_submodules(&self) -> Result<Vec<PathBuf>> {
        let Some(head) = self.head()? else { return Ok(Vec::new()) };
        let is_empty = |path: &PathBuf| {
            self.top.as_std_path().join(path).read_dir().is_ok_and(|mut all| all.next().is_none())
        };
        let files = self.files(self.tree_of(head)?)?.into_iter();
        Ok(files.filter_map(|file| file.submodule.and(Some(file.path))).filter(is_empty).collect())
    }

    /// The paths that are tracked, or new and not ignored, in no order. Some may be deleted.
    ///
    /// Only those in the folder from which the checkout was discovered count, and start there.
    pub fn visible_paths(&self) -> Result<Vec<PathBuf>> {
        self.list("ls-files -z --cached --others --exclude-standard")
    }

    /// Like [`Self::visible_paths`], for what git ignores. A folder stands for all that is in it.
    pub fn ignored_paths(&self) -> Result<Vec<PathBuf>> {
        self.list("ls-files -z --others --ignored --exclude-standard --directory")
    }

    fn list(&self, list: &'static str) -> Result<Vec<PathBuf>> {
        Ok(records(&Git::new(self.top.join(self.prefix()), list).run()?).map(path).collect())
    }

    fn seen_from_prefix(&self, path: &str) -> String {
        // A nested repository keeps the slash with which git lists it.
        seen_from(self.prefix().into(), path) + if path.ends_with('/') { "/" } else { "" }
    }
}
