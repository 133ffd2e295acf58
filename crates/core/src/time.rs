use std::{fmt, ops::Add, str::FromStr, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

/// A text that is not a point in time.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTimestamp {
    /// It is in no form that has one meaning.
    #[error("{0:?} is not a time such as 2025-06-03T08:00:00Z")]
    Malformed(String),
    /// It is a day or a time on some clock.
    #[error(
        "{0:?} has no time zone; write a time such as 2025-06-03T08:00:00Z, or end it in +02:00"
    )]
    NoZone(String),
}

/// What `git log`, `date` and `date -R` print, besides RFC 3339.
const PRINTED_TIMES: [&str; 5] = [
    "%Y-%m-%d %H:%M:%S%.f %z",
    "%Y-%m-%d %H:%M:%S%.f %:z",
    "%a %b %e %H:%M:%S %Y %z",
    "%a %b %e %H:%M:%S %z %Y",
    "%a, %e %b %Y %H:%M:%S %z",
];

/// A point in time, to the millisecond, written as `2025-06-03T08:00:00.290Z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// The time this many milliseconds after 1970, or the last one that can be written.
    pub fn from_millis(millis: i64) -> Self {
        let last = jiff::Timestamp::MAX.as_second() * 1000;
        Self(jiff::Timestamp::from_millisecond(millis.clamp(0, last)).unwrap_or_default())
    }

    /// Milliseconds since 1970.
    pub fn as_millis(self) -> i64 {
        self.0.as_millisecond()
    }

    /// How long after `earlier` this is, or zero if it is not after it.
    pub fn since(self, earlier: Self) -> Millis {
        Millis((self.as_millis() - earlier.as_millis()).try_into().unwrap_or(0))
    }

    /// Its day in UTC, as `2025-06-03`.
    pub fn day(self) -> String {
        self.0.strftime("%F").to_string()
    }

    /// The form that is used in file names, which sorts in time order.
    pub fn stamp(self) -> String {
        self.to_string().replace([':', '.'], "-")
    }

    /// The time that a [`Self::stamp`] stands for.
    pub fn from_stamp(stamp: &str) -> Option<Self> {
        let (day, time) = stamp.split_once('T')?;
        format!("{day}T{}", time.replacen('-', ":", 2).replace('-', ".")).parse().ok()
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(time: jiff::Timestamp) -> Self {
        Self::from_millis(time.as_millisecond())
    }
}

impl Add<Millis> for Timestamp {
    type Output = Self;

    fn add(self, span: Millis) -> Self {
        Self::from_millis(self.as_millis().saturating_add_unsigned(span.0))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl FromStr for Timestamp {
    type Err = InvalidTimestamp;

    fn from_str(text: &str) -> Result<Self, InvalidTimestamp> {
        let text = text.trim();
        let printed = || {
            let text = text.replace(" UTC", " +0000").replace(" GMT", " +0000");
            PRINTED_TIMES.iter().find_map(|form| jiff::Timestamp::strptime(form, &text).ok())
        };
        text.parse::<jiff::Timestamp>().ok().or_else(printed).map(Self::from).ok_or_else(|| {
            let shown = crate::text::head(text, 80).to_owned();
            match text.parse::<jiff::civil::DateTime>() {
                Ok(_) => InvalidTimestamp::NoZone(shown),
                Err(_) => InvalidTimestamp::Malformed(shown),
            }
        })
    }
}

crate::serde_as_text!(Timestamp, "format" = "date-time");

/// A text or number that is not a usable length of time.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidDuration {
    /// It is not a duration at all.
    #[error("{0:?} is not a duration: give milliseconds, or a number with ms, s, m, h or d")]
    Malformed(String),
    /// It is zero, where time has to pass.
    #[error("the duration must be more than zero")]
    Zero,
}

const UNITS: [(&str, u64); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];

/// A length of time. It is stored as milliseconds, and also read from text such as `1.5h`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema,
)]
#[schemars(extend("type" = ["number", "string"], "pattern" = r"^[0-9]*\.?[0-9]+ ?(ms|s|m|h|d)?$"))]
pub struct Millis(pub u64);

impl Millis {
    /// This many seconds.
    pub const fn seconds(count: u64) -> Self {
        Self(count.saturating_mul(1000))
    }

    /// This many minutes.
    pub const fn minutes(count: u64) -> Self {
        Self(count.saturating_mul(60_000))
    }
}

impl From<Millis> for Duration {
    fn from(span: Millis) -> Self {
        Self::from_millis(span.0)
    }
}

impl From<Duration> for Millis {
    fn from(span: Duration) -> Self {
        Self(span.as_millis().try_into().unwrap_or(u64::MAX))
    }
}

impl FromStr for Millis {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, InvalidDuration> {
        let lower = text.trim().to_ascii_lowercase();
        let unit = lower.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = lower[..lower.len() - unit.len()].parse::<f64>().ok();
        let unit = if unit.is_empty() { "ms" } else { unit.trim_start() };
        let scale = UNITS.iter().find(|(name, _)| *name == unit);
        let (number, (_, scale)) =
            number.zip(scale).ok_or_else(|| InvalidDuration::Malformed(text.to_owned()))?;
        Ok(Self((number * *scale as f64).round() as u64))
    }
}

/// Rounded for people, in the largest unit that fits.
impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, scale) = UNITS.into_iter().find(|(_, s)| self.0 >= *s).unwrap_or(("ms", 1));
        write!(f, "{}{unit}", (self.0 as f64 / scale as f64 * 10.0).round() / 10.0)
    }
}

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected milliseconds, or a duration such as \"30s\"")]
        enum Written {
            Number(f64),
            Text(String),
        }
        let text = match Written::deserialize(input)? {
            Written::Number(number) => number.to_string(),
            Written::Text(text) => text,
        };
        text.parse().map_err(de::Error::custom)
    }
}

/// A length of time that is more than zero, as a limit or an interval must be.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "Millis")]
#[schemars(extend("exclusiveMinimum" = 0))]
pub struct Period(Millis);

impl Period {
    /// The length.
    pub const fn get(self) -> Millis {
        self.0
    }
}

impl TryFrom<Millis> for Period {
    type Error = InvalidDuration;

    fn try_from(span: Millis) -> Result<Self, InvalidDuration> {
        if span.0 == 0 { Err(InvalidDuration::Zero) } else { Ok(Self(span)) }
    }
}

impl FromStr for Period {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, InvalidDuration> {
        text.parse::<Millis>()?.try_into()
    }
}
