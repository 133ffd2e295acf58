//! Waits for git, which may run the user's hooks and filters, and so may never end.
//!
//! Its output goes to files in memory, since a job that a hook leaves running would hold a pipe open.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use loopgate_process::Stop;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

const POLL: Duration = Duration::from_millis(50);
/// Between SIGTERM, on which git removes its lock files, and SIGKILL.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Why git was ended before it had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cut {
    /// Its time ran out.
    #[error("it, or a hook or filter that it ran, had not finished after an hour")]
    TimedOut,
    /// We were asked to stop, and it did not finish soon after.
    #[error("it was still running 10 seconds after the request to stop")]
    Stopped,
    /// It tried to use the terminal.
    #[error(
        "it, or a hook that it ran, asked for the terminal, where nobody answers; \
         load a key that needs a passphrase into its agent, or let the hook skip its question"
    )]
    WantsTerminal,
}

/// How long git may take.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    limit: Duration,
    /// What is left to it once a stop is requested, so that it is seldom cut off halfway.
    grace: Duration,
    is_stopping: fn() -> bool,
    /// Whether the jobs that it leaves in its process group are ended with it.
    pub(crate) ends_leftovers: bool,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            limit: Duration::from_secs(3600),
            grace: Duration::from_secs(10),
            is_stopping: Stop::is_signalled,
            ends_leftovers: false,
        }
    }
}

enum Event {
    Exited,
    WantsTerminal,
}

impl Patience {
    /// Waits for `child`, which leads a process group.
    pub(crate) fn wait(self, mut child: Child) -> io::Result<Result<ExitStatus, Cut>> {
        let group = Pid::from_child(&child);
        // A failure means that nothing is left in it.
        let signal = |signal| _ = kill_process_group(group, signal);
        let (sender, events) = mpsc::channel();
        let cut = std::thread::scope(|threads| {
            threads.spawn(move || watch(group, &sender));
            let cut = self.reason_to_cut(&events);
            if cut.is_some() || self.ends_leftovers {
                signal(Signal::TERM);
                signal(Signal::CONT);
            }
            if cut.is_some() {
                let _ = events.recv_timeout(LAST_WORDS);
                signal(Signal::KILL);
            }
            cut
        });
        let status = child.wait()?;
        Ok(cut.map_or(Ok(status), Err))
    }

    fn reason_to_cut(self, events: &Receiver<Event>) -> Option<Cut> {
        let (started, mut stopping) = (Instant::now(), None);
        loop {
            match events.recv_timeout(POLL) {
                Ok(Event::Exited) | Err(RecvTimeoutError::Disconnected) => return None,
                Ok(Event::WantsTerminal) => return Some(Cut::WantsTerminal),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if started.elapsed() >= self.limit {
                return Some(Cut::TimedOut);
            }
            if (self.is_stopping)()
                && stopping.get_or_insert_with(Instant::now).elapsed() >= self.grace
            {
                return Some(Cut::Stopped);
            }
        }
    }
}

/// Leaves the child unreaped, so that its group's number cannot pass to a stranger meanwhile.
fn watch(child: Pid, events: &Sender<Event>) {
    let wait = |options| retry_on_intr(|| waitid(WaitId::Pid(child), options)).ok().flatten();
    let change = WaitIdOptions::EXITED | WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT;
    while let Some(signal) = wait(change).and_then(|status| status.stopping_signal()) {
        wait(WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        // The kernel stops a whole background group when one of its members uses the terminal.
        if [Signal::TTIN, Signal::TTOU].map(Signal::as_raw).contains(&signal) {
            let _ = events.send(Event::WantsTerminal);
        }
    }
    let _ = events.send(Event::Exited);
}

/// A file in memory that starts out with `content`.
pub(crate) fn buffer(content: &[u8]) -> io::Result<File> {
    let file = File::from(memfd_create("git", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all_at(content, 0)?;
    Ok(file)
}

/// What was written to a [`buffer`], which then takes no more.
pub(crate) fn drain(mut buffer: &File) -> io::Result<Vec<u8>> {
    fcntl_add_seals(buffer, SealFlags::GROW)?;
    io::Seek::rewind(&mut buffer)?;
    let mut content = Vec::new();
    buffer.read_to_end(&mut content)?;
    Ok(content)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;

    use super::*;

    fn run(script: &str, patience: Patience) -> Result<Option<i32>, Cut> {
        let child = std::process::Command::new("sh").args(["-c", script]).process_group(0).spawn();
        patience.wait(child.unwrap()).unwrap().map(|status| status.code())
    }

    #[test]
    fn what_would_never_end_is_ended() {
        let (usual, none) = (Patience::default(), Duration::ZERO);
        let stopping = Patience { is_stopping: || true, ..usual };
        let stubborn = "trap '' TERM; sleep 600";
        assert_eq!(run(stubborn, Patience { limit: POLL * 4, ..usual }), Err(Cut::TimedOut));
        assert_eq!(run("sleep 600", Patience { grace: none, ..stopping }), Err(Cut::Stopped));
        assert_eq!(run("kill -TTIN 0; sleep 600", usual), Err(Cut::WantsTerminal));
    }

    #[test]
    fn a_stop_lets_it_finish_what_it_began() {
        let stopping = Patience { is_stopping: || true, ..Patience::default() };
        assert_eq!(run("sleep 0.2; exit 3", stopping), Ok(Some(3)));
    }
}
