//! Reads and writes decisions.

use loopgate_core::json::{JsonError, Unknown};
use loopgate_core::{sha256, text};
use loopgate_plane::{Audit, Plane};
use loopgate_store::{Result as Stored, Transaction, View};
use serde::Serialize;

use super::{ACCEPTED, Decision, Links, NewDecision, PROPOSED, SUPERSEDED_BY, record};
use crate::index::{damaged, file_name, next_number, today};
use crate::{Error, Index, Result, record_path};

/// A decision in full.
#[derive(Debug, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    row: Unknown,
    /// Its `taskplane.decision/v1` record.
    pub record: Unknown,
    /// Its file, in step with the index.
    pub markdown: String,
}

#[derive(Serialize)]
#[serde(tag = "event")]
enum Event<'a> {
    #[serde(rename = "decision_recorded")]
    Recorded { id: &'a str, title: &'a str, tags: &'a [String] },
    #[serde(rename = "decision_accepted")]
    Accepted { id: &'a str },
    #[serde(rename = "decision_superseded")]
    Superseded { id: &'a str, by: &'a str },
}

/// Records a decision under the next id.
pub fn record_decision(
    transaction: &mut Transaction,
    plane: &Plane,
    new: NewDecision,
) -> Stored<Decision> {
    record_replacing(transaction, plane, new, None)
}

/// Records a decision that supersedes `older`: at once, or if it is proposed, on being accepted.
pub fn record_successor(
    transaction: &mut Transaction,
    plane: &Plane,
    new: NewDecision,
    older: &str,
) -> Result<Decision> {
    let index = Index::load(transaction, plane)?;
    index.decisions[index.decision_at(older)?].unless_superseded()?;
    let decision = record_replacing(transaction, plane, new, Some(older.to_owned()))?;
    if decision.status == ACCEPTED {
        supersede_decision(transaction, plane, older, &decision.id)?;
    }
    Ok(decision)
}

fn record_replacing(
    transaction: &mut Transaction,
    plane: &Plane,
    mut new: NewDecision,
    replaces: Option<String>,
) -> Stored<Decision> {
    use std::mem::take;
    let mut index = Index::load(transaction, plane)?;
    let ids = index.decisions.iter().map(|decision| &decision.id);
    let unused = next_number(transaction, &record_path(plane, "decisions")?, "", ids)?;
    let counter = &mut index.stored.id_counters.decisions;
    let number = *counter.insert(unused.max(counter.unwrap_or(0).saturating_add(1)));
    let mut id = format!("{number:04}");
    if plane.shares_records()? {
        // A store in the repository is merged between branches, which count on their own.
        id = format!(
            "{id}-{}",
            text::head(&sha256(format!("{}{}", new.title, transaction.now())), 8)
        );
    }
    let (requirement, modules) = (take(&mut new.requirement), take(&mut new.modules));
    let row = Decision {
        file: format!("decisions/{}", file_name(&id, &new.title, "decision")),
        id,
        title: take(&mut new.title),
        status: if new.is_proposed { PROPOSED } else { ACCEPTED }.into(),
        date: today(transaction),
        tags: take(&mut new.tags),
        context_files: take(&mut new.context_files),
        links: Links { requirement, modules, other: take(&mut new.links) },
        replaces,
    };
    transaction
        .put_bytes(record_path(plane, &row.file)?, record::markdown(&row, &new).into_bytes());
    transaction.audit(&Event::Recorded { id: &row.id, title: &row.title, tags: &row.tags });
    index.stored.decisions.push(Unknown::of(&row));
    index.decisions.push(row.clone());
    index.publish(transaction, plane, &[index.decisions.len() - 1])?;
    Ok(row)
}

/// Puts a decision in force, and retires the one that it replaces. A repeat changes nothing.
pub fn accept_decision(transaction: &mut Transaction, plane: &Plane, id: &str) -> Result<()> {
    let mut index = Index::load(transaction, plane)?;
    let at = index.decision_at(id)?;
    index.decisions[at].unless_superseded()?;
    if index.decisions[at].status == ACCEPTED {
        return Ok(());
    }
    index.set_status(at, ACCEPTED.into());
    index.publish(transaction, plane, &[at])?;
    transaction.audit(&Event::Accepted { id });
    let replaces = index.decisions[at].replaces.as_ref();
    match index.decisions.iter().find(|it| Some(&it.id) == replaces && it.successor().is_none()) {
        Some(older) => supersede_decision(transaction, plane, &older.id, id),
        None => Ok(()),
    }
}

/// Retires the decision `id` in favour of `by`. A repeat changes nothing.
pub fn supersede_decision(
    transaction: &mut Transaction,
    plane: &Plane,
    id: &str,
    by: &str,
) -> Result<()> {
    let mut index = Index::load(transaction, plane)?;
    let (older, newer) = (index.decision_at(id)?, index.decision_at(by)?);
    if older == newer {
        return Err(Error::OwnSuccessor(id.to_owned()));
    }
    if index.decisions[older].successor() == Some(by) {
        return Ok(());
    }
    // With both ends live, no chain can close into a ring.
    index.decisions[older].unless_superseded()?;
    index.decisions[newer].unless_superseded()?;
    index.set_status(older, format!("{SUPERSEDED_BY}{by}"));
    index.publish(transaction, plane, &[older, newer])?;
    transaction.audit(&Event::Superseded { id, by });
    Ok(())
}

/// A decision's row, record and Markdown.
pub fn show_decision(view: &View, plane: &Plane, id: &str) -> Result<Shown> {
    let index = Index::load(view, plane)?;
    Ok(index.shown(view, plane, index.decision_at(id)?)?)
}

impl Index {
    fn set_status(&mut self, at: usize, status: String) {
        self.stored.decisions[at].set("status", &status);
        self.decisions[at].status = status;
    }

    fn shown(&self, view: &View, plane: &Plane, at: usize) -> Stored<Shown> {
        let row = &self.decisions[at];
        let path = record_path(plane, &row.file)?;
        let bare = || record::markdown(row, &NewDecision::default()).into_bytes();
        let bytes = view.bytes(&path)?.unwrap_or_else(bare);
        let text = text::decode(&bytes).map_err(|cause| damaged(&path, cause.into()))?;
        let (markdown, record) = record::in_step(&text, row, &self.decisions).map_err(|cause| {
            let problem = format!("repair or delete its fenced record: {cause}");
            damaged(&path, JsonError::Shape(problem))
        })?;
        Ok(Shown { row: self.stored.decisions[at].clone(), record, markdown })
    }

    /// Writes the index, and the files of the `changed` rows.
    fn publish(
        &self,
        transaction: &mut Transaction,
        plane: &Plane,
        changed: &[usize],
    ) -> Stored<()> {
        for &at in changed {
            let markdown = self.shown(transaction, plane, at)?.markdown;
            transaction
                .put_bytes(record_path(plane, &self.decisions[at].file)?, markdown.into_bytes());
        }
        self.save(transaction, plane)
    }
}
