//! Reading members as people and older versions write them.

use std::num::NonZeroU32;

pub(crate) use loopgate_core::json::or_default;
use loopgate_core::json::{self, Opaque, Unknown};
use loopgate_papers::plain_order;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

pub(crate) const MAX_SUMMARY_CHARS: usize = 2000;

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    json::parse(bytes).map_err(|error| error.to_string())
}

/// The first of `names` that is there and not null.
pub(crate) fn first<T: DeserializeOwned>(
    members: &Unknown,
    names: &[&str],
) -> Result<Option<T>, String> {
    let found = names.iter().find_map(|name| members.get(name).map(Option::flatten).transpose());
    found.transpose().map_err(|error| error.to_string())
}

pub(crate) fn or_true<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(true))
}

pub(crate) fn count_or<'de, D: Deserializer<'de>, const DEFAULT: u32>(
    input: D,
) -> Result<u32, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or(DEFAULT))
}

pub(crate) fn positive_or<'de, D: Deserializer<'de>, const DEFAULT: u32>(
    input: D,
) -> Result<u32, D::Error> {
    Ok(Option::deserialize(input)?.map_or(DEFAULT, NonZeroU32::get))
}

/// Any value as text, for a version that was typed as a number.
pub(crate) fn as_text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(Opaque::deserialize(input)?.to_text())
}

/// A list of strings, without its blank members and those of other types.
pub(crate) fn strings<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Member {
        Text(String),
        Other(serde::de::IgnoredAny),
    }
    let texts = or_default::<_, Vec<Member>>(input)?.into_iter().filter_map(|it| match it {
        Member::Text(text) => Some(text),
        Member::Other(_) => None,
    });
    Ok(trimmed(texts))
}

pub(crate) fn trimmed(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    texts.into_iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

/// In JavaScript's plain order, which hashes depend on.
pub(crate) fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort_by(|a, b| plain_order(a, b));
    texts
}

/// Checks the two members that reports and decisions share.
pub(crate) fn check_heading(name: &str, version: Option<u32>, summary: &str) -> Result<(), String> {
    if let Some(other) = version.filter(|&version| version != 1) {
        return Err(format!("{name}: must be 1 or left out, not {other}"));
    }
    match summary.trim().chars().count() {
        1..=MAX_SUMMARY_CHARS => Ok(()),
        count => {
            Err(format!("summary: must have 1 to {MAX_SUMMARY_CHARS} characters, not {count}"))
        }
    }
}

/// An agent's text on one line, so that it cannot add a heading or a box to a document.
pub(crate) fn inline(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
