//! Whether a worker may stop.

use loopgate_contract::active;

use crate::event::Event;
use crate::{Loop, Result};

impl Loop {
    /// Why the worker in this checkout must go on, if it owes a submission of what is on disk.
    pub fn objection_to_stopping(&self) -> Result<Option<String>> {
        let Some(active) = active(&self.plane.view()?, self.plane.checkout())? else {
            return Ok(None);
        };
        let (Some(owed), Some(run)) = (active.contract.owed(), self.run()?) else {
            return Ok(None);
        };
        let is_asking = run.request.as_ref().is_some_and(|it| Some(it.task.as_str()) == owed.task);
        let subject = run.subject(owed.task).ok().filter(|it| it.step.as_str() == owed.stage);
        let Some(subject) = subject.filter(|_| !is_asking) else { return Ok(None) };
        let scene = self.scene(&run, subject)?;
        let fault = match run.submission_of(subject) {
            _ if scene.run.changed_authority(&scene.index).is_some() => return Ok(None),
            Some(submission) if submission.fingerprint == scene.fingerprint()? => return Ok(None),
            Some(_) => "Files have changed since your submission",
            None => "This step's work has not been submitted",
        };
        self.trace(&Event::StopBlocked { step: owed.stage, task: owed.task })?;
        Ok(Some(format!(
            "{fault}. Run `tp loop submit pass`, or `tp loop submit fail --note WHY` if it cannot be finished."
        )))
    }
}
