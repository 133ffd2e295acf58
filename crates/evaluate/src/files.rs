//! The files that workers write for the gates.

pub(crate) use loopgate_evidence::design::{NARRATIVE as DESIGN_NOTES, PATH as DESIGN};
pub(crate) use loopgate_evidence::review::{PATH as REVIEW_FINDINGS, REPORT as REVIEW_REPORT};
pub(crate) use loopgate_evidence::verdict::PATH as VERDICT;
pub(crate) use loopgate_plane::is_definition;

use crate::Step;

pub(crate) const SPEC: &str = "specs/spec.md";
pub(crate) const PLAN: &str = "plan/tasks.json";
pub(crate) const PLAN_NOTES: &str = "plan/plan.md";

/// The evidence that a submission at `step` is bound to.
pub(crate) fn evidence_at(step: Step) -> &'static [&'static str] {
    match step {
        Step::Evaluate => &[VERDICT],
        Step::Review => &[REVIEW_FINDINGS, REVIEW_REPORT],
        _ => &[],
    }
}

/// The files of `step` that are kept with the run once its gate has passed.
pub(crate) fn kept_at(step: Step) -> &'static [&'static str] {
    match step {
        Step::Design => &[DESIGN, DESIGN_NOTES],
        Step::Plan => &[PLAN, PLAN_NOTES],
        _ => evidence_at(step),
    }
}

/// The files that the gate of `step` reads, in a run with this `spec`.
pub(crate) fn written_at(step: Step, spec: &str) -> Vec<&str> {
    let is_defining = matches!(step, Step::Product | Step::Design | Step::Plan);
    let mut files = Vec::from_iter(is_defining.then_some(spec));
    files.extend_from_slice(kept_at(step));
    files
}

/// Whether a change to `path` is no change to the product.
pub(crate) fn is_bookkeeping(path: &str) -> bool {
    [PLAN, PLAN_NOTES].contains(&path) || loopgate_plane::is_working_file(path)
}
