use loopgate_cli::{Text, Tone};
use loopgate_core::Name;
use loopgate_core::text::{counted, listed};
use loopgate_project::{Intake, Plan, Projects, Request, Status, TypeChoice};

use crate::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Draft a project's spec and first backlog from a brief
    #[command(name = "project-intake")]
    Intake(IntakeFlags),
    /// Write the configs and the backlog that a project's latest intake calls for
    #[command(name = "project-plan")]
    Plan {
        #[command(flatten)]
        which: WhichProject,
        /// Plan again if it has a config; what is replaced is kept
        #[arg(long)]
        force: bool,
    },
    /// Add up a project's queues, and say what needs attention
    #[command(name = "project-status")]
    Status(WhichProject),
}

#[derive(clap::Args)]
pub(crate) struct WhichProject {
    /// The project's name
    #[arg(long, visible_alias = "name", value_name = "NAME")]
    project: Name,
}

#[derive(clap::Args)]
pub(crate) struct IntakeFlags {
    /// The project's name
    #[arg(long, visible_alias = "project", value_name = "NAME")]
    name: Name,
    /// What the project is about
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    brief: String,
    /// web_app, code_project, research, content, ops, qa, knowledge_base, infra_audit or
    /// assistant_workflow; with auto, the brief decides
    #[arg(long = "type", value_name = "TYPE", default_value = "auto")]
    kind: TypeChoice,
    /// Its queue [default: NAME-dev for code, otherwise NAME-tasks]
    #[arg(long, value_name = "NAME")]
    queue: Option<Name>,
    /// What it is to achieve
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,
    /// A command that proves the work; a code queue runs it after each task (repeatable)
    #[arg(long = "check", value_name = "CMD")]
    checks: Vec<String>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let (projects, output) = (Projects::new(&context.workspace), context.output);
        match self {
            Self::Intake(IntakeFlags { name, brief, kind, queue, goal, checks }) => {
                let request = Request { name, brief, kind, queue, goal, checks };
                output.print(&projects.intake(request)?, describe_intake)?;
            }
            Self::Plan { which, force } => {
                output.print(&projects.plan(&which.project, force)?, describe_plan)?;
            }
            Self::Status(which) => {
                output.print(&projects.status(&which.project)?, describe_status)?
            }
        }
        Ok(0)
    }
}

fn describe_intake(text: &mut Text, intake: &Intake) {
    text.field("project", format_args!("{} ({})", intake.project, intake.kind))
        .field("queue", format_args!("{} ({})", intake.queue.queue, intake.queue.kind))
        .field("backlog", counted(intake.backlog_count, "item"))
        .field("spec", &intake.latest_intake_file)
        .field("plan", &intake.plan_file);
    for assumption in intake.assumptions() {
        text.field("assumed", assumption);
    }
    text.field("next", format_args!("loop-engineering project-plan --project {}", intake.project));
}

fn describe_plan(text: &mut Text, plan: &Plan) {
    text.field("project", format_args!("{} ({})", plan.project, plan.kind))
        .field("config", &plan.project_config);
    for config in &plan.queue_configs {
        text.field("queue", config);
    }
    let items = counted(plan.backlog_count, "item");
    text.field("backlog", format_args!("{} ({items})", plan.backlog_file))
        .field("plan", &plan.plan_file);
    for file in &plan.kept_files {
        text.field("kept", file);
    }
    for warning in &plan.warnings {
        text.add(Tone::Warning, "warning   ").line(warning);
    }
    for command in &plan.next_commands {
        text.field("next", command);
    }
}

fn describe_status(text: &mut Text, status: &Status) {
    text.field("project", format_args!("{} ({})", status.project, status.kind));
    status.goal.as_ref().map(|goal| text.field("goal", goal.to_text()));
    text.field("state", status.project_completion)
        .field("queues", listed(status.queues.iter().map(|queue| &queue.entry.queue)))
        .field("tasks", &status.totals);
    if let Some(backlog) = &status.backlog {
        text.field(
            "backlog",
            format_args!("{} ({})", backlog.file, counted(backlog.count, "item")),
        );
    }
    for drift in &status.consistency.drift {
        text.field("drift", drift);
    }
    for damage in &status.damage {
        text.add(Tone::Bad, "damage    ").line(damage);
    }
    if !status.needs_attention.is_empty() {
        text.add(Tone::Warning, "attention ").line(listed(&status.needs_attention));
    }
    for action in &status.next_actions {
        text.field("next", action);
    }
}
