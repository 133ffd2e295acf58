//! `tp loop`.

use camino::Utf8PathBuf;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use loopgate_evaluate::{Ask, Checkpoint, Loop, NewRun, Options, Outcome, Resolution, Status};
use loopgate_plane::Plane;
use loopgate_process::Stop;
use serde::Serialize;

use super::absent::{self, Rest};
use super::contract::{AdvisoryArgs, suite_options};
use crate::context::{Context, answer, setting};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Begin a run
    Init(Init),
    /// Open the current step, and print its worker's brief or what a person must decide
    Next {
        /// The requirement that the run serves
        #[arg(long, value_name = "ID")]
        req: Option<String>,
        #[command(flatten)]
        form: Form,
        #[command(flatten)]
        entry: Entry,
    },
    /// Worker: list what the gate would refuse, without running the tests
    Guide(Which),
    /// Worker: show what an evaluation or a review must contain
    Evidence {
        #[command(flatten)]
        which: Which,
        /// Write the blank form, unless the file exists
        #[arg(long)]
        write: bool,
    },
    /// Worker: hand in the step's work
    Submit(Claim),
    /// Worker: ask a person for more paths, or for a destructive or external command
    Request {
        /// Paths to add to the task's scope
        #[arg(
            long,
            value_name = "GLOB,...",
            value_delimiter = ',',
            required_unless_present = "action"
        )]
        scope: Vec<String>,
        /// The exact command line to allow
        #[arg(long, value_name = "COMMAND", conflicts_with = "scope")]
        action: Option<String>,
        /// Why it is needed
        #[arg(long)]
        reason: String,
        #[command(flatten)]
        which: Which,
    },
    /// Check the step's work, and move on if it holds
    Gate {
        #[command(flatten)]
        claim: Claim,
        /// The requirement that the run serves
        #[arg(long, value_name = "ID")]
        req: Option<String>,
        #[command(flatten)]
        entry: Entry,
    },
    /// List the tasks that can be built side by side
    Wave {
        #[command(flatten)]
        form: Form,
        #[command(flatten)]
        entry: Entry,
    },
    /// Put a wave task's worktree under its contract, and print its worker's brief
    Claim {
        /// The task
        task: String,
        /// Its worktree, which must be .tp-work/TASK and is made if it does not exist
        #[arg(long, value_name = "DIR")]
        agent_workspace: Option<Utf8PathBuf>,
        #[command(flatten)]
        entry: Entry,
    },
    /// Person: say yes to the plan, the design, the result or a request
    Approve {
        /// Accept a task of high cost whose requirement is thin
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        entry: Entry,
    },
    /// Person: say no to the plan, the design, the result or a request
    Decline(Objection),
    /// Person: choose between variants
    Select {
        /// A task, its variant label, `hybrid` or `neither`
        choice: String,
        /// Why
        #[arg(long, default_value = "")]
        note: String,
        /// Who chooses
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Person: answer an escalation, or abort the run
    Resolve {
        #[arg(value_parser = PossibleValuesParser::new(Resolution::ALL.iter().map(|it| it.as_str())).try_map(|word| word.parse::<Resolution>()))]
        decision: Resolution,
        /// After a failed review, the task that is meant [default: the last one]
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        /// Who decides
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Person: give up the plan, and have a new one written
    Replan(Objection),
    /// Show where the run stands
    Status,
    /// Write down what was learnt, and close the run
    Retro,
    #[command(hide = true)]
    Authorize(Rest),
    #[command(hide = true)]
    HostInput(Rest),
    #[command(hide = true)]
    VerifyDispatch(Rest),
}

#[derive(Args)]
pub(crate) struct Init {
    /// What the run is for, or the path of its spec
    goal: Vec<String>,
    /// A spec that is already written, from the top of the workspace
    #[arg(long, value_name = "FILE")]
    spec: Option<String>,
    /// The requirement that the run serves
    #[arg(long, value_name = "ID")]
    req: Option<String>,
    /// Design before planning
    #[arg(long)]
    design: bool,
    /// End with an approved design
    #[arg(long)]
    design_only: bool,
    /// Build tasks side by side, each in its worktree
    #[arg(long)]
    parallel: bool,
    /// How often a task is fixed before a person is asked
    #[arg(long, value_name = "N", default_value_t = 2)]
    max_fix_cycles: u32,
    /// Where to stop for a person: after the plan, and after the engineering review
    #[arg(long, value_name = "LIST", default_value = "plan,em")]
    checkpoints: String,
    /// Replace a run that has not ended, and keep its file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    entry: Entry,
}

#[derive(Args)]
pub(crate) struct Entry {
    /// The person who decides
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    #[command(flatten)]
    advisory: AdvisoryArgs,
}

#[derive(Args)]
pub(crate) struct Form {
    /// For taskplane's drivers; each value gives the ordinary answer
    #[arg(long, value_name = "FORM", value_parser = PossibleValuesParser::new([PossibleValue::new("task"), PossibleValue::new("auto"), PossibleValue::new("workflow").hide(true)]))]
    emit: Option<String>,
}

impl Form {
    fn require_ordinary(&self) -> Result<()> {
        if self.emit.as_deref() == Some("workflow") {
            return Err(Fault::refused(
                "--emit workflow is not provided; use --emit task, and start the workers from that answer",
            ));
        }
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Which {
    /// The task [default: that of this worktree, or the one in hand]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

#[derive(Args)]
pub(crate) struct Claim {
    #[arg(value_parser = PossibleValuesParser::new(Outcome::ALL.iter().map(|it| it.as_str())).try_map(|word| word.parse::<Outcome>()))]
    outcome: Outcome,
    #[command(flatten)]
    which: Which,
    /// Words for the record
    #[arg(long, default_value = "")]
    note: String,
}

#[derive(Args)]
pub(crate) struct Objection {
    /// The person who decides
    #[arg(long, value_name = "NAME")]
    by: String,
    /// What is wrong
    #[arg(long)]
    reason: String,
}

/// The engine of `plane`, as the environment sets it up.
pub(super) fn engine(plane: Plane) -> Loop {
    Loop::new(plane, options())
}

fn options() -> Options {
    let is_off = |value: String| ["off", "0", "false", "no"].contains(&&*value.to_lowercase());
    Options {
        suite: suite_options(),
        leaves_merging: setting("AUTO_WORKTREE_CLEANUP").is_some_and(is_off),
        stop: Stop::default(),
    }
}

/// Where the run stands, or that there is none.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Standing {
    Run(Box<Status>),
    None { r#loop: &'static str },
}

impl From<Option<Status>> for Standing {
    fn from(status: Option<Status>) -> Self {
        status.map_or(Self::None { r#loop: "none" }, |status| Self::Run(status.into()))
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        if let Self::Next { form, .. } | Self::Wave { form, .. } = &self {
            form.require_ordinary()?;
        }
        let plane = context.plane()?;
        if let Some(Entry { by, advisory }) = self.entry() {
            advisory.apply(&plane, by.as_deref())?;
        }
        let mut options = options();
        if matches!(self, Self::Gate { .. }) {
            options.stop = Stop::on_signals().map_err(Fault::broken)?;
        }
        let engine = Loop::new(plane, options);
        if let Self::Next { req: Some(id), .. } | Self::Gate { req: Some(id), .. } = &self {
            engine.attach(id)?;
        }
        match self {
            Self::Init(init) => init.run(&engine),
            Self::Next { .. } => answer(&engine.next()?),
            Self::Guide(which) => answer(&engine.checklist(which.task.as_deref())?),
            Self::Evidence { which, write } => {
                answer(&engine.evidence(which.task.as_deref(), write)?)
            }
            Self::Submit(Claim { outcome, which, note }) => {
                answer(&engine.submit(outcome, which.task.as_deref(), &note)?)
            }
            Self::Request { scope, action, reason, which } => {
                let ask = action.map_or(Ask::Scope(scope), Ask::Action);
                answer(&engine.request(which.task.as_deref(), ask, &reason)?)
            }
            Self::Gate { claim: Claim { outcome, which, note }, .. } => {
                answer(&engine.gate(outcome, which.task.as_deref(), &note)?)
            }
            Self::Wave { .. } => answer(&engine.wave()?),
            Self::Claim { task, agent_workspace, .. } => {
                answer(&engine.claim(&task, agent_workspace.as_deref())?)
            }
            Self::Approve { force, entry } => answer(&engine.approve(entry.by.as_deref(), force)?),
            Self::Decline(Objection { by, reason }) => answer(&engine.decline(&by, &reason)?),
            Self::Select { choice, note, by } => {
                answer(&engine.select(&choice, &note, by.as_deref())?)
            }
            Self::Resolve { decision, task, by } => {
                answer(&engine.resolve(decision, task.as_deref(), by.as_deref())?)
            }
            Self::Replan(Objection { by, reason }) => answer(&engine.replan(&by, &reason)?),
            Self::Status => answer(&Standing::from(engine.run()?.map(|run| run.status()))),
            Self::Retro => answer(&engine.retro()?),
            Self::Authorize(_) | Self::HostInput(_) | Self::VerifyDispatch(_) => {
                Err(absent::fault())
            }
        }
    }

    fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Init(Init { entry, .. })
            | Self::Next { entry, .. }
            | Self::Gate { entry, .. }
            | Self::Wave { entry, .. }
            | Self::Claim { entry, .. }
            | Self::Approve { entry, .. } => Some(entry),
            _ => None,
        }
    }
}

impl Init {
    fn run(self, engine: &Loop) -> Result<u8> {
        let named = self.checkpoints.split(',').map(str::trim).filter(|name| !name.is_empty());
        let checkpoints = named
            .map(|name| {
                name.parse::<Checkpoint>().map_err(|why| format!("{name:?} is unknown; {why}"))
            })
            .collect::<std::result::Result<_, _>>();
        let new = NewRun {
            goal: self.goal.join(" "),
            spec: self.spec,
            requirement: self.req,
            design: self.design,
            design_only: self.design_only,
            parallel: self.parallel,
            max_fix_cycles: self.max_fix_cycles,
            checkpoints: checkpoints
                .map_err(|why| Fault::refused(format!("--checkpoints: {why}")))?,
        };
        answer(&engine.start(new, self.force)?)
    }
}
