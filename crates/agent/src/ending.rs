//! How a run ended, and how to tell that from a host's error.

use std::sync::LazyLock;

use loopgate_core::{Millis, Timestamp};
use regex_lite::Regex;

/// How a run ended. Whether its work is any good is for the checks to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The agent thinks that it is done.
    Finished {
        /// The last thing that it said.
        message: String,
    },
    /// It gave up, as at its own limit on turns or cost.
    Failed {
        /// The host's reason.
        message: String,
    },
    /// It met a rate or usage limit.
    Limited {
        /// When the limit lifts, if the host says.
        resets_at: Option<Timestamp>,
        /// The host's reason.
        message: String,
    },
    /// It has no login that works.
    LoggedOut {
        /// The host's reason.
        message: String,
    },
    /// It broke off, or the server or the connection failed. A fresh session may do better.
    Cut {
        /// The host's reason, or how the program exited.
        message: String,
    },
}

type Pattern = LazyLock<Regex>;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

static STATUS: Pattern = Pattern::new(|| pattern(r#"(?:status|"code\\?"):? ?([45]\d\d)\b"#));
static WAIT: Pattern =
    Pattern::new(|| pattern(r"(?:retry|try again) (?:after|in) ([\d.]+ ?(?:ms|s|m|h|d))"));
static LIMIT: Pattern = Pattern::new(|| {
    pattern(concat!(
        "(?:rate|usage)[ _]limit|too many requests|suggested retry after|resource_exhausted|",
        "quota exceeded|(?:exceeded|exhausted) your",
    ))
});
static LOGIN: Pattern = Pattern::new(|| {
    pattern(concat!(
        "not logged in|(?:log|sign) ?in again|run /login|set an auth method|",
        "(?:invalid|missing) api.key|api.key (?:not valid|is missing)|missing environment variable",
    ))
});

impl Ending {
    /// Reads an error of the host's own. Never pass it text from the model or from a tool.
    pub(crate) fn of_error(status: Option<u16>, message: String, now: Timestamp) -> Self {
        let status = status.or_else(|| captured(&STATUS, &message)?.parse().ok());
        if status == Some(401) || says_logged_out(&message) {
            Self::LoggedOut { message }
        } else if status == Some(429) || LIMIT.is_match(&message) {
            let wait = captured(&WAIT, &message).and_then(|wait| wait.parse::<Millis>().ok());
            Self::Limited { resets_at: wait.map(|wait| now + wait), message }
        } else if status.is_some_and(|status| (400..500).contains(&status) && status != 408) {
            Self::Failed { message }
        } else {
            Self::Cut { message }
        }
    }

    /// Gives a limit the reset time that the host reported apart from its message.
    pub(crate) fn resetting_at(mut self, time: Option<Timestamp>) -> Self {
        if let Self::Limited { resets_at, .. } = &mut self {
            *resets_at = time.or(*resets_at);
        }
        self
    }
}

pub(crate) fn says_logged_out(message: &str) -> bool {
    LOGIN.is_match(message)
}

fn captured<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}
