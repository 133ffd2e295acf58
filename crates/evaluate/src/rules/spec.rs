//! The acceptance criteria that a spec lists.

use loopgate_core::spelling::folded;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// The items of the lists under each heading that speaks of acceptance.
pub(crate) fn criteria_in(markdown: &str) -> Vec<String> {
    let (mut criteria, mut text) = (Vec::new(), String::new());
    let (mut section, mut depth) = (None, 0);
    for event in Parser::new_ext(markdown, pulldown_cmark::Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::End(TagEnd::Heading(level)) => {
                section.take_if(|outer| *outer >= level);
                section = section.or(text.to_lowercase().contains("acceptance").then_some(level));
            }
            Event::Start(Tag::Item) => {
                depth += 1;
                if depth == 1 { text.clear() } else { text.push(' ') }
            }
            Event::End(TagEnd::Item) => {
                depth -= 1;
                criteria.extend(section.filter(|_| depth == 0).map(|_| text.trim().to_owned()));
            }
            Event::Text(more) | Event::Code(more) => text.push_str(&more),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            _ => {}
        }
    }
    criteria.retain(|criterion| !criterion.is_empty());
    criteria
}

/// Whether `criteria` has `wanted`, but for letter case, composed accents, blanks, emphasis and a full stop.
pub(crate) fn holds(criteria: &[String], wanted: &str) -> bool {
    let plain = |text: &str| {
        let kept = text.chars().filter(|c| !c.is_whitespace() && !"`*_".contains(*c));
        folded(String::from_iter(kept).trim_end_matches('.'))
    };
    let wanted = plain(wanted);
    criteria.iter().any(|criterion| plain(criterion) == wanted)
}
