//! `loop step`: claims, results and a tick in one call.

use std::collections::BTreeSet;

use loopgate_change::{Change, Error, Result, refuse};
use loopgate_core::json::{self, Unknown};
use loopgate_core::{Millis, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tick::tick_and;
use crate::{CompactTick, Ending, Goal, Kind, Tick};

/// What a controller has to tell.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Batch {
    version: Option<json::Opaque>,
    /// The goal that it is meant for.
    #[schemars(with = "Option<String>")]
    pub change_path: Option<camino::Utf8PathBuf>,
    /// The actions that executors have taken on.
    claims: Option<Vec<Claim>>,
    /// How actions have ended.
    results: Option<Vec<Outcome>>,
    finalize: Option<bool>,
    /// The schema that an editor checks the file against. It has no effect.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Claim {
    action_item_id: String,
    executor_id: String,
    /// How long the claim lasts.
    lease_ms: Option<std::num::NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("required" = ["actionItemId", "executorId", "exitCode"]))]
struct Outcome {
    action_item_id: String,
    executor_id: String,
    // Null is a failure, but to leave it out is more likely a slip.
    #[serde(deserialize_with = "Option::deserialize")]
    exit_code: Option<i32>,
    timed_out: Option<bool>,
    signal: Option<String>,
    infra_failure: Option<bool>,
    tokens_used: Option<u64>,
    summary: Option<String>,
    evidence_paths: Option<Vec<String>>,
}

/// How a step ends, and how much it may say.
#[derive(Clone, Copy)]
pub struct StepOptions {
    /// Whether it ends with a tick.
    pub ticks: bool,
    /// Whether the tick is given in full.
    pub is_full: bool,
    /// The most characters in the answer.
    pub max_chars: usize,
}

/// What a step did.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stepped {
    step_envelope_version: u8,
    kind: &'static str,
    applied: Applied,
    reduced: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    evidence_paths: Vec<String>,
    tick: Option<Unknown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Refusal>,
}

#[derive(Clone, Default, Serialize)]
struct Applied {
    claims: Vec<String>,
    results: Vec<String>,
    ticked: bool,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Refusal {
    stage: &'static str,
    index: Option<usize>,
    action_item_id: Option<String>,
    message: String,
}

#[derive(Serialize)]
struct Truncation {
    emitted: usize,
    total: usize,
    reason: &'static str,
}

impl Batch {
    /// Reads an object with `claims` or `results`, or a bare list of results.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let is_list = text::decode(bytes).is_ok_and(|text| text.trim_start().starts_with('['));
        let read = if is_list {
            json::parse(bytes).map(|results| Self { results, ..Self::default() })
        } else {
            json::parse::<Self>(bytes)
        };
        let batch =
            read.map_err(|cause| Error::refused(format!("cannot use the batch: {cause}")))?;
        if batch.claims.is_none() && batch.results.is_none() {
            refuse!("the batch needs `claims` or `results`, even if the list is empty");
        }
        if batch.version.as_ref().is_some_and(|version| version.to_text() != "1") {
            refuse!("the batch's `version` must be \"1\"");
        }
        let mut seen = BTreeSet::new();
        if let Some(twice) =
            batch.results.iter().flatten().find(|it| !seen.insert(&it.action_item_id))
        {
            refuse!("the batch has two results for {}", twice.action_item_id);
        }
        Ok(batch)
    }
}

