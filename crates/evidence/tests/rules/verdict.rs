use loopgate_evidence::verdict::{Failure, Outage, Owed, Verdict, template};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{assert_null_is_missing, bytes, check, damaged, edited, names, strings};

fn owed() -> Owed {
    Owed {
        task: "t1".into(),
        requirement: Some("R-0001".into()),
        criteria: strings(&["the word\nis listed"]),
        lenses: strings(&["qa"]),
        nodes: strings(&["api"]),
        contracts: strings(&["contract:words"]),
        requirements: strings(&["R-0002"]),
    }
}

fn pass() -> Value {
    json!({
        "schema": "taskplane.evaluator-output/v1", "task": "t1", "requirement": "", "verdict": "pass",
        "criteria": [{"criterion": "the word\nis listed", "status": "met", "evidence": "read"}],
        "lenses": [{"lens": "qa", "verdict": "pass", "blockers": 0}],
        "graph": {
            "dispositions": [{"node": "api", "status": "unaffected", "evidence": "text only"}],
            "requirements_checked": ["R-0002"], "contracts_checked": ["contract:words"],
        },
        "failures": [],
    })
}

fn fail() -> Value {
    let failures = json!([{"what": "wrong", "repro": "if x:\n  read", "where": "words.txt"}]);
    edited(edited(pass(), "/verdict", json!("fail")), "/failures", failures)
}

fn outage() -> Value {
    let evaluation =
        json!({"status": "unavailable", "reason_code": "agent_timeout", "detail": "no answer"});
    edited(fail(), "/evaluation", evaluation)
}

fn read(file: impl serde::Serialize) -> Verdict {
    Verdict::parse(&bytes(&file)).expect("an object")
}

#[test]
fn a_pass_proves_all_that_is_owed() {
    let cases = json!([
        ["/schema", "other", "`schema`"],
        ["/task", "t2", "not \"t2\""],
        ["/verdict", "fail", "`verdict`"],
        ["/criteria/0/criterion", " the word \r\nis listed\r\n", ""],
        ["/criteria/0/criterion", "another", "add a row to `criteria`"],
        ["/criteria/0/status", "cannot-verify", "\"met\""],
        ["/criteria/0/evidence", " ", "`evidence`"],
        ["/criteria/0/evidence", ["ran it", "read it"], ""],
        ["/criteria/0", ["the word\nis listed", "met", "read"], "add a row to `criteria`"],
        ["/criteria/-", {"criterion": "the word\nis listed", "status": "not-met"}, "not-met"],
        ["/lenses", [], "add a row to `lenses`"],
        ["/lenses/0/blockers", 1, "0 `blockers`"],
        ["/lenses/0/blockers", "some", "0 `blockers`"],
        ["/lenses/0/blockers", "0", ""],
        ["/graph/dispositions/0/node", "other", "`node` \"api\""],
        ["/graph/dispositions/0/status", "fine", "one of tested"],
        ["/graph/dispositions/0/status", "requires-replan", "new plan"],
        ["/graph/dispositions/0/evidence", "", "`evidence`"],
        ["/graph/requirements_checked", [], "R-0002"],
        ["/graph/contracts_checked", [], "contract:words"],
        ["/failures", ["it broke"], "no `failures`"],
        ["/failures", "it broke", "as a list"],
        ["/failures", [{"what": "", "repro": "", "where": ""}], ""],
        ["/evaluation", {"status": "unavailable"}, "outage"],
    ]);
    check(&pass(), |file| read(file).problems_as_pass(&owed()), &cases);
    assert_null_is_missing(&pass(), |file| read(file).problems_as_pass(&owed()));
}

