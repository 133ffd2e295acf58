//! Exactly-once actions, kept in a loopgate store.

use loopgate_core::{RelPath, sha256};
pub use loopgate_reservation::action::{Action, Key, State};
use loopgate_store::{Store, StoreError};

/// The actions of one workspace.
#[derive(Clone)]
pub struct Actions {
    store: Store,
}

impl Actions {
    /// The actions that `store` holds.
    pub fn new(store: Store) -> Self {
        Self { store }
    }

    /// The record of `key` as it was last written, if it was ever reserved. Writes nothing.
    pub fn inspect(&self, key: &Key) -> Result<Option<Action>, StoreError> {
        let folder: RelPath = "runtime/loops/action-reservations".parse().expect("a valid path");
        self.store.view(&folder)?.get(&folder.json(sha256(key.as_str())))
    }
}
