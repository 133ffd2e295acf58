//! A blank file as a worker is shown it.

use std::collections::BTreeMap;

use serde::Serialize;

/// The blank members, and the words allowed in those that take one of a few.
#[derive(Serialize)]
pub(crate) struct Form<T> {
    #[serde(flatten)]
    blank: T,
    choices: BTreeMap<&'static str, &'static [&'static str]>,
}

impl<T> Form<T> {
    pub(crate) fn new(blank: T, choices: &[(&'static str, &'static [&'static str])]) -> Self {
        Self { blank, choices: choices.iter().copied().collect() }
    }
}
