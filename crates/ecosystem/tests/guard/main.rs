//! What the guard puts back, and what it lets through.
#![cfg(test)]

mod files;
mod inline;
mod manifests;
mod properties;

use loopgate_ecosystem::{Restore, TestGuard};
use loopgate_scope::Globs;

fn guard(check: &str, folder: &str, base: &[(&str, &str)]) -> TestGuard {
    let read = |path: &str| base.iter().find(|file| file.0 == path).map(|file| file.1.into());
    TestGuard::new(&[check.to_owned()], folder, Globs::default(), &read)
}

/// The text that `guard` leaves at `path`, or a word for the other answers. `""` is no file.
fn outcome(guard: &TestGuard, path: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| (!text.is_empty()).then_some(text.as_bytes()));
    let restore = guard.restore(path, old, new);
    assert!(restore.is_none() || guard.concerns(path), "{path} would not have been loaded");
    match restore {
        None => "untouched".to_owned(),
        Some(Restore::Original) => "original".to_owned(),
        Some(Restore::Absent) => "absent".to_owned(),
        Some(Restore::Content(bytes)) => String::from_utf8(bytes).unwrap(),
    }
}

/// Checks cases of old text, new text and outcome.
fn check(path: &str, cases: &[(&str, &str, &str)]) {
    let guard = guard("true", "", &[]);
    for (old, new, expected) in cases {
        assert_eq!(outcome(&guard, path, old, new), *expected, "from\n{old}\nto\n{new}");
    }
}
