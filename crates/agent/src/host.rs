//! The agents that can be run, and the facts about each.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

loopgate_core::words! {
    /// A coding agent's command-line program.
    pub enum Host {
        /// Anthropic's Claude Code.
        Claude = "claude",
        /// OpenAI's Codex.
        Codex = "codex",
        /// Google's Gemini CLI.
        Gemini = "gemini",
        /// OpenCode.
        OpenCode = "opencode",
    }
}

struct Facts {
    title: &'static str,
    tested_version: &'static str,
    login_hint: &'static str,
    reports_cost: bool,
    state: &'static [Place],
}

/// A path under the folder that a variable names, or else under a default in the user's home.
struct Place {
    variable: &'static str,
    default: &'static str,
    name: &'static str,
}

const fn place(variable: &'static str, default: &'static str, name: &'static str) -> Place {
    Place { variable, default, name }
}

impl Host {
    const fn facts(self) -> Facts {
        match self {
            Self::Claude => Facts {
                title: "Claude Code",
                tested_version: "2.1.358",
                login_hint: "Run `claude auth login`, or set ANTHROPIC_API_KEY.",
                reports_cost: true,
                state: &const {
                    [
                        place("CLAUDE_CONFIG_DIR", ".claude", ""),
                        place("CLAUDE_CONFIG_DIR", "", ".claude.json"),
                        place("XDG_CACHE_HOME", ".cache", "claude-cli-nodejs"),
                        place("XDG_STATE_HOME", ".local/state", "claude"),
                    ]
                },
            },
            Self::Codex => Facts {
                title: "Codex",
                tested_version: "0.177.4",
                login_hint: "Run `codex login`, or set CODEX_API_KEY.",
                reports_cost: false,
                state: &const { [place("CODEX_HOME", ".codex", "")] },
            },
            Self::Gemini => Facts {
                title: "Gemini CLI",
                tested_version: "0.72.0",
                login_hint: "Run `gemini` and sign in, or set GEMINI_API_KEY.",
                reports_cost: false,
                state: &const { [place("GEMINI_CLI_HOME", "", ".gemini")] },
            },
            Self::OpenCode => Facts {
                title: "OpenCode",
                tested_version: "1.19.5",
                login_hint: "Run `opencode auth login`, or set your provider's API key.",
                reports_cost: true,
                state: &const {
                    [
                        place("XDG_CONFIG_HOME", ".config", "opencode"),
                        place("XDG_DATA_HOME", ".local/share", "opencode"),
                        place("XDG_STATE_HOME", ".local/state", "opencode"),
                        place("XDG_CACHE_HOME", ".cache", "opencode"),
                    ]
                },
            },
        }
    }

    /// The name to look for on `PATH`.
    pub const fn program(self) -> &'static str {
        self.as_str()
    }

    /// The name that its makers give it.
    pub const fn title(self) -> &'static str {
        self.facts().title
    }

    /// The version that `cargo xtask hosts` runs.
    pub const fn tested_version(self) -> &'static str {
        self.facts().tested_version
    }

    /// A sentence on how to log in.
    pub const fn login_hint(self) -> &'static str {
        self.facts().login_hint
    }

    /// Whether it puts a price on its tokens. OpenCode does so only for models that it knows.
    pub const fn reports_cost(self) -> bool {
        self.facts().reports_cost
    }

    /// Where it keeps its own state, given a way to read environment variables.
    ///
    /// They may not exist yet. One that ends in `.json` is a file, and the others are folders.
    pub fn state_paths(self, home: &Path, var: &dyn Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
        let locate = |place: &Place| {
            let chosen = var(place.variable).map(PathBuf::from).filter(|path| path.is_absolute());
            let path = chosen.unwrap_or_else(|| home.join(place.default)).join(place.name);
            path.components().collect::<PathBuf>()
        };
        self.facts().state.iter().map(locate).filter(|path| !home.starts_with(path)).collect()
    }

    /// The version in what a host prints for `--version`.
    pub fn version_in(output: &str) -> Option<String> {
        let is_version = |word: &&str| {
            let release = word.split(['-', '+']).next().unwrap_or_default();
            release.contains('.') && release.split('.').all(|part| part.parse::<u64>().is_ok())
        };
        let mut words = output.split_whitespace().map(|word| word.trim_start_matches('v'));
        words.find(is_version).map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found() {
        for (output, version) in [
            ("2.1.358 (Claude Code)\n", Some("2.1.358")),
            ("codex-cli 0.177.4\n", Some("0.177.4")),
            ("v0.73.0-preview.1", Some("0.73.0-preview.1")),
            ("Error 127. Not found.", None),
        ] {
            assert_eq!(Host::version_in(output).as_deref(), version);
        }
    }

    #[test]
    fn state_follows_variables_but_never_covers_the_home() {
        let paths = |host: Host, value: &str| {
            host.state_paths(Path::new("/home/me"), &|_| Some(value.into()))
        };
        assert_eq!(paths(Host::Codex, ""), [Path::new("/home/me/.codex")]);
        assert_eq!(paths(Host::Codex, "/srv/codex"), [Path::new("/srv/codex")]);
        assert_eq!(paths(Host::Gemini, "/srv"), [Path::new("/srv/.gemini")]);
        assert!(paths(Host::Codex, "/home/me").is_empty());
    }
}
