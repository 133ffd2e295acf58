//! One suite for every back end. PostgreSQL's share runs under `cargo xtask postgres`.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use loopgate_core::{RelPath, text::MAX_INPUT_BYTES};
use loopgate_postgres::{Address, Postgres};
use loopgate_store::{Store, StoreError, View, files::MemoryDisk};
use proptest::prelude::*;

type Checked<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Runs each check in a scope of its own, on each back end.
macro_rules! on_every_store {
    ($($check:ident),+ $(,)?) => {$(
        mod $check {
            use super::*;

            #[test]
            fn on_files() -> Checked {
                let folder = tempfile::tempdir()?;
                super::$check(&Store::in_folder(folder.path().to_str().ok_or("not UTF-8")?), &scope())
            }

            #[test]
            fn in_memory() -> Checked {
                super::$check(&Store::on_disk(MemoryDisk::default()), &scope())
            }

            #[test]
            #[ignore = "needs a server at LOOPGATE_TEST_POSTGRES"]
            fn on_postgres() -> Checked {
                let address = Address::parse(&std::env::var("LOOPGATE_TEST_POSTGRES")?, |_| None)?;
                super::$check(&Store::new(Postgres::connect(address, "the suite")?), &scope())
            }

            fn scope() -> RelPath {
                RelPath::default().join(format_args!("{}/{}", std::process::id(), stringify!($check)))
            }
        }
    )+};
}

on_every_store!(
    any_changes_read_back_as_a_map_has_them,
    a_dropped_transaction_changes_nothing,
    writers_lose_no_update,
    a_lock_shuts_out_only_its_own_scope,
    a_held_lock_lasts_until_it_is_dropped,
    an_index_lasts_until_its_folder_changes,
    stamps_only_rise,
    what_is_set_aside_is_kept,
    a_document_past_the_limit_is_damaged,
    an_arrival_rings_the_bell,
);

#[derive(Clone, Debug)]
enum Edit {
    Put(Vec<u8>),
    Append(Vec<u8>),
    Delete,
    MoveTo(usize),
}

const NAMES: [&str; 5] = ["a.json", "A.json", "deep/er/b", "deep/c d", "é'%_\\\"{},.txt"];

fn contents(view: &View, scope: &RelPath) -> Checked<BTreeMap<RelPath, Vec<u8>>> {
    let documents = view.tree(scope, &|_| false)?.documents.into_iter();
    documents
        .map(|path| Ok((path.clone(), view.bytes(&path)?.ok_or("listed, and missing")?)))
        .collect()
}

fn any_changes_read_back_as_a_map_has_them(store: &Store, scope: &RelPath) -> Checked {
    let bytes = || prop::collection::vec(any::<u8>(), 0..8);
    let edit = prop_oneof![
        bytes().prop_map(Edit::Put),
        bytes().prop_map(Edit::Append),
        Just(Edit::Put(vec![7; 20_000])),
        Just(Edit::Delete),
        (0..NAMES.len()).prop_map(Edit::MoveTo),
    ];
    let edits = prop::collection::vec((0..NAMES.len(), edit), 1..6);
    let model = std::cell::RefCell::new(BTreeMap::<RelPath, Vec<u8>>::new());
    let play = |edits: Vec<(usize, Edit)>| -> Checked {
        let (mut change, mut model) = (store.begin(scope)?, model.borrow_mut());
        assert_eq!(contents(&change, scope)?, *model);
        for (place, edit) in edits {
            let path = scope.join(NAMES[place]);
            match edit {
                Edit::Put(bytes) => {
                    change.put_bytes(path.clone(), bytes.clone());
                    model.insert(path.clone(), bytes);
                }
                Edit::Append(tail) => {
                    change.append(path.clone(), &tail);
                    model.entry(path.clone()).or_default().extend(tail);
                }
                Edit::Delete => {
                    change.delete(path.clone());
                    model.remove(&path);
                }
                Edit::MoveTo(to) => {
                    change.relocate(path.clone(), scope.join(NAMES[to]), &to);
                    model.remove(&path);
                    model.insert(scope.join(NAMES[to]), format!("{to}\n").into());
                }
            }
            assert_eq!(change.bytes(&path)?.as_ref(), model.get(&path));
        }
        change.commit()?;
        assert_eq!(contents(&store.view(scope)?, scope)?, *model);
        Ok(())
    };
    // Each case builds on the last, so a failing one cannot be made smaller.
    let config = ProptestConfig { cases: 60, max_shrink_iters: 0, ..ProptestConfig::default() };
    let mut runner = proptest::test_runner::TestRunner::new(config);
    Ok(runner.run(&edits, |edits| play(edits).map_err(|it| TestCaseError::fail(it.to_string())))?)
}

fn put(store: &Store, scope: &RelPath, name: &str, bytes: &[u8]) -> Checked<RelPath> {
    let mut change = store.begin(scope)?;
    change.put_bytes(scope.join(name), bytes.to_vec());
    Ok(change.commit().map(|()| scope.join(name))?)
}

fn a_dropped_transaction_changes_nothing(store: &Store, scope: &RelPath) -> Checked {
    let kept = put(store, scope, "kept", b"old")?;
    let mut change = store.begin(scope)?;
    change.delete(kept.clone());
    change.put(scope.json("new"), &1);
    assert!(store.view(scope)?.exists(&kept)?);
    drop(change);
    assert_eq!(contents(&store.view(scope)?, scope)?, [(kept, b"old".to_vec())].into());
    Ok(())
}

