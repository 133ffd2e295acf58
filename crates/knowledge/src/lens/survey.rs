//! A routing that accounts for every lens, also those that do not apply.

use serde::Serialize;

use super::{CATALOGUE, Change, Lens, find, is_code};
use crate::{Error, Result};

/// A reviewer's say in the routing.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// If there are any, exactly these apply.
    pub only: Vec<String>,
    /// These do not apply.
    pub skip: Vec<String>,
    /// Whether lenses that nothing calls for get a quick look.
    pub all: bool,
}

/// How closely a lens looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// In full.
    Deep,
    /// Briefly.
    Sweep,
    /// Not at all.
    #[serde(rename = "n/a")]
    NotApplicable,
}

/// What a [`Survey`] says of one lens.
#[derive(Debug, Serialize)]
pub struct Entry {
    /// The lens.
    #[serde(flatten)]
    pub lens: &'static Lens,
    /// How closely it looks.
    pub tier: Tier,
    verdict: Tier,
    mode: &'static str,
    /// Why.
    pub reasons: [String; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    negative_evidence: Option<[String; 1]>,
}

/// Every lens, with its part in the review of one change.
#[derive(Debug, Serialize)]
pub struct Survey {
    /// In the catalogue's order.
    pub lenses: Vec<Entry>,
    context: Facts,
}

#[derive(Debug, Serialize)]
struct Facts {
    changed_files: usize,
    has_code: bool,
    task_type: Option<String>,
    breadth: &'static str,
}

/// Routes `change`, as far as `selection` leaves that open.
pub fn survey(change: Change, selection: &Selection) -> Result<Survey> {
    let Selection { only, skip, all } = selection;
    let unknown: Vec<_> = only.iter().chain(skip).filter(|id| find(id).is_err()).cloned().collect();
    if !unknown.is_empty() {
        return Err(Error::NoLens(unknown));
    }
    let entry = |lens: &'static Lens| {
        let is_in = |ids: &[String]| ids.iter().any(|id| id == lens.id);
        let (tier, reason) = match lens.reason(change) {
            _ if is_in(skip) => (Tier::NotApplicable, "left out by --skip".to_owned()),
            _ if is_in(only) => (Tier::Deep, "named by --only".to_owned()),
            _ if !only.is_empty() => (Tier::NotApplicable, "left out by --only".to_owned()),
            Some(reason) => (Tier::Deep, reason),
            None if *all => (Tier::Sweep, "included by --all".to_owned()),
            None => (Tier::NotApplicable, "no changed path calls for it".to_owned()),
        };
        let negative_evidence = (tier == Tier::NotApplicable).then(|| [reason.clone()]);
        let mode = if negative_evidence.is_some() { "none" } else { "inline" };
        Entry { lens, tier, verdict: tier, mode, reasons: [reason], negative_evidence }
    };
    let context = Facts {
        changed_files: change.paths.len(),
        has_code: change.paths.iter().any(|path| is_code(path)),
        task_type: change.task_type.map(str::to_owned),
        breadth: if *all { "all" } else { "routed" },
    };
    Ok(Survey { lenses: CATALOGUE.iter().map(entry).collect(), context })
}
