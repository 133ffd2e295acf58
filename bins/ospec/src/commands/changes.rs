//! The commands that begin a change or a goal.

use camino::Utf8PathBuf;
use loopgate_change::{Change, Desk, Error, NewChange, Result};
use loopgate_core::text::listed;
use loopgate_goal::Goal;
use loopgate_harness::Config;
use loopgate_papers::quote;

use super::controller::configure::CapabilityArgs;
use crate::context::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Begin a small change, which you carry out yourself
    #[command(visible_alias = "new")]
    Change(Begin),
    /// Begin a goal, whose loop plans, runs and reviews the work
    Goal {
        #[command(flatten)]
        begin: Begin,
        #[command(flatten)]
        capability: CapabilityArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct Begin {
    /// Lower-case letters and digits, joined by hyphens
    name: String,
    /// The project [default: the current one]
    root: Option<Utf8PathBuf>,
    /// Traits of the work that activate optional steps, such as high_risk
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    flags: Vec<String>,
    /// A feature that it touches; may be repeated
    #[arg(long = "feature", value_name = "SLUG")]
    features: Vec<String>,
}

fn tidy(words: &[String]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let words = words.iter().map(|word| word.trim());
    words.filter(|word| !word.is_empty() && seen.insert(*word)).map(str::to_owned).collect()
}

impl Begin {
    fn create(
        self,
        context: &Context,
        is_goal: bool,
        extra: impl FnOnce(&mut Desk) -> Result<()>,
    ) -> Result<u8> {
        let project = context.project(self.root.as_deref())?;
        let new = NewChange {
            name: self.name,
            is_goal,
            flags: tidy(&self.flags),
            features: tidy(&self.features),
        };
        let (flags, steps) = (new.flags.clone(), project.steps_for(&new.flags)?);
        let change = Change::create(&project, new, extra)?;
        for flag in flags {
            if project.steps_for(std::slice::from_ref(&flag))?.is_empty() {
                context.warn(&format!(
                    "the flag {flag} activates no step of workflow.optional_steps in .skillrc"
                ))?;
            }
        }
        let path =
            quote(change.path().strip_prefix(&context.here).unwrap_or(&change.path()).as_str());
        let steps = if steps.is_empty() {
            String::new()
        } else {
            format!("\nOptional steps: {}", listed(steps))
        };
        let next = match is_goal {
            true => format!(
                "Write proposal.md, design.md and implementation-plan.md, tick their boxes, and then run `ospec execute preflight {path} --stage design`, and the same with `--stage plan`."
            ),
            false => format!(
                "Write proposal.md, work through tasks.md and verification.md, and then run `ospec finalize {path}`."
            ),
        };
        context.success(&format!("Created {path}{steps}\n{next}"))
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Change(begin) => begin.create(context, false, |_| Ok(())),
            Self::Goal { begin, capability } => begin.create(context, true, |desk| {
                let mut config = Config::new(desk.now());
                config.apply(capability.into_configure(), desk.now()).map_err(Error::refused)?;
                Goal::start_loop(desk, &config)
            }),
        }
    }
}
