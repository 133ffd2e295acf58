//! What patterns cover.
#![cfg(test)]

use loopgate_scope::Globs;
use proptest::prelude::*;

fn globs(pattern: &str, folder: &str) -> Globs {
    Globs::new(&[pattern.to_owned()], folder).unwrap()
}

#[test]
fn patterns_cover_what_people_mean() {
    // The folder, the pattern, a path inside and a path outside.
    for (folder, pattern, inside, outside) in [
        ("", "src", "src/a/b.rs", "src2/a.rs"),
        ("", "src/", "src/a.rs", "lib/src/a.rs"),
        ("", "src/*.rs", "src/a.rs", "src/a/b.rs"),
        ("", "src/**", "src/a/b.rs", "a.rs"),
        ("", "*.rs", "a/b/c.rs", "a.rst"),
        ("", "./*.rs", "a.rs", "a/b.rs"),
        ("", "README.md", "README.md", "docs/README.md"),
        ("", "src/*.{ts,tsx}", "src/a.tsx", "src/a.js"),
        ("", "v[12]/a", "v2/a", "v3/a"),
        ("", "app/[id]/*.{ts,tsx}", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("", "app/[user-id]", "app/[user-id]/page.tsx", "app/u/page.tsx"),
        ("", "app/[[...all]]/page.tsx", "app/[[...all]]/page.tsx", "app/page.tsx"),
        ("", "{{name}}/a b/é", "{{name}}/a b/é", "{{name}}/a b/e"),
        ("web", ".", "web/a", "a"),
        ("web", "*.ts", "web/a/b.ts", "b.ts"),
        ("web", "../docs", "docs/a.md", "web/docs/a.md"),
        ("web", "/docs", "docs/a.md", "web/docs/a.md"),
        ("web", "web/src", "web/src/a.ts", "src/a.ts"),
        ("web", "web/src", "web/web/src/a.ts", "web/a.ts"),
        ("web", "web/*.ts", "web/a.ts", "web/a/b.ts"),
        ("[a]*", "src", "[a]*/src/x", "ab/src/x"),
    ] {
        let globs = globs(pattern, folder);
        assert!(globs.is_match(inside), "{pattern} in {folder:?} must cover {inside}");
        assert!(!globs.is_match(outside), "{pattern} in {folder:?} must not cover {outside}");
    }
}

#[test]
fn the_top_covers_everything_and_no_pattern_nothing() {
    assert!(globs("..", "web").is_match("a/b") && globs("/", "web").is_match("a"));
    assert!(Globs::default().is_empty() && !Globs::new(&[], "").unwrap().is_match("a"));
}

#[test]
fn errors_name_the_pattern_and_the_cause() {
    for (pattern, message) in [
        ("../../x", r#"the pattern "../../x" leads out of the repository"#),
        ("", r#"the pattern "" is empty; write "." for the whole folder"#),
        ("a[", r#"the pattern "a[" is not a valid glob: unclosed character class; missing ']'"#),
    ] {
        assert_eq!(Globs::new(&[pattern.to_owned()], "web").unwrap_err().to_string(), message);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_name_covers_itself_however_it_is_spelt(
        folder in r"[a-c*?\[\]{}\\ é]{1,4}",
        name in r"([d-f é]{1,3}|\[[a-z-]{1,4}\]|\([a-z]\)){1,2}",
    ) {
        for spelling in ["{}", "./{}/", "x/../{}"] {
            let globs = globs(&spelling.replace("{}", &name), &folder);
            let path = format!("{folder}/{name}");
            let (beneath, elsewhere) = (format!("{path}/x/y"), format!("z{path}"));
            prop_assert!(globs.is_match(&path) && globs.is_match(&beneath));
            prop_assert!(!globs.is_match(&elsewhere));
        }
    }

    #[test]
    fn any_pattern_is_compiled_or_named(pattern in r"[a/.*?\[\]{},!\\é-]{0,8}") {
        if let Err(error) = Globs::new(std::slice::from_ref(&pattern), "web") {
            let quoted = format!("{pattern:?}");
            prop_assert!(error.to_string().contains(&quoted));
        }
    }
}
