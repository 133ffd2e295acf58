//! Starts a worker, waits out its limits, and starts it again where the queue allows.

use loopgate_agent::Transcript;
use loopgate_core::{Timestamp, text};
use loopgate_planning::{Attempt, Basis};
use loopgate_process::Stop;

use crate::attempt::Halt;
use crate::classify::{Kind, Scanner};
use crate::launch::Errand;
use crate::planned::Planned;
use crate::progress::Journal;
use crate::record::Dispatch;
use crate::watch::{Call, Reader, Watch};
use crate::worker::Worker;
use crate::{Phase, Runner, RunnerError};

impl Call {
    pub(crate) fn needs_human(&self) -> Halt {
        Halt::Because(
            Attempt::NeedsHumanInput,
            format!("The worker needs a person to act {}", self.how_it_ended()),
        )
    }

    /// How it ended and what it said, as the end of a sentence.
    pub(crate) fn how_it_ended(&self) -> String {
        let ending = match &*self.classification.category {
            "idle_timeout" => "silent for too long".to_owned(),
            "timeout" => format!("timed out after {}", self.finished.elapsed),
            _ => self.finished.ending(),
        };
        match text::tail(self.message.trim(), 300) {
            "" => format!("({ending})."),
            said => format!("({ending}): {said}"),
        }
    }
}

