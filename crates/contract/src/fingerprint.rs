//! The fingerprint that binds a submission to the files as they are.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};

use camino::Utf8Path;
use loopgate_store::StoreError;
use loopgate_worktree::CommitId;
use sha2::{Digest, Sha256};

use crate::Result;

/// The SHA-256 of `snapshot` and of the name, mode and content of each of `paths` in `folder`.
pub fn fingerprint(
    folder: &Utf8Path,
    snapshot: Option<CommitId>,
    paths: &[String],
) -> Result<String> {
    let mut hash = Sha256::new();
    hash.update(snapshot.map(String::from).unwrap_or_default());
    for path in BTreeSet::from_iter(paths) {
        hash.update(format!("\0path\0{path}"));
        let file = folder.join(path);
        add(&mut hash, &file).map_err(StoreError::io("read", &file))?;
    }
    Ok(loopgate_core::hex(&hash.finalize()))
}

fn add(hash: &mut Sha256, file: &Utf8Path) -> io::Result<()> {
    let metadata = match fs::symlink_metadata(file) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            hash.update("\0deleted\0");
            return Ok(());
        }
        found => found?,
    };
    hash.update(format!("\0mode:{:o}\0size:{}\0", metadata.mode(), metadata.len()));
    if metadata.is_symlink() {
        hash.update("symlink\0");
        hash.update(fs::read_link(file)?.as_os_str().as_bytes());
    } else if metadata.is_file() {
        let mut reader = BufReader::with_capacity(64 << 10, File::open(file)?);
        while !reader.fill_buf()?.is_empty() {
            hash.update(reader.buffer());
            reader.consume(reader.buffer().len());
        }
    }
    Ok(())
}
