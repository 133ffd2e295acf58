//! What each step says to its worker, and each checkpoint to its person.

use crate::{Cause, Question, QuestionKind, Run, Step};

pub(crate) fn role(step: Step) -> &'static str {
    match step {
        Step::Product => "tp-product",
        Step::Design => "tp-designer",
        Step::Plan => "tp-planner",
        Step::Execute => "tp-executor",
        Step::Evaluate => "tp-evaluator",
        Step::Fix => "tp-fixer",
        Step::Review => "tp-engineering",
        _ => "none",
    }
}

pub(super) fn instruction(step: Step) -> &'static str {
    match step {
        Step::Product => {
            "Say what must be true when the goal is met, and not how. Write it, with criteria that \
             can be tested, to specs/spec.md. Or record it with `tp req new TITLE --functional … \
             --acceptance … --nfr security=… --nfr architecture=…`, which a design needs, and \
             report its id. Check with `tp loop guide`, then stop. The driver runs \
             `tp loop gate pass`, with `--req ID` if there is one."
        }
        Step::Design => {
            "Compare at least two ways to meet the requirement, and choose one. Explain it in \
             design/design.md, and fill in `evidence.template` as design/contract.json. Change no \
             code. `tp loop guide` lists what is missing, and gives the content fingerprint. Then \
             stop. The driver runs `tp loop gate pass`."
        }
        Step::Plan => {
            "Split the work into small tasks. Write them to plan/tasks.json in the shape of \
             `evidence.template`, and explain them for a person in plan/plan.md. A task may write \
             only its `scope`, so put its test and lock files in it. `tests` is one command line, \
             run from the workspace. The gates run no other, so let one task run the whole \
             suite. Every acceptance criterion must be in some task's `criteria`, \
             word for word. Check with `tp loop guide`, then stop. The driver runs \
             `tp loop gate pass`."
        }
        Step::Execute => {
            "In `workspace`, build the task, with tests, writing only inside `contract.scope`. Run \
             `contract.tests`, and commit the files that you changed. Then run \
             `tp loop submit pass`, or `tp loop submit fail --note WHY`, and stop. For more paths, \
             or a destructive or external command, run `tp loop request` and stop."
        }
        Step::Fix => {
            "In `workspace`, reproduce each of `failures`, fix its cause and add a test that would \
             have caught it, writing only inside `contract.scope`. Run `contract.tests`, and \
             commit. Then run `tp loop submit pass`, or `tp loop submit fail --note WHY`, and stop."
        }
        Step::Evaluate => {
            "Judge the change in `diff`, and change nothing. `tp loop evidence --write` writes \
             `evidence.template` to .eval/verdict.json; fill it in with what you saw for each \
             criterion, lens and dependent module. A fail needs a row in `failures` that can be \
             reproduced. Then run `tp loop submit pass` or `fail`, and stop. `unavailable` is only \
             for an outage that kept you from judging."
        }
        Step::Review => {
            "Review the whole change in `diff` through every lens, and change nothing. Write a \
             report for a person to .em-review/report.md. `tp loop evidence --write` writes \
             `evidence.template` to .em-review/findings.json; fill it in. Then run \
             `tp loop submit pass`, or `tp loop submit fail --note WHAT-MUST-CHANGE`, and stop."
        }
        _ => "",
    }
}

/// What the run waits for a person to decide, as far as the run itself tells.
pub(crate) fn question(run: &Run) -> Option<Question> {
    let approval = |about: &str| Question { kind: QuestionKind::Approval, about: about.to_owned() };
    if let Some(request) = &run.request {
        let wish = &request.ask;
        return Some(approval(&format!(
            "Task {} asks to {wish} ({})",
            request.task, request.reason
        )));
    }
    Some(match run.step {
        Step::DesignApproval => approval("Read design/design.md"),
        Step::PlanApproval if run.design_required => {
            approval("Read the design and the plan, which one approval covers")
        }
        Step::PlanApproval => approval("Read the plan, and edit plan/tasks.json if you wish"),
        Step::Signoff => approval("Read .em-review/report.md and the change"),
        Step::Selection => Question {
            kind: QuestionKind::Selection,
            about: "Compare the variants in .tp-work".to_owned(),
        },
        Step::Escalated => {
            let detail =
                run.escalation.as_ref().map_or("A task could not be finished", |it| &it.detail);
            let is_open = run.escalation.as_ref().is_some_and(|it| it.cause == Cause::Review);
            Question {
                kind: QuestionKind::Escalation { names_task: is_open && run.tasks().len() > 1 },
                about: format!("Escalated: {}", detail.trim_end_matches('.')),
            }
        }
        _ => return None,
    })
}

/// That question in words, with the commands that answer it.
pub(crate) fn awaiting(run: &Run) -> Option<String> {
    question(run).map(|question| question.to_string())
}
