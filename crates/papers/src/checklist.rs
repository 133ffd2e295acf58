//! The boxes of a Markdown checklist.
//!
//! OSpec knows an item by its line alone. A CommonMark parser would miss those that are deeply
//! indented, have no space after the box, or follow a line of HTML.

use crate::wording::lines;

/// A line with a bullet and a box.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The number of the line, from 1.
    pub line: usize,
    /// Whether the box holds `x` or `X`.
    pub is_ticked: bool,
    /// What follows the box, trimmed.
    pub text: String,
    /// The offset of the byte in the box.
    mark: usize,
}

/// The items outside fenced code.
pub fn items(text: &str) -> Vec<Item> {
    let mut open: Option<&str> = None;
    scan(text, |line| {
        match (open, fence(line)) {
            (None, Some((marks, _))) => open = Some(marks),
            (Some(opening), Some((marks, ""))) if marks.starts_with(opening) => open = None,
            _ => {}
        }
        open.is_none()
    })
}

/// `text` with each of its [`items`] ticked or unticked as `wanted` says. `None` leaves one alone.
pub fn set(text: &str, wanted: impl Fn(&Item) -> Option<bool>) -> String {
    marked(text, items(text).iter().filter_map(|item| Some((item, wanted(item)?))))
}

/// The items on the lines that `counts` admits. It is shown every line, trimmed.
pub(crate) fn scan<'a>(text: &'a str, mut counts: impl FnMut(&'a str) -> bool) -> Vec<Item> {
    let (mut items, mut end) = (Vec::new(), 0);
    for (index, line) in lines(text).enumerate() {
        end += line.len();
        let line = line.trim_start_matches('\u{feff}').trim_start();
        if counts(line.trim_end())
            && let Some((is_ticked, rest)) = after_box(line)
        {
            let mark = end - rest.len() - "x]".len();
            items.push(Item { line: index + 1, is_ticked, text: rest.trim().to_owned(), mark });
        }
    }
    items
}

/// `text` with the boxes of some of its items set.
pub(crate) fn marked<'a>(text: &str, marks: impl Iterator<Item = (&'a Item, bool)>) -> String {
    let mut text = text.to_owned();
    for (item, is_ticked) in marks.filter(|(item, is_ticked)| item.is_ticked != *is_ticked) {
        text.replace_range(item.mark..=item.mark, if is_ticked { "x" } else { " " });
    }
    text
}

fn after_box(line: &str) -> Option<(bool, &str)> {
    let spaced = line.strip_prefix(['-', '*', '+'])?.strip_prefix(char::is_whitespace)?;
    match spaced.trim_start().split_at_checked(3)? {
        ("[ ]", rest) => Some((false, rest)),
        ("[x]" | "[X]", rest) => Some((true, rest)),
        _ => None,
    }
}

/// The marks of a code fence, and what follows them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    let is_inline_code = mark == '`' && rest.contains('`');
    (marks.len() >= 3 && !is_inline_code).then_some((marks, rest))
}
