//! What no child of this process inherits.

use std::ffi::OsStr;
use std::sync::OnceLock;

use crate::Environment;

static WITHHELD: OnceLock<Environment> = OnceLock::new();

/// Makes `changes` to what every later child inherits, which keeps a password from all of them.
///
/// A child's own settings come after these. Only the first call counts.
pub fn withhold(changes: Environment) {
    WITHHELD.get_or_init(|| changes);
}

/// Those changes, for a caller that starts a child itself. `None` removes the variable.
pub fn withheld<'a>() -> impl Iterator<Item = (&'a OsStr, Option<&'a OsStr>)> {
    let changes = WITHHELD.get().into_iter().flat_map(|changes| &changes.0);
    changes.map(|(name, value)| (&**name, value.as_deref()))
}
