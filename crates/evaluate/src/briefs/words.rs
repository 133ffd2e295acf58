//! What each step says to its worker, and each checkpoint to its person.

use crate::{Cause, Run, Step};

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

/// What the run waits for a person to decide, and how, as far as the run itself tells.
pub(crate) fn awaiting(run: &Run) -> Option<String> {
    const ANSWERS: &str =
        "`tp loop approve --by NAME`, or `tp loop decline --by NAME --reason WHY`";
    if let Some(request) = &run.request {
        let wish = &request.ask;
        return Some(format!(
            "Task {} asks to {wish} ({}): {ANSWERS}.",
            request.task, request.reason
        ));
    }
    Some(match run.step {
        Step::DesignApproval => format!("Read design/design.md: {ANSWERS}."),
        Step::PlanApproval if run.design_required => {
            format!("Read the design and the plan, which one approval covers: {ANSWERS}.")
        }
        Step::PlanApproval => {
            format!("Read the plan, and edit plan/tasks.json if you wish: {ANSWERS}.")
        }
        Step::Signoff => format!("Read .em-review/report.md and the change: {ANSWERS}."),
        Step::Selection => {
            "Compare the variants in .tp-work: `tp loop select TASK|hybrid|neither`.".to_owned()
        }
        Step::Escalated => {
            let detail =
                run.escalation.as_ref().map_or("A task could not be finished", |it| &it.detail);
            let is_open = run.escalation.as_ref().is_some_and(|it| it.cause == Cause::Review);
            let which = if is_open && run.tasks().len() > 1 { " --task ID" } else { "" };
            let detail = detail.trim_end_matches('.');
            format!(
                "Escalated: {detail}. Run `tp loop resolve retry|skip|defer|abort{which}`, or `tp loop replan --by NAME --reason WHY`."
            )
        }
        _ => return None,
    })
}
