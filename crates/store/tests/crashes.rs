//! All or nothing at every crash point, on a disk that loses what was not synced.
#![cfg(test)]

use std::collections::BTreeMap;
use std::time::Duration;

use loopgate_core::{RelPath, json};
use loopgate_store::files::{Disk, MemoryDisk};
use loopgate_store::{Result, Store, StoreError};
use proptest::prelude::*;

const PATHS: [&str; 5] = ["q/a/1.json", "q/a/2.json", "q/b/1.json", "q/b/c/3.json", "q/4.json"];

type Model = BTreeMap<usize, Vec<u8>>;

#[derive(Clone, Debug)]
enum Op {
    Put(usize, u32),
    Append(usize, u32),
    Move(usize, usize, u32),
    Delete(usize),
}

fn path(index: usize) -> RelPath {
    PATHS[index].parse().unwrap()
}

fn scope() -> RelPath {
    "q".parse().unwrap()
}

fn ops() -> impl Strategy<Value = Vec<Op>> {
    let index = || 0..PATHS.len();
    let op = prop_oneof![
        (index(), any::<u32>()).prop_map(|(at, value)| Op::Put(at, value)),
        (index(), any::<u32>()).prop_map(|(at, value)| Op::Append(at, value)),
        (index(), index(), any::<u32>()).prop_map(|(from, to, value)| Op::Move(from, to, value)),
        index().prop_map(Op::Delete),
    ];
    prop::collection::vec(op, 1..5)
}

fn predict(model: &Model, ops: &[Op]) -> Model {
    let mut model = model.clone();
    for op in ops {
        match *op {
            Op::Put(at, value) => drop(model.insert(at, json::render(&value))),
            Op::Append(at, value) => model.entry(at).or_default().extend(json::render(&value)),
            Op::Move(from, to, value) => {
                model.remove(&from);
                model.insert(to, json::render(&value));
            }
            Op::Delete(at) => drop(model.remove(&at)),
        }
    }
    model
}

fn commit(store: &Store, ops: &[Op]) -> Result<()> {
    let mut transaction = store.begin(&scope())?;
    for op in ops {
        match *op {
            Op::Put(at, value) => transaction.put(path(at), &value),
            Op::Append(at, value) => transaction.append(path(at), &json::render(&value)),
            Op::Move(from, to, value) => transaction.relocate(path(from), path(to), &value),
            Op::Delete(at) => transaction.delete(path(at)),
        }
    }
    transaction.commit()
}

fn contents(read: impl Fn(&RelPath) -> Option<Vec<u8>>) -> Model {
    (0..PATHS.len()).filter_map(|at| Some((at, read(&path(at))?))).collect()
}

fn as_a_reader_sees(store: &Store) -> Model {
    let view = store.view(&scope()).unwrap();
    contents(|path| {
        let bytes = view.bytes(path).unwrap();
        let listed = view.entries(&path.parent().unwrap()).unwrap();
        assert_eq!(listed.iter().any(|name| name == path.file_name()), bytes.is_some());
        bytes
    })
}

fn cut_power(disk: &MemoryDisk, dice: &[u8]) {
    let mut dice = dice.iter().copied().cycle();
    disk.cut_power(|| dice.next().unwrap());
}

/// Runs `scenario` with the crash one write later each time, until it reports that none came.
fn at_every_write(mut scenario: impl FnMut(usize) -> bool) {
    assert!((0..200).any(&mut scenario), "the commit never finished");
}

