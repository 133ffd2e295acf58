//! Our marked part of a file that is otherwise a person's. Pure rules.

use crate::Host;

fn marker(host: Host, edge: &str) -> String {
    format!("<!-- loop-engineering:{host}:{edge} -->")
}

/// A block, as it is appended to a file and hashed in the manifest.
pub(crate) fn wrap(host: Host, body: &str) -> String {
    format!("\n{}\n{body}{}\n", marker(host, "start"), marker(host, "end"))
}

/// A text, cut around its block.
pub(crate) struct Split<'a> {
    before: &'a str,
    marked: Option<&'a str>,
    after: &'a str,
}

impl<'a> Split<'a> {
    /// `None` if the block has a start and no end.
    pub(crate) fn of(host: Host, text: &'a str) -> Option<Self> {
        let Some(start) = text.find(&marker(host, "start")) else {
            return Some(Self { before: text, marked: None, after: "" });
        };
        let (before, rest) = text.split_at(start);
        let end = marker(host, "end");
        let (marked, after) = rest.split_at(rest.find(&end)? + end.len());
        Some(Self { before, marked: Some(marked), after })
    }

    /// The block in the form of [`wrap`], whatever an editor has done to the line ends.
    pub(crate) fn block(&self) -> Option<String> {
        self.marked.map(|marked| format!("\n{}\n", marked.replace("\r\n", "\n")))
    }

    /// The text with another block, or with none.
    pub(crate) fn with(&self, block: Option<&str>) -> String {
        let Self { before, after, .. } = *self;
        match (self.marked, block) {
            (None, block) => [before, block.unwrap_or_default()].concat(),
            (Some(_), Some(block)) => [before, block.trim_matches('\n'), after].concat(),
            (Some(_), None) => {
                let after = after.strip_prefix('\n').unwrap_or(after);
                // The break that we added stays if it now keeps two lines apart.
                let is_needed = !after.is_empty() && !before.ends_with("\n\n");
                let trimmed = before.strip_suffix('\n').filter(|_| !is_needed);
                [trimmed.unwrap_or(before), after].concat()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn put(text: &str, block: Option<&str>) -> String {
        Split::of(Host::Hermes, text).unwrap().with(block)
    }

    proptest! {
        #[test]
        fn a_block_comes_and_goes_without_a_trace(text in "[a中\r\n]{0,12}", body in "[b\n]{0,6}") {
            let (old, new) = (wrap(Host::Hermes, "old\n"), wrap(Host::Hermes, &body));
            let upgraded = put(&put(&text, Some(&old)), Some(&new));
            prop_assert_eq!(Split::of(Host::Hermes, &upgraded).unwrap().block(), Some(new));
            prop_assert_eq!(put(&upgraded, None), text);
        }

        #[test]
        fn the_lines_around_it_stay_apart(before in "[a\n]{0,6}", after in "[b\n]{0,6}") {
            let text = put(&before, Some(&wrap(Host::Hermes, ""))) + &after;
            let left = put(&text, None);
            prop_assert!(left.starts_with(&before) && left.ends_with(&after) && !left.contains("ab"));
        }
    }
}
