//! The workspace's taskplane runs.

use camino::Utf8Path;
use loopgate_core::{Millis, Timestamp};
use loopgate_evaluate::{self as tp, Loop, QuestionKind, Step, TaskStatus};
use loopgate_plane::{Home, Plane};

use crate::{
    Command, Findings, Need, NeedKind, Position, Run, RunStep, RunTask, Running, State, Subject,
};

/// No process shows that a run's driver is alive, so one that is silent for this long counts as stalled.
const SILENCE: Millis = Millis::minutes(60);

pub(crate) fn survey(root: &Utf8Path, home: Option<&Home>, now: Timestamp) -> Findings<Run> {
    let mut findings = Findings::default();
    if let Some(Err(error)) = home.map(|home| look_at(root, home, now, &mut findings)) {
        findings.warnings.push(format!("the tp run cannot be read: {error}"));
    }
    findings
}

fn look_at(
    root: &Utf8Path,
    home: &Home,
    now: Timestamp,
    findings: &mut Findings<Run>,
) -> tp::Result<()> {
    let plane = Plane::find(root, home.clone())?;
    let engine = Loop::new(plane.clone(), tp::Options::default());
    if let Some(run) = engine.run()? {
        let id = engine.tracks()?.active.unwrap_or_else(|| "live".to_owned());
        let (subject, mut row) = (Subject::Run { id: id.clone() }, row(id, &run));
        let active_at = plane.last_active()?.max(row.updated_at);
        let need = |kind, detail, since, commands| Need {
            kind,
            subject: subject.clone(),
            title: run.goal.clone(),
            detail,
            since,
            commands,
        };
        if let Some(question) = engine.summary()?.question {
            let is_escalated = run.step == Step::Escalated;
            let (kind, state) = if is_escalated {
                (NeedKind::Stalled, State::TimedOutOrEscalated)
            } else {
                (NeedKind::Gate, State::WaitingForHuman)
            };
            let (detail, commands) =
                (format!("{}.", question.about), answers(&plane, &question.kind));
            findings.needs.push(need(kind, detail, row.updated_at, commands));
            row.state = state;
        } else if !run.step.is_terminal() && active_at.is_some_and(|at| now.since(at) > SILENCE) {
            let detail = format!(
                "Nothing has happened at {} for a while. Ask your agent to go on with the run.",
                label(run.step)
            );
            findings.needs.push(need(
                NeedKind::Stalled,
                detail,
                active_at,
                vec![command(plane.root(), "See how it stands", "summary")],
            ));
            row.state = State::Runnable;
        } else if !run.step.is_terminal() {
            let task = run
                .current()
                .filter(|_| run.step != Step::Review)
                .map(|task| format!(" {}", task.id));
            findings.running.push(Running {
                subject,
                title: run.goal.clone(),
                since: run.started_at.map(Timestamp::from),
                owner: None,
                last_event: Some(format!("{}{}", label(run.step), task.unwrap_or_default())),
                last_event_at: active_at,
            });
        }
        findings.found.push(row);
    }
    let parked = engine.parked_runs()?.into_iter();
    findings
        .found
        .extend(parked.map(|(track, run)| Run { state: State::Parked, ..row(track, &run) }));
    Ok(())
}

fn command(workspace: &Utf8Path, label: &str, words: &str) -> Command {
    Command::new(
        label,
        ["tp", "--workspace", workspace.as_str()].into_iter().chain(words.split(' ')),
    )
}

fn answers(plane: &Plane, kind: &QuestionKind) -> Vec<Command> {
    let answer = |label: &str, words: &str| command(plane.root(), label, words);
    let approve = || answer("Approve", "loop approve --by NAME");
    match kind {
        QuestionKind::Approval => {
            vec![approve(), answer("Decline", "loop decline --by NAME --reason WHY")]
        }
        QuestionKind::Authority => {
            vec![approve(), answer("Plan again", "loop replan --by NAME --reason WHY")]
        }
        QuestionKind::Selection => vec![answer("Choose", "loop select TASK")],
        QuestionKind::Escalation { .. } => vec![
            answer("Try again", "loop resolve retry"),
            answer("Skip the task", "loop resolve skip"),
            answer("Abort the run", "loop resolve abort"),
        ],
        // A wave's builder has its budget in its own worktree.
        QuestionKind::Budget(checkout) => {
            let worktree = checkout.task().map(|_| plane.folder_of(checkout));
            let folder = worktree.as_deref().unwrap_or(plane.root());
            vec![command(folder, "Allow more", "budget --grant 20 --approved-by NAME")]
        }
    }
}

