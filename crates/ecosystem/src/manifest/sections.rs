//! Putting back sections of an INI file.

use loopgate_core::text;

use crate::guard::{Inseparable, Merged};
use crate::index::fits;

/// `new` with the sections called `names` as they were in `old`.
pub(crate) fn merge_sections(names: &[&str], old: &[u8], new: &[u8]) -> Merged {
    let (old, new) = text::decode(old).ok().zip(text::decode(new).ok()).ok_or(Inseparable)?;
    let ((old_tests, _), (new_tests, rest)) = (split(names, &old), split(names, &new));
    let is_filled = |line: &&&str| !line.trim().is_empty();
    if old_tests.iter().filter(is_filled).eq(new_tests.iter().filter(is_filled)) {
        return Ok(None);
    }
    Ok(Some(rest.into_iter().chain(old_tests).flat_map(|line| [line, "\n"]).collect()))
}

/// The lines inside the sections called `names`, and the others.
fn split<'a>(names: &[&str], text: &'a str) -> (Vec<&'a str>, Vec<&'a str>) {
    let mut inside = false;
    // Python also ends a line at a lone carriage return.
    text.lines().flat_map(|line| line.split('\r')).partition(|line| {
        if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            inside = names.iter().any(|name| fits(name, section.trim()));
        }
        inside
    })
}
