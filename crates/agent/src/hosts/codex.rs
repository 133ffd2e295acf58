//! Codex: its own sandbox, in which any command runs but writes only to the folders named.

use std::path::PathBuf;

use serde::Deserialize;

use crate::progress::{Progress, ToolInput};
use crate::{Ending, Launch, Request, Tokens};

const PERMISSION_OPTIONS: &[&str] =
    &["--sandbox", "-s", "--dangerously-bypass-approvals-and-sandbox", "--yolo"];

pub(crate) fn launch(request: &Request) -> Launch {
    let mut launch = Launch::new(&["exec", "--json"]);
    if !request.chooses(&["--skip-git-repo-check"]) {
        launch.args.push("--skip-git-repo-check".into());
    }
    let sets_sandbox = request.extra_args.iter().any(|arg| arg.contains("sandbox_mode="));
    if !sets_sandbox && !request.chooses(PERMISSION_OPTIONS) {
        // A reviewer gets this too, since a check cannot build anything under `read-only`.
        // Its sandbox is made of mounts, which Landlock forbids, so there ours takes its place.
        launch.option(
            "--sandbox",
            if request.confined { "danger-full-access" } else { "workspace-write" },
        );
        launch.option("-c", r#"approval_policy="never""#);
    }
    // A login shell resets `PATH`, and so loses the tools that the checks are run with.
    launch.option("-c", "allow_login_shell=false");
    for folder in request.writable {
        launch.option("--add-dir", folder);
    }
    launch
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub(crate) enum Event {
    #[serde(rename = "item.started")]
    ItemStarted { item: Action },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Speech },
    #[serde(rename = "turn.completed")]
    TurnCompleted { usage: Option<Counts> },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Error },
    /// A retry or a warning, which need not end the run.
    #[serde(rename = "error")]
    Error(Error),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Action {
    CommandExecution { command: String },
    FileChange { changes: Vec<Change> },
    McpToolCall { tool: String },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Speech {
    AgentMessage { text: String },
    Reasoning,
}

#[derive(Deserialize)]
pub(crate) struct Change {
    path: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Error {
    message: String,
}

#[derive(Deserialize)]
pub(crate) struct Counts {
    /// Includes the cached ones.
    input_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    /// Includes reasoning.
    output_tokens: u64,
}

pub(crate) fn read(event: Event, progress: &mut Progress) {
    match event {
        Event::ItemStarted { item } => read_action(item, progress),
        Event::ItemCompleted { item: Speech::AgentMessage { text } } => progress.said(&text),
        Event::ItemCompleted { item: Speech::Reasoning } => progress.working(),
        Event::TurnCompleted { usage } => {
            if let Some(Counts { input_tokens, cached_input_tokens: cached, output_tokens }) = usage
            {
                let input = input_tokens.saturating_sub(cached);
                progress.settle(Tokens { input, cached, output: output_tokens }, None);
            }
            progress.finished();
        }
        Event::TurnFailed { error } => progress.failed(None, error.message),
        Event::Error(Error { message }) => {
            progress.show(&message);
            // It sleeps out a limit of any length, and does not say how long that will take.
            if let Some(cause) = cause_of_retry(&message)
                && let lost @ (Ending::Limited { .. } | Ending::LoggedOut { .. }) =
                    Ending::of_error(None, cause.to_owned(), progress.now)
            {
                progress.ending = Some(lost);
            }
        }
    }
}

fn read_action(action: Action, progress: &mut Progress) {
    match action {
        Action::CommandExecution { command } => {
            // Every command is wrapped in `bash -c`.
            let inner = shlex::split(&command).and_then(|words| words.into_iter().nth(2));
            progress
                .used("run", ToolInput { command: inner.or(Some(command)), ..Default::default() });
        }
        Action::FileChange { changes } => {
            for Change { path } in changes {
                progress.used("edit", ToolInput { file: Some(path), ..Default::default() });
            }
        }
        Action::McpToolCall { tool } => progress.used(&tool, ToolInput::default()),
    }
}

/// The cause in `Reconnecting... 1/5 (cause)`.
fn cause_of_retry(message: &str) -> Option<&str> {
    message.strip_prefix("Reconnecting")?.split_once('(')?.1.strip_suffix(')')
}
