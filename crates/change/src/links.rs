//! Keeping relative Markdown links true when folders move. Pure rules.

use std::ops::Range;

use loopgate_core::RelPath;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

/// Where each relative link's path stands in `text`, in order. Code holds no links.
fn spans(text: &str) -> Vec<Range<usize>> {
    let parser = Parser::new(text).into_offset_iter();
    let place = |url: &str, whole: Range<usize>, opening: &str, from_end: bool| {
        let path = url.split(['#', '?']).next()?;
        let is_relative = !path.is_empty() && !path.starts_with('/') && !path.contains(':');
        let source = &text[whole.clone()];
        let after = if from_end { source.rfind(opening) } else { source.find(opening) }?;
        let start = whole.start + after + source[after..].find(path).filter(|_| is_relative)?;
        Some(start..start + path.len())
    };
    let definitions = parser.reference_definitions().iter();
    let mut spans: Vec<_> =
        definitions.filter_map(|(_, it)| place(&it.dest, it.span.clone(), "]:", false)).collect();
    for (event, whole) in parser {
        if let Event::Start(
            Tag::Link { link_type: LinkType::Inline, dest_url, .. }
            | Tag::Image { link_type: LinkType::Inline, dest_url, .. },
        ) = event
        {
            spans.extend(place(&dest_url, whole, "](", true));
        }
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| later.start < earlier.end);
    spans
}

/// The parts of the path that `link` means in `folder`. It begins with `..` if it leaves the project.
fn resolve<'a>(folder: &'a RelPath, link: &'a str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    for part in folder.as_str().split('/').chain(link.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts
}

/// The paths in the project that a text in `folder` links to.
pub(crate) fn targets(text: &str, folder: &RelPath) -> Vec<String> {
    spans(text).into_iter().map(|span| resolve(folder, &text[span]).join("/")).collect()
}

/// Where `path` lies once each folder of `moves` has gone to its new place.
pub(crate) fn moved(path: &str, moves: &[(RelPath, RelPath)]) -> String {
    let inside = |(from, to): &(RelPath, RelPath)| {
        let rest = path.strip_prefix(from.as_str())?;
        (rest.is_empty() || rest.starts_with('/')).then(|| format!("{to}{rest}"))
    };
    moves.iter().find_map(inside).unwrap_or_else(|| path.to_owned())
}

/// A text that lay in `folder`, with links that mean the same files after `moves`.
pub(crate) fn rebase(text: &str, folder: &RelPath, moves: &[(RelPath, RelPath)]) -> String {
    let new_folder: RelPath = moved(folder.as_str(), moves).parse().unwrap_or_default();
    let here = resolve(&new_folder, "");
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for span in spans(text) {
        let link = &text[span.clone()];
        let target = moved(&resolve(folder, link).join("/"), moves);
        if resolve(&new_folder, link).join("/") == target {
            continue;
        }
        let there: Vec<_> = target.split('/').filter(|part| !part.is_empty()).collect();
        let shared = here.iter().zip(&there).take_while(|(a, b)| a == b).count();
        let way = [&vec![".."; here.len() - shared], &there[shared..]].concat().join("/");
        let ending = if link.ends_with('/') { "/" } else { "" };
        result.extend([&text[copied..span.start], if way.is_empty() { "." } else { &way }, ending]);
        copied = span.end;
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn moves() -> [(RelPath, RelPath); 2] {
        let path = |text: &str| text.parse().unwrap();
        [(path("a/b"), path("a/c/day/b")), (path("c"), path("a/c/day/b/kept/c"))]
    }

    #[test]
    fn only_links_that_leave_the_folder_change() {
        let same =
            "[a](x.md) [b](https://e.org/../x) `[c](../x)` [d](#top)\r\n```\n[e](../x)\n```\n";
        let text = format!(
            "{same}[../x](../x#top \"t\") [![i](../i.png)](<../a b/>)\n\n[r]: ../../c/n.md\n"
        );
        let rebased = "[../x](../../../x#top \"t\") [![i](../../../i.png)](<../../../a b/>)\n\n[r]: kept/c/n.md\n";
        assert_eq!(rebase(&text, &moves()[0].0, &moves()), format!("{same}{rebased}"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), ..ProptestConfig::default() })]

        #[test]
        fn a_link_means_the_same_file_afterwards(link in r"((\.\.|\.|a|b|c)/){0,5}[abx]") {
            let ((from, to), text) = (&moves()[0], format!("é [x]({link}) end"));
            let wanted = moved(&targets(&text, from)[0], &moves());
            prop_assert_eq!(targets(&rebase(&text, from, &moves()), to), [wanted]);
        }
    }
}
