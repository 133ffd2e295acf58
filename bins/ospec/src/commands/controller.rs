//! `ospec loop`: what a controller runs.

pub(crate) mod configure;
mod report;

use std::num::NonZeroU64;

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use loopgate_change::{Change, Result, refuse};
use loopgate_core::Millis;
use loopgate_goal::{Batch, CompactTick, Ending, Goal, StepOptions, step, tick};

use crate::context::Context;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Show how the loop stands
    Status {
        #[command(flatten)]
        at: At,
        /// On one line
        #[arg(long)]
        brief: bool,
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Run one tick, and print the actions to start
    #[command(visible_alias = "tick")]
    Run {
        #[command(flatten)]
        at: At,
        /// Accepted; there is always exactly one tick
        #[arg(long)]
        once: bool,
        #[command(flatten)]
        form: Form,
    },
    /// Record claims and results, and then tick, in one call. The answer has the tick under `tick`
    Step {
        #[command(flatten)]
        at: At,
        /// JSON with `claims`, `results` or both, such as
        /// `{"claims": [{"actionItemId": "ITEM", "executorId": "CHILD"}],
        /// "results": [{"actionItemId": "ITEM", "executorId": "CHILD", "exitCode": 0}]}`;
        /// `-` for standard input
        #[arg(long, value_name = "FILE")]
        batch_file: Utf8PathBuf,
        /// Only record them
        #[arg(long)]
        no_tick: bool,
        #[command(flatten)]
        form: Form,
        /// The most characters in the answer
        #[arg(long, value_name = "N", default_value_t = 24576)]
        max_batch_chars: usize,
    },
    /// Renew the claimed leases, and say whether to tick
    Poll {
        #[command(flatten)]
        at: At,
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Claim an item for a subagent, or renew the claim
    Heartbeat {
        #[command(flatten)]
        holder: Holder,
        /// How long the lease lasts [default: 300000; at most 1800000]
        #[arg(long, value_name = "N")]
        lease_ms: Option<NonZeroU64>,
    },
    /// Record how a subagent ended; a success must have left its evidence
    Finalize(Outcome),
    /// Record how a subagent ended, without looking for its evidence
    Result(Outcome),
    /// Release the items that are overdue
    Recover {
        #[command(flatten)]
        at: At,
        /// Release all that are unfinished; only when their subagents are known to be gone
        #[arg(long)]
        force: bool,
    },
    /// Hold every tick back
    Pause(At),
    /// Go on after a pause, a gate or a stop, with the failure count at zero
    Resume(At),
    /// Say how a controller drives this loop
    TickPlan(At),
    #[command(flatten)]
    Settings(configure::Command),
}

#[derive(Args)]
pub(crate) struct At {
    /// The goal [default: the project's active one]
    pub(crate) path: Option<Utf8PathBuf>,
}

impl At {
    pub(crate) fn change(&self, context: &Context) -> Result<Change> {
        context.change(self.path.as_deref())
    }

    /// Runs `command` on the goal, and commits.
    pub(crate) fn update<T>(
        &self,
        context: &Context,
        command: impl FnOnce(&mut Goal) -> Result<T>,
    ) -> Result<T> {
        Goal::update(&self.change(context)?, command)
    }
}

#[derive(Args)]
pub(crate) struct Form {
    /// Everything, as JSON
    #[arg(long)]
    json: bool,
    /// What a controller needs, as JSON
    #[arg(long)]
    compact_json: bool,
}

#[derive(Args)]
pub(crate) struct Holder {
    #[command(flatten)]
    at: At,
    /// The item
    #[arg(long, value_name = "ID")]
    action_item: String,
    /// The subagent's own id
    #[arg(long, value_name = "ID")]
    executor: String,
}

#[derive(Args)]
pub(crate) struct Outcome {
    #[command(flatten)]
    holder: Holder,
    /// 0 for success; leaving it out means failure
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: Option<i32>,
    /// Its time ran out
    #[arg(long)]
    timed_out: bool,
    /// The signal that ended it
    #[arg(long, value_name = "NAME")]
    signal: Option<String>,
    /// The host failed, and not the work
    #[arg(long)]
    infra_failure: bool,
    /// What it used
    #[arg(long, value_name = "N")]
    tokens_used: Option<u64>,
    /// Its last words
    #[arg(long)]
    summary: Option<String>,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Status { at, brief, json } => {
                let desk = at.change(context)?.rehearse()?;
                let Some(goal) = desk
                    .is_goal()?
                    .then(|| Goal::on(desk))
                    .transpose()?
                    .filter(|goal| goal.has_loop().is_ok_and(|has| has))
                else {
                    return context
                        .warn("this change has no loop; `ospec goal NAME` begins one that has");
                };
                match goal.loop_status()? {
                    status if json => context.json(&status),
                    status if brief => context.brief(&status.brief()),
                    status => context.prose(&report::status(&status)),
                }
            }
            Self::Run { at, form, .. } => match tick(&at.change(context)?)? {
                tick if form.compact_json => context.json_line(&CompactTick::from(tick)),
                tick if form.json => context.json(&tick),
                tick => context.prose(&report::tick(&tick)),
            },
            Self::Step { at, batch_file, no_tick, form, max_batch_chars } => {
                let batch = Batch::parse(&context.read_input(batch_file)?)?;
                let change = context.change(at.path.as_deref().or(batch.change_path.as_deref()))?;
                if batch.change_path.as_deref().is_some_and(|meant| {
                    !context.change(Some(meant)).is_ok_and(|it| it.path() == change.path())
                }) {
                    refuse!("the batch's `changePath` is not {}", change.path());
                }
                let options = StepOptions {
                    ticks: !no_tick,
                    is_full: form.json && !form.compact_json,
                    max_chars: max_batch_chars,
                };
                let stepped = step(&change, batch, options);
                context.json_line(&stepped).map(|_| stepped.has_error().into())
            }
            Self::Poll { at, json } => match at.update(context, Goal::poll)? {
                poll if json => context.json(&poll),
                poll => context.prose(&format!(
                    "{}: {}. {}",
                    if poll.tick_now { "Tick now" } else { "Wait" },
                    poll.reason,
                    poll.next_instruction
                )),
            },
            Self::Heartbeat { holder: Holder { at, action_item, executor }, lease_ms } => {
                let lease = lease_ms.map(|millis| Millis(millis.get()));
                let beat =
                    at.update(context, |goal| goal.heartbeat(&action_item, &executor, lease))?;
                if beat.is_own_work {
                    context.warn(&format!("{executor} built what it is to review, so the review is not independent; finalize will say so"))?;
                }
                beat.late_by
                    .map(|late| context.warn(&format!("the claim came {late} late")))
                    .transpose()?;
                context.success(&format!(
                    "{executor} holds {action_item} until {}",
                    beat.lease_expires_at
                ))
            }
            Self::Finalize(outcome) => outcome.record(context, true),
            Self::Result(outcome) => outcome.record(context, false),
            Self::Recover { at, force } => {
                match &at.update(context, |goal| goal.recover(force))?[..] {
                    [] => context.success("Nothing had to be released"),
                    released => context.success(&released.join("\n✓ ")),
                }
            }
            Self::Pause(at) => {
                at.update(context, Goal::pause).and_then(|()| context.success("The loop is paused"))
            }
            Self::Resume(at) => {
                context.success(&format!("The loop is {}", at.update(context, Goal::resume)?))
            }
            Self::TickPlan(at) => {
                context.prose(&report::plan(&Goal::rehearse(&at.change(context)?)?)?)
            }
            Self::Settings(command) => command.run(context),
        }
    }
}

impl Outcome {
    fn record(self, context: &Context, needs_evidence: bool) -> Result<u8> {
        let Self {
            holder: Holder { at, action_item, executor },
            exit_code,
            timed_out,
            signal,
            infra_failure,
            tokens_used,
            summary,
        } = self;
        let ending = Ending { exit_code, timed_out, signal, infra_failure, tokens_used, summary };
        let how = if ending.is_success() { "a success" } else { "a failure" };
        at.update(context, |goal| {
            goal.record_result(&action_item, &executor, &ending, needs_evidence)
        })?;
        context.success(&format!("Recorded {how} for {action_item}"))
    }
}
