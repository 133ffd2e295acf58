//! Where the live run is kept: in `loop.json`, or after a migration in the foreground stage.

use loopgate_core::{RelPath, Timestamp, json};
use loopgate_plane::Plane;
use loopgate_stage::{Staged, live_places};
use loopgate_store::{Transaction, View};

use crate::{Result, Run};

/// The registry of tracks.
pub(crate) fn tracks_file(plane: &Plane) -> Result<RelPath> {
    Ok(plane.state()?.json("tracks"))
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

/// The place of the live run, verified once for all that one transaction does with it.
pub(crate) struct Ledger<'a> {
    plane: &'a Plane,
    staged: Option<Staged>,
}

/// The live run, for a reader that holds no lock.
pub(crate) fn read(plane: &Plane) -> Result<Option<Run>> {
    Ok(Staged::read(plane, |view, staged| Ledger { plane, staged }.run_in(view))?)
}

impl<'a> Ledger<'a> {
    pub(crate) fn open(transaction: &Transaction, plane: &'a Plane) -> Result<Self> {
        Ok(Self { plane, staged: Staged::open(transaction, plane)? })
    }

    fn run_in(&self, view: &View) -> loopgate_stage::Result<Option<Run>> {
        let file = match &self.staged {
            Some(staged) => staged.state(view)?,
            None => Some(live(view, self.plane)?),
        };
        Ok(file.map(|file| view.get(&file)).transpose()?.flatten())
    }

    pub(crate) fn load(&self, transaction: &Transaction) -> Result<Option<Run>> {
        Ok(self.run_in(transaction)?)
    }

    pub(crate) fn save(self, transaction: &mut Transaction, run: &Run) -> Result<()> {
        if let Some(staged) = self.staged {
            return Ok(staged.save(transaction, self.plane, json::render(run))?);
        }
        let path = live(transaction, self.plane)?;
        Ok(transaction.ensure(path, run)?)
    }

    /// Makes a new run the live one, and tells where the one before it is kept.
    pub(crate) fn replace(
        self,
        transaction: &mut Transaction,
        run: &Run,
    ) -> Result<Option<RelPath>> {
        let Self { plane, staged } = self;
        if let Some(staged) = staged {
            let kept = staged.state(transaction)?;
            staged.restart(transaction, plane, json::render(run))?;
            return Ok(kept);
        }
        let file = live(transaction, plane)?;
        let kept = set_aside(transaction, &file)?;
        let emptied = Self { plane, staged: None };
        emptied.save(transaction, run).map(|()| kept)
    }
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
