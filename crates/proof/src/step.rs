use loopgate_check::{Ran, Shell};
use loopgate_planning::Finding;

use crate::{AfterFailedCheck, ProofError, Result};

/// Why a command is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To prepare the worktree.
    Setup,
    /// To see which checks fail before the work.
    Baseline,
    /// To judge the work.
    Verify,
    /// To judge it again, now that the checks have rewritten files.
    Settle,
    /// To judge it with the tests as they were.
    OriginalTests,
    /// To see that a check which failed before the work still fails without it.
    Confirm,
}

/// Something that a person may want to follow.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// A command starts.
    Running(Purpose, &'a str),
    /// It has ended.
    Ran(Purpose, &'a Ran),
    /// The worktree differs from the checkout in a way that could surprise.
    Note(&'a str),
}

/// Runs command lines in order, and tells `observe` of each.
pub fn run_checks(
    shell: &Shell,
    lines: &[String],
    after_failure: AfterFailedCheck,
    purpose: Purpose,
    observe: &dyn Fn(Step<'_>),
) -> Result<(Vec<Ran>, Vec<Finding>)> {
    let (mut runs, mut failures) = (Vec::new(), Vec::new());
    for line in lines {
        observe(Step::Running(purpose, line));
        let ran = shell.run(line)?;
        if shell.stop.is_requested() {
            return Err(ProofError::Interrupted);
        }
        observe(Step::Ran(purpose, &ran));
        failures.extend((!ran.passed()).then(|| failure(&ran)));
        runs.push(ran);
        if after_failure == AfterFailedCheck::SkipTheRest && !failures.is_empty() {
            break;
        }
    }
    Ok((runs, failures))
}

pub(crate) fn failure(ran: &Ran) -> Finding {
    Finding::CheckFailed {
        command: ran.command.clone(),
        ending: ran.finished.ending(),
        output: ran.output.clone(),
    }
}
