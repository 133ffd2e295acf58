use std::{fmt, str::FromStr};

use crate::Timestamp;

/// Leaves room for a stamp and an extension in a 255-byte file name.
const MAX_NAME_LEN: usize = 200;
const MAX_SLUG_LEN: usize = 48;
const NAME_PATTERN: &str = "^[A-Za-z0-9][A-Za-z0-9._-]*$";

/// A text that cannot serve as a name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a valid name: start with a letter or digit, and use at most {MAX_NAME_LEN} \
     letters, digits, dots, dashes and underscores"
)]
pub struct InvalidName(String);

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident, $max_len:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(String);

        impl $name {
            /// The text, which is always safe as one part of a path.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidName;

            fn from_str(text: &str) -> Result<Self, InvalidName> {
                let valid = text.len() <= $max_len
                    && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && text.chars().all(is_name_char);
                if valid {
                    Ok(Self(text.to_owned()))
                } else {
                    Err(InvalidName(crate::text::head(text, 80).to_owned()))
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        crate::serde_as_text!($name, "pattern" = NAME_PATTERN, "maxLength" = $max_len);
    };
}

name_type! {
    /// The name of a queue, a loop, a check or a checkpoint.
    Name, MAX_NAME_LEN
}
name_type! {
    /// The id of a task. Ids sort in the order in which their tasks were queued.
    TaskId, MAX_NAME_LEN
}
name_type! {
    /// The id of one run of a task or a loop.
    RunId, 250
}

impl Name {
    /// A name that is written in the source code.
    ///
    /// # Panics
    /// If `text` is not a valid name.
    pub fn literal(text: &'static str) -> Self {
        text.parse().expect("a literal name is valid")
    }
}

impl TaskId {
    /// The id for a task with this title, queued at this time.
    pub fn new(at: Timestamp, title: &str) -> Self {
        let title = title.to_lowercase();
        let words: Vec<_> = title.split(|c| !is_name_char(c)).filter(|w| !w.is_empty()).collect();
        let joined = words.join("-");
        let slug = crate::text::head(joined.trim_matches('-'), MAX_SLUG_LEN);
        Self(format!("{}_{}", at.stamp(), if slug.is_empty() { "task" } else { slug }))
    }
}

impl RunId {
    /// The id for a run of `task` that starts at this time.
    pub fn of_task(at: Timestamp, task: &TaskId) -> Self {
        Self(format!("{}_{task}", at.stamp()))
    }

    /// The id for a run of the loop `name` that starts at this time.
    pub fn of_loop(at: Timestamp, name: &Name) -> Self {
        Self(format!("{}_{name}", at.stamp()))
    }
}
