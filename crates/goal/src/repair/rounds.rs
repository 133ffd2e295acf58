//! Whether another round of repair is worth it.

use loopgate_breaker::convergence::{Round, judge};
use loopgate_change::{Error, Result};
use loopgate_core::text;
use loopgate_harness::{Config, findings};
use loopgate_papers::snapshot_hash;

use super::{RepairContext, Strategy};
use crate::{Goal, Scope};

/// Ever new findings would pass for progress for ever, so continuous mode ends this far past its limit.
const MOST_EXTRA_ROUNDS: usize = 20;

/// What follows a review that wants changes.
#[derive(Clone, Debug)]
pub(crate) enum Course {
    /// A repair, which may be the one with a new strategy.
    Repair(Box<RepairContext>),
    /// None, for this reason.
    Stalled(String),
}

/// The rounds that were spent on one task, or on the whole change.
pub(super) struct History<'a> {
    /// How a strategy's key begins.
    pub(super) subject: String,
    /// Each round's findings, where they are on record.
    pub(super) rounds: Vec<Option<RepairContext>>,
    pub(super) limit: u32,
    pub(super) limit_flag: &'a str,
    pub(super) config: &'a Config,
}

fn round(context: Option<&RepairContext>) -> Round {
    let mut ids = context.map(|it| it.finding_ids.clone()).unwrap_or_default();
    ids.sort_unstable();
    Round {
        ids,
        fingerprint: context
            .filter(|it| !it.findings.is_empty())
            .map(|it| findings::fingerprint(&it.findings)),
        scope_hash: context.and_then(|it| it.repair_scope_snapshot_hash.clone()),
    }
}

impl Goal {
    /// What follows the review of the task at `at`.
    pub(crate) fn course_of_task(&self, at: usize, config: &Config) -> Result<Course> {
        let id = self.tasks()?.tasks()[at].id.clone();
        let context = match self.repair_context(at, &self.standing(&Scope::Task(at))?) {
            Err(Error::Refused(why)) => {
                let retry = self.retry_command(&id);
                return Ok(Course::Stalled(format!(
                    "{why}. Add the path to the task's target_files, or run `{retry} --force`."
                )));
            }
            other => other?,
        };
        let retries = self.retries_of(&id)?.into_iter().filter(|retry| retry.is_round());
        self.course(
            context,
            &History {
                subject: format!("task:{id}"),
                rounds: retries.map(|retry| retry.repair_context).collect(),
                limit: config.efficiency.max_task_repair_rounds,
                limit_flag: "--max-task-repair-rounds",
                config,
            },
        )
    }

    pub(super) fn course(&self, mut context: RepairContext, history: &History) -> Result<Course> {
        let History { subject, rounds, limit, limit_flag, config } = history;
        let earlier: Vec<_> = rounds.iter().map(|it| round(it.as_ref())).collect();
        let mut current = round(Some(&context));
        if let Some(Some(last)) =
            rounds.last().filter(|last| last.as_ref().is_some_and(|it| !it.repair_scope.is_empty()))
        {
            // The question is whether the last repair changed anything that it was allowed to.
            current.scope_hash = Some(snapshot_hash(&self.desk.snapshots(&last.repair_scope)?));
        }
        let spent = rounds.len();
        let is_continuous = config.efficiency.continue_while_progressing
            && spent < *limit as usize + MOST_EXTRA_ROUNDS;
        let verdict = judge(&earlier, &current, *limit, is_continuous);
        let key = format!("{subject}:findings:{}", current.ids.join("|"));
        let strategies = rounds.iter().flatten().filter_map(|it| it.repair_strategy.as_ref());
        let is_tried = strategies.into_iter().any(|it| it.key == key);
        if !verdict.goes_on && (!is_continuous || is_tried) {
            return Ok(Course::Stalled(format!(
                "Repair of {subject} has stalled after {} ({}), with {} still open. Once its cause is dealt with, run `{} {limit_flag} {}`.",
                text::counted(spent, "round"),
                verdict.reason,
                text::listed(&current.ids),
                self.command("loop configure"),
                spent + 1,
            )));
        }
        context.repair_strategy = (!verdict.goes_on).then(|| Strategy {
            kind: "stalled_findings".to_owned(),
            key,
            reason: verdict.reason.to_owned(),
            prior_rounds: spent,
            finding_ids: current.ids,
        });
        Ok(Course::Repair(Box::new(context)))
    }
}
