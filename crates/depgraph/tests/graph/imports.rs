use crate::Project;

#[track_caller]
fn check(files: &[(&str, &str)], expected: &str) {
    let graph = Project::with(files.iter().copied()).scan();
    let edges: Vec<_> = graph.edges().map(|(from, to, _)| format!("{from}>{to}")).collect();
    assert_eq!(edges.join(" "), expected);
}

#[test]
fn python_follows_packages_and_relative_imports() {
    check(
        &[
            ("src/shop/__init__.py", ""),
            (
                "src/shop/api/views.py",
                "\u{feff}from .. import db\r\nimport json, requests as r\r\n",
            ),
            ("src/shop/db/__init__.py", "'''\nimport nothing\nsays this text\n'''\n"),
            ("src/shop/db/json.py", "def f():\n    from ..mail.send import (\npost)\n"),
            ("src/shop/mail/send.py", "# import nothing\n"),
            ("tests/test_db.py", "from shop.db.json import f\n"),
        ],
        "shop/api>ext:requests shop/api>shop shop/api>shop/db shop/db>shop/mail tests>shop/db",
    );
}

#[test]
fn scripts_follow_paths_aliases_and_workspaces() {
    let config = r#"{/* note */ "compilerOptions": {"paths": {"@/*": ["./src/*"],}}}"#;
    check(
        &[
            ("packages/ui/package.json", r#"{"name": "@acme/ui"}"#),
            ("packages/ui/a.jsx", "const a = <p>import 'no'</p>; require('left-pad/x');"),
            ("web/tsconfig.json", config),
            ("web/src/a/x.ts", "import '@acme/ui/a';\nexport * from '../b/y.js';\nlet n = <T>m;"),
            ("web/src/b/y.ts", "// import 'no'\nconst c = () => import('@/c');"),
            ("web/src/c/index.ts", "import fs = require('fs');"),
        ],
        "@acme/ui>ext:left-pad web/a>@acme/ui web/a>web/b web/b>web/c web/c>ext:fs",
    );
}

#[test]
fn go_follows_module_paths() {
    let main =
        "package main\nimport db \"shop/internal/db\"\nimport (\n\"errors\"\n_ \"a.io/pay/x\"\n)\n";
    check(
        &[
            ("go.mod", "module shop // ours\n"),
            ("cmd/serve/main.go", main),
            ("internal/db/db.go", "package db\n"),
            ("internal/errors/e.go", "package errors\n"),
            ("pay/go.mod", "module a.io/pay\n"),
            ("pay/x/x.go", "package x\n"),
        ],
        "serve>a.io/pay serve>db serve>ext:errors",
    );
}

#[test]
fn rust_follows_crates_and_modules() {
    let workspace = "[workspace.dependencies]\nmy-base = { path = 'crates/base' }\nserde = '1'\n";
    let package = "[package]\nname = 'top'\nversion.workspace = true\n\
        [dependencies]\nmy-base.workspace = true\nserde.workspace = true\n";
    check(
        &[
            ("Cargo.toml", &format!("{workspace}{package}")),
            ("crates/base/Cargo.toml", "[package]\nname = 'my-base'\n"),
            ("crates/base/src/lib.rs", "use std::fmt;"),
            ("src/lib.rs", "mod a;"),
            ("src/a/mod.rs", "use {crate::b::{x::X as Y}, serde::*};\nmod t { use super::*; }"),
            ("src/b/x.rs", "fn f() { println!(\"{}\", my_base::g()); super::super::c::h(); }"),
            ("src/c/mod.rs", "// use crate::a;"),
            ("tests/t.rs", "use top::c::h;"),
        ],
        "a>b a>ext:serde b>c b>crates/base src>a tests>c",
    );
}

#[test]
fn named_files_and_services_give_edges() {
    let compose = "services:\n  web:\n    depends_on:\n      db:\n        condition: x\n  db:\n    depends_on: [disk]\n";
    check(
        &[
            ("agents/judge.md", "See docs/missing.md."),
            ("skills/s.md", "Start ../agents/judge.md."),
            ("ops/docker-compose.yml", compose),
            ("components.yaml", "exclude:\n  - samples/ # not ours\n"),
            ("samples/s.py", "import requests"),
        ],
        "skills>agents svc:db>ops svc:db>svc:disk svc:web>ops svc:web>svc:db",
    );
}
