//! `ospec loop configure` and `ospec loop allowlist`.

use std::num::{NonZeroU32, NonZeroU64};

use camino::Utf8PathBuf;
use loopgate_change::Result;
use loopgate_core::Timestamp;
use loopgate_goal::Goal;
use loopgate_harness::{
    AllowedCommand, CommandPolicy, Configure, ExecutionModel, Facts, HarnessMetadata,
    NATIVE_GOAL_VARIABLE, OrNone, ReviewGating, Support, Target,
};

use crate::context::Context;

mod allowlist;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Change the loop's limits, or report what the controller can do
    Configure(Box<Args>),
    /// Build the allowlist from the task graph, or empty it
    #[command(subcommand)]
    Allowlist(allowlist::Command),
}

/// What a controller says about its harness.
#[derive(clap::Args)]
pub(crate) struct CapabilityArgs {
    /// The harness: codex, gpt, claude, gemini, grok, opencode, cursor, copilot, shell or generic
    #[arg(long, value_name = "NAME")]
    target: Option<Target>,
    /// Who starts the agents; always controller
    #[arg(long = "execution-model", value_name = "MODEL")]
    _execution_model: Option<ExecutionModel>,
    /// Whether the harness's session goes on between commands
    #[arg(long, value_name = "BOOL", value_parser = switch)]
    harness_interactive: Option<bool>,
    /// Whether it starts subagents: supported, unknown or unsupported
    #[arg(long, value_name = "SUPPORT")]
    native_subagents: Option<Support>,
    /// Whether it has a goal loop of its own: supported, unknown or unsupported
    #[arg(long, value_name = "SUPPORT")]
    native_goal: Option<Support>,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct Args {
    /// The goal, or its project
    path: Option<Utf8PathBuf>,
    #[command(flatten)]
    capability: CapabilityArgs,
    /// What the harness reports for this session, such as its capacity; or none
    #[arg(long, value_name = "JSON")]
    native_harness_metadata: Option<OrNone<HarnessMetadata>>,
    /// How often the controller means to tick; only shown
    #[arg(long, value_name = "TIME", value_parser = filled)]
    interval: Option<String>,
    /// A command that verifies the goal; repeats, and replaces the stored list
    #[arg(long, value_name = "COMMAND", value_parser = filled)]
    test_command: Vec<String>,
    /// Stop after this many batches; or none
    #[arg(long, value_name = "N", value_parser = limit)]
    max_iterations: Option<OrNone<NonZeroU64>>,
    /// Stop at this time; or none
    #[arg(long, value_name = "TIME")]
    expires_at: Option<OrNone<Timestamp>>,
    /// Stop after this many tokens; or none
    #[arg(long, value_name = "N", value_parser = limit)]
    budget_tokens: Option<OrNone<NonZeroU64>>,
    /// Stop this many minutes after the first tick; or none
    #[arg(long, value_name = "N", value_parser = limit)]
    budget_minutes: Option<OrNone<NonZeroU64>>,
    /// A file or folder that tasks may touch; repeats, and replaces the stored list
    #[arg(long, value_name = "PATH", value_parser = filled)]
    allow_path: Vec<String>,
    /// A whole command that may run; repeats, and replaces the stored commands
    #[arg(long, value_name = "COMMAND", value_parser = filled)]
    allow_command: Vec<String>,
    /// The same as {"command", "argsPrefix", "cwd"}
    #[arg(long, value_name = "JSON")]
    allow_command_policy: Vec<CommandPolicy>,
    /// The most items in a batch
    #[arg(long, value_name = "N", value_parser = positive)]
    max_parallel: Option<NonZeroU32>,
    /// Why; or none
    #[arg(long, value_name = "TEXT")]
    max_parallel_reason: Option<OrNone<String>>,
    /// Stop after this many failures without progress
    #[arg(long, value_name = "N", value_parser = positive)]
    no_progress_limit: Option<NonZeroU32>,
    /// The repairs that a task gets without question
    #[arg(long, value_name = "N", value_parser = positive)]
    max_task_repair_rounds: Option<NonZeroU32>,
    /// The repairs that the final review gets without question
    #[arg(long, value_name = "N", value_parser = positive)]
    max_final_repair_rounds: Option<NonZeroU32>,
    /// Whether repairs go on past those limits while the findings change
    #[arg(long, value_name = "BOOL", value_parser = switch)]
    continue_while_progressing: Option<bool>,
    /// If they do not, pause after this many batches; 0 for never
    #[arg(long, value_name = "N")]
    review_every: Option<u32>,
    /// Whether prompts ask for a new context
    #[arg(long, value_name = "BOOL", value_parser = switch)]
    fresh_context: Option<bool>,
    /// The longest prompt
    #[arg(long, value_name = "N", value_parser = positive)]
    prompt_max_chars: Option<NonZeroU32>,
    /// A worker's deadline
    #[arg(long, value_name = "N", value_parser = positive)]
    implementation_max_runtime_minutes: Option<NonZeroU32>,
    /// A reviewer's deadline
    #[arg(long, value_name = "N", value_parser = positive)]
    review_max_runtime_minutes: Option<NonZeroU32>,
    /// A verifier's deadline
    #[arg(long, value_name = "N", value_parser = positive)]
    verification_max_runtime_minutes: Option<NonZeroU32>,
    /// How long a result may follow its evidence
    #[arg(long, value_name = "N", value_parser = positive)]
    evidence_result_grace_minutes: Option<NonZeroU32>,
    /// Whether a task waits for its prerequisites' reviews: strict or optimistic
    #[arg(long, value_name = "MODE")]
    review_gating: Option<ReviewGating>,
}

fn filled(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it must not be blank")
}

fn positive(text: &str) -> Result<NonZeroU32, &'static str> {
    text.trim().parse().map_err(|_| "give a whole number from 1 to 4294967295")
}

