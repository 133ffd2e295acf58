//! What is known about a run so far, in terms that all hosts share.

use std::collections::VecDeque;
use std::mem;
use std::path::PathBuf;

use loopgate_core::{Timestamp, text};
use serde::Deserialize;

use crate::{Ending, Tokens, Usage, Usd};

const MAX_ACTIVITY_CHARS: usize = 160;
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// A reply is repeated only while it streams, so this needs to cover only parallel subagents.
const REMEMBERED_REPLIES: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// Where the agent works.
    pub(crate) folder: PathBuf,
    /// When the latest output arrived.
    pub(crate) now: Timestamp,
    /// Lines for people that have not been handed out yet.
    pub(crate) activity: Vec<String>,
    pub(crate) usage: Usage,
    pub(crate) ending: Option<Ending>,
    /// Whether the model has been seen to answer.
    pub(crate) has_worked: bool,
    /// When a limit that the host has announced will lift.
    pub(crate) resets_at: Option<Timestamp>,
    /// What the agent has said since it last used a tool.
    message: String,
    /// How much of `message` has been shown.
    shown: usize,
    counted: VecDeque<String>,
}

/// The arguments that say what a tool works on, under every host's names for them.
#[derive(Default, Deserialize)]
pub(crate) struct ToolInput {
    pub(crate) command: Option<String>,
    #[serde(alias = "file_path", alias = "filePath", alias = "notebook_path")]
    pub(crate) file: Option<PathBuf>,
    pub(crate) pattern: Option<String>,
}

impl Progress {
    /// Adds a line of activity, made safe for a terminal.
    pub(crate) fn show(&mut self, what: &str) {
        let line = text::head(text::first_line(what), MAX_ACTIVITY_CHARS);
        if !line.is_empty() {
            self.activity.push(line.replace(char::is_control, " "));
        }
    }

    /// The agent sent a whole message.
    pub(crate) fn said(&mut self, message: &str) {
        self.clear_message();
        self.saying(message);
        self.show_message();
    }

    /// The agent sent the next piece of a message.
    pub(crate) fn saying(&mut self, piece: &str) {
        self.working();
        let room = MAX_MESSAGE_BYTES.saturating_sub(self.message.len());
        self.message.push_str(&piece[..piece.floor_char_boundary(room)]);
    }

    /// The agent called a tool.
    pub(crate) fn used(&mut self, tool: &str, input: ToolInput) {
        self.working();
        self.clear_message();
        let tool = tool.to_lowercase();
        let verb = match tool.as_str() {
            "bash" | "run_shell_command" => "run",
            "write" | "write_file" | "replace" | "notebookedit" => "edit",
            "read_file" => "read",
            other => other,
        };
        let shorten =
            |path: PathBuf| path.strip_prefix(&self.folder).unwrap_or(&path).display().to_string();
        let subject = input.command.or(input.file.map(shorten)).or(input.pattern);
        self.show(&format!("{verb} {}", subject.unwrap_or_default()));
    }

    /// The model is answering, so whatever seemed to have ended the run did not.
    pub(crate) fn working(&mut self) {
        self.has_worked = true;
        self.ending = None;
    }

    /// Adds the usage of one reply, unless that reply has been counted.
    pub(crate) fn count(&mut self, reply: String, tokens: Tokens, cost: Option<Usd>) {
        if self.counted.contains(&reply) {
            return;
        }
        self.counted.truncate(REMEMBERED_REPLIES);
        self.counted.push_front(reply);
        self.usage.tokens = Some(self.usage.tokens.unwrap_or_default() + tokens);
        if let Some(cost) = priced(tokens, cost) {
            self.usage.cost = Some(self.usage.cost.unwrap_or_default() + cost);
        }
    }

    /// Replaces the running count with the host's totals, unless a crash has zeroed them.
    pub(crate) fn settle(&mut self, tokens: Tokens, cost: Option<Usd>) {
        if tokens.total() > 0 || !self.has_worked {
            self.usage = Usage { tokens: Some(tokens), cost: priced(tokens, cost) };
        }
    }

    /// The agent is done, and its last message stands.
    pub(crate) fn finished(&mut self) {
        self.show_message();
        self.ending = Some(Ending::Finished { message: self.message.clone() });
    }

    /// The host reported an error of its own that ends the run.
    pub(crate) fn failed(&mut self, status: Option<u16>, message: String) {
        self.ending =
            Some(Ending::of_error(status, message, self.now).resetting_at(self.resets_at));
    }

    fn show_message(&mut self) {
        let start = mem::replace(&mut self.shown, self.message.len());
        let fresh = self.message[start..].to_owned();
        self.show(&fresh);
    }

    fn clear_message(&mut self) {
        self.show_message();
        self.message.clear();
        self.shown = 0;
    }
}

/// Tokens that cost nothing are tokens that the host has no price for.
fn priced(tokens: Tokens, cost: Option<Usd>) -> Option<Usd> {
    cost.filter(|&cost| cost > Usd::default() || tokens.total() == 0)
}