/// Applies the claims, then the results, and then ticks. The first refusal ends it; what came before stays.
pub fn step(change: &Change, batch: Batch, options: StepOptions) -> Stepped {
    let mut done = Stepped { step_envelope_version: 1, kind: "loop-step", ..Stepped::default() };
    for (at, Claim { action_item_id: id, executor_id, lease_ms }) in
        batch.claims.into_iter().flatten().enumerate()
    {
        let lease = lease_ms.map(|millis| Millis(millis.get()));
        match Goal::update(change, |goal| goal.heartbeat(&id, &executor_id, lease)) {
            Ok(_) => done.applied.claims.push(id),
            Err(error) => return done.refused("claims", Some((at, id)), &error),
        }
    }
    let mut most_failures = None;
    for (at, result) in batch.results.into_iter().flatten().enumerate() {
        let Outcome {
            action_item_id: id,
            executor_id,
            exit_code,
            signal,
            tokens_used,
            summary,
            ..
        } = result;
        let (timed_out, infra_failure) =
            (result.timed_out == Some(true), result.infra_failure == Some(true));
        let ending = Ending { exit_code, timed_out, signal, infra_failure, tokens_used, summary };
        match Goal::update(change, |goal| {
            let before = goal.loop_state()?.no_progress_count;
            goal.record_result(&id, &executor_id, &ending, batch.finalize != Some(false))?;
            goal.cap_failures(*most_failures.get_or_insert(before.saturating_add(1)))
        }) {
            Ok(()) => done.applied.results.push(id),
            Err(error) => return done.refused("results", Some((at, id)), &error),
        }
        done.evidence_paths.extend(result.evidence_paths.into_iter().flatten());
    }
    if !options.ticks {
        return done;
    }
    let ticked = tick_and(change, "cli-batch", |goal, tick| {
        let (answer, kept_back) = done.clone().fitted(tick, options);
        goal.keep_back(&kept_back).map(|()| answer)
    });
    ticked.unwrap_or_else(|error| done.refused("tick", None, &error))
}

impl Stepped {
    /// Whether something was refused.
    pub fn has_error(&self) -> bool {
        self.error.is_some()
    }

    fn refused(self, stage: &'static str, item: Option<(usize, String)>, error: &Error) -> Self {
        let (index, action_item_id) = item.unzip();
        Self {
            error: Some(Refusal { stage, index, action_item_id, message: error.to_string() }),
            ..self
        }
    }

    /// Drops summaries, then prompts, then actions, until it fits. Tells which actions were left out.
    fn fitted(mut self, mut tick: Tick, options: StepOptions) -> (Self, Vec<String>) {
        self.applied.ticked = true;
        let (total, mut left_out) = (tick.actions.len(), Vec::new());
        loop {
            let mut shown = if options.is_full {
                Unknown::of(&tick)
            } else {
                Unknown::of(&CompactTick::from(tick.clone()))
            };
            let reason = "the answer had no room for the rest, which the next tick hands over";
            shown.set(
                "truncatedActions",
                &(!left_out.is_empty()).then_some(Truncation {
                    emitted: tick.actions.len(),
                    total,
                    reason,
                }),
            );
            self.tick = Some(shown);
            if json::line(&self).chars().count() <= options.max_chars {
                return (self, left_out);
            }
            match self.reduced.len() {
                0 => {
                    self.reduced.push("itemStateSummaries");
                    tick.pending
                        .iter_mut()
                        .flat_map(|batch| &mut batch.item_states)
                        .for_each(|it| it.summary = None);
                }
                1 => {
                    self.reduced.push("actionPrompts");
                    let stored = tick.pending.iter_mut().flat_map(|batch| &mut batch.items);
                    tick.actions
                        .iter_mut()
                        .chain(stored)
                        // Only its prompt tells a verifier how to finish.
                        .filter(|item| item.kind != Kind::Verification)
                        .for_each(|item| item.prompt = "Follow the packet.".to_owned());
                }
                _ if tick.actions.len() > 1 => {
                    left_out.extend(tick.actions.pop().map(|item| item.id))
                }
                _ => {
                    self.reduced.push("capExceeded");
                    return (self, left_out);
                }
            }
        }
    }
}

impl Goal {
    /// One call counts once against progress, however many of its results are failures.
    fn cap_failures(&mut self, most: u32) -> Result<()> {
        let mut state = self.loop_state()?;
        if state.no_progress_count <= most {
            return Ok(());
        }
        state.no_progress_count = most;
        self.save_state(&mut state)
    }

    fn keep_back(&mut self, ids: &[String]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut state = self.loop_state()?;
        let items =
            state.pending_controller_action.iter_mut().flat_map(|batch| &mut batch.item_states);
        items.filter(|it| ids.contains(&it.action_item_id)).for_each(|it| it.undelivered = true);
        self.save_state(&mut state)
    }
}
