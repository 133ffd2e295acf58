//! `index.json`: one row for each record.

use loopgate_core::json::{self, JsonError, Unknown};
use loopgate_core::{RelPath, text};
use loopgate_plane::Plane;
use loopgate_store::{Result, StoreError, Transaction, View};
use serde::{Deserialize, Serialize};
use serde_with::DefaultOnNull;

use crate::{Debt, Decision, Requirement};

const MAX_SLUG_LEN: usize = 48;

/// The records of one project.
#[serde_with::serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Index {
    /// The requirements, oldest first.
    #[serde_as(as = "DefaultOnNull")]
    pub requirements: Vec<Requirement>,
    /// The decisions, oldest first.
    #[serde_as(as = "DefaultOnNull")]
    pub decisions: Vec<Decision>,
    /// The debt, oldest first, be it open or paid.
    #[serde_as(as = "DefaultOnNull")]
    pub debt: Vec<Debt>,
    #[serde(skip)]
    pub(crate) stored: Stored,
}

/// The same rows as they are in the file. Fingerprints cover them, so a rewrite may not tidy them.
#[serde_with::apply(_ => #[serde_as(as = "DefaultOnNull")])]
#[serde_with::serde_as]
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    pub(crate) decisions: Vec<Unknown>,
    flows: Vec<Unknown>,
    pub(crate) requirements: Vec<Unknown>,
    pub(crate) debt: Vec<Unknown>,
    pub(crate) id_counters: Counters,
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub(crate) decisions: Option<u32>,
    #[serde(flatten)]
    other: Unknown,
}

impl Index {
    /// Reads the index. A project without one has no records.
    pub fn load(view: &View, plane: &Plane) -> Result<Self> {
        let path = plane.knowledge()?.json("index");
        let Some(bytes) = view.bytes(&path)? else { return Ok(Self::default()) };
        let read = || Ok(Self { stored: json::parse(&bytes)?, ..json::parse(&bytes)? });
        read().map_err(|cause| damaged(&path, cause))
    }

    pub(crate) fn save(&self, transaction: &mut Transaction, plane: &Plane) -> Result<()> {
        transaction.put(plane.knowledge()?.json("index"), &self.stored);
        Ok(())
    }
}

/// Where in the store a row's `file` is. One that leads out of the knowledge folder is an error.
pub fn record_path(plane: &Plane, file: &str) -> Result<RelPath> {
    let folder = plane.knowledge()?;
    let inside = file.parse::<RelPath>().ok().filter(|path| !path.is_root());
    inside.map(|path| folder.join(path)).ok_or_else(|| {
        let problem = format!("a row has the file {file:?}; name one inside the index's folder");
        damaged(&folder.json("index"), JsonError::Shape(problem))
    })
}

pub(crate) fn damaged(path: &RelPath, cause: JsonError) -> StoreError {
    StoreError::Damaged { path: path.to_string(), cause }
}

/// One more than any number in `ids` or on a file in `folder`, which outlives a deleted row.
pub(crate) fn next_number<'a>(
    view: &View,
    folder: &RelPath,
    prefix: &str,
    ids: impl Iterator<Item = &'a String>,
) -> Result<u32> {
    let number = |name: &String| name.strip_prefix(prefix)?.split('-').next()?.parse::<u32>().ok();
    let on_files = view.entries(folder)?.iter().filter_map(number).max();
    Ok(ids.filter_map(number).chain(on_files).max().unwrap_or(0).saturating_add(1))
}

/// The name of a record's file, with `fallback` for a title that has no ASCII letter or digit.
pub(crate) fn file_name(id: &str, title: &str, fallback: &str) -> String {
    let title = title.to_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    format!("{id}-{}.md", if slug.is_empty() { fallback } else { text::head(&slug, MAX_SLUG_LEN) })
}

pub(crate) fn today(transaction: &Transaction) -> String {
    text::head(&transaction.now().to_string(), "YYYY-MM-DD".len()).to_owned()
}
