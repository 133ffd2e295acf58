//! Who does a task, and within which limits.

use std::fmt;

use camino::Utf8PathBuf;
use loopgate_agent::Host;
use loopgate_core::{Millis, Name, Period};
use loopgate_process::Confinement;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Budget, Result, RunnerError};

pub(crate) const DEFAULT_TIMEOUT: Millis = Millis::minutes(30);
/// Long enough for a build that prints nothing.
const AGENT_IDLE_LIMIT: Millis = Millis::minutes(20);
const FIRST_BACKOFF: Millis = Millis::minutes(1);
const MAX_BACKOFF: Millis = Millis::minutes(30);
const MAX_LIMIT_WAIT: Millis = Millis::minutes(24 * 60);

/// The settings for a worker, from a config or from flags. What is left empty has a default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "a queue config object")]
pub struct WorkerConfig {
    /// A command line that does one task.
    pub dispatcher: Option<String>,
    /// A coding agent, in place of a dispatcher.
    pub agent: Option<Host>,
    /// The agent's model.
    pub model: Option<String>,
    /// More arguments for the agent.
    pub agent_args: Vec<String>,
    /// The time limit for the worker, and for each check.
    pub timeout_ms: Option<Period>,
    /// How long the worker may print nothing.
    pub idle_timeout_ms: Option<Period>,
    /// What one task may consume.
    pub budget: Budget,
    /// The first pause after a rate limit that names no reset time.
    pub limit_backoff_ms: Option<Period>,
    /// How long a task may wait for limits to lift.
    pub max_limit_wait_ms: Option<Millis>,
    /// An agent's name, or a command line, that reviews a passing patch.
    pub reviewer: Option<String>,
    /// Whether the kernel is to keep the worker from writing elsewhere.
    pub confine: bool,
    /// More paths that a confined worker may write to.
    #[schemars(with = "Vec<String>")]
    pub allow_write: Vec<Utf8PathBuf>,
}

/// Something that can be handed a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Worker<'a> {
    Command(&'a str),
    Agent(Host),
}

impl fmt::Display for Worker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command(line) => line,
            Self::Agent(host) => host.title(),
        })
    }
}

/// Where `host` is installed, if it is.
pub(crate) fn find(host: Host) -> Option<std::path::PathBuf> {
    which::which(host.program()).ok()
}

impl WorkerConfig {
    /// These settings, with `base` for whatever they leave empty.
    pub fn over(self, base: Self) -> Self {
        // Another worker has no use for the old one's model or arguments.
        let is_replaced =
            self.dispatcher.is_some() || self.agent.is_some_and(|host| base.agent != Some(host));
        let old = if is_replaced { Self::default() } else { base.clone() };
        Self {
            dispatcher: self.dispatcher.or(old.dispatcher),
            agent: self.agent.or(old.agent),
            model: self.model.or(old.model),
            agent_args: if self.agent_args.is_empty() { old.agent_args } else { self.agent_args },
            timeout_ms: self.timeout_ms.or(base.timeout_ms),
            idle_timeout_ms: self.idle_timeout_ms.or(base.idle_timeout_ms),
            budget: self.budget.or(base.budget),
            limit_backoff_ms: self.limit_backoff_ms.or(base.limit_backoff_ms),
            max_limit_wait_ms: self.max_limit_wait_ms.or(base.max_limit_wait_ms),
            reviewer: self.reviewer.or(base.reviewer),
            confine: self.confine || base.confine,
            allow_write: [base.allow_write, self.allow_write].concat(),
        }
    }

