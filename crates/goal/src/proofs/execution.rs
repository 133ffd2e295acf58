//! Runs the verification command ourselves, so that nobody's word is needed.

use std::collections::BTreeSet;

use loopgate_change::{Change, Error, Result, refuse};
use loopgate_check::Shell;
use loopgate_core::{Millis, text};
use loopgate_harness::Config;
use loopgate_process::{End, Stop};

use super::verification::steps;
use super::{Attempt, Outcome, Record, VerificationStatus};
use crate::Goal;

/// How much of the output a record keeps.
const KEPT_CHARS: usize = 3000;

/// A verification for us to run.
#[derive(Debug)]
pub struct Execution {
    /// What to run. A blank command stands for the pending action's, or the configured ones.
    pub attempt: Attempt,
    /// Whether every task's own verification commands must pass as well.
    pub with_tasks: bool,
    /// The time limit, in place of the configured one.
    pub timeout: Option<Millis>,
    /// Ends the command, and then nothing is recorded.
    pub stop: Stop,
}

impl Goal {
    /// Runs a verification and records how it went. No lock is held while the command runs.
    pub fn execute_verification(change: &Change, execution: Execution) -> Result<Record> {
        let Execution { mut attempt, with_tasks, timeout, stop } = execution;
        let goal = Self::rehearse(change)?;
        let config = if goal.has_loop()? { goal.config()? } else { Config::new(goal.now()) };
        let lines = goal.command_lines(&mut attempt, with_tasks, &config)?;
        let before = goal.tree()?;
        goal.admit(&attempt, &before)?;
        drop(goal);

        let configured = Millis::minutes(config.efficiency.verification_max_runtime_minutes.into());
        let (folder, timeout) = (change.project.root().to_owned(), timeout.unwrap_or(configured));
        let (status, outcome) = run(&lines, Shell { folder, timeout, stop, ..Shell::default() })?;

        let mut goal = Self::open(change)?;
        let after = goal.tree()?;
        let changes = text::listed(before.changes(&after));
        if !changes.is_empty() {
            refuse!(
                "nothing was recorded, because this changed while the command ran: {changes}; \
                 verify with a command that leaves the target files alone"
            );
        }
        let record = goal.record_verification(attempt, status, outcome, after)?;
        goal.commit()?;
        Ok(record)
    }

    /// Settles the attempt's command, and gives the allowed lines that it stands for.
    fn command_lines(
        &self,
        attempt: &mut Attempt,
        with_tasks: bool,
        config: &Config,
    ) -> Result<Vec<String>> {
        let tests = &config.stop_conditions.test_commands;
        let all_tests = tests.join(" && ");
        if attempt.command.trim().is_empty() {
            let items = self.pending_verification()?.into_iter().flat_map(|it| it.items);
            let issued = items.into_iter().find_map(|item| item.verification_command);
            attempt.command = issued.unwrap_or_else(|| all_tests.clone());
        }
        if attempt.command.trim().is_empty() {
            refuse!(
                "there is no command to run; give --command, or set one with `{} --test-command <command>`",
                self.command("loop configure")
            );
        }
        // Each test command is allowed by itself, and starts at the project's root.
        let is_all_tests = steps(&attempt.command) == steps(&all_tests);
        let mut lines = if is_all_tests { tests.clone() } else { vec![attempt.command.clone()] };
        if with_tasks {
            let mut seen = BTreeSet::from_iter(lines.clone());
            let graph = self.tasks()?;
            let of_tasks = graph.tasks().iter().flat_map(|task| &task.verification_commands);
            lines.extend(of_tasks.filter(|line| seen.insert((*line).clone())).cloned());
        }
        let allowlist = &config.allowlist;
        let checked = lines.iter().filter(|_| !allowlist.is_empty());
        if let Some(reason) =
            checked.into_iter().find_map(|line| allowlist.refusal_of_command(line))
        {
            refuse!(
                "{reason}; the list is set with `{} --allow-command <command>`",
                self.command("loop configure")
            );
        }
        Ok(lines)
    }
}

/// Runs lines until one fails. They share the shell's time limit.
fn run(lines: &[String], mut shell: Shell) -> Result<(VerificationStatus, Outcome)> {
    let mut outcome = Outcome { engine_run: Some(true), ..Outcome::default() };
    let mut output = String::new();
    for line in lines {
        let ran = shell.run(line).map_err(Error::refused)?;
        if ran.finished.end == End::Stopped {
            refuse!("the command was interrupted, and nothing was recorded");
        }
        output += &format!("$ {line}\n{}", ran.output);
        outcome.exit_code = Some(ran.finished.exit_code.into());
        outcome.timed_out = (ran.finished.end == End::TimedOut).then_some(true);
        outcome.output_tail = Some(text::tail(&output, KEPT_CHARS).to_owned());
        if !ran.passed() {
            return Ok((VerificationStatus::Failed, outcome));
        }
        shell.timeout = Millis(shell.timeout.0.saturating_sub(ran.finished.elapsed.0).max(1));
    }
    Ok((VerificationStatus::Passed, outcome))
}
