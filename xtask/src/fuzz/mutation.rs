//! Inputs that are nearly right: a sample, and a few edits of it.

use proptest::prelude::*;
use proptest::sample::{Index, select};

/// What any text may meet with.
const NOISE: [&str; 16] = [
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "\u{feff}",
    "\u{a0}",
    "\u{2028}",
    "é",
    "e\u{301}",
    "İ",
    "文",
    "😀",
    "\\",
    "0",
    "99999999999999999999",
];
/// Enough to show up a quadratic or a recursive reader.
const MAX_REPEATS: usize = 3000;
const MAX_BYTES: usize = 32 << 10;

#[derive(Clone, Debug)]
enum Edit {
    Insert(&'static str),
    Delete(usize),
    UpperCase(usize),
    Repeat { length: usize, times: usize },
}

/// One of `samples`, with `tokens` and noise put in, and parts dropped, capitalised or repeated.
pub(super) fn mutated<S: ToString>(
    samples: &[S],
    tokens: &[&'static str],
) -> impl Strategy<Value = String> + use<S> {
    let samples = Vec::from_iter(samples.iter().map(S::to_string));
    let length = || 1..12usize;
    let edit = prop_oneof![
        40 => select(tokens.to_vec()).prop_map(Edit::Insert),
        12 => select(&NOISE).prop_map(Edit::Insert),
        16 => length().prop_map(Edit::Delete),
        4 => length().prop_map(Edit::UpperCase),
        8 => (length(), 2..4usize).prop_map(|(length, times)| Edit::Repeat { length, times }),
        1 => (length(), 2..MAX_REPEATS).prop_map(|(length, times)| Edit::Repeat { length, times }),
    ];
    let edits = prop::collection::vec((any::<Index>(), edit), 0..7);
    (select(samples), edits).prop_map(|(sample, edits)| edits.into_iter().fold(sample, apply))
}

fn apply(mut text: String, (place, edit): (Index, Edit)) -> String {
    let start = text.floor_char_boundary(place.index(text.len() + 1));
    let part = |length| &text[start..text.ceil_char_boundary(start + length)];
    let (old, new) = match edit {
        Edit::Insert(token) => (0, token.to_owned()),
        Edit::Delete(length) => (part(length).len(), String::new()),
        Edit::UpperCase(length) => (part(length).len(), part(length).to_uppercase()),
        Edit::Repeat { length, times } => (0, part(length).repeat(times)),
    };
    text.replace_range(start..start + old, &new);
    text.truncate(text.floor_char_boundary(MAX_BYTES));
    text
}
