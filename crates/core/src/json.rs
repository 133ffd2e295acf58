//! The one place where JSON is read from bytes and written back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, value::RawValue};

use crate::spelling::is_same_key;
use crate::text::{self, TextError};

/// Why bytes are not the JSON document that was expected.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    /// They are not text, or there are too many.
    #[error(transparent)]
    Text(#[from] TextError),
    /// They nest more deeply than the parser follows.
    #[error("it nests more deeply than the limit of 128 levels")]
    TooDeep,
    /// They are not JSON.
    #[error("it is not valid JSON: {0}")]
    Syntax(serde_json::Error),
    /// They are JSON of another shape. The text names the member and the place.
    #[error("{0}")]
    Shape(String),
}

/// Reads a document, as editors on any system save it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonError> {
    let text = text::decode(bytes)?;
    serde_json::from_str(&text).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            return JsonError::TooDeep;
        }
        if !error.is_data() {
            return JsonError::Syntax(error);
        }
        // Tracking the path costs time, so only a failed read pays for it.
        let input = &mut serde_json::Deserializer::from_str(&text);
        let located = serde_path_to_error::deserialize::<_, T>(input).err();
        let message = located.map_or_else(|| error.to_string(), |error| error.to_string());
        JsonError::Shape(text::excerpt(&message, 600).into_owned())
    })
}

/// Like [`parse`], for a file in which a slip in one of `keys` must not pass for an unknown member.
pub fn parse_spelt<T: DeserializeOwned>(bytes: &[u8], keys: &[&str]) -> Result<T, JsonError> {
    // What is no object is left to `T`, which says what it expects.
    parse(bytes).map_or(Ok(()), |members: Unknown| members.require_spelling(keys))?;
    parse(bytes)
}

/// Refuses a member that is one of `keys` but for letter case, `_` and `-`, and stands in its place.
///
/// A key such as `checks.timeoutMs` leads through objects and lists.
pub fn require_spelling(members: &Map<String, Value>, keys: &[&str]) -> Result<(), JsonError> {
    keys.iter().try_for_each(|key| {
        let (meant, rest) = key.split_once('.').map_or((*key, None), |(a, b)| (a, Some(b)));
        let Some(member) = members.get(meant) else {
            return members.keys().find(|typed| is_same_key(typed, meant)).map_or(
                Ok(()),
                |typed| {
                    let typed = text::head(typed, 80);
                    Err(JsonError::Shape(format!(
                        "it has the key `{typed}`, and probably means `{meant}`"
                    )))
                },
            );
        };
        let Some(rest) = rest else { return Ok(()) };
        let inner = member.as_array().map_or(std::slice::from_ref(member), Vec::as_slice);
        inner.iter().filter_map(Value::as_object).try_for_each(|it| require_spelling(it, &[rest]))
    })
}

/// For `deserialize_with`: reads `null` as the type's default.
pub fn or_default<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// Writes a document with a two-space indent and a final newline.
///
/// # Panics
/// If `value` has no JSON form, such as a map whose keys are not text.
pub fn render(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("documents have a JSON form");
    bytes.push(b'\n');
    bytes
}

/// Writes a value on one line.
///
/// # Panics
/// If `value` has no JSON form.
pub fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("values have a JSON form")
}

/// The members of an object that its type does not name, kept so that a rewrite loses none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Unknown(Map<String, Value>);

impl Unknown {
    /// The members of `value`, which is an object.
    pub fn of(value: &impl Serialize) -> Self {
        serde_json::to_value(value).and_then(serde_json::from_value).unwrap_or_default()
    }

    /// The names of the members.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// See [`require_spelling`].
    pub fn require_spelling(&self, keys: &[&str]) -> Result<(), JsonError> {
        require_spelling(&self.0, keys)
    }

    /// Reads one member, for a layer that knows its type.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, JsonError> {
        let read = |value| serde_path_to_error::deserialize(value);
        let member = self.0.get(name).map(read).transpose();
        member.map_err(|error| JsonError::Shape(format!("{name}: {error}")))
    }

    /// Takes in the members of `other`, which replace those of the same name.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Sets one member, or removes it if `value` is null.
    ///
    /// # Panics
    /// If `value` has no JSON form.
    pub fn set(&mut self, name: &str, value: &impl Serialize) {
        match serde_json::to_value(value).expect("members have a JSON form") {
            Value::Null => self.0.shift_remove(name),
            value => self.0.insert(name.to_owned(), value),
        };
    }

    /// Blanks each of `secrets` in the text of all members but those `spared`.
    pub fn blank(&mut self, secrets: &[String], spared: &[&str]) {
        let members = self.0.iter_mut().filter(|(name, _)| !spared.contains(&name.as_str()));
        let mut pending: Vec<_> = members.map(|(_, value)| value).collect();
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => {
                    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
                        *text = text.replace(secret, "****");
                    }
                }
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values_mut()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
    }
}

/// A value that is only carried from a file back into it, as text, which takes little memory.
#[derive(Debug, Serialize, Deserialize)]
pub struct Verbatim(Box<RawValue>);

impl Verbatim {
    /// `value`, as [`render`] would write it inside so many objects and lists.
    ///
    /// # Panics
    /// If `value` has no JSON form.
    pub fn at_depth(depth: usize, value: &impl Serialize) -> Self {
        let line_start = format!("\n{}", "  ".repeat(depth));
        let text = serde_json::to_string_pretty(value).map(|it| it.replace('\n', &line_start));
        Self(text.and_then(RawValue::from_string).expect("values have a JSON form"))
    }
}

/// A value that belongs to a user: it is carried, compared and shown, but never interpreted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Opaque(Value);

impl Opaque {
    /// One line of JSON, with members in their own order and numbers as JavaScript prints them.
    pub fn compact(&self) -> String {
        compact(&self.0)
    }

    /// For people: a string as it is, and any other value as JSON.
    pub fn to_text(&self) -> String {
        self.0.as_str().map_or_else(|| self.compact(), str::to_owned)
    }

    /// Like [`Self::compact`] with sorted members, so that equal values give equal text.
    pub fn canonical(&self) -> String {
        let mut sorted = self.0.clone();
        sorted.sort_all_objects();
        compact(&sorted)
    }
}

impl From<Value> for Opaque {
    fn from(value: Value) -> Self {
        Self(value)
    }
}

impl From<Unknown> for Opaque {
    fn from(members: Unknown) -> Self {
        Self(members.0.into())
    }
}

impl From<&str> for Opaque {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// Member order does not matter, and `4.0` equals `4`.
impl PartialEq for Opaque {
    fn eq(&self, other: &Self) -> bool {
        self.canonical() == other.canonical()
    }
}

/// One line of JSON, with numbers as JavaScript prints them.
///
/// # Panics
/// If `value` has no JSON form.
pub fn compact(value: &impl Serialize) -> String {
    struct ScriptNumbers;

    impl serde_json::ser::Formatter for ScriptNumbers {
        fn write_f64<W>(&mut self, writer: &mut W, number: f64) -> std::io::Result<()>
        where
            W: ?Sized + std::io::Write,
        {
            writer.write_all(ryu_js::Buffer::new().format(number).as_bytes())
        }
    }

    let mut output = serde_json::Serializer::with_formatter(Vec::new(), ScriptNumbers);
    value.serialize(&mut output).expect("writing a value to memory cannot fail");
    String::from_utf8(output.into_inner()).expect("JSON is UTF-8")
}
