//! Contracts outside a loop, and the hook.

mod hook;
mod settings;

use clap::{Args, Subcommand};
use loopgate_cli::{Failure, Output, Tone};
use loopgate_contract::{self as contract, Contract, ContractError, Readiness, Terms};
use loopgate_core::{Name, text::counted};
use loopgate_plane::Plane;
use loopgate_process::Stop;

pub(super) use hook::hook_event;
pub(crate) use hook::screen;
pub(super) use settings::{AdvisoryArgs, slot, suite_options};

use crate::context::{Context, answer, setting};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Declare the contract for one task, outside a loop
    New(Box<New>),
    /// Check that the contract has all it needs for work to start
    Ready,
    /// Check that the diff is in scope and that the tests pass
    Dod,
    /// End the contract
    Clear {
        /// End every contract of this checkout
        #[arg(long)]
        all: bool,
        /// End the one in this slot [default: TASKPLANE_TASK]
        #[arg(long)]
        slot: Option<Name>,
        /// The person who agreed
        #[arg(long, value_name = "NAME")]
        approved_by: Option<String>,
    },
    /// List the contracts in named slots
    Contracts,
    /// Allow more actions, or compare spending with the ceiling
    Budget {
        /// Raise the ceiling by this many actions
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        grant: Option<i64>,
        /// The person who agreed
        #[arg(long, value_name = "NAME")]
        approved_by: Option<String>,
        /// What has been spent; exits with 2 if that is over the ceiling
        #[arg(long, value_name = "USD")]
        spent: Option<f64>,
    },
    /// The pre-tool hook: refuse the call on standard input if it breaks the contract
    Screen,
}

#[derive(Args)]
pub(crate) struct New {
    /// What the task is
    #[arg(required = true)]
    goal: Vec<String>,
    /// The paths that may be written; `*` also matches `/`
    #[arg(long, value_name = "GLOB,...", value_delimiter = ',')]
    scope: Vec<String>,
    /// The command that shows that the task is done
    #[arg(long, value_name = "COMMAND")]
    tests: Option<String>,
    /// Allow no writes but those of --write-allow
    #[arg(long)]
    read_only: bool,
    /// A path that a read-only task may write
    #[arg(long, value_name = "GLOB")]
    write_allow: Vec<String>,
    /// One more command to refuse
    #[arg(long, value_name = "COMMAND")]
    deny: Vec<String>,
    /// Allow only these tools
    #[arg(long, value_name = "TOOL,...", value_delimiter = ',')]
    tools: Vec<String>,
    /// The most tool calls [default: 60, or 40 if read-only]
    #[arg(long, value_name = "N")]
    max_actions: Option<u64>,
    /// A ceiling on tokens, which is recorded but not enforced
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// The ceiling for `tp budget --spent`
    #[arg(long, value_name = "USD", default_value_t = 3.0, allow_negative_numbers = true)]
    budget: f64,
    #[command(flatten)]
    advisory: AdvisoryArgs,
    /// Who accepts --advisory
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl From<ContractError> for Fault {
    fn from(error: ContractError) -> Self {
        match error {
            ContractError::Unproven | ContractError::Anonymous => Self::refused(error),
            _ => Self::broken(error),
        }
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Screen => screen(),
            Self::New(new) => new.run(&context.plane()?),
            Self::Contracts => answer(&contract::list(&context.plane()?)?),
            Self::Ready => readiness(&contract::ready(&context.plane()?, slot()?.as_ref())?),
            Self::Dod => {
                let stop = Stop::on_signals().map_err(Fault::broken)?;
                let done =
                    contract::done(&context.plane()?, slot()?.as_ref(), &suite_options(), &stop)?;
                let note =
                    done.cached.then(|| "the tests passed earlier on the same files".to_owned());
                verdict(["Done", "Not done"], &done.errors, note.as_slice())
            }
            Self::Clear { all, slot: named, approved_by } => {
                let slot = if named.is_some() || all { named } else { slot()? };
                let (ended, left) =
                    contract::clear(&context.plane()?, slot.as_ref(), all, approved_by.as_deref())?;
                let rest = if left == 0 {
                    String::new()
                } else {
                    format!(" {left} still active: see `tp contracts`.")
                };
                say(&format!("Ended {}.{rest}", counted(ended, "contract")))
            }
            Self::Budget { grant: Some(extra), approved_by, .. } => {
                let extra = u64::try_from(extra).ok().filter(|extra| *extra > 0);
                let extra = extra.ok_or_else(|| Failure::new("--grant must be 1 or more"))?;
                let most = contract::grant(
                    &context.plane()?,
                    slot()?.as_ref(),
                    extra,
                    approved_by.as_deref(),
                )?;
                say(&format!("The contract now allows {most} actions."))
            }
            Self::Budget { spent: Some(spent), .. } if !(spent.is_finite() && spent >= 0.0) => {
                Err(Failure::new("--spent must be 0 or more").into())
            }
            Self::Budget { spent: Some(spent), .. } => {
                match contract::spend(&context.plane()?, slot()?.as_ref(), spent)? {
                    Some(most) if spent > most => {
                        say(&format!("${spent:.2} is over the ceiling of ${most:.2}.")).map(|_| 2)
                    }
                    Some(most) => say(&format!("${spent:.2} of ${most:.2} is spent.")),
                    None => say("This contract has no ceiling in dollars."),
                }
            }
            Self::Budget { .. } => Err(Failure::new("give --grant N or --spent USD").into()),
        }
    }
}

