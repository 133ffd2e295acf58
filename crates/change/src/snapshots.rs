//! What the project's files hold now. Only content counts, never a size or a time.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use camino::Utf8Path;
use loopgate_core::{RelPath, is_bytecode, sha256, text::MAX_INPUT_BYTES};
use loopgate_papers::{Snapshot, paths};
use loopgate_store::{StoreError, local};
use loopgate_worktree::Repo;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{Desk, Error, Provenance, Result, refuse};

/// What OSpec writes for itself outside the goal's folder.
const BOOKKEEPING: [&str; 8] = [
    ".ospec/brainstorms",
    ".ospec/cache/.gitignore",
    ".ospec/cache/SKILL.index.cache.json",
    ".ospec/session-brief.json",
    ".ospec/session-brief.md",
    Provenance::PATH,
    "cache/.gitignore",
    "cache/SKILL.index.cache.json",
];

/// The SHA-256 of a file of any size.
pub(crate) fn hash_of(file: &Path) -> Result<String> {
    let read = || {
        let (mut input, mut hasher) = (BufReader::new(File::open(file)?), Sha256::new());
        while let piece @ [_, ..] = input.fill_buf()? {
            let length = piece.len();
            hasher.update(piece);
            input.consume(length);
        }
        io::Result::Ok(loopgate_core::hex(&hasher.finalize()))
    };
    Ok(read().map_err(StoreError::io("read", file.display()))?)
}

fn not_plain(path: impl std::fmt::Display) -> Error {
    Error::refused(format!(
        "{path} is a symbolic link or a special file, which cannot be reviewed; name real files in target_files"
    ))
}

/// Whether OSpec wrote this for itself. Output spills below whichever folder a command ran in.
pub fn is_scratch(file: &str) -> bool {
    BOOKKEEPING.iter().any(|ours| paths::is_at_or_below(file, ours))
        || Utf8Path::new(file).parent().is_some_and(|folder| folder.ends_with("artifacts/spill"))
}

impl Desk {
    /// What git ignores in the project. Git is asked once, and only for a folder's snapshot.
    fn ignored(&self) -> Result<&HashSet<PathBuf>> {
        if let Some(ignored) = self.ignored.get() {
            return Ok(ignored);
        }
        let repo = Repo::discover(self.change.project.root()).ok();
        let paths = repo.map(|repo| repo.ignored_paths()).transpose()?;
        Ok(self.ignored.get_or_init(|| paths.into_iter().flatten().collect()))
    }

    /// Leaves out what changes when nobody works: by a test run, a build, or our own records.
    fn folder_snapshot(&self, path: &str, folder: &Utf8Path) -> Result<Snapshot> {
        let (root, ignored) = (self.change.project.root(), self.ignored()?);
        let is_work = |entry: &walkdir::DirEntry| {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            !(ignored.contains(path)
                || is_bytecode(path)
                || path.ends_with(".git")
                || path == Path::new(self.change.folder.as_str())
                || path.to_str().is_some_and(is_scratch))
        };
        let entry = |entry: walkdir::Result<walkdir::DirEntry>| {
            let entry = entry.map_err(|error| StoreError::io("list", folder)(error.into()))?;
            let inside =
                entry.path().strip_prefix(folder).map_err(Error::refused)?.to_string_lossy();
            match entry.file_type() {
                kind if kind.is_dir() => Ok((inside.into_owned(), None)),
                kind if kind.is_file() => Ok((inside.into_owned(), Some(hash_of(entry.path())?))),
                _ => Err(not_plain(entry.path().display())),
            }
        };
        let entries: Result<Vec<_>> = WalkDir::new(folder)
            .min_depth(1)
            .into_iter()
            .filter_entry(is_work)
            .map(entry)
            .collect();
        Ok(Snapshot::folder(path, entries?))
    }

    /// A snapshot of each path in the project, in the order given. Files that this desk wrote count.
    pub fn snapshots(&self, project_paths: &[String]) -> Result<Vec<Snapshot>> {
        let root = self.change.project.root();
        let snapshot = |name: &String| {
            let path: RelPath = name.replace('\\', "/").parse().map_err(Error::refused)?;
            if let Some(above) = path.parent().filter(|it| !self.inside.borrow().contains(it)) {
                let real =
                    root.join(above.as_str()).ancestors().find_map(|it| it.canonicalize().ok());
                if real.is_some_and(|real| !real.starts_with(root)) {
                    refuse!(
                        "{name} leads out of the project by a symbolic link; name real files in target_files"
                    );
                }
                self.inside.borrow_mut().insert(above);
            }
            let file = root.join(path.as_str());
            // Otherwise the review would be of a missing file, and not of the one that is meant.
            if local::as_stored(&file) != file {
                refuse!(
                    "{name} is on the disk with its accents composed in another way; copy the name from `ls` into target_files"
                );
            }
            match file.symlink_metadata() {
                Ok(found) if found.is_dir() => self.folder_snapshot(name, &file),
                Ok(found) if !found.is_file() => Err(not_plain(name)),
                Ok(found) if found.len() > MAX_INPUT_BYTES => {
                    Ok(Snapshot::file(name, hash_of(file.as_ref())?))
                }
                Err(error) if error.kind() == ErrorKind::NotADirectory => {
                    Ok(Snapshot::missing(name))
                }
                Ok(_) | Err(_) => Ok(match self.transaction.bytes(&path)? {
                    Some(bytes) => Snapshot::file(name, sha256(bytes)),
                    None => Snapshot::missing(name),
                }),
            }
        };
        project_paths.iter().map(snapshot).collect()
    }
}
