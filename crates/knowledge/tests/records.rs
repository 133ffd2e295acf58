//! The crate's invariants, on a real store.

use camino::Utf8Path;
use loopgate_core::json::Opaque;
use loopgate_knowledge::*;
use loopgate_plane::{Home, Plane};
use loopgate_scope::Patterns;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn project() -> (tempfile::TempDir, Plane) {
    let folder = tempfile::tempdir().expect("a folder");
    let root = Utf8Path::from_path(folder.path()).expect("a UTF-8 path");
    let plane = Plane::at(root, Home::Chosen(root.join("home"))).expect("a project");
    (folder, plane)
}

#[test]
fn a_foreign_row_keeps_its_fingerprint_through_a_rewrite() -> Result<()> {
    let (_folder, plane) = project();
    let mut change = plane.begin()?;
    let row = r#"{"id":"R-0007","title":"é","nfr":null,"file":"r.md","mine":1}"#;
    let index = format!("\u{feff}{{\"debt\":null,\r\n\"extra\":true,\"requirements\":[{row}]}}");
    change.put_bytes(record_path(&plane, "index.json")?, index.into_bytes());
    change.put_bytes(record_path(&plane, "r.md")?, b"text".to_vec());

    assert_eq!(record_requirement(&mut change, &plane, NewRequirement::default())?.id, "R-0008");
    let print = Index::load(&change, &plane)?.requirement_fingerprint(&change, &plane, "R-0007")?;
    // From Python's `json.dumps` and `hashlib`.
    assert_eq!(
        print.as_deref(),
        Some("34b20f3b90571c3260fdef82c5a6bf93ba9f5f8f8c13e46e976ad26e264cdb36")
    );

    sign_off(&mut change, &plane, "R-0007", Ruling::Changes, "ada", "")?;
    let stored: Opaque = change.get(&record_path(&plane, "index.json")?)?.unwrap_or_default();
    assert!(
        stored.compact().contains(r#""mine":1"#) && stored.compact().contains(r#""extra":true"#)
    );
    assert!(record_path(&plane, "../meta.json").is_err());
    Ok(())
}

#[test]
fn accepted_decisions_govern_their_modules_and_others_are_recalled() -> Result<()> {
    let (_folder, plane) = project();
    let mut change = plane.begin()?;
    let core = || vec!["src/core/**".to_owned()];
    for new in [
        NewDecision { modules: core(), ..NewDecision::default() },
        NewDecision { modules: core(), is_proposed: true, ..NewDecision::default() },
        NewDecision { context_files: core(), ..NewDecision::default() },
        NewDecision { title: "Sorted lists".into(), ..NewDecision::default() },
        NewDecision { modules: vec!["src/api/**".into()], ..NewDecision::default() },
    ] {
        record_decision(&mut change, &plane, new)?;
    }
    let (index, scope) = (Index::load(&change, &plane)?, Patterns::from_iter(core()));
    let ids = |briefs: Vec<DecisionBrief>| briefs.into_iter().map(|it| it.id).collect::<Vec<_>>();
    assert_eq!(ids(index.governing(&scope)), ["0001"]);
    assert_eq!(ids(index.recall(&scope, "grow the lists")), ["0003", "0002", "0004"]);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn files_keep_step_with_the_index(steps in prop::collection::vec((0..4, 1..5, 1..5), 1..16)) {
        let (_folder, plane) = project();
        let mut change = plane.begin()?;
        for (verb, a, b) in steps {
            let (id, by) = (format!("{a:04}"), format!("{b:04}"));
            let new = NewDecision { is_proposed: b % 2 == 0, ..NewDecision::default() };
            let outcome = match verb {
                0 => record_decision(&mut change, &plane, new).map(drop).map_err(Error::from),
                1 => record_successor(&mut change, &plane, new, &id).map(drop),
                2 => accept_decision(&mut change, &plane, &id),
                _ => supersede_decision(&mut change, &plane, &id, &by),
            };
            prop_assert!(!matches!(outcome, Err(Error::Store(_))));
        }
        let all = Index::load(&change, &plane)?.decisions;
        for decision in &all {
            let stored = change.bytes(&record_path(&plane, &decision.file)?)?;
            let shown = show_decision(&change, &plane, &decision.id)?;
            prop_assert_eq!(stored, Some(shown.markdown.into_bytes()));
            let next = |it: &&Decision| all.iter().find(|newer| it.successor() == Some(&newer.id));
            prop_assert!(std::iter::successors(Some(decision), next).nth(all.len()).is_none());
        }
    }

    #[test]
    fn stating_a_need_never_lowers_the_score(
        lenses in prop::collection::vec(prop::sample::select(lens::CATALOGUE), 1..20),
        is_functional: bool,
    ) {
        let mut requirement = Requirement {
            functional: vec!["works".into(); is_functional.into()],
            acceptance: vec!["seen".into()],
            context_files: vec!["api/schema.sql".into()],
            ..Requirement::default()
        };
        for lens in lenses {
            let before = requirement.refinement().score;
            requirement.nfr.insert(lens.id.into(), "stated".into());
            prop_assert!((before..=1.0).contains(&requirement.refinement().score));
        }
    }
}

#[test]
fn every_kind_of_script_is_code() {
    for extension in ["js", "mjs", "cjs", "ts", "mts", "cts"] {
        let routed = lens::route(&[format!("a.{extension}")]);
        assert!(routed.iter().any(|it| it.lens == "security"), "{extension}");
    }
}
