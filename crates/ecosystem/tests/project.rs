//! Generated files, path dependencies and usual commands.
#![cfg(test)]

use loopgate_ecosystem::Generated::{BuildCache, Bytecode, Dependencies};
use loopgate_ecosystem::{generated, is_manifest, path_dependencies, usual_test_command};
use proptest::prelude::*;

#[test]
fn only_telling_names_are_generated() {
    for (kind, paths) in [
        (
            Some(BuildCache),
            "target a/target/ target/debug/a .pytest_cache/ node_modules/.cache/a a.tsbuildinfo",
        ),
        (Some(Bytecode), "a/__pycache__/ a/b.pyc"),
        (Some(Dependencies), "node_modules/ node_modules/a/target/b .venv/a/__pycache__/ .tox/"),
        (None, "build/ dist/a out/ venv targets/ target.rs .env"),
    ] {
        for path in paths.split(' ') {
            assert_eq!(generated(path), kind, "{path}");
        }
    }
}

#[test]
fn path_dependencies_are_found_as_written() {
    for (path, content, expected) in [
        (
            "a/Cargo.toml",
            "lib.path = 'no'\ndependencies = { a.path = '../a', v = '1' }\ndev-dependencies.a.path = '../a'\n\
             target.'cfg(unix)'.build-dependencies.b.path = '/b'\nworkspace.dependencies.c.path = 'c'\n\
             patch.crates-io.d.path = '../d d'",
            "../a|/b|c|../d d",
        ),
        (
            "package.json",
            r#"{"dependencies": {"a": "file:../a", "b": "link:b", "v": "^1", "g": "o/r"}, "devDependencies": {"c": "../c"}}"#,
            "../a|b|../c",
        ),
        (
            "pyproject.toml",
            "tool.uv.sources.a = [{ path = '../a' }]\ntool.poetry.group.x.dependencies.b.path = '../b'",
            "../a|../b",
        ),
        (
            "requirements-dev.txt",
            "\u{feff}-e ../a[x]\r\n../b # why\n# ../no\nc @ file:///c\n-e libs/d\n-e git+https://h/r\nv==1\n-r ../no.txt",
            "../a|../b|/c|libs/d",
        ),
        (
            "go.mod",
            "replace a => ../a\nreplace (\n\tb v1 => \"../b b\"\n\tv => h/v v1\n)\n// replace n => ../no",
            "../a|../b b",
        ),
        ("go.work", "go 1.22\nuse ../a // why\nuse (\n\t.\n\tb/c\n\t//no\n)", "../a|.|b/c"),
        ("Cargo.toml", "[broken", ""),
    ] {
        assert!(is_manifest(path));
        assert_eq!(path_dependencies(path, content.as_bytes()).join("|"), expected, "{path}");
    }
    assert!(!is_manifest("Cargo.lock"));
}

#[test]
fn the_usual_command_follows_the_files() {
    let package = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let cases: &[(&[(&str, &str)], _)] = &[
        (&[("Cargo.toml", ""), ("Makefile", "test:")], Some("cargo test")),
        (&[("go.mod", "")], Some("go test ./...")),
        (&[package], Some("npm test")),
        (&[package, ("pnpm-lock.yaml", "")], Some("pnpm test")),
        (&[package, ("yarn.lock", "")], Some("yarn test")),
        (&[("package.json", "{}"), ("setup.py", "")], Some("python3 -m pytest")),
        (&[("Makefile", "all:\ntest: all")], Some("make test")),
        (&[("package.json", placeholder), ("Makefile", "all:")], None),
    ];
    for (files, expected) in cases {
        let read = |path: &str| files.iter().find(|file| file.0 == path).map(|file| file.1.into());
        assert_eq!(usual_test_command(&read).as_deref(), *expected, "{files:?}");
    }
}

proptest! {
    #[test]
    fn a_generated_folder_counts_anywhere_and_throughout(
        above in "([a-cé ]{1,3}/){0,3}",
        folder in "(target|node_modules|__pycache__|\\.venv)/",
        beneath in "(a/|target/|venv/){0,3}(a|a\\.pyc)?",
    ) {
        prop_assert!(generated(&folder).is_some());
        prop_assert_eq!(generated(&format!("{above}{folder}{beneath}")), generated(&folder));
    }
}
