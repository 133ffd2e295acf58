//! The hashes that goal folders store. Each is a SHA-256 in lower-case hex.

use loopgate_core::{json, sha256};
use serde::{Serialize, Serializer, ser::Error};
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
    sha256(json::compact(value))
}

/// Like [`compact`], with the members of every object in [`locale_order`].
///
/// # Panics
/// If `value` has no JSON form.
pub fn canonical(value: &impl Serialize) -> String {
    let tree = serde_json::to_value(value).expect("what is hashed has a JSON form");
    compact(&Sorted::Whole(&tree))
}

/// A value with its members in [`locale_order`]. It borrows, since a graph is too large to copy.
pub(crate) enum Sorted<'a> {
    Whole(&'a Value),
    /// JSON text, without these members. It is parsed only while it is written.
    Unread(&'a str, &'a [&'a str]),
    List(Vec<Self>),
    Members(Vec<(&'a str, Self)>),
}

impl<'a> Sorted<'a> {
    /// `value` but for the members `keys`, and with what `map` makes of each other one.
    pub(crate) fn without(
        value: &'a Value,
        keys: &[&str],
        map: impl Fn(&str, &'a Value) -> Self,
    ) -> Self {
        let Some(members) = value.as_object() else { return Self::Whole(value) };
        let mut kept = Vec::with_capacity(members.len());
        for (key, member) in members.iter().filter(|(key, _)| !keys.contains(&key.as_str())) {
            kept.push((key.as_str(), map(key, member)));
        }
        kept.sort_unstable_by(|a, b| locale_order(a.0, b.0));
        Self::Members(kept)
    }
}

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Whole(Value::Array(items)) => {
                serializer.collect_seq(items.iter().map(Self::Whole))
            }
            Self::Whole(object @ Value::Object(_)) => {
                Self::without(object, &[], |_, member| Self::Whole(member)).serialize(serializer)
            }
            Self::Whole(scalar) => scalar.serialize(serializer),
            Self::Unread(text, keys) => {
                let value = serde_json::from_str(text).map_err(S::Error::custom)?;
                Sorted::without(&value, keys, |_, member| Sorted::Whole(member))
                    .serialize(serializer)
            }
            Self::List(items) => serializer.collect_seq(items),
            Self::Members(members) => {
                serializer.collect_map(members.iter().map(|(key, member)| (key, member)))
            }
        }
    }
}

/// Whitespace as JavaScript has it.
fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}
