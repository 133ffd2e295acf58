use camino::Utf8PathBuf;
use loopgate_cli::{Failure, Text, Tone};
use loopgate_conversation::{
    Conversation, Delivery, Park, Reading, Reply, Request, Scan, ScanOptions, WaitReport,
    WhenActive,
};
use loopgate_core::{Name, Period, TaskId, Timestamp, json};
use loopgate_gate::{GateId, WaitKind, WaitPolicy};
use loopgate_queue::Source;
use serde::Serialize;

use super::WhichQueue;
use super::health::describe_summaries;
use super::queue::SourceFlags;
use crate::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make a task wait for a person or an outside event
    QueuePark(ParkFlags),
    /// Send the reminders and escalations that are due
    QueueWaitTick {
        #[command(flatten)]
        scan: ScanFlags,
        /// Act as if it were this time
        #[arg(long, value_name = "TIME")]
        now: Option<Timestamp>,
    },
    /// Return a parked task to the inbox
    QueueWaitResume {
        #[command(flatten)]
        wait: WhichWait,
        /// Confirm that what it waited for has happened
        #[arg(long, required = true)]
        verified: bool,
        /// How you know; only its hash is kept
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        recovery_signal: String,
    },
    /// Send blocked workers' questions to their tasks' sources
    QueueHumanInputNotify(ScanFlags),
    /// Answer a worker's question
    QueueHumanInputResolve(Resolve),
    /// Tell each ended task's source how it ended
    QueueTerminalNotify(ScanFlags),
    /// Read a chat message, and do what it asks of the loop
    RouteMessage(Route),
}

#[derive(clap::Args)]
pub(crate) struct WhichWait {
    #[command(flatten)]
    queue: WhichQueue,
    /// The task's id
    #[arg(long, value_name = "ID")]
    task_id: TaskId,
    /// Act as if it were this time
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,
}

#[derive(clap::Args)]
pub(crate) struct ParkFlags {
    #[command(flatten)]
    wait: WhichWait,
    /// human_input or external_condition
    #[arg(long, value_name = "KIND")]
    wait_kind: WaitKind,
    /// What it waits for
    #[arg(long, allow_hyphen_values = true, default_value = "No reason was given.")]
    reason: String,
    /// A name for this wait
    #[arg(long, value_name = "NAME")]
    wait_id: Option<Name>,
    /// The action that must not happen twice
    #[arg(long, value_name = "KEY")]
    execution_key: Option<String>,
    /// What the task is allowed to do, as a JSON object [default: that of its last wait]
    #[arg(long, value_name = "JSON")]
    authorization_json: Option<String>,
    /// From when on it is escalated [default: 1d]
    #[arg(long, value_name = "TIME")]
    wait_timeout_ms: Option<Period>,
    /// The time between reminders [default: 1h]
    #[arg(long, value_name = "TIME")]
    reminder_interval_ms: Option<Period>,
    /// The time between escalations [default: 1d]
    #[arg(long, value_name = "TIME")]
    escalation_interval_ms: Option<Period>,
    /// How many reminders there are [default: 3]
    #[arg(long, value_name = "N")]
    max_reminders: Option<u32>,
}

#[derive(clap::Args)]
pub(crate) struct ScanFlags {
    #[command(flatten)]
    queue: WhichQueue,
    /// Sends a notice, which is its last argument [default: the config's notifyCommand]
    #[arg(long, value_name = "CMD")]
    notify_command: Option<String>,
    /// Only show what is owed
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(crate) struct Resolve {
    #[command(flatten)]
    queue: WhichQueue,
    /// The question, as TASK:CHECKPOINT
    #[arg(long, value_name = "ID")]
    gate_id: GateId,
    /// The answer. Other users can see arguments, so give a secret with --input-file
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "input_file"
    )]
    input: Option<String>,
    /// Read the answer from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    input_file: Option<Utf8PathBuf>,
    /// Keep the answer out of every record
    #[arg(long)]
    secret_input: bool,
    /// Record it although the question sounds like one for a secret
    #[arg(long, conflicts_with = "secret_input")]
    non_secret_input: bool,
    #[command(flatten)]
    source: Option<SourceFlags>,
}

#[derive(clap::Args)]
pub(crate) struct Route {
    #[command(flatten)]
    queue: WhichQueue,
    /// The message
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "message_file"
    )]
    message: Option<String>,
    /// Read it from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "message")]
    message_file: Option<Utf8PathBuf>,
    /// Act on it, and do not only say how it is understood
    #[arg(long)]
    route: bool,
    /// Let an order queue a task
    #[arg(long)]
    confirm_execute: bool,
    /// An order replaces the running task
    #[arg(long)]
    supersede_active: bool,
    /// An order adds a requirement to the running task
    #[arg(long, conflicts_with = "supersede_active")]
    amend_active: bool,
    /// The title of the task [default: the message's first line]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    source: Option<SourceFlags>,
}

