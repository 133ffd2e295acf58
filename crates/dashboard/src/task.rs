//! As much of a task as is worth keeping in memory, and the state that it is in.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::json::Opaque;
use loopgate_core::lease::Lease;
use loopgate_core::{RelPath, TaskId, Timestamp, text};
use loopgate_gate::{GateId, Parked, WaitKind};
use loopgate_planning::ProvedBy;
use loopgate_queue::{Folder, Queue, Status, Task};
use loopgate_runner::{Questions, TaskFiles};
use loopgate_store::{Result, View};
use serde::Deserialize;

use crate::detail::Change;
use crate::reading::Warning;
use crate::{Spend, State, TaskRow};

/// What `do` adds to a task.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Job {
    pub(crate) origin: Origin,
    pub(crate) latest: Option<Latest>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// The workspace, from the top of its repository.
    pub(crate) folder: Utf8PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Latest {
    pub(crate) diffstat: Vec<Change>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Account {
    usage: loopgate_runner::Spend,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LastRun {
    final_judgement: Option<Judged>,
    worktree: Option<Worktree>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Judged {
    outcome: String,
    proved_by: Option<ProvedBy>,
    pub(crate) reasons: Vec<String>,
}

#[derive(Deserialize)]
struct Worktree {
    path: Option<Utf8PathBuf>,
}

impl From<loopgate_runner::Spend> for Spend {
    fn from(spend: loopgate_runner::Spend) -> Self {
        Self { tokens: spend.tokens.map(|tokens| tokens.total()), cost_usd: spend.cost_usd }
    }
}

pub(crate) struct TaskSummary {
    pub(crate) id: TaskId,
    pub(crate) folder: Folder,
    pub(crate) title: String,
    pub(crate) status: Option<Status>,
    status_word: String,
    pub(crate) verified: bool,
    rounds: u32,
    pub(crate) updated_at: Option<Timestamp>,
    pub(crate) spend: Spend,
    pub(crate) project_id: Option<Opaque>,
    pub(crate) risk: Option<Opaque>,
    pub(crate) revision_of: Option<TaskId>,
    pub(crate) lease: Option<Box<Lease>>,
    /// The wait that it is in, or was in last, as its file has it.
    pub(crate) gate: Option<Opaque>,
    /// The wait that it is in.
    pub(crate) parked: Option<Box<Parked>>,
    pub(crate) question: Option<GateId>,
    pub(crate) job: Option<Job>,
    /// Why it failed.
    pub(crate) reasons: String,
    /// Where its work lies until it is landed.
    pub(crate) worktree: Option<Utf8PathBuf>,
    /// What is wrong with the record of its last run.
    pub(crate) damage: Option<Warning>,
}

impl TaskSummary {
    /// Nothing, if the task has moved on since its folder was listed.
    pub(crate) fn read(
        root: &Utf8Path,
        queue: &Queue,
        view: &View,
        folder: Folder,
        file: &RelPath,
    ) -> Result<Option<Self>> {
        let Some(task) = view.get::<Task>(file)? else { return Ok(None) };
        // As in the queue, the file's name decides the id.
        let named = file.file_name().strip_suffix(".json").and_then(|name| name.parse().ok());
        let id = named.unwrap_or_else(|| task.id.clone());
        let job: Option<Job> = task.member("job");
        let is_done = folder == Folder::Done;
        let has_receipt = || view.exists(&TaskFiles::new(queue.layout(), &id).receipt());
        let is_proved_job = is_done && job.is_some() && has_receipt()?;
        let is_told_by_run = folder == Folder::Failed || is_done && !is_proved_job;
        let run =
            task.run_path.as_ref().filter(|_| is_told_by_run).map(|path| {
                view.get::<LastRun>(path).map_err(|error| Warning::damage(path, &error))
            });
        let (run, damage) = match run.transpose() {
            Ok(run) => (run.flatten(), None),
            Err(damage) => (None, Some(damage)),
        };
        // A job's receipt has been looked for, and a run with no worktree has no patch to have one.
        let may_have_receipt =
            job.is_none() && run.as_ref().is_none_or(|run| run.worktree.is_some());
        let run = run.unwrap_or_default();
        let judged = run.final_judgement.unwrap_or_default();
        let is_proved = judged.proved_by == Some(ProvedBy::Engine)
            && matches!(&*judged.outcome, "ready_to_apply" | "ready_for_human_review");
        let verified =
            is_done && (is_proved_job || is_proved || may_have_receipt && has_receipt()?);
        let is_waiting = folder == Folder::Waiting;
        let parked = is_waiting.then(|| task.members.get::<Parked>(Parked::MEMBER).ok()?).flatten();
        let parked = parked.filter(|parked| parked.signal().is_none());
        let times = ["canceledAt", "waitingSince", "humanApprovedAt"].map(|name| task.member(name));
        let times = times.into_iter().chain([parked.as_ref().map(|parked| parked.parked_at)]);
        let title = if task.title.is_empty() { text::first_line(&task.body) } else { &task.title };
        let worktree = run.worktree.and_then(|worktree| Some(root.join(worktree.path?)));
        Ok(Some(Self {
            id,
            folder,
            title: title.to_owned(),
            status: task.status(),
            status_word: task.status_word().to_owned(),
            verified,
            rounds: task.attempts.unwrap_or(0),
            updated_at: times.fold(task.moved_at(), Option::max),
            spend: task.member::<Account>("account").unwrap_or_default().usage.into(),
            project_id: task.member("projectId"),
            risk: task.member("risk"),
            lease: task.lease().cloned().map(Box::new),
            gate: task.member(Parked::MEMBER),
            parked: parked.map(Box::new),
            question: is_waiting.then(|| task.member(Questions::MEMBER)).flatten(),
            reasons: if is_done { String::new() } else { judged.reasons.join(" ") },
            worktree: worktree.filter(|path| is_done && job.is_none() && path.exists()),
            revision_of: task.revision_of,
            job,
            damage,
        }))
    }

    /// Its state in the projection, where all of `failed/` is failed.
    pub(crate) fn filed_state(&self, is_orphan: bool, now: Timestamp) -> State {
        match (self.folder, self.parked.as_deref()) {
            (Folder::Inbox, _) => State::Runnable,
            (Folder::Active, _) if is_orphan => State::ReconciliationRequired,
            (Folder::Active, _) => State::Active,
            (Folder::Done, _) => State::Completed,
            (Folder::Failed | Folder::Canceled, _) => State::Failed,
            (Folder::Waiting, Some(parked))
                if parked.state(now) == State::TimedOutOrEscalated.as_str() =>
            {
                State::TimedOutOrEscalated
            }
            (Folder::Waiting, Some(parked)) if parked.kind == WaitKind::HumanInput => {
                State::WaitingForHuman
            }
            (Folder::Waiting, Some(_)) => State::WaitingForExternalCondition,
            (Folder::Waiting, None) => State::of_wait(&self.status_word),
        }
    }

    /// Its state on the board, where work that waits for a review or an answer has not failed.
    pub(crate) fn board_state(&self, filed: State) -> State {
        match self.status.filter(|_| self.folder == Folder::Failed) {
            Some(Status::NeedsReview | Status::ReadyForHumanReview | Status::NeedsHumanInput) => {
                State::WaitingForHuman
            }
            Some(Status::Blocked) => State::Blocked,
            _ => filed,
        }
    }

    pub(crate) fn row(&self, queue: &Queue, state: State) -> TaskRow {
        TaskRow {
            queue: queue.name().to_string(),
            id: self.id.to_string(),
            title: self.title.clone(),
            state,
            status: self.status_word.clone(),
            verified: self.verified,
            rounds: self.rounds,
            updated_at: self.updated_at,
            spend: self.spend,
        }
    }
}

impl State {
    /// The state of something that waits, from a word that any program may have chosen.
    pub(crate) fn of_wait(word: &str) -> Self {
        let word = word.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
        if has(&["timeout", "timed_out", "escalat"]) {
            Self::TimedOutOrEscalated
        } else if has(&["human"]) {
            Self::WaitingForHuman
        } else if has(&["external", "condition"]) {
            Self::WaitingForExternalCondition
        } else {
            Self::Parked
        }
    }
}
