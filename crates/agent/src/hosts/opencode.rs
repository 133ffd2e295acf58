//! OpenCode: rules that take away the shell that it has by default, but for the checks.

use std::collections::BTreeMap;

use loopgate_core::Millis;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::permit::{Permit, permits_for};
use crate::progress::{Progress, ToolInput};
use crate::{Ending, Launch, Request, Role, Tokens, Usd};

pub(crate) fn launch(request: &Request) -> Launch {
    let mut launch = Launch::new(&["run", "--format", "json"]);
    if request.chooses(&["--auto"]) {
        return launch;
    }
    let commands = permits_for(request).into_iter().map(|permit| match permit {
        Permit::Exact(text) => literal(&text),
        Permit::Prefix(text) => literal(&text) + " *",
    });
    let folders = request.writable.iter().map(|folder| literal(&folder.to_string_lossy()) + "/*");
    let mut permissions =
        json!({ "bash": only(commands), "external_directory": only(folders), "webfetch": "deny" });
    if request.role == Role::Reviewer {
        permissions["edit"] = "deny".into();
    }
    launch.variable("OPENCODE_PERMISSION", permissions.to_string());
    launch
}

/// The last rule that matches wins. A denial lets the run go on, where a question would end it.
fn only(patterns: impl Iterator<Item = String>) -> Map<String, Value> {
    let allowed = patterns.map(|pattern| (pattern, "allow".into()));
    [("*".to_owned(), "deny".into())].into_iter().chain(allowed).collect()
}

/// Patterns have no escapes, so the closest match for a star is any one character.
fn literal(text: &str) -> String {
    text.replace('*', "?")
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event {
    StepStart,
    Text { part: Text },
    ToolUse { part: Tool },
    StepFinish { part: Step },
    Error { error: Error },
}

#[derive(Deserialize)]
pub(crate) struct Text {
    text: String,
}

#[derive(Deserialize)]
pub(crate) struct Tool {
    tool: String,
    state: ToolState,
}

#[derive(Deserialize)]
struct ToolState {
    input: ToolInput,
}

#[derive(Deserialize)]
pub(crate) struct Step {
    id: String,
    reason: String,
    tokens: Counts,
    cost: Option<Usd>,
}

/// No token is in two of these.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: Cache,
}

#[derive(Default, Deserialize)]
struct Cache {
    read: u64,
    write: u64,
}

#[derive(Deserialize)]
pub(crate) struct Error {
    name: String,
    #[serde(default)]
    data: ErrorData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ErrorData {
    message: Option<String>,
    status_code: Option<u16>,
    response_headers: BTreeMap<String, String>,
}

pub(crate) fn read(event: Event, progress: &mut Progress) {
    match event {
        Event::StepStart => progress.working(),
        Event::Text { part } => progress.said(&part.text),
        Event::ToolUse { part } => progress.used(&part.tool, part.state.input),
        Event::StepFinish { part: Step { id, reason, tokens, cost } } => {
            let tokens = Tokens {
                input: tokens.input.saturating_add(tokens.cache.write),
                cached: tokens.cache.read,
                output: tokens.output.saturating_add(tokens.reasoning),
            };
            progress.count(id, tokens, cost);
            if reason == "stop" {
                progress.finished();
            }
        }
        Event::Error { error: Error { name, data } } => {
            let message = data.message.unwrap_or_else(|| name.clone());
            if name == "ProviderAuthError" {
                progress.ending = Some(Ending::LoggedOut { message });
            } else {
                let wait = data.response_headers.get("retry-after").and_then(|s| s.parse().ok());
                progress.resets_at = wait.map(|seconds| progress.now + Millis::seconds(seconds));
                progress.failed(data.status_code, message);
            }
        }
    }
}
