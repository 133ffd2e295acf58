//! Gemini CLI: `auto_edit` mode, which has no shell, and a policy that adds the checks.

use loopgate_core::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::permit::{Permit, permits_for};
use crate::progress::{Progress, ToolInput};
use crate::{Ending, Launch, Request, Role, Tokens};

/// `auto_edit` allows this tool too. Any rule of the user's with a priority outranks this one.
const NO_FETCHING: &str = r#"[[rule]]
toolName = "web_fetch"
decision = "deny"
priority = 0
"#;

pub(crate) fn launch(request: &Request) -> Launch {
    let mut launch = Launch::new(&["--output-format", "stream-json"]);
    let mut policy: String = permits_for(request).iter().map(rule).collect();
    if !request.chooses(&["--approval-mode", "--yolo", "-y"]) {
        let mode = match request.role {
            Role::Worker => "auto_edit",
            Role::Reviewer => "default",
        };
        launch.option("--approval-mode", mode);
        policy += NO_FETCHING;
    }
    let policy = launch.file(request.scratch.join("gemini-policy.toml"), policy);
    launch.option("--policy", policy);
    // Naming any policy turns off the user's own, unless they are named too.
    launch.option("--policy", "~/.gemini/policies");
    // It would take a path with a comma for two other folders.
    for folder in request.writable.iter().filter(|path| !path.to_string_lossy().contains(',')) {
        launch.option("--include-directories", folder);
    }
    // It refuses to start in a folder that it has not been told to trust, as a new worktree is.
    launch.variable("GEMINI_CLI_TRUST_WORKSPACE", "true");
    launch
}

fn rule(permit: &Permit) -> String {
    let (Permit::Exact(text) | Permit::Prefix(text)) = permit;
    let is_exact = matches!(permit, Permit::Exact(_));
    let end = if is_exact { r#"""# } else { r#"[ "]"# };
    // The pattern is matched against the command as a JSON string, from after its opening quote.
    let quoted = json!(text).to_string();
    let pattern = regex_lite::escape(&quoted[1..quoted.len() - 1]) + end;
    // A JSON string is a TOML string too, and of the one kind that its parser always gets right.
    format!(
        r#"[[rule]]
toolName = "run_shell_command"
commandRegex = {}
allowRedirection = true
allowCommandSubstitution = {is_exact}
decision = "allow"
priority = 100
"#,
        json!(pattern)
    )
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event {
    Message(Message),
    ToolUse { tool_name: String, parameters: ToolInput },
    Error(Error),
    Result { status: String, error: Option<Error>, stats: Option<Counts> },
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(crate) enum Message {
    Assistant { content: String },
}

#[derive(Deserialize)]
pub(crate) struct Error {
    message: String,
}

#[derive(Deserialize)]
pub(crate) struct Counts {
    /// Includes the model's thoughts, which `output_tokens` leaves out.
    total_tokens: u64,
    /// Includes the cached ones.
    input_tokens: u64,
    #[serde(default)]
    cached: u64,
}

pub(crate) fn read(event: Event, progress: &mut Progress) {
    match event {
        Event::Message(Message::Assistant { content }) => progress.saying(&content),
        Event::ToolUse { tool_name, parameters } => progress.used(&tool_name, parameters),
        Event::Error(Error { message }) => progress.show(&message),
        Event::Result { status, error, stats } => {
            if let Some(Counts { total_tokens, input_tokens, cached }) = stats {
                let input = input_tokens.saturating_sub(cached);
                let output = total_tokens.saturating_sub(input_tokens);
                progress.settle(Tokens { input, cached, output }, None);
            }
            if status == "success" {
                progress.finished();
            } else {
                progress.failed(None, error.map_or(status, |error| error.message));
            }
        }
    }
}

/// Its events leave out the HTTP status of an error, but it exits with that status modulo 256.
pub(crate) fn exited(exit_code: i32, message: String, now: Timestamp) -> Ending {
    const NO_LOGIN: i32 = 41;
    const BAD_INPUT: i32 = 42;
    const BAD_CONFIG: i32 = 52;
    const TURN_LIMIT: i32 = 53;
    const UNTRUSTED: i32 = 55;
    match exit_code {
        NO_LOGIN => Ending::LoggedOut { message },
        BAD_INPUT | BAD_CONFIG | TURN_LIMIT | UNTRUSTED => Ending::Failed { message },
        // Lower codes stand for signals.
        144..=255 => Ending::of_error(u16::try_from(exit_code + 256).ok(), message, now),
        _ => Ending::Cut { message },
    }
}
