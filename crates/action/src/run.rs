//! Reserves, claims, renews, runs and settles in one step.

use std::io::ErrorKind;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use loopgate_core::json::{self, Opaque};
use loopgate_core::lease::{Fence, Processes};
use loopgate_core::{Millis, Timestamp};
use loopgate_process::{Command, End, Environment, Finished, ProcessError, Stop, System, Watcher};
use serde::{Deserialize, Serialize};

use crate::{
    Action, ActionError, Actions, Claimant, Denial, Intent, Key, Outcome, Refusal, Result, State,
};

/// A program whose effect must not happen twice.
pub struct Job {
    /// The action that it performs.
    pub intent: Intent,
    /// The name on the claim.
    pub owner: String,
    /// How long the claim lasts between renewals.
    pub term: Millis,
    /// The program.
    pub command: Command,
}

/// How a program ended. It is kept as the evidence of the settlement, or of the doubt.
#[derive(Debug, Serialize, Deserialize)]
pub struct RunResult {
    /// Its exit code, or 128 if a signal killed it.
    pub exit_code: i32,
    /// The same for people, or why it was cut off.
    pub ending: String,
    /// How long it took.
    pub duration_ms: Millis,
    /// The start and the end of its standard output.
    pub stdout: String,
    /// The same of its standard error.
    pub stderr: String,
}

/// The answer to [`Actions::run`].
#[derive(Debug, Serialize)]
pub struct Ran {
    /// Whether this call started the program.
    pub ran: bool,
    /// Whether the action had been settled before.
    pub duplicate: bool,
    /// Why the program was not started.
    pub reason: Option<Denial>,
    /// How it ended, now or earlier, if that is on record.
    pub result: Option<RunResult>,
    /// The action.
    pub record: Action,
}

impl Actions {
    /// Runs the job's program, unless it has run or may have.
    ///
    /// Only exit code 0 settles the action. Any other end leaves it unknown, because a program can
    /// fail after its effect.
    pub fn run(&self, job: Job, stop: &Stop, watcher: &mut dyn Watcher) -> Result<Ran> {
        let Job { intent, owner, term, command } = job;
        let key = &intent.key;
        self.reserve(&intent)?;
        let claimant = Claimant { owner, term, process: Some(System.current()) };
        let claimed = self.claim(key, &claimant)?;
        let Some(fence) = claimed.fencing_token else {
            return Ok(report(claimed.reason, claimed.record));
        };

        let mut environment = Environment::default();
        environment.set("LOOP_ACTION_KEY", key.as_str());
        environment.set("LOOP_ACTION_FENCING_TOKEN", fence.0.to_string());
        let command = command.environment(&environment).family(self.family(key, fence).as_ref());
        let (command, stop) = (command.outlive_us(), &stop.child());
        // Renewal has its own thread, since a watcher may block on a slow reader.
        let finished = std::thread::scope(|scope| {
            let (_running, over) = mpsc::channel();
            scope.spawn(move || self.keep_claim(key, fence, term, &over, stop));
            command.run(stop, watcher)
        });

        match finished {
            Ok(finished) => match self.change(key, |it, now| conclude(it, fence, &finished, now)) {
                Ok(((), record)) => Ok(report(None, record)),
                Err(cause) => {
                    Err(ActionError::Unrecorded { ending: finished.ending(), cause: cause.into() })
                }
            },
            Err(error) => self.give_back(key, fence, error),
        }
    }

    /// Renews until the run is `over`, and stops it if the claim is lost.
    fn keep_claim(&self, key: &Key, fence: Fence, term: Millis, over: &Receiver<()>, run: &Stop) {
        let pause = Millis((term.0 / 3).max(10));
        while over.recv_timeout(pause.into()) == Err(RecvTimeoutError::Timeout) {
            // A store that fails is tried again: that is no reason to cut a deployment in half.
            let renewed = self.change(key, |action, now| match action.state {
                // Nor is a lease that was seen to lapse, while nobody else may run the action.
                State::Unknown if action.fencing_counter == fence => Ok(()),
                _ => action.renew(fence, term, now),
            });
            if let Err(ActionError::Refused(..)) = renewed {
                return run.request();
            }
        }
    }

    fn give_back(&self, key: &Key, fence: Fence, error: ProcessError) -> Result<Ran> {
        // Only these are sure to come from starting it, and not from waiting for it.
        let never_began =
            matches!(error.cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied);
        let evidence = Opaque::from(error.to_string().as_str());
        let ((), record) = self.change(key, |action, now| {
            action.mark_unknown(fence, "command_error", Some(evidence.clone()), now)?;
            if never_began {
                action.reconcile(fence, Outcome::NotAccepted, evidence, now)?;
            }
            Ok(())
        })?;
        if never_began { Err(ActionError::NotStarted(error)) } else { Ok(report(None, record)) }
    }
}

fn conclude(
    action: &mut Action,
    fence: Fence,
    finished: &Finished,
    now: Timestamp,
) -> Result<(), Refusal> {
    let result = RunResult {
        exit_code: finished.exit_code,
        ending: finished.ending(),
        duration_ms: finished.elapsed,
        stdout: finished.stdout.text(),
        stderr: finished.stderr.text(),
    };
    let evidence: Opaque = json::parse(&json::render(&result)).unwrap_or_default();
    let reason = match finished.end {
        End::Exited => "command_failed",
        End::TimedOut => "command_timed_out",
        End::Stopped | End::Dismissed => "command_stopped",
    };
    match (finished.succeeded(), action.state) {
        // Our lease was seen to lapse, but we know the answer that is being waited for.
        (true, State::Unknown) => action.reconcile(fence, Outcome::Accepted, evidence, now),
        (true, _) => action.settle(fence, Some(evidence), now).map(drop),
        (false, State::Unknown | State::Settled) => Ok(()),
        (false, _) => action.mark_unknown(fence, reason, Some(evidence), now),
    }
}

fn report(reason: Option<Denial>, record: Action) -> Ran {
    let evidence = match &record.settlement {
        Some(settlement) => settlement.evidence.as_ref(),
        None => record.reconciliation.as_ref().and_then(|doubt| doubt.evidence.as_ref()),
    };
    let result = evidence.and_then(|evidence| json::parse(evidence.compact().as_bytes()).ok());
    Ran {
        ran: reason.is_none(),
        duplicate: reason == Some(Denial::Settled),
        reason,
        result,
        record,
    }
}
