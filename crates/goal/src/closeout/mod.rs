//! From the evidence to the end of a goal: derived files, checks, the archive gate and advice.

mod advice;
mod checks;
mod documentation;
mod facts;
mod finalize;
mod launch;
mod outlook;
mod overview;
mod position;
mod report;
mod stage;
mod sync;
mod worker_status;
mod worktree;

pub use launch::{Launch, LaunchPlan, Primitive};
pub use outlook::Outlook;
pub use overview::Overview;
pub use report::Advice;
pub use worktree::{WorktreeAction, WorktreeRequest};

use crate::files::{GRAPH, TASKS};
use stage::Stage;

const PROPOSAL: &str = "proposal.md";
const DESIGN: &str = "design.md";
const PLAN: &str = "implementation-plan.md";
const VERIFICATION: &str = "verification.md";
const WORKER_STATUS: &str = "artifacts/agents/worker-status.md";
const FINAL_REVIEW: &str = "artifacts/reviews/final-review.md";
