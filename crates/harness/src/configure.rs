//! Changing a loop's settings.

use std::num::{NonZeroU32, NonZeroU64};
use std::str::FromStr;

use loopgate_core::Timestamp;

use crate::read::trimmed;
use crate::{AllowedCommand, Config, Facts, HarnessMetadata, ReviewGating, Target};

/// A value that the word `none` takes away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrNone<T>(pub Option<T>);

impl<T: FromStr> FromStr for OrNone<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let text = text.trim();
        (!text.eq_ignore_ascii_case("none")).then(|| text.parse()).transpose().map(Self)
    }
}

/// A change of settings. `None` and an empty list leave a setting alone; other lists replace it.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "each is described where `Config` stores it")]
pub struct Configure {
    pub target: Option<Target>,
    /// What flags state about the harness.
    pub facts: Facts,
    /// What variables state. They fill in for flags, and alone they end no session.
    pub variables: Facts,
    pub native_harness_metadata: Option<OrNone<HarnessMetadata>>,
    pub interval: Option<String>,
    pub test_commands: Vec<String>,
    pub max_iterations: Option<OrNone<NonZeroU64>>,
    pub expires_at: Option<OrNone<Timestamp>>,
    pub budget_tokens: Option<OrNone<NonZeroU64>>,
    pub budget_minutes: Option<OrNone<NonZeroU64>>,
    pub allow_paths: Vec<String>,
    pub allow_commands: Vec<AllowedCommand>,
    pub max_parallel: Option<NonZeroU32>,
    pub max_parallel_reason: Option<OrNone<String>>,
    pub no_progress_limit: Option<NonZeroU32>,
    pub max_task_repair_rounds: Option<NonZeroU32>,
    pub max_final_repair_rounds: Option<NonZeroU32>,
    pub continue_while_progressing: Option<bool>,
    pub review_every: Option<u32>,
    pub fresh_context: Option<bool>,
    pub prompt_max_chars: Option<NonZeroU32>,
    pub implementation_max_runtime_minutes: Option<NonZeroU32>,
    pub review_max_runtime_minutes: Option<NonZeroU32>,
    pub verification_max_runtime_minutes: Option<NonZeroU32>,
    pub evidence_result_grace_minutes: Option<NonZeroU32>,
    pub review_gating: Option<ReviewGating>,
}

fn set<T>(setting: &mut T, value: Option<impl Into<T>>) {
    if let Some(value) = value {
        *setting = value.into();
    }
}

fn set_or_clear<T>(setting: &mut Option<T>, value: Option<OrNone<impl Into<T>>>) {
    set(setting, value.map(|OrNone(value)| value.map(Into::into)));
}

impl Config {
    /// Makes all of `change`, or none of it.
    pub fn apply(&mut self, change: Configure, now: Timestamp) -> Result<(), String> {
        let mut next = self.clone();
        set(&mut next.target, change.target.map(Target::as_str));
        let is_stated = change.target.is_some() || change.facts != Facts::default();
        if is_stated || next.capability.is_none() {
            next.report(change.facts, change.variables, now);
        }
        if let Some(OrNone(Some(metadata))) = &change.native_harness_metadata
            && !metadata.belongs_to(&next)
        {
            return Err(format!(
                "--native-harness-metadata is for another session: its target must be {} and its \
                 controllerSessionReportedAt {}",
                next.target,
                next.session().unwrap_or_default()
            ));
        }
        set_or_clear(&mut next.native_harness_metadata, change.native_harness_metadata);
        set(&mut next.schedule.interval, change.interval);
        next.allowlist.replace(change.allow_paths, change.allow_commands, now);

        let stop = &mut next.stop_conditions;
        set(
            &mut stop.test_commands,
            Some(trimmed(change.test_commands)).filter(|it| !it.is_empty()),
        );
        set_or_clear(&mut stop.max_iterations, change.max_iterations);
        set_or_clear(&mut stop.expires_at, change.expires_at);
        set_or_clear(&mut stop.budget_tokens, change.budget_tokens);
        set_or_clear(&mut stop.budget_minutes, change.budget_minutes);

        let to = &mut next.efficiency;
        set(&mut to.max_parallel, change.max_parallel);
        set_or_clear(&mut to.max_parallel_reason, change.max_parallel_reason);
        set(&mut to.no_progress_limit, change.no_progress_limit);
        set(&mut to.max_task_repair_rounds, change.max_task_repair_rounds);
        set(&mut to.max_final_repair_rounds, change.max_final_repair_rounds);
        set(&mut to.continue_while_progressing, change.continue_while_progressing);
        set(&mut to.comprehension_review_every, change.review_every);
        set(&mut to.fresh_context, change.fresh_context);
        set(&mut to.prompt_max_chars, change.prompt_max_chars);
        set(&mut to.implementation_max_runtime_minutes, change.implementation_max_runtime_minutes);
        set(&mut to.review_max_runtime_minutes, change.review_max_runtime_minutes);
        set(&mut to.verification_max_runtime_minutes, change.verification_max_runtime_minutes);
        set(&mut to.evidence_result_grace_minutes, change.evidence_result_grace_minutes);
        set(&mut to.review_gating, change.review_gating);
        *self = next;
        Ok(())
    }
}
