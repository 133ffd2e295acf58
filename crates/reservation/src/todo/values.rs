//! Small values that are checked as they are read.

use std::{fmt, str::FromStr};

use loopgate_core::{Name, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// The id of a todo, an agent or a hand-off: a [`Name`] that may also hold colons.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(description = "", extend("pattern" = "^[A-Za-z0-9][A-Za-z0-9._:-]{0,199}$"))]
pub struct Id(String);

impl Id {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Id {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let id = id.trim();
        id.replace(':', "-").parse::<Name>().map(|_| Self(id.to_owned())).map_err(|_| {
            format!(
                "{:?} is not a valid id: start with a letter or digit, and use at most 200 \
                 letters, digits, dots, colons, dashes and underscores",
                text::head(id, 80)
            )
        })
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        id.parse()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Text that is trimmed and not blank.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("minLength" = 1))]
pub struct Text(String);

impl Text {
    /// Text that is written in the source code.
    ///
    /// # Panics
    /// If it is blank.
    pub fn literal(text: &'static str) -> Self {
        text.to_owned().try_into().expect("literal text is not blank")
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("the text must not be blank"),
            trimmed => Ok(Self(trimmed.to_owned())),
        }
    }
}

impl From<Id> for Text {
    fn from(id: Id) -> Self {
        Self(id.0)
    }
}

/// A finite number. It is also read from text, and a whole one is written without a fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "f64", description = "")]
pub struct Number(f64);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number")]
enum Written {
    Number(f64),
    Text(String),
}

impl Number {
    /// The value.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<Written> for Number {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let number = match written {
            Written::Number(number) => Some(number),
            Written::Text(text) => text.trim().parse().ok(),
        };
        // Adding zero turns -0 into 0, so that the two sort as one.
        number.filter(|n| n.is_finite()).map(|n| Self(n + 0.0)).ok_or("expected a number")
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 && self.0.abs() < i64::MAX as f64 {
            serializer.serialize_i64(self.0 as i64)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}
