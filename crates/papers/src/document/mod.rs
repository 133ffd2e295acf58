//! Markdown with YAML front matter, edited in place.

mod yaml;

use std::fmt;

use loopgate_core::spelling::is_same_key;
use serde::Serialize;

use self::yaml::Value;
use crate::wording::lines;

/// Why the front matter of a document cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its front matter is not valid at line {line}: {problem}")]
pub struct InvalidDocument {
    line: usize,
    problem: String,
}

/// A Markdown file. It displays as the text that was parsed, but for what was edited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// All up to the first key. It is empty if there is no front matter.
    opening: String,
    fields: Vec<Field>,
    closing: String,
    body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Field {
    key: String,
    value: Value,
    /// The lines of the key and its value.
    source: String,
    /// The blank lines and comments after them.
    gap: String,
}

impl Document {
    /// A document that has no front matter until a key is set.
    pub fn new(body: &str) -> Self {
        Self { body: body.to_owned(), ..Self::default() }
    }

    /// Reads a document, with or without front matter.
    pub fn parse(text: &str) -> Result<Self, InvalidDocument> {
        let is_rule = |line: &str| line.trim_end() == "---";
        let Some(first) =
            lines(text).next().filter(|line| is_rule(line.trim_start_matches('\u{feff}')))
        else {
            return Ok(Self::new(text));
        };
        let rest = &text[first.len()..];
        let matter: Vec<_> = lines(rest).take_while(|line| !is_rule(line)).collect();
        let (source, rest) = rest.split_at(matter.iter().map(|line| line.len()).sum());
        let Some(closing) = lines(rest).next() else {
            let problem = "it never ends; add a line of `---` after the last key".to_owned();
            return Err(InvalidDocument { line: 1, problem });
        };
        let (mut fields, mut end) = (Vec::new(), matter.len());
        for yaml::Entry { key, value, row } in yaml::entries(source)?.into_iter().rev() {
            let own = matter.get(row..end).unwrap_or_default();
            let indent = own.first().map_or(0, |line| indent(line).len());
            let (source, gap) = own.split_at(own.len() - gap_length(own, indent));
            fields.push(Field { key, value, source: source.concat(), gap: gap.concat() });
            end = end.min(row);
        }
        fields.reverse();
        Ok(Self {
            opening: [first, &matter[..end].concat()].concat(),
            fields,
            closing: closing.to_owned(),
            body: rest[closing.len()..].to_owned(),
        })
    }

    /// Whether there is front matter, be it empty.
    pub fn has_front_matter(&self) -> bool {
        !self.opening.is_empty()
    }

    /// Whether the front matter has `key`, with any value.
    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    /// The scalar at `key` as text, quoted or not. A null is `None`.
    pub fn get(&self, key: &str) -> Option<String> {
        match self.value(key)? {
            Value::Scalar(text) => Some(text.clone()),
            Value::List(_) | Value::Other => None,
        }
    }

    /// The scalars of the list at `key`, trimmed, without those that are blank.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        match self.value(key)? {
            Value::List(items) => Some(items.clone()),
            Value::Scalar(_) | Value::Other => None,
        }
    }

    /// Sets `key` where it stands, or else last. A value that is already there is left as written.
    ///
    /// # Panics
    /// If `value` has no JSON form.
    pub fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        let newline = self.newline();
        if !self.has_front_matter() {
            let body = self.body.trim_start_matches('\u{feff}');
            let (mark, body) = self.body.split_at(self.body.len() - body.len());
            (self.opening, self.closing) = (format!("{mark}---{newline}"), format!("---{newline}"));
            self.body = body.to_owned();
        }
        let line = yaml::line(key, value);
        let value = yaml::value_of(&line).unwrap_or(Value::Other);
        let margin = self.fields.first().map_or("", |field| indent(&field.source)).to_owned();
        match self.position(key).map(|at| &mut self.fields[at]) {
            Some(field) if field.value == value && value != Value::Other => {}
            Some(field) => {
                field.source = format!("{margin}{line}{}{newline}", field.comment());
                (field.key, field.value) = (key.to_owned(), value);
            }
            None => {
                let source = format!("{margin}{line}{newline}");
                self.fields.push(Field { key: key.to_owned(), value, source, gap: String::new() });
            }
        }
    }

    /// Removes `key` and its value, if it is there.
    pub fn remove(&mut self, key: &str) {
        let Some(index) = self.position(key) else { return };
        let gap = self.fields.remove(index).gap;
        let before = self.fields[..index].last_mut();
        before.map_or(&mut self.opening, |field| &mut field.gap).push_str(&gap);
    }

    /// All that follows the front matter.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// Replaces all that follows the front matter.
    pub fn set_body(&mut self, body: &str) {
        if self.has_front_matter() && !self.closing.ends_with(['\n', '\r']) && !body.is_empty() {
            self.closing.push_str(self.newline());
        }
        body.clone_into(&mut self.body);
    }

    fn value(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.fields[at].value)
    }

    /// A key in other letter case counts, unless the very one is there too.
    fn position(&self, key: &str) -> Option<usize> {
        let keys = || self.fields.iter().map(|field| field.key.as_str());
        keys().position(|it| it == key).or_else(|| keys().position(|it| is_same_key(it, key)))
    }

    /// The line end of the first line.
    fn newline(&self) -> &'static str {
        let first = lines(&self.opening).chain(lines(&self.body)).next();
        if first.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
    }
}

impl Field {
    /// The comment after a value of one line, with the space before it.
    fn comment(&self) -> &str {
        let line = self.source.trim_end();
        let Some(at) = line.rfind(" #").filter(|_| lines(line).count() == 1) else { return "" };
        // A `#` may also be quoted, so it starts a comment only if the value is whole without it.
        let starts = [line.find(" #").unwrap_or(at), at].map(|at| line[..at].trim_end().len());
        let is_whole = |end: &usize| yaml::value_of(&line[..*end]).as_ref() == Some(&self.value);
        starts.into_iter().find(is_whole).map_or("", |end| &line[end..])
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.opening)?;
        self.fields.iter().try_for_each(|field| write!(f, "{}{}", field.source, field.gap))?;
        write!(f, "{}{}", self.closing, self.body)
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(' ').len()]
}

/// How many of the last `lines` are blank, or are comments too far left to be part of a value.
fn gap_length(lines: &[&str], margin: usize) -> usize {
    let is_comment =
        |line: &str| indent(line).len() <= margin && line.trim_ascii().starts_with('#');
    lines.iter().rev().take_while(|line| line.trim_ascii().is_empty() || is_comment(line)).count()
}
