//! Kinds of verification that the user asked for by name.

use loopgate_change::{Result, refuse};
use loopgate_core::json::Unknown;
use loopgate_core::{Timestamp, text};
use loopgate_papers::locale_order;
use serde::{Deserialize, Serialize};

use super::or_default;
use crate::{Goal, files};

/// How much of a description a verifier's prompt holds.
const LISTED_CHARS: usize = 200;

loopgate_core::words! {
    /// How a requirement is checked.
    pub enum RequirementKind {
        /// In a browser.
        Browser = "browser",
        /// From end to end.
        EndToEnd = "e2e",
        /// By tests.
        Test = "test",
        /// By a linter.
        Lint = "lint",
        /// By building.
        Build = "build",
        /// By hand.
        Manual = "manual",
        /// In some other way.
        Other = "other",
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Requirement {
    pub(crate) id: String,
    kind: Option<String>,
    description: Option<String>,
    required: Option<bool>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    #[serde(flatten)]
    other: Unknown,
}

impl Requirement {
    pub(super) fn is_required(&self) -> bool {
        self.required != Some(false)
    }

    /// Whether it is checked by hand, so that no run of a command can show it.
    pub(crate) fn is_manual(&self) -> bool {
        self.kind.as_deref().and_then(|kind| kind.parse().ok()) == Some(RequirementKind::Manual)
    }

    /// Its line in a list, with the start of its description.
    pub(crate) fn line(&self) -> String {
        let about = text::first_line(self.description.as_deref().unwrap_or_default());
        format!("- {}: {}", self.id, text::head(about, LISTED_CHARS))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Requirements {
    version: Option<String>,
    feature: Option<String>,
    updated_at: Option<Timestamp>,
    #[serde(deserialize_with = "or_default")]
    requirements: Vec<Requirement>,
    #[serde(flatten)]
    other: Unknown,
}

impl Goal {
    pub(crate) fn requirements(&self) -> Result<Vec<Requirement>> {
        Ok(self.desk.read::<Requirements>(files::REQUIREMENTS)?.unwrap_or_default().requirements)
    }

    /// Adds a requirement, or replaces the one that has this id.
    pub fn require_verification(
        &mut self,
        id: &str,
        kind: RequirementKind,
        description: &str,
        is_required: bool,
    ) -> Result<()> {
        let (id, description, now) = (id.trim(), description.trim(), Some(self.now()));
        if id.is_empty() || description.is_empty() {
            refuse!("a requirement needs an --id and a --description that are not blank");
        }
        let mut file: Requirements = self.desk.read(files::REQUIREMENTS)?.unwrap_or_default();
        let old = file.requirements.extract_if(.., |it| it.id == id).last().unwrap_or_default();
        file.requirements.push(Requirement {
            id: id.to_owned(),
            kind: Some(kind.to_string()),
            description: Some(description.to_owned()),
            required: Some(is_required),
            created_at: old.created_at.or(now),
            updated_at: now,
            other: old.other,
        });
        file.requirements.sort_by(|a, b| locale_order(&a.id, &b.id));
        file.version = Some("1.0".to_owned());
        file.feature = Some(self.desk.change.name().to_owned());
        file.updated_at = now;
        self.desk.write(files::REQUIREMENTS, &file)
    }
}
