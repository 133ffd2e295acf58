//! Reports, decisions, findings and usage.

use loopgate_core::{Timestamp, json, sha256};
use loopgate_harness::{Metrics, Report, Ruling, Usage, findings};
use loopgate_papers::checklist;

const REPORT: &str = r#"{"status": "DONE", "summary": "Added it", "changedPaths": ["a.ts"],
    "evidence": [{"kind": "test", "ref": "npm test", "result": "ok"}], "concerns": []}"#;
const RULING: &str = r#"{"decision": "NEEDS_CHANGES", "summary": "Close\n- [ ] but", "findings": [
    {"id": "b", "severity": "HIGH", "message": "m", "evidence": "e", "line": 3, "repairScope": ["z", "Z"]},
    {"id": "A", "severity": "low", "message": "m", "evidence": "e"}]}"#;

#[test]
fn a_wrong_report_names_its_member() {
    let report = Report::parse(REPORT.as_bytes()).unwrap();
    assert_eq!(Report::parse(&json::render(&report)), Ok(report));
    for (from, to, member) in [
        ("DONE", "done", "status"),
        ("DONE", "PENDING", "status"),
        ("Added it", " ", "summary"),
        ("Added it", &"x".repeat(2001), "summary"),
        ("changedPaths", "changed_paths", "changed_paths"),
        (r#""test""#, r#""guess""#, "evidence[0].kind"),
        (r#""concerns""#, r#""reportVersion": 2, "concerns""#, "reportVersion"),
    ] {
        let error = Report::parse(REPORT.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.contains(member), "{error}");
    }
}

#[test]
fn a_wrong_decision_names_its_member() {
    for (from, to, member) in [
        ("NEEDS_CHANGES", "PENDING", "decision"),
        ("HIGH", "unknown", "findings[0].severity"),
        ("3", "null", "findings[0].line"),
        ("3", "0", "findings[0].line"),
        ("repairScope", "repair_scope", "repair_scope"),
        (r#""A""#, r#""b ""#, "findings[1].id"),
        (r#""e""#, r#""""#, "findings[0].evidence"),
    ] {
        let error = Ruling::parse(RULING.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.contains(member), "{error}");
    }
}

#[test]
fn findings_survive_their_sidecar_and_hash_as_specified() {
    let ruling = Ruling::parse(RULING.as_bytes()).unwrap();
    let sidecar = json::line(&findings::sidecar(&ruling.findings));
    assert!(sidecar.contains(r#""repair_scope":["z","Z"]"#), "{sidecar}");
    assert_eq!(findings::parse_sidecar(sidecar.as_bytes()).as_ref(), Ok(&ruling.findings));
    let hashed = concat!(
        r#"[{"id":"A","severity":"low","category":"unspecified","message":"m","file":null,"#,
        r#""line":null,"evidence":"e","requirementRefs":[],"repairScope":[]},"#,
        r#"{"id":"b","severity":"high","category":"unspecified","message":"m","file":null,"#,
        r#""line":3,"evidence":"e","requirementRefs":[],"repairScope":["Z","z"]}]"#
    );
    assert_eq!(findings::fingerprint(&ruling.findings), sha256(hashed));
    let boxes: Vec<_> =
        checklist::items(&ruling.markdown()).iter().map(|it| it.is_ticked).collect();
    assert_eq!(boxes, [true]);
}

#[test]
fn only_input_and_output_count() {
    for (text, expected) in [
        (r#"{"input_tokens": 5, "outputTokens": 2, "reasoning_tokens": 9}"#, Some(Some(7))),
        (
            r#"{"provider": "p", "usage": {"prompt_tokens": 5, "output_tokens": null}}"#,
            Some(Some(5)),
        ),
        (r#"{"duration_ms": 1.5}"#, Some(None)),
        (r#"{"input_tokens": -1}"#, None),
        (r#"{"input_tokens": "many"}"#, None),
        (r#"{"source": "p"}"#, None),
    ] {
        assert_eq!(Usage::parse(text.as_bytes()).ok().map(|it| it.tokens()), expected, "{text}");
    }
}

#[test]
fn a_dispatch_is_counted_once() {
    let stored = br#"{"entries": [{"kind": "packet", "id": "d", "bytes": 12}]}"#;
    let mut metrics: Metrics = json::parse(stored).unwrap();
    let usage = |count| Usage::parse(format!(r#"{{"input_tokens": {count}}}"#).as_bytes()).unwrap();
    metrics.record("d", Some("task-1"), usage(5), Timestamp::from_millis(1));
    metrics.record("d", Some("task-1"), usage(8), Timestamp::from_millis(2));
    let written = json::line(&metrics);
    metrics.record("d", Some("task-1"), usage(8), Timestamp::from_millis(3));
    assert_eq!(json::line(&metrics), written);
    assert!(written.contains(r#""bytes":12"#));
    assert_eq!(Vec::from_iter(metrics.tokens_by_key()), [("d".into(), 8)]);
}
