//! `ospec loop allowlist`.

use camino::Utf8PathBuf;
use loopgate_change::Result;
use loopgate_goal::Goal;
use loopgate_harness::{Approval, Derivation, Operation};
use serde::Serialize;

use crate::context::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Show the allowlist that the tasks and test commands need
    Derive(FromGraph),
    /// Compare that with the stored one
    Check(FromGraph),
    /// Store it, if it is still the one that `derive` showed
    #[command(args_override_self = true)]
    Apply {
        #[command(flatten)]
        from: FromGraph,
        /// The currentHash that `derive` gave
        #[arg(long, value_name = "HASH")]
        expected_current_hash: String,
        /// The candidateHash that it gave
        #[arg(long, value_name = "HASH")]
        expected_candidate_hash: String,
        /// The taskGraphHash that it gave
        #[arg(long, value_name = "HASH")]
        expected_task_graph_hash: Option<String>,
        /// Agree to paths and commands that the stored allowlist does not have
        #[arg(long)]
        approve_expansion: bool,
    },
    /// Empty the allowlist, so that it checks nothing
    Clear {
        #[command(flatten)]
        common: Common,
        /// Agree to that
        #[arg(long = "confirm", required = true)]
        _confirm: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Common {
    /// The goal, or its project
    path: Option<Utf8PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct FromGraph {
    #[command(flatten)]
    common: Common,
    /// Take the paths and commands from the task graph
    #[arg(long = "from-task-graph", required = true)]
    _from_task_graph: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    operation: Operation,
    change_path: Utf8PathBuf,
    #[serde(flatten)]
    derivation: Derivation,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        let (operation, common, approval) = match self {
            Self::Derive(from) => (Operation::Derive, from.common, Approval::default()),
            Self::Check(from) => (Operation::Check, from.common, Approval::default()),
            Self::Clear { common, .. } => (Operation::Clear, common, Approval::default()),
            Self::Apply {
                from,
                expected_current_hash: current_hash,
                expected_candidate_hash: candidate_hash,
                expected_task_graph_hash: task_graph_hash,
                approve_expansion: approves_expansion,
            } => {
                let seen =
                    Approval { current_hash, candidate_hash, task_graph_hash, approves_expansion };
                (Operation::Apply, from.common, seen)
            }
        };
        let change = context.change(common.path.as_deref())?;
        let writes = matches!(operation, Operation::Apply | Operation::Clear);
        let mut goal = if writes { Goal::open(&change)? } else { Goal::rehearse(&change)? };
        let derivation = match operation {
            Operation::Derive | Operation::Check => goal.derive_allowlist()?,
            Operation::Apply => goal.apply_allowlist(&approval)?,
            Operation::Clear => goal.clear_allowlist()?,
        };
        let verdict = match operation {
            Operation::Derive | Operation::Check => advice(&goal, &derivation),
            Operation::Apply => "✓ The allowlist is stored".into(),
            Operation::Clear => "✓ The allowlist is empty, and checks nothing".into(),
        };
        if writes {
            goal.commit()?;
        }
        if common.json {
            return context.json(&Answer { operation, change_path: change.path(), derivation });
        }
        context.prose(&[derivation.changes(), vec![verdict]].concat().join("\n"))
    }
}

fn advice(goal: &Goal, derivation: &Derivation) -> String {
    let Derivation { issues, current_hash, candidate_hash, .. } = derivation;
    if !issues.is_empty() {
        return format!("It cannot be applied:\n- {}", issues.join("\n- "));
    }
    if derivation.matches_current {
        return "✓ The stored allowlist matches the task graph".into();
    }
    format!(
        "To apply this, run: {} --from-task-graph --expected-current-hash {current_hash} \
         --expected-candidate-hash {candidate_hash}{}",
        goal.command("loop allowlist apply"),
        if derivation.has_expansion { " --approve-expansion" } else { "" }
    )
}
