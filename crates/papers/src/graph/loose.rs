//! A member of a task as people write it, of whatever type.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// It keeps only what a task can use, and is a fraction of the size of a [`Value`].
#[derive(Default, PartialEq)]
pub(super) enum Loose {
    /// Null, or not there.
    #[default]
    Absent,
    True,
    /// Not blank, and trimmed.
    Text(String),
    /// The members that are such text.
    List(Vec<String>),
    Other,
}

impl Loose {
    pub(super) fn text(self) -> Option<String> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(super) fn list(self) -> Vec<String> {
        if let Self::List(items) = self { items } else { Vec::new() }
    }

    /// A single name is often written without its brackets.
    pub(super) fn one_or_many(self) -> Vec<String> {
        if let Self::Text(text) = self { vec![text] } else { self.list() }
    }
}

impl<'a> Deserialize<'a> for Loose {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyType)
    }
}

struct AnyType;

impl<'a> Visitor<'a> for AnyType {
    type Value = Loose;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Loose, E> {
        Ok(Loose::Absent)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Loose, E> {
        Ok(if flag { Loose::True } else { Loose::Other })
    }

    fn visit_i64<E>(self, _: i64) -> Result<Loose, E> {
        Ok(Loose::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Loose, E> {
        Ok(Loose::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Loose, E> {
        Ok(Loose::Other)
    }

    fn visit_str<E>(self, text: &str) -> Result<Loose, E> {
        let text = text.trim();
        Ok(if text.is_empty() { Loose::Other } else { Loose::Text(text.to_owned()) })
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut members: A) -> Result<Loose, A::Error> {
        let mut items = Vec::new();
        while let Some(member) = members.next_element::<Loose>()? {
            // Most lists have one member.
            items.reserve_exact(usize::from(items.is_empty()));
            items.extend(member.text());
        }
        Ok(Loose::List(items))
    }

    /// It is read, so that the limit on depth holds for it too.
    fn visit_map<A: MapAccess<'a>>(self, members: A) -> Result<Loose, A::Error> {
        Value::deserialize(MapAccessDeserializer::new(members)).map(|_| Loose::Other)
    }
}
