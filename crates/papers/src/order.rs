//! The two orders in which JavaScript sorts the text that enters a hash.

use std::cmp::Ordering;

/// The ASCII characters that count, in the order of the Unicode root collation.
const COLLATED: &[u8] =
    b"\t\n\x0b\x0c\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

/// The place of each ASCII character. The other control characters have 0, and are passed over.
const WEIGHTS: [u32; 128] = {
    let (mut weights, mut place) = ([0; 128], 0);
    while place < COLLATED.len() {
        weights[COLLATED[place] as usize] = place as u32 + 1;
        place += 1;
    }
    weights
};

/// The order of `localeCompare`: case only breaks ties, and then lower case comes first.
///
/// Beyond ASCII that order depends on the writer's locale. Here such characters come last, by
/// code point. Only equal texts compare as equal.
pub fn locale_order(a: &str, b: &str) -> Ordering {
    // What both begin with decides nothing.
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let shared = a.floor_char_boundary(shared);
    let (a, b) = (&a[shared..], &b[shared..]);
    (weights(a).cmp(weights(b))).then_with(|| cases(a).cmp(cases(b))).then_with(|| a.cmp(b))
}

/// The order of `Array.prototype.sort`: by UTF-16 code unit.
pub fn plain_order(a: &str, b: &str) -> Ordering {
    if a.is_ascii() || b.is_ascii() { a.cmp(b) } else { a.encode_utf16().cmp(b.encode_utf16()) }
}

fn weight(c: char) -> u32 {
    let lower =
        if c.is_ascii() { c.to_ascii_lowercase() } else { c.to_lowercase().next().unwrap_or(c) };
    WEIGHTS.get(lower as usize).copied().unwrap_or(lower.into())
}

fn weights(text: &str) -> impl Iterator<Item = u32> {
    text.chars().map(weight).filter(|weight| *weight != 0)
}

fn cases(text: &str) -> impl Iterator<Item = bool> {
    text.chars().filter(|c| weight(*c) != 0).map(char::is_uppercase)
}
