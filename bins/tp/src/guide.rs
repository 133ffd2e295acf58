//! The groups and the examples of the help.

use loopgate_cli::{Group, Guide};

pub(crate) const GUIDE: Guide = Guide {
    groups: &[
        Group {
            under: "",
            heading: "A project",
            commands: "init setup summary status worktree-cleanup",
        },
        Group { under: "", heading: "Runs", commands: "loop track stage" },
        Group {
            under: "",
            heading: "One task under a contract",
            commands: "new ready dod clear contracts budget",
        },
        Group { under: "", heading: "What the project knows", commands: "req decision lens graph" },
        Group {
            under: "",
            heading: "Hooks, which your agent host calls",
            commands: "screen context subagent-start subagent-stop session-verify",
        },
    ],
    examples: &[
        "tp setup claude",
        r#"tp new --scope "src/**" --tests "cargo test" "Add a CSV export""#,
        "tp loop init Add a CSV export",
        "tp loop init --spec specs/export.md",
        "tp loop next",
        "tp loop submit pass",
        "tp loop gate pass",
        "tp loop approve",
        "tp graph scan",
        "tp budget --grant 50",
    ],
};

#[test]
fn it_fits_the_grammar() {
    use clap::CommandFactory;
    assert_eq!(GUIDE.faults(&crate::Args::command()), [""; 0]);
}
