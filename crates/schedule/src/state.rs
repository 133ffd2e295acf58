//! The file `scheduler/state.json`.

use loopgate_core::json::Unknown;
use loopgate_core::{Millis, Name, RelPath, Timestamp};
use loopgate_queue::Layout;
use loopgate_runner::TickStatus;
use loopgate_runner::cadence::Policy;
use serde::{Deserialize, Serialize};

use crate::cadence::{Cadence, Group, Reason};
use crate::observed::Observed;
use crate::{Outcome, Scheduled};

/// What the next tick reads. The rest is carried as it is, until a tick has newer values.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct State {
    /// The heartbeat.
    generated_at: Option<Timestamp>,
    pub(crate) current_interval_ms: Option<Millis>,
    next_run_at: Option<Timestamp>,
    counters: Streaks,
    #[serde(flatten)]
    rest: Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Streaks {
    consecutive_successes: u64,
    consecutive_failures: u64,
    consecutive_idle: u64,
    consecutive_human_gates: u64,
    consecutive_locked: u64,
    #[serde(flatten)]
    rest: Unknown,
}

impl Streaks {
    fn count(&mut self, latest: Group) {
        for (group, streak) in [
            (Group::Success, &mut self.consecutive_successes),
            (Group::Failure, &mut self.consecutive_failures),
            (Group::Idle, &mut self.consecutive_idle),
            (Group::HumanGate, &mut self.consecutive_human_gates),
            (Group::Locked, &mut self.consecutive_locked),
        ] {
            *streak = if group == latest { streak.saturating_add(1) } else { 0 };
        }
    }
}

/// The members that tell others of the last tick that tried the queue.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Account<'a> {
    version: u32,
    queue: &'a Name,
    policy: &'a Policy,
    previous_next_run_at: Option<Timestamp>,
    last_status: TickStatus,
    last_outcome_group: Group,
    observed: &'a Observed,
    decision: Decision<'a>,
    progress_report: ReportNote<'a>,
    last_run: LastRun<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Decision<'a> {
    interval_ms: Millis,
    reasons: &'a [Reason],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReportNote<'a> {
    enabled: bool,
    should_notify: bool,
    last_reported_at: Option<Timestamp>,
    path: &'a RelPath,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LastRun<'a> {
    status: TickStatus,
    exit_code: u8,
    run_path: Option<&'a RelPath>,
    task_path: Option<RelPath>,
}

impl State {
    /// The stored cadence, unless the queue is due at `now`.
    pub(crate) fn pending(&self, policy: &Policy, now: Timestamp) -> Option<Cadence> {
        let interval = self.current_interval_ms.unwrap_or(policy.initial);
        Cadence { interval, next_run_at: self.next_run_at? }.pending(policy, now)
    }

    /// Takes in a tick that ended at `now`.
    pub(crate) fn record(&mut self, tick: &Scheduled, policy: &Policy, now: Timestamp) {
        if let Outcome::Tried(status) = tick.status {
            self.counters.count(tick.outcome_group);
            self.rest.extend(Unknown::of(&self.account(tick, status, policy)));
        }
        self.rest.set("due", &tick.due);
        self.rest.set("executed", &tick.executed);
        self.generated_at = Some(now);
        self.current_interval_ms = Some(tick.current_interval_ms);
        self.next_run_at = Some(tick.next_run_at);
    }

    fn account<'a>(
        &self,
        tick: &'a Scheduled,
        status: TickStatus,
        policy: &'a Policy,
    ) -> Account<'a> {
        let report = &tick.progress_report;
        let observed = &report.observed;
        let task_path = match (status, &observed.task_id) {
            (TickStatus::Ran(status), Some(task)) => {
                Some(Layout::new(&tick.queue).task(status.folder(), task))
            }
            _ => None,
        };
        Account {
            version: 1,
            queue: &tick.queue,
            policy,
            previous_next_run_at: self.next_run_at,
            last_status: status,
            last_outcome_group: tick.outcome_group,
            observed,
            decision: Decision { interval_ms: tick.current_interval_ms, reasons: &tick.reasons },
            progress_report: ReportNote {
                enabled: report.is_enabled(),
                should_notify: report.should_notify,
                last_reported_at: report.last_reported_at,
                path: &tick.progress_report_path,
            },
            last_run: LastRun {
                status,
                exit_code: status.exit_code(),
                run_path: observed.run_path.as_ref(),
                task_path,
            },
        }
    }
}
