//! Merging a task's branch with a receipt, and removing its worktree safely.
//!
//! Git's work is done outside the store's lock. The caller saves what it returns.
//!
//! Invariant: no branch is deleted, and no worktree is removed by force or while it holds work.

mod cleanup;
mod error;
mod identity;
mod receipt;
mod registration;
mod removal;

pub use cleanup::{Cleanup, Outcome};
pub use error::{MergeError, Result};
pub use receipt::{Receipt, merge};
pub use registration::{Registration, TaskWorktree, create, register, require_top};
pub use removal::clean_up;

/// The run to which the files assign a loop that has no stages.
const RUN_ID: &str = "legacy";

fn seconds(plane: &loopgate_plane::Plane) -> i64 {
    plane.now().as_millis() / 1000
}

/// The SHA-256 of an object without the members `left_out`.
fn fingerprint(object: &impl serde::Serialize, left_out: &[&str]) -> String {
    use loopgate_core::json::{Opaque, Unknown};
    let all = Unknown::of(object);
    let kept = all.names().filter(|name| !left_out.contains(name));
    let kept: std::collections::BTreeMap<_, Option<Opaque>> =
        kept.map(|name| (name, all.get(name).ok().flatten())).collect();
    loopgate_core::sha256(loopgate_core::canonical::ascii(&kept))
}
