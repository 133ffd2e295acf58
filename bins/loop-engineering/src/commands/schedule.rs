use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use loopgate_cli::{Text, Tone};
use loopgate_core::text::{counted, listed};
use loopgate_core::{Millis, Period, RelPath};
use loopgate_runner::cadence::SchedulerConfig;
use loopgate_schedule::{Durations, Metrics, Options, Scheduled, Scheduler, TuningPlan};

use super::WhichQueue;
use super::run::{self, INTERRUPTED};
use crate::failure::Result;
use crate::progress::Narrator;
use crate::{Context, stop_on_signals};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run one task if the queue is due, and choose when it is due next
    QueueSchedulerTick(Box<Tick>),
    /// Show figures on a queue's latest runs
    WorkflowMetrics(History),
    /// Propose changes to a queue's config from its latest runs
    WorkflowTunePlan(History),
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::QueueSchedulerTick(tick) => return tick.run(context),
            Self::WorkflowMetrics(history) => {
                context.output.print(&history.read(context)?.0, describe_metrics)?;
            }
            Self::WorkflowTunePlan(history) => {
                let (metrics, config) = history.read(context)?;
                let plan = TuningPlan::read(&context.workspace, metrics, config)?;
                context.output.print(&plan, describe_plan)?;
            }
        }
        Ok(0)
    }
}

#[derive(clap::Args)]
pub(crate) struct Tick {
    /// Tell what a tick would do, and run, write and send nothing
    #[arg(long)]
    plan_only: bool,
    /// Run a task even if the interval has not passed
    #[arg(long)]
    force_due: bool,
    /// Exit as run-queue would
    #[arg(long)]
    fail_on_run_failure: bool,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    flags: run::Flags,
}

/// Each of these overrides a key under `scheduler` in the queue's config.
#[derive(clap::Args)]
struct Pace {
    /// The interval before any is stored [default: 10m]
    #[arg(long, value_name = "TIME")]
    initial_interval: Option<Period>,
    /// The shortest interval [default: 1m]
    #[arg(long, value_name = "TIME")]
    min_interval: Option<Period>,
    /// The longest interval [default: 4h]
    #[arg(long, value_name = "TIME")]
    max_interval: Option<Period>,
    /// How far chance may move an interval either way [default: 0]
    #[arg(long, value_name = "TIME")]
    jitter: Option<Millis>,
    /// Send reports, even if the config says not to
    #[arg(long, overrides_with = "no_progress_report")]
    progress_report: bool,
    /// Make no report of this tick
    #[arg(long)]
    no_progress_report: bool,
    /// The silence after which a routine tick is reported [default: 30m]
    #[arg(long, value_name = "TIME")]
    progress_report_interval: Option<Period>,
    /// The silence after which a tick that ran nothing is reported [default: 4h]
    #[arg(long, value_name = "TIME")]
    progress_report_idle_interval: Option<Period>,
    /// Also report ticks that run nothing
    #[arg(long)]
    progress_report_when_not_due: bool,
}

impl Pace {
    fn lay_over(self, config: &mut SchedulerConfig) {
        config.initial_interval_ms = self.initial_interval.or(config.initial_interval_ms);
        config.min_interval_ms = self.min_interval.or(config.min_interval_ms);
        config.max_interval_ms = self.max_interval.or(config.max_interval_ms);
        config.jitter_ms = self.jitter.or(config.jitter_ms);
        let report = &mut config.progress_report;
        report.enabled = (report.enabled || self.progress_report) && !self.no_progress_report;
        report.min_interval_ms = self.progress_report_interval.or(report.min_interval_ms);
        report.idle_interval_ms = self.progress_report_idle_interval.or(report.idle_interval_ms);
        report.notify_when_not_due |= self.progress_report_when_not_due;
    }
}

