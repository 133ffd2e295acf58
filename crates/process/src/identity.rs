use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, LazyLock};

use loopgate_core::lease::{Birth, Owner, Processes};
use procfs::process::{Process, Stat};
use rustix::process::{Pid, test_kill_process};

/// The processes of this machine.
#[derive(Clone, Copy, Debug)]
pub struct System;

static CURRENT: LazyLock<Owner> = LazyLock::new(|| {
    let birth = || {
        Some(Birth {
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            boot: procfs::sys::kernel::random::boot_id().ok()?.trim().to_owned(),
            namespace: std::fs::metadata("/proc/self/ns/pid").ok()?.ino(),
            ticks: Process::myself().ok()?.stat().ok()?.starttime,
        })
    };
    Owner { pid: std::process::id(), birth: birth() }
});

impl Processes for System {
    fn current(&self) -> Owner {
        CURRENT.clone()
    }

    fn has_ended(&self, owner: &Owner) -> bool {
        let Some(pid) = i32::try_from(owner.pid).ok().and_then(Pid::from_raw) else { return true };
        if let (Some(theirs), Some(ours)) = (&owner.birth, &CURRENT.birth) {
            if theirs.boot != ours.boot {
                return theirs.host == ours.host;
            }
            if theirs.namespace != ours.namespace {
                return false;
            }
        }
        match stat(pid) {
            Some(found) => {
                !is_running(&found)
                    || owner.birth.as_ref().is_some_and(|b| b.ticks != found.starttime)
            }
            // Another user's process may be hidden from /proc.
            None => test_kill_process(pid) == Err(rustix::io::Errno::SRCH),
        }
    }
}

/// The processes of many machines. Two may have one name, so another boot tells nothing.
struct Fleet;

impl Processes for Fleet {
    fn current(&self) -> Owner {
        System.current()
    }

    fn has_ended(&self, owner: &Owner) -> bool {
        let births = owner.birth.as_ref().zip(CURRENT.birth.as_ref());
        births.is_some_and(|(theirs, ours)| theirs.boot == ours.boot) && System.has_ended(owner)
    }
}

/// What can be told of the owners in a store: [`System`], unless other machines share it.
pub fn processes(is_shared: bool) -> Arc<dyn Processes> {
    if is_shared { Arc::new(Fleet) } else { Arc::new(System) }
}

pub(crate) fn stat(pid: Pid) -> Option<Stat> {
    Process::new(pid.as_raw_pid()).and_then(|process| process.stat()).ok()
}

pub(crate) fn is_running(stat: &Stat) -> bool {
    !matches!(stat.state, 'Z' | 'X') || stat.num_threads > 1
}

/// Tells the process that has this pid now from any other that ever had it.
pub(crate) fn incarnation(pid: Pid) -> Option<String> {
    Some(format!("{}/{}", CURRENT.birth.as_ref()?.boot, stat(pid)?.starttime))
}
