//! What Claude Code, Codex and Gemini CLI send to a hook, and the refusal that all three obey.

use loopgate_core::json::{self, JsonError, Opaque};
use serde::{Deserialize, Serialize};

/// The members that every hook event has.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    /// The folder that the agent works in.
    pub cwd: Option<String>,
    /// Set for a subagent, on the hosts that tell.
    pub agent_id: Option<String>,
    /// The conversation.
    pub session_id: Option<String>,
    /// Whether a stop hook has already kept the agent running.
    pub stop_hook_active: Option<bool>,
    /// Such as `PreToolUse` or `AfterAgent`.
    pub hook_event_name: Option<String>,
}

/// A tool that is about to be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// The host's name for it.
    pub tool: String,
    /// What it is asked to do.
    pub action: Action,
    /// The folder that the call names for itself, if any.
    pub folder: Option<String>,
}

/// What a tool call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Creates, changes or removes these files.
    Write(Vec<String>),
    /// Runs this shell line.
    Shell(String),
    /// Nothing that is known to write.
    Other,
}

/// Why a tool call cannot be understood.
#[derive(Debug, thiserror::Error)]
pub enum BadCall {
    /// It is not an event.
    #[error("the event cannot be read: {0}")]
    Json(#[from] JsonError),
    /// It lacks what the tool works on.
    #[error("the call of {0} has no {1} that can be read")]
    Missing(String, &'static str),
}

#[derive(Deserialize)]
struct Payload {
    tool_name: String,
    tool_input: Option<Input>,
}

/// Other tools use the same names for values of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    file_path: Option<Opaque>,
    notebook_path: Option<Opaque>,
    path: Option<Opaque>,
    command: Option<Opaque>,
    cmd: Option<Opaque>,
    input: Option<Opaque>,
    patch: Option<Opaque>,
    workdir: Option<Opaque>,
    dir_path: Option<Opaque>,
}

fn typed<T: serde::de::DeserializeOwned>(value: Option<&Opaque>) -> Option<T> {
    serde_json::from_value(serde_json::to_value(value?).ok()?).ok()
}

/// The names by which a list of tools may mean `tool`, besides its own.
fn aliases(tool: &str) -> &'static [&'static str] {
    match tool {
        "apply_patch" => &["Edit", "Write"],
        "write_file" => &["Write"],
        "replace" => &["Edit"],
        "read_file" | "read_many_files" => &["Read"],
        "run_shell_command" | "exec_command" | "functions.exec_command" | "shell" => &["Bash"],
        "Agent" | "Task" | "spawn_agent" => &["Agent", "Task"],
        _ => &[],
    }
}

impl ToolCall {
    /// Reads a pre-tool event.
    pub fn parse(event: &[u8]) -> Result<Self, BadCall> {
        let Payload { tool_name: tool, tool_input } = json::parse(event)?;
        let input = tool_input.unwrap_or_default();
        let text = |values: &[&Option<Opaque>]| {
            values.iter().find_map(|value| typed::<String>(value.as_ref()))
        };
        let missing = |what| BadCall::Missing(tool.clone(), what);
        let action = match tool.as_str() {
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "write_file" | "replace" => {
                let path = text(&[&input.file_path, &input.notebook_path, &input.path]);
                Action::Write(vec![
                    path.filter(|path| !path.is_empty()).ok_or_else(|| missing("path"))?,
                ])
            }
            "apply_patch" => {
                let patch = text(&[&input.command, &input.input, &input.patch]);
                Action::Write(
                    patch.as_deref().and_then(patched_files).ok_or_else(|| missing("patch"))?,
                )
            }
            "Monitor" if input.command.is_none() => Action::Other,
            name if matches!(name, "Bash" | "PowerShell" | "Monitor")
                || aliases(name) == ["Bash"] =>
            {
                let words = typed::<Vec<String>>(input.command.as_ref());
                let joined =
                    words.and_then(|words| shlex::try_join(words.iter().map(String::as_str)).ok());
                Action::Shell(
                    text(&[&input.command, &input.cmd])
                        .or(joined)
                        .ok_or_else(|| missing("command"))?,
                )
            }
            _ => Action::Other,
        };
        Ok(Self { folder: text(&[&input.workdir, &input.dir_path]), tool, action })
    }

    /// Whether `name`, on this or another host, is this tool.
    pub fn is_called(&self, name: &str) -> bool {
        self.tool == name || aliases(&self.tool).contains(&name)
    }
}

/// Every path in a Codex patch, both ends of a move included, unless it is no patch.
pub fn patched_files(patch: &str) -> Option<Vec<String>> {
    const MARKERS: [&str; 4] =
        ["*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"];
    let lines = || patch.lines().map(str::trim);
    let path = |line: &str| {
        Some(MARKERS.iter().find_map(|marker| line.strip_prefix(marker))?.trim().to_owned())
    };
    let paths: Vec<_> = lines().filter_map(path).collect();
    let is_whole =
        ["*** Begin Patch", "*** End Patch"].iter().all(|end| lines().any(|line| line == *end));
    (is_whole && !paths.is_empty() && !paths.iter().any(String::is_empty)).then_some(paths)
}

/// The answer that stops a tool call. Codex runs the call if the answer has any other member.
pub fn refusal(reason: &str) -> impl Serialize {
    serde_json::json!({
        "decision": "block",
        "reason": reason,
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        },
    })
}
