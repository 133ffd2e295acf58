//! The groups and the examples of the help.

use loopgate_cli::{Group, Guide};

pub(crate) const GUIDE: Guide = Guide {
    groups: &[
        Group { under: "", heading: "One task", commands: "do receipt-verify setup" },
        Group {
            under: "",
            heading: "Queues",
            commands: "queue-init enqueue run-queue run-queue-drain queue-status queue-peek \
                       queue-logs queue-cancel queue-requeue queue-acceptance-refresh \
                       queue-scheduler-tick",
        },
        Group {
            under: "",
            heading: "People and notices",
            commands: "queue-park queue-wait-tick queue-wait-resume queue-human-input-notify \
                       queue-human-input-resolve queue-terminal-notify route-message",
        },
        Group {
            under: "",
            heading: "Revisions",
            commands: "queue-revision-next queue-revision-plan queue-revision-apply-plan \
                       queue-revision-review queue-lineage queue-lineage-bundle \
                       queue-human-decision",
        },
        Group {
            under: "",
            heading: "Code tasks",
            commands: "code-queue-init code-task-run code-task-status code-task-dashboard \
                       code-task-autoflow code-task-closeout code-task-finish \
                       code-review-bundle code-worktree-list code-worktree-inspect \
                       code-worktree-diff code-worktree-export code-worktree-cleanup-plan \
                       code-worktree-cleanup code-patch-verify code-patch-apply-plan \
                       code-patch-apply",
        },
        Group {
            under: "",
            heading: "Projects",
            commands: "project-intake project-plan project-status",
        },
        Group {
            under: "",
            heading: "Shared todos",
            commands: "agent-register todo-create todo-list todo-inspect todo-claim \
                       todo-renew todo-release todo-handoff todo-accept todo-reject \
                       todo-recover todo-import-legacy",
        },
        Group {
            under: "",
            heading: "Actions that must not happen twice",
            commands: "action-run action-reserve action-claim action-inspect action-settle \
                       action-release action-reconcile",
        },
        Group {
            under: "",
            heading: "Recurring checks",
            commands: "init run verify status repair-plan",
        },
        Group {
            under: "",
            heading: "Overview and upkeep",
            commands: "dashboard-serve dashboard-inspect dashboard-health dashboard-export \
                       summarize doctor workflow-metrics workflow-tune-plan store-copy",
        },
    ],
    examples: &[
        r#"loop-engineering do "Make the date tests pass" --agent claude --check "cargo test""#,
        r#"loop-engineering do --file task.md --dispatcher ./my-agent.sh --check "npm test" --apply"#,
        "loop-engineering setup claude",
        "loop-engineering queue-init --queue docs",
        "loop-engineering code-queue-init --queue fixes",
        r#"loop-engineering enqueue --queue docs --title Links --task "Repair the broken links""#,
        "loop-engineering run-queue --queue docs --dispatcher ./my-agent.sh",
        "loop-engineering run-queue-drain --queue docs --agent codex --workers 2",
        "loop-engineering queue-status --queue docs --json",
        "loop-engineering queue-cancel --queue docs --task-id ID",
        "loop-engineering code-task-status --queue fixes",
        "loop-engineering run --config configs/loops/workspace-health.json",
        "loop-engineering dashboard-serve",
    ],
};

#[test]
fn it_fits_the_grammar() {
    use clap::CommandFactory;
    assert_eq!(GUIDE.faults(&crate::Args::command()), [""; 0]);
}
