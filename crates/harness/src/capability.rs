//! What a controller says that it can do, and the session in which that holds.

use loopgate_core::{Millis, Timestamp, json::Unknown, words};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::read::{or_default, strings};

const SESSION_LENGTH: Millis = Millis::minutes(30);
/// The variable that stands in for `--native-goal`.
pub const NATIVE_GOAL_VARIABLE: &str = "OSPEC_NATIVE_GOAL_CAPABILITY";

words! {
    /// A harness in which a controller runs.
    pub enum Target {
        /// Codex.
        Codex = "codex",
        /// Another harness with Codex's tools.
        Gpt = "gpt",
        /// Claude Code.
        Claude = "claude",
        /// Gemini CLI.
        Gemini = "gemini",
        /// Grok.
        Grok = "grok",
        /// OpenCode.
        Opencode = "opencode",
        /// Cursor.
        Cursor = "cursor",
        /// GitHub Copilot.
        Copilot = "copilot",
        /// A plain shell.
        Shell = "shell",
        /// Anything else.
        Generic = "generic",
    }
}

impl Target {
    /// The tool with which it starts a subagent, if it has one.
    pub fn primitive(self) -> Option<&'static str> {
        match self {
            Self::Codex | Self::Gpt => Some("spawn_agent"),
            Self::Claude => Some("Task"),
            Self::Gemini => Some("@generalist"),
            Self::Grok => Some("spawn_subagent"),
            Self::Opencode => Some("@mention"),
            Self::Cursor | Self::Copilot => Some("Agent"),
            Self::Shell | Self::Generic => None,
        }
    }
}

words! {
    /// Whether a harness has a feature.
    #[derive(Default)]
    pub enum Support {
        /// It has.
        Supported = "supported",
        /// Nobody said.
        #[default]
        Unknown = "unknown",
        /// It has not.
        Unsupported = "unsupported",
    }
}

/// What was stated about a harness, by flags or by variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// Whether its session goes on between commands.
    pub interactive: Option<bool>,
    /// Whether it starts subagents.
    pub native_subagents: Option<Support>,
    /// Whether it has a goal loop of its own.
    pub native_goal: Option<Support>,
}

/// The facts of one session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capability {
    /// The harness that they are about.
    #[serde(deserialize_with = "or_default")]
    pub target: String,
    /// Whether it has a goal loop of its own.
    #[serde(deserialize_with = "or_default")]
    pub native_loop_capability: Support,
    probe_source: Option<String>,
    fallback_mode: Option<String>,
    /// Whether its session goes on between commands.
    #[serde(deserialize_with = "or_default")]
    pub interactive: bool,
    /// Whether it starts subagents.
    #[serde(deserialize_with = "or_default")]
    pub native_subagent_capability: Support,
    /// Whether both of those hold.
    #[serde(deserialize_with = "or_default")]
    pub controller_available: bool,
    /// When they were stated, which also names the session.
    pub reported_at: Option<Timestamp>,
    /// When they stop counting.
    pub expires_at: Option<Timestamp>,
    /// What keeps the controller from running a loop.
    #[serde(deserialize_with = "strings")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    other: Unknown,
}

impl Capability {
    fn new(target: &str, flags: Facts, variables: Facts, now: Timestamp) -> Self {
        let probe_source = match (flags.native_goal, variables.native_goal) {
            (Some(_), _) => "input:nativeLoopCapability".into(),
            (None, Some(_)) => format!("env:{NATIVE_GOAL_VARIABLE}"),
            (None, None) => format!("runtime-unreported:{target}"),
        };
        let subagents = flags.native_subagents.or(variables.native_subagents);
        let mut new = Self {
            target: target.into(),
            native_loop_capability: flags.native_goal.or(variables.native_goal).unwrap_or_default(),
            probe_source: Some(probe_source),
            interactive: flags.interactive.or(variables.interactive).unwrap_or_default(),
            native_subagent_capability: subagents.unwrap_or_default(),
            reported_at: Some(now),
            expires_at: Some(now + SESSION_LENGTH),
            ..Self::default()
        };
        new.warnings = new.lack().into_iter().collect();
        new.controller_available = new.warnings.is_empty();
        let fallback = if new.controller_available { "controller-self-loop" } else { "none" };
        new.fallback_mode = Some(fallback.into());
        new
    }

    /// The first thing that the controller lacks.
    pub(crate) fn lack(&self) -> Option<String> {
        let subagents = self.native_subagent_capability;
        if !self.interactive {
            return Some("the controller's capability does not say that it is interactive".into());
        }
        (subagents != Support::Supported)
            .then(|| format!("the controller's capability for native subagents is {subagents}"))
    }

    pub(crate) fn is_current(&self, now: Timestamp) -> bool {
        self.reported_at.zip(self.expires_at).is_some_and(|(from, to)| from <= now && now < to)
    }

    fn facts(&self) -> (&str, bool, Support, Support) {
        let Self { target, interactive, native_subagent_capability, .. } = self;
        (target, *interactive, *native_subagent_capability, self.native_loop_capability)
    }
}

impl Config {
    /// The name of the controller's session, even if it has run out.
    pub fn session(&self) -> Option<Timestamp> {
        self.capability.as_ref()?.reported_at
    }

    /// Whether a session has begun and not run out.
    pub fn has_current_session(&self, now: Timestamp) -> bool {
        self.capability.as_ref().is_some_and(|capability| capability.is_current(now))
    }

    /// Gives the session its whole length again, under the same name. This revives one that ran out.
    pub fn extend_session(&mut self, now: Timestamp) {
        if let Some(capability) = &mut self.capability {
            capability.expires_at = capability.expires_at.max(Some(now + SESSION_LENGTH));
        }
    }

    /// Extends a current session with these very facts, and otherwise begins a new one.
    pub(crate) fn report(&mut self, flags: Facts, variables: Facts, now: Timestamp) {
        let mut new = Capability::new(&self.target, flags, variables, now);
        let old = self.capability.as_ref();
        if old.is_some_and(|old| old.is_current(now) && old.facts() == new.facts()) {
            return self.extend_session(now);
        }
        new.other = self.capability.take().map(|old| old.other).unwrap_or_default();
        self.capability = Some(new);
        self.native_harness_metadata = None;
    }
}