fn limit(text: &str) -> Result<OrNone<NonZeroU64>, &'static str> {
    text.parse().map_err(|_| "give a whole number above zero, or none")
}

fn switch(text: &str) -> Result<bool, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" => Ok(true),
        "0" | "false" | "no" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

/// A value that cannot be understood states nothing, as if the variable were not set.
fn variable<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Option<T> {
    parse(&std::env::var(name).ok()?.trim().to_ascii_lowercase()).ok()
}

impl CapabilityArgs {
    /// The change that these flags ask for, with the variables that stand in for them.
    pub(crate) fn into_configure(self) -> Configure {
        let facts = Facts {
            interactive: self.harness_interactive,
            native_subagents: self.native_subagents,
            native_goal: self.native_goal,
        };
        let variables = Facts {
            interactive: variable("OSPEC_HARNESS_INTERACTIVE", switch),
            native_subagents: variable("OSPEC_NATIVE_SUBAGENT_CAPABILITY", str::parse),
            native_goal: variable(NATIVE_GOAL_VARIABLE, str::parse),
        };
        Configure { target: self.target, facts, variables, ..Configure::default() }
    }
}

impl Args {
    fn into_configure(self) -> Configure {
        let lines = self.allow_command.into_iter().map(AllowedCommand::Line);
        let policies = self.allow_command_policy.into_iter().map(AllowedCommand::Policy);
        Configure {
            native_harness_metadata: self.native_harness_metadata,
            interval: self.interval,
            test_commands: self.test_command,
            max_iterations: self.max_iterations,
            expires_at: self.expires_at,
            budget_tokens: self.budget_tokens,
            budget_minutes: self.budget_minutes,
            allow_paths: self.allow_path,
            allow_commands: lines.chain(policies).collect(),
            max_parallel: self.max_parallel,
            max_parallel_reason: self.max_parallel_reason,
            no_progress_limit: self.no_progress_limit,
            max_task_repair_rounds: self.max_task_repair_rounds,
            max_final_repair_rounds: self.max_final_repair_rounds,
            continue_while_progressing: self.continue_while_progressing,
            review_every: self.review_every,
            fresh_context: self.fresh_context,
            prompt_max_chars: self.prompt_max_chars,
            implementation_max_runtime_minutes: self.implementation_max_runtime_minutes,
            review_max_runtime_minutes: self.review_max_runtime_minutes,
            verification_max_runtime_minutes: self.verification_max_runtime_minutes,
            evidence_result_grace_minutes: self.evidence_result_grace_minutes,
            review_gating: self.review_gating,
            ..self.capability.into_configure()
        }
    }

    fn run(self, context: &Context) -> Result<u8> {
        let mut goal = Goal::open(&context.change(self.path.as_deref())?)?;
        let config = goal.configure(self.into_configure())?;
        let (adapter, again) = (config.adapter(goal.now(), None), goal.command("loop configure"));
        goal.commit()?;
        for issue in config.allowlist.issues() {
            context.warn(&format!("an entry of the allowlist has no effect, because {issue}"))?;
        }
        if adapter.blocked {
            context.warn(&format!(
                "No work can be issued: {}. A controller reports its harness with `{again} \
                 --target <harness> --harness-interactive true --native-subagents supported`",
                adapter.reason()
            ))?;
        }
        context.success("The loop is configured")
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Configure(args) => args.run(context),
            Self::Allowlist(command) => command.run(context),
        }
    }
}
