//! What work has consumed, and how much it may.

use std::fmt;
use std::num::NonZeroU64;
use std::ops::Add;

use loopgate_core::Millis;
use loopgate_core::usage::{Tokens, Usd};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// What a round, a task or a queue has consumed. `None` is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spend {
    /// The tokens that were reported.
    pub tokens: Option<Tokens>,
    /// Whether some worker's tokens were not, so that there may be more.
    pub tokens_incomplete: bool,
    /// The cost that was reported.
    pub cost_usd: Option<Usd>,
    /// Whether some worker's cost was not.
    pub cost_incomplete: bool,
    /// The time that was worked, less any spent waiting for a limit to lift.
    pub elapsed_ms: Millis,
}

fn sum<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(Add::add)
}

impl Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tokens: sum(self.tokens, other.tokens),
            tokens_incomplete: self.tokens_incomplete || other.tokens_incomplete,
            cost_usd: sum(self.cost_usd, other.cost_usd),
            cost_incomplete: self.cost_incomplete || other.cost_incomplete,
            elapsed_ms: Millis(self.elapsed_ms.0.saturating_add(other.elapsed_ms.0)),
        }
    }
}

impl Spend {
    /// Whether any tokens or cost are known.
    pub fn is_measured(&self) -> bool {
        self.tokens.is_some() || self.cost_usd.is_some()
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at_least = |incomplete| if incomplete { "at least " } else { "" };
        match self.tokens {
            Some(tokens) => {
                write!(f, "{}{} tokens, ", at_least(self.tokens_incomplete), tokens.total())
            }
            None => write!(f, "tokens unknown, "),
        }?;
        match self.cost_usd {
            Some(cost) => write!(f, "{}{cost}", at_least(self.cost_incomplete)),
            None => write!(f, "cost unknown"),
        }
    }
}

/// A number of minutes, which need not be whole.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("exclusiveMinimum" = 0))]
pub struct Minutes(f64);

impl TryFrom<f64> for Minutes {
    type Error = &'static str;

    fn try_from(count: f64) -> Result<Self, Self::Error> {
        (count.is_finite() && count > 0.0)
            .then_some(Self(count))
            .ok_or("expected a number of minutes above zero")
    }
}

impl std::str::FromStr for Minutes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// What one task may consume, over all of its rounds, restarts and revisions.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// In dollars.
    pub usd: Option<Usd>,
    /// In tokens of every kind, cached ones included.
    pub tokens: Option<NonZeroU64>,
    /// In minutes of work.
    pub minutes: Option<Minutes>,
}

impl Budget {
    /// These limits, with `other` for those that are not set.
    pub fn or(self, other: Self) -> Self {
        Self {
            usd: self.usd.or(other.usd),
            tokens: self.tokens.or(other.tokens),
            minutes: self.minutes.or(other.minutes),
        }
    }

    /// Only the limit on time.
    pub fn of_time(self) -> Self {
        Self { minutes: self.minutes, ..Self::default() }
    }

    /// Says which limit `spend` has reached, if any.
    pub fn reached_by(self, spend: Spend) -> Option<String> {
        let usd = self
            .usd
            .filter(|limit| spend.cost_usd.unwrap_or_default() >= *limit)
            .map(|limit| limit.to_string());
        let tokens =
            self.tokens.filter(|limit| spend.tokens.unwrap_or_default().total() >= limit.get());
        let minutes = self.minutes.filter(|limit| spend.elapsed_ms.0 as f64 >= limit.0 * 60_000.0);
        let limit = usd
            .or(tokens.map(|limit| format!("{limit} tokens")))
            .or(minutes.map(|limit| format!("{} minutes", limit.0)));
        limit.map(|limit| format!("The budget of {limit} is spent."))
    }
}
