//! The actions of `ospec execute` that record evidence.

use camino::Utf8PathBuf;
use loopgate_change::{Error, Result, refuse};
use loopgate_core::Period;
use loopgate_goal::Goal;
use loopgate_goal::proofs::{
    self, Answer, Attempt, Choice, DebugNote, DebugPhase, DebugStatus, Execution, LoopClaim,
    Outcome, Question, RequirementKind, Stage, TddPhase, TddRun, VerificationStatus,
};
use loopgate_process::Stop;

use crate::context::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Check that the design or the plan is ready
    Preflight {
        /// The goal's folder
        path: Option<Utf8PathBuf>,
        /// design or plan [default: design until it has passed]
        #[arg(long)]
        stage: Option<Stage>,
        /// Record a new pass, even if the last one still holds
        #[arg(long)]
        force: bool,
    },
    /// Record whether workers may start in this checkout
    Workspace {
        /// The goal's folder
        path: Option<Utf8PathBuf>,
    },
    /// Run the verification, or record how it went
    Verify(Box<Verify>),
    /// Name a verification that the goal needs
    RequireVerification(Require),
    /// Ask the user a question, or record the answer
    Decision(Box<Decide>),
    /// Record a red, green or refactor run of a test
    Tdd(Tdd),
    /// Record a step of debugging
    Debug(Debugging),
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The goal's folder
    path: Option<Utf8PathBuf>,
    /// The command [with --execute, default: the pending action's, or the test commands]
    #[arg(long, required_unless_present = "execute")]
    command: Option<String>,
    /// Run the command, and record its real result
    #[arg(long, conflicts_with_all = ["status", "exit_code", "timed_out", "signal", "infra_failure"])]
    execute: bool,
    /// With --execute, run every task's verification commands too
    #[arg(long, requires = "execute")]
    with_tasks: bool,
    /// The time limit for --execute, such as 10m [default: the loop's limit for verification]
    #[arg(long, requires = "execute")]
    timeout: Option<Period>,
    /// PASSED, FAILED, BLOCKED or SKIPPED
    #[arg(long, default_value = "PASSED")]
    status: VerificationStatus,
    /// The command's exit code
    #[arg(long, allow_negative_numbers = true)]
    exit_code: Option<i64>,
    /// The command ran out of time
    #[arg(long)]
    timed_out: bool,
    /// The signal that ended the command
    #[arg(long)]
    signal: Option<String>,
    /// The harness failed, not the command
    #[arg(long)]
    infra_failure: bool,
    /// What was seen
    #[arg(long)]
    summary: Option<String>,
    /// A requirement that a pass meets; may be repeated
    #[arg(long, value_name = "ID")]
    satisfies: Vec<String>,
    /// The pending verification action
    #[arg(long, requires_all = ["action_item", "executor"])]
    loop_action: Option<String>,
    /// Its item
    #[arg(long, requires = "loop_action")]
    action_item: Option<String>,
    /// The child that claimed the item
    #[arg(long, requires = "loop_action")]
    executor: Option<String>,
}

#[derive(clap::Args)]
struct Need {
    /// The goal waits for it (the default)
    #[arg(long, overrides_with = "optional")]
    required: bool,
    /// The goal can finish without it
    #[arg(long)]
    optional: bool,
}