impl Runner<'_> {
    /// Halts a task that has been replaced. Its keeper only polls, so each step asks before it starts.
    pub(crate) fn give_way(&self, planned: &Planned) -> Result<(), Halt> {
        if self.is_superseded(&planned.claim.task) { Err(Halt::Stopped) } else { Ok(()) }
    }

    /// Runs an errand to its end, through any rate limits. What no retry can mend halts the run.
    pub(crate) fn call(
        &self,
        planned: &Planned,
        errand: &Errand<'_>,
        journal: &Journal<'_>,
        each: &mut dyn FnMut(&Call),
    ) -> Result<Call, Halt> {
        let (meter, stop) = (&*planned.meter, &errand.shell.stop);
        loop {
            // A runner that has just woken may get here before its keeper has seen the lease go.
            let is_lost = self.queue.is_held(&planned.claim).is_ok_and(|is_held| !is_held);
            if is_lost || stop.is_requested() || meter.exhausted().is_some() {
                return Err(Halt::Stopped);
            }
            self.give_way(planned)?;
            let call = self.start(planned, errand, journal).map_err(Halt::on(Attempt::Error))?;
            each(&call);
            let resets_at = match (call.classification.kind, errand.worker) {
                (Kind::Stopped | Kind::OverBudget, _) => return Err(Halt::Stopped),
                (Kind::LoggedOut, Worker::Agent(host)) => {
                    return Err(Halt::Fault(
                        Attempt::NeedsHumanInput,
                        RunnerError::LoggedOut { host, message: call.message },
                    ));
                }
                (Kind::Limited(resets_at), _) => resets_at,
                _ => {
                    meter.stop_waiting();
                    return Ok(call);
                }
            };
            let now = journal.now();
            let Some(pause) = planned
                .assignment
                .worker
                .limit_pause(resets_at.map(|at| at.since(now)), meter.waited())
            else {
                meter.stop_waiting();
                let reason = format!(
                    "{} is at a limit that outlasts the time this task may wait {}",
                    errand.worker,
                    call.how_it_ended()
                );
                return Err(Halt::Because(Attempt::RuntimeBlocked, reason));
            };
            let until = now + pause;
            journal.tell(
                Phase::Dispatch,
                "note",
                format!("{} is at a limit: {}", errand.worker, text::first_line(&call.message)),
            );
            journal.tell(
                Phase::Dispatch,
                "waiting",
                format!("waiting {pause}, until {until}; no round is spent"),
            );
            meter.waiting(pause, || sleep_until(until, stop, journal));
        }
    }

    fn start(
        &self,
        planned: &Planned,
        errand: &Errand<'_>,
        journal: &Journal<'_>,
    ) -> crate::Result<Call> {
        let (command, _scratch) = self.launch(planned, errand)?;
        let reader = match errand.worker {
            Worker::Command(_) => Reader::Patterns(Scanner::new(&self.patterns)),
            Worker::Agent(host) => {
                Reader::Events(Transcript::new(host).in_folder(errand.shell.folder.as_ref()).into())
            }
        };
        journal.tell(Phase::Dispatch, "running", &errand.label);
        let mut watch = Watch::new(
            reader,
            journal,
            &planned.meter,
            planned.assignment.worker.idle_limit(errand.worker),
        );
        let finished = command.run(&errand.shell.stop, &mut watch)?;
        let call = watch.into_call(finished);
        let status = if call.classification.kind == Kind::Success { "passed" } else { "failed" };
        let ending = match errand.worker {
            Worker::Command(_) => call.finished.ending(),
            Worker::Agent(_) => call.classification.category.replace('_', " "),
        };
        journal.tell(
            Phase::Dispatch,
            status,
            format!("{} ({ending}, {})", errand.label, call.finished.elapsed),
        );
        Ok(call)
    }

    /// Runs the worker until an attempt succeeds or may not be repeated. Its work can then be judged.
    pub(crate) fn dispatch(
        &self,
        planned: &Planned,
        mut errand: Errand<'_>,
        journal: &Journal<'_>,
        attempts: &mut Vec<Dispatch>,
    ) -> Result<Call, Halt> {
        let retry = &self.config.retry;
        let mut attempt = 1;
        let call = loop {
            errand.shell.environment.set("LOOP_ATTEMPT", attempt.to_string());
            let mut record = |call: &Call| {
                attempts.push(Dispatch {
                    attempt,
                    failure_classification: call.classification.clone(),
                    result: (&call.finished).into(),
                });
            };
            let call = self.call(planned, &errand, journal, &mut record)?;
            let may_retry = matches!(call.classification.kind, Kind::Failure | Kind::Recoverable)
                && attempt < retry.max_attempts.get()
                && retry
                    .retry_exit_codes
                    .as_ref()
                    .is_none_or(|codes| codes.contains(&call.finished.exit_code));
            if !may_retry {
                break call;
            }
            errand.shell.stop.sleep(retry.retry_delay_ms);
            attempt += 1;
        };
        let because = |attempt, what: &str| {
            Err(Halt::Because(attempt, format!("The worker {what} {}", call.how_it_ended())))
        };
        match (call.classification.kind, planned.assignment.basis) {
            (_, Basis::Checks) if call.finished.could_not_start() => Err(errand.missing(&call)),
            // Where the checks decide, an exit code is only more of the worker's word.
            (Kind::Success, _) | (Kind::Failure | Kind::NeedsHuman, Basis::Checks) => Ok(call),
            (Kind::Failure, Basis::Checkpoint) => because(Attempt::Failed, "failed"),
            (Kind::NeedsHuman | Kind::LoggedOut, _) => Err(call.needs_human()),
            (Kind::Recoverable, _)
                if planned.claim.task.recoveries() < retry.runtime_recovery_max_attempts =>
            {
                because(Attempt::Interrupted, "was cut off")
            }
            (Kind::Recoverable | Kind::Limited(_), _) => {
                because(Attempt::RuntimeBlocked, "was cut off once too often")
            }
            (Kind::Stopped | Kind::OverBudget, _) => Err(Halt::Stopped),
        }
    }
}

impl Errand<'_> {
    pub(crate) fn missing(&self, call: &Call) -> Halt {
        Halt::Fault(
            Attempt::Error,
            RunnerError::WorkerMissing {
                command: self.worker.to_string(),
                account: call.how_it_ended(),
            },
        )
    }
}

/// By the clock and not by a count of seconds, so that time during which the machine slept counts.
fn sleep_until(until: Timestamp, stop: &Stop, journal: &Journal<'_>) {
    while journal.now() < until && !stop.is_requested() {
        stop.sleep(until.since(journal.now()).min(loopgate_core::Millis::seconds(1)));
    }
}
