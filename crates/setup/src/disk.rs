//! Files that belong to the user: they may be links, and they keep their permissions.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use camino::Utf8Path;
use loopgate_core::text;
use loopgate_store::{StoreError, durable, local};

use crate::{Result, SetupError};

/// The text of a file with its line endings and any byte-order mark, if there is such a file.
pub(crate) fn read(path: &Utf8Path) -> Result<Option<String>> {
    if !path.is_symlink() && !path.try_exists().map_err(StoreError::io("read", path))? {
        return Ok(None);
    }
    let size = path.metadata().map_err(StoreError::io("read", path))?.len();
    if size > text::MAX_INPUT_BYTES {
        return Err(SetupError::unreadable(path)(text::TextError::TooLarge));
    }
    let bytes = fs::read(path).map_err(StoreError::io("read", path))?;
    let text = String::from_utf8(bytes).map_err(|_| text::TextError::Encoding);
    text.map(Some).map_err(SetupError::unreadable(path))
}

/// Replaces a file whole, or removes it if there is no text.
pub(crate) fn put(path: &Utf8Path, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) => Ok(write_user_file(path, text, None)?),
        None => Ok(durable::remove_file(path)?),
    }
}

/// Replaces a file whole, through a link if it is one, and keeps its permissions.
///
/// A file that is new gets `new_mode`, or else the usual permissions.
pub fn write_user_file(
    path: &Utf8Path,
    text: &str,
    new_mode: Option<u32>,
) -> Result<(), StoreError> {
    let path = path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned());
    let old = path.metadata().ok().map(|old| old.permissions());
    let draft = local::Draft::new(&path)?;
    old.or(new_mode.map(Permissions::from_mode))
        .map_or(Ok(()), |mode| draft.file().set_permissions(mode))
        .and_then(|()| draft.file().write_all(text.as_bytes()))
        .map_err(StoreError::io("write", &path))?;
    draft.publish()
}

/// Keeps other installers out. The lock is on the folder itself, so it leaves no file behind.
pub(crate) fn lock(folder: &Utf8Path) -> Result<File> {
    let opened = File::open(folder).map_err(StoreError::io("open the folder", folder))?;
    match opened.try_lock() {
        Err(TryLockError::WouldBlock) => Err(SetupError::Busy(folder.to_owned())),
        // Network file systems cannot lock a folder, which is no reason to refuse.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(opened),
    }
}
