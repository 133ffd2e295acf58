//! What a goal can show for itself: preflights, decisions, a safe workspace and verification.

mod binding;
mod decisions;
mod execution;
mod git;
mod journal;
mod ownership;
mod preflight;
mod requirements;
mod side;
mod tree;
mod verification;
mod workspace;

pub use binding::{Binding, BindingEvent, LoopClaim};
pub(crate) use decisions::answers;
pub use decisions::{
    Answer, Choice, DecisionStatus, OpenQuestion, Question, UserDecision, decide,
    decision_obstacle, open_questions, pending_decisions,
};
pub use execution::Execution;
pub(crate) use git::GitAnswer;
pub use loopgate_worktree::{Glance as GitFacts, StatusEntry as Entry};
pub(crate) use preflight::PLANNING_CONTRACT;
pub use preflight::{Preflight, Stage};
pub use requirements::RequirementKind;
pub use side::{DebugNote, DebugPhase, DebugStatus, SideEvidence, TddPhase, TddRun};
pub use verification::{Attempt, Outcome, Record, Verification, VerificationStatus};
pub use workspace::{Workspace, WorkspaceStatus};

use loopgate_core::json::or_default;

/// A report for people: a title, and the facts that have a value.
fn report(title: &str, facts: &[(&str, &str)]) -> String {
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    let lines: Vec<_> = known.map(|(name, value)| format!("- {name}: {value}\n")).collect();
    format!("# {title}\n\n{}", lines.concat())
}
