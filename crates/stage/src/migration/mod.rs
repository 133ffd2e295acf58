//! The one-way switch from `loop.json` and the tracks to the stage manifest.

mod bundle;
mod classify;
mod conservation;
mod sources;

use std::collections::BTreeMap;

use loopgate_core::{Timestamp, sha256, text::MAX_INPUT_BYTES};
use loopgate_plane::Plane;
use loopgate_store::{LOCK_PATIENCE, View};
use serde::{Deserialize, Serialize};

pub(crate) use bundle::Bundle;
use classify::{Clear, Finding, classify};
pub use conservation::{Account, Conservation, Disposition};
use sources::{Sources, is_frozen};

use crate::artifact::LOOP_STATE;
use crate::book::Book;
use crate::error::{Result, refused};
use crate::handoff::Handoff;
use crate::request::check_operation_id;
use crate::seal::{digest, schema, sealed};
use crate::stage::{Charter, Terminal};
use crate::staged::{Switch, own_run};
use crate::{Receipt, Reference, Staged, verify};

const OPERATION: &str = "migrate_singleton";
const ACTOR: &str = "tp stage migrate";

/// A `taskplane.legacy-unknown/v1`: a record that would need a guess to become a stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sentinel {
    schema: String,
    source_name: String,
    source_fingerprint: String,
    unknown_reason: String,
    conservation_fingerprint: String,
    retained_source_ref: Reference,
    fingerprint: String,
}

/// Migrates the project in one commit, or returns the receipt of having done so.
pub fn migrate(plane: &Plane, operation_id: Option<&str>) -> Result<Receipt> {
    // Unlike `begin`, this leaves every file that is already in the store as it is.
    let mut transaction = plane.begin_in_workspace(LOCK_PATIENCE)?;
    if let Some(staged) = Staged::open(&transaction, plane)? {
        return replay(&transaction, plane, staged, operation_id);
    }
    let Staged { book, receipt } = convert(&transaction, plane, operation_id)?;
    let switch = Switch {
        run_id: book.manifest.run_id.clone(),
        operation_id: receipt.operation_id.clone(),
        receipt_fingerprint: digest(&receipt),
    };
    transaction.put(Switch::path(plane)?, &switch);
    book.write(&mut transaction, plane, &receipt)?;
    // Read back as every later command will read it. A failure here leaves the old authority.
    let staged = Staged::open(&transaction, plane)?;
    staged.map(|staged| verify::thoroughly(&transaction, staged)).transpose()?;
    transaction.commit()?;
    Ok(receipt)
}

/// The receipt that [`migrate`] would give. It writes nothing.
pub fn rehearse(plane: &Plane, operation_id: Option<&str>) -> Result<Receipt> {
    Staged::read(plane, |view, staged| match staged {
        Some(staged) => replay(view, plane, staged, operation_id),
        None => Ok(convert(view, plane, operation_id)?.receipt),
    })
}

/// Covers the loops and the registry. The records beside them change as the run goes on.
fn request_fingerprint(sources: &Sources) -> String {
    let frozen = sources.files.iter().filter(|(name, _)| is_frozen(name));
    digest(&frozen.map(|(name, content)| (name, sha256(content))).collect::<BTreeMap<_, _>>())
}

fn replay(view: &View, plane: &Plane, staged: Staged, id: Option<&str>) -> Result<Receipt> {
    let receipt = verify::thoroughly(view, staged)?.receipt;
    let own = &receipt.operation_id;
    if id.is_some_and(|id| id != own) {
        return Err(refused(format!(
            "the project was migrated by the operation {own:?}, and that happens once"
        )));
    }
    if request_fingerprint(&Sources::frozen(view, plane)?) != receipt.request_fingerprint {
        return Err(refused(format!(
            "the operation {own:?} migrated other bytes than loop.json, tracks.json and tracks/ now \
             hold; those files no longer count, and `tp stage verify` checks what does"
        )));
    }
    Ok(receipt)
}

fn convert(view: &View, plane: &Plane, id: Option<&str>) -> Result<Staged> {
    let id = id.unwrap_or("migrate-singleton");
    check_operation_id(id)?;
    let sources = Sources::all(view, plane)?;
    let mut book = Book::new(plane, own_run(plane)?);
    let source_ref = book.shelf.keep_object("legacy-source-bundle", &Bundle::of(&sources))?;
    if source_ref.bytes > MAX_INPUT_BYTES {
        return Err(refused(
            "the retained sources would pass 64 MiB; move old traces elsewhere first",
        ));
    }
    let findings = classify(&sources, &source_ref.fingerprint);
    let conservation = Conservation::of(&sources, &findings);
    for Finding { name, is_live, verdict } in findings {
        match verdict {
            Ok(clear) => {
                let content = sources.files.get(&name).cloned().unwrap_or_default();
                adopt(view, &mut book, clear, content, is_live)?;
            }
            Err(unknown_reason) => {
                let sentinel = sealed!(Sentinel {
                    schema: schema("legacy-unknown"),
                    source_name: name,
                    source_fingerprint: source_ref.fingerprint.clone(),
                    unknown_reason,
                    conservation_fingerprint: conservation.fingerprint.clone(),
                    retained_source_ref: source_ref.clone(),
                    fingerprint: String::new(),
                });
                let kept = book.shelf.keep_object("legacy-unknown", &sentinel)?;
                book.effect.unknown_refs.push(kept.clone());
                if is_live {
                    book.effect.unknown_reason = Some(sentinel.unknown_reason.clone());
                    (book.effect.unknown, book.effect.unknown_ref) = (Some(sentinel), Some(kept));
                }
            }
        }
    }
    let effect = &mut book.effect;
    let class = if effect.head.is_some() { Disposition::Stage } else { Disposition::Unknown };
    effect.classification = Some(class.to_string());
    effect.conservation_ref = Some(book.shelf.keep_object("legacy-conservation", &conservation)?);
    effect.conservation = Some(conservation);
    effect.source_fingerprint = Some(source_ref.fingerprint.clone());
    effect.source_ref = Some(source_ref);
    let receipt = book.conclude(OPERATION, id.to_owned(), request_fingerprint(&sources));
    Ok(Staged { book, receipt })
}

/// Makes a loop's stage. No clock is read, so the same bytes always give the same stage.
fn adopt(
    view: &View,
    book: &mut Book,
    clear: Clear,
    content: Vec<u8>,
    is_live: bool,
) -> Result<()> {
    let Clear { id, kind, tasks, standing } = clear;
    let at = Timestamp::from(standing.started_at()).to_string();
    let state = book.shelf.keep(LOOP_STATE, content)?;
    let charter =
        Charter { deliverables: tasks, ..standing.charter(kind, state.clone(), ACTOR, at.clone()) };
    let input = Handoff::default().input(&charter, &[]);
    let stage = book.begin(view, id.parse().map_err(refused)?, charter, &input, None)?;
    let id = stage.stage_id.clone();
    if standing.step() == "done" {
        let (outcome, terminal) = standing.ending(kind, &stage.deliverables);
        let terminal = Terminal {
            actor: ACTOR.to_owned(),
            terminalized_at: at,
            completion_evidence: vec![state],
            ..terminal
        };
        book.advance(&stage.ended(outcome, terminal)?)?;
        if is_live {
            book.effect.final_stage_id = Some(id.clone());
        }
    } else {
        book.dispatch(view, &stage, None)?;
        if is_live {
            book.choose(&stage);
        }
    }
    if is_live {
        book.effect.head = book.manifest.stage_heads.get(&id).cloned();
    }
    Ok(())
}
