//! The files that workers write for the gates.

pub(crate) use loopgate_evidence::design::{NARRATIVE as DESIGN_NOTES, PATH as DESIGN};
pub(crate) use loopgate_evidence::review::{PATH as REVIEW_FINDINGS, REPORT as REVIEW_REPORT};
pub(crate) use loopgate_evidence::verdict::PATH as VERDICT;
pub(crate) use loopgate_plane::is_definition;

pub(crate) const SPEC: &str = "specs/spec.md";
pub(crate) const PLAN: &str = "plan/tasks.json";
pub(crate) const PLAN_NOTES: &str = "plan/plan.md";

/// The evidence that a submission at `step` is bound to.
pub(crate) fn evidence_at(step: crate::Step) -> &'static [&'static str] {
    match step {
        crate::Step::Evaluate => &[VERDICT],
        crate::Step::Review => &[REVIEW_FINDINGS, REVIEW_REPORT],
        _ => &[],
    }
}

/// The files that the gate of `step` reads, in a run with this `spec`.
pub(crate) fn written_at(step: crate::Step, spec: &str) -> Vec<&str> {
    match step {
        crate::Step::Product => vec![spec],
        crate::Step::Design => vec![spec, DESIGN, DESIGN_NOTES],
        crate::Step::Plan => vec![spec, PLAN, PLAN_NOTES],
        _ => evidence_at(step).to_vec(),
    }
}

/// Whether a change to `path` is no change to the product.
pub(crate) fn is_bookkeeping(path: &str) -> bool {
    [PLAN, PLAN_NOTES].contains(&path) || loopgate_plane::is_working_file(path)
}
