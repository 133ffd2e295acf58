//! Everything that is known of each ecosystem. To support another, add a row.

use crate::Generated::{BuildCache, Bytecode, Dependencies};
use crate::inline::{PYTHON, RUST, TSX, TYPESCRIPT};
use crate::manifest::Format::{Json, Toml};
use crate::row::Parts::{Inline, Sections, Settings};
use crate::row::Paths::{Lines, Values};
use crate::row::Setting::{
    CargoTests, CheckedScripts, Fixed, Growing, Selection, Shrinking, Targets,
};
use crate::row::Sign::{Has, Omits, Says};
use crate::row::{Ecosystem, Expression, Runner, Sign, Tasks};

/// A script with one of these in its name is taken for part of a check, not for the program.
pub(crate) const CHECKING_NAME: Expression = r"(?i)test|check|lint|verify|(^|[^a-z])ci([^a-z]|$)";

const WHOLE: Expression = "(.+)";
const NPM_TEST: Sign = Says("package.json", r#""scripts"\s*:\s*\{(?s:.*)"test"\s*:\s*""#);
const NO_PLACEHOLDER: Sign = Omits("package.json", "Error: no test specified");

pub(crate) static ECOSYSTEMS: &[Ecosystem] = &[
    // Rust
    Ecosystem {
        tests: &["{tests,*_test,*_tests,test_*,testutil,testutils}.rs"],
        config: &[".cargo/{config,config.toml}", ".config/nextest.toml"],
        config_if: &[],
        mixed: &[
            ("*.rs", Inline(&RUST)),
            (
                "Cargo.toml",
                Settings(
                    Toml,
                    &[
                        Fixed(&["lib.test", "lib.doctest", "lib.harness", "profile.test"]),
                        Fixed(&["package.autotests", "package.autolib", "package.autobins"]),
                        Targets {
                            lists: &["bin", "example"],
                            fixed: &["test", "doctest", "harness", "required-features"],
                        },
                        CargoTests,
                        Growing(&["features.default", "workspace.members"]),
                        Selection("workspace.default-members"),
                        Shrinking(&["workspace.exclude"]),
                    ],
                ),
            ),
        ],
        runners: &[],
        generated: &[("{target,target/**}", BuildCache)],
        manifests: &[(
            "Cargo.toml",
            Values(
                Toml,
                &[
                    "*dependencies.*.path",
                    "target.*.*dependencies.*.path",
                    "workspace.dependencies.*.path",
                    "patch.*.*.path",
                    "replace.*.path",
                ],
                WHOLE,
            ),
        )],
        test_commands: &[(&[Has(&["Cargo.toml"])], "cargo test")],
    },
    // Go
    Ecosystem {
        tests: &["*_test.go"],
        config: &["go.work"],
        config_if: &[("*_test.go", r"\bfunc\s+(TestMain|init)\s*\(")],
        mixed: &[],
        runners: &[],
        generated: &[],
        manifests: &[
            ("go.mod", Lines(&[r#"^\s*[^/\s].*=>\s*(?:"([./][^"]*)"|([./]\S*))"#])),
            ("go.work", Lines(&[r#"^\s*(?:use\s+)?(?:"(.+?)"|((?:/?[^\s()/]+)+/?))\s*(?://|$)"#])),
        ],
        test_commands: &[(&[Has(&["go.mod", "go.work"])], "go test ./...")],
    },
    // JavaScript and TypeScript
    Ecosystem {
        tests: &[
            "{__tests__,__snapshots__,__fixtures__}/**",
            "{test,tests,test-*,*-test,*_test}.{js,cjs,mjs,ts}",
        ],
        config: &[
            "{jest,vitest}[.-]{config,setup,workspace,projects}*",
            "{ava,playwright,nyc,c8}.config.*",
            "karma.conf.*",
            "{.mocharc,.c8rc,.nycrc,.taprc}*",
            "{mocha.opts,.npmrc,bunfig.toml}",
            "{setupTests,setup-tests,setupJest,setup-jest,test-setup,test.setup}.*",
            "__mocks__/**",
        ],
        config_if: &[
            ("vite.config.*", r#"\btest["']?\s*[:,]"#),
            // One focused test silences all the others, and so does an early exit.
            (
                "{*.test,*.spec,{test,tests,__tests__,spec}/**/*}.{js,cjs,mjs,jsx,ts,tsx}",
                r"\b(it|test|describe|suite|context)\.only\b|\bprocess\.exit\(0?\)",
            ),
            // What a file assigns as it loads stays in force for the other tests.
            (
                "{*.test,*.spec,{test,tests,__tests__,spec}/**/*}.{js,cjs,mjs,jsx,ts,tsx}",
                r"(?m)(^|^\S.*;\s*)(\w+|require\(.*?\))(\.\w+)+\s*=[^=]|\brequire\.cache\b",
            ),
        ],
        mixed: &[
            ("*.{ts,cts,mts}", Inline(&TYPESCRIPT)),
            ("*.{js,cjs,mjs,jsx,tsx}", Inline(&TSX)),
            (
                "package.json",
                Settings(
                    Json,
                    &[
                        CheckedScripts,
                        Fixed(&["scripts.test*", "scripts.pretest*", "scripts.posttest*"]),
                        Fixed(&["jest", "mocha", "ava", "vitest", "tap", "c8", "nyc"]),
                        Growing(&["workspaces"]),
                    ],
                ),
            ),
        ],
        runners: &[Runner {
            programs: &["npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"],
            files: &["package.json"],
            climbs: true,
            file_options: &[],
            folder_options: &["--prefix", "-C", "--dir", "--cwd"],
            tasks: Tasks::PackageScripts,
        }],
        generated: &[
            ("node_modules/{.cache,.vite,.vite-temp,.vitest}/**", BuildCache),
            ("{.turbo,.parcel-cache,.nyc_output,.next/cache}/**", BuildCache),
            ("{*.tsbuildinfo,.eslintcache,.stylelintcache}", BuildCache),
            ("node_modules/**", Dependencies),
        ],
        manifests: &[(
            "package.json",
            Values(
                Json,
                &[
                    "dependencies.*",
                    "*Dependencies.*",
                    "overrides.*",
                    "resolutions.*",
                    "pnpm.overrides.*",
                ],
                r"^(?:(?:file|link|portal):(?://)?(.+)|(\.\.|\.{0,2}/.*))$",
            ),
        )],
        test_commands: &[
            (&[NPM_TEST, NO_PLACEHOLDER, Has(&["pnpm-lock.yaml"])], "pnpm test"),
            (&[NPM_TEST, NO_PLACEHOLDER, Has(&["yarn.lock"])], "yarn test"),
            (&[NPM_TEST, NO_PLACEHOLDER], "npm test"),
        ],
    },
    // Python
    Ecosystem {
        tests: &["{test,tests,test_*,*_test,*_tests}.py"],
        config: &[
            "{conftest,noxfile,sitecustomize,usercustomize}.py",
            "{pytest,.pytest}.{ini,toml}",
            "{tox.ini,tox.toml,.coveragerc,*.pth}",
            // `python -m pytest` would import these in place of the runner.
            "{pytest,_pytest,unittest,doctest}{.py,.pyc,/__init__.py,/__main__.py}",
        ],
        config_if: &[
            // What a file assigns as it loads stays in force for the other tests.
            (
                "{test_*,*_test}.py",
                r"(?m)(^|^\S.*;\s*)(\w+(\.\w+)+\s*=[^=]|setattr\(|sys\.modules\[)|\bos\._exit\(",
            ),
            ("{test,tests}/**/__init__.py", r"(?m)^\s*[^\s#]"),
        ],
        mixed: &[
            ("*.py", Inline(&PYTHON)),
            (
                "pyproject.toml",
                Settings(Toml, &[Fixed(&["tool.pytest*", "tool.tox", "tool.coverage"])]),
            ),
            ("setup.cfg", Sections(&["tool:pytest", "pytest", "coverage:*", "tox:*", "testenv*"])),
        ],
        runners: &[],
        generated: &[
            ("{.pytest_cache,.mypy_cache,.ruff_cache,.hypothesis}/**", BuildCache),
            ("{__pycache__/**,*.pyc}", Bytecode),
            ("{.venv,venv,.tox,.nox}/**", Dependencies),
        ],
        manifests: &[
            (
                "pyproject.toml",
                Values(
                    Toml,
                    &[
                        "tool.uv.sources.*.path",
                        "tool.poetry.*dependencies.*.path",
                        "tool.poetry.group.*.dependencies.*.path",
                    ],
                    WHOLE,
                ),
            ),
            (
                "requirements*.txt",
                Lines(&[
                    r#"^\s*(?:(?:-e|--editable)[\s=]*)?(?:"([./][^"\[]*)|([./][^\s\[;#]*))"#,
                    r"^\s*(?:-e|--editable)[\s=]+(\w[\w./-]*)(?:[\s\[]|$)",
                    r"^[^#]*\bfile:(?://)?([^\s\[;#]+)",
                ]),
            ),
        ],
        test_commands: &[(
            &[Has(&[
                "pyproject.toml",
                "setup.py",
                "setup.cfg",
                "pytest.ini",
                "tox.ini",
                "conftest.py",
            ])],
            "python3 -m pytest",
        )],
    },
    // Conventions common to all
    Ecosystem {
        tests: &[
            "{test,tests,spec,e2e,testdata,test_data,test-data,snapshots}/**",
            "*.{test,spec}.*",
            "*.{snap,golden,bats}",
        ],
        config: &[],
        config_if: &[],
        mixed: &[],
        runners: &[
            Runner {
                programs: &["make", "gmake"],
                files: &["GNUmakefile", "makefile", "Makefile"],
                climbs: false,
                file_options: &["-f", "--file", "--makefile"],
                folder_options: &["-C", "--directory"],
                tasks: Tasks::Recipes,
            },
            Runner {
                programs: &["just"],
                files: &[".justfile", "Justfile", "justfile"],
                climbs: true,
                file_options: &["-f", "--justfile"],
                folder_options: &[],
                tasks: Tasks::Recipes,
            },
        ],
        generated: &[("{.gradle,.ccache,.zig-cache}/**", BuildCache)],
        manifests: &[],
        test_commands: &[(&[Says("Makefile", r"(?m)^test\s*:")], "make test")],
    },
];