fn writers_lose_no_update(store: &Store, scope: &RelPath) -> Checked {
    let count = || -> Result<(), StoreError> {
        let mut change = loop {
            match store.begin(scope) {
                Err(StoreError::Busy { .. }) => std::thread::yield_now(),
                change => break change?,
            }
        };
        let count: u32 = change.get(&scope.json("count"))?.unwrap_or_default();
        change.put(scope.json("count"), &(count + 1));
        change.append(scope.join("tally"), b"|");
        change.commit()
    };
    std::thread::scope(|threads| {
        let writers = [(); 4].map(|()| threads.spawn(|| (0..25).try_for_each(|_| count())));
        assert!(writers.map(|writer| writer.join()).iter().all(|it| matches!(it, Ok(Ok(())))));
    });
    let view = store.view(scope)?;
    assert_eq!(
        (view.get(&scope.json("count"))?, view.size(&scope.join("tally"))?),
        (Some(100), Some(100))
    );
    Ok(())
}

fn a_lock_shuts_out_only_its_own_scope(store: &Store, scope: &RelPath) -> Checked {
    let first = store.begin(&scope.join("one"))?;
    let second = store.begin_within(&scope.join("one"), Duration::from_millis(20));
    let Err(StoreError::Busy { holder, .. }) = second else {
        return Err("both got the lock".into());
    };
    assert_ne!(holder, "another process");
    store.begin_within(&scope.join("other"), Duration::ZERO)?;
    drop(first);
    Ok(store.begin(&scope.join("one")).map(drop)?)
}

fn a_held_lock_lasts_until_it_is_dropped(store: &Store, scope: &RelPath) -> Checked {
    let (lock, patience) = (scope.join(".sending.lock"), Duration::from_millis(20));
    let held = store.hold(&lock, patience)?;
    put(store, scope, "meanwhile", b"")?;
    assert!(matches!(store.hold(&lock, patience), Err(StoreError::Busy { .. })));
    drop(held);
    Ok(store.hold(&lock, Duration::from_secs(30)).map(drop)?)
}

fn an_index_lasts_until_its_folder_changes(store: &Store, scope: &RelPath) -> Checked {
    let sources = vec![scope.join("counted")];
    let mut change = store.begin(scope)?;
    change.put(sources[0].json("first"), &1);
    change.put_index("count", sources.clone(), &1);
    change.commit()?;
    put(store, scope, "elsewhere/other", b"")?;
    assert_eq!(store.view(scope)?.index("count", &sources)?, Some(1));
    assert_eq!(store.begin(scope)?.index("count", &sources)?, Some(1));
    later(store, scope, &sources[0], || put(store, scope, "counted/second", b"").map(drop))?;
    assert_eq!(store.view(scope)?.index::<i32>("count", &sources)?, None);
    Ok(())
}

/// Repeats `change` until `path` has a later stamp. A file system's clock moves in ticks.
fn later(store: &Store, scope: &RelPath, path: &RelPath, change: impl Fn() -> Checked) -> Checked {
    let before = store.view(scope)?.modified(path)?;
    for _ in 0..1000 {
        change()?;
        let after = store.view(scope)?.modified(path)?;
        assert!(after >= before);
        if after > before {
            return Ok(());
        }
    }
    Err("the stamp stands still".into())
}

fn stamps_only_rise(store: &Store, scope: &RelPath) -> Checked {
    let path = put(store, scope, "folder/document", b"")?;
    let folder = scope.join("folder");
    later(store, scope, &path, || put(store, scope, "folder/document", b"").map(drop))?;
    later(store, scope, &folder, || {
        put(store, scope, "folder/passing", b"")?;
        let mut change = store.begin(scope)?;
        change.delete(folder.join("passing"));
        Ok(change.commit()?)
    })?;
    let view = store.view(scope)?;
    assert_eq!([view.is_folder(&folder)?, view.is_folder(&path)?], [true, false]);
    assert!(view.bytes(&folder).is_err());
    Ok(())
}

fn what_is_set_aside_is_kept(store: &Store, scope: &RelPath) -> Checked {
    for content in [b"{", b"["] {
        let path = put(store, scope, "inbox/bad.json", content)?;
        let mut change = store.begin(scope)?;
        assert!(matches!(change.get::<u8>(&path), Err(StoreError::Damaged { .. })));
        change.set_aside(&path)?;
        assert!(!change.exists(&path)?);
    }
    let kept = [("damaged/bad.json", b"{"), ("damaged/2.bad.json", b"[")];
    let kept = kept.map(|(name, content)| (scope.join(name), content.to_vec()));
    assert_eq!(contents(&store.view(scope)?, scope)?, kept.into());
    Ok(())
}

fn a_document_past_the_limit_is_damaged(store: &Store, scope: &RelPath) -> Checked {
    let size = MAX_INPUT_BYTES as usize + 1;
    let (path, view) = (put(store, scope, "huge", &vec![b' '; size])?, store.view(scope)?);
    assert!(matches!(view.bytes(&path), Err(StoreError::Damaged { .. })));
    assert_eq!(view.log(&path)?.len(), size);
    Ok(())
}

fn an_arrival_rings_the_bell(store: &Store, scope: &RelPath) -> Checked {
    put(store, scope, "inbox/first", b"")?;
    let (ring, rung) = mpsc::channel();
    let watch =
        store.watch(&scope.join("inbox"), Arc::new(move || ring.send(()).unwrap_or_default()))?;
    put(store, scope, "inbox/second", b"")?;
    rung.recv_timeout(Duration::from_secs(60))?;
    // The bell goes with the watch, which ends the channel.
    drop(watch);
    let end =
        std::iter::repeat_with(|| rung.recv_timeout(Duration::from_secs(60))).find_map(Result::err);
    assert_eq!(end, Some(mpsc::RecvTimeoutError::Disconnected));
    Ok(())
}
