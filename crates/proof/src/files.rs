//! Copying, moving and fingerprinting the files that git does not track.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use loopgate_core::Digest;
use loopgate_ecosystem::Generated;
use loopgate_store::{Result, StoreError};
use walkdir::{DirEntry, WalkDir};

/// A path as text, without the `/` with which git marks a folder.
pub(crate) fn key(path: &Path) -> String {
    path.to_string_lossy().trim_end_matches('/').to_owned()
}

/// Whether a folder declares itself a cache, by the convention that cargo and pytest follow.
pub(crate) fn is_tagged_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file() && !folder.join("pyvenv.cfg").exists()
}

pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    let path = path.components().as_path();
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.map_err(StoreError::io("remove", path.display()))
}

/// The digest of an ordinary file's content.
pub(crate) fn digest(path: &Path) -> Option<Digest> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    fs::File::open(path).and_then(Digest::of_reader).ok()
}

/// Makes a file look new to build tools that go by its age.
pub(crate) fn touch(path: &Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(());
    }
    let touched = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    touched.map_err(StoreError::io("touch", path.display()))
}

/// Everything under `source` that is worth copying.
fn copyable(source: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    WalkDir::new(source).into_iter().filter_entry(|entry| {
        let is_cache = entry.file_type().is_dir() && is_tagged_cache(entry.path());
        entry.depth() == 0
            || !(is_cache || entry.file_name() == ".git" || entry.file_name() == "__pycache__")
    })
}

/// Whether a copy of `source` would take more than `limit` bytes.
pub(crate) fn is_larger_than(source: &Path, limit: u64) -> bool {
    let mut total = 0;
    copyable(source).flatten().any(|entry| {
        total += entry.metadata().map_or(0, |file| file.len());
        total > limit
    })
}

/// Copies what `target` lacks of `source`, and lists the topmost paths that it made, from `target`.
///
/// `relink` may give a link another destination.
pub(crate) fn copy_missing(
    source: &Path,
    target: &Path,
    relink: &dyn Fn(PathBuf) -> PathBuf,
) -> Result<Vec<PathBuf>> {
    let mut made = Vec::<PathBuf>::new();
    let mut copy = |entry: DirEntry| -> io::Result<()> {
        let inner = entry.path().strip_prefix(source).map_err(|_| ErrorKind::InvalidInput)?;
        let to: PathBuf = target.join(inner).components().collect();
        if exists(&to) {
            return Ok(());
        }
        if made.last().is_none_or(|top| !inner.starts_with(top)) {
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            made.push(inner.to_owned());
        }
        // What was asked for by name is copied even if it is a link, so that the original stays safe.
        let kind =
            if entry.depth() == 0 { fs::metadata(source)?.file_type() } else { entry.file_type() };
        match kind {
            kind if kind.is_dir() => fs::create_dir(to),
            kind if kind.is_symlink() => symlink(relink(entry.path().read_link()?), to),
            kind if kind.is_file() => fs::copy(entry.path(), to).map(drop),
            _ => Ok(()),
        }
    };
    copyable(source)
        .try_for_each(|entry| copy(entry?))
        .map_err(StoreError::io("copy", source.display()))?;
    Ok(made)
}

/// Changes whenever anything at or under `path` is written, caches apart.
///
/// It includes each file's change time, which a writer cannot set back.
pub(crate) fn fingerprint(path: &Path) -> Digest {
    let inner =
        |entry: &DirEntry| entry.path().strip_prefix(path).unwrap_or(entry.path()).to_owned();
    let counts = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_cache = matches!(&*name, ".cache" | ".vite" | ".vite-temp")
            || loopgate_ecosystem::generated(&format!("{name}/")) == Some(Generated::Bytecode)
            || is_tagged_cache(entry.path());
        entry.depth() == 0
            || !(entry.file_type().is_dir() && is_cache || entry.path().ends_with(".git/index"))
    };
    let describe = |entry: DirEntry| {
        let file = entry.metadata().ok().filter(|found| !found.is_dir());
        let stamp = file.map(|file| (file.len(), file.ino(), file.ctime(), file.ctime_nsec()));
        format!("{:?} {stamp:?}", inner(&entry))
    };
    let entries = WalkDir::new(path).follow_root_links(false).sort_by_file_name().into_iter();
    Digest::of_parts(entries.filter_entry(counts).flatten().map(describe))
}
