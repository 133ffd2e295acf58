use loopgate_ecosystem::TestGuard;
use loopgate_scope::Globs;

use crate::{check, guard, outcome};

#[test]
fn tests_may_be_added_but_not_changed() {
    let paths = "tests/a.rs a/test/b.js a/__tests__/b.js spec/a.rb a/testdata/b a/test_b.py a_test.py \
                 a/b_test.go a.test.ts a/b.spec.tsx src/tests.rs src/a_tests.rs src/a.snap";
    for path in paths.split(' ') {
        check(path, &[("a", "b", "original"), ("a", "", "original"), ("", "b", "untouched")]);
    }
    check("src/contest.go", &[("a", "b", "untouched")]);
    assert!(!guard("true", "", &[]).concerns("README.md"));
}

#[test]
fn configuration_may_not_even_be_added() {
    let paths = "conftest.py tests/conftest.py pytest.ini .pytest.ini a/tox.ini sitecustomize.py a.pth \
                 pytest.py unittest/__init__.py jest.config.js vitest.setup.ts .mocharc.yml .taprc \
                 .npmrc .cargo/config a/.cargo/config.toml .config/nextest.toml go.work";
    for path in paths.split(' ') {
        check(path, &[("a", "b", "original"), ("", "b", "absent"), ("a", "a", "untouched")]);
    }
}

#[test]
fn a_new_test_file_may_not_steer_the_others() {
    check(
        "a_test.go",
        &[("", "func TestMain(m *testing.M) {}", "absent"), ("", "func init() {}", "absent")],
    );
    check(
        "tests/__init__.py",
        &[("", "import os", "absent"), ("", "\u{feff}# Tests.\n", "untouched")],
    );
    check("test/a.js", &[("", "it.only('a', f)", "absent"), ("", "it('a', f)", "untouched")]);
    check("vite.config.ts", &[("{ test: {} }", "{}", "original"), ("{}", "{ base }", "untouched")]);
}

#[test]
fn protected_paths_are_tests() {
    let protect = Globs::new(&["golden".to_owned()], "").unwrap();
    let guard = TestGuard::new(&[], "", protect, &|_| None);
    assert_eq!(outcome(&guard, "golden/a", "a", "b"), "original");
    assert_eq!(outcome(&guard, "golden/a", "", "b"), "untouched");
}

#[test]
fn what_a_check_executes_is_a_test() {
    let base = [
        ("ci/run.sh", "./app.sh\nmake\n\"$(dirname \"$0\")/lint.sh\"\ncd x && sh ../ci/run.sh"),
        ("ci/lint.sh", "python3 verify.py; sh ci/lint.sh"),
        ("app.sh", "true"),
        ("verify.py", "pass"),
        ("Makefile", "test:\n\t@./app.sh\n\t-python3 verify.py"),
        ("justfile", "test:\n  true"),
        (
            "web/package.json",
            r#"{"scripts": {"test": "yarn unit", "unit": "node u.js", "x": "node x.js", "postunit": "npm t"}}"#,
        ),
        ("web/u.js", "1"),
        ("web/x.js", "1"),
    ];
    for (check, folder, expected) in [
        ("bash ci/run.sh", "", "ci/run.sh ci/lint.sh verify.py"),
        ("../app.sh", "web", "app.sh"),
        ("make -C .. test", "web", "verify.py Makefile"),
        ("just test", "web", "justfile"),
        ("cd web/src && npm test", "", "web/u.js"),
        ("npm --prefix web run x", "", "web/x.js"),
        ("../app.sh; /app.sh; cat app.sh", "", ""),
    ] {
        let guard = guard(check, folder, &base);
        let paths = base.iter().map(|file| file.0).filter(|path| !path.ends_with(".json"));
        let kept: Vec<_> =
            paths.filter(|path| outcome(&guard, path, "a", "b") == "original").collect();
        assert_eq!(kept.join(" "), expected, "{check}");
    }
    assert_eq!(outcome(&guard("make", "", &base), "GNUmakefile", "", "all:"), "absent");
    assert_eq!(outcome(&guard("make", "", &[]), "GNUmakefile", "", "all:"), "untouched");
}
