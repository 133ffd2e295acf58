//! Files that git does not store as they are, because of a filter or a rule for line ends.
//!
//! Two such files can differ and still have one blob, so an equal tree does not prove equal bytes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use loopgate_store::StoreError;

use crate::capture::scratch_folder;
use crate::git::{path, records};
use crate::index::Index;
use crate::{Repo, Result, Worktree};

/// The attributes by which git changes a file on its way in or out.
const CONVERSIONS: [&str; 6] = ["filter", "ident", "working-tree-encoding", "text", "eol", "crlf"];
/// Bounds the room that the trial checkout takes.
const FILES_AT_ONCE: usize = 1000;
const CHUNK_BYTES: u64 = 1 << 16;

/// A recorded file that is not what a checkout of the record would write.
#[derive(Clone, Debug)]
pub struct Unlike {
    /// Its path from the top.
    pub path: PathBuf,
    /// Whether it has bytes that the checkout would lack.
    pub is_lossy: bool,
}

impl Index {
    /// The ordinary files among `paths` that have one of these attributes. LFS loses nothing.
    pub(crate) fn attributed(&self, paths: &[PathBuf], names: &[&str]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.git("check-attr -z --stdin").args(names).feed(paths).run()?;
        let fields: Vec<_> = output.split(|byte| *byte == 0).collect();
        let is_set =
            |[_, _, value]: &&[&[u8]; 3]| !matches!(*value, b"unspecified" | b"unset" | b"lfs");
        let mut found: Vec<_> =
            fields.as_chunks().0.iter().filter(is_set).map(|[name, ..]| path(name)).collect();
        found.dedup();
        found.retain(|path| self.file_at(path).is_some());
        Ok(found)
    }

    /// The ordinary files among `paths` that git may convert.
    pub(crate) fn convertible(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let converts_all = || -> Result<bool> {
            let rule = self.git("config --type=bool-or-str --get core.autocrlf").line_if_any()?;
            Ok(rule.is_some_and(|rule| rule != "false"))
        };
        if paths.is_empty() || !converts_all()? {
            return self.attributed(paths, &CONVERSIONS);
        }
        let in_lfs = self.git("ls-files -z -- :(attr:filter=lfs)").with_patterns().run()?;
        let in_lfs: std::collections::HashSet<_> = records(&in_lfs).map(path).collect();
        let counts = |path: &&PathBuf| !in_lfs.contains(*path) && self.file_at(path).is_some();
        Ok(paths.iter().filter(counts).cloned().collect())
    }

    fn file_at(&self, path: &Path) -> Option<fs::Metadata> {
        self.folder.as_std_path().join(path).symlink_metadata().ok().filter(fs::Metadata::is_file)
    }

    /// Checks recorded `files` out to another place, and compares.
    fn unlike_checkout(&self, files: &[PathBuf]) -> Result<Vec<Unlike>> {
        let mut found = Vec::new();
        for files in files.chunks(FILES_AT_ONCE) {
            let scratch = scratch_folder()?;
            let check_out = self.git("checkout-index -z --stdin --prefix");
            check_out.arg(scratch.path().join("")).feed(files).run()?;
            for path in files {
                let open = |folder: &Path| File::open(folder.join(path));
                let loses = || loses(open(self.folder.as_ref())?, open(scratch.path())?);
                let loses = loses().map_err(StoreError::io("read", path.display()))?;
                found.extend(loses.map(|is_lossy| Unlike { path: path.clone(), is_lossy }));
            }
        }
        Ok(found)
    }
}

