//! Durations, times, paths and globs.

use anyhow::Result;
use loopgate_core::{Millis, RelPath, Timestamp, json};
use loopgate_papers::paths;
use loopgate_scope::{Globs, Patterns, resolve};
use proptest::prelude::*;

use super::{Fuzzer, mutation::mutated};

const PATHS: [&str; 5] = ["src/a.rs", "./docs/café/", "a/../b", "app/[id]/page.ts", "C:\\x\\y"];
const PATH_TOKENS: [&str; 8] = ["/", "..", "../", "./", ".", "a", "é", "src"];

/// A duration means the same in a flag and in a file, in any case, and when it is stored again.
pub(super) fn durations(fuzzer: &Fuzzer) -> Result<()> {
    let tokens = [".", "-", "+", "e", "5", "ms", "s", "m", "h", "d", ",", "inf"];
    fuzzer.check(mutated(&["1500", "1.5h", "30 s", "2d", "250ms"], &tokens), |text| {
        let typed = text.parse::<Millis>().ok();
        prop_assert_eq!(json::parse(json::line(&text).as_bytes()).ok(), typed);
        prop_assert_eq!(format!(" {}\r\n", text.to_ascii_uppercase()).parse().ok(), typed);
        let Some(span) = typed else { return Ok(()) };
        prop_assert!(!text.contains(['-', ',']), "a sign or a comma was passed over");
        let stored: Millis = json::parse(json::line(&span).as_bytes())?;
        prop_assert_eq!(stored, span);
        let shown: Millis = span.to_string().parse()?;
        prop_assert!(shown.0.abs_diff(span.0) <= span.0 / 19, "it is shown as {span}");
        prop_assert!(Timestamp::from_millis(1) + span >= Timestamp::from_millis(1));
        Ok(())
    })
}

/// A time survives being written, and is never taken from a day whose order has to be guessed.
pub(super) fn times(fuzzer: &Fuzzer) -> Result<()> {
    let samples = [
        "2025-06-03T08:00:00.290Z",
        "2025-06-03 10:00:00 +0200",
        "Tue, 03 Jun 2025 08:00:00 GMT",
        "Tue Jun  3 08:00:00 UTC 2025",
        "03/06/2025 08:00:00Z",
    ];
    let tokens = ["Z", "+02:00", "-", ":", "T", ".5", "60", "9999", " UTC"];
    fuzzer.check(mutated(&samples, &tokens), |text| {
        let Ok(time) = text.parse::<Timestamp>() else { return Ok(()) };
        prop_assert!(!text.contains('/'));
        prop_assert_eq!(time.to_string().parse(), Ok(time));
        Ok(())
    })
}

/// A path that is accepted stays inside its folder, and its normal form is final.
pub(super) fn paths(fuzzer: &Fuzzer) -> Result<()> {
    fuzzer.check(mutated(&PATHS, &PATH_TOKENS), |text| {
        let is_inside = |path: &str| !path.starts_with('/') && path.split('/').all(|it| it != "..");
        let resolved = resolve("", &text);
        prop_assert_eq!(&resolve("", &resolved), &resolved);
        match text.parse::<RelPath>() {
            Ok(path) => prop_assert!(path.as_str() == resolved && is_inside(&resolved)),
            Err(_) => prop_assert!(text.is_empty() || !is_inside(&resolved)),
        }
        if let Some(target) = paths::target(&text) {
            prop_assert!(is_inside(&target) && paths::covers(".", &target), "{target:?} leaves");
            prop_assert!(paths::overlap(&target, &decomposed(&target)));
        }
        Ok(())
    })
}

/// Scopes that share a path overlap, and how accents are composed decides nothing.
pub(super) fn globs(fuzzer: &Fuzzer) -> Result<()> {
    let samples = ["src/**", "*.rs", "docs/café/*", "app/[id]/*", "{src,docs}/*", "*"];
    let tokens = ["*", "**/", "?", "[", "]", "[!a]", "[a-z]", "{", "}", ",", "/", "é", "-"];
    let pattern = || mutated(&samples, &tokens);
    fuzzer.check((pattern(), pattern(), mutated(&PATHS, &PATH_TOKENS)), |(a, b, path)| {
        let one = |pattern: &str| Patterns::from_iter([pattern]);
        let (is_in_a, overlaps) = (one(&a).is_match(&path), one(&a).overlaps(&one(&b)));
        prop_assert!(overlaps || !(is_in_a && one(&b).is_match(&path)));
        prop_assert_eq!(one(&b).overlaps(&one(&decomposed(&a))), overlaps);
        prop_assert_eq!(one(&a).is_match(&decomposed(&path)), is_in_a);
        let Ok(globs) = Globs::new(&[a], "") else { return Ok(()) };
        let is_match = globs.is_match(&path);
        prop_assert_eq!(globs.is_match(&decomposed(&path)), is_match);
        prop_assert!(!is_match || globs.is_match(&(path + "/below")));
        Ok(())
    })
}

fn decomposed(text: &str) -> String {
    text.replace('é', "e\u{301}")
}
