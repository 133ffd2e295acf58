//! Makes a long history out of the files of one real run.

use std::path::Path;

use anyhow::Result;
use loopgate_core::Timestamp;

use crate::files;

/// The hidden task that calls [`multiply`].
pub(crate) const MULTIPLY: &str = "multiply";

/// Copies every file below `folder` that has `id` in its path, under as many other ids.
pub(crate) fn multiply(folder: &Path, id: &str, copies: usize) -> Result<()> {
    let mut originals = Vec::new();
    for file in files::under(folder)? {
        let path = file.strip_prefix(folder)?.to_string_lossy().into_owned();
        originals.extend(
            path.contains(id).then(|| files::read(&file).map(|text| (path, text))).transpose()?,
        );
    }
    for copy in (1..=copies).map(|number| other_id(id, number)) {
        for (path, text) in &originals {
            files::write(&folder.join(path.replace(id, &copy)), &text.replace(id, &copy))?;
        }
    }
    Ok(())
}

/// An id that begins with a stamp gets an earlier one. In any other, the last number goes up.
fn other_id(id: &str, number: usize) -> String {
    if let Some((_, slug)) = id.split_once("Z_") {
        return format!("{}_{slug}", Timestamp::from_millis(number as i64 * 1000).stamp());
    }
    let stem = id.trim_end_matches(|c: char| c.is_ascii_digit());
    let (first, width) = (id[stem.len()..].parse().unwrap_or(0), id.len() - stem.len());
    format!("{stem}{:0width$}", first + number)
}
