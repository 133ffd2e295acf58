//! Where things lie in a goal's folder.

use loopgate_papers::safe;

pub(crate) const RECORDS: &str = "artifacts";
pub(crate) const CONFIG: &str = "artifacts/loop/loop.json";
pub(crate) const STATE: &str = "artifacts/loop/state.json";
pub(crate) const LOG: &str = "artifacts/loop/run-log.jsonl";
pub(crate) const STOP: &str = "artifacts/loop/STOP";
pub(crate) const FOREIGN_LOCK: &str = "artifacts/loop/controller.lock";

pub(crate) const TASKS: &str = "tasks.md";
pub(crate) const GRAPH: &str = "artifacts/agents/task-graph.json";
pub(crate) const SESSION: &str = "artifacts/agents/execution-session.json";
pub(crate) const METRICS: &str = "artifacts/agents/execution-metrics.json";
pub(crate) const PROJECTION: &str = "artifacts/agents/progress-projection.json";
pub(crate) const CURRENT_REVIEWS: &str = "artifacts/agents/current-review-dispatches.json";
pub(crate) const BINDING_INTENT: &str = "artifacts/agents/loop-binding-intent.json";
pub(crate) const PLANNING_REPAIR: &str = "artifacts/agents/planning-repair.json";
pub(crate) const REQUIREMENTS: &str = "artifacts/agents/verification-requirements.json";
pub(crate) const VERIFICATION: &str = "artifacts/agents/verification-evidence.json";

pub(crate) const DISPATCHES: &str = "artifacts/agents/dispatches";
pub(crate) const REVIEW_DISPATCHES: &str = "artifacts/agents/review-dispatches";
pub(crate) const BLOCKERS: &str = "artifacts/agents/blockers";
pub(crate) const RETRIES: &str = "artifacts/agents/retries";
pub(crate) const WAVES: &str = "artifacts/agents/repair-waves";
pub(crate) const USAGE: &str = "artifacts/agents/usage";

/// What a planning review is of.
pub(crate) const PLANNING: [&str; 5] =
    ["proposal.md", "design.md", "implementation-plan.md", TASKS, GRAPH];

/// A record, and the page that goes with it.
pub(crate) fn pair(folder: &str, id: &str) -> (String, String) {
    (format!("{folder}/{id}.json"), format!("{folder}/{id}.md"))
}

pub(crate) fn worker_report(task: &str) -> (String, String) {
    pair("artifacts/agents/worker-reports", &safe(task))
}

pub(crate) fn findings_of(review: &str) -> String {
    format!("{}.findings.json", review.trim_end_matches(".md"))
}
