//! Where each host looks for hooks and skills, and what it calls its events.

use loopgate_core::Millis;

use crate::Host;

/// When a hook runs, whatever a host calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A session starts or resumes.
    SessionStart,
    /// A tool is about to write a file or run a command.
    BeforeWrite,
    /// A subagent starts.
    SubagentStart,
    /// A subagent wants to stop.
    SubagentStop,
    /// The agent wants to stop.
    Stop,
}

/// What a linked worktree must hold, for a session that starts in it to run the project's hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeNeeds {
    /// The host finds the main checkout's settings by itself.
    Nothing,
    /// [`Layout::folder`], which may be empty.
    Folder,
    /// The settings themselves.
    Settings,
}

/// The places and words of a host whose hooks are commands.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The host.
    pub host: Host,
    /// Its folder in a project. The user's is the first of [`Host::state_paths`].
    pub folder: &'static str,
    /// The file for hooks in a project's folder.
    pub project_hooks: &'static str,
    /// The file for hooks in the user's folder.
    pub user_hooks: &'static str,
    /// The files in a project's folder that can turn hooks off, weakest first. The user's folder
    /// has the first of them, which is weaker still.
    pub switches: &'static [&'static str],
    /// The folder that holds `skills`, in a project or in the home, if it is not the host's own.
    pub shared_folder: Option<&'static str>,
    /// Whether its JSON may hold comments.
    pub allows_comments: bool,
    /// What a linked worktree needs.
    pub worktree_needs: WorktreeNeeds,
    writers: &'static str,
}

impl Layout {
    /// `None` for OpenCode, whose hooks are JavaScript plugins.
    pub const fn of(host: Host) -> Option<Self> {
        Some(match host {
            Host::Claude => Self {
                host,
                folder: ".claude",
                // Of the main checkout's two files, only this one is read in a linked worktree.
                project_hooks: "settings.local.json",
                user_hooks: "settings.json",
                switches: &["settings.json", "settings.local.json"],
                shared_folder: None,
                allows_comments: false,
                worktree_needs: WorktreeNeeds::Nothing,
                writers: "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor",
            },
            Host::Codex => Self {
                host,
                folder: ".codex",
                project_hooks: "hooks.json",
                user_hooks: "hooks.json",
                switches: &["config.toml"],
                shared_folder: Some(".agents"),
                allows_comments: false,
                worktree_needs: WorktreeNeeds::Folder,
                writers: "^(apply_patch|Bash)$",
            },
            Host::Gemini => Self {
                host,
                folder: ".gemini",
                project_hooks: "settings.json",
                user_hooks: "settings.json",
                switches: &["settings.json"],
                shared_folder: None,
                allows_comments: true,
                worktree_needs: WorktreeNeeds::Settings,
                writers: "^(write_file|replace|run_shell_command)$",
            },
            Host::OpenCode => return None,
        })
    }

    /// The host's name for a moment, if it has such an event.
    pub fn event(&self, moment: Moment) -> Option<&'static str> {
        let is_gemini = self.host == Host::Gemini;
        match moment {
            Moment::SessionStart => Some("SessionStart"),
            Moment::BeforeWrite => Some(if is_gemini { "BeforeTool" } else { "PreToolUse" }),
            Moment::SubagentStart => (!is_gemini).then_some("SubagentStart"),
            Moment::SubagentStop => (!is_gemini).then_some("SubagentStop"),
            Moment::Stop => Some(if is_gemini { "AfterAgent" } else { "Stop" }),
        }
    }

    /// The `matcher` that narrows the event to the moment, if it needs one.
    pub fn matcher(&self, moment: Moment) -> Option<&'static str> {
        (moment == Moment::BeforeWrite).then_some(self.writers)
    }

    /// The unit of a hook's `timeout`.
    pub fn timeout_unit(&self) -> Millis {
        Millis(if self.host == Host::Gemini { 1 } else { 1000 })
    }

    /// Whether the host runs a hook with this `matcher` before `tool`.
    pub fn selects(&self, matcher: &str, tool: &str) -> bool {
        let is_names = matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_|".contains(c));
        let selects = |tool: &str| match matcher {
            "" | "*" => true,
            _ if is_names && self.host == Host::Claude => matcher.split('|').any(|n| n == tool),
            _ => regex_lite::Regex::new(matcher).is_ok_and(|pattern| pattern.is_match(tool)),
        };
        selects(tool) || tool == "apply_patch" && ["Edit", "Write"].into_iter().any(selects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matchers_are_read_as_each_host_reads_them() {
        for (host, matcher, tool, selected) in [
            (Host::Claude, "Edit|Bash", "NotebookEdit", false),
            (Host::Claude, ".*Edit", "NotebookEdit", true),
            (Host::Claude, "*", "Bash", true),
            (Host::Codex, "Write", "apply_patch", true),
            (Host::Gemini, "write", "write_file", true),
            (Host::Gemini, "(", "write_file", false),
        ] {
            assert_eq!(Layout::of(host).unwrap().selects(matcher, tool), selected, "{matcher}");
        }
    }
}