fn open(queue: WhichQueue, context: &Context) -> Result<Conversation<'_>> {
    let (name, config) = queue.config(context)?;
    Ok(Conversation::new(&context.workspace, name, config.language))
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let output = context.output;
        match self {
            Self::QueueWaitTick { scan, now } => {
                return scan.run(context, |queue, options| queue.remind(options, now));
            }
            Self::QueueHumanInputNotify(scan) => {
                return scan.run(context, |queue, options| queue.ask(options));
            }
            Self::QueueTerminalNotify(scan) => {
                return scan
                    .run(context, |queue, options| queue.notify_endings(options, output.json));
            }
            Self::QueuePark(flags) => output.print(&flags.run(context)?, describe_wait)?,
            Self::QueueWaitResume { wait, recovery_signal, .. } => {
                output.print(
                    &open(wait.queue, context)?.resume(
                        &wait.task_id,
                        &recovery_signal,
                        wait.now,
                    )?,
                    describe_wait,
                )?;
            }
            Self::QueueHumanInputResolve(flags) => flags.run(context)?,
            Self::RouteMessage(flags) => flags.run(context)?,
        }
        Ok(0)
    }
}

impl ParkFlags {
    fn run(self, context: &Context) -> Result<WaitReport> {
        let usual = WaitPolicy::default();
        let policy = WaitPolicy {
            timeout_ms: self.wait_timeout_ms.map_or(usual.timeout_ms, Period::get),
            reminder_interval_ms: self
                .reminder_interval_ms
                .map_or(usual.reminder_interval_ms, Period::get),
            escalation_interval_ms: self
                .escalation_interval_ms
                .map_or(usual.escalation_interval_ms, Period::get),
            max_reminders: self.max_reminders.unwrap_or(usual.max_reminders),
        };
        // Parsed here, since clap would quote the whole of a bad value.
        let authorization =
            self.authorization_json.map(|text| json::parse(text.as_bytes())).transpose().map_err(
                |error| Failure::new(format!("cannot use --authorization-json: {error}")),
            )?;
        let park = Park {
            kind: self.wait_kind,
            reason: self.reason,
            wait_id: self.wait_id,
            execution_key: self.execution_key,
            authorization,
            policy,
        };
        Ok(open(self.wait.queue, context)?.park(&self.wait.task_id, park, self.wait.now)?)
    }
}

fn describe_wait(text: &mut Text, report: &WaitReport) {
    text.line(format_args!("{}: {}", report.task.id, report.outcome)).field("file", &report.file);
}

impl ScanFlags {
    fn run<T: Serialize>(
        self,
        context: &Context,
        scan: impl FnOnce(&Conversation<'_>, ScanOptions<'_>) -> loopgate_runner::Result<Scan<T>>,
    ) -> Result<u8> {
        let (name, config) = self.queue.config(context)?;
        let command = self.notify_command.or(config.notify_command);
        let conversation = Conversation::new(&context.workspace, name, config.language);
        let scan = scan(
            &conversation,
            ScanOptions { command: command.as_deref(), dry_run: self.dry_run },
        )?;
        context.output.print(&scan, describe_scan)?;
        Ok(u8::from(scan.failed > 0))
    }
}

fn describe_scan<T>(text: &mut Text, scan: &Scan<T>) {
    for row in scan
        .results
        .iter()
        .filter(|row| !matches!(row.outcome, Delivery::AlreadyNotified | Delivery::Throttled))
    {
        text.add(Tone::of(row.outcome != Delivery::Failed), format_args!("{:<8} ", row.outcome))
            .line(&row.task_id);
        for line in row.error.iter().chain(&row.message).flat_map(|detail| detail.lines()) {
            text.line(format_args!("    {line}"));
        }
    }
    text.line(format_args!("{}: {} sent, {} failed", scan.queue, scan.sent, scan.failed));
}

impl Resolve {
    fn run(self, context: &Context) -> Result<()> {
        let (text, source) = (
            context.given(self.input, self.input_file)?.unwrap_or_default(),
            self.source.map(Source::from),
        );
        let is_secret = (self.secret_input || self.non_secret_input).then_some(self.secret_input);
        let resolved = open(self.queue, context)?.answer(Reply {
            gate: &self.gate_id,
            text: &text,
            is_secret,
            source: source.as_ref(),
        })?;
        Ok(context.output.print(&resolved, |text, resolved| {
            text.line(format_args!("{}: {}", resolved.gate.gate_id, resolved.outcome));
        })?)
    }
}

impl Route {
    fn run(self, context: &Context) -> Result<()> {
        let message = context.given(self.message, self.message_file)?.unwrap_or_default();
        if message.trim().is_empty() {
            return Err(Failure::new("the message is blank").into());
        }
        if !self.route {
            return Ok(context.output.print(&Reading::of(&message), |text, reading| {
                text.field("intent", reading.intent);
            })?);
        }
        let when_active = match (self.supersede_active, self.amend_active) {
            (true, _) => WhenActive::Supersede,
            (_, true) => WhenActive::Amend,
            _ => WhenActive::Queue,
        };
        let request = Request {
            message,
            title: self.title,
            source: self.source.map(Source::from),
            is_confirmed: self.confirm_execute,
            when_active,
        };
        let routed = open(self.queue, context)?.route(&request)?;
        Ok(context.output.print(&routed, |text, routed| {
            text.field("intent", routed.reading.intent).field("action", routed.action);
            routed.task().map(|task| text.field("task", task));
            routed.remark().map(|remark| text.line(remark));
            if !routed.summaries().is_empty() {
                describe_summaries(text, routed.summaries());
            }
        })?)
    }
}
