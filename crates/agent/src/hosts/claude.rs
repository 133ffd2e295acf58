//! Claude Code: `dontAsk` mode, in which whatever no rule allows is refused.

use std::{collections::BTreeMap, ops::Add};

use loopgate_core::{Millis, Timestamp};
use serde::Deserialize;
use serde_json::json;

use crate::permit::{Permit, permits_for};
use crate::progress::{Progress, ToolInput};
use crate::{Ending, Launch, Request, Role, Tokens, Usd};

/// A longer pause before a retry is better spent by the caller, who can show it and be stopped.
const MAX_RETRY_DELAY: Millis = Millis::seconds(30);

pub(crate) fn launch(request: &Request) -> Launch {
    let mut launch = Launch::new(&["--print", "--output-format", "stream-json", "--verbose"]);
    if !request.chooses(&["--permission-mode", "--dangerously-skip-permissions"]) {
        launch.option("--permission-mode", "dontAsk");
    }
    allow(&mut launch, request);
    for folder in request.writable {
        launch.option("--add-dir", folder);
    }
    if let Some(cost) = request.max_cost {
        // It refuses zero.
        launch.option("--max-budget-usd", f64::from(cost).max(1e-6).to_string());
    }
    // Otherwise one `cd` narrows `./**` to that folder for the rest of the run.
    launch.variable("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "1");
    // The default of ten hides a limit for three minutes.
    launch.variable("CLAUDE_CODE_MAX_RETRIES", "4");
    // With a subagent in the background, it prints a `result` and then goes on working.
    launch.variable("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    launch
}

/// `--allowedTools` splits a rule at a comma or a space that follows a parenthesis, so a settings
/// file is better. But of two `--settings` only the last counts, which would be the user's.
fn allow(launch: &mut Launch, request: &Request) {
    let mut rules = rules(request);
    if !request.chooses(&["--settings"]) {
        let settings = json!({ "permissions": { "allow": rules } }).to_string();
        let settings = launch.file(request.scratch.join("claude-settings.json"), settings);
        return launch.option("--settings", settings);
    }
    rules.retain(|rule| rule.matches(')').count() == 1);
    launch.args.push(format!("--allowedTools={}", rules.join(",")).into());
}

fn rules(request: &Request) -> Vec<String> {
    let mut rules = Vec::new();
    if request.role == Role::Worker {
        rules.push(rule("Edit", "./**"));
        for folder in request.writable {
            let folder = escape(&folder.to_string_lossy(), r"\*?[]");
            rules.push(rule("Edit", &format!("/{folder}/**")));
        }
    }
    rules.extend(permits_for(request).iter().map(|permit| match permit {
        Permit::Exact(text) if !text.contains('*') => rule("Bash", text),
        // A star can be escaped only in a rule that also has a wildcard.
        Permit::Exact(text) | Permit::Prefix(text) => {
            rule("Bash", &format!("{} *", escape(text, r"\*")))
        }
    }));
    rules
}

fn rule(tool: &str, pattern: &str) -> String {
    format!("{tool}({})", escape(pattern, r"\()"))
}

fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event {
    System(System),
    Assistant {
        message: Message,
        error: Option<String>,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    Result(Outcome),
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(crate) enum System {
    ApiRetry { attempt: u32, retry_delay_ms: Millis, error_status: Option<u16>, error: String },
    PermissionDenied { tool_name: String },
}

#[derive(Deserialize)]
pub(crate) struct Message {
    id: Option<String>,
    content: Vec<Block>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: ToolInput,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RateLimit {
    status: String,
    /// In seconds since 1970.
    resets_at: Option<i64>,
}

#[derive(Deserialize)]
pub(crate) struct Outcome {
    /// This is `success` even after an error of the API.
    subtype: String,
    is_error: bool,
    api_error_status: Option<u16>,
    result: Option<String>,
    #[serde(default)]
    errors: Vec<String>,
    total_cost_usd: Option<Usd>,
    /// Unlike `usage`, this includes subagents.
    #[serde(rename = "modelUsage")]
    model_usage: Option<BTreeMap<String, Counts>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    #[serde(alias = "inputTokens")]
    input_tokens: u64,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: u64,
}

impl From<Counts> for Tokens {
    fn from(counts: Counts) -> Self {
        let written = counts.cache_creation_input_tokens.unwrap_or(0);
        Self {
            input: counts.input_tokens.saturating_add(written),
            cached: counts.cache_read_input_tokens.unwrap_or(0),
            output: counts.output_tokens,
        }
    }
}

pub(crate) fn read(event: Event, progress: &mut Progress) {
    match event {
        Event::System(System::ApiRetry { attempt, retry_delay_ms: delay, error_status, error }) => {
            progress.show(&format!("retry in {delay}: {error}"));
            match error_status {
                // The first retry comes with a refreshed token.
                Some(401) if attempt > 1 => progress.failed(error_status, error),
                Some(429) if delay > MAX_RETRY_DELAY => {
                    let resets_at = Some(progress.now + delay);
                    progress.ending = Some(Ending::Limited { resets_at, message: error });
                }
                _ => {}
            }
        }
        Event::System(System::PermissionDenied { tool_name }) => {
            progress.show(&format!("refused: {tool_name}"));
        }
        // The host's own error in the shape of a message. The result repeats it.
        Event::Assistant { error: Some(_), .. } => {}
        Event::Assistant { message, error: None } => read_message(message, progress),
        // This alone ends nothing, because paid extra usage can take over.
        Event::RateLimit { rate_limit_info: RateLimit { status, resets_at } } => {
            progress.resets_at = (resets_at.filter(|_| status == "rejected"))
                .map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1000)));
        }
        Event::Result(outcome) => read_outcome(outcome, progress),
    }
}

fn read_message(message: Message, progress: &mut Progress) {
    progress.working();
    // Each block of a reply comes as an event of its own, with the usage of the whole reply.
    if let Some((id, counts)) = message.id.zip(message.usage) {
        progress.count(id, counts.into(), None);
    }
    for block in message.content {
        match block {
            Block::Text { text } => progress.said(&text),
            Block::ToolUse { name, input } => progress.used(&name, input),
            Block::Other => {}
        }
    }
}

fn read_outcome(outcome: Outcome, progress: &mut Progress) {
    if let Some(models) = outcome.model_usage {
        let tokens = models.into_values().map(Tokens::from).fold(Tokens::default(), Add::add);
        progress.settle(tokens, outcome.total_cost_usd);
    }
    let message = outcome.result.unwrap_or_else(|| outcome.errors.join("\n"));
    progress.ending = Some(match outcome.subtype.as_str() {
        "success" if outcome.is_error => return progress.failed(outcome.api_error_status, message),
        "success" => Ending::Finished { message },
        "error_during_execution" => Ending::Cut { message },
        _ => Ending::Failed { message },
    });
}
