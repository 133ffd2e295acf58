use std::{fmt, str::FromStr};

use loopgate_core::{Name, text};
use serde::{Deserialize, Serialize};

/// A text that cannot serve as a key.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a valid key: start with a letter or digit, and use at most 200 letters, digits, \
     dots, colons, dashes and underscores"
)]
pub struct InvalidKey(String);

/// An idempotency key: a [`Name`] that may also hold colons.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Key(String);

impl Key {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Key {
    type Error = InvalidKey;

    fn try_from(key: String) -> Result<Self, InvalidKey> {
        match key.replace(':', ".").parse::<Name>() {
            Ok(_) => Ok(Self(key)),
            Err(_) => Err(InvalidKey(text::head(&key, 80).to_owned())),
        }
    }
}

impl FromStr for Key {
    type Err = InvalidKey;

    fn from_str(key: &str) -> Result<Self, InvalidKey> {
        key.to_owned().try_into()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
