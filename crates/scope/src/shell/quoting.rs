//! What bash makes of backslashes.

/// Drops each backslash that escapes a character, and each that continues a line.
pub(super) fn unescape(text: &str, escapable: fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\n' || escapable(next))) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// The text between `$'` and `'`.
pub(super) fn ansi_c(text: &str) -> String {
    const NAMED: [(u8, u8); 13] = [
        (b'a', 7),
        (b'b', 8),
        (b'e', 27),
        (b'E', 27),
        (b'f', 12),
        (b'n', b'\n'),
        (b'r', b'\r'),
        (b't', b'\t'),
        (b'v', 11),
        (b'\\', b'\\'),
        (b'\'', b'\''),
        (b'"', b'"'),
        (b'?', b'?'),
    ];
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let kind = escape.bytes().next().unwrap_or_default();
        let (skipped, radix, most) = match kind {
            b'x' => (1, 16, 2),
            b'u' => (1, 16, 4),
            b'U' => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits = escape[skipped..].chars().take(most).take_while(|c| c.is_digit(radix));
        let end = skipped + digits.count();
        let named = NAMED.iter().find(|(name, _)| *name == kind);
        rest = match (u32::from_str_radix(&escape[skipped..end], radix), named) {
            (Ok(code), _) if matches!(kind, b'u' | b'U') => {
                bytes.extend(String::from_iter(char::from_u32(code)).bytes());
                &escape[end..]
            }
            (Ok(code), _) => {
                bytes.push(code as u8);
                &escape[end..]
            }
            (Err(_), Some((_, byte))) => {
                bytes.push(*byte);
                &escape[1..]
            }
            (Err(_), None) => {
                bytes.push(b'\\');
                escape
            }
        };
    }
    bytes.extend(rest.bytes());
    // A NUL ends the text.
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// The places of `mark` in `text` that no backslash escapes.
pub(super) fn unescaped(text: &str, mark: char) -> impl Iterator<Item = usize> {
    let is_plain =
        move |at: &usize| (at - text[..*at].trim_end_matches('\\').len()).is_multiple_of(2);
    text.match_indices(mark).map(|(at, _)| at).filter(is_plain)
}

/// The line that is run for the text between two backticks.
pub(super) fn in_backticks(text: &str) -> String {
    unescape(text, |c| "\\$`".contains(c))
}
