//! What git says about a goal's project.

use camino::Utf8Path;
use loopgate_change::Result;
use loopgate_core::{is_bytecode, text};
use loopgate_store::local;

use super::ownership::Area;
use super::{Entry, GitFacts};
use crate::goal::cached;
use crate::{Goal, files};

/// The size of the largest review package.
const MAX_DIFF_BYTES: usize = 256 << 10;
/// Git shortens no commit's name below this.
const SHORT_NAME: usize = 7;

/// Whether two names, either of which may be shortened, are of one commit, or both of none.
pub(super) fn is_same_commit(a: Option<&str>, b: Option<&str>) -> bool {
    let Some((a, b)) = a.zip(b) else { return a == b };
    a.len().min(b.len()) >= SHORT_NAME && (a.starts_with(b) || b.starts_with(a))
}

pub(super) fn short(commit: &str) -> &str {
    text::head(commit, SHORT_NAME)
}

pub(crate) type GitAnswer = std::result::Result<Option<GitFacts>, loopgate_worktree::GitError>;

impl Goal {
    /// Lets git look at the checkout while the goal's own files are read.
    pub(crate) fn ask_git_ahead(&self) {
        self.git_ahead.begin(self.question());
    }

    /// The goal's records grow with every task and are never dirt, so git is kept out of them.
    fn question(&self) -> impl FnOnce() -> GitAnswer + 'static {
        let root = self.desk.change.project.root().to_owned();
        let records = self.in_project(files::RECORDS);
        move || GitFacts::apart_from(&root, Some(&records))
    }

    /// The project's checkout, if it has one. Git is asked once.
    pub fn git(&self) -> Result<Option<&GitFacts>> {
        let ask = || Ok(self.git_ahead.answer().unwrap_or_else(self.question())?);
        Ok(cached(&self.git, ask)?.as_ref())
    }

    /// The full name of the present commit.
    pub fn head(&self) -> Result<Option<String>> {
        Ok(self.git()?.and_then(|git| git.head.clone()))
    }

    /// The files at or below `paths` that differ from the present commit.
    pub(crate) fn dirty_among(&self, paths: &[String]) -> Result<Vec<&Entry>> {
        let (wanted, dirty) = (Area::of(paths), self.git()?.into_iter().flat_map(|git| &git.dirty));
        Ok(dirty.filter(|it| wanted.holds(&it.file)).collect())
    }

    /// For a reviewer: how `paths` differ from `base` or else `HEAD`, new files included.
    pub fn diff(&self, base: Option<&str>, paths: &[String]) -> Result<String> {
        let root = self.desk.change.project.root();
        let (mut patch, new_files): (_, Vec<_>) = match self.git()? {
            Some(git @ GitFacts { head: Some(head), .. }) => {
                let (new, edited): (Vec<_>, Vec<_>) =
                    self.dirty_among(paths)?.into_iter().partition(|it| it.is_untracked());
                let since_base = match base {
                    Some(base) if base == head && edited.is_empty() => Some(String::new()),
                    // A rebase may have taken the recorded commit away.
                    base => base.and_then(|base| git.patch(base, paths).ok()),
                };
                let new = new.into_iter().map(|it| &it.file).filter(|file| !is_bytecode(file));
                // Git was not asked about the worker's report, so that is shown whole.
                let records = self.in_project(files::RECORDS);
                let is_record = |it: &&String| Utf8Path::new(it).starts_with(&records);
                let reports = paths.iter().filter(is_record).filter(|it| root.join(it).is_file());
                let patch = since_base.map_or_else(|| git.patch(head, paths), Ok)?;
                (patch, reports.chain(new).collect())
            }
            _ => (String::new(), paths.iter().filter(|it| root.join(it).exists()).collect()),
        };
        for file in new_files {
            if patch.len() > MAX_DIFF_BYTES {
                break;
            }
            patch += &as_new_file(root, file);
        }
        if patch.len() > MAX_DIFF_BYTES {
            patch.truncate(patch.floor_char_boundary(MAX_DIFF_BYTES));
            patch += "\n[The difference is cut here. Read the target files themselves.]\n";
        }
        Ok(patch)
    }
}

fn as_new_file(root: &Utf8Path, file: &str) -> String {
    let path = root.join(file);
    let header = format!("diff --git a/{file} b/{file}\nnew file mode 100644\n");
    let is_small_file =
        path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_DIFF_BYTES as u64);
    let Some(text) = is_small_file.then(|| local::read_text(&path).ok()).flatten() else {
        return format!("{header}[Not shown: it is large, binary, a link or a folder.]\n");
    };
    let lines: Vec<_> = text.lines().map(|line| format!("+{line}\n")).collect();
    format!(
        "{header}--- /dev/null\n+++ b/{file}\n@@ -0,0 +1,{} @@\n{}",
        lines.len(),
        lines.concat()
    )
}
