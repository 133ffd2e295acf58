//! Follows one running worker: logs it, counts it, and ends it when it is idle, done or over budget.

use std::ops::ControlFlow;

use loopgate_agent::{Ending, Transcript};
use loopgate_core::Millis;
use loopgate_process::{End, Finished, Stream, Watcher};

use crate::classify::{Classification, Kind, Scanner};
use crate::meter::Meter;
use crate::progress::Journal;

/// How long an agent may linger after its final event, or try to ride out a limit by itself.
const GRACE: Millis = Millis::seconds(5);
/// How long it gets once it is seen to have no login.
const SHORT_GRACE: Millis = Millis(500);
/// How much of one worker's output is logged. After that, only the end is.
const MAX_LOGGED_BYTES: usize = 16 << 20;

/// How a worker's output is understood.
pub(crate) enum Reader<'a> {
    Patterns(Scanner<'a>),
    Events(Box<Transcript>),
}

enum Dismissal {
    Idle,
    OverBudget,
    /// With how its run had ended by then, since being interrupted makes it report that instead.
    Lingering(Ending),
}

pub(crate) struct Watch<'a> {
    reader: Reader<'a>,
    journal: &'a Journal<'a>,
    meter: &'a Meter,
    idle_limit: Option<Millis>,
    now: Millis,
    heard_at: Millis,
    ended_at: Option<Millis>,
    dismissal: Option<Dismissal>,
    logged: usize,
}

/// How one start of a worker went.
pub(crate) struct Call {
    pub(crate) finished: Finished,
    pub(crate) classification: Classification,
    /// An agent's last words, or the end of a command's output.
    pub(crate) message: String,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(
        reader: Reader<'a>,
        journal: &'a Journal<'a>,
        meter: &'a Meter,
        idle_limit: Option<Millis>,
    ) -> Self {
        let (now, heard_at) = Default::default();
        Self {
            reader,
            journal,
            meter,
            idle_limit,
            now,
            heard_at,
            ended_at: None,
            dismissal: None,
            logged: 0,
        }
    }

    pub(crate) fn into_call(self, finished: Finished) -> Call {
        let (stdout, stderr) = (finished.stdout.text(), finished.stderr.text());
        if self.logged > MAX_LOGGED_BYTES {
            self.journal
                .log(format!("\n[the log leaves out output here]\n{stdout}{stderr}").as_bytes());
        }
        let cut_off = match (finished.end, &self.dismissal) {
            (End::Stopped, _) => Some(Classification::new(Kind::Stopped, "stopped", None)),
            (End::TimedOut, _) => Some(Classification::new(Kind::Recoverable, "timeout", None)),
            (_, Some(Dismissal::Idle)) => {
                Some(Classification::new(Kind::Recoverable, "idle_timeout", None))
            }
            (_, Some(Dismissal::OverBudget)) => {
                Some(Classification::new(Kind::OverBudget, "budget", None))
            }
            (End::Exited | End::Dismissed, Some(Dismissal::Lingering(_)) | None) => None,
        };
        let (classification, message) = match self.reader {
            Reader::Patterns(scanner) => {
                self.meter.end_call(Default::default(), true);
                (
                    cut_off.unwrap_or_else(|| scanner.classify(finished.exit_code)),
                    format!("{stdout}{stderr}"),
                )
            }
            Reader::Events(mut transcript) => {
                transcript.finish(self.journal.now());
                self.meter.end_call(transcript.usage(), transcript.ending().is_some());
                let (classification, message) = classify(match self.dismissal {
                    Some(Dismissal::Lingering(ending)) => ending,
                    _ => transcript.conclude(finished.exit_code, &stderr),
                });
                // An agent that was done before its time ran out has not been cut off.
                let is_done = self.ended_at.is_some() && finished.end != End::Stopped;
                (cut_off.filter(|_| !is_done).unwrap_or(classification), message)
            }
        };
        Call { finished, classification, message }
    }
}

fn classify(ending: Ending) -> (Classification, String) {
    let (kind, category, message) = match ending {
        Ending::Finished { message } => (Kind::Success, "ok", message),
        Ending::Failed { message } => (Kind::Failure, "agent_failure", message),
        Ending::Limited { resets_at, message } => (Kind::Limited(resets_at), "rate_limit", message),
        Ending::LoggedOut { message } => (Kind::LoggedOut, "login_required", message),
        Ending::Cut { message } => (Kind::Recoverable, "no_final_event", message),
    };
    (Classification::new(kind, category, None), message)
}

impl Watcher for Watch<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.heard_at = self.now;
        self.logged = self.logged.saturating_add(bytes.len());
        let is_logged = self.logged <= MAX_LOGGED_BYTES;
        match (&mut self.reader, stream) {
            (Reader::Events(transcript), Stream::Out) => {
                for line in transcript.feed(bytes, self.journal.now()) {
                    self.journal.log(format!("{line}\n").as_bytes());
                    self.journal.observer.activity(&line);
                }
                self.meter.report(transcript.usage());
                self.ended_at = transcript.ending().and(self.ended_at.or(Some(self.now)));
                is_logged.then(|| self.journal.log_events(bytes));
            }
            (Reader::Events(_), Stream::Err) => drop(is_logged.then(|| self.journal.log(bytes))),
            (Reader::Patterns(scanner), _) => {
                scanner.scan(stream, bytes);
                is_logged.then(|| self.journal.log(bytes));
                let end = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(400)..]);
                end.lines()
                    .map(str::trim)
                    .rfind(|line| !line.is_empty())
                    .inspect(|line| self.journal.observer.activity(line));
            }
        }
    }

    fn tick(&mut self, elapsed: Millis) -> ControlFlow<()> {
        self.now = elapsed;
        let has_passed = |since: Millis, limit: Millis| elapsed.0 - since.0 >= limit.0;
        let ending =
            if let Reader::Events(transcript) = &self.reader { transcript.ending() } else { None };
        self.dismissal = match self.ended_at.zip(ending) {
            Some((at, ending)) => {
                let grace = if let Ending::LoggedOut { .. } = ending { SHORT_GRACE } else { GRACE };
                has_passed(at, grace).then(|| Dismissal::Lingering(ending.clone()))
            }
            None if self.meter.exhausted().is_some() => Some(Dismissal::OverBudget),
            None => self
                .idle_limit
                .filter(|limit| has_passed(self.heard_at, *limit))
                .map(|_| Dismissal::Idle),
        };
        if self.dismissal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
