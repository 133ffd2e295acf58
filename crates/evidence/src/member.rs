//! The file edge: members that can be read from any JSON, so that one mistake hides no other.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Deref,
};

use loopgate_core::json::{self, JsonError, Unknown};
use loopgate_core::spelling::composed;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::Value;

/// Reads a file that must hold one object.
pub(crate) fn parse<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T, JsonError> {
    json::parse::<Unknown>(bytes).map(|members| view(&members))
}

/// Reads `value` as the shape `T`, which is blank if `value` is no object.
pub(crate) fn view<T: DeserializeOwned + Default>(value: &impl Serialize) -> T {
    serde_json::to_value(value).map(object).unwrap_or_default()
}

fn object<T: DeserializeOwned + Default>(value: Value) -> T {
    // Serde would also fill a struct from a list, by position.
    if value.is_object() { T::deserialize(value).unwrap_or_default() } else { T::default() }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(members) => members.values().all(is_blank),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Words, with plain line ends and no blanks around them or at the end of a line.
///
/// A value of another type counts as its JSON, since evidence often comes as a list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Value")]
#[schemars(inline, with = "Option<String>", description = "")]
pub(crate) struct Text(String);

/// How accents are composed cannot be seen, so it does not count.
impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        composed(&self.0).cmp(&composed(&other.0))
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Text {}

impl Text {
    pub(crate) fn new(text: impl AsRef<str>) -> Self {
        let text = text.as_ref().trim().replace("\r\n", "\n");
        Self(text.split(['\r', '\n']).map(str::trim_end).collect::<Vec<_>>().join("\n"))
    }

    /// Each of `texts` once, in their order.
    pub(crate) fn distinct(texts: &[String]) -> impl Iterator<Item = Self> {
        let mut seen = BTreeSet::new();
        texts.iter().map(Self::new).filter(move |text| seen.insert(text.clone()))
    }

    /// Whether it is the fixed `word`, in any letter case.
    pub(crate) fn is(&self, word: &str) -> bool {
        self.0.eq_ignore_ascii_case(word)
    }

    pub(crate) fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }
}

impl From<Value> for Text {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::new(text),
            value if is_blank(&value) || value == false || value == 0 => Self::default(),
            value => Self(value.to_string()),
        }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `true` or `false`; anything else is neither.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Value")]
#[schemars(inline, with = "Option<bool>", description = "")]
pub(crate) struct Flag(pub(crate) Option<bool>);

impl Flag {
    pub(crate) fn is_set(self) -> bool {
        self.0 == Some(true)
    }
}

impl From<Value> for Flag {
    fn from(value: Value) -> Self {
        Self(value.as_bool())
    }
}

/// A whole number from zero up, which may be quoted.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Value", untagged)]
#[schemars(inline, with = "Option<u32>", description = "")]
pub(crate) enum Count {
    #[default]
    Missing,
    Unreadable,
    Is(u32),
}

impl Count {
    pub(crate) fn get(self) -> Option<u32> {
        match self {
            Self::Is(count) => Some(count),
            Self::Missing | Self::Unreadable => None,
        }
    }

    /// Whether it counts nothing. A count that cannot be read may hide something.
    pub(crate) fn is_none(self) -> bool {
        matches!(self, Self::Missing | Self::Is(0))
    }
}

impl From<Value> for Count {
    fn from(value: Value) -> Self {
        if is_blank(&value) {
            return Self::Missing;
        }
        let digits =
            value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        digits.strip_suffix(".0").unwrap_or(&digits).parse().map_or(Self::Unreadable, Self::Is)
    }
}

/// An object of the shape `T`. Any other value reads as one whose members are all missing.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(inline, with = "T", description = "")]
pub(crate) struct Part<T>(pub(crate) T);

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for Part<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Value::deserialize(input).map(object).map(Self)
    }
}

impl<T> Deref for Part<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A list, less the rows that were left wholly blank, as a template has them.
#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(inline, with = "Option<Vec<T>>", description = "")]
pub(crate) enum List<T> {
    #[default]
    Missing,
    /// Something that is not a list stands in its place.
    Misshapen,
    /// Each row with its position in the file.
    Of(Vec<(usize, T)>),
}

/// A list of objects.
pub(crate) type Rows<T> = List<Part<T>>;

impl<T> List<T> {
    pub(crate) fn empty() -> Self {
        Self::Of(Vec::new())
    }

    /// One blank row, which shows the shape.
    pub(crate) fn blank() -> Self
    where
        T: Default,
    {
        Self::from_iter([T::default()])
    }

    pub(crate) fn numbered(&self) -> &[(usize, T)] {
        match self {
            Self::Of(rows) => rows,
            Self::Missing | Self::Misshapen => &[],
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.numbered().iter().map(|(_, row)| row)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.numbered().is_empty()
    }

    /// The rows, gathered by what each is about.
    pub(crate) fn by<'a>(
        &'a self,
        key: impl Fn(&'a T) -> &'a Text,
    ) -> BTreeMap<&'a Text, Vec<&'a T>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in self.iter() {
            groups.entry(key(row)).or_default().push(row);
        }
        groups
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        Self::Of(rows.into_iter().enumerate().collect())
    }
}

impl<T: Serialize> Serialize for List<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.iter())
    }
}

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(match Value::deserialize(input)? {
            Value::Array(rows) => {
                let filled = rows.into_iter().enumerate().filter(|(_, row)| !is_blank(row));
                Self::Of(
                    filled.map(|(at, row)| (at, T::deserialize(row).unwrap_or_default())).collect(),
                )
            }
            other if is_blank(&other) => Self::Missing,
            _ => Self::Misshapen,
        })
    }
}
