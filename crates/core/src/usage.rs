//! What a run consumed.

use std::{fmt, ops::Add, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MICROS_PER_DOLLAR: f64 = 1e6;

/// A text or number that is not an amount of money.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an amount of dollars such as 2.50")]
pub struct InvalidUsd(String);

/// US dollars, kept in whole millionths so that sums are exact, and stored as a decimal number.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "f64", into = "f64")]
#[schemars(extend("minimum" = 0))]
pub struct Usd(u64);

impl Usd {
    /// What is left after `spent`, or zero.
    pub fn saturating_sub(self, spent: Self) -> Self {
        Self(self.0.saturating_sub(spent.0))
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl TryFrom<f64> for Usd {
    type Error = InvalidUsd;

    fn try_from(dollars: f64) -> Result<Self, InvalidUsd> {
        (dollars.is_finite() && dollars >= 0.0)
            .then(|| Self((dollars * MICROS_PER_DOLLAR).round() as u64))
            .ok_or_else(|| InvalidUsd(dollars.to_string()))
    }
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> Self {
        amount.0 as f64 / MICROS_PER_DOLLAR
    }
}

impl FromStr for Usd {
    type Err = InvalidUsd;

    fn from_str(text: &str) -> Result<Self, InvalidUsd> {
        let dollars = text.strip_prefix('$').unwrap_or(text).parse::<f64>().ok();
        dollars.and_then(|dollars| dollars.try_into().ok()).ok_or_else(|| InvalidUsd(text.into()))
    }
}

/// Rounded for people: `$12.50`, or `$0.0040` below a dollar.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = f64::from(*self);
        let decimals = if dollars < 1.0 { 4 } else { 2 };
        write!(f, "${dollars:.decimals$}")
    }
}

/// Counts of tokens. No token is in two of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Sent to the model and not found in its cache. Writes to the cache count here.
    pub input: u64,
    /// Read from the cache.
    pub cached: u64,
    /// Written by the model, reasoning included.
    pub output: u64,
}

impl Tokens {
    /// All three together.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.output)
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// What a run consumed, as far as its host tells. `None` is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The tokens of all its requests.
    pub tokens: Option<Tokens>,
    /// The host's own estimate of their price.
    pub cost: Option<Usd>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_add_up_exactly() {
        let sum = "0.1".parse::<Usd>().unwrap() + "$0.2".parse().unwrap();
        assert_eq!(serde_json::to_string(&sum).unwrap(), "0.3");
        assert_eq!(serde_json::from_str::<Usd>("0.3").unwrap(), sum);
        assert_eq!(sum.saturating_sub(sum + sum), Usd::default());
    }

    #[test]
    fn small_amounts_show_more_decimals() {
        assert_eq!([Usd(4040), Usd(12_500_000)].map(|usd| usd.to_string()), ["$0.0040", "$12.50"]);
    }

    #[test]
    fn only_amounts_are_read() {
        for text in ["", "-1", "NaN", "inf", "five"] {
            assert_eq!(text.parse::<Usd>(), Err(InvalidUsd(text.into())));
        }
        assert!(serde_json::from_str::<Usd>("-0.5").is_err());
    }
}
