//! Reading, shortening and showing text that came from people and programs.

use std::{borrow::Cow, fmt::Display};

/// The size of the largest input file that is read.
pub const MAX_INPUT_BYTES: u64 = 64 << 20;

/// Bytes that cannot be read as text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    /// There are more than [`MAX_INPUT_BYTES`].
    #[error("it is larger than the limit of 64 MiB")]
    TooLarge,
    /// They are in an encoding that would have to be guessed.
    #[error("it is not UTF-8 text; save it as UTF-8")]
    Encoding,
}

/// Decodes UTF-8, or whatever a byte-order mark announces.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, TextError> {
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(TextError::TooLarge);
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') { Err(TextError::Encoding) } else { Ok(text) }
}

/// The first `chars` characters.
pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().nth_back(chars).map_or(text, |(at, c)| &text[at + c.len_utf8()..])
}

/// The start and the end of `text`, in at most `max_bytes`, with the cut marked.
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    const CUT: &str = "\n[...]\n";
    if text.len() <= max_bytes {
        return text.into();
    }
    let Some(room) = max_bytes.checked_sub(CUT.len()) else { return "".into() };
    let head = &text[..text.floor_char_boundary(room / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - room / 2)..];
    format!("{head}{CUT}{tail}").into()
}

/// The first line that is not blank, trimmed.
pub fn first_line(text: &str) -> &str {
    text.split(['\r', '\n']).map(str::trim).find(|line| !line.is_empty()).unwrap_or_default()
}

/// A count with its noun: `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Items joined by commas. Past twenty, the rest are only counted.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(20).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `word` as a shell must be given it. A NUL, which no argument can hold, is left in place.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(word.into())
}