proptest! {
    #[test]
    fn a_power_cut_leaves_the_old_state_or_the_new(
        before in prop::collection::vec(ops(), 0..3),
        change in ops(),
        recovery_writes in 0..30_usize,
        dice in prop::collection::vec(any::<u8>(), 7..40),
    ) {
        let old = before.iter().fold(Model::new(), |model, ops| predict(&model, ops));
        let new = predict(&old, &change);
        at_every_write(|writes| {
            let disk = MemoryDisk::default();
            let store = Store::on_disk(disk.clone());
            before.iter().for_each(|ops| commit(&store, ops).unwrap());
            disk.fail_after(writes);
            let outcome = commit(&store, &change);
            cut_power(&disk, &dice);

            let writes_so_far = disk.writes();
            let seen = as_a_reader_sees(&store);
            assert_eq!(disk.writes(), writes_so_far, "reading wrote");
            let promised = matches!(outcome, Ok(()) | Err(StoreError::Unfinished(_)));
            assert!(seen == new || (seen == old && !promised), "cut at write {writes}: {seen:?}");

            // Recovery is cut short too, and then allowed to finish.
            disk.fail_after(recovery_writes);
            drop(store.begin(&scope()));
            cut_power(&disk, &dice[1..]);
            drop(store.begin(&scope()).unwrap());
            assert_eq!(contents(|path| disk.read(path, u64::MAX).unwrap()), seen);
            assert!(disk.list(&scope().join("damaged")).unwrap().is_empty());
            outcome.is_ok()
        });
    }

    #[test]
    fn what_is_acknowledged_after_a_kill_survives_a_later_power_cut(
        killed in ops(),
        at in 0..PATHS.len(),
        dice in prop::collection::vec(any::<u8>(), 7..40),
    ) {
        at_every_write(|writes| {
            let disk = MemoryDisk::default();
            let store = Store::on_disk(disk.clone());
            disk.fail_after(writes);
            let finished = commit(&store, &killed).is_ok();
            disk.mend();
            let seen = as_a_reader_sees(&store);
            assert!(seen.is_empty() || seen == predict(&Model::new(), &killed));

            commit(&store, &[Op::Put(at, 7)]).unwrap();
            cut_power(&disk, &dice);
            assert_eq!(as_a_reader_sees(&store).get(&at), Some(&json::render(&7)));
            finished
        });
    }
}

#[test]
fn a_moved_document_is_never_in_both_folders_or_neither() {
    at_every_write(|writes| {
        let disk = MemoryDisk::default();
        let store = Store::on_disk(disk.clone());
        commit(&store, &[Op::Put(0, 1)]).unwrap();
        disk.fail_after(writes);
        let finished = commit(&store, &[Op::Move(0, 2, 2)]).is_ok();
        assert_eq!(contents(|path| disk.read(path, u64::MAX).unwrap()).len(), 1);
        finished
    });
}

#[test]
fn recovery_keeps_a_file_that_was_edited_by_hand() {
    at_every_write(|writes| {
        let disk = MemoryDisk::default();
        let store = Store::on_disk(disk.clone());
        commit(&store, &[Op::Put(0, 1)]).unwrap();
        disk.fail_after(writes);
        let finished = commit(&store, &[Op::Put(0, 2), Op::Put(1, 2)]).is_ok();
        disk.mend();
        disk.overwrite(&path(0), b"by hand").unwrap();
        drop(store.begin(&scope()).unwrap());
        let places = [path(0), scope().join("damaged/1.json")];
        assert!(places.iter().any(|at| disk.read(at, 99).unwrap() == Some(b"by hand".into())));
        finished
    });
}

#[test]
fn an_index_is_dropped_when_another_program_changes_its_folder() {
    let disk = MemoryDisk::default();
    let store = Store::on_disk(disk.clone());
    let folder = path(0).parent().unwrap();
    let mut transaction = store.begin(&scope()).unwrap();
    transaction.put(path(0), &1);
    transaction.put_index("count", vec![folder.clone()], &1_u8);
    transaction.commit().unwrap();

    let index = || {
        store.view(&scope()).unwrap().index::<u8>("count", std::slice::from_ref(&folder)).unwrap()
    };
    assert_eq!(index(), Some(1));
    disk.create(&path(1), b"2").unwrap();
    assert_eq!(index(), None);
}

#[test]
fn racing_writers_lose_no_update_and_a_refusal_names_the_holder() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::in_folder(folder.path().to_str().unwrap());
    let increment = || {
        let mut transaction = store.begin(&scope()).unwrap();
        let count: u32 = transaction.get(&path(0)).unwrap().unwrap_or(0);
        transaction.put(path(0), &(count + 1));
        transaction.put(path(2), &(count + 1));
        transaction.commit().unwrap();
    };
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| (0..10).for_each(|_| increment()));
        }
    });

    let held = store.begin(&scope()).unwrap();
    assert_eq!(held.get(&path(0)).unwrap(), Some(80));
    let refusal = store.begin_within(&scope(), Duration::ZERO).err().unwrap().to_string();
    assert!(refusal.contains(&format!("process {}", std::process::id())), "{refusal}");
}
