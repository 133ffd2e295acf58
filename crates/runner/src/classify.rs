//! Tells from a worker's output why it failed.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use loopgate_core::Timestamp;
use loopgate_process::Stream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::RetryConfig;

/// The output that asks for a person, unless a queue lists its own.
#[rustfmt::skip]
pub const HUMAN_ACTION: [&str; 17] = [
    "INSTALL_FAILED_USER_RESTRICTED", "device unauthorized", "unauthorized", "offline",
    "more than one device", "no devices/emulators found", "Permission denied",
    "Operation not permitted", "user restricted", "requires human", "needs human",
    "需要人工", "需要用户确认", "等待人工", "权限未开", "用户取消", "用户限制",
];

const RECOVERABLE: [(&str, &str); 6] = [
    ("compaction_timeout", "compaction timed out"),
    ("compaction_timeout", "transcript compaction failed"),
    ("transport_error", "connection reset"),
    ("transport_error", "socket hang up"),
    ("transport_error", "network error"),
    ("rate_limit", "rate limit"),
];

/// One entry of `retry.recoverableRuntimePatterns`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a pattern, or an object with `category` and `pattern`")]
pub(crate) enum RecoverablePattern {
    Plain(String),
    Named { category: String, pattern: String },
}

/// What a dispatch's end calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Success,
    /// We were told to stop.
    Stopped,
    /// The runtime failed, and a fresh session may do better.
    Recoverable,
    /// An agent is at a limit, which lifts at this time if that is known.
    Limited(Option<Timestamp>),
    LoggedOut,
    OverBudget,
    NeedsHuman,
    Failure,
}

/// Why a dispatch ended as it did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Classification {
    #[serde(skip)]
    pub(crate) kind: Kind,
    pub(crate) category: String,
    requires_human_action: bool,
    recoverable_runtime: bool,
    pub(crate) matched_pattern: Option<String>,
}

impl Classification {
    pub(crate) fn new(kind: Kind, category: &str, pattern: Option<&str>) -> Self {
        Self {
            kind,
            category: category.to_owned(),
            requires_human_action: matches!(kind, Kind::NeedsHuman | Kind::LoggedOut),
            recoverable_runtime: matches!(kind, Kind::Recoverable | Kind::Limited(_)),
            matched_pattern: pattern.map(str::to_owned),
        }
    }
}

/// A queue's patterns, in the order in which they count.
pub(crate) struct Patterns {
    meanings: Vec<Classification>,
    /// Built on first use, since many workers print nothing.
    searcher: OnceLock<Option<AhoCorasick>>,
}

/// The searcher folds only ASCII, so each pattern is also sought in two other spellings.
const SPELLINGS: usize = 3;

impl Patterns {
    pub(crate) fn new(retry: &RetryConfig) -> Self {
        let human = |pattern: &str| {
            Classification::new(Kind::NeedsHuman, "requires_human_action", Some(pattern))
        };
        let recoverable = |(category, pattern): (&str, &str)| {
            Classification::new(Kind::Recoverable, category, Some(pattern))
        };
        let mut meanings: Vec<_> = match &retry.requires_human_action_patterns {
            Some(patterns) => patterns.iter().map(|pattern| human(pattern)).collect(),
            None => HUMAN_ACTION.map(human).into(),
        };
        match &retry.recoverable_runtime_patterns {
            Some(patterns) => meanings.extend(patterns.iter().map(|pattern| match pattern {
                RecoverablePattern::Plain(pattern) => {
                    recoverable(("runtime_interruption", pattern))
                }
                RecoverablePattern::Named { category, pattern } => recoverable((category, pattern)),
            })),
            None => meanings.extend(RECOVERABLE.map(recoverable)),
        }
        meanings.retain(|meaning| {
            meaning.matched_pattern.as_ref().is_some_and(|pattern| !pattern.is_empty())
        });
        Self { meanings, searcher: OnceLock::new() }
    }

    fn searcher(&self) -> Option<&AhoCorasick> {
        let build = || {
            let patterns =
                self.meanings.iter().filter_map(|meaning| meaning.matched_pattern.as_ref());
            let spellings = patterns.flat_map(|text| -> [_; SPELLINGS] {
                [text.clone(), text.to_lowercase(), text.to_uppercase()]
            });
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(spellings)
                .ok()
        };
        self.searcher.get_or_init(build).as_ref()
    }
}

/// Looks for the patterns in all of a worker's output, in constant memory.
pub(crate) struct Scanner<'a> {
    patterns: &'a Patterns,
    /// The end of each stream so far, in case a pattern straddles two reads.
    windows: [Vec<u8>; 2],
    first: Option<usize>,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(patterns: &'a Patterns) -> Self {
        Self { patterns, windows: Default::default(), first: None }
    }

    pub(crate) fn scan(&mut self, stream: Stream, bytes: &[u8]) {
        let Some(searcher) = self.patterns.searcher() else { return };
        let window = &mut self.windows[usize::from(stream == Stream::Err)];
        window.extend_from_slice(bytes);
        let found = searcher
            .find_overlapping_iter(window.as_slice())
            .map(|found| found.pattern().as_usize() / SPELLINGS);
        self.first = found.chain(self.first).min();
        window.drain(..window.len().saturating_sub(searcher.max_pattern_len()));
    }

    /// For a worker that ended by itself.
    pub(crate) fn classify(&self, exit_code: i32) -> Classification {
        match (exit_code, self.first) {
            (0, _) => Classification::new(Kind::Success, "ok", None),
            (_, Some(pattern)) => self.patterns.meanings[pattern].clone(),
            (_, None) => Classification::new(Kind::Failure, "retryable_failure", None),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_first_pattern_wins_however_the_output_is_cut(size in 1..40_usize) {
            let patterns = Patterns::new(&RetryConfig::default());
            let mut scanner = Scanner::new(&patterns);
            for chunk in b"RATE LIMIT hit, then Device Unauthorized, then offline".chunks(size) {
                scanner.scan(Stream::Out, chunk);
                scanner.scan(Stream::Err, b"noise");
            }
            let found = &patterns.meanings[scanner.first.unwrap()];
            prop_assert_eq!(found.matched_pattern.as_deref(), Some("device unauthorized"));
        }
    }
}
