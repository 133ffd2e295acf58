//! The host's side of a hook: what it sends, and what it makes of the reply.

use loopgate_core::json::{self, Unknown};
use serde::Deserialize;
use serde_json::json;

use crate::Host;
use crate::layout::{Layout, Moment};

loopgate_core::words! {
    /// How an agent writes a file.
    pub enum Means {
        /// With the host's tool for files.
        FileTool = "file tool",
        /// With a redirection in a command.
        Shell = "shell",
    }
}

/// A tool call as a hook receives it.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    /// The name that matchers are tried on.
    pub tool: &'static str,
    /// The hook's standard input.
    pub payload: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    decision: Option<String>,
    #[serde(default)]
    hook_specific_output: Specific,
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Specific {
    permission_decision: Option<String>,
}

impl Layout {
    /// The call that would create `file`, a plain relative path, in the working folder `cwd`.
    pub fn rehearse(&self, means: Means, cwd: &str, file: &str) -> Rehearsal {
        let line = json!({ "command": format!("echo text > {file}") });
        let write = |path: &str| json!({ "file_path": path, "content": "text\n" });
        let (tool, input) = match (means, self.host) {
            (Means::Shell, Host::Gemini) => ("run_shell_command", line),
            (Means::Shell, _) => ("Bash", line),
            (Means::FileTool, Host::Gemini) => ("write_file", write(file)),
            (Means::FileTool, Host::Codex) => {
                let patch =
                    format!("*** Begin Patch\n*** Add File: {file}\n+text\n*** End Patch\n");
                ("apply_patch", json!({ "command": patch }))
            }
            (Means::FileTool, _) => ("Write", write(&format!("{cwd}/{file}"))),
        };
        let payload = json!({
            "session_id": "rehearsal", "cwd": cwd, "hook_event_name": self.event(Moment::BeforeWrite),
            "tool_name": tool, "tool_input": input,
        });
        Rehearsal { tool, payload: payload.to_string() }
    }

    /// The payload of an event that is about no tool.
    pub fn announce(&self, moment: Moment, cwd: &str) -> String {
        json!({ "session_id": "rehearsal", "cwd": cwd, "hook_event_name": self.event(moment) })
            .to_string()
    }

    /// Whether the host stops the call when a hook ends in this way.
    pub fn is_refusal(&self, exit_code: i32, stdout: &str, stderr: &str) -> bool {
        if exit_code == 2 {
            return self.host == Host::Claude || !stderr.trim().is_empty();
        }
        let (0, Ok(reply)) = (exit_code, json::parse::<Reply>(stdout.as_bytes())) else {
            return false;
        };
        let decision = reply.decision.as_deref();
        let denies = decision == Some("block")
            || reply.hook_specific_output.permission_decision.as_deref() == Some("deny");
        let is_known = |name| matches!(name, "reason" | "systemMessage");
        match self.host {
            Host::Gemini => matches!(decision, Some("block" | "deny")),
            Host::Codex => denies && reply.other.names().all(is_known),
            Host::Claude | Host::OpenCode => denies,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_count_as_they_do_in_the_real_hosts() {
        let deny = r#""hookSpecificOutput":{"permissionDecision":"deny"}"#;
        for (exit_code, members, stderr, claude_codex_gemini) in [
            (0, r#""decision":"block","reason":"no""#, "", [true, true, true]),
            (0, deny, "", [true, true, false]),
            (0, r#""decision":"deny""#, "", [false, false, true]),
            (0, &format!(r#"{deny},"more":1"#), "", [true, false, false]),
            (0, "", "", [false, false, false]),
            (2, "", "no", [true, true, true]),
            (2, "", "", [true, false, false]),
            (1, "", "no", [false, false, false]),
        ] {
            let stdout = format!("{{{members}}}");
            let judge = |host| Layout::of(host).unwrap().is_refusal(exit_code, &stdout, stderr);
            assert_eq!([Host::Claude, Host::Codex, Host::Gemini].map(judge), claude_codex_gemini);
        }
    }
}