impl Tick {
    fn run(self, context: &Context) -> Result<u8> {
        let (name, mut config) = self.flags.config(context)?;
        self.pace.lay_over(&mut config.scheduler);
        let scheduler = Scheduler::new(&context.workspace, name, config)?;
        let options = Options { plan_only: self.plan_only, force_due: self.force_due };
        let stop = stop_on_signals()?;
        let tick = Narrator::if_watched(|observer| scheduler.tick(options, &stop, observer))?;
        context.output.print(&tick, describe_tick)?;
        let passed_on = if self.fail_on_run_failure { run_exit_code(&tick) } else { 0 };
        Ok(if stop.is_requested() { INTERRUPTED } else { passed_on })
    }
}

fn run_exit_code(tick: &Scheduled) -> u8 {
    tick.run.as_ref().map_or(0, |run| run.status().exit_code())
}

fn describe_tick(text: &mut Text, tick: &Scheduled) {
    text.add(Tone::Plain, format_args!("{}: ", tick.queue))
        .add(Tone::of(run_exit_code(tick) == 0), tick.status)
        .line("");
    if let Some((task, run)) = tick.run.as_ref().and_then(|run| run.task().zip(run.run_path())) {
        text.field("task", task).field("run", run);
    }
    text.field(
        "interval",
        format_args!("{} ({})", tick.current_interval_ms, listed(&tick.reasons)),
    )
    .field("next", tick.next_run_at);
    let (sent, owed) = (tick.delivery.sent, tick.delivery.owed);
    if sent + owed > 0 {
        text.field("reports", format_args!("{sent} sent, {owed} still owed"));
    }
}

#[derive(clap::Args)]
pub(crate) struct History {
    #[command(flatten)]
    queue: WhichQueue,
    /// How many of the latest runs to read
    #[arg(long, value_name = "N", default_value = "100")]
    limit: NonZeroUsize,
}

impl History {
    /// The queue's figures, and its config file if it has one.
    fn read(self, context: &Context) -> Result<(Metrics, Option<RelPath>)> {
        let (name, config) = self.queue.config(context)?;
        Ok((Metrics::read(&context.workspace, name, self.limit.get())?, config.path))
    }
}

fn counts(counts: &BTreeMap<String, usize>) -> String {
    listed(counts.iter().map(|(word, count)| format!("{count} {word}")))
}

fn describe_metrics(text: &mut Text, metrics: &Metrics) {
    let Metrics { queue, failed_runs, verification, revision, human_gate, .. } = metrics;
    text.line(format_args!(
        "{queue}: {}, {failed_runs} not completed",
        counted(metrics.inspected_runs, "run")
    ));
    if metrics.inspected_runs == 0 {
        return;
    }
    text.field("statuses", counts(&metrics.status_counts))
        .field("verdicts", counts(&metrics.final_judgement_counts));
    if let Durations { average: Some(mean), p50: Some(p50), p95: Some(p95), max: Some(max) } =
        metrics.duration_ms
    {
        text.field("length", format_args!("mean {mean}, median {p50}, p95 {p95}, longest {max}"));
    }
    text.field(
        "checks",
        format_args!("{} run, {} failed", verification.commands, verification.failures),
    )
    .field(
        "revised",
        format_args!("{} asked for, {} run", revision.requests, revision.runs_with_revision_round),
    )
    .field(
        "gates",
        format_args!(
            "{} required, {} reached",
            human_gate.required, human_gate.blocked_or_required
        ),
    );
    for failure in &metrics.common_failure_signatures {
        text.field("failure", format_args!("{}× {}", failure.count, failure.signature));
    }
    for advice in &metrics.recommendations {
        text.field("advice", advice);
    }
}

fn describe_plan(text: &mut Text, plan: &TuningPlan) {
    text.line(format_args!(
        "{}: a plan from {}; nothing was changed",
        plan.queue,
        counted(plan.inspected_runs, "run")
    ));
    for action in &plan.actions {
        text.field(
            action.priority.as_str(),
            format_args!("{}: {} {}", action.id, action.reason, action.recommendation),
        );
    }
    let keys: Vec<_> = plan.config_overlay.names().collect();
    if !keys.is_empty() {
        text.field("keys", format_args!("{} (--json shows their values)", listed(keys)));
    }
}
