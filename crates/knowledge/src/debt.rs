//! Work that is put off on purpose, and the advice on when to do that.

use loopgate_core::{json::Unknown, text};
use loopgate_plane::{Audit, Plane};
use loopgate_store::{Result, Transaction};
use serde::{Deserialize, Serialize};
use serde_with::DefaultOnNull;

use crate::index::{file_name, next_number, today};
use crate::{Index, THRESHOLD, page::Page, record_path};

const SMALL_CHANGE_FILES: usize = 5;

/// What is said about a piece of debt.
#[serde_with::apply(_ => #[serde_as(as = "DefaultOnNull")])]
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewDebt {
    /// What was put off.
    pub title: String,
    /// The requirement that it belongs to.
    pub requirement_id: Option<String>,
    /// Why it was put off.
    pub reason: String,
    /// What would pay it.
    pub follow_up: String,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// Patterns of the files that hold it.
    pub context_files: Vec<String>,
}

/// A recorded piece of debt.
#[serde_with::apply(String => #[serde_as(as = "DefaultOnNull")])]
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Debt {
    /// Such as `D-0001`.
    pub id: String,
    /// `open` until it is paid.
    pub status: String,
    /// The day on which it was recorded.
    pub date: String,
    /// What was said about it.
    #[serde(flatten)]
    pub about: NewDebt,
    /// Its Markdown, from the knowledge folder.
    pub file: String,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event<'a> {
    DebtRecorded { id: &'a str, title: &'a str, requirement_id: Option<&'a str> },
}

impl Index {
    /// The debt that is still to be paid.
    pub fn open_debt(&self) -> impl Iterator<Item = &Debt> {
        self.debt.iter().filter(|debt| debt.status == "open")
    }
}

/// Records debt under the next id.
pub fn record_debt(transaction: &mut Transaction, plane: &Plane, about: NewDebt) -> Result<Debt> {
    let mut index = Index::load(transaction, plane)?;
    let ids = index.debt.iter().map(|debt| &debt.id);
    let id = format!("D-{:04}", next_number(transaction, &record_path(plane, "debt")?, "D-", ids)?);
    let file = format!("debt/{}", file_name(&id, &about.title, "debt"));
    let debt = Debt { id, status: "open".into(), date: today(transaction), about, file };

    let Debt { id, about, .. } = &debt;
    let requirement_id = about.requirement_id.as_deref();
    let page = Page::new(id, &about.title, &debt.status, &debt.date)
        .fact("requirement", requirement_id.unwrap_or_default())
        .fact("tags", &about.tags.join(", "))
        .fact("context_files", &about.context_files.join(", "))
        .section("Reason", &about.reason)
        .section("Follow-up", &about.follow_up);
    transaction.put_bytes(record_path(plane, &debt.file)?, page.into_text().into_bytes());
    transaction.audit(&Event::DebtRecorded { id, title: &about.title, requirement_id });
    index.stored.debt.push(Unknown::of(&debt));
    index.save(transaction, plane)?;
    Ok(debt)
}

/// How thoroughly to deliver a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The least that is correct, with the rest recorded as debt.
    Quick,
    /// All of it.
    Full,
}

/// A suggested [`Mode`], with the facts that it rests on.
#[derive(Debug, Serialize)]
pub struct ModeAdvice {
    /// The suggestion.
    pub mode: Mode,
    reason: String,
    change_size: usize,
    refinement_score: f64,
}

/// Suggests the quick mode only for a small change whose requirement is thin.
pub fn advise_mode(refinement_score: f64, change_size: usize) -> ModeAdvice {
    let files = text::counted(change_size, "file");
    let (mode, reason) = if refinement_score >= THRESHOLD {
        (Mode::Full, "the requirement is clear enough to build in full".to_owned())
    } else if change_size > SMALL_CHANGE_FILES {
        (Mode::Full, format!("{files} are too many for a shortcut; refine the requirement first"))
    } else {
        (Mode::Quick, format!("a thin requirement and only {files}; record what is left as debt"))
    };
    ModeAdvice { mode, reason, change_size, refinement_score }
}
