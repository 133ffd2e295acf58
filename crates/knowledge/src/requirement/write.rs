//! Reads and writes requirements.

use loopgate_core::{Digest, canonical, sha256};
use loopgate_core::{json::Unknown, text};
use loopgate_plane::{Audit, Plane};
use loopgate_store::{Transaction, View};
use serde::Serialize;

use super::{Amendment, Contract, Readiness, Requirement, Ruling, Signoff};
use crate::index::{file_name, next_number, today};
use crate::{Error, Index, Result, record_path};

/// A requirement that has no id yet.
#[derive(Clone, Debug, Default)]
pub struct NewRequirement {
    /// Its name.
    pub title: String,
    /// What it says.
    pub content: Amendment,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// The requirements that it builds on.
    pub depends_on: Vec<String>,
    /// The boundaries that it touches.
    pub contracts: Vec<Contract>,
    /// The requirement that it asks to change, on which it then also depends.
    pub changed_from: Option<String>,
}

/// The outcome of a sign-off.
#[derive(Debug, Serialize)]
pub struct SignedOff {
    requirement: String,
    status: String,
    /// The sign-off in force.
    pub signoff: Signoff,
    dor: Readiness,
    /// Whether it was there already, so that nothing changed.
    pub idempotent: bool,
    next: String,
}

#[derive(Serialize)]
#[serde(tag = "event")]
enum Event<'a> {
    #[serde(rename = "requirement_recorded")]
    Recorded { id: &'a str, title: &'a str, status: &'a str, changed_from: Option<String> },
    #[serde(rename = "requirement_amended")]
    Amended { id: &'a str, fields: Vec<&'static str> },
    #[serde(rename = "requirement_product_signoff")]
    Signed { id: &'a str, decision: Ruling, by: &'a str, dor_passed: bool },
}

impl Index {
    /// The requirement with this id.
    pub fn requirement(&self, id: &str) -> Option<&Requirement> {
        self.requirements.iter().find(|requirement| requirement.id == id)
    }

    /// A hash that changes with any edit to the requirement's row or to its Markdown.
    pub fn requirement_fingerprint(
        &self,
        view: &View,
        plane: &Plane,
        id: &str,
    ) -> loopgate_store::Result<Option<String>> {
        let mut rows = self.requirements.iter().zip(&self.stored.requirements);
        let Some((requirement, row)) = rows.find(|(it, _)| it.id == id) else { return Ok(None) };
        let mut bytes = canonical::ascii(row).into_bytes();
        if !requirement.file.is_empty() {
            let markdown = view.bytes(&record_path(plane, &requirement.file)?)?;
            bytes.extend(b"\0record\0");
            bytes.extend(markdown.as_deref().unwrap_or(b"\0MISSING\0"));
        }
        Ok(Some(sha256(bytes)))
    }

    fn requirement_at(&self, id: &str) -> Result<usize> {
        let at = self.requirements.iter().position(|requirement| requirement.id == id);
        at.ok_or_else(|| Error::NoRequirement(id.to_owned()))
    }

    fn rewrite(
        mut self,
        transaction: &mut Transaction,
        plane: &Plane,
        at: usize,
        next: &Requirement,
    ) -> Result<()> {
        let path = record_path(plane, &next.file)?;
        // The file is made from the row, so what else was written into it is kept beside it.
        let made = self.requirements[at].markdown();
        let is_ours =
            |bytes: &[u8]| text::decode(bytes).is_ok_and(|it| it.lines().eq(made.lines()));
        if let Some(edited) = transaction.bytes(&path)?.filter(|bytes| !is_ours(bytes)) {
            let copy = format!("{}.{}.bak", next.file, Digest::of(&edited).short());
            transaction.put_bytes(record_path(plane, &copy)?, edited);
        }
        transaction.put_bytes(path, next.markdown().into_bytes());
        let row = &mut self.stored.requirements[at];
        row.extend(Unknown::of(next));
        row.set("product_signoff", &next.product_signoff);
        Ok(self.save(transaction, plane)?)
    }
}

/// Records a requirement under the next id.
pub fn record_requirement(
    transaction: &mut Transaction,
    plane: &Plane,
    new: NewRequirement,
) -> Result<Requirement> {
    let NewRequirement { title, content, tags, mut depends_on, contracts, changed_from } = new;
    let mut index = Index::load(transaction, plane)?;
    let ids = index.requirements.iter().map(|requirement| &requirement.id);
    let number = next_number(transaction, &record_path(plane, "requirements")?, "R-", ids)?;
    let id = format!("R-{number:04}");
    let file = format!("requirements/{}", file_name(&id, &title, "req"));
    depends_on.extend(changed_from.clone().filter(|origin| !depends_on.contains(origin)));
    let date = today(transaction);
    let blank = Requirement {
        id,
        title,
        date,
        tags,
        depends_on,
        contracts,
        file,
        ..Requirement::default()
    };
    let mut requirement = blank.amended(content);
    if changed_from.is_some() {
        requirement.status = "changed".into();
        requirement.links.set("changed_from", &changed_from);
    }

    let Requirement { id, title, status, file, .. } = &requirement;
    transaction.put_bytes(record_path(plane, file)?, requirement.markdown().into_bytes());
    transaction.audit(&Event::Recorded { id, title, status, changed_from });
    index.stored.requirements.push(Unknown::of(&requirement));
    index.save(transaction, plane)?;
    Ok(requirement)
}

/// Changes a requirement, which makes it a draft again.
pub fn amend_requirement(
    transaction: &mut Transaction,
    plane: &Plane,
    id: &str,
    amendment: Amendment,
) -> Result<Requirement> {
    let index = Index::load(transaction, plane)?;
    let (at, fields) = (index.requirement_at(id)?, amendment.fields());
    if fields.is_empty() {
        return Err(Error::EmptyAmendment);
    }
    let next = index.requirements[at].clone().amended(amendment);
    index.rewrite(transaction, plane, at, &next)?;
    transaction.audit(&Event::Amended { id, fields });
    Ok(next)
}

/// Records a person's ruling, and gives the requirement as it then is. A repeat changes nothing.
pub fn sign_off(
    transaction: &mut Transaction,
    plane: &Plane,
    id: &str,
    decision: Ruling,
    by: &str,
    note: &str,
) -> Result<(Requirement, SignedOff)> {
    let index = Index::load(transaction, plane)?;
    let at = index.requirement_at(id)?;
    let mut requirement = index.requirements[at].clone();
    let signoff = requirement.ruled(decision, by, note, today(transaction))?;
    let idempotent = requirement.product_signoff.is_some();
    if !idempotent {
        requirement = requirement.signed(signoff.clone());
        index.rewrite(transaction, plane, at, &requirement)?;
        let dor_passed = signoff.dor_passed;
        transaction.audit(&Event::Signed { id, decision, by: &signoff.by, dor_passed });
    }
    let next = match decision {
        Ruling::Approve => format!("tp loop init --req {id}"),
        Ruling::Changes => format!("tp req amend {id}"),
    };
    let (status, dor) = (requirement.status.clone(), requirement.readiness());
    Ok((
        requirement,
        SignedOff { requirement: id.to_owned(), status, signoff, dor, idempotent, next },
    ))
}