/// `None` if the two are equal. Otherwise, whether `after` is more than `before` with CRLF line ends.
fn loses(before: impl Read, after: impl Read) -> io::Result<Option<bool>> {
    let (mut before, mut after) = (BufReader::new(before), BufReader::new(after));
    let (mut old, mut new, mut verdict) = (Vec::new(), Vec::new(), None);
    loop {
        old.clear();
        new.clear();
        before.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut old)?;
        after.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut new)?;
        match (old.strip_suffix(b"\n"), new.strip_suffix(b"\r\n")) {
            _ if old.is_empty() && new.is_empty() => return Ok(verdict),
            _ if old == new => {}
            (Some(old), Some(new)) if old == new => verdict = Some(false),
            _ => return Ok(Some(true)),
        }
    }
}

impl Worktree {
    /// Those of the recorded `paths` that a checkout would write differently.
    pub fn unlike_checkout(&self, paths: &[PathBuf]) -> Result<Vec<Unlike>> {
        self.index.unlike_checkout(&self.index.convertible(paths)?)
    }

    /// The same for `paths` and for all files that were written since the file `stamp` was, or at
    /// any time if there is none. A file that a sparse checkout leaves out counts too.
    ///
    /// Git's own list of changes will not do: it lacks each change that a filter takes out again.
    pub fn unlike_checkout_since(&self, stamp: &Path, paths: &[PathBuf]) -> Result<Vec<Unlike>> {
        let since = stamp.metadata().ok().map(|stamp| (stamp.mtime(), stamp.mtime_nsec()));
        let is_new = |file: fs::Metadata| Some((file.ctime(), file.ctime_nsec())) >= since;
        let named: std::collections::HashSet<_> = paths.iter().map(|it| it.as_os_str()).collect();
        let (mut written, mut found) = (Vec::new(), Vec::new());
        for record in records(&self.index.git("ls-files -t -z").run()?) {
            let [tag, b' ', name @ ..] = record else { continue };
            let path = path(name);
            if *tag == b'S' {
                found.push(Unlike { path, is_lossy: false });
            } else if named.contains(path.as_os_str())
                || self.index.file_at(&path).is_some_and(is_new)
            {
                written.push(path);
            }
        }
        found.extend(self.unlike_checkout(&written)?);
        Ok(found)
    }

    /// Replaces the files at `paths` with what a checkout of the record writes.
    pub fn check_out_again(&self, files: &[Unlike]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        // Git passes over a file that it takes to be as recorded.
        for path in paths.iter().filter(|path| self.index.file_at(path).is_some()) {
            fs::remove_file(self.index.folder.as_std_path().join(path))
                .map_err(StoreError::io("remove", path.display()))?;
        }
        self.index.update("--no-skip-worktree", &paths)?;
        self.index.git("checkout-index --index --force -z --stdin").feed(paths).run().map(drop)
    }
}

impl Repo {
    /// Of the files that `choose` picks, those with bytes that no commit would hold. It only reads.
    pub(crate) fn lossy_files(
        &self,
        choose: impl FnOnce(&Index) -> Result<Vec<PathBuf>>,
    ) -> Result<Vec<PathBuf>> {
        let sandbox = self.sandbox()?;
        let scratch = scratch_folder()?;
        let index =
            Index { objects: Some(sandbox.folder().into()), ..self.scratch_index(&scratch) };
        index.copy_real()?;
        let files = choose(&index)?;
        if files.is_empty() {
            return Ok(files);
        }
        self.reveal_hidden_edits(&index)?;
        index.update("--add", &files)?;
        let lossy = index.unlike_checkout(&files)?.into_iter().filter(|file| file.is_lossy);
        Ok(lossy.map(|file| file.path).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_added_carriage_returns_lose_nothing() {
        for (before, after, expected) in [
            ("a\r\nb", "a\r\nb", None),
            ("a\r\nb\n", "a\r\nb\r\n", Some(false)),
            ("a\r\n", "a\n", Some(true)),
            ("a\nb\n", "a\r\n", Some(true)),
            ("a\n", "a\nb\n", Some(true)),
        ] {
            assert_eq!(super::loses(before.as_bytes(), after.as_bytes()).unwrap(), expected);
        }
    }
}
