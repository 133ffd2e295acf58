//! How a requirement changes: by amendment and by sign-off.

use std::fmt;

use loopgate_core::json::Unknown;
use serde::{Deserialize, Serialize};
use serde_with::DefaultOnNull;

use super::{Nfr, Requirement};
use crate::{Error, Result};

/// New values for a requirement. Each list replaces the old one, except `nfr`, which is merged.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    /// What the product must do.
    pub functional: Option<Vec<String>>,
    /// Non-functional needs to add or replace.
    pub nfr: Vec<Nfr>,
    /// How to tell that it is done.
    pub acceptance: Option<Vec<String>>,
    /// What is still to be decided.
    pub open_questions: Option<Vec<String>>,
    /// Patterns of the files that it is about.
    pub context_files: Option<Vec<String>>,
}

/// What a person says to a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    /// It may be built.
    Approve,
    /// It must be amended.
    Changes,
}

/// A recorded [`Ruling`].
#[serde_with::apply(String => #[serde_as(as = "DefaultOnNull")] #[serde(default)])]
#[serde_with::serde_as]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signoff {
    /// What was said.
    pub decision: Ruling,
    /// Who said it.
    pub by: String,
    note: String,
    date: String,
    #[serde(default)]
    pub(super) dor_passed: bool,
    #[serde(flatten)]
    other: Unknown,
}

impl fmt::Display for Signoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let said = if self.decision == Ruling::Approve { "approved" } else { "sent back" };
        write!(f, "{said} by {} on {}", self.by, self.date)?;
        if self.note.is_empty() { Ok(()) } else { write!(f, " ({})", self.note) }
    }
}

impl Amendment {
    /// The names of the fields that it sets.
    pub(super) fn fields(&self) -> Vec<&'static str> {
        let fields = [
            ("functional", self.functional.is_some()),
            ("nfr", !self.nfr.is_empty()),
            ("acceptance", self.acceptance.is_some()),
            ("open_questions", self.open_questions.is_some()),
            ("context_files", self.context_files.is_some()),
        ];
        fields.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
    }
}

impl Requirement {
    /// The draft that `amendment` makes of it. A sign-off does not carry over to a new text.
    pub(super) fn amended(mut self, amendment: Amendment) -> Self {
        for (field, value) in [
            (&mut self.functional, amendment.functional),
            (&mut self.acceptance, amendment.acceptance),
            (&mut self.open_questions, amendment.open_questions),
            (&mut self.context_files, amendment.context_files),
        ] {
            if let Some(value) = value {
                *field = value.into_iter().filter(|item| !item.trim().is_empty()).collect();
            }
        }
        self.nfr.extend(amendment.nfr.into_iter().map(|Nfr(lens, need)| (lens, need)));
        self.product_signoff_history.extend(self.product_signoff.take());
        Self { status: "draft".into(), ..self }
    }

    /// The sign-off that it has after this ruling: the one it already has, if that is a repeat.
    pub(super) fn ruled(
        &self,
        decision: Ruling,
        by: &str,
        note: &str,
        date: String,
    ) -> Result<Signoff> {
        let (by, note, gaps) = (by.trim().to_owned(), note.trim().to_owned(), self.product_gaps());
        let dor_passed = gaps.is_empty();
        if by.is_empty() {
            return Err(Error::Anonymous);
        }
        if decision == Ruling::Approve && !dor_passed {
            return Err(Error::NotReady { id: self.id.clone(), gaps });
        }
        match &self.product_signoff {
            None => Ok(Signoff { decision, by, note, date, dor_passed, other: Unknown::default() }),
            Some(old) if old.decision == decision && old.by == by && old.note == note => {
                Ok(old.clone())
            }
            Some(_) => Err(Error::SignedOtherwise(self.id.clone())),
        }
    }

    pub(super) fn signed(self, signoff: Signoff) -> Self {
        let status = match signoff.decision {
            Ruling::Approve => "product-approved",
            Ruling::Changes => "changes-requested",
        };
        Self { status: status.into(), product_signoff: Some(signoff), ..self }
    }
}
