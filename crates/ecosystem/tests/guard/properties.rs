use proptest::prelude::*;

use crate::{guard, outcome};

/// A path, a piece of code and a piece of test. `@` stands for a name and `%` for a value.
const KINDS: &[(&str, &str, &str)] = &[
    ("a.rs", "fn code@() -> u8 { % }\n", "#[test]\nfn t@() { assert!(%) }\n"),
    ("a.rs", "// Why.\nconst CODE@: u8 = %;\n", "#[cfg(test)]\nmod t@ {\n    fn t() { % }\n}\n"),
    ("a.py", "def code@():\n    return %\n", "def test_@():\n    assert %\n"),
    ("a.ts", "const code@: number = %;\n", "if (import.meta.vitest) { t@(%) }\n"),
    ("pyproject.toml", "[tool.code@]\nv = %\n", "[tool.pytest@]\nv = %\n"),
    ("setup.cfg", "[code@]\nv = %\n", "[coverage:t@]\nv = %\n"),
];

/// For each name, whether it is a test, and its value in the old and the new file.
fn pieces() -> impl Strategy<Value = Vec<(bool, Option<u8>, Option<u8>)>> {
    let value = || prop::option::weighted(0.8, 0..3u8);
    prop::collection::vec((any::<bool>(), value(), value()), 1..7)
}

proptest! {
    #[test]
    fn the_old_tests_meet_the_new_code(
        (path, code, test) in prop::sample::select(KINDS),
        pieces in pieces(),
        turn in 0..7usize,
        crlf: bool,
    ) {
        let piece = |name: usize, value: Option<u8>| {
            let template = if pieces[name].0 { test } else { code };
            Some(template.replace('@', &name.to_string()).replace('%', &value?.to_string()))
        };
        let mut new: Vec<_> = (0..pieces.len()).map(|n| piece(n, pieces[n].2)).collect();
        new.rotate_left(turn % pieces.len());
        let new = format!("\n{}", new.into_iter().flatten().collect::<String>());
        let new = if crlf { new.replace('\n', "\r\n") } else { new };
        let old: String = (0..pieces.len()).filter_map(|n| piece(n, pieces[n].1)).collect();

        let guard = guard("true", "", &[]);
        prop_assert_eq!(outcome(&guard, path, &old, &old), "untouched");
        let restored = Some(outcome(&guard, path, &old, &new)).filter(|text| text != "untouched");
        if pieces.iter().all(|&(is_test, old, new)| !is_test || old == new) && turn == 0 {
            prop_assert_eq!(&restored, &None);
        }
        let restored = restored.unwrap_or(new).replace('\r', "") + "\n";
        prop_assert_eq!(outcome(&guard, path, &old, &restored), "untouched");

        for (name, &(is_test, before, after)) in pieces.iter().enumerate() {
            // Python keeps a new function that is only named like a test.
            let is_free = !is_test || (path == "a.py" && before.is_none());
            let kept = if is_free { after } else { before };
            for value in (0..3).map(Some) {
                let count = restored.matches(&piece(name, value).unwrap()).count();
                prop_assert_eq!(count, usize::from(value == kept), "{} in {}", name, restored);
            }
        }
    }

    #[test]
    fn any_bytes_get_an_answer(
        (path, ..) in prop::sample::select(KINDS),
        old in prop::collection::vec(any::<u8>(), 0..8),
        new in r#"(#\[test\]|#\[cfg\(test\)\]|fn a\(\)|mod a|def test_a\(\):|///|```|[{};é\n "]){0,12}"#,
    ) {
        let guard = guard("true", "", &[]);
        guard.restore(path, Some(&old), Some(new.as_bytes()));
        guard.restore(path, Some(new.as_bytes()), Some(&old));
    }
}
