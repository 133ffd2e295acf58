//! What passes between a queue and the people who use it: requests, questions and notices.
//!
//! Invariant: a notice is owed until it is sent, and a repeat of it carries the same id.

mod intent;
mod milestones;
mod outbox;
mod questions;
mod route;
mod run_notices;
mod scan;
mod terminal;
mod waits;
mod wording;

use loopgate_core::Name;
use loopgate_process::Stop;
use loopgate_queue::Queue;
use loopgate_runner::{Event, Language, Observer, QueueConfig, Result, Runner, Workspace};

pub use intent::{Intent, Reading};
pub use outbox::{Notice, Outbox};
pub use questions::{Asked, Reply, Resolved};
pub use route::{Request, Routed, WhenActive};
pub use scan::{Delivery, Row, Scan, ScanOptions};
pub use terminal::Ending;
pub use waits::{Park, Reminder, WaitReport};

use crate::milestones::Milestones;

/// One queue, as its users' conversations see it.
pub struct Conversation<'a> {
    workspace: &'a Workspace,
    queue: Queue,
    language: Language,
}

impl<'a> Conversation<'a> {
    /// For the queue `name`, whose notices are written in `language`.
    pub fn new(workspace: &'a Workspace, name: Name, language: Language) -> Self {
        Self { workspace, queue: workspace.queue(name), language }
    }
}

/// Gives `work` a runner whose runs are reported through the queue's notify commands.
pub fn with_runner<T>(
    workspace: &Workspace,
    name: Name,
    config: QueueConfig,
    stop: &Stop,
    observer: &dyn Observer,
    work: impl FnOnce(&Runner<'_>) -> Result<T>,
) -> Result<T> {
    let conversation = Conversation::new(workspace, name.clone(), config.language);
    let run_command = config.notify_command.clone();
    let milestones = Milestones::new(&conversation, &config);
    let reporter = Reporter {
        observer,
        conversation: &conversation,
        run_command: Outbox::usable(run_command.as_deref()),
        milestones,
    };
    if let Some(command) = reporter.run_command {
        warn_on(conversation.send_run_notices(command));
    }
    let runner = Runner::new(workspace, name, config, stop.clone(), &reporter);
    match &reporter.milestones {
        Some(milestones) => milestones.watching(|| work(&runner)),
        None => work(&runner),
    }
}

/// A notice that cannot be sent must not fail the run that it tells of.
fn warn_on(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("cannot send a notice: {error}");
    }
}

struct Reporter<'a> {
    observer: &'a dyn Observer,
    conversation: &'a Conversation<'a>,
    run_command: Option<&'a str>,
    milestones: Option<Milestones<'a>>,
}

impl Observer for Reporter<'_> {
    fn event(&self, event: &Event) {
        self.observer.event(event);
        if let Some(command) = self.run_command {
            warn_on(self.conversation.note_run(command, event));
        }
        if let Some(milestones) = &self.milestones {
            warn_on(milestones.hear(event));
        }
    }

    fn activity(&self, line: &str) {
        self.observer.activity(line);
    }
}
