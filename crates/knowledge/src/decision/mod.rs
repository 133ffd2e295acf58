//! What was decided and why, and which decisions bear on a piece of work.

mod record;
mod write;

use std::{cmp::Reverse, collections::BTreeSet};

use loopgate_core::json::Unknown;
use loopgate_scope::Patterns;
use serde::{Deserialize, Serialize};
use serde_with::DefaultOnNull;

pub use write::{
    Shown, accept_decision, record_decision, record_successor, show_decision, supersede_decision,
};

use crate::{Error, Index, Result};

const PROPOSED: &str = "proposed";
const ACCEPTED: &str = "accepted";
const SUPERSEDED_BY: &str = "superseded-by-";
const MAX_RECALLED: usize = 5;
/// Shorter words are too common to show that two texts are about the same thing.
const MIN_WORD_LEN: usize = 5;

/// A decision's row in the index.
#[serde_with::apply(_ => #[serde_as(as = "DefaultOnNull")])]
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    /// Such as `0001`.
    pub id: String,
    /// Its name.
    pub title: String,
    /// `proposed`, `accepted` or `superseded-by-<id>`.
    pub status: String,
    /// The day on which it was recorded.
    pub date: String,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// Patterns of the files that it is about, without governing them.
    pub context_files: Vec<String>,
    /// What it is tied to.
    pub links: Links,
    /// Its Markdown, from the knowledge folder.
    pub file: String,
    /// The decision that it supersedes on being accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

/// What a decision is tied to.
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Links {
    #[serde(skip_serializing_if = "Option::is_none")]
    requirement: Option<String>,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    modules: Vec<String>,
    #[serde(flatten)]
    other: Unknown,
}

/// A decision that has no id yet.
#[derive(Clone, Debug, Default)]
pub struct NewDecision {
    /// Its name.
    pub title: String,
    /// What called for it.
    pub context: String,
    /// What was decided.
    pub decision: String,
    /// Why.
    pub rationale: String,
    /// The options that were weighed.
    pub alternatives: Vec<Alternative>,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// Patterns of the files that it governs, for [`Index::governing`].
    pub modules: Vec<String>,
    /// Patterns of the files that it is only about, for [`Index::recall`].
    pub context_files: Vec<String>,
    /// The requirement that it serves.
    pub requirement: Option<String>,
    /// Further links, such as `loop`.
    pub links: Unknown,
    /// Who answers for it.
    pub owner: Option<String>,
    /// When to think again.
    pub revisit: Option<String>,
    /// Whether it still awaits acceptance.
    pub is_proposed: bool,
}

/// An option that was weighed.
#[derive(Clone, Debug, Default)]
pub struct Alternative {
    option: String,
    gained: String,
    spent: String,
}

/// Reads `OPTION | GAINED | GIVEN UP`, of which the last two may be missing.
impl From<&str> for Alternative {
    fn from(text: &str) -> Self {
        let mut parts = text.splitn(3, '|');
        let [option, gained, spent] =
            [(); 3].map(|()| parts.next().unwrap_or_default().trim().to_owned());
        Self { option, gained, spent }
    }
}

/// A decision as a worker's brief names it.
#[derive(Clone, Debug, Serialize)]
pub struct DecisionBrief {
    /// Its id, for `tp decision show`.
    pub id: String,
    /// Its name.
    pub title: String,
    status: String,
    modules: Vec<String>,
    file: String,
}

impl Decision {
    /// The id of the decision that superseded it.
    pub fn successor(&self) -> Option<&str> {
        self.status.strip_prefix(SUPERSEDED_BY)
    }

    fn unless_superseded(&self) -> Result<()> {
        let refusal = |by: &str| Error::Superseded { id: self.id.clone(), by: by.to_owned() };
        self.successor().map(refusal).map_or(Ok(()), Err)
    }

    fn governs(&self, scope: &Patterns) -> bool {
        self.status == ACCEPTED && scope.overlaps(&Patterns::from_iter(&self.links.modules))
    }

    fn brief(&self) -> DecisionBrief {
        let Self { id, title, status, links, file, .. } = self.clone();
        DecisionBrief { id, title, status, modules: links.modules, file }
    }
}

impl Index {
    /// The accepted decisions whose modules overlap `scope`.
    pub fn governing(&self, scope: &Patterns) -> Vec<DecisionBrief> {
        self.decisions.iter().filter(|it| it.governs(scope)).map(Decision::brief).collect()
    }

    /// Up to five other live decisions that share files with `scope` or words with `goal`.
    ///
    /// Shared files count most, then shared words, then being newer.
    pub fn recall(&self, scope: &Patterns, goal: &str) -> Vec<DecisionBrief> {
        let goal = words(goal);
        let relevance = |it: &Decision| {
            let files = Patterns::from_iter(it.context_files.iter().chain(&it.links.modules));
            let own = words(&format!("{} {}", it.title, it.tags.join(" ")));
            (scope.overlaps(&files), own.intersection(&goal).count())
        };
        let is_live = |it: &&Decision| [ACCEPTED, PROPOSED].contains(&&*it.status);
        let others = self.decisions.iter().rev().filter(is_live).filter(|it| !it.governs(scope));
        let mut ranked: Vec<_> = others.map(|it| (relevance(it), it)).collect();
        ranked.retain(|(relevance, _)| *relevance > (false, 0));
        ranked.sort_by_key(|(relevance, _)| Reverse(*relevance));
        ranked.iter().take(MAX_RECALLED).map(|(_, it)| it.brief()).collect()
    }

    fn decision_at(&self, id: &str) -> Result<usize> {
        let at = self.decisions.iter().position(|decision| decision.id == id);
        at.ok_or_else(|| Error::NoDecision(id.to_owned()))
    }
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.len() >= MIN_WORD_LEN).map(str::to_lowercase).collect()
}
