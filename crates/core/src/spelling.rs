//! Texts that people take for the same, though their bytes differ.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// `text` with each accent joined to its letter. Keyboards type them so, but macOS stores them apart.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// The form in which texts are compared when neither letter case nor composition counts.
pub fn folded(text: &str) -> String {
    composed(text).to_lowercase()
}

/// Whether two keys differ at most in letter case, underscores and dashes.
pub fn is_same_key(a: &str, b: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    // A leading underscore is how people comment a member out.
    a.starts_with('_') == b.starts_with('_') && letters(a).eq(letters(b))
}
