//! Where the live run is kept.

use loopgate_core::{RelPath, Timestamp};
use loopgate_plane::{Checkout, Plane};
use loopgate_store::{Result, Transaction, View};

use crate::Run;

/// The folder of the live run and of the tracks.
pub(crate) fn folder(plane: &Plane) -> Result<RelPath> {
    Ok(plane.knowledge()?.join("state"))
}

/// The live run's file. One that an old version left in the workspace is used where it lies.
pub(crate) fn live(view: &View, plane: &Plane) -> Result<RelPath> {
    let usual = folder(plane)?.json("loop");
    let older = [RelPath::default().join("knowledge/state"), Checkout::default().runtime()];
    for path in [usual.clone()].into_iter().chain(older.map(|folder| folder.json("loop"))) {
        if view.exists(&path)? {
            return Ok(path);
        }
    }
    Ok(usual)
}

pub(crate) fn load(view: &View, plane: &Plane) -> Result<Option<Run>> {
    view.get(&live(view, plane)?)
}

pub(crate) fn save(transaction: &mut Transaction, plane: &Plane, run: &Run) -> Result<()> {
    let path = live(transaction, plane)?;
    transaction.ensure(path, run)
}

/// Keeps a run's file, whatever it holds, under a new name beside it, and tells which.
pub(crate) fn set_aside(transaction: &mut Transaction, file: &RelPath) -> Result<Option<RelPath>> {
    let Some(bytes) = transaction.bytes(file)? else { return Ok(None) };
    let folder = file.parent().unwrap_or_default();
    let name = |at: Timestamp| ((), folder.join(format!("loop.json.replaced-{}", at.stamp())));
    let ((), kept) = transaction.first_free(transaction.now(), name)?;
    transaction.put_bytes(kept.clone(), bytes);
    transaction.delete(file.clone());
    Ok(Some(kept))
}
