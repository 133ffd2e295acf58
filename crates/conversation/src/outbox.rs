//! The one way out for every notice.
//!
//! What is owed follows from stored state, and a notice is recorded only after it was sent. So a
//! crash can repeat a notice, under the same id, and can never lose one.

use std::time::Duration;

use loopgate_check::CommandResult;
use loopgate_core::{Millis, json, text};
use loopgate_process::{Command, Environment, Stop};
use loopgate_queue::{Queue, Source, Task};
use loopgate_runner::{Result, Workspace};
use loopgate_store::LockGuard;

const SEND_LIMIT: Millis = Millis::minutes(1);
/// Another sender may have a number of slow sends ahead of it.
const LOCK_PATIENCE: Duration = Duration::from_secs(600);
/// A message is passed as one argument, and chats take little more.
const MAX_MESSAGE_BYTES: usize = 8000;

/// One message for a person.
#[derive(Clone, Debug)]
pub struct Notice {
    /// The same for each try, so that a receiver can drop a repeat.
    pub id: String,
    /// What it says.
    pub message: String,
    /// The conversation that it is for.
    pub source: Option<Source>,
    /// More variables for the notify command.
    pub variables: Vec<(String, String)>,
}

impl Notice {
    /// The variables that name a task and its status.
    pub(crate) fn about(task: &Task, status: &str) -> Vec<(String, String)> {
        let variables = [("TASK_ID", task.id.as_str()), ("TASK_STATUS", status)];
        variables
            .map(|(name, value)| (format!("LOOP_NOTIFICATION_{name}"), value.to_owned()))
            .into()
    }
}

/// The right to send a queue's notices, which one process has at a time.
pub struct Outbox<'a> {
    workspace: &'a Workspace,
    queue: &'a Queue,
    command: &'a str,
    _lock: LockGuard,
}

impl<'a> Outbox<'a> {
    /// The command, unless it is blank. The shell would then take the message for the command.
    pub fn usable(command: Option<&str>) -> Option<&str> {
        command.filter(|command| !command.trim().is_empty())
    }

    /// Waits for any other sender. Read what is owed only after this.
    pub fn open(workspace: &'a Workspace, queue: &'a Queue, command: &'a str) -> Result<Self> {
        let lock =
            workspace.store().hold(&queue.layout().home().join(".outbox.lock"), LOCK_PATIENCE)?;
        Ok(Self { workspace, queue, command, _lock: lock })
    }

    /// Runs the notify command with the message as one more argument.
    ///
    /// The notice was sent if [`CommandResult::succeeded`]. A stop never cuts a send in half.
    pub fn send(&self, notice: &Notice) -> CommandResult {
        let message = text::excerpt(&notice.message, MAX_MESSAGE_BYTES).replace('\0', " ");
        let mut environment = Environment::default();
        environment.set("LOOP_NOTIFICATION_ID", &notice.id);
        environment.set("LOOP_NOTIFICATION_QUEUE", self.queue.name().as_str());
        environment.set("LOOP_NOTIFICATION_MESSAGE", &message);
        environment.set("LOOP_NOTIFICATION_SOURCE", json::line(&notice.source));
        for (name, value) in &notice.variables {
            environment.set(name, text::excerpt(value, 4 * MAX_MESSAGE_BYTES).replace('\0', " "));
        }
        // The shell gets the message as a parameter, and so never reads it as code.
        let command =
            Command::shell(&format!("{} \"$1\"", self.command.trim_end()), self.workspace.root())
                .args(["sh", &message]);
        match command.environment(&environment).timeout(SEND_LIMIT).run(&Stop::default(), &mut ()) {
            Ok(finished) => (&finished).into(),
            Err(error) => CommandResult {
                exit_code: 127,
                stderr: error.to_string(),
                ..CommandResult::default()
            },
        }
    }
}
