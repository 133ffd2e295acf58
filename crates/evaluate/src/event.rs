//! The loop's rows in the audit trace.

use loopgate_core::Name;
use serde::Serialize;

use crate::{Outcome, Request, Resolution, Step};

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    LoopInit { goal: &'a str, first_step: Step, checkpoints: &'a [String] },
    LoopInitReplaced { prior_step: Option<Step>, archived_to: &'a str },
    RequirementAttached { id: &'a str },
    LoopStep { step: Step, role: &'a str, task: Option<&'a Name>, dor_ready: bool },
    LoopSubmit { step: Step, task: Option<&'a Name>, outcome: Outcome, fingerprint: &'a str },
    LoopGate { step: Step, task: Option<&'a Name>, outcome: Outcome, note: &'a str, to: Step },
    LoopGateBlocked { step: Step, reason: String, errors: &'a [String] },
    LoopApprove { gate: &'a str, by: &'a str },
    LoopApproveBlocked { step: Step, by: &'a str, errors: &'a [String] },
    LoopDecline { step: Step, by: &'a str, reason: &'a str },
    LoopRequest(&'a Request),
    LoopResolve { decision: Resolution, task: Option<&'a Name>, by: Option<&'a str> },
    LoopReplan { from_step: Step, by: &'a str, reason: &'a str, archived_tasks: usize },
    LoopSelect { choice: &'a str, note: &'a str, by: Option<&'a str> },
    LoopWave { ready: Vec<&'a Name>, held: Vec<&'a Name> },
    LoopClaim { task: &'a Name },
    TaskMerged { task: &'a Name, receipt_id: &'a str },
    LoopRetro { decision_id: &'a str },
    StopBlocked { step: &'a str, task: Option<&'a str> },
    TrackNew { track: &'a Name, goal: &'a str },
    TrackSwitch { track: &'a str, previous: Option<&'a str> },
    TrackClose { track: &'a str, status: &'a str },
}
