//! Renews a task's lease while its work goes on, and stops the work when the lease is lost.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use loopgate_process::Stop;
use loopgate_queue::{Claim, Task};

use crate::meter::Meter;
use crate::{Result, Runner, TaskFiles};

/// How soon a cancellation is noticed.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

impl Runner<'_> {
    /// Runs `work` under a stop that is also requested if the task is lost, replaced or out of time.
    pub(crate) fn keeping<T>(
        &self,
        claim: &Claim,
        meter: &Meter,
        work: impl FnOnce(&Stop) -> T,
    ) -> T {
        let stop = &self.stop.child();
        let (working, ended) = channel::<()>();
        let renew_every = Duration::from(claim.term()) / 3;
        std::thread::scope(|threads| {
            threads.spawn(move || {
                // By the clock that dates the lease, so that a jump or a suspend renews it at once.
                let now = || self.workspace.store.now();
                let mut renewed = now();
                while ended.recv_timeout(WATCH_INTERVAL.min(renew_every))
                    == Err(RecvTimeoutError::Timeout)
                {
                    if meter.is_out_of_time() || self.is_superseded(&claim.task) {
                        stop.request();
                    }
                    let is_fresh = (renewed..renewed + renew_every.into()).contains(&now());
                    let is_held = if is_fresh && !meter.is_due() {
                        self.queue.is_held(claim).map_err(Into::into)
                    } else {
                        let asked = now();
                        self.renew(claim, meter).inspect(|_| renewed = asked)
                    };
                    match is_held {
                        Ok(true) => {}
                        Ok(false) => return stop.request(),
                        // If the lease runs out meanwhile, its token still keeps our result out.
                        Err(error) => tracing::debug!("cannot renew the lease: {error}"),
                    }
                }
            });
            let outcome = work(stop);
            drop(working);
            outcome
        })
    }

    pub(crate) fn is_superseded(&self, task: &Task) -> bool {
        let files = TaskFiles::new(self.queue.layout(), &task.id);
        self.queue.view().is_ok_and(|view| files.pending_supersede(&view, task).is_some())
    }

    fn renew(&self, claim: &Claim, meter: &Meter) -> Result<bool> {
        let mut shift = self.shift();
        let mut change = self.queue.begin()?;
        let Some(mut held) = change.reclaim(claim)? else { return Ok(false) };
        meter.store(&mut change, self.queue.layout(), Some(held.task()));
        change.keep(held);
        if let Some(admission) = &mut shift.admission {
            change.admit(admission, claim.term())?;
        }
        change.commit()?;
        Ok(true)
    }
}
