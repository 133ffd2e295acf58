//! The retained bytes.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use loopgate_core::sha256;
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use super::Conservation;
use super::sources::Sources;
use crate::Effect;
use crate::artifact::Shelf;
use crate::error::{Problems, Result, unverified};
use crate::seal::{schema, sealed};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    name: String,
    bytes: usize,
    sha256: String,
    base64: String,
}

/// A `taskplane.legacy-source-bundle/v1`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bundle {
    schema: String,
    sources: Vec<Source>,
    source_bytes: usize,
    conservation: Conservation,
    pub(super) fingerprint: String,
}

impl Bundle {
    /// Its own report lists every source as retained, since stage ids follow from its fingerprint.
    pub(super) fn of(sources: &Sources) -> Self {
        let source = |(name, content): (&String, &Vec<u8>)| Source {
            name: name.clone(),
            bytes: content.len(),
            sha256: sha256(content),
            base64: STANDARD.encode(content),
        };
        sealed!(Self {
            schema: schema("legacy-source-bundle"),
            sources: sources.files.iter().map(source).collect(),
            source_bytes: sources.files.values().map(Vec::len).sum(),
            conservation: Conservation::of(sources, &[]),
            fingerprint: String::new(),
        })
    }

    /// Decodes every source, compares it with the migration's report, and counts them.
    pub(crate) fn check(view: &View, shelf: &Shelf, effect: &Effect) -> Result<usize> {
        let (reference, report) = effect
            .source_ref
            .as_ref()
            .zip(effect.conservation.as_ref())
            .ok_or_else(|| unverified("the receipt names no sources"))?;
        let bundle: Self = shelf.object(view, reference)?;
        let accounts = report
            .sources
            .iter()
            .filter_map(|source| Some((&source.name, source.sha256.as_ref()?)));
        let mut accounts: BTreeMap<_, _> = accounts.collect();
        let mut problems = Problems::default();
        if let Some(reference) = &effect.conservation_ref {
            problems.note(shelf.read(view, reference));
        }
        for source in &bundle.sources {
            let digest = STANDARD.decode(&source.base64).ok().map(sha256);
            let holds = digest.as_ref() == Some(&source.sha256)
                && accounts.remove(&source.name) == digest.as_ref();
            problems.unless(holds, format!("the retained {} has changed", source.name));
        }
        accounts.keys().for_each(|name| problems.add(format!("{name} is not retained")));
        problems.or_unverified().map(|()| bundle.sources.len())
    }
}
