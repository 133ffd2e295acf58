use std::num::{NonZeroU32, NonZeroUsize};

use loopgate_cli::{Text, Tone};
use loopgate_core::text::counted;
use loopgate_core::{Millis, Name, Period, RelPath, TaskId};
use loopgate_queue::Status;
use loopgate_runner::{DrainLimits, QueueConfig, Runner, Tick, TickStatus, WorkerConfig};

use super::WhichQueue;
use super::worker::WorkerFlags;
use crate::failure::Result;
use crate::progress::Narrator;
use crate::{Context, stop_on_signals};

/// What a shell reports for a program that Ctrl-C ended.
pub(super) const INTERRUPTED: u8 = 130;

const USUAL_LIMIT: NonZeroUsize = NonZeroUsize::new(100).expect("it is not zero");
/// Out of reach, and still a whole number to a script that reads it.
const NO_LIMIT: NonZeroUsize = NonZeroUsize::new(u32::MAX as usize).expect("it is not zero");

/// Each of these overrides the key of the same name in the queue's config.
#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    queue: WhichQueue,
    /// A loop spec that must pass before each task
    #[arg(long, value_name = "FILE")]
    preflight_config: Option<RelPath>,
    /// How long a runner may go without renewing its lease [default: the time limit]
    #[arg(long, value_name = "TIME")]
    lease_ms: Option<Period>,
    /// A second bound on that
    #[arg(long, value_name = "TIME")]
    stale_active_ms: Option<Period>,
    /// How often the worker is started within one run [default: 1]
    #[arg(long, value_name = "N")]
    max_attempts: Option<NonZeroU32>,
    /// The pause between those starts [default: 0]
    #[arg(long, value_name = "TIME")]
    retry_delay_ms: Option<Millis>,
    /// The exit codes that are tried again [default: all]
    #[arg(long, value_name = "CODES", value_delimiter = ',')]
    retry_exit_codes: Option<Vec<i32>>,
    /// A command that is told of each run
    #[arg(long, value_name = "CMD")]
    notify_command: Option<String>,
    /// A command that is told of each milestone of a task that has a source
    #[arg(long, value_name = "CMD")]
    progress_notify_command: Option<String>,
    #[command(flatten)]
    worker: WorkerFlags,
}

impl Flags {
    /// The queue's name, and its config with these flags laid over it.
    pub(super) fn config(self, context: &Context) -> Result<(Name, QueueConfig)> {
        let (name, mut config) = self.queue.config(context)?;
        config.notify_command = self.notify_command.or(config.notify_command);
        config.progress_notify_command =
            self.progress_notify_command.or(config.progress_notify_command);
        config.worker = WorkerConfig::from(self.worker).over(config.worker);
        config.preflight_config = self.preflight_config.or(config.preflight_config);
        config.lease_ms = self.lease_ms.or(config.lease_ms);
        config.stale_active_ms = self.stale_active_ms.or(config.stale_active_ms);
        let retry = &mut config.retry;
        retry.max_attempts = self.max_attempts.unwrap_or(retry.max_attempts);
        retry.retry_delay_ms = self.retry_delay_ms.unwrap_or(retry.retry_delay_ms);
        retry.retry_exit_codes = self.retry_exit_codes.or(retry.retry_exit_codes.take());
        Ok((name, config))
    }

    /// Gives `work` the runner, and tells whether a signal cut it short.
    fn with_runner<T>(
        self,
        context: &Context,
        work: impl FnOnce(&Runner<'_>) -> loopgate_runner::Result<T>,
    ) -> Result<(T, bool)> {
        let (name, config) = self.config(context)?;
        let stop = stop_on_signals()?;
        let outcome = Narrator::if_watched(|observer| {
            loopgate_conversation::with_runner(
                &context.workspace,
                name,
                config,
                &stop,
                observer,
                work,
            )
        })?;
        Ok((outcome, stop.is_requested()))
    }
}

pub(super) fn tick(flags: Flags, context: &Context) -> Result<u8> {
    let (tick, interrupted) = flags.with_runner(context, |runner| runner.tick())?;
    context.output.print(&tick, describe)?;
    Ok(if interrupted { INTERRUPTED } else { tick.status().exit_code() })
}

fn tone(status: TickStatus) -> Tone {
    Tone::of(status.exit_code() == 0)
}

/// The usual way to go on with a task that ended so.
fn next_command(status: TickStatus) -> Option<&'static str> {
    match status {
        TickStatus::Ran(Status::ReadyForHumanReview | Status::NeedsReview) => {
            Some("queue-human-decision --decision approve")
        }
        TickStatus::Ran(Status::NeedsRevision | Status::VerifyFailed | Status::Failed) => {
            Some("queue-revision-plan")
        }
        _ => None,
    }
}

fn describe(text: &mut Text, tick: &Tick) {
    text.add(Tone::Plain, format_args!("{}: ", tick.queue()))
        .add(tone(tick.status()), tick.status());
    text.line(tick.lock().map_or(String::new(), |lock| format!(" by process {}", lock.owner.pid)));
    for reason in tick.reasons() {
        text.line(reason);
    }
    if let Some((task, run)) = tick.task().zip(tick.run_path()) {
        text.field("task", task).field("run", run);
        tick.worktree().map(|worktree| text.field("worktree", worktree));
        next_command(tick.status()).map(|next| {
            text.field(
                "next",
                format_args!("loop-engineering {next} --queue {} --task-id {task}", tick.queue()),
            )
        });
    }
}

#[derive(clap::Args)]
pub(crate) struct Drain {
    /// How many tasks to run at most [default: 100, and no limit with --follow]
    #[arg(long, value_name = "N")]
    max_tasks: Option<NonZeroUsize>,
    /// Wait for more work when the inbox is empty, until a signal ends it
    #[arg(long)]
    follow: bool,
    /// How many tasks to run at once
    #[arg(long, value_name = "N", default_value = "1")]
    workers: NonZeroUsize,
    #[command(flatten)]
    flags: Flags,
}

impl Drain {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let usual = if self.follow { NO_LIMIT } else { USUAL_LIMIT };
        let limits =
            DrainLimits { max_tasks: self.max_tasks.unwrap_or(usual), workers: self.workers };
        let tell = |tick: &Tick| {
            let line = |text: &mut Text, tick: &Tick| {
                tick.task().into_iter().for_each(|task| describe_run(text, task, tick.status()))
            };
            // JSON is one document, at the end. A reader that has gone is no reason to stop.
            let _ = (!context.output.json).then(|| context.output.print(tick, line));
        };
        let (drain, interrupted) = self.flags.with_runner(context, |runner| {
            if self.follow { runner.follow(limits, &tell) } else { runner.drain(limits) }
        })?;
        context.output.print(&drain, |text, drain| {
            drain.tasks().for_each(|(task, status)| describe_run(text, &task, status));
            text.line(format_args!(
                "{}: {} after {}, {} still queued",
                drain.queue,
                drain.status,
                counted(drain.processed, "run"),
                drain.remaining
            ));
        })?;
        // A signal is the usual end of a runner that follows.
        Ok(if interrupted && !self.follow { INTERRUPTED } else { drain.exit_code })
    }
}

fn describe_run(text: &mut Text, task: &TaskId, status: TickStatus) {
    text.add(tone(status), format_args!("{status:<22} ")).line(task);
}