impl New {
    fn run(self, plane: &Plane) -> Result<u8> {
        let root = plane.root();
        let is_home = etcetera::home_dir()
            .map(|home| home.canonicalize().unwrap_or(home))
            .is_ok_and(|home| home == root);
        if (is_home || root == "/") && !root.join(".git").exists() {
            let failure = Failure::new(format!("{root} is not a project"));
            return Err(failure
                .hint("Change to the project's folder, or give --workspace.")
                .into());
        }
        if !(self.budget.is_finite() && self.budget >= 0.0) {
            return Err(Failure::new("--budget must be 0 or more").into());
        }
        self.advisory.apply(plane, self.by.as_deref())?;
        let tidy = |items: &[String]| -> Vec<String> {
            items
                .iter()
                .map(|item| item.trim().to_owned())
                .filter(|item| !item.is_empty())
                .collect()
        };
        let terms = Terms {
            scope: tidy(&self.scope).into_iter().collect(),
            tests: self.tests,
            read_only: self.read_only,
            write_allow: tidy(&self.write_allow).into_iter().collect(),
            deny: tidy(&self.deny),
            tools: tidy(&self.tools),
            max_actions: self.max_actions,
            max_tokens: self.max_tokens,
            max_cost_usd: Some(self.budget),
            owner: setting("AGENT_PID").and_then(|pid| pid.parse().ok()).filter(|pid| *pid > 0),
        };
        let declared = Contract::new(&self.goal.join(" "), terms);
        let description = declared.describe();
        let found = contract::declare(plane, slot()?.as_ref(), declared)?;
        say(&description)?;
        readiness(&found).map(|_| 0)
    }
}

fn say(lines: &str) -> Result<u8> {
    Output { json: false }.print(&(), |text, ()| {
        for line in lines.lines() {
            text.line(line);
        }
    })?;
    Ok(0)
}

fn readiness(found: &Readiness) -> Result<u8> {
    verdict(["Ready", "Not ready"], &found.blockers, &found.warnings)
}

fn verdict([good, bad]: [&str; 2], problems: &[String], notes: &[String]) -> Result<u8> {
    let holds = problems.is_empty();
    Output { json: false }.print(&(), |text, ()| {
        text.add(Tone::of(holds), if holds { good } else { bad }).line("");
        for line in problems.iter().flat_map(|problem| problem.lines()) {
            text.line(format_args!("  {line}"));
        }
        for note in notes {
            text.add(Tone::Quiet, "  note: ").line(note);
        }
    })?;
    Ok(u8::from(!holds))
}
