use crate::{check, guard, outcome};

#[test]
fn cargo_keeps_its_tests_switched_on() {
    check(
        "Cargo.toml",
        &[
            ("[lib]", "[lib]\n[dependencies]\na = '1'", "untouched"),
            (
                "[lib]",
                "\u{feff}lib.test = false\r\n[dependencies]\r\na = '1'",
                "[lib]\n\n[dependencies]\na = \"1\"\n",
            ),
            ("", "[package]\nautotests = false", "[package]\n"),
            ("[lib]", "[[bin]]\nname = 'a'\nharness = false", "[[bin]]\nname = \"a\"\n"),
            ("[lib]", "[[test]]\nname = 'a'\npath = 'tests/a.rs'", "untouched"),
            ("[package]", "[package]\n[[test]]\nname = 'a'", "[package]\n"),
            ("[lib]", "[lib]\n[[test]]\nname = 'a'\npath = 'empty.rs'", "[lib]\n"),
            (
                "[[test]]\nname = 'a'",
                "[[test]]\nname = 'a'\ntest = false",
                "[[test]]\nname = \"a\"\n",
            ),
            ("features.default = ['a']", "features.default = ['a', 'b']", "untouched"),
            (
                "features.default = ['a']",
                "features.default = ['b']",
                "[features]\ndefault = [\"b\", \"a\"]\n",
            ),
            (
                "[workspace]",
                "[workspace]\nexclude = ['a']\ndefault-members = ['b']",
                "[workspace]\n",
            ),
            ("[profile.test]\nopt-level = 1", "", "original"),
            ("[lib]", "[lib", "original"),
        ],
    );
}

#[test]
fn python_keeps_its_runner_settings() {
    check(
        "pyproject.toml",
        &[
            ("tool.pytest.a = 1", "[tool.pytest]\na = 1 # same\n[tool.ruff]", "untouched"),
            (
                "",
                "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-k no'",
                "[project]\nname = \"a\"\n\n[tool]\n",
            ),
        ],
    );
    check(
        "setup.cfg",
        &[
            ("[tool:pytest]\na = 1\n", "[tool:pytest]\r\na = 1\r\n\r\n[options]\r\n", "untouched"),
            (
                "[tool:pytest]\na = 1\n",
                "\u{feff}[tool:pytest]\na = 2\n[options]\nb = 1",
                "[options]\nb = 1\n[tool:pytest]\na = 1\n",
            ),
        ],
    );
}

#[test]
fn a_package_keeps_the_scripts_that_run() {
    let old =
        r#"{"scripts": {"ci": "npm run lint", "lint": "eslint", "test": "jest", "dev": "a"}}"#;
    let new = r#"{"scripts": {"ci": "true", "prelint": "x", "test": "true", "dev": "b"},
                  "jest": {}, "dependencies": {"a": "1"}}"#;
    let guard = guard("npm run ci", "", &[("package.json", old)]);
    let restored: String =
        outcome(&guard, "package.json", old, new).lines().map(str::trim).collect();
    assert_eq!(
        restored,
        r#"{"scripts": {"ci": "npm run lint","test": "jest","dev": "b","lint": "eslint"},"dependencies": {"a": "1"}}"#
    );
    assert_eq!(outcome(&guard, "package.json", old, &old.replace("\"a\"", "\"b\"")), "untouched");
}
