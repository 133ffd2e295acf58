//! A spec as a Markdown page, in which no text of a user's is markup.

use loopgate_core::json::Opaque;
use loopgate_runner::revision::inline;

use crate::spec::Spec;

pub(crate) fn render(spec: &Spec) -> String {
    let texts = |values: &[Opaque]| values.iter().map(Opaque::to_text).collect::<Vec<_>>();
    let queues = spec.queues.iter().map(|queue| format!("{} ({})", queue.queue, queue.kind));
    let backlog =
        spec.backlog.iter().map(|item| format!("{}: {}", item.id.to_text(), item.label()));
    let sections = [
        ("Brief", Vec::from_iter(spec.brief.clone())),
        ("Goal", Vec::from_iter(spec.goal.clone())),
        ("Out of scope", texts(&spec.non_goals)),
        ("Queues", queues.collect()),
        ("Deliverables", texts(&spec.deliverables)),
        ("Acceptance", texts(&spec.acceptance)),
        ("Risk Gates", texts(&spec.risk_gates)),
        ("Checks", spec.checks.clone()),
        ("Initial Backlog", backlog.collect()),
        ("Open questions", texts(&spec.open_questions)),
        ("Assumptions", texts(&spec.assumptions)),
    ];
    let mut page = format!(
        "# Project {}\n\nType: {}. This page is generated from the spec, so edits to it do not last.\n",
        inline(&spec.project),
        spec.kind
    );
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        page += &format!("\n## {title}\n\n");
        page.extend(lines.iter().map(|line| format!("- {}\n", inline(line))));
    }
    page
}
