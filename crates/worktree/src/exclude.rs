//! The ignore patterns that stay on this machine.

use std::{fs, io::ErrorKind};

use loopgate_store::{StoreError, local};

use crate::{Repo, Result};

impl Repo {
    /// Adds to `info/exclude` the lines that it lacks, and keeps every byte that it has.
    pub fn exclude(&self, patterns: &[&str]) -> Result<()> {
        let file = self.common_dir.join("info/exclude");
        // A link is written through, not replaced.
        let file = file.canonicalize_utf8().unwrap_or(file);
        let _lock = self.lock()?;
        let mut content = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other.map_err(StoreError::io("read", &file))?,
        };
        let length = content.len();
        for pattern in patterns {
            let text = String::from_utf8_lossy(&content);
            if text.trim_start_matches('\u{feff}').lines().any(|line| line == *pattern) {
                continue;
            }
            let start = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            content.extend(format!("{start}{pattern}\n").bytes());
        }
        if content.len() > length {
            local::write(&file, &content)?;
        }
        Ok(())
    }
}
