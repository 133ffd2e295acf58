//! Logs for work that nobody watches.

use std::fs::File;
use std::io::Write;

use camino::Utf8Path;
use loopgate_store::{Store, StoreError, local};

use crate::Result;

/// Adds `entry` under the current time, in one write, so that entries do not interleave.
pub(crate) fn append(file: &Utf8Path, entry: &str) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    local::create_folder(folder)?;
    let entry = format!("[{}] {}\n\n", Store::in_folder(folder).now(), entry.trim_end());
    let opened = File::options().create(true).append(true).open(file);
    let written = opened.and_then(|mut log| log.write_all(entry.as_bytes()));
    Ok(written.map_err(StoreError::io("write", file))?)
}
