use loopgate_evidence::design::{DepthPolicy, Design, Facts, approved_fingerprint, template};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{assert_null_is_missing, bytes, check, damaged, edited, names, strings};

/// What taskplane computes for `design.json` and the files of `facts`.
const CONTENT: &str = "c9083212a9142a1071ddd5ab232184cad762606b5019957901cfbfc7714b5b62";
const APPROVED: &str = "b244e61202e04920f45ce7d6f17cf80513c1ddcfd00a08ba6d8c20f73cfcb798";

fn facts() -> Facts {
    Facts {
        requirement: "R-0001".into(),
        criteria: strings(&["the word is listed"]),
        required_contracts: strings(&["contract:words"]),
        graph_fingerprint: "base".into(),
        known_nodes: ["api".into()].into(),
        files: vec![
            ("design/design.md".into(), "Append.\n".into()),
            ("design/a.svg".into(), "<svg/>".into()),
        ],
    }
}

fn good() -> Value {
    serde_json::from_str(include_str!("design.json")).expect("the fixture is JSON")
}

fn read(file: impl serde::Serialize) -> Design {
    Design::parse(&bytes(&file)).expect("an object")
}

/// The problems once the lens row cites the right fingerprint.
fn problems(mut file: Value) -> Vec<String> {
    let fingerprint = read(&file).content_fingerprint(&facts().files);
    if let Some(row) = file.pointer_mut("/lens_evidence/0") {
        row["content_fingerprint"] = fingerprint.into();
    }
    read(file).problems(&facts())
}

#[test]
fn every_section_is_checked() {
    let edge = |to| json!({"from": "core", "to": to, "kind": "uses", "reason": "needs it"});
    let cases = json!([
        ["/requirement", "R-0002", "\"R-0001\""],
        ["/title", " ", "`title`"],
        ["/current_state/sources", [""], "`current_state.sources`"],
        ["/alternatives", [good()["alternatives"][0]], "two or more"],
        ["/alternatives/1/id", "append", "is taken"],
        ["/alternatives/1/tradeoffs/costs", "high", "`alternatives[1].tradeoffs.costs`"],
        ["/selected_approach", "other", "`selected_approach`"],
        ["/modules/existing", [], "at least one module"],
        ["/modules/new", ["cli"], "add \"cli\""],
        ["/contracts", null, "contract:words"],
        ["/contracts/0/relation", "owns", "one of provides"],
        ["/contracts/-", {"id": "words", "relation": "changes", "description": "x"}, "start `contracts[1].id`"],
        ["/graph/baseline_fingerprint", "old", "to \"base\""],
        ["/graph/proposed_edges", [], "add an edge"],
        ["/graph/proposed_edges/0/reason", null, "`graph.proposed_edges[0].reason`"],
        ["/graph/proposed_edges/-", edge("api"), ""],
        ["/graph/proposed_edges/-", edge("ext:mail"), ""],
        ["/graph/proposed_edges/-", edge("mail"), "unknown node"],
        ["/graph/depth_policy/local_depth", "10", ""],
        ["/graph/depth_policy/local_depth", 11, "1 to 10"],
        ["/graph/depth_policy/contract_depth", 2, "0 or 1"],
        ["/graph/depth_policy/requirement_depth", -1, "0 or more"],
        ["/graph/depth_policy/boundary_mode", "all", "one of stop"],
        ["/graph/dod", [], "`graph.dod`"],
        ["/acceptance_map", [], "add a row"],
        ["/acceptance_map/-", good()["acceptance_map"][0], "merge the 2 rows"],
        ["/acceptance_map/-", {"criterion": "more", "design_element": "x", "validation": "y"}, "take \"more\""],
        ["/risks/0/owner", "", "`risks[0].owner`"],
        ["/failure_modes", {}, "`failure_modes`"],
        ["/observability/alerts", ["page"], "exactly one"],
        ["/observability/alerts_none_rationale", null, "exactly one"],
        ["/rollout/rollback", "", "`rollout.rollback`"],
        ["/visualization", {"required": false, "reason": "small"}, ""],
        ["/visualization/required", false, "`visualization.reason`"],
        ["/visualization/required", "yes", "`visualization.required`"],
        ["/visualization/kind", "photo", "one of dependency-graph"],
        ["/visualization/path", "design\\a.svg", ""],
        ["/visualization/path", "design/../a.svg", "under design/"],
        ["/visualization/path", "design/b.svg", "missing or empty"],
        ["/open_questions", ["why?"], "settle \"why?\""],
        ["/open_questions", null, "or []"],
        ["/lens_evidence", null, CONTENT],
        ["/lens_evidence/0/blockers", 1, "0 `blockers`"],
        ["/lens_evidence/0/produced_by", "", "produced_by"],
        ["/lens_evidence/0/self_attested", true, "exactly one"],
    ]);
    check(&good(), problems, &cases);
    assert_null_is_missing(&good(), problems);
}

#[test]
fn the_fingerprints_are_taskplanes() {
    let mut files = facts().files;
    files.push(("design/contract.json".into(), "{}".into()));
    assert_eq!(read(good()).content_fingerprint(&files), CONTENT);
    assert_eq!(approved_fingerprint(&files, "R-0001", "abc"), APPROVED);
}

#[test]
fn the_lens_row_is_bound_to_the_narrative() {
    assert!(read(good()).problems(&facts())[0].ends_with(CONTENT));
    let bound = read(edited(good(), "/lens_evidence/0/content_fingerprint", json!(CONTENT)));
    let mut facts = facts();
    facts.files[0].1 = "\u{feff}\r\n".into();
    let problems = bound.problems(&facts);
    assert!(problems[0].starts_with("design/design.md: "));
    assert!(problems[1].ends_with(&bound.content_fingerprint(&facts.files)));
}

#[test]
fn it_tells_the_plan_what_to_cover() {
    let design = read(good());
    assert_eq!(
        (design.modules(), design.contracts()),
        (strings(&["core"]), strings(&["contract:words"]))
    );
    assert_eq!(design.edges()[0], "core->contract:words:provides");
    let boundary_mode = "contract-only".into();
    let policy =
        DepthPolicy { local_depth: 3, boundary_mode, contract_depth: 1, requirement_depth: 1 };
    assert_eq!(design.depth_policy(), policy);
    assert!(!design.is_self_attested());
    assert!(read(edited(good(), "/lens_evidence/0/self_attested", json!(true))).is_self_attested());
}

#[test]
fn the_template_shows_every_member() {
    let blank = json!(template(&facts()));
    for pointer in
        crate::pointers(&good(), "").iter().filter(|pointer| !pointer.starts_with("/notes"))
    {
        assert!(blank.pointer(pointer).is_some(), "{pointer}");
    }
}

proptest! {
    #[test]
    fn the_template_is_no_evidence(criteria in names(), required_contracts in names()) {
        let facts = Facts { criteria, required_contracts, ..facts() };
        prop_assert!(read(template(&facts)).problems(&facts).len() > 10);
    }

    #[test]
    fn any_object_is_kept_whole_and_one_mistake_hides_no_other(file in damaged(good())) {
        let file = edited(file, "/requirement", json!("R-9"));
        let design = read(&file);
        prop_assert_eq!(json!(design), file);
        prop_assert!(design.problems(&facts()).iter().any(|problem| problem.contains("not \"R-9\"")));
    }
}
