//! A run's stages, a page at a time.

use loopgate_core::Name;
use loopgate_plane::Plane;
use serde::{Deserialize, Serialize};

use crate::error::{Result, refused};
use crate::manifest::Lineage;
use crate::request::{check_schema, parse};
use crate::seal::schema;
use crate::stage::Summary;
use crate::staged::{no_such_run, open_run, settled};

const MAX_LIMIT: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    schema: Option<String>,
    run_id: Option<Name>,
    cursor: Option<Name>,
    limit: Option<usize>,
}

/// A `taskplane.stage-history-page/v1`.
#[derive(Serialize)]
pub struct Page {
    schema: String,
    run_id: Name,
    revision: u64,
    stages: Vec<Summary>,
    lineage: Vec<Lineage>,
    cursor: Option<Name>,
    next_cursor: Option<Name>,
}

/// Answers a `history` request. Stages come in the order of their ids.
pub fn history(plane: &Plane, request: &[u8]) -> Result<Page> {
    let Request { schema: named, run_id, cursor, limit } = parse(request)?;
    check_schema(named.as_deref(), "stage-command")?;
    let limit = limit.unwrap_or(MAX_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(refused(format!("limit must be from 1 to {MAX_LIMIT}")));
    }
    let book = settled(plane, |view| open_run(view, plane, run_id.as_ref()))?;
    let manifest = book.ok_or_else(|| no_such_run(run_id.as_ref()))?.manifest;
    if cursor.as_ref().is_some_and(|id| !manifest.stage_heads.contains_key(id)) {
        return Err(refused("the cursor is not one of this run; give a page's next_cursor"));
    }
    let summaries = manifest.stage_heads.into_values().map(|head| head.summary);
    let mut rest = summaries.filter(|stage| Some(&stage.stage_id) > cursor.as_ref());
    let stages: Vec<_> = rest.by_ref().take(limit).collect();
    let next_cursor = rest.next().and(stages.last()).map(|stage| stage.stage_id.clone());
    let mut lineage = manifest.lineage;
    lineage.retain(|row| stages.iter().any(|stage| stage.stage_id == row.child_stage_id));
    let (run_id, revision) = (manifest.run_id, manifest.revision);
    Ok(Page {
        schema: schema("stage-history-page"),
        run_id,
        revision,
        stages,
        lineage,
        cursor,
        next_cursor,
    })
}
