//! The forms of JSON over which taskplane's fingerprints are taken: sorted keys and no blanks.

use std::fmt::Write;

use serde::Serialize;

/// With all text as it is.
///
/// # Panics
/// If `value` has no JSON form.
pub fn utf8(value: &impl Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("documents have a JSON form");
    value.sort_all_objects();
    value.to_string()
}

/// With each character beyond printable ASCII written as `\uXXXX`.
pub fn ascii(value: &impl Serialize) -> String {
    let mut escaped = String::new();
    for character in utf8(value).chars() {
        if character <= '~' {
            escaped.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped
}
