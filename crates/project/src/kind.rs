//! The types of project, and how a brief or a flag picks one.

use std::collections::HashSet;
use std::str::FromStr;

use loopgate_core::text::listed;

loopgate_core::words! {
    /// What a project makes. A brief that fits several types gets the first.
    pub enum ProjectType {
        /// A website or web application.
        WebApp = "web_app",
        /// Any other code.
        Code = "code_project",
        /// Answers, from sources.
        Research = "research",
        /// A piece of writing.
        Content = "content",
        /// Recurring work toward a metric.
        Ops = "ops",
        /// Tests of something that exists.
        Qa = "qa",
        /// Material put in order.
        KnowledgeBase = "knowledge_base",
        /// A read-only survey of systems.
        InfraAudit = "infra_audit",
        /// A routine that an assistant follows.
        AssistantWorkflow = "assistant_workflow",
    }
}

loopgate_core::words! {
    /// Where a queue's tasks run.
    pub enum QueueKind {
        /// Each in a git worktree.
        Code = "code",
        /// In the workspace.
        Standard = "standard",
    }
}

/// What may follow a keyword within one word, as in "pages" and "development".
const ENDINGS: [&str; 11] = ["", "s", "es", "d", "ed", "ing", "er", "ers", "ment", "ation", "al"];

impl ProjectType {
    /// The kind of queue that it gets.
    pub(crate) fn queue_kind(self) -> QueueKind {
        if matches!(self, Self::WebApp | Self::Code) {
            QueueKind::Code
        } else {
            QueueKind::Standard
        }
    }

    /// The type that `brief` suggests. Only whole words count, so "client" is no "cli".
    pub(crate) fn suggested_by(brief: &str) -> Option<Self> {
        let brief = brief.to_ascii_lowercase();
        let words: Vec<_> =
            brief.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let pairs = words.windows(2).filter(|pair| pair[0] == "web").map(<[_]>::concat);
        let words: HashSet<_> = words.iter().map(|word| (*word).to_owned()).chain(pairs).collect();
        let occurs =
            |keyword: &str| ENDINGS.iter().any(|end| words.contains(&format!("{keyword}{end}")));
        Self::ALL
            .iter()
            .copied()
            .find(|kind| kind.template().keywords.split_whitespace().any(occurs))
    }
}

/// A type as a person gives it: by its name, by an alias, or as `auto`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TypeChoice {
    /// The brief decides.
    #[default]
    Auto,
    /// This one.
    Given(ProjectType),
}

impl FromStr for TypeChoice {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let word = word.trim().to_lowercase();
        if word == "auto" {
            return Ok(Self::Auto);
        }
        let is_named = |kind: &&ProjectType| {
            kind.as_str() == word || kind.template().aliases.contains(&&*word)
        };
        let kind = ProjectType::ALL.iter().find(is_named).copied();
        kind.map(Self::Given)
            .ok_or_else(|| format!("expected one of: auto, {}", listed(ProjectType::ALL)))
    }
}
