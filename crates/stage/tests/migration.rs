//! Migrates generated stores, whole and damaged.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use camino::Utf8Path;
use loopgate_core::json;
use loopgate_plane::{Home, Plane};
use loopgate_stage::{Disposition, migrate, rehearse, verify};
use loopgate_store::files::MemoryDisk;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

type Files = BTreeMap<&'static str, Vec<u8>>;

const LOOPS: [&str; 5] = [
    "loop.json",
    "loop.json.replaced-1",
    "tracks/a/loop.json",
    "tracks/b/loop.json",
    "tracks/c c/loop.json",
];
const STEPS: [&str; 8] =
    ["pm", "plan_approval", "execute", "selection", "em", "done", "failed", "?"];

fn damaged(document: impl Strategy<Value = Value>) -> impl Strategy<Value = Vec<u8>> {
    (document, 0..10, vec(any::<u8>(), 0..20)).prop_map(|(document, harm, noise)| {
        let whole = json::render(&document);
        match harm {
            0 => noise,
            1 => whole[..whole.len() / 2].to_vec(),
            2 => b"[]".to_vec(),
            3 => [b"\xef\xbb\xbf", &whole[..]].concat(),
            _ => whole,
        }
    })
}

fn stores() -> impl Strategy<Value = Files> {
    let run = (select(&STEPS[..]), vec(0..9, 0..4)).prop_map(|(step, ids)| {
        let tasks = Vec::from_iter(ids.iter().map(|id| json!({"id": format!("t{id}")})));
        json!({"goal": "goal", "step": step, "tasks": tasks})
    });
    let status = || select(&["open", "done", "dropped"][..]);
    let registry = (select(&["a", "z"][..]), status(), status()).prop_map(|(active, a, b)| {
        json!({"active": active, "tracks": {"a": {"status": a}, "b": {"status": b}, "c c": {"status": a}}})
    });
    let loops = vec(prop::option::weighted(0.8, damaged(run)), LOOPS.len());
    (loops, prop::option::weighted(0.9, damaged(registry))).prop_map(|(loops, registry)| {
        let named = LOOPS.into_iter().zip(loops).chain([("tracks.json", registry)]);
        named.filter_map(|(name, content)| Some((name, content?))).collect()
    })
}

fn project(files: &Files) -> (Plane, MemoryDisk, tempfile::TempDir) {
    let (folder, disk) = (tempfile::tempdir().unwrap(), MemoryDisk::default());
    let root = Utf8Path::from_path(folder.path()).unwrap();
    let plane = Plane::at(root, Home::InWorkspace).unwrap().on_disk(disk.clone());
    let mut transaction = plane.begin().unwrap();
    for (name, content) in files {
        transaction.put_bytes(plane.knowledge().unwrap().join("state").join(name), content.clone());
    }
    transaction.commit().unwrap();
    (plane, disk, folder)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(8),
        ..ProptestConfig::with_cases(48)
    })]

    #[test]
    fn every_source_is_retained_and_accounted_for_once(files in stores()) {
        let (plane, _, _folder) = project(&files);
        let receipt = migrate(&plane, None).unwrap();
        let (found, view) = (verify(&plane).unwrap(), plane.view().unwrap());
        let folder = plane.home().join("runs").join(&found.run_id).join("stages/migration-artifacts/legacy-source-bundle");
        let bundle: Value = view.get(&folder.join(&view.entries(&folder).unwrap()[0])).unwrap().unwrap();
        let retained = bundle["sources"].as_array().unwrap().iter().map(|source| {
            (source["name"].as_str().unwrap(), STANDARD.decode(source["base64"].as_str().unwrap()).unwrap())
        });
        prop_assert!(retained.eq(files.clone()));

        let accounts = receipt.result.conservation.unwrap().sources;
        for (name, content) in &files {
            let own = Vec::from_iter(accounts.iter().filter(|account| account.name == *name));
            prop_assert_eq!(own.len(), 1);
            prop_assert!(*name == "tracks.json" || own[0].disposition != Disposition::Retained);
            prop_assert!(json::parse::<Value>(content).is_ok() || own[0].disposition == Disposition::Unknown);
            let path = plane.knowledge().unwrap().join("state").join(name);
            prop_assert_eq!(&view.bytes(&path).unwrap().unwrap(), content);
        }
        prop_assert_eq!(accounts.iter().filter(|account| account.stage_id.is_some()).count(), found.stages);
        let foreground = receipt.result.active_stage_projection.foreground_stage_id;
        prop_assert!(foreground.is_none_or(|id| id.as_str().starts_with("legacy-")));
    }

    #[test]
    fn the_same_bytes_give_the_same_receipt_anywhere_at_any_time(files in stores()) {
        let ((one, disk, _here), (other, later, _there)) = (project(&files), project(&files));
        later.advance(loopgate_core::Millis::minutes(5));
        let writes = disk.writes();
        let rehearsed = json::line(&rehearse(&one, None).unwrap());
        prop_assert_eq!(disk.writes(), writes);
        let receipts = [&one, &other, &one].map(|plane| json::line(&migrate(plane, None).unwrap()));
        prop_assert!(receipts.iter().all(|receipt| *receipt == rehearsed));
    }
}
