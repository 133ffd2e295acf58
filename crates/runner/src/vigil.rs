//! Waiting for work, between the looks of a runner that follows its queue.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use loopgate_core::Millis;
use loopgate_queue::{Folder, QueueError};
use loopgate_store::{Bell, LockGuard, StoreError};

use crate::{Result, Runner, RunnerError};

/// The pause before another look, while another runner has the queue or the store is away.
const SECOND_LOOK: Millis = Millis::seconds(1);

/// Counts the things that may have brought work, and wakes whoever waits for one.
#[derive(Default)]
pub(crate) struct Vigil {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Vigil {
    pub(crate) fn rings(&self) -> u64 {
        *self.rings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn ring(&self) {
        *self.rings.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.rung.notify_all();
    }

    /// Returns at once if it has rung since the count was `seen`.
    fn wait(&self, seen: u64, limit: Option<Millis>) {
        let rings = self.rings.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = limit.map_or(Duration::MAX, Into::into);
        drop(self.rung.wait_timeout_while(rings, limit, |rings| *rings == seen));
    }
}

impl RunnerError {
    /// Whether the store is out of reach or taken, which may pass.
    pub(crate) fn may_pass(&self) -> bool {
        let (Self::Store(error) | Self::Queue(QueueError::Store(error))) = self else {
            return false;
        };
        matches!(error, StoreError::Unreachable { .. } | StoreError::Busy { .. })
    }
}

impl Runner<'_> {
    /// A vigil that an arrival in the inbox rings, and a stop, for as long as the guard is kept.
    pub(crate) fn keep_vigil(&self) -> Result<(Arc<Vigil>, LockGuard)> {
        self.queue.create()?;
        let vigil = Arc::<Vigil>::default();
        let rung = vigil.clone();
        let bell: Bell = Arc::new(move || rung.ring());
        self.stop.on_request(&bell).map_err(StoreError::io("watch for", "signals"))?;
        Ok((vigil, self.workspace.store.watch(&self.queue.layout().folder(Folder::Inbox), bell)?))
    }

    /// Waits for a ring after `seen`, or for a lease to run out. `is_kept_out` makes it a short wait.
    pub(crate) fn rest(&self, vigil: &Vigil, seen: u64, is_kept_out: bool, workers: usize) {
        let until_expiry = || {
            let expiry = self.queue.next_expiry().map_err(drop)?;
            Ok(expiry.map(|at| at.since(self.workspace.store.now()).max(Millis(10))))
        };
        let limit = if is_kept_out { Err(()) } else { until_expiry() };
        let mut shift = self.shift();
        shift.resting += 1;
        if shift.resting == workers {
            self.give_up_admission(&mut shift);
        }
        drop(shift);
        vigil.wait(seen, limit.unwrap_or(Some(SECOND_LOOK)));
        self.shift().resting -= 1;
    }
}
