//! The file `progress/latest.json`, and whether a person should hear of it.

use loopgate_core::json::Unknown;
use loopgate_core::{Millis, Name, Timestamp};
use loopgate_queue::{Folder, QueueStatus};
use loopgate_runner::cadence::ReportConfig;
use loopgate_runner::{Language, QueueConfig};
use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::cadence::{Cadence, Group, Reason};
use crate::observed::Observed;

loopgate_core::words! {
    /// Why a report is sent, or why not.
    enum Cause {
        Disabled = "progress_report_disabled",
        NotExecuted = "not_executed",
        Failure = "failure_immediate",
        HumanGate = "human_gate_immediate",
        StatusChanged = "status_changed",
        Drained = "queue_drained",
        Routine = "periodic_interval_elapsed",
        Idle = "idle_interval_elapsed",
    }
}

loopgate_core::words! {
    enum Attention {
        Failure = "failure",
        HumanGate = "human_gate",
        MoreFailed = "failed_count_increased",
        Drained = "queue_drained",
    }
}

/// What a tick reads of the report before its own.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Previous {
    last_reported_at: Option<Timestamp>,
    last_status: Option<String>,
    #[serde(flatten)]
    rest: Unknown,
}

impl Previous {
    /// The file's next content, with any members that only the old one had.
    pub(crate) fn replaced_by(mut self, report: &Report) -> Unknown {
        self.rest.extend(Unknown::of(report));
        self.rest
    }
}

/// How a queue stands after a tick.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    version: u32,
    queue: Name,
    language: Language,
    generated_at: Timestamp,
    status: Outcome,
    outcome_group: Group,
    current_interval_ms: Millis,
    next_run_at: Timestamp,
    status_before: QueueStatus,
    status_after: QueueStatus,
    pub(crate) observed: Observed,
    reasons: Vec<Cause>,
    reason_summary: String,
    attention: Vec<Attention>,
    /// Whether a person should hear of it.
    pub should_notify: bool,
    pub(crate) last_reported_at: Option<Timestamp>,
    previous_status: Option<String>,
    last_status: Option<String>,
    /// What they are told.
    pub message: String,
}

impl Report {
    pub(crate) fn new(
        observed: Observed,
        (cadence, reasons): (Cadence, &[Reason]),
        previous: &Previous,
        config: &QueueConfig,
        now: Timestamp,
    ) -> Self {
        let causes = causes(&observed, previous, &config.scheduler.progress_report, now);
        let is_passed_over = causes.contains(&Cause::NotExecuted);
        let should_notify =
            !causes.is_empty() && !is_passed_over && !causes.contains(&Cause::Disabled);
        let previous_status = previous.last_status.clone();
        Self {
            version: 1,
            queue: observed.status_after.queue.clone(),
            language: config.language,
            generated_at: now,
            status: observed.status,
            outcome_group: observed.status.group(),
            current_interval_ms: cadence.interval,
            next_run_at: cadence.next_run_at,
            status_before: observed.status_before.clone(),
            status_after: observed.status_after.clone(),
            reasons: causes,
            reason_summary: reasons
                .iter()
                .map(|reason| reason.as_str())
                .collect::<Vec<_>>()
                .join(", "),
            attention: attention(&observed),
            should_notify,
            // A time in the future would silence routine reports until the clock caught up.
            last_reported_at: if should_notify {
                Some(now)
            } else {
                previous.last_reported_at.min(Some(now))
            },
            // A wake-up between two like runs is no change of status.
            last_status: if is_passed_over {
                previous_status.clone()
            } else {
                Some(observed.status.to_string())
            },
            previous_status,
            message: message(&observed, cadence, config.language),
            observed,
        }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        !self.reasons.contains(&Cause::Disabled)
    }
}

fn holding<T>(candidates: impl IntoIterator<Item = (T, bool)>) -> Vec<T> {
    candidates.into_iter().filter_map(|(item, holds)| holds.then_some(item)).collect()
}

fn causes(
    observed: &Observed,
    previous: &Previous,
    config: &ReportConfig,
    now: Timestamp,
) -> Vec<Cause> {
    if !observed.executed && !config.notify_when_not_due {
        return holding([(Cause::Disabled, !config.enabled), (Cause::NotExecuted, true)]);
    }
    let group = observed.status.group();
    let silent_for = |span| previous.last_reported_at.is_none_or(|at| now.since(at) >= span);
    let has_changed =
        previous.last_status.as_ref().is_some_and(|last| *last != observed.status.to_string());
    let is_idle = group == Group::Idle || !observed.due;
    holding([
        (Cause::Disabled, !config.enabled),
        (Cause::Failure, config.notify_on_failure && group == Group::Failure),
        (Cause::HumanGate, config.notify_on_human_gate && group == Group::HumanGate),
        (Cause::StatusChanged, config.notify_on_status_change && has_changed),
        (Cause::Drained, config.notify_on_completion && observed.emptied_inbox()),
        (Cause::Routine, observed.executed && silent_for(config.routine_interval())),
        (Cause::Idle, config.notify_when_not_due && is_idle && silent_for(config.idle_interval())),
    ])
}

fn attention(observed: &Observed) -> Vec<Attention> {
    let (before, after) = (&observed.status_before, &observed.status_after);
    let group = observed.status.group();
    holding([
        (Attention::Failure, group == Group::Failure),
        (Attention::HumanGate, group == Group::HumanGate),
        (Attention::MoreFailed, after.count(Folder::Failed) > before.count(Folder::Failed)),
        (Attention::Drained, observed.emptied_inbox() && after.count(Folder::Active) == 0),
    ])
}

fn message(observed: &Observed, cadence: Cadence, language: Language) -> String {
    let say = |english: String, chinese: String| match language {
        Language::English => english,
        Language::Chinese => chinese,
    };
    let Observed { status, status_after: after, .. } = observed;
    let Cadence { interval, next_run_at } = cadence;
    let queue = &after.queue;
    let [queued, active, waiting, done, failed] =
        [Folder::Inbox, Folder::Active, Folder::Waiting, Folder::Done, Folder::Failed]
            .map(|folder| after.count(folder));
    let mut lines =
        vec![say(format!("Queue {queue}: {status}"), format!("队列 {queue}：{status}"))];
    if let Some((task, run)) = observed.task_id.as_ref().zip(observed.run_path.as_ref()) {
        lines.push(say(
            format!("Task {task}, recorded in {run}"),
            format!("任务 {task}，记录见 {run}"),
        ));
    }
    if status.group() == Group::HumanGate {
        lines.push(say("It needs a person.".into(), "该任务需要人工处理。".into()));
    }
    lines.push(say(
        format!(
            "{queued} queued, {active} active, {waiting} waiting, {done} done, {failed} failed"
        ),
        format!("待办 {queued}，进行中 {active}，等待 {waiting}，已完成 {done}，未通过 {failed}"),
    ));
    lines.push(say(
        format!("Next due at {next_run_at} (interval {interval})"),
        format!("下一次调度：{next_run_at}（周期 {interval}）"),
    ));
    lines.join("\n")
}
