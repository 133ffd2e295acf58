//! What one subagent consumed, as its harness reports it.

use loopgate_core::json::Unknown;
use serde::{Deserialize, Serialize};

use crate::read::{self, first, strings};

/// The counters of one run. One that was not reported is unknown, and is never estimated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
    tool_calls: Option<u64>,
    turns: Option<u64>,
    elapsed_ms: Option<u64>,
    #[serde(deserialize_with = "strings")]
    observed_fields: Vec<String>,
    source: Option<String>,
    coverage: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

/// The names of each counter in a sidecar. The first is the one under which it is stored.
const NAMES: [&[&str]; 7] = [
    &["inputTokens", "input_tokens", "prompt_tokens", "promptTokens"],
    &["cachedInputTokens", "cached_input_tokens", "cache_read_input_tokens"],
    &["outputTokens", "output_tokens", "completion_tokens", "completionTokens"],
    &["reasoningTokens", "reasoning_tokens"],
    &["toolCalls", "tool_calls"],
    &["turns", "turn_count", "turnCount"],
    &["elapsedMs", "elapsed_ms", "duration_ms", "durationMs"],
];

/// In the order of [`NAMES`].
type Counters = [Option<u64>; NAMES.len()];

fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).reduce(u64::saturating_add)
}

impl Usage {
    /// Reads a usage sidecar, whose counters sit at the top or under `usage`.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let top: Unknown = read::parse(bytes)?;
        let nested: Unknown = first(&top, &["usage"])?.unwrap_or_default();
        let mut counters = Counters::default();
        for (counter, names) in counters.iter_mut().zip(NAMES) {
            let number = first::<f64>(&nested, names)?.or(first(&top, names)?);
            if let Some(negative) = number.filter(|&number| number < 0.0) {
                return Err(format!("{}: must not be negative, but is {negative}", names[0]));
            }
            *counter = number.map(|number| number.round() as u64);
        }
        if counters == Counters::default() {
            return Err("it holds no counter, such as input_tokens or output_tokens".into());
        }
        let source = |members| first::<String>(members, &["source", "provider"]);
        let source = source(&top)?.or(source(&nested)?);
        Ok(Self::new(counters, source.unwrap_or_else(|| "usage-file".into())))
    }

    /// The tokens that count against a budget: input and output.
    pub fn tokens(&self) -> Option<u64> {
        sum(self.input_tokens, self.output_tokens)
    }

    pub(crate) fn total<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let add = |total: Counters, usage: &Self| {
            let counters = usage.counters();
            std::array::from_fn(|place| sum(total[place], counters[place]))
        };
        Self::new(all.fold(Counters::default(), add), "aggregate".into())
    }

    fn counters(&self) -> Counters {
        [
            self.input_tokens,
            self.cached_input_tokens,
            self.output_tokens,
            self.reasoning_tokens,
            self.tool_calls,
            self.turns,
            self.elapsed_ms,
        ]
    }

    fn new(counters: Counters, source: String) -> Self {
        let observed = NAMES.iter().zip(counters).filter(|(_, counter)| counter.is_some());
        let observed_fields: Vec<_> = observed.map(|(names, _)| names[0].to_owned()).collect();
        let coverage = match observed_fields.len() {
            0 => "none",
            count if count == NAMES.len() => "complete",
            _ => "partial",
        };
        let [input, cached, output, reasoning, tool_calls, turns, elapsed_ms] = counters;
        Self {
            input_tokens: input,
            cached_input_tokens: cached,
            output_tokens: output,
            reasoning_tokens: reasoning,
            tool_calls,
            turns,
            elapsed_ms,
            observed_fields,
            source: Some(source),
            coverage: Some(coverage.into()),
            other: Unknown::default(),
        }
    }
}