fn row(id: String, run: &tp::Run) -> Run {
    let task = |(at, task): (usize, &tp::Task)| RunTask {
        id: task.id.to_string(),
        state: match task.status {
            TaskStatus::Pending
                if at != run.current_task || run.parallel || !run.step.needs_submission() =>
            {
                State::Runnable
            }
            TaskStatus::Pending | TaskStatus::Running | TaskStatus::Built => State::Active,
            TaskStatus::Passed | TaskStatus::Done => State::Completed,
            TaskStatus::Failed => State::Failed,
            TaskStatus::Unavailable => State::WaitingForHuman,
            TaskStatus::External => State::WaitingForExternalCondition,
            TaskStatus::Skipped | TaskStatus::NotSelected | TaskStatus::Reference => State::Parked,
        },
        status: task.status.to_string(),
        fix_cycles: task.fix_cycles,
        depends_on: task.deps.clone(),
    };
    Run {
        id,
        goal: run.goal.clone(),
        state: match run.step {
            Step::Done => State::Completed,
            Step::Failed => State::Failed,
            _ => State::Active,
        },
        step: run.step.to_string(),
        updated_at: run.moved_at.or(run.started_at).map(Timestamp::from),
        steps: steps(run),
        tasks: run.tasks().iter().enumerate().map(task).collect(),
        notices: run.notices(),
    }
}

/// The steps that this run passes through, with the one that it stands at even if that is a detour.
fn steps(run: &tp::Run) -> Vec<RunStep> {
    let is_on_the_way = |step: &Step| match step {
        _ if *step == run.step => true,
        Step::Product => run.spec_path.is_none(),
        Step::Design => run.design_required,
        Step::DesignApproval => run.design_only,
        Step::Done => run.step != Step::Failed,
        _ if run.design_only => false,
        Step::Plan | Step::Execute | Step::Evaluate | Step::Review | Step::Retro => true,
        Step::PlanApproval => run.stops_at(tp::Checkpoint::Plan),
        Step::Signoff => run.stops_at(tp::Checkpoint::Review),
        Step::Selection => run.tasks().iter().any(|task| task.variant.is_some()),
        Step::Fix | Step::Escalated | Step::Failed => false,
    };
    let row = |step: Step| RunStep {
        id: step.to_string(),
        label: label(step).to_owned(),
        is_human: matches!(
            step,
            Step::DesignApproval
                | Step::PlanApproval
                | Step::Selection
                | Step::Escalated
                | Step::Signoff
        ),
        position: match step {
            _ if run.step == Step::Done => Position::Done,
            _ if step == run.step => Position::Current,
            // An aborted run does not say how far it had come.
            _ if step < run.step && run.step != Step::Failed => Position::Done,
            _ => Position::Ahead,
        },
    };
    Step::ALL.iter().copied().filter(is_on_the_way).map(row).collect()
}

fn label(step: Step) -> &'static str {
    match step {
        Step::Product => "Product",
        Step::Design => "Design",
        Step::DesignApproval | Step::PlanApproval => "Authorize",
        Step::Plan => "Plan",
        Step::Execute => "Build",
        Step::Evaluate => "Evaluate",
        Step::Fix => "Fix",
        Step::Selection => "Select",
        Step::Escalated => "Escalated",
        Step::Review => "Review",
        Step::Signoff => "Sign-off",
        Step::Retro => "Retro",
        Step::Done => "Done",
        Step::Failed => "Aborted",
    }
}
