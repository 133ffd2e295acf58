//! The workspace's OSpec goals.

use camino::Utf8Path;
use loopgate_change::{Change, Project, Result};
use loopgate_core::Timestamp;
use loopgate_goal::proofs::open_questions;
use loopgate_goal::{LoopState, Status};
use loopgate_papers::{Decision, Task, TaskStatus};

use crate::{Command, Findings, Goal, GoalTask, Need, NeedKind, Running, State, Subject};

const MOST_TASKS: usize = 500;

pub(crate) fn survey(root: &Utf8Path, now: Timestamp) -> Findings<Goal> {
    let mut findings = Findings::default();
    if !Project::is_at_or_above(root) {
        return findings;
    }
    let changes = Project::find(root).and_then(|project| project.changes_in("active"));
    let changes = changes.map_err(|error| findings.warnings.push(error.to_string()));
    for change in changes.into_iter().flatten() {
        if let Err(error) = look_at(&change, now, &mut findings) {
            findings.warnings.push(format!("the goal {} cannot be read: {error}", change.name()));
        }
    }
    findings
}

fn look_at(change: &Change, now: Timestamp, findings: &mut Findings<Goal>) -> Result<()> {
    let desk = change.rehearse()?;
    if !desk.is_goal()? {
        return Ok(());
    }
    let questions = open_questions(&desk)?;
    let mut goal = loopgate_goal::Goal::on(desk)?;
    // In a rehearsal this writes nothing, and shows only the approvals that still count.
    goal.reconcile()?;
    let (state, graph) = (goal.loop_state()?, goal.graph()?);
    let tasks = graph.as_deref().map_or(&[][..], |graph| graph.tasks());
    let path = change.path();
    let place =
        Place { subject: Subject::Goal { id: change.name().to_owned() }, path: path.as_str() };

    let mut needs = Vec::new();
    for asked in questions {
        let answer = |(id, label): &(String, String)| {
            place.command(
                label,
                "execute decision",
                &["--id", &asked.id, "--select", id, "--answered-by", "user"],
            )
        };
        let (detail, commands) = (
            format!("The goal {} waits for your answer.", change.name()),
            asked.options.iter().map(answer).collect(),
        );
        needs.push(Need {
            since: asked.asked_at,
            ..place.need(NeedKind::Question, asked.question.clone(), detail, commands)
        });
    }
    for task in tasks {
        let Some((reason, since)) = goal.durable_blocker(task)? else { continue };
        let retry = place.command(
            "Try it again",
            "execute retry",
            &["--task", &task.id, "--summary", "WHAT_HAS_CHANGED"],
        );
        needs.push(Need {
            since,
            ..place.need(NeedKind::Gate, format!("{} is blocked", task.title), reason, vec![retry])
        });
    }
    let live: Vec<_> = live_items(&state, now).collect();
    if needs.is_empty() && live.is_empty() {
        needs.extend(
            place
                .standstill(change.name(), &state, now)
                .map(|need| Need { since: state.last_tick_ts, ..need }),
        );
    }
    findings.running.extend(live.iter().map(|(item, lease)| Running {
        subject: place.subject.clone(),
        title: format!(
            "{}: {}",
            change.name(),
            item.task_id.as_deref().unwrap_or(item.kind.as_str())
        ),
        since: state.pending_controller_action.as_ref().map(|batch| batch.issued_at),
        owner: lease.executor_id.clone(),
        last_event: Some(format!("{} is {}", item.kind, lease.status)),
        last_event_at: state.updated_at,
    }));
    findings.found.push(Goal {
        id: change.name().to_owned(),
        state: match state.status {
            Status::Done => State::Completed,
            _ if !live.is_empty() => State::Active,
            Status::Paused => State::Parked,
            Status::Stopped => State::TimedOutOrEscalated,
            Status::Blocked => State::Blocked,
            _ if !needs.is_empty() => State::WaitingForHuman,
            Status::Idle | Status::Running => State::Runnable,
        },
        status: state.status.to_string(),
        iteration: state.iteration,
        tokens: Some(state.tokens_used).filter(|tokens| *tokens > 0),
        updated_at: state.updated_at,
        stop_reason: state.stop_reason.clone(),
        evidence: goal.evidence_notes()?,
        tasks: tasks.iter().take(MOST_TASKS).map(task_row).collect(),
        task_total: tasks.len(),
    });
    findings.needs.extend(needs);
    Ok(())
}

fn live_items(
    state: &LoopState,
    now: Timestamp,
) -> impl Iterator<Item = (&loopgate_goal::Item, &loopgate_goal::ItemState)> {
    let each = state
        .pending_controller_action
        .iter()
        .flat_map(|batch| batch.items.iter().zip(&batch.item_states));
    each.filter(move |(_, lease)| !lease.status.has_ended() && lease.overdue(now).is_none())
}

fn task_row(task: &Task) -> GoalTask {
    GoalTask {
        id: task.id.clone(),
        title: task.title.clone(),
        state: match (task.status, task.review) {
            _ if task.is_accepted() => State::Completed,
            (TaskStatus::Pending, _) => State::Runnable,
            (TaskStatus::NeedsContext, _) => State::WaitingForHuman,
            (TaskStatus::Blocked, _) | (_, Some(Decision::Blocked)) => State::Blocked,
            _ => State::Active,
        },
        status: task.status.to_string(),
        review: task.review.map(|decision| decision.to_string()),
        depends_on: task.depends_on.clone(),
    }
}

struct Place<'a> {
    subject: Subject,
    path: &'a str,
}

impl Place<'_> {
    fn command(&self, label: &str, action: &str, flags: &[&str]) -> Command {
        Command::new(
            label,
            ["ospec"]
                .into_iter()
                .chain(action.split(' '))
                .chain([self.path])
                .chain(flags.iter().copied()),
        )
    }

    fn need(&self, kind: NeedKind, title: String, detail: String, commands: Vec<Command>) -> Need {
        Need { kind, subject: self.subject.clone(), title, detail, since: None, commands }
    }

    /// Why a loop that has no worker goes no further by itself.
    fn standstill(&self, name: &str, state: &LoopState, now: Timestamp) -> Option<Need> {
        let reason = state.stop_reason.clone().unwrap_or_default();
        let resume = || self.command("Resume it", "loop resume", &[]);
        let (kind, title, detail, command) = match state.status {
            Status::Blocked => (
                NeedKind::Gate,
                "is blocked",
                reason,
                self.command("See how it stands", "loop status", &[]),
            ),
            Status::Stopped => (NeedKind::Stalled, "has stopped", reason, resume()),
            Status::Paused => (NeedKind::Gate, "is paused", reason, resume()),
            Status::Done => (
                NeedKind::Review,
                "is verified",
                "It waits to be archived.".to_owned(),
                self.command("Archive it", "finalize", &[]),
            ),
            Status::Running if state.has_lost_its_controller(now) => {
                let detail = "No controller is driving it. Ask your agent to go on with the goal."
                    .to_owned();
                (
                    NeedKind::Stalled,
                    "has stalled",
                    detail,
                    self.command("Release its overdue work", "loop recover", &[]),
                )
            }
            Status::Running | Status::Idle => return None,
        };
        Some(self.need(kind, format!("The goal {name} {title}"), detail, vec![command]))
    }
}
