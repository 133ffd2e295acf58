//! The values that every loopgate crate shares: names, times, digests, text, JSON and leases.
//!
//! Invariant: nothing here does I/O or reads a clock.

pub mod canonical;
mod digest;
pub mod json;
pub mod lease;
mod name;
pub mod parallel;
mod path;
pub mod spelling;
pub mod text;
mod time;
pub mod usage;
#[doc(hidden)]
pub mod words;

pub use digest::{Digest, hex, sha256};
pub use name::{InvalidName, Name, RunId, TaskId};
pub use path::{InvalidPath, RelPath, is_bytecode, loops_folder};
#[doc(hidden)]
pub use schemars;
pub use time::{InvalidDuration, InvalidTimestamp, Millis, Period, Timestamp};

/// Stores a type as the text of its `Display`, and reads it back with its `FromStr`.
///
/// The keywords after it say, in JSON Schema, what that text looks like.
macro_rules! serde_as_text {
    ($type:ty, $($keyword:literal = $value:expr),+) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", $($keyword: $value),+ })
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Declares an enum whose variants are stored and shown as fixed words, and read in any letter case.
///
/// Further words after `|` are former ones, which only stored files may still hold.
///
/// ```
/// loopgate_core::words! {
///     /// A side of a coin.
///     pub enum Side {
///         /// The front.
///         Heads = "heads",
///     }
/// }
/// assert_eq!("Heads".parse(), Ok(Side::Heads));
/// assert!("edge".parse::<Side>().unwrap_err().contains("heads"));
/// ```
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $former:literal)*,)+
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, $crate::schemars::JsonSchema)]
        #[schemars(crate = "loopgate_core::schemars")]
        $(#[$meta])*
        $vis enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every variant, in the order of declaration.
            $vis const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word that stands for this variant in files and output.
            $vis const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> std::result::Result<Self, String> {
                let is_meant = |known: &Self| known.as_str().eq_ignore_ascii_case(word.trim());
                let known = Self::ALL.iter().copied().find(is_meant);
                known.ok_or_else(|| format!("expected one of: {}", [$($word),+].join(", ")))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D>(input: D) -> std::result::Result<Self, D::Error>
            where
                D: serde::Deserializer<'de>,
            {
                let former = &[$($(($former, Self::$variant as usize),)*)+];
                $crate::words::position(input, &[$($word),+], former).map(|at| Self::ALL[at])
            }
        }
    };
}
