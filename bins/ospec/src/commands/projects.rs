//! The commands on a whole project: `init`, `update`, `status` and `session`.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{NewProject, Project, Result};
use loopgate_core::{RelPath, text::listed};
use loopgate_goal::Outlook;

use super::setup;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a folder a project
    Init(Init),
    /// Add what a project lacks, and refresh the installed skill
    Update {
        /// The project [default: the current one]
        path: Option<Utf8PathBuf>,
    },
    /// Show a project's changes, and what to run next
    Status {
        /// The project [default: the current one]
        path: Option<Utf8PathBuf>,
    },
    /// Write the brief that an agent reads when it starts
    Session(Session),
}

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The folder [default: the current one]
    root: Option<Utf8PathBuf>,
    /// Keep changes under .ospec/ (nested, the default) or at the top (classic)
    #[arg(long, value_parser = ["nested", "classic"])]
    layout: Option<String>,
    /// The language in which documents are to be written
    #[arg(long, alias = "lang", value_parser = ["en-US", "zh-CN", "ja-JP", "ar"])]
    document_language: Option<String>,
    /// What the project is, for its overview
    #[arg(long)]
    summary: Option<String>,
    /// What it is made with, for its overview
    #[arg(long)]
    tech_stack: Option<String>,
    /// How it is built, for its overview
    #[arg(long)]
    architecture: Option<String>,
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Session {
    /// The project [default: the current one]
    path: Option<Utf8PathBuf>,
    /// Only print the brief; outside a project, print nothing
    #[arg(long)]
    print: bool,
    #[command(subcommand)]
    action: Option<SessionAction>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum SessionAction {
    /// Have Claude Code read the brief whenever a session starts
    Hook(setup::SessionHook),
}

fn wrote(files: &[RelPath]) -> String {
    if files.is_empty() {
        "Nothing was missing.".into()
    } else {
        format!("Wrote {}.", listed(files))
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Init(init) => init.run(context),
            Self::Update { path } => {
                let project = context.project(path.as_deref())?;
                let written = project.update(&setup::refresh(context, &project)?)?;
                context.success(&format!("{} is up to date. {}", project.root(), wrote(&written)))
            }
            Self::Status { path } => status(context, path.as_deref()),
            Self::Session(Session { action: Some(SessionAction::Hook(hook)), .. }) => {
                hook.run(context)
            }
            Self::Session(Session { path, print: true, .. }) => {
                match context.project(path.as_deref()) {
                    Ok(project) => context.prose(&format!(
                        "OSpec project {}\n\n{}",
                        project.root(),
                        Outlook::of(&project)?.brief
                    )),
                    // A host runs this in any folder, and would show a failure in every session.
                    Err(_) => Ok(0),
                }
            }
            Self::Session(Session { path, .. }) => {
                let project = context.project(path.as_deref())?;
                let mut transaction = project.begin()?;
                let brief = project.write_brief(&mut transaction)?;
                transaction.commit()?;
                context.success(&format!(
                    "The brief is in .ospec/session-brief.md and .json\n\n{brief}"
                ))
            }
        }
    }
}

impl Init {
    fn run(self, context: &Context) -> Result<u8> {
        let parts = [
            ("Summary", self.summary),
            ("Made with", self.tech_stack),
            ("Architecture", self.architecture),
        ];
        let new = NewProject {
            is_nested: self.layout.map(|layout| layout == "nested"),
            language: self.document_language,
            overview: parts.into_iter().filter_map(|(title, text)| Some((title, text?))).collect(),
        };
        let folder = context.here.join(self.root.unwrap_or_default());
        let (project, written) = Project::init(&folder, &new)?;
        context.success(&format!(
            "{} is an OSpec project. {}\n\nNext, in that folder:\n  \
             ospec setup claude    teach your agent to drive a goal (also codex, gemini)\n  \
             git add -A && git commit    a goal's loop needs a clean repository\n  \
             ospec goal NAME    or, for a small change, ospec change NAME",
            project.root(),
            wrote(&written)
        ))
    }
}

fn status(context: &Context, path: Option<&Utf8Path>) -> Result<u8> {
    let folder = Project::locate(&context.here, path)?;
    if !Project::is_at_or_above(&folder) {
        return context.prose(&format!(
            "Path: {folder}\nInitialized: no\n\nMake it a project with `ospec init`."
        ));
    }
    let project = Project::find(&folder)?;
    if let Some(folder) = project.unfinished_archive()? {
        context.warn(&format!(
            "the archive of {folder} was cut short; `ospec finalize` finishes it"
        ))?;
    }
    let layout = if project.is_nested() { "nested" } else { "classic" };
    let (root, mode, Outlook { brief, evidence }) =
        (project.root(), project.mode(), Outlook::of(&project)?);
    let of_goal =
        |(name, notes): &(_, Vec<_>)| format!("\nEvidence of {name}:\n- {}", notes.join("\n- "));
    let notes = String::from_iter(evidence.iter().map(of_goal));
    context.prose(&format!(
        "Path: {root}\nInitialized: yes\nLayout: {layout}\nMode: {mode}\n\n{brief}{notes}"
    ))
}
