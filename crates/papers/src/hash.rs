//! The hashes that goal folders store. Each is a SHA-256 in lower-case hex.

use loopgate_core::{json::Opaque, sha256};
use serde::Serialize;
use serde_json::Value;

use crate::{checklist, locale_order, wording::lines};

/// The hash of a text, whatever its line ends, trailing spaces and runs of blank lines.
pub fn text(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in lines(text).map(|line| line.trim_end_matches(is_space)) {
        if !(line.is_empty() && plain.ends_with("\n\n")) {
            plain.push_str(line);
            plain.push('\n');
        }
    }
    sha256(plain.trim_matches(is_space))
}

/// The [`text`] hash with every box unticked, since a tick changes no plan.
pub fn planning_text(document: &str) -> String {
    text(&checklist::set(document, |_| Some(false)))
}

/// What stands for `tasks.md` in a planning snapshot, since that file follows from the graph.
pub fn planning_tasks() -> String {
    sha256("ospec:planning:derived:tasks.md")
}

/// The hash of JSON without whitespace, with members in their own order.
///
/// # Panics
/// If `value` has no JSON form.
pub fn compact(value: &impl Serialize) -> String {
    sha256(Opaque::from(tree(value)).compact())
}

/// Like [`compact`], with the members of every object in [`locale_order`].
///
/// # Panics
/// If `value` has no JSON form.
pub fn canonical(value: &impl Serialize) -> String {
    canonical_tree(tree(value))
}

pub(crate) fn canonical_tree(value: Value) -> String {
    sha256(Opaque::from(sorted(value)).compact())
}

fn tree(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("what is hashed has a JSON form")
}

fn sorted(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(sorted).collect(),
        Value::Object(members) => {
            let mut members = Vec::from_iter(members);
            members.sort_by(|a, b| locale_order(&a.0, &b.0));
            members.into_iter().map(|(name, member)| (name, sorted(member))).collect()
        }
        scalar => scalar,
    }
}

/// Whitespace as JavaScript has it.
fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}
