//! TOML and JSON read into one kind of tree, so that each rule about keys is written once.

use std::collections::BTreeMap;

use loopgate_core::{json, text};
use serde_json::{Map, Value};

use crate::index::fits;

pub(super) type Table = Map<String, Value>;

/// How a manifest is written.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    Json,
    Toml,
}

impl Format {
    /// No bytes at all are an empty document.
    pub(crate) fn parse(self, bytes: &[u8]) -> Option<Table> {
        match self {
            Self::Json if bytes.is_empty() => Some(Table::new()),
            Self::Json => json::parse(bytes).ok(),
            Self::Toml => toml::from_str(&text::decode(bytes).ok()?).ok(),
        }
    }

    pub(super) fn render(self, document: &Table) -> Option<String> {
        match self {
            Self::Json => String::from_utf8(json::render(document)).ok(),
            Self::Toml => toml::to_string(document).ok(),
        }
    }
}

/// The strings at a dotted key.
pub(crate) fn strings_at<'a>(table: &'a Table, dotted: &str) -> Vec<&'a str> {
    let (key, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
    let members = table.iter().filter(|(name, _)| fits(key, name)).map(|(_, value)| value);
    let values = members.flat_map(|v| v.as_array().map_or(std::slice::from_ref(v), Vec::as_slice));
    values
        .flat_map(|value| match value {
            Value::String(text) if rest.is_empty() => vec![text.as_str()],
            Value::Object(inner) if !rest.is_empty() => strings_at(inner, rest),
            _ => Vec::new(),
        })
        .collect()
}

/// The `scripts` of a `package.json`, by name.
pub(crate) fn package_scripts(bytes: &[u8]) -> BTreeMap<String, String> {
    let package = Format::Json.parse(bytes).unwrap_or_default();
    let scripts = package.get("scripts").and_then(Value::as_object).into_iter().flatten();
    scripts.filter_map(|(name, line)| Some((name.clone(), line.as_str()?.to_owned()))).collect()
}

/// What a key should hold, given what it held and what it holds now.
pub(super) type Rule<'a> = &'a dyn Fn(Option<&Value>, Option<&Value>) -> Option<Value>;

/// Applies `rule` wherever either side has a value at `keys`.
pub(super) fn revise(old: &Table, new: &mut Table, keys: &[&str], rule: Rule) {
    let Some((key, rest)) = keys.split_first() else { return };
    let added = new.keys().filter(|&name| !old.contains_key(name));
    let names: Vec<_> = old.keys().chain(added).filter(|name| fits(key, name)).cloned().collect();
    for name in names {
        let (before, after) = (old.get(&name), new.get(&name));
        let revised = if rest.is_empty() {
            rule(before, after)
        } else {
            let table = |value: Option<&Value>| value.and_then(Value::as_object).cloned();
            let mut inner = table(after).unwrap_or_default();
            revise(&table(before).unwrap_or_default(), &mut inner, rest, rule);
            // A table is not made just to stand empty.
            let is_table = !inner.is_empty() || after.is_some_and(Value::is_object);
            if is_table { Some(inner.into()) } else { after.cloned() }
        };
        match revised {
            Some(value) => new.insert(name, value),
            None => new.shift_remove(&name),
        };
    }
}
