//! Lets a child, and all that it starts, write only to certain paths.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};

/// The first version of Landlock that also stops a file from being truncated.
const VERSION: ABI = ABI::V3;
/// Ordinary programs write to these, and none of them holds anyone's data.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// The kernel cannot confine a process.
#[derive(Debug, thiserror::Error)]
#[error(
    "this kernel cannot confine the worker: that takes Linux 6.2 or later with Landlock enabled"
)]
pub struct CannotConfine;

/// The only files and folders that a child may write to. Reading and the network stay open.
#[derive(Clone, Debug)]
pub struct Confinement {
    writable: Vec<PathBuf>,
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    let all_or_nothing = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    all_or_nothing.handle_access(AccessFs::from_write(VERSION))?.create()
}

impl Confinement {
    /// Allows these paths, of which those that do not exist stay forbidden.
    pub fn to(writable: Vec<PathBuf>) -> Result<Self, CannotConfine> {
        ruleset().map(|_| Self { writable }).map_err(|_| CannotConfine)
    }

    /// Calls `spawn` on a thread that is confined for good, and whose children inherit that.
    pub(crate) fn around<T: Send>(
        &self,
        spawn: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        let confine = || {
            let paths = self.writable.iter().cloned().chain(DEVICES.map(PathBuf::from));
            ruleset()?
                .add_rules(path_beneath_rules(paths, AccessFs::from_write(VERSION)))?
                .restrict_self()
        };
        let confined = || confine().map_err(io::Error::other).and_then(|_| spawn());
        std::thread::scope(|threads| threads.spawn(confined).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
