//! Moves the user's checkout forward to a commit, wholly or not at all.
//!
//! Git writes the files, then the index, then the branch, and takes nothing back if it is stopped
//! in between. A note that is written first lets us take it back, at once or on the next merge.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use camino::Utf8PathBuf;
use loopgate_core::json;
use loopgate_store::{StoreError, local};
use serde::{Deserialize, Serialize};

use crate::capture::scratch_folder;
use crate::{CommitId, GitError, Repo, Result};

/// A lock that was written later than this after the note is somebody else's.
const LOCK_WINDOW: Duration = Duration::from_secs(60);

/// A move that has begun. No path at which its two commits differ had uncommitted work.
#[derive(Serialize, Deserialize)]
struct Note {
    branch: String,
    from: CommitId,
    to: CommitId,
}

fn remove(file: &Path) -> Result<()> {
    Ok(fs::remove_file(file).map_err(StoreError::io("remove", file.display()))?)
}

impl Repo {
    fn note_file(&self) -> Utf8PathBuf {
        self.git_dir.join("loopgate-merge.json")
    }

    pub(crate) fn move_forward(
        &self,
        lock: &File,
        branch: &str,
        from: CommitId,
        to: CommitId,
    ) -> Result<()> {
        let overwrite = self.prepare_move(from, to)?;
        let note = Note { branch: branch.to_owned(), from, to };
        local::write(&self.note_file(), &json::render(&note))?;
        let outcome = self.fast_forward(lock, &note);
        if outcome.is_ok() || self.head()? == Some(to) {
            overwrite.finish()?;
            return remove(self.note_file().as_ref());
        }
        // Git says why it refuses. If it says nothing, it was killed and may have left locks.
        match &outcome {
            Err(GitError::Cut { .. }) => self.undo_cut_short()?,
            Err(GitError::Failed { message, .. }) if message.is_empty() => self.undo_cut_short()?,
            _ => self.undo(&note)?,
        }
        outcome.and(overwrite.finish())
    }

    /// A strategy such as `ours` in the user's settings would outrank `--ff-only`, and drop the work.
    fn fast_forward(&self, lock: &File, Note { branch, from, to }: &Note) -> Result<()> {
        let name = branch.strip_prefix("refs/heads/").unwrap_or(branch);
        self.git("merge --quiet --ff-only --strategy=ort --no-squash --no-autostash")
            .args(["--no-overwrite-ignore", &to.to_string()])
            .without_setting(&format!("branch.{name}.mergeOptions"))
            .setting("core.fsync=loose-object,reference,index")
            .with_patterns()
            .holding(lock)?
            .run()?;
        // A post-merge hook may have committed on top.
        let since = self.git("rev-list --first-parent").args([&format!("{from}..HEAD"), "--"]);
        if !since.text()?.contains(&to.to_string()) {
            let message = format!("it ended without moving {name} to {to}");
            return Err(GitError::Failed { command: "merge".to_owned(), message });
        }
        Ok(())
    }

    /// Call it under the repository's lock, which proves that the git of that move has ended.
    pub(crate) fn undo_cut_short(&self) -> Result<()> {
        let written = |file: &Utf8PathBuf| file.metadata().and_then(|file| file.modified()).ok();
        let Some(began) = written(&self.note_file()) else { return Ok(()) };
        let note: Note = local::read_json(&self.note_file())?;
        let mut locks = Vec::new();
        if self.is_at_start(&note)? {
            locks.extend(
                ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].map(|name| self.git_dir.join(name)),
            );
            locks.push(self.common_dir.join(format!("{}.lock", note.branch)));
        } else if self.head()? == Some(note.to) {
            // The only lock that git still holds once the branch has moved.
            locks.push(self.git_dir.join("HEAD.lock"));
        }
        for lock in locks {
            if written(&lock).is_some_and(|time| (began..began + LOCK_WINDOW).contains(&time)) {
                remove(lock.as_ref())?;
            }
        }
        self.undo(&note)
    }

    fn is_at_start(&self, note: &Note) -> Result<bool> {
        Ok(self.head()? == Some(note.from) && self.branch()?.as_ref() == Some(&note.branch))
    }

    fn undo(&self, note: &Note) -> Result<()> {
        if self.is_at_start(note)? {
            self.restore(note.from, &self.written_by(note)?)?;
        }
        remove(self.note_file().as_ref())
    }

    /// The paths that the move has reached. One that a person has edited since is not among them.
    fn written_by(&self, note: &Note) -> Result<Vec<PathBuf>> {
        let (old, new) = (self.tree_of(note.from)?, self.tree_of(note.to)?);
        let scratch = scratch_folder()?;
        let index = self.scratch_index(&scratch);
        index.git("read-tree").arg(new.to_string()).run()?;
        let unlike_new: HashSet<_> =
            index.survey(&["--ignore-submodules=all"])?.modified.into_iter().collect();
        let uncommitted = self.uncommitted()?;
        let unlike_old: HashSet<_> = uncommitted.iter().map(|entry| entry.path.as_path()).collect();
        let mut written = Vec::new();
        for change in self.changes(old, new)? {
            let file = self.top.as_std_path().join(&change.path);
            let is_ours = if !change.path.ancestors().any(|up| unlike_old.contains(up)) {
                false
            } else if change.deleted {
                file.symlink_metadata().is_err() || file.is_dir()
            } else if unlike_new.contains(&change.path) {
                let whole = self.read(new, &change.path)?.unwrap_or_default();
                fs::read(&file).is_ok_and(|part| whole.starts_with(&part))
            } else {
                true
            };
            written.extend(is_ours.then_some(change.path));
        }
        Ok(written)
    }

    fn restore(&self, commit: CommitId, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (tree, top) = (self.tree_of(commit)?, self.top.as_std_path());
        let reset = self.git("reset --quiet --pathspec-from-file=- --pathspec-file-nul");
        reset.arg(commit.to_string()).feed(paths).run()?;
        let mut known = Vec::new();
        for path in paths {
            if top.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir()) {
                remove(&top.join(path))?;
            }
            if self.read(tree, path)?.is_some() {
                known.push(path);
            } else {
                let mut folders = path.ancestors().skip(1).filter(|up| up.file_name().is_some());
                let _ = folders.try_for_each(|folder| fs::remove_dir(top.join(folder)));
            }
        }
        self.git("checkout-index --index -z --stdin").feed(known).run().map(drop)
    }
}
