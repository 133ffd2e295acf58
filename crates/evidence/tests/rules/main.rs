//! The rules of the three files: each case edits one member of a file that is accepted.

mod design;
mod review;
mod verdict;

use proptest::prelude::*;
use serde_json::{Value, json};

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn bytes(value: &impl serde::Serialize) -> Vec<u8> {
    loopgate_core::json::render(value)
}

/// `file` with the member at `pointer` replaced or added.
fn edited(mut file: Value, pointer: &str, value: Value) -> Value {
    let (parent, name) = pointer.rsplit_once('/').expect("a pointer");
    match file.pointer_mut(parent).expect("the parent exists") {
        Value::Array(rows) if name == "-" => rows.push(value),
        Value::Array(rows) => rows[name.parse::<usize>().expect("an index")] = value,
        object => object[name] = value,
    }
    file
}

/// Each case is a pointer, a value, and a part of the one problem that follows, or "" for none.
fn check(good: &Value, problems: impl Fn(Value) -> Vec<String>, cases: &Value) {
    assert_eq!(problems(good.clone()), strings(&[]));
    let cases: Vec<(String, Value, String)> = serde_json::from_value(cases.clone()).expect("cases");
    for (pointer, value, expected) in cases {
        let found = problems(edited(good.clone(), &pointer, value.clone()));
        let is_right = match &found[..] {
            [] => expected.is_empty(),
            [only] => !expected.is_empty() && only.contains(&expected),
            _ => false,
        };
        assert!(is_right, "{pointer} = {value}: expected {expected:?}, found {found:#?}");
    }
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => {
            members.iter().map(|(name, value)| (name.clone(), value)).collect()
        }
        Value::Array(rows) => {
            rows.iter().enumerate().map(|(at, row)| (at.to_string(), row)).collect()
        }
        _ => Vec::new(),
    };
    let below = |(name, child)| {
        let pointer = format!("{at}/{name}");
        pointers(child, &pointer).into_iter().chain([pointer])
    };
    children.into_iter().flat_map(below).collect()
}

/// `good` with any one member replaced by any kind of value.
fn damaged(good: Value) -> impl Strategy<Value = Value> {
    let values =
        json!([null, true, false, -1, 0, 2.5, 1e300, "", "é", [], [[]], ["x", 1], {}, {"x": 1}]);
    let values = values.as_array().cloned().unwrap_or_default();
    (prop::sample::select(pointers(&good, "")), prop::sample::select(values))
        .prop_map(move |(pointer, value)| edited(good.clone(), &pointer, value))
}

fn names() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("[ a-cé:>\r\n-]{0,6}", 0..4)
}

/// Setting any member to null gives the problems that leaving it out does.
fn assert_null_is_missing(good: &Value, problems: impl Fn(Value) -> Vec<String>) {
    for pointer in pointers(good, "") {
        let (parent, name) = pointer.rsplit_once('/').expect("a pointer");
        let mut without = good.clone();
        let Some(Value::Object(members)) = without.pointer_mut(parent) else { continue };
        members.remove(name);
        assert_eq!(
            problems(edited(good.clone(), &pointer, Value::Null)),
            problems(without),
            "{pointer}"
        );
    }
}
