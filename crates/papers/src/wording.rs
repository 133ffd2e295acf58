//! Text made fit for a file name or a shell, and text that is still a draft.

/// `text` as part of a file name: each run of characters outside `A-Z a-z 0-9 _ -` becomes `-`.
pub fn safe(text: &str) -> String {
    let (mut name, mut was_kept) = (String::with_capacity(text.len()), true);
    for c in text.chars() {
        let is_kept = is_word_char(c) || c == '-';
        if is_kept || was_kept {
            name.push(if is_kept { c } else { '-' });
        }
        was_kept = is_kept;
    }
    name
}

/// `word` as one argument of a POSIX shell.
pub fn quote(word: &str) -> String {
    // Controllers compare commands as text, and shlex quotes other words, in other ways.
    if !word.is_empty() && word.chars().all(|c| is_word_char(c) || "./:@%+=,-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Whether `text` holds the word `TBD` or `TODO`, or a translation of it, anywhere.
pub fn has_draft_marker(text: &str) -> bool {
    text.split(|c| !is_word_char(c)).any(|word| matches!(word, "TBD" | "TODO"))
        || ["待补充", "未定", "قيد التحديد"].iter().any(|marker| text.contains(marker))
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The lines of `text` with their ends, which are LF, CRLF or a lone CR.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match text.bytes().position(|byte| matches!(byte, b'\n' | b'\r')) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}
