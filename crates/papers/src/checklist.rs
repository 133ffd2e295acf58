//! The boxes of a Markdown checklist.
//!
//! OSpec knows an item by its line alone. A CommonMark parser would miss those that are deeply
//! indented, have no space after the box, or follow a line of HTML, so it only finds the code.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::wording::lines;

/// A line with a bullet or a number, and a box.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The number of the line, from 1.
    pub line: usize,
    /// Whether the box holds `x` or `X`.
    pub is_ticked: bool,
    /// What follows the box, trimmed.
    pub text: String,
    /// The bytes in the box.
    mark: Range<usize>,
}

/// The items outside fenced code.
pub fn items(text: &str) -> Vec<Item> {
    let (mut items, code) = (scan(text), fenced(text));
    items.retain(|item| {
        let next = code.partition_point(|block| block.end <= item.mark.start);
        code.get(next).is_none_or(|block| !block.contains(&item.mark.start))
    });
    items
}

/// `text` with each of its [`items`] ticked or unticked as `wanted` says. `None` leaves one alone.
pub fn set(text: &str, wanted: impl Fn(&Item) -> Option<bool>) -> String {
    marked(text, items(text).iter().filter_map(|item| Some((item, wanted(item)?))))
}

/// The items on all lines.
pub(crate) fn scan(text: &str) -> Vec<Item> {
    let (mut items, mut end, mut is_begun) = (Vec::new(), 0, false);
    for (index, line) in lines(text).enumerate() {
        end += line.len();
        let (content, is_listed) = after_markers(line.trim_start_matches('\u{feff}'));
        if (is_listed || is_begun)
            && let Some((is_ticked, inside, rest)) = split_box(content)
        {
            let start = end - content.len() + "[".len();
            let (text, mark) = (rest.trim().to_owned(), start..start + inside.len());
            items.push(Item { line: index + 1, is_ticked, text, mark });
        }
        // A bullet that stands alone begins an item on the next line.
        is_begun = is_listed && content.is_empty();
    }
    items
}

/// `text` with the boxes of some of its items, which come in their order, set.
pub(crate) fn marked<'a>(text: &str, marks: impl Iterator<Item = (&'a Item, bool)>) -> String {
    let (mut marked, mut start) = (String::with_capacity(text.len()), 0);
    for (item, is_ticked) in marks.filter(|(item, is_ticked)| !(item.is_ticked && *is_ticked)) {
        marked.extend([&text[start..item.mark.start], if is_ticked { "x" } else { " " }]);
        start = item.mark.end;
    }
    marked + &text[start..]
}

/// What follows the marks of quotes and lists, and whether the last of them was a list's.
fn after_markers(line: &str) -> (&str, bool) {
    let (mut rest, mut is_listed) = (line.trim_start(), false);
    loop {
        let unnumbered = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let marks: &[char] =
            if unnumbered.len() < rest.len() { &['.', ')'] } else { &['-', '*', '+'] };
        let listed =
            unnumbered.strip_prefix(marks).filter(|it| it.starts_with(char::is_whitespace));
        let Some(after) = listed.or_else(|| rest.strip_prefix('>')) else {
            return (rest, is_listed);
        };
        (rest, is_listed) = (after.trim_start(), listed.is_some());
    }
}

/// Whether the box at the start of `text` is ticked, what it holds, and what follows it.
fn split_box(text: &str) -> Option<(bool, &str, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    match inside.trim() {
        "x" | "X" => Some((true, inside, rest)),
        // Not an empty link.
        "" if inside == " " || !rest.starts_with(['(', '[']) => Some((false, inside, rest)),
        _ => None,
    }
}

/// The blocks of fenced code, in their order.
fn fenced(text: &str) -> Vec<Range<usize>> {
    if !text.contains("```") && !text.contains("~~~") {
        return Vec::new();
    }
    // The parser knows neither a byte-order mark nor a lone CR. What replaces them is as long.
    let mut plain = text.replace("\r\n", " \n").replace('\r', "\n");
    if plain.starts_with('\u{feff}') {
        plain.replace_range(..'\u{feff}'.len_utf8(), "\n\n\n");
    }
    let is_fenced =
        |event: &Event| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
    let events = Parser::new(&plain).into_offset_iter();
    events.filter(|(event, _)| is_fenced(event)).map(|(_, block)| block).collect()
}