    pub(crate) fn worker(&self) -> Option<Worker<'_>> {
        let dispatcher = self.dispatcher.as_deref().filter(|line| !line.trim().is_empty());
        self.agent.map(Worker::Agent).or(dispatcher.map(Worker::Command))
    }

    pub(crate) fn reviewer(&self) -> Option<Worker<'_>> {
        self.reviewer
            .as_deref()
            .map(|name| name.parse().map_or(Worker::Command(name), Worker::Agent))
    }

    /// Refuses settings that cannot work here, and tells which of the rest will not be enforced.
    pub(crate) fn vet(&self, queue: &Name, root: &camino::Utf8Path) -> Result<Vec<String>> {
        let worker = self.worker().ok_or_else(|| RunnerError::NoWorker(queue.clone()))?;
        let mistakes = [
            (
                self.agent.is_none() && (self.model.is_some() || !self.agent_args.is_empty()),
                "a model and extra arguments need an agent",
            ),
            (
                self.reviewer.as_ref().is_some_and(|name| name.trim().is_empty()),
                "the reviewer is blank",
            ),
            (
                !self.confine && !self.allow_write.is_empty(),
                "paths to allow make sense only with --confine",
            ),
        ];
        if let Some((_, mistake)) = mistakes.into_iter().find(|(made, _)| *made) {
            return Err(RunnerError::Settings(mistake));
        }
        if let Some(path) = self.allow_write.iter().find(|path| !root.join(path).exists()) {
            return Err(RunnerError::NoSuchPath(path.clone()));
        }
        if self.confine {
            Confinement::to(Vec::new())?;
        }
        let mut cautions = Vec::new();
        if let Worker::Command(_) = worker {
            let is_set = self.budget.usd.is_some() || self.budget.tokens.is_some();
            cautions.extend(is_set.then(|| "A dispatcher reports no tokens or cost, so only a budget in minutes can hold it.".to_owned()));
        }
        for host in [Some(worker), self.reviewer()].into_iter().flatten() {
            let Worker::Agent(host) = host else { continue };
            find(host).ok_or(RunnerError::NotInstalled(host))?;
            if self.budget.usd.is_some() && !host.reports_cost() {
                cautions.push(format!("{} reports no cost, so the budget in dollars cannot hold it; use tokens or minutes.", host.title()));
            }
        }
        Ok(cautions)
    }

    pub(crate) fn timeout(&self) -> Millis {
        self.timeout_ms.map_or(DEFAULT_TIMEOUT, Period::get)
    }

    /// A command may rightly print nothing until it is done, so it has no idle limit unless given one.
    pub(crate) fn idle_limit(&self, worker: Worker<'_>) -> Option<Millis> {
        self.idle_timeout_ms
            .map(Period::get)
            .or(matches!(worker, Worker::Agent(_)).then_some(AGENT_IDLE_LIMIT))
    }

    /// How long to wait for a limit that lifts in `told`, unless that is more than the task may wait.
    ///
    /// `waited` is how long it has waited already, which is also what makes the pause double.
    pub(crate) fn limit_pause(&self, told: Option<Millis>, waited: Millis) -> Option<Millis> {
        let first = self.limit_backoff_ms.map_or(FIRST_BACKOFF, Period::get);
        let left =
            Millis(self.max_limit_wait_ms.unwrap_or(MAX_LIMIT_WAIT).0.saturating_sub(waited.0));
        let backoff =
            Millis(waited.0.saturating_add(first.0)).min(MAX_BACKOFF.max(first)).min(left);
        // A reset time that has passed must not make us ask again and again.
        let pause = told
            .filter(|told| told.0 > 0)
            .map_or(backoff, |told| told.max(first.min(Millis::seconds(1))));
        (pause.0 > 0 && pause <= left).then_some(pause)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn waiting_for_limits_ends_within_a_day(told in prop::option::of(0..100_000_000_u64)) {
            let (config, mut waited) = (WorkerConfig::default(), Millis(0));
            while let Some(pause) = config.limit_pause(told.map(Millis), waited) {
                prop_assert!(pause >= told.map_or(Millis(1), |told| Millis(told.max(1))));
                waited.0 += pause.0;
                prop_assert!(waited <= MAX_LIMIT_WAIT);
            }
        }
    }
}
