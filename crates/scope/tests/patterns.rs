//! `Patterns` against Python's answers, and overlap against a search of all short texts.

use std::process::Command;

use loopgate_scope::Patterns;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ASK_PYTHON: &str = r#"
import fnmatch, random, sys
random.seed(1)
letters = "abz!^-][\\{},/&|~.\né😀"
def some(of, most): return "".join(random.choices(of, k=random.randint(0, most)))
for _ in range(6000):
    parts = [random.choice(["*", "?", some(letters, 2), "[" + some(letters + "-----!!", 6) + "]"])
             for _ in range(random.randint(0, random.choice([1, 5])))]
    pattern = "".join(parts)
    like = lambda p: some(letters, 2) if p == "*" else random.choice(letters) if p[:1] in ("?", "[") else p
    for text in [pattern] + ["".join(map(like, parts)) for _ in range(12)]:
        row = [pattern, text, str(fnmatch.fnmatchcase(text, pattern))]
        sys.stdout.buffer.write(("\t".join(row) + "\0").encode())
"#;

fn one(pattern: &str) -> Patterns {
    Patterns::from_iter([pattern])
}

#[test]
fn matches_what_python_matches() {
    let output = Command::new("python3").args(["-c", ASK_PYTHON]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for row in String::from_utf8(output.stdout).unwrap().split_terminator('\0') {
        let [pattern, text, answer] = row.split('\t').collect::<Vec<_>>()[..] else { panic!() };
        assert_eq!(one(pattern).is_match(text), answer == "True", "{row:?}");
    }
}

#[test]
fn odd_patterns() {
    for (pattern, text, expected) in [
        ("[^a]", "^", true),
        ("[^a]", "b", false),
        ("[]]", "]", true),
        ("[!]", "[!]", true),
        ("{a,b}", "a", false),
        ("\\*", "\\x", true),
        ("[id]", "[id]", false),
        ("[b-a!x]", "y", true),
        ("[b-a!-x]", "a", true),
        ("[b-a!-x]", "-", false),
    ] {
        assert_eq!(one(pattern).is_match(text), expected, "{pattern} on {text}");
    }
}

#[test]
fn overlap_of_usual_scopes() {
    for (a, b, expected) in [
        ("src/core/**", "src/cli/**", false),
        ("src/*.py", "src/*.rs", false),
        ("src/a", "src/ab", false),
        ("src/**", "*.md", true),
        ("*/tests/*", "src/core/*", true),
    ] {
        assert_eq!(one(a).overlaps(&one(b)), expected, "{a} and {b}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 600, ..ProptestConfig::default() })]

    #[test]
    fn overlap_means_that_some_text_matches_both(
        [a, b] in prop::array::uniform2(r"(a|b|\*|\*|\*|\?|\[ab\]|\[!a\]|\[!ab\]|\[b-a\]){0,4}")
    ) {
        let (a, b) = (one(&a), one(&b));
        let (in_a, in_b) = (a.matcher(), b.matcher());
        let mut texts = vec![String::new()];
        for next in 0..364 {
            texts.extend(["a", "b", "c"].map(|letter| texts[next].clone() + letter));
        }
        let shared = texts.iter().any(|text| in_a(text) && in_b(text));
        prop_assert_eq!((a.overlaps(&b), b.overlaps(&a)), (shared, shared));
    }
}
