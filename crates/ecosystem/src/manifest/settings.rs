//! Putting back the keys that decide which tests run.

use std::collections::BTreeSet;

use serde_json::Value;

use super::document::{Format, Rule, Table, revise};
use crate::guard::{Inseparable, Merged};
use crate::row::{Keys, Setting};

/// `new` with `settings` as they were in `old`. `scripts` are those that the checks run.
pub(crate) fn merge_settings(
    format: Format,
    settings: &[Setting],
    scripts: &BTreeSet<String>,
    old: &[u8],
    new: &[u8],
) -> Merged {
    let (old, new) = format.parse(old).zip(format.parse(new)).ok_or(Inseparable)?;
    let mut merged = new.clone();
    for setting in settings {
        let mut apply = |keys: &[&str], rule: Rule| {
            for dotted in keys {
                revise(&old, &mut merged, &dotted.split('.').collect::<Vec<_>>(), rule);
            }
        };
        match *setting {
            Setting::Fixed(keys) => apply(keys, &fixed),
            Setting::Growing(keys) => apply(keys, &growing),
            Setting::Shrinking(keys) => apply(keys, &shrinking),
            Setting::Selection(key) => {
                apply(&[key], &|old, new| old.and_then(|_| growing(old, new)));
            }
            Setting::Targets { lists, fixed } => apply(lists, &|old, new| targets(fixed, old, new)),
            Setting::CargoTests if new_entry_ends_discovery(&old) => apply(&["test"], &fixed),
            Setting::CargoTests => apply(&["test"], &cargo_tests),
            Setting::CheckedScripts => {
                for name in scripts {
                    revise(&old, &mut merged, &["scripts", name], &fixed);
                }
            }
        }
    }
    (merged != new).then(|| format.render(&merged).ok_or(Inseparable)).transpose()
}

fn fixed(old: Option<&Value>, _: Option<&Value>) -> Option<Value> {
    old.cloned()
}

fn growing(old: Option<&Value>, new: Option<&Value>) -> Option<Value> {
    let lost = entries(old).iter().filter(|entry| !entries(new).contains(entry));
    list(entries(new).iter().chain(lost).cloned().collect(), new)
}

fn shrinking(old: Option<&Value>, new: Option<&Value>) -> Option<Value> {
    list(entries(new).iter().filter(|entry| entries(old).contains(entry)).cloned().collect(), new)
}

fn targets(keys: Keys, old: Option<&Value>, new: Option<&Value>) -> Option<Value> {
    let (mut targets, unlisted) = (entries(new).to_vec(), Table::new());
    for target in targets.iter_mut().filter_map(Value::as_object_mut) {
        let mut before = entries(old).iter().filter_map(Value::as_object);
        let before = before.find(|old| old.get("name") == target.get("name")).unwrap_or(&unlisted);
        for key in keys {
            revise(before, target, &[key], &fixed);
        }
    }
    list(targets, new)
}

fn cargo_tests(old: Option<&Value>, new: Option<&Value>) -> Option<Value> {
    let is_plain = |entry: &Value| {
        let usual = format!("tests/{}.rs", entry["name"].as_str().unwrap_or_default());
        let mut members = entry.as_object().into_iter().flatten();
        members.all(|(key, value)| key == "name" || (key == "path" && *value == *usual))
    };
    let is_new = |entry: &Value| entries(old).iter().all(|old| old["name"] != entry["name"]);
    let honest =
        |entry: &&Value| entries(old).contains(entry) || (is_new(entry) && is_plain(entry));
    let kept = list(entries(new).iter().filter(honest).cloned().collect(), new);
    growing(old, kept.as_ref())
}

/// In the 2015 edition, the first `[[test]]` stops Cargo from finding the other tests.
fn new_entry_ends_discovery(manifest: &Table) -> bool {
    manifest.get("package").is_some_and(|package| {
        package.get("edition").is_none_or(|edition| edition == "2015")
            && package.get("autotests").is_none()
            && !manifest.contains_key("test")
    })
}

fn entries(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The value to put in the place of `current`, so that it holds exactly `wanted`.
fn list(wanted: Vec<Value>, current: Option<&Value>) -> Option<Value> {
    if wanted == entries(current) {
        return current.cloned();
    }
    (!wanted.is_empty()).then(|| wanted.into())
}
