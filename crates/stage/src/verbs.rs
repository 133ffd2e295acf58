//! Commits the operations that people ask for, each once.

use loopgate_core::Name;
use loopgate_plane::{Audit, Checkout, Plane};
use loopgate_store::Transaction;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::book::Book;
use crate::error::{Problems, Result, refused};
use crate::manifest::Dispatch;
use crate::operation::Operation;
use crate::request::Request;
use crate::seal::{digest, schema};
use crate::staged::{no_such_run, open_run, own_run};
use crate::{Receipt, Verb};

/// A `taskplane.stage-command-result/v1`.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Performed {
    schema: String,
    command: Verb,
    run_id: Name,
    receipt: Receipt,
    dispatch: Option<Dispatch>,
}

impl Performed {
    fn new(plane: &Plane, command: Verb, book: &Book, receipt: Receipt) -> Self {
        let dispatch = receipt.result.dispatch.clone().map(|dispatch| Dispatch {
            execution_root: plane.absolute(&book.shelf.folder).join(dispatch.execution_root).into(),
            ..dispatch
        });
        let run_id = book.manifest.run_id.clone();
        Self { schema: schema("stage-command-result"), command, run_id, receipt, dispatch }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event<'a> {
    StageOperation { command: Verb, run_id: &'a Name, operation_id: &'a str, by: &'a str },
}

/// Does what `request` asks as one revision, or returns the receipt of having done so.
pub fn perform(plane: &Plane, verb: Verb, request: &[u8]) -> Result<Performed> {
    let (request, fingerprint) = Request::read(verb, request)?;
    let transaction = plane.begin()?;
    let drafted = request.stage.as_ref().and_then(|stage| stage.run_id.as_ref());
    let id = request.run_id.as_ref().or(drafted).or(request.authority.run_id.as_ref());
    let book = match (open_run(&transaction, plane, id)?, id) {
        (Some(book), _) => book,
        (None, Some(id)) if verb == Verb::Start && *id != own_run(plane)? => {
            Book::new(plane, id.clone())
        }
        (None, _) => return Err(no_such_run(id)),
    };
    if let Some(receipt) = book.manifest.replay(&request.operation_id, &fingerprint)? {
        return Ok(Performed::new(plane, verb, &book, receipt.clone()));
    }
    let (run, revision) = (&book.manifest.run_id, book.manifest.revision);
    let mut problems = Problems::default();
    problems.unless(
        request.expected_revision == revision,
        format!("expected_revision is not the run's, {revision}"),
    );
    problems.unless(
        request.authority.run_id.as_ref().is_none_or(|own| own == run),
        "the authority is for another run",
    );
    problems.or_refuse()?;
    carry_out(transaction, plane, book, verb, &request, fingerprint)
}

/// Resumes an active stage of the migrated run, and makes it the foreground.
pub fn bring_forward(plane: &Plane, stage: Name) -> Result<Performed> {
    let transaction = plane.begin()?;
    let book = open_run(&transaction, plane, None)?.ok_or_else(|| no_such_run(None))?;
    let fingerprint = digest(&stage);
    let mut request = Request::default();
    request.operation_id = format!("tp:{}", book.manifest.revision + 1);
    (request.stage_id, request.foreground) = (Some(stage), Some(true));
    carry_out(transaction, plane, book, Verb::Resume, &request, fingerprint)
}

fn carry_out(
    mut transaction: Transaction,
    plane: &Plane,
    mut book: Book,
    verb: Verb,
    request: &Request,
    fingerprint: String,
) -> Result<Performed> {
    let before = book.manifest.foreground().cloned();
    let now = transaction.now().to_string();
    Operation { view: &transaction, book: &mut book, request, verb, now }.apply()?;
    let operation_id = &request.operation_id;
    let receipt =
        book.conclude(&verb.as_str().replace('-', "_"), operation_id.clone(), fingerprint);
    let run_id = &book.manifest.run_id;
    if book.manifest.foreground() != before.as_ref() && *run_id == own_run(plane)? {
        // The last stage's contract would govern the next one's work. `loop next` makes a new one.
        loopgate_contract::release(&mut transaction, &Checkout::default()).map_err(refused)?;
    }
    transaction.audit(&Event::StageOperation {
        command: verb,
        run_id,
        operation_id,
        by: request.actor(),
    });
    let performed = Performed::new(plane, verb, &book, receipt);
    book.write(&mut transaction, plane, &performed.receipt)?;
    transaction.commit()?;
    Ok(performed)
}
