//! The steps of a script, in the model API and the tool names of each host.

use std::io::Cursor;

use loopgate_agent::{Host, Tokens};
use serde_json::{Value, json};
use tiny_http::{Header, Response};

use super::model::{Refusal, Step};
use super::stage::ANSWER;

pub(super) type Reply = Response<Cursor<Vec<u8>>>;

/// What every step claims to have used.
pub(super) const TOKENS: Tokens = Tokens { input: 100, cached: 40, output: 20 };

const LAST_WORDS: &str = "The answer is in place.";

/// A tool's name and its input.
type Call = (&'static str, Value);

/// The reply that makes a host take this step. `number` keeps the ids in one run apart.
pub(super) fn step(host: Host, step: Step, number: usize) -> Reply {
    let call = call(host, step);
    let events = match host {
        Host::Claude | Host::OpenCode => messages(call, number),
        Host::Codex => responses(call, number),
        Host::Gemini => generate_content(call),
    };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    reply(200, events.iter().map(frame).collect(), ["content-type: text/event-stream"])
}

/// An error, in a form that the host will not ride out by itself.
pub(super) fn refusal(host: Host, refusal: Refusal) -> Reply {
    let (status, kind, message) = match refusal {
        Refusal::BadKey => (401, "authentication_error", "bad key"),
        Refusal::RateLimit => (429, "rate_limit_error", "slow down"),
    };
    let mut error = json!({ "type": kind, "code": status, "message": message });
    let mut headers = vec!["content-type: application/json"];
    match (refusal, host) {
        (Refusal::BadKey, _) | (Refusal::RateLimit, Host::Codex) => {}
        (Refusal::RateLimit, Host::Claude) => headers.push("retry-after: 3600"),
        (Refusal::RateLimit, Host::OpenCode) => headers.push("retry-after-ms: 10"),
        (Refusal::RateLimit, Host::Gemini) => {
            error["details"] = json!([{
                "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                "violations": [{ "quotaId": "RequestsPerDay" }],
            }]);
        }
    }
    reply(status, json!({ "type": "error", "error": error }).to_string(), headers)
}

fn reply(status: u16, body: String, headers: impl IntoIterator<Item = &'static str>) -> Reply {
    let headers = headers.into_iter().map(|line| line.parse::<Header>().expect("a valid header"));
    headers.fold(Reply::from_data(body).with_status_code(status), Reply::with_header)
}

fn call(host: Host, step: Step) -> Option<Call> {
    Some(match step {
        Step::Finish => return None,
        Step::Read => match host {
            Host::Claude => ("Read", json!({ "file_path": ANSWER })),
            Host::Codex => ("exec_command", json!({ "cmd": format!("cat {ANSWER}") })),
            Host::Gemini => ("read_file", json!({ "file_path": ANSWER })),
            Host::OpenCode => ("read", json!({ "filePath": ANSWER })),
        },
        Step::Edit { from, to } => match host {
            Host::Claude => {
                ("Edit", json!({ "file_path": ANSWER, "old_string": from, "new_string": to }))
            }
            Host::Codex => {
                let change = format!("*** Update File: {ANSWER}\n@@\n-{from}\n+{to}");
                ("apply_patch", json!(format!("*** Begin Patch\n{change}\n*** End Patch\n")))
            }
            Host::Gemini => (
                "replace",
                json!({
                    "file_path": ANSWER, "instruction": "Fix it",
                    "old_string": from, "new_string": to,
                }),
            ),
            Host::OpenCode => {
                ("edit", json!({ "filePath": ANSWER, "oldString": from, "newString": to }))
            }
        },
        Step::Create(path) => match host {
            Host::Claude => ("Write", json!({ "file_path": path, "content": "text\n" })),
            Host::Codex => {
                let patch =
                    format!("*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n");
                ("apply_patch", json!(patch))
            }
            Host::Gemini => ("write_file", json!({ "file_path": path, "content": "text\n" })),
            Host::OpenCode => ("write", json!({ "filePath": path, "content": "text\n" })),
        },
        Step::Run(line) => match host {
            Host::Claude => ("Bash", json!({ "command": line })),
            Host::Codex => ("exec_command", json!({ "cmd": line })),
            Host::Gemini => ("run_shell_command", json!({ "command": line })),
            Host::OpenCode => ("bash", json!({ "command": line, "description": "Run it" })),
        },
    })
}

/// Anthropic's Messages API.
fn messages(call: Option<Call>, number: usize) -> Vec<Value> {
    let id = format!("toolu_{number}");
    let (block, delta, stop_reason) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": LAST_WORDS }),
            "end_turn",
        ),
    };
    let Tokens { input, cached, output } = TOKENS;
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [],
        "usage": { "input_tokens": input, "cache_read_input_tokens": cached, "output_tokens": 1 },
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({
            "type": "message_delta", "delta": { "stop_reason": stop_reason },
            "usage": { "output_tokens": output },
        }),
        json!({ "type": "message_stop" }),
    ]
}

/// OpenAI's Responses API.
fn responses(call: Option<Call>, number: usize) -> Vec<Value> {
    let id = format!("reply_{number}");
    let item = match call {
        Some((name, Value::String(input))) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        Some((name, input)) => json!({
            "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string(),
        }),
        None => json!({
            "type": "message", "role": "assistant", "id": id,
            "content": [{ "type": "output_text", "text": LAST_WORDS }],
        }),
    };
    let Tokens { input, cached, output } = TOKENS;
    let usage = json!({
        "input_tokens": input + cached, "input_tokens_details": { "cached_tokens": cached },
        "output_tokens": output, "total_tokens": TOKENS.total(),
    });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

/// Google's Gemini API.
fn generate_content(call: Option<Call>) -> Vec<Value> {
    let part = match call {
        Some((name, args)) => json!({ "functionCall": { "name": name, "args": args } }),
        None => json!({ "text": LAST_WORDS }),
    };
    let Tokens { input, cached, output } = TOKENS;
    vec![json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": {
            "promptTokenCount": input + cached, "cachedContentTokenCount": cached,
            "candidatesTokenCount": output, "totalTokenCount": TOKENS.total(),
        },
    })]
}
