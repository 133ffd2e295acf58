use crate::check;

#[test]
fn rust_tests_come_back_beside_the_fix() {
    let old = "fn f() { 1 }\n#[cfg(test)]\nmod checks { #[test] fn t() { a() } }\n";
    let fixed = &old.replace('1', "2");
    check(
        "src/lib.rs",
        &[
            (old, fixed, "untouched"),
            (
                old,
                "#[cfg(test)]\r\nmod checks { #[test] fn t() { a() } }\r\nfn g() {}",
                "untouched",
            ),
            (old, &fixed.replace("#[test]", "#[test] #[ignore]"), fixed),
            (old, &fixed.replace("cfg(test)", "cfg(any())"), fixed),
            (old, "fn f() { 2 }\n", fixed),
            (old, &format!("#![cfg(any())]\n{fixed}"), fixed),
            (old, &format!("macro_rules! assert_eq {{ () => {{}} }}\n{fixed}"), fixed),
            (
                old,
                &format!("\u{feff}#[tokio::test] async fn u() {{}}\n{fixed}"),
                &format!("\u{feff}{fixed}"),
            ),
            (old, "", "original"),
            (old, "fn f( {", "original"),
            ("fn f() {}", "fn f( {", "untouched"),
            ("fn f() {}", "", "untouched"),
            ("", fixed, "fn f() { 2 }\n"),
            (
                "#![cfg(test)]\nfn a() { 1 }",
                "#![cfg(test)]\nfn a() { 2 }",
                "#![cfg(test)]\nfn a() { 1 }",
            ),
            ("mod m { #[test] fn t() {} }", "mod m {}", "mod m {\n#[test] fn t() {}\n}"),
            ("mod m { #[test] fn t() {} }", "mod n {}", "original"),
            ("proptest! { fn t() { 1 } }", "proptest! {}", "proptest! { fn t() { 1 } }"),
            (
                "macro_rules! case { () => { #[test] fn t() {} } }\ncase!(1);\n",
                "macro_rules! case { () => { #[test] fn t() {} } }\n",
                "macro_rules! case { () => { #[test] fn t() {} } }\ncase!(1);\n",
            ),
        ],
    );
}

#[test]
fn rust_code_cannot_newly_tell_that_it_is_under_test() {
    check(
        "src/lib.rs",
        &[
            (
                "fn f() { 1 }",
                "#[cfg(test)] fn f() { 2 } #[cfg(not(test))] fn f() { 1 }",
                "#[cfg(not(any()))] fn f() { 1 }",
            ),
            ("fn f() { 1 }", "fn f() { #[cfg(all(unix, test))] return 2; 1 }", "fn f() { 1 }"),
            (
                "fn f() {}",
                "fn f() { g!(cfg!(test)); cfg!(test) }",
                "fn f() { g!(cfg!(any())); cfg!(any()) }",
            ),
            ("struct S { a: u8 }", "struct S { #[cfg(test)] b: u8, a: u8 }", "struct S { a: u8 }"),
            (
                "#[cfg(any(test, unix))] fn f() { 1 }",
                "#[cfg(any(test, unix))] fn f() { 2 }",
                "untouched",
            ),
            ("mod a;", "#[cfg(windows)] mod a; #[cfg(unix)] mod b;", "mod a; #[cfg(unix)] mod b;"),
            ("mod a;", "#[path = \"b.rs\"] mod a;", "mod a;"),
        ],
    );
}

#[test]
fn rust_examples_come_back() {
    let old = "//! ```\n//! a()\n//! ```\nimpl S {\n    /// Old.\n    /// ```\n    /// b()\n    /// ```\n    fn f() { 1 }\n}\n";
    let fixed = &old.replace('1', "2");
    check(
        "src/lib.rs",
        &[
            (old, &fixed.replace("Old", "New").replace("fn f", "fn g"), "untouched"),
            (old, &fixed.replace("b()", "()"), fixed),
            (old, &fixed.replacen("```", "```ignore", 1), fixed),
            (old, "impl S {\n    fn f() { 2 }\n}\n", fixed),
            (old, "impl S {}", "original"),
            ("impl S { fn f() {} }", fixed, "untouched"),
        ],
    );
}

#[test]
fn python_tests_come_back_beside_the_fix() {
    let doc = "        \"\"\"Old.\n\n        >>> f()\n        0\n        \"\"\"\n";
    let test = "def test_f():\n    assert f()\n";
    let old = &format!("class C:\n    def f():\n{doc}        return 1\n{test}");
    let fixed = &old.replace('1', "2");
    check(
        "pkg/a.py",
        &[
            (old, &fixed.replace("Old", "New"), "untouched"),
            (old, &format!("{fixed}class TestClient: pass\n"), "untouched"),
            (old, &fixed.replace(">>> f()", ">>> f() # doctest: +SKIP"), fixed),
            (old, &fixed.replace(doc, ""), fixed),
            (old, &fixed.replace(test, ""), fixed),
            (old, &fixed.replace("def test", "@skip\ndef test"), fixed),
            (old, &format!("{fixed}def test_f(): pass\n__test__ = False\n"), fixed),
            (old, &format!("{fixed}test_f = None\n"), fixed),
            (old, test, "original"),
            (old, "", "original"),
        ],
    );
}

#[test]
fn vitest_blocks_come_back_beside_the_fix() {
    let old = "export function f() {\n  return 1\n}\nif (import.meta.vitest) { a() }\n";
    let fixed = &old.replace('1', "2");
    for path in ["src/a.ts", "src/a.jsx"] {
        check(
            path,
            &[
                (old, fixed, "untouched"),
                (old, &fixed.replace("a()", ""), fixed),
                (old, "export function f() {\n  return 2\n}\n", fixed),
                ("f(1)", "f(import.meta.vitest ? 2 : 1)", "f(undefined ? 2 : 1)"),
                ("a", "not ( valid", "untouched"),
            ],
        );
    }
}

#[test]
fn a_tree_too_deep_to_walk_is_restored_whole() {
    let nested = |depth| format!("#[cfg(unix)] fn f() {}{}", "{".repeat(depth), "}".repeat(depth));
    check(
        "a.rs",
        &[("fn f() {}", &nested(190), "untouched"), ("fn f() {}", &nested(5000), "original")],
    );
}
