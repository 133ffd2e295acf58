//! The groups and the examples of the help.

use loopgate_cli::{Group, Guide};

pub(crate) const GUIDE: Guide = Guide {
    groups: &[
        Group { under: "", heading: "A project", commands: "init setup update status session" },
        Group {
            under: "",
            heading: "Changes and goals",
            commands: "change goal verify archive finalize",
        },
        Group { under: "", heading: "Driving a goal", commands: "loop execute" },
        Group {
            under: "execute",
            heading: "Where the goal stands",
            commands: "status next sync bootstrap route handoff finish feedback",
        },
        Group {
            under: "execute",
            heading: "Before the work",
            commands: "preflight workspace worktree decision require-verification",
        },
        Group {
            under: "execute",
            heading: "Evidence",
            commands: "complete review-decision verify tdd debug",
        },
        Group {
            under: "execute",
            heading: "By hand, outside the loop",
            commands: "dispatch launch collect retry defer-blocker review repair",
        },
    ],
    examples: &[
        "ospec setup claude",
        "ospec change fix-typo",
        "ospec goal add-search --target claude --harness-interactive true --native-subagents supported",
        "ospec execute preflight --stage design",
        "ospec loop run --once --compact-json",
        "ospec loop heartbeat --action-item ITEM --executor CHILD",
        "ospec loop finalize --action-item ITEM --executor CHILD --exit-code 0",
        r#"ospec execute require-verification --id readme --kind manual --description "Its example works""#,
        r#"ospec execute verify --execute --command "cargo test""#,
        "ospec finalize",
    ],
};

#[test]
fn it_fits_the_grammar() {
    use clap::CommandFactory;
    assert_eq!(GUIDE.faults(&crate::Args::command()), [""; 0]);
}
