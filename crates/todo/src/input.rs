//! Reads new todos and agents, within limits that keep the state file readable.

use camino::Utf8Path;
use loopgate_core::json::{self, Opaque};
use loopgate_store::local;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, TodoError};

const MAX_DRAFT_MIB: u64 = 16;

/// Reads a [`NewTodo`](crate::NewTodo) or a [`NewAgent`](crate::NewAgent) from `source`, which is
/// its JSON or the path of a file that holds it.
pub fn read_draft<T: DeserializeOwned>(source: &str) -> Result<T> {
    if source.trim_start_matches('\u{feff}').trim_start().starts_with(['{', '[']) {
        return parse_draft(source);
    }
    let path = Utf8Path::new(source);
    // Spares reading a large file. A pipe has no size, and is measured once it has been read.
    require_small(path.metadata().map_or(0, |file| file.len()))?;
    parse_draft(&local::read_text(path)?)
}

pub(crate) fn parse_draft<T: DeserializeOwned>(text: &str) -> Result<T> {
    require_small(text.len() as u64)?;
    Ok(json::parse(text.as_bytes())?)
}

fn require_small(bytes: u64) -> Result<()> {
    if bytes > MAX_DRAFT_MIB << 20 {
        Err(TodoError::TooLarge { mib: MAX_DRAFT_MIB })
    } else {
        Ok(())
    }
}

/// A record lies two levels down in the state file, so it has two fewer than a file of its own.
pub(crate) fn require_shallow(record: &impl Serialize) -> Result<()> {
    json::parse::<Opaque>(json::line(&[[record]]).as_bytes())?;
    Ok(())
}
