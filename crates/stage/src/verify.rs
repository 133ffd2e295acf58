//! Checks that what is stored is what was committed.

use std::collections::{BTreeMap, BTreeSet};

use loopgate_core::{Name, json};
use loopgate_plane::Plane;
use loopgate_store::View;
use serde::Serialize;

use crate::book::{Book, Entry};
use crate::error::{Problems, Result, refused};
use crate::handoff::Handoff;
use crate::migration::Bundle;
use crate::seal::{digest, fingerprint};
use crate::{Receipt, Staged};

/// Of a larger bundle, each command checks only the size.
const MAX_REHASHED_BYTES: u64 = 1 << 20;

/// What [`verify`] found in order.
#[derive(Serialize)]
pub struct Verified {
    verified: bool,
    /// The migrated run.
    pub run_id: Name,
    /// Its manifest's revision.
    pub revision: u64,
    /// How many source files are retained.
    pub sources: usize,
    /// How many stages it has.
    pub stages: usize,
    /// The migration's receipt.
    pub receipt: Receipt,
}

/// Rechecks the receipt, every retained byte, and every revision since. It writes nothing.
pub fn verify(plane: &Plane) -> Result<Verified> {
    Staged::read(plane, |view, staged| {
        let none = || refused("there is no migration receipt; make one with `tp stage migrate`");
        thoroughly(view, staged.ok_or_else(none)?)
    })
}

pub(crate) fn thoroughly(view: &View, Staged { book, receipt }: Staged) -> Result<Verified> {
    let mut problems = Problems::default();
    let sources = problems.note(Bundle::check(view, &book.shelf, &receipt.result));
    let journal = view.log(&book.journal_path())?;
    let rows =
        journal.split(|byte| *byte == b'\n').filter_map(|row| json::parse::<Entry>(row).ok());
    let rows: BTreeMap<_, _> = rows.map(|row| (row.operation_id.clone(), row)).collect();
    let operations = &book.manifest.stage_operations;
    let disagree = format!("{} and {} disagree", book.manifest_path(), book.journal_path());
    problems.unless(rows.len() == operations.len(), &disagree);
    let mut artifacts = BTreeSet::new();
    for (id, receipt) in operations {
        problems.unless(rows.get(id) == Some(&receipt.into()), &disagree);
        artifacts
            .extend(receipt.result.unknown_refs.iter().chain(&receipt.result.handoff_ref).cloned());
        for object in &receipt.result.objects {
            let Some(stage) = problems.note(book.object(view, object)) else { continue };
            let input =
                problems.note(book.shelf.object::<Handoff>(view, &stage.input_manifest_ref));
            artifacts.extend(input.iter().flat_map(Handoff::references).cloned());
            artifacts.extend(stage.selected_artifacts);
            artifacts.extend(stage.terminal.into_iter().flat_map(|end| end.completion_evidence));
        }
    }
    for artifact in &artifacts {
        problems.note(book.shelf.read(view, artifact));
    }
    for id in book.manifest.stage_heads.keys() {
        problems.note(book.stage(view, id));
    }
    let are_sealed = book.manifest.lineage.iter().all(|row| row.fingerprint == fingerprint(row));
    problems.unless(are_sealed, format!("the lineage in {} has changed", book.manifest_path()));
    problems.or_unverified()?;
    Ok(Verified {
        verified: true,
        revision: book.manifest.revision,
        sources: sources.unwrap_or_default(),
        stages: book.manifest.stage_heads.len(),
        run_id: book.manifest.run_id,
        receipt,
    })
}

/// What every command checks before it trusts the manifest.
pub(crate) fn quickly(view: &View, Staged { book, receipt }: &Staged) -> Result<()> {
    let mut problems = Problems::default();
    problems.note(index(book));
    for reference in
        [&receipt.result.source_ref, &receipt.result.conservation_ref].into_iter().flatten()
    {
        let is_taken_on_size = reference.bytes > MAX_REHASHED_BYTES
            && view.size(&book.shelf.path(reference)?)? == Some(reference.bytes);
        if !is_taken_on_size {
            problems.note(book.shelf.read(view, reference));
        }
    }
    problems.or_unverified()
}

/// The heads, the lineage and the projection must be those that the receipts add up to.
pub(crate) fn index(book: &Book) -> Result<()> {
    let manifest = &book.manifest;
    let receipts = manifest.receipts();
    let Some(last) = receipts.last() else { return Ok(()) };
    let written = receipts.iter().flat_map(|receipt| &receipt.result.objects);
    let mut heads = BTreeMap::new();
    heads.extend(written.map(|object| (&object.stage_id, object)));
    let lineage = receipts.iter().flat_map(|receipt| &receipt.result.lineage);
    let projection = &manifest.active_stage_projection;
    let mut problems = Problems::default();
    for (part, holds) in [
        ("last receipt", digest(&last.result) == last.result_fingerprint),
        ("revision", last.committed_revision == manifest.revision),
        (
            "stage index",
            heads.into_iter().eq(manifest.stage_heads.iter().map(|(id, head)| (id, &head.object))),
        ),
        ("lineage", lineage.eq(manifest.lineage.iter().map(|row| &row.fingerprint))),
        (
            "projection",
            *projection == manifest.projection()
                && *projection == last.result.active_stage_projection,
        ),
    ] {
        problems.unless(holds, format!("the {part} in {} has changed", book.manifest_path()));
    }
    problems.or_unverified()
}
