use loopgate_evidence::review::{DesignFacts, Expected, Findings, template};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{assert_null_is_missing, bytes, check, damaged, edited, names, strings};

const EDGES: &[&str] = &["core->svc:imports", "core->contract:words:provides"];

fn impact() -> Value {
    json!({
        "touched": ["core"], "impacted": {}, "total_impacted": 0, "unknown": [], "depth_limit": 3,
        "truncated": false, "policy": {"local_depth": 3}, "graph": {"content_fingerprint": "now"},
    })
}

fn design() -> DesignFacts {
    DesignFacts {
        fingerprint: "approved".into(),
        modules: strings(&["core"]),
        edges: strings(EDGES),
        contracts: strings(&["contract:words"]),
        realized_modules: ["core".into(), "contract:words".into()].into(),
        realized_edges: strings(EDGES).into_iter().collect(),
    }
}

fn expected() -> Expected {
    Expected { lenses: strings(&["qa", "i18n"]), impact: impact().into(), design: Some(design()) }
}

fn good() -> Value {
    json!({
        "meta": {
            "lens_coverage": {"qa": "deep", "i18n": {"verdict": "n/a", "negative_evidence": ["no text"]}},
            "impact": impact(), "tests": "all pass", "gate": {"verdict": "recommend-pass"},
            "design": {
                "fingerprint": "approved", "verdict": "conformant", "modules_checked": ["core"],
                "edges_checked": EDGES, "contracts_checked": ["contract:words"], "drift": [],
                "accepted_drift": [{"drift": "renamed", "reason": "clearer", "accepted_by": "ann"}],
                "edge_evidence": [{"edge": EDGES[1], "evidence": "a test", "declared_by": "bo"}],
            },
        },
        "findings": [{"title": "slow", "severity": "Minor", "class": "debt", "lens": "qa"}],
    })
}

fn read(file: impl serde::Serialize) -> Findings {
    Findings::parse(&bytes(&file)).expect("an object")
}

fn problems(file: Value) -> Vec<String> {
    read(file).problems(&expected(), "Fine.")
}

#[test]
fn every_section_is_checked() {
    let cases = json!([
        ["/meta/lens_coverage", [], "for: qa, i18n"],
        ["/meta/lens_coverage/qa", {"verdict": "deep (forced)"}, ""],
        ["/meta/lens_coverage/qa", "n/a", "for: qa"],
        ["/meta/lens_coverage/qa", ["deep"], "for: qa"],
        ["/meta/lens_coverage/i18n/negative_evidence", [], "for: i18n"],
        ["/meta/impact", "none", "lacks"],
        ["/meta/impact/truncated", null, "lacks truncated"],
        ["/meta/impact/touched", ["api", "core"], ""],
        ["/meta/impact/touched", [], "leaves out"],
        ["/meta/impact/graph", {}, "another state"],
        ["/meta/impact/graph/scanned_at", "yesterday", ""],
        ["/meta/impact/policy/local_depth", 1, "another policy"],
        ["/meta/tests", {"passed": 3}, ""],
        ["/meta/tests", [], "`meta.tests`"],
        ["/meta/gate/verdict", "fail", "`meta.gate.verdict`"],
        ["/meta/design/fingerprint", "old", "to \"approved\""],
        ["/meta/design/verdict", "drifted", "conformant"],
        ["/meta/design/modules_checked", [], "check \"core\""],
        ["/meta/design/edges_checked", [EDGES[1]], EDGES[0]],
        ["/meta/design/contracts_checked", [], "contract:words"],
        ["/meta/design/drift", ["moved"], "\"moved\""],
        ["/meta/design/accepted_drift/0/accepted_by", "", "accepted_by"],
        ["/meta/design/edge_evidence/0/declared_by", "", EDGES[1]],
        ["/findings", null, ""],
        ["/findings", {"title": "bad"}, "as a list"],
        ["/findings/0/severity", "catastrophic", "counts as high"],
        ["/findings/0/severity", null, "counts as high"],
        ["/findings/-", "it loses data", "`findings[1]`"],
        ["/findings/-", {"severity": "high", "status": "Resolved"}, ""],
        ["/findings/-", {"severity": "high", "status": "deferred"}, "blocks"],
    ]);
    check(&good(), problems, &cases);
    assert_null_is_missing(&good(), problems);
}

#[test]
fn it_needs_a_report_and_a_graph_that_holds_the_design() {
    let unbuilt =
        DesignFacts { realized_modules: [].into(), realized_edges: [].into(), ..design() };
    let problems =
        read(good()).problems(&Expected { design: Some(unbuilt), ..expected() }, "\u{feff}\r\n");
    assert!(problems[0].starts_with(".em-review/report.md: "));
    assert_eq!(problems.iter().filter(|problem| problem.contains("the graph lacks")).count(), 4);
}

#[test]
fn without_a_design_none_is_owed() {
    let expected = Expected { design: None, ..expected() };
    assert!(
        read(edited(good(), "/meta/design", Value::Null)).problems(&expected, "Fine.").is_empty()
    );
    assert_eq!(json!(template(&expected)).pointer("/meta/design"), None);
}

#[test]
fn it_is_summed_up_for_people() {
    let review = read(edited(good(), "/findings/-", json!({"title": "odd"})));
    assert_eq!(json!(review.accepted_drift()), good()["meta"]["design"]["accepted_drift"]);
    let tally = json!({
        "total": 2, "by_severity": {"high": 1, "low": 1}, "by_lens": {"qa": 1, "unattributed": 1},
        "by_class": {"pre-existing": 1, "unclassified": 1},
    });
    assert_eq!(json!(review.tally()), tally);
}

proptest! {
    #[test]
    fn the_template_is_no_evidence(lenses in names(), edges in names(), has_design: bool) {
        let design = has_design.then(|| DesignFacts { edges, ..design() });
        let expected = Expected { lenses, design, ..expected() };
        let blank = read(template(&expected));
        let problems = blank.problems(&expected, "Fine.");
        prop_assert!(problems.len() >= 2);
        prop_assert!(!problems.iter().any(|problem| problem.contains("meta.impact")));
        prop_assert_eq!((blank.tally().total, blank.accepted_drift().len()), (0, 0));
    }

    #[test]
    fn no_mistake_hides_a_blocker(file in damaged(good())) {
        let problems = problems(edited(file, "/findings", json!([{"title": "data loss"}])));
        prop_assert!(problems.iter().any(|problem| problem.contains("data loss")));
    }
}
