//! What the first transaction of a run hands to all that follows it.

use std::sync::Arc;

use loopgate_core::{RelPath, RunId, Timestamp};
use loopgate_planning::{Amendment, Plans};
use loopgate_queue::{Claim, Recovered};

use crate::answers::Answers;
use crate::artifacts::TaskFiles;
use crate::assignment::Assignment;
use crate::meter::Meter;

/// A run whose plans are stored, and whose slow work is still to do.
pub(crate) struct Planned {
    pub(crate) claim: Claim,
    pub(crate) meter: Arc<Meter>,
    pub(crate) assignment: Assignment,
    pub(crate) files: TaskFiles,
    pub(crate) plans: Plans,
    pub(crate) amendments: Vec<Amendment>,
    pub(crate) answers: Answers,
    pub(crate) body: String,
    pub(crate) run_id: RunId,
    pub(crate) run_path: RelPath,
    pub(crate) started_at: Timestamp,
    pub(crate) recovered: Vec<Recovered>,
}
