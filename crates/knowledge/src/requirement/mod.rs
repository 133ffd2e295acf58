//! What a change must do, and how that is recognised.

mod rules;
mod score;
mod write;

use std::{collections::BTreeMap, str::FromStr};

use loopgate_core::json::Unknown;
use serde::{Deserialize, Serialize};
use serde_with::DefaultOnNull;

pub use rules::{Amendment, Ruling, Signoff};
pub use score::{Assessment, Bar, Gap, Readiness, Score, THRESHOLD};
pub use write::{NewRequirement, SignedOff, amend_requirement, record_requirement, sign_off};

use crate::page::Page;

/// A recorded requirement.
#[serde_with::apply(_ => #[serde_as(as = "DefaultOnNull")])]
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    /// Such as `R-0001`.
    pub id: String,
    /// Its name.
    pub title: String,
    /// `draft`, `changed`, `product-approved` or `changes-requested`.
    pub status: String,
    /// The day on which it was recorded.
    pub date: String,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// What the product must do.
    pub functional: Vec<String>,
    /// The non-functional needs, by lens.
    pub nfr: BTreeMap<String, String>,
    /// How to tell that it is done.
    pub acceptance: Vec<String>,
    /// What is still to be decided.
    pub open_questions: Vec<String>,
    /// The requirements that it builds on.
    pub depends_on: Vec<String>,
    /// The boundaries that it touches.
    pub contracts: Vec<Contract>,
    /// Patterns of the files that it is about.
    pub context_files: Vec<String>,
    /// Other records, such as `changed_from`.
    pub links: Unknown,
    /// Its Markdown, from the knowledge folder.
    pub file: String,
    /// The sign-off on its present text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product_signoff: Option<Signoff>,
    /// The sign-offs on earlier texts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub product_signoff_history: Vec<Signoff>,
}

/// A boundary that a requirement touches. Parses from `RELATION:NAME`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    /// `provides`, `consumes` or `changes`.
    pub relation: String,
    /// The node in the graph, which starts with `contract:` or `resource:`.
    pub id: String,
    #[serde(flatten)]
    other: Unknown,
}

impl FromStr for Contract {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (relation, name) = text.split_once(':').unwrap_or_default();
        let (relation, name) = (relation.trim().to_lowercase(), name.trim());
        let bare = ["contract:", "resource:"].iter().find_map(|kind| name.strip_prefix(kind));
        if !["provides", "consumes", "changes"].contains(&&*relation)
            || bare.unwrap_or(name).is_empty()
        {
            return Err(format!(
                "--contract {text:?} is not provides:NAME, consumes:NAME or changes:NAME"
            ));
        }
        let id = if bare.is_some() { name.to_owned() } else { format!("contract:{name}") };
        Ok(Self { relation, id, other: Unknown::default() })
    }
}

/// A non-functional need: a lens and a statement. Parses from `LENS=TEXT`.
#[derive(Clone, Debug)]
pub struct Nfr(pub String, pub String);

impl FromStr for Nfr {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (lens, statement) = text.split_once('=').unwrap_or_default();
        if lens.trim().is_empty() || statement.trim().is_empty() {
            return Err(format!(
                "--nfr {text:?} is not LENS=TEXT, such as \"security=no secrets in logs\""
            ));
        }
        Ok(Self(lens.trim().to_owned(), statement.to_owned()))
    }
}

impl Requirement {
    fn markdown(&self) -> String {
        let signoff = self.product_signoff.as_ref().map(Signoff::to_string);
        Page::new(&self.id, &self.title, &self.status, &self.date)
            .fact("tags", &self.tags.join(", "))
            .fact("context_files", &self.context_files.join(", "))
            .fact("depends_on", &self.depends_on.join(", "))
            .fact("product_signoff", &signoff.unwrap_or_default())
            .list("Functional", &self.functional)
            .list("Non-functional", self.nfr.iter().map(|(lens, need)| format!("{lens}: {need}")))
            .list("Acceptance", &self.acceptance)
            .list("Contracts", self.contracts.iter().map(|it| format!("{} {}", it.relation, it.id)))
            .list("Open questions", &self.open_questions)
            .into_text()
    }
}
