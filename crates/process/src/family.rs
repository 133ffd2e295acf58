use std::path::PathBuf;

use loopgate_core::{Digest, lease::Fence};
use rustix::process::Pid;

use crate::descendants::{Census, Sweep};
use crate::identity;
use crate::tag::Tag;

/// Marks the processes that work under one lease, so that the next owner can end any that remain.
#[derive(Clone, Debug)]
pub struct Family {
    variable: String,
    fence: Fence,
    note: PathBuf,
}

/// The run that is going on.
struct Note {
    fence: Fence,
    leader: Pid,
    incarnation: String,
    tag: Option<Tag>,
}

impl Family {
    /// The family for the lease `fence` on a piece of work.
    ///
    /// `note` is a file on this machine that belongs to that work alone. It names the running
    /// child, in case that clears its environment, and need not survive a power cut.
    pub fn new(note: impl Into<PathBuf>, fence: Fence) -> Self {
        let note = note.into();
        let key = Digest::of(note.as_os_str().as_encoded_bytes()).short();
        Self { variable: format!("LOOPGATE_WORK_{key}"), fence, note }
    }

    /// Ends every process that was started under this lease or an earlier one, and tells
    /// whether there was any.
    pub fn end_survivors(&self) -> bool {
        let (prefix, last) = (format!("{}=", self.variable), self.fence.0);
        let mark = move |entry: &[u8]| {
            let fence = entry.strip_prefix(prefix.as_bytes()).and_then(|f| str::from_utf8(f).ok());
            fence.and_then(|fence| fence.parse().ok()).is_some_and(|fence: u64| fence <= last)
        };
        let note = self.read_note().filter(|note| note.fence <= self.fence);
        let tag = note.as_ref().and_then(|note| note.tag);
        let leader = note.and_then(|Note { leader, incarnation, .. }| {
            (identity::incarnation(leader)? == incarnation).then_some(leader)
        });
        let mut sweep = Sweep::new(Census::default(), leader, tag, Box::new(mark));
        std::iter::from_fn(|| sweep.step()).map(std::thread::sleep).count() > 0
    }

    pub(crate) fn mark(&self) -> (&str, String) {
        (&self.variable, self.fence.0.to_string())
    }

    pub(crate) fn note_leader(&self, pid: Pid, tag: Option<Tag>) {
        let Some(incarnation) = identity::incarnation(pid) else { return };
        let tag = tag.map_or(String::new(), |tag| tag.0.to_string());
        let note = format!("{} {} {incarnation} {tag}", self.fence.0, pid.as_raw_pid());
        if let Err(error) = std::fs::write(&self.note, note) {
            tracing::debug!("cannot write {}: {error}", self.note.display());
        }
    }

    pub(crate) fn forget_leader(&self, pid: Pid) {
        if self.read_note().is_some_and(|note| note.leader == pid) {
            let _ = std::fs::remove_file(&self.note);
        }
    }

    fn read_note(&self) -> Option<Note> {
        let note = std::fs::read_to_string(&self.note).ok()?;
        let mut parts = note.split(' ');
        let fence = Fence(parts.next()?.parse().ok()?);
        let leader = Pid::from_raw(parts.next()?.parse::<u32>().ok()?.try_into().ok()?)?;
        let incarnation = parts.next()?.to_owned();
        let tag = parts.next().and_then(|tag| tag.parse().ok()).map(Tag);
        Some(Note { fence, leader, incarnation, tag })
    }
}