#[test]
fn a_failure_can_be_reproduced() {
    let cases = json!([
        ["/task", "t2", "`task`"],
        ["/verdict", "pass", "`verdict`"],
        ["/failures", [], "`repro`"],
        ["/failures/0/repro", "", "`repro`"],
        ["/criteria", null, ""],
    ]);
    check(&fail(), |file| read(file).problems_as_failure(&owed()), &cases);
    let failure = Failure {
        what: "wrong".into(),
        repro: "if x:\n  read".into(),
        r#where: "words.txt".into(),
    };
    assert_eq!(json!([failure]), fail()["failures"]);
    assert_eq!(read(fail()).failures(), [failure]);
}

#[test]
fn an_outage_hides_no_fault() {
    let cases = json!([
        ["/criteria/0/status", "cannot-verify", ""],
        ["/criteria/0/status", "not-met", "no outage"],
        ["/lenses/0/verdict", "fail", "no outage"],
        ["/lenses/0/blockers", 2, "no outage"],
        ["/graph/dispositions/0/status", "requires-replan", "no outage"],
        ["/evaluation/status", "complete", "`evaluation.status`"],
        ["/evaluation/reason_code", "none", "host_unavailable"],
        ["/failures", [], "`failures`"],
        ["/verdict", "pass", "`verdict`"],
    ]);
    check(&outage(), |file| read(file).as_outage(&owed()).err().unwrap_or_default(), &cases);
    let expected = Outage { reason_code: "agent_timeout".into(), detail: "no answer".into() };
    assert_eq!(read(outage()).as_outage(&owed()), Ok(expected));
}

#[test]
fn only_what_is_no_object_fails_to_parse() {
    let saved = format!("\u{feff}{:#}", pass()).replace('\n', "\r\n");
    assert!(Verdict::parse(saved.as_bytes()).unwrap().problems_as_pass(&owed()).is_empty());
    assert_eq!(read(json!({})).problems_as_pass(&owed()).len(), 8);
    for text in ["", "[]", "null", "{", &format!("{{\"task\":{}", "[".repeat(50_000))] {
        assert!(Verdict::parse(text.as_bytes()).is_err());
    }
}

#[test]
fn a_refusal_stays_short() {
    let criteria = (0..300).map(|n| format!("{n}{}", "x".repeat(5000))).collect();
    let problems = read(pass()).problems_as_pass(&Owed { criteria, ..owed() });
    assert!(problems.iter().all(|problem| problem.len() < 500));
    assert!(problems[200].contains("100 more"));
}

proptest! {
    #[test]
    fn the_template_is_no_evidence(criteria in names(), lenses in names(), nodes in names()) {
        let owed = Owed { task: "t1".into(), criteria, lenses, nodes, ..Owed::default() };
        let blank = read(template(&owed));
        prop_assert!(!blank.problems_as_pass(&owed).is_empty());
        prop_assert!(!blank.problems_as_failure(&owed).is_empty());
        prop_assert!(blank.as_outage(&owed).is_err());
        prop_assert!(blank.failures().is_empty());
    }

    #[test]
    fn the_template_passes_once_filled_in(criteria in names(), lenses in names(), nodes in names()) {
        let owed = Owed { task: "t1".into(), criteria, lenses, nodes, ..Owed::default() };
        let filled = json!(template(&owed)).to_string()
            .replace(r#""verdict":"""#, r#""verdict":"pass""#)
            .replace(r#""evidence":"""#, r#""evidence":"seen""#);
        let (criteria, graph) = filled.split_at(filled.find(r#""graph":"#).unwrap());
        let filled = criteria.replace(r#""status":"""#, r#""status":"met""#)
            + &graph.replace(r#""status":"","evidence""#, r#""status":"tested","evidence""#);
        prop_assert_eq!(Verdict::parse(filled.as_bytes()).unwrap().problems_as_pass(&owed), strings(&[]));
    }

    #[test]
    fn one_mistake_hides_no_other(file in damaged(outage())) {
        let problems = read(edited(file, "/task", json!("t2"))).problems_as_pass(&owed());
        prop_assert!(problems.iter().any(|problem| problem.contains("not \"t2\"")));
    }
}
