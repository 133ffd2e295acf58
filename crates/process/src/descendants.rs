//! Finds the processes that a run started, wherever they have moved to, and ends them.

use std::collections::HashSet;
use std::os::unix::fs::DirEntryExt;
use std::time::{Duration, Instant};

use procfs::process::Stat;
use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::identity;
use crate::tag::Tag;

/// How long a process has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// A process that is stuck in the kernel cannot be killed, and is not waited for forever.
const KILL_PATIENCE: Duration = Duration::from_secs(10);

/// The processes that exist at one moment. The inode tells apart two that shared a pid.
#[derive(Default)]
pub(crate) struct Census(HashSet<(Pid, u64)>);

impl Census {
    pub(crate) fn take() -> Self {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let process = |entry: std::fs::DirEntry| {
            Some((Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?, entry.ino()))
        };
        Self(entries.filter_map(process).collect())
    }
}

/// Decides, from one `NAME=value` of its environment, whether a process is sought.
pub(crate) type Mark = Box<dyn Fn(&[u8]) -> bool>;

/// Ends a set of processes: those in a known group, those with a mark or a tag, and their children.
pub(crate) struct Sweep {
    /// Processes that are older than the run, and need not be looked at.
    bystanders: Census,
    groups: HashSet<i32>,
    tag: Option<Tag>,
    mark: Mark,
    /// By pid and start time, so that a child is still known after its parent has gone.
    known: HashSet<(i32, u64)>,
    began: Option<Instant>,
}

impl Sweep {
    pub(crate) fn new(
        bystanders: Census,
        group: Option<Pid>,
        tag: Option<Tag>,
        mark: Mark,
    ) -> Self {
        let groups = group.map(Pid::as_raw_pid).into_iter().collect();
        Self { bystanders, groups, tag, mark, known: HashSet::new(), began: None }
    }

    /// Signals whatever is left. Returns how long to wait before the next step, if one is needed.
    pub(crate) fn step(&mut self) -> Option<Duration> {
        let elapsed = self.began.get_or_insert_with(Instant::now).elapsed();
        let members = self.members();
        if members.is_empty() {
            return None;
        }
        for member in &members {
            let is_new = self.known.insert((member.pid, member.starttime));
            let Some(pid) = Pid::from_raw(member.pid) else { continue };
            // A failure means that it has gone by itself, or is not ours to end.
            if elapsed >= GRACE {
                let _ = kill_process(pid, Signal::KILL);
            } else if is_new {
                let _ = kill_process(pid, Signal::TERM);
            }
        }
        if elapsed > KILL_PATIENCE {
            let pids = loopgate_core::text::listed(members.iter().map(|member| member.pid));
            tracing::warn!("these processes could not be ended: {pids}");
            return None;
        }
        Some((elapsed / 4).clamp(Duration::from_millis(1), Duration::from_millis(20)))
    }

    fn members(&mut self) -> Vec<Stat> {
        // In a container, our group may have no id, which `getpgrp` cannot express.
        let own_group = identity::stat(getpid()).map(|stat| stat.pgrp);
        let mut others: Vec<_> = (Census::take().0.difference(&self.bystanders.0))
            .filter_map(|(pid, _)| identity::stat(*pid))
            .filter(|stat| identity::is_running(stat) && Some(stat.pgrp) != own_group)
            .collect();
        let is_sought = |stat: &mut Stat| {
            self.groups.contains(&stat.pgrp)
                || self.known.contains(&(stat.pid, stat.starttime))
                || self.is_marked(stat.pid)
                || self.tag.is_some_and(|tag| tag.is_on(stat))
        };
        let mut members: Vec<_> = others.extract_if(.., is_sought).collect();
        let mut next = 0;
        while let Some(&Stat { pid, pgrp, .. }) = members.get(next) {
            self.groups.insert(pgrp);
            members.extend(others.extract_if(.., |other| other.ppid == pid || other.pgrp == pgrp));
            next += 1;
        }
        // Parents go first, so that a script cannot run on to its next command.
        members.sort_by_key(|member| (member.starttime, member.pid));
        members
    }

    fn is_marked(&self, pid: i32) -> bool {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(&self.mark)
    }
}
