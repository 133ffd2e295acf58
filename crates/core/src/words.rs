//! The part of [`words!`](crate::words!) that all its enums share.

use std::fmt;

use serde::de::{Deserializer, Error, Unexpected, Visitor};

type Words = &'static [&'static str];

/// Reads one of `words`, or of those that were once used in their place, and tells its position.
pub fn position<'de, D: Deserializer<'de>>(
    input: D,
    words: Words,
    former: &[(&str, usize)],
) -> Result<usize, D::Error> {
    let choice = Choice { words, former };
    // A binary format stores the position itself.
    if input.is_human_readable() {
        input.deserialize_str(choice)
    } else {
        input.deserialize_u32(choice)
    }
}

struct Choice<'a> {
    words: Words,
    former: &'a [(&'a str, usize)],
}

impl Visitor<'_> for Choice<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one of: {}", self.words.join(", "))
    }

    fn visit_str<E: Error>(self, typed: &str) -> Result<usize, E> {
        let mut known = self.words.iter().copied().zip(0..).chain(self.former.iter().copied());
        let found = known.find(|(word, _)| word.eq_ignore_ascii_case(typed.trim()));
        found.map(|(_, at)| at).ok_or_else(|| E::unknown_variant(typed, self.words))
    }

    fn visit_u32<E: Error>(self, at: u32) -> Result<usize, E> {
        let known = Some(at as usize).filter(|at| *at < self.words.len());
        known.ok_or_else(|| E::invalid_value(Unexpected::Unsigned(at.into()), &self))
    }
}
