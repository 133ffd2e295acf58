//! `tp stage`.

use std::io::Read;

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use loopgate_cli::{Output, Text};
use loopgate_core::{Name, json::Unknown, text::counted};
use loopgate_stage::{MAX_REQUEST_BYTES, Receipt, StageError, Verb};
use serde::Serialize;

use crate::context::{Context, answer};
use crate::failure::{Fault, Result};

#[derive(Args)]
pub(crate) struct Request {
    /// The file with the request, one JSON object, or - for standard input
    #[arg(long, value_name = "FILE")]
    request: Utf8PathBuf,
    /// The answer is JSON with or without it
    #[arg(long = "json", hide = true)]
    _json: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Move this project's loop and tracks to stages, for good
    Migrate {
        /// Show what would happen, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Print the receipt
        #[arg(long)]
        json: bool,
        /// The name under which the migration is recorded
        #[arg(long, value_name = "ID")]
        operation_id: Option<String>,
    },
    /// Recheck the migration's receipt and every retained byte
    Verify {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make an active stage the one that the loop works on
    Foreground { stage: Name },
    /// List a run's stages and their lineage
    History {
        /// The file with the request, or - for standard input [default: the migrated run]
        #[arg(long, value_name = "FILE")]
        request: Option<Utf8PathBuf>,
        /// The answer is JSON with or without it
        #[arg(long = "json", hide = true)]
        _json: bool,
    },
    /// Start a first stage, or the successor of finished ones
    Start(Request),
    /// Start the successor of a closed or discarded stage
    Reuse(Request),
    /// Make a fresh execution tree for an active stage
    Resume(Request),
    /// End a stage
    Terminalize(Request),
    /// End a stage and start its successor, in one revision
    TerminalizeAndStart(Request),
    /// Close a stage and start its children
    Split(Request),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        let plane = context.plane()?;
        let (verb, Request { request, .. }) = match self {
            Self::Migrate { dry_run, json, operation_id } => {
                let migrate =
                    if dry_run { loopgate_stage::rehearse } else { loopgate_stage::migrate };
                let receipt = migrate(&plane, operation_id.as_deref());
                let receipt = receipt.map_err(|error| fault("migrate", json, &error))?;
                Output { json }
                    .print(&receipt, |text, receipt| describe(text, receipt, dry_run))?;
                return Ok(0);
            }
            Self::Verify { json } => {
                let found = loopgate_stage::verify(&plane)
                    .map_err(|error| fault("verify", json, &error))?;
                Output { json }.print(&found, |text, found| {
                    text.line(format!(
                        "The receipt verifies: {} and {} in {}, at revision {}.",
                        counted(found.sources, "retained file"),
                        counted(found.stages, "stage"),
                        found.run_id,
                        found.revision,
                    ));
                })?;
                return Ok(0);
            }
            Self::Foreground { stage } => {
                return reply("foreground", loopgate_stage::bring_forward(&plane, stage));
            }
            Self::History { request, .. } => {
                let request = request.as_ref().map_or_else(|| Ok(b"{}".to_vec()), read);
                return reply(
                    "history",
                    request.and_then(|bytes| loopgate_stage::history(&plane, &bytes)),
                );
            }
            Self::Start(request) => (Verb::Start, request),
            Self::Reuse(request) => (Verb::Reuse, request),
            Self::Resume(request) => (Verb::Resume, request),
            Self::Terminalize(request) => (Verb::Terminalize, request),
            Self::TerminalizeAndStart(request) => (Verb::TerminalizeAndStart, request),
            Self::Split(request) => (Verb::Split, request),
        };
        reply(
            verb.as_str(),
            read(&request).and_then(|bytes| loopgate_stage::perform(&plane, verb, &bytes)),
        )
    }
}

/// Stops one byte past the limit, so that an endless request is refused too.
fn read(file: &Utf8PathBuf) -> loopgate_stage::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut take = |from: &mut dyn Read| from.take(MAX_REQUEST_BYTES + 1).read_to_end(&mut bytes);
    let taken = match file.as_str() {
        "-" => take(&mut std::io::stdin()),
        path => std::fs::File::open(path).and_then(|mut file| take(&mut file)),
    };
    taken.map_err(loopgate_store::StoreError::io("read", file))?;
    Ok(bytes)
}

fn reply(command: &str, result: loopgate_stage::Result<impl Serialize>) -> Result<u8> {
    answer(&result.map_err(|error| fault(command, true, &error))?)
}

fn fault(command: &str, json: bool, error: &StageError) -> Fault {
    if !json {
        return Fault::broken(error);
    }
    let mut members = Unknown::default();
    members.set("schema", &"taskplane.stage-command-result/v1");
    members.set("command", &command);
    members.set("error", &error.to_string());
    members.set("verified", &(command == "verify").then_some(false));
    Fault::Refused(members)
}

fn describe(text: &mut Text, receipt: &Receipt, dry_run: bool) {
    let sources = receipt.result.conservation.iter().flat_map(|report| &report.sources);
    let files = counted(sources.clone().filter(|source| source.sha256.is_some()).count(), "file");
    text.line(match dry_run {
        true => {
            format!("A migration retains {files}. This was a dry run, and nothing was written.")
        }
        false => {
            format!("Migrated by the operation {}, with {files} retained.", receipt.operation_id)
        }
    });
    let foreground = receipt.result.active_stage_projection.foreground_stage_id.as_ref();
    for source in sources {
        if let Some(id) = &source.stage_id {
            let is_foreground = foreground.is_some_and(|chosen| chosen.as_str() == id);
            let role = if is_foreground { ", in the foreground" } else { "" };
            text.line(format!("  {}: stage {id}{role}", source.name));
        } else if let Some(reason) = &source.unknown_reason {
            text.line(format!("  {}: no stage ({reason})", source.name));
        }
    }
}
