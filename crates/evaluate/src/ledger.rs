//! Where the live run is kept: in `loop.json`, or after a migration in the foreground stage.

use loopgate_core::{RelPath, Timestamp, json};
use loopgate_plane::Plane;
use loopgate_stage::{Staged, live_places};
use loopgate_store::{Transaction, View};

use crate::{Result, Run};

/// The folder of the live run and of the tracks.
pub(crate) fn folder(plane: &Plane) -> Result<RelPath> {
    Ok(plane.knowledge()?.join("state"))
}

/// The registry of tracks.
pub(crate) fn tracks_file(plane: &Plane) -> Result<RelPath> {
    Ok(folder(plane)?.json("tracks"))
}

/// The live run's legacy file. One that an old version left in the workspace is used where it lies.
pub(crate) fn live(view: &View, plane: &Plane) -> loopgate_store::Result<RelPath> {
    let [usual, older @ ..] = live_places(plane)?;
    for path in [usual.clone()].into_iter().chain(older) {
        if view.exists(&path)? {
            return Ok(path);
        }
    }
    Ok(usual)
}

fn run_in(
    view: &View,
    plane: &Plane,
    staged: Option<Staged>,
) -> loopgate_stage::Result<Option<Run>> {
    let file = match staged {
        Some(staged) => staged.state(view)?,
        None => Some(live(view, plane)?),
    };
    Ok(file.map(|file| view.get(&file)).transpose()?.flatten())
}

/// The live run, for a reader that holds no lock.
pub(crate) fn read(plane: &Plane) -> Result<Option<Run>> {
    Ok(Staged::read(plane, |view, staged| run_in(view, plane, staged))?)
}

pub(crate) fn load(transaction: &Transaction, plane: &Plane) -> Result<Option<Run>> {
    Ok(run_in(transaction, plane, Staged::open(transaction, plane)?)?)
}

pub(crate) fn save(transaction: &mut Transaction, plane: &Plane, run: &Run) -> Result<()> {
    if let Some(staged) = Staged::open(transaction, plane)? {
        return Ok(staged.save(transaction, plane, json::render(run))?);
    }
    let path = live(transaction, plane)?;
    Ok(transaction.ensure(path, run)?)
}

/// Makes a new run the live one, and tells where the one before it is kept.
pub(crate) fn replace(
    transaction: &mut Transaction,
    plane: &Plane,
    run: &Run,
) -> Result<Option<RelPath>> {
    if let Some(staged) = Staged::open(transaction, plane)? {
        let kept = staged.state(transaction)?;
        staged.restart(transaction, plane, json::render(run))?;
        return Ok(kept);
    }
    let file = live(transaction, plane)?;
    let kept = set_aside(transaction, &file)?;
    save(transaction, plane, run).map(|()| kept)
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
