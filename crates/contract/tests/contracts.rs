//! The invariants of contracts, and the calls that the loop makes.

#![allow(clippy::unwrap_used)]

use camino::Utf8Path;
use loopgate_contract::{Contract, activate, active, fingerprint, grant, release};
use loopgate_core::{json, sha256};
use loopgate_plane::{Checkout, Home, Plane};
use loopgate_scope::{Patterns, shell};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_scope_opens_a_secret(folder in "([a-c]/){0,3}", name in r"\.env|secrets/a|\.taskplane/a") {
        let paths = [folder + &name];
        let scope = Patterns::from_iter(["**", &paths[0]]);
        prop_assert_eq!(Contract::build("t", scope.clone(), "true").strays(&paths), &paths[..]);
        prop_assert_eq!(Contract::read_only("t", scope).strays(&paths), paths);
    }

    #[test]
    fn the_hook_matches_as_compiled_globs_do(glob in "[ab/*]{0,7}", path in "[ab/]{1,7}") {
        let patterns = Patterns::from_iter([glob]);
        prop_assert_eq!(patterns.is_match(&path), patterns.matcher()(&path));
    }

    #[test]
    fn any_line_can_be_read(line in r#"(rm |git |cp |tar |find |xargs |sh -c |eval |-i |-- |-C |[ a-cé$>&|;'"(){}<=\n]){0,16}"#) {
        shell::read(&line, &[("HOME", "/h")]);
    }
}

#[test]
fn only_a_plan_that_names_a_guarded_file_opens_it() {
    let contract = Contract::build("t", Patterns::from_iter(["**", "Cargo.lock"]), "true");
    let changed = ["Cargo.lock", "a/b.lock", "../x", "src/a"].map(String::from);
    assert_eq!(contract.strays(&changed), ["a/b.lock", "../x"]);
}

#[test]
fn unknown_members_survive_and_null_is_absent() {
    let file = br#"{"task_id":"a","write_allow":null,"coding":{"dod":{"x":1}},"y":2}"#;
    let written = json::line(&json::parse::<Contract>(file).unwrap());
    assert!(written.contains(r#""x":1"#) && written.contains(r#""y":2"#));
    assert!(json::parse::<Contract>(b"{}").is_err());
}

#[test]
fn activating_the_same_terms_again_keeps_the_budget() {
    let folder = tempfile::tempdir().unwrap();
    let plane = Plane::at(Utf8Path::from_path(folder.path()).unwrap(), Home::InWorkspace).unwrap();
    let here = Checkout::default();
    let put = |stage| {
        let contract = Contract::read_only("t", Patterns::default()).owing(stage, Some("t1"));
        let mut transaction = plane.begin().unwrap();
        activate(&mut transaction, &plane, &here, contract, None).unwrap();
        transaction.commit().unwrap();
        active(&plane.view().unwrap(), &here).unwrap().unwrap().contract.describe()
    };
    put("evaluate");
    grant(&plane, None, 2, None).unwrap();
    assert!(put("evaluate").contains("42"));
    assert!(put("em").contains("40"));
    let mut transaction = plane.begin().unwrap();
    assert!(release(&mut transaction, &here).unwrap());
    assert!(!release(&mut transaction, &here).unwrap());
}

#[test]
fn the_fingerprint_has_the_documented_bytes() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("to", folder.path().join("a")).unwrap();
    let paths = ["b", "a", "b"].map(String::from);
    let found = fingerprint(Utf8Path::from_path(folder.path()).unwrap(), None, &paths).unwrap();
    assert_eq!(found, sha256("\0path\0a\0mode:120777\0size:2\0symlink\0to\0path\0b\0deleted\0"));
}