#[derive(clap::Args)]
pub(crate) struct Require {
    /// The goal's folder
    path: Option<Utf8PathBuf>,
    /// Its id, for `verify --satisfies`
    #[arg(long)]
    id: String,
    /// What must be shown
    #[arg(long)]
    description: String,
    /// browser, e2e, test, lint, build, manual or other
    #[arg(long, default_value = "other")]
    kind: RequirementKind,
    #[command(flatten)]
    need: Need,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer").requires("answered_by"))]
pub(crate) struct Decide {
    /// The folder of the goal or the change
    path: Option<Utf8PathBuf>,
    /// The decision's id
    #[arg(long)]
    id: String,
    /// What the user is asked
    #[arg(long, required_unless_present = "answer")]
    question: Option<String>,
    /// An option; give two or more
    #[arg(long, value_name = "ID:LABEL[:DESCRIPTION]", requires = "question")]
    option: Vec<Choice>,
    /// The option that you would take
    #[arg(long, value_name = "ID", requires = "question")]
    recommended: Option<String>,
    #[command(flatten)]
    need: Need,
    /// The option that the user chose
    #[arg(long, value_name = "ID", group = "answer")]
    select: Option<String>,
    /// The user chose none
    #[arg(long, group = "answer")]
    skip: bool,
    /// Who answered; only the user may
    #[arg(long, value_parser = ["user"])]
    answered_by: Option<String>,
    /// The reasons
    #[arg(long)]
    summary: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Tdd {
    /// The goal's folder
    path: Option<Utf8PathBuf>,
    /// red, green or refactor
    #[arg(long)]
    phase: TddPhase,
    /// The command that ran the test
    #[arg(long)]
    command: Option<String>,
    /// PASSED, FAILED, BLOCKED or SKIPPED [default: FAILED for red, otherwise PASSED]
    #[arg(long)]
    status: Option<VerificationStatus>,
    /// The command's exit code
    #[arg(long, allow_negative_numbers = true)]
    exit_code: Option<i64>,
    /// The test's name
    #[arg(long)]
    test: Option<String>,
    /// What was seen
    #[arg(long)]
    summary: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Debugging {
    /// The goal's folder
    path: Option<Utf8PathBuf>,
    /// reproduce, isolate, hypothesize, fix or verify
    #[arg(long)]
    phase: Option<DebugPhase>,
    /// What goes wrong
    #[arg(long)]
    symptom: Option<String>,
    /// What might cause it
    #[arg(long)]
    hypothesis: Option<String>,
    /// What does cause it
    #[arg(long)]
    root_cause: Option<String>,
    /// The command that shows it
    #[arg(long)]
    command: Option<String>,
    /// CONFIRMED, FIXED, BLOCKED or SKIPPED
    #[arg(long, default_value = "CONFIRMED")]
    status: DebugStatus,
    /// What was seen
    #[arg(long)]
    summary: Option<String>,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Preflight { path, stage, force } => {
                let change = context.change(path.as_deref())?;
                let passed = Goal::update(&change, |goal| goal.preflight(stage, force))?;
                let verdict = if passed.is_reused { "still holds" } else { "passed" };
                context.success(&format!(
                    "The {} preflight {verdict}: {}",
                    passed.stage, passed.review
                ))
            }
            Self::Workspace { path } => {
                let change = context.change(path.as_deref())?;
                context.prose(&Goal::update(&change, Goal::inspect_workspace)?.report())
            }
            Self::Verify(args) => args.run(context),
            Self::RequireVerification(Require { path, id, description, kind, need }) => {
                let add = |goal: &mut Goal| {
                    goal.require_verification(&id, kind, &description, !need.optional)
                };
                Goal::update(&context.change(path.as_deref())?, add)?;
                context.success(&format!("Recorded the requirement {id}"))
            }
            Self::Decision(args) => args.run(context),
            Self::Tdd(Tdd { path, phase, command, status, exit_code, test, summary }) => {
                let change = context.change(path.as_deref())?;
                let status = status.unwrap_or(phase.usual_status());
                let run = TddRun { phase, command, status, exit_code, test_name: test, summary };
                context.success(&format!(
                    "Recorded {}",
                    Goal::update(&change, |goal| goal.record_tdd(&run))?
                ))
            }
            Self::Debug(Debugging {
                path,
                phase,
                symptom,
                hypothesis,
                root_cause,
                command,
                status,
                summary,
            }) => {
                let change = context.change(path.as_deref())?;
                let note =
                    DebugNote { phase, symptom, hypothesis, root_cause, command, status, summary };
                context.success(&format!(
                    "Recorded {}",
                    Goal::update(&change, |goal| goal.record_debug(&note))?
                ))
            }
        }
    }
}

impl Verify {
    fn run(self, context: &Context) -> Result<u8> {
        let change = context.change(self.path.as_deref())?;
        let claim = self.loop_action.zip(self.action_item).zip(self.executor);
        let attempt = Attempt {
            command: self.command.unwrap_or_default(),
            summary: self.summary,
            satisfies: self.satisfies,
            claim: claim.map(|((action_id, item_id), executor_id)| LoopClaim {
                action_id,
                item_id,
                executor_id,
            }),
        };
        let record = if self.execute {
            let stop = Stop::on_signals().map_err(Error::refused)?;
            let timeout = self.timeout.map(Period::get);
            Goal::execute_verification(
                &change,
                Execution { attempt, with_tasks: self.with_tasks, timeout, stop },
            )?
        } else {
            let outcome = Outcome {
                exit_code: self.exit_code,
                timed_out: self.timed_out.then_some(true),
                signal: self.signal,
                infra_failure: self.infra_failure.then_some(true),
                ..Outcome::default()
            };
            Goal::update(&change, |goal| goal.report_verification(attempt, self.status, outcome))?
        };
        context.prose(&record.report())?;
        if self.execute && record.status != VerificationStatus::Passed {
            refuse!("the command failed, and that is recorded as {}", record.id);
        }
        context.success(&format!("Recorded {}", record.id))
    }
}

impl Decide {
    fn run(self, context: &Context) -> Result<u8> {
        let change = context.change(self.path.as_deref())?;
        let question = self.question.map(|text| Question {
            text,
            options: self.option,
            recommended: self.recommended,
            is_required: !self.need.optional,
        });
        let answer = self.select.map(Answer::Select).or(self.skip.then_some(Answer::Skip));
        let mut desk = change.open()?;
        let decision = proofs::decide(&mut desk, &self.id, question, answer, self.summary)?;
        desk.commit()?;
        context.prose(&decision.report())?;
        context.success(&format!("Recorded the decision {}", self.id))
    }
}
