//! Renews a task's lease while its work goes on, and stops the work when the lease is lost.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use loopgate_core::{Millis, Timestamp};
use loopgate_process::Stop;
use loopgate_queue::{Claim, Task};

use crate::meter::Meter;
use crate::mirror::{Mirror, Share};
use crate::{Result, Runner, TaskFiles};

/// How soon a cancellation is noticed.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// The same where each look is a question to a server that all the runners ask.
const SHARED_WATCH_INTERVAL: Duration = Duration::from_secs(1);

struct Keeper<'a> {
    runner: &'a Runner<'a>,
    claim: &'a Claim,
    meter: &'a Meter,
    mirror: Option<&'a Mirror<'a>>,
    stop: &'a Stop,
}

impl Runner<'_> {
    /// Runs `work` under a stop that is also requested if the task is lost, replaced or out of time.
    pub(crate) fn keeping<T>(
        &self,
        claim: &Claim,
        meter: &Meter,
        mirror: Option<&Mirror<'_>>,
        work: impl FnOnce(&Stop) -> T,
    ) -> T {
        let keeper = &Keeper { runner: self, claim, meter, mirror, stop: &self.stop.child() };
        let ((working, ended), (renewals, renewed)) = (channel::<()>(), channel());
        std::thread::scope(|threads| {
            threads.spawn(move || keeper.keep(&ended, &renewals));
            if mirror.is_some() {
                threads.spawn(move || keeper.expect_renewals(&renewed));
            }
            let outcome = work(keeper.stop);
            drop(working);
            outcome
        })
    }

    pub(crate) fn is_superseded(&self, task: &Task) -> bool {
        let files = TaskFiles::new(self.queue.layout(), &task.id);
        self.queue.view().is_ok_and(|view| files.pending_supersede(&view, task).is_some())
    }
}

impl Keeper<'_> {
    fn keep(&self, ended: &Receiver<()>, renewals: &Sender<Timestamp>) {
        let Self { runner, claim, meter, mirror, stop } = *self;
        let renew_every = Duration::from(claim.term()) / 3;
        let interval = mirror.map_or(WATCH_INTERVAL, |_| SHARED_WATCH_INTERVAL).min(renew_every);
        // By the clock that dates the lease, so that a jump or a suspend renews it at once.
        let now = || runner.workspace.store.now();
        // A mirror begins unlike anything that it finds, so that its first look hands in the log.
        let (mut renewed, mut stamps, mut handed_in) = (now(), None, mirror.map(|_| Vec::new()));
        while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            if meter.is_out_of_time() || runner.is_superseded(&claim.task) {
                stop.request();
            }
            let checkpoints = mirror.map(Mirror::checkpoints).filter(|found| !found.is_empty());
            let mut look = || -> Result<bool> {
                let asked = now();
                let is_fresh = (renewed..renewed + renew_every.into()).contains(&asked);
                if !is_fresh || meter.is_due() || checkpoints != handed_in {
                    let Some(expiry) = self.renew()? else { return Ok(false) };
                    let _ = renewals.send(expiry);
                    renewed = asked;
                    handed_in.clone_from(&checkpoints);
                } else if !runner.queue.is_held(claim)? {
                    return Ok(false);
                }
                let Some(mirror) = mirror else { return Ok(true) };
                let view = runner.queue.view()?;
                let present = Some(mirror.stamps(&view)?);
                if present != stamps {
                    mirror.refresh(&view)?;
                    stamps = present;
                }
                Ok(true)
            };
            match look() {
                Ok(true) => {}
                Ok(false) => return stop.request(),
                // If the lease runs out meanwhile, its token still keeps our result out.
                Err(error) => tracing::debug!("cannot renew the lease: {error}"),
            }
        }
    }

    /// Stops the work before another machine may begin it, though a renewal hangs.
    fn expect_renewals(&self, renewals: &Receiver<Timestamp>) {
        let (store, margin) = (&self.runner.workspace.store, Millis(self.claim.term().0 / 6));
        let mut expiry = self.claim.expires_at();
        loop {
            match renewals.recv_timeout(expiry.since(store.now() + margin).into()) {
                Ok(later) => expiry = later,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    let task = &self.claim.task.id;
                    tracing::warn!(
                        "the lease on {task} could not be renewed, so its worker is stopped"
                    );
                    return self.stop.request();
                }
            }
        }
    }

    /// Tells until when the lease now holds, unless it is lost.
    fn renew(&self) -> Result<Option<Timestamp>> {
        let queue = &self.runner.queue;
        let mut shift = self.runner.shift();
        let mut change = queue.begin()?;
        let Some(mut held) = change.reclaim(self.claim)? else { return Ok(None) };
        self.meter.store(&mut change, queue.layout(), Some(held.task()));
        self.mirror.map(|it| it.hand_in(&mut change.documents, Share::Progress)).transpose()?;
        let expiry = change.keep(held).expires_at();
        if let Some(admission) = &mut shift.admission {
            change.admit(admission, self.claim.term())?;
        }
        change.commit()?;
        Ok(Some(expiry))
    }
}
