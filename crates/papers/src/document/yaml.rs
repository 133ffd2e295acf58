//! The keys of front matter: read with their places, and written one to a line.

use std::collections::{HashMap, HashSet};

use loopgate_core::json;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde::Serialize;

use super::{InvalidDocument, indent};
use crate::wording::lines;

/// The most bytes of front matter, and the most that its aliases may repeat.
const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 128;

/// As much of a value as any reader asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Scalar(String),
    List(Vec<String>),
    /// A null or a mapping.
    Other,
}

pub(super) struct Entry {
    pub(super) key: String,
    pub(super) value: Value,
    /// The line of the key, from 0.
    pub(super) row: usize,
}

/// The top-level keys of `source`, in order.
pub(super) fn entries(source: &str) -> Result<Vec<Entry>, InvalidDocument> {
    const ONE_A_LINE: &str = "write each entry as `key: value` on a line of its own";
    const TOO_LARGE: &str = "it is larger than the limit of 1 MiB; move the text into the body";
    // The file has the opening `---` before these lines.
    let invalid = |line: usize, problem: &str| InvalidDocument {
        line: line + 1,
        problem: problem.to_owned(),
    };
    let mut room = MAX_BYTES.checked_sub(source.len()).ok_or_else(|| invalid(0, TOO_LARGE))?;
    let (mut entries, mut keys) = (Vec::<Entry>::new(), HashSet::new());
    let (mut open, mut anchors) = (Vec::new(), HashMap::<usize, Value>::new());
    let mut key = None;
    for event in Parser::new_from_str(source) {
        let (event, span) = event.map_err(|error| invalid(error.marker().line(), error.info()))?;
        let line = span.start.line();
        let (value, anchor) = match event {
            Event::Scalar(..) | Event::SequenceStart(..) if open.is_empty() => {
                return Err(invalid(line, ONE_A_LINE));
            }
            Event::MappingStart(..) | Event::SequenceStart(..) if open.len() >= MAX_DEPTH => {
                return Err(invalid(line, &json::JsonError::TooDeep.to_string()));
            }
            Event::MappingStart(anchor, ..) => {
                open.push((Value::Other, anchor));
                continue;
            }
            Event::SequenceStart(anchor, ..) => {
                open.push((Value::List(Vec::new()), anchor));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => open.pop().unwrap_or((Value::Other, 0)),
            Event::Scalar(text, ScalarStyle::Plain, anchor, _) if is_null(&text) => {
                (Value::Other, anchor)
            }
            Event::Scalar(text, _, anchor, _) => (Value::Scalar(text.into_owned()), anchor),
            Event::Alias(anchor) => {
                let value = anchors.get(&anchor).unwrap_or(&Value::Other);
                room = room.checked_sub(value.size()).ok_or_else(|| invalid(line, TOO_LARGE))?;
                (value.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match (open.as_mut_slice(), value) {
            ([.., (Value::List(items), _)], Value::Scalar(item)) if !item.trim().is_empty() => {
                items.push(item.trim().to_owned());
            }
            ([(Value::Other, _)], value) => match (key.take(), value) {
                (Some((key, row)), value) => entries.push(Entry { key, value, row }),
                (None, Value::Scalar(name)) if !keys.insert(name.clone()) => {
                    return Err(invalid(line, &format!("`{name}` is set twice; keep one")));
                }
                (None, Value::Scalar(name)) => key = Some((name, line.saturating_sub(1))),
                (None, _) => return Err(invalid(line, ONE_A_LINE)),
            },
            _ => {}
        }
    }
    // YAML allows one before the next document, but then no key can be added after it.
    if let Some(row) = lines(source).position(|line| line.starts_with('\u{feff}')) {
        return Err(invalid(row + 1, "it has a stray byte-order mark; type that line again"));
    }
    match uneditable_row(source) {
        Some(row) => Err(invalid(row + 1, ONE_A_LINE)),
        None => Ok(entries),
    }
}

/// The first line that is valid YAML but defeats editing by lines: a mapping in braces, a key
/// after `?`, or the `...` that ends a document.
fn uneditable_row(source: &str) -> Option<usize> {
    let mut margin = None;
    lines(source).position(|line| {
        let (text, depth) = (line.trim(), indent(line).len());
        let is_outermost =
            !text.is_empty() && !text.starts_with('#') && depth <= *margin.get_or_insert(depth);
        is_outermost && (text.starts_with(['{', '?']) || text.starts_with("..."))
    })
}

/// The value of a text that is one entry.
pub(super) fn value_of(line: &str) -> Option<Value> {
    Some(entries(line).ok()?.pop()?.value)
}

/// One entry, without a line end. JSON is YAML, so all but bare words are written as JSON.
pub(super) fn line(key: &str, value: &(impl Serialize + ?Sized)) -> String {
    let value = match serde_json::to_value(value).expect("front matter has a JSON form") {
        serde_json::Value::String(text) => scalar(&text),
        serde_json::Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(json::line)).join(", "))
        }
        other => json::line(&other),
    };
    format!("{}: {value}", scalar(key))
}

fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_word = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let has_other_type = KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text))
        || text.replace('_', "").parse::<f64>().is_ok()
        || ["0x", "0o", "0b"].iter().any(|radix| text.starts_with(radix));
    if is_word && !has_other_type { text.to_owned() } else { json::line(&text) }
}

fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

impl Value {
    fn size(&self) -> usize {
        match self {
            Self::Scalar(text) => text.len(),
            Self::List(items) => items.iter().map(String::len).sum(),
            Self::Other => 0,
        }
    }
}
