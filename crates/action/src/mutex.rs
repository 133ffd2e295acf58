//! Shuts out programs that lock a record by creating a folder beside it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::RelPath;
use loopgate_core::lease::{Owner, Processes};
use loopgate_process::System;
use loopgate_store::{Result, Store, StoreError, Transaction, View, local};

const PATIENCE: Duration = Duration::from_secs(5);
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

/// Occupies the path of another program's lock folder until it is dropped.
///
/// Ours is an empty file, which blocks their `mkdir` just as well. It is only made under the
/// scope's kernel lock, so whoever holds that lock and finds one knows that its maker has died.
pub struct PathMutex {
    path: Utf8PathBuf,
    /// Keeps the kernel lock past the commit, until the file has gone.
    _scope: View,
}

impl PathMutex {
    /// Opens `scope` for writing, once no living program has a lock folder at `path`.
    ///
    /// Without a `path` there is no other program to shut out, and so no mutex.
    pub fn begin(
        store: &Store,
        scope: &RelPath,
        path: Option<&Utf8Path>,
    ) -> Result<(Transaction, Option<Self>)> {
        let Some(path) = path else { return Ok((store.begin(scope)?, None)) };
        // A store that is elsewhere has made no folder here.
        if let Some(folder) = path.parent().filter(|_| store.is_shared()) {
            local::create_folder(folder)?;
        }
        let started = Instant::now();
        loop {
            let transaction = store.begin(scope)?;
            if occupy(path).map_err(StoreError::io("lock", path))? {
                let mutex = Self { path: path.to_owned(), _scope: transaction.committed() };
                return Ok((transaction, Some(mutex)));
            }
            // The scope's other records need not wait with us.
            drop(transaction);
            if started.elapsed() >= PATIENCE {
                let holder = owner(path).map(|owner| format!("process {}", owner.pid));
                let holder = holder.unwrap_or_else(|| "another program".into());
                return Err(StoreError::Busy { path: path.to_string(), holder });
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for PathMutex {
    fn drop(&mut self) {
        // One that stays behind is cleared by the next writer.
        let _ = fs::remove_file(&self.path);
    }
}

fn occupy(path: &Utf8Path) -> io::Result<bool> {
    let cleared = match fs::symlink_metadata(path) {
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(found) => {
            let is_old = found.modified()?.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
            let is_orphan = owner(path).is_some_and(|owner| System.has_ended(&owner));
            // Its owner may have left in good order since we looked, and another have come.
            let stamp_now = || path.metadata().and_then(|now| now.modified()).ok();
            if !(is_old || is_orphan) || stamp_now() != found.modified().ok() {
                return Ok(false);
            }
            fs::remove_dir_all(path)
        }
        Err(error) => Err(error),
    };
    if let Some(error) = cleared.err().filter(|error| error.kind() != ErrorKind::NotFound) {
        return Err(error);
    }
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|_| true),
    }
}

fn owner(folder: &Utf8Path) -> Option<Owner> {
    local::read_json(&folder.join("owner.json")).ok()
}
