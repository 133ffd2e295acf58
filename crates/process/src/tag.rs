//! A second mark on a run's processes, for daemons in whose environment the first cannot be found.
//!
//! `ssh-agent` makes its environment unreadable, nginx and redis write their title over theirs, and
//! an agent may filter that of its commands. Resource limits are inherited through all of this, and
//! anyone may read them. So a run's number goes into the limit on file locks, which Linux ignores.

use std::sync::{LazyLock, PoisonError, RwLock};

use procfs::process::{LimitValue, Process, Stat};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// A child inherits the limit from the whole of our process, which has it while this is written to.
static SPAWNING: RwLock<()> = RwLock::new(());
static SESSION: LazyLock<Option<i32>> =
    LazyLock::new(|| Some(Process::myself().ok()?.stat().ok()?.session));

/// The number of one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tag(pub(crate) u64);

/// Calls `spawn`, whose child is no part of any run that another thread is just starting.
pub fn apart_from_runs<T>(spawn: impl FnOnce() -> T) -> T {
    let _untagged = SPAWNING.read().unwrap_or_else(PoisonError::into_inner);
    spawn()
}

impl Tag {
    /// From the variable that marks the run, which ends in the number as hex digits.
    pub(crate) fn of(mark: &str) -> Option<Self> {
        u64::from_str_radix(mark.rsplit('_').next()?, 16).ok().map(Self)
    }

    /// Calls `spawn`, whose child gets the tag unless a hard limit forbids it.
    pub(crate) fn around<T>(tag: Option<Self>, spawn: impl FnOnce() -> T) -> T {
        let _alone = SPAWNING.write().unwrap_or_else(PoisonError::into_inner);
        let ours = getrlimit(Resource::Locks);
        let current = tag.map(|tag| tag.0).or(ours.current);
        let _ = setrlimit(Resource::Locks, Rlimit { current, ..ours });
        let child = spawn();
        let _ = setrlimit(Resource::Locks, ours);
        child
    }

    /// Only a process that has left our session counts. One that has not may be a child that an
    /// embedding program started at the same instant as the run.
    pub(crate) fn is_on(self, process: &Stat) -> bool {
        let limit = || Some(Process::new(process.pid).ok()?.limits().ok()?.max_file_locks);
        Some(process.session) != *SESSION
            && matches!(limit().map(|it| it.soft_limit), Some(LimitValue::Value(it)) if it == self.0)
    }
}
