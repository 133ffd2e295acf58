//! What a design must say, section by section.

use std::collections::BTreeSet;

use loopgate_core::text;

use super::{
    Design, Facts, LENS, NARRATIVE, PATH, SCHEMA, VISUAL_KINDS, content, graph, shape::File,
};
use crate::{
    member::{List, Text},
    problems::{Problems, quoted},
};

pub(super) fn problems(design: &Design, facts: &Facts) -> Vec<String> {
    let file = &design.file;
    let mut problems = Problems::of(PATH);
    heading(file, facts, &mut problems);
    alternatives(file, &mut problems);
    graph::check(file, facts, &mut problems);
    acceptance(file, facts, &mut problems);
    operation(file, &mut problems);
    visual(design, facts, &mut problems);
    narrative(facts, &mut problems);
    lens(file, &design.content_fingerprint(&facts.files), &mut problems);
    problems.finish()
}

fn heading(file: &File, facts: &Facts, problems: &mut Problems) {
    problems.exactly("schema", &file.schema, SCHEMA);
    problems.exactly("requirement", &file.requirement, &facts.requirement);
    problems.filled(
        "",
        &[("title", &file.title), ("summary", &file.summary), ("decision", &file.decision)],
    );
    problems.filled("current_state", &[("summary", &file.current_state.summary)]);
    problems.some("current_state.sources", &file.current_state.sources, "source that you read");
    problems.stated("open_questions", &file.open_questions);
    for question in file.open_questions.iter() {
        problems.add(format!("settle {}, then take it out of `open_questions`", quoted(question)));
    }
}

fn alternatives(file: &File, problems: &mut Problems) {
    if file.alternatives.numbered().len() < 2 {
        problems.add(
            "write `alternatives` as a list of two or more \
             {id, name, description, tradeoffs: {gains, costs, revisit_when}}",
        );
    }
    let mut ids = BTreeSet::new();
    for (at, row) in file.alternatives.numbered() {
        let place = format!("alternatives[{at}]");
        problems.filled(
            &place,
            &[("id", &row.id), ("name", &row.name), ("description", &row.description)],
        );
        problems.some(&format!("{place}.tradeoffs.gains"), &row.tradeoffs.gains, "gain");
        problems.some(&format!("{place}.tradeoffs.costs"), &row.tradeoffs.costs, "cost");
        problems.filled(&place, &[("tradeoffs.revisit_when", &row.tradeoffs.revisit_when)]);
        if !row.id.is_empty() && !ids.insert(&row.id) {
            problems
                .add(format!("give `{place}` an `id` of its own; {} is taken", quoted(&row.id)));
        }
    }
    if !ids.contains(&file.selected_approach) {
        problems.add("set `selected_approach` to the `id` of one of the `alternatives`");
    }
}

fn acceptance(file: &File, facts: &Facts, problems: &mut Problems) {
    problems.optional("acceptance_map", &file.acceptance_map);
    problems.complete("acceptance_map", &file.acceptance_map, |row| {
        [("design_element", &row.design_element), ("validation", &row.validation)]
    });
    let mut rows = file.acceptance_map.by(|row| &row.criterion);
    for criterion in Text::distinct(&facts.criteria) {
        let name = quoted(&criterion);
        match rows.remove(&criterion).map_or(0, |rows| rows.len()) {
            0 => problems.add(format!(
                "add a row to `acceptance_map` with `criterion` {name}, `design_element` and `validation`"
            )),
            1 => {}
            count => problems.add(format!("merge the {count} rows of `acceptance_map` for {name} into one")),
        }
    }
    for stranger in rows.keys() {
        let name = quoted(stranger);
        problems.add(format!(
            "take {name} out of `acceptance_map`; the requirement has no such criterion"
        ));
    }
}

fn operation(file: &File, problems: &mut Problems) {
    let File { risks, failure_modes, observability, rollout, .. } = file;
    problems.some("risks", risks, "{risk, mitigation, owner}");
    problems.complete("risks", risks, |row| {
        [("risk", &row.risk), ("mitigation", &row.mitigation), ("owner", &row.owner)]
    });
    problems.some("failure_modes", failure_modes, "{mode, detection, recovery}");
    problems.complete("failure_modes", failure_modes, |row| {
        [("mode", &row.mode), ("detection", &row.detection), ("recovery", &row.recovery)]
    });
    problems.some("observability.signals", &observability.signals, "signal");
    if matches!(observability.alerts, List::Misshapen) {
        problems.optional("observability.alerts", &observability.alerts);
    } else if observability.alerts.is_empty() == observability.alerts_none_rationale.is_empty() {
        problems.add(
            "fill in exactly one of the list `observability.alerts` and `observability.alerts_none_rationale`",
        );
    }
    problems.filled("rollout", &[("strategy", &rollout.strategy), ("rollback", &rollout.rollback)]);
}

fn visual(design: &Design, facts: &Facts, problems: &mut Problems) {
    let visual = &design.file.visualization;
    match visual.required.0 {
        None => problems.add(
            "set `visualization.required` to true, with a `kind` and a `path`, or to false, with a `reason`",
        ),
        Some(false) => problems.filled("visualization", &[("reason", &visual.reason)]),
        Some(true) => {
            problems.one_of("visualization.kind", &visual.kind, VISUAL_KINDS);
            match design.visual_path() {
                None => problems.add("set `visualization.path` to a file under design/"),
                Some(path) if content(&facts.files, path).is_none_or(<[u8]>::is_empty) => {
                    problems.add(format!("draw the visual in {}, which is missing or empty", quoted(path)));
                }
                Some(_) => {}
            }
        }
    }
}

fn narrative(facts: &Facts, problems: &mut Problems) {
    match text::decode(content(&facts.files, NARRATIVE).unwrap_or_default()) {
        Ok(words) if words.trim().is_empty() => {
            problems.add_about(NARRATIVE, "explain the design here; the file is missing or empty");
        }
        Ok(_) => {}
        Err(error) => problems.add_about(NARRATIVE, &error.to_string()),
    }
}

fn lens(file: &File, fingerprint: &str, problems: &mut Problems) {
    let runs: Vec<_> =
        file.lens_evidence.numbered().iter().filter(|(_, row)| row.lens.is(LENS)).collect();
    let [(at, run)] = runs[..] else {
        return problems.add(format!(
            "write `lens_evidence` as a list with exactly one row for `lens` \"{LENS}\", with `verdict`, \
             `blockers`, `evidence`, `produced_by`, `independent` or `self_attested`, and \
             `content_fingerprint`, which for the design as it stands is {fingerprint}"
        ));
    };
    let place = format!("lens_evidence[{at}]");
    if !run.verdict.is("pass") || !run.blockers.is_none() {
        problems.add(format!("the design needs `{place}` at `verdict` \"pass\" with 0 `blockers`"));
    }
    problems.filled(&place, &[("evidence", &run.evidence), ("produced_by", &run.produced_by)]);
    if run.independent.is_set() == run.self_attested.is_set() {
        problems.add(format!(
            "set exactly one of `independent` and `self_attested` to true in `{place}`"
        ));
    }
    if !run.content_fingerprint.is(fingerprint) {
        problems.add(format!(
            "run the lens on the finished design and record that in `{place}.content_fingerprint`, \
             which for the design as it stands is {fingerprint}"
        ));
    }
}
