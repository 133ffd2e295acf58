//! A graph's tasks are kept as the text that they were, since a tick reads all and changes few.

use std::fmt;

use loopgate_core::json::{self, JsonError};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, value::RawValue};

/// What begins a line of a task's own, in a file that is laid out as we write it.
const MARGIN: &str = "\n    ";

/// One member of `tasks`.
#[derive(Clone, Debug)]
pub(super) struct Stored(Box<RawValue>);

/// Reads a file whose `tasks`, if it has them, are a list.
struct Splitter;

impl<'a> Visitor<'a> for Splitter {
    type Value = (Value, Vec<Stored>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let (mut top, mut tasks) = (Map::new(), Vec::<&RawValue>::new());
        while let Some(key) = members.next_key::<String>()? {
            let member = if key == "tasks" {
                tasks = members.next_value()?;
                Value::Array(Vec::new())
            } else {
                members.next_value()?
            };
            top.insert(key, member);
        }
        Ok((top.into(), tasks.into_iter().map(|task| Stored(task.to_owned())).collect()))
    }
}

/// The file's object, in which a list of `tasks` is left empty, and the members of that list.
pub(super) fn split(bytes: &[u8]) -> Result<(Value, Vec<Stored>), JsonError> {
    let text = loopgate_core::text::decode(bytes)?;
    let mut input = serde_json::Deserializer::from_str(&text);
    let split = input.deserialize_map(Splitter).and_then(|split| input.end().map(|()| split));
    split.or_else(|_| Ok((json::parse::<Map<String, Value>>(bytes)?.into(), Vec::new())))
}

/// Why a file cannot be read, in the words and with the place that every other document gets.
pub(super) fn explain(bytes: &[u8], cause: serde_json::Error) -> JsonError {
    json::parse::<Map<String, Value>>(bytes).err().unwrap_or(JsonError::Syntax(cause))
}

impl Stored {
    pub(super) fn of(task: &Value) -> Self {
        let text = format!("{task:#}").replace('\n', MARGIN);
        Self(RawValue::from_string(text).expect("a value is written as JSON"))
    }

    pub(super) fn text(&self) -> &str {
        self.0.get()
    }

    /// Its tree. The graph was read only if this can be.
    pub(super) fn value(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    /// Changes its members, if it is an object.
    pub(super) fn edit(&mut self, change: impl FnOnce(&mut Map<String, Value>)) {
        if let Value::Object(mut members) = self.value() {
            change(&mut members);
            *self = Self::of(&members.into());
        }
    }
}

/// One that is laid out otherwise is written anew, so that the file has one indent and line end.
impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = self.text().strip_prefix('{').and_then(|rest| rest.strip_prefix(MARGIN));
        if inner.is_some_and(|inner| inner.starts_with("  \"")) {
            self.0.serialize(serializer)
        } else {
            self.value().serialize(serializer)
        }
    }
}
