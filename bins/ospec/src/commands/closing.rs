//! The commands that close a change or a goal: `verify`, `archive` and `finalize`.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Change, Check, Desk, Error, Forced, Level, Project, Result, refuse};
use loopgate_core::text::{self, counted, listed};
use loopgate_goal::Goal;

use crate::context::Context;

/// How often a change is judged afresh when its state is edited under the checks.
const ASSESSMENTS: usize = 3;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check a change's documents and evidence; this runs no tests
    Verify {
        /// The change [default: the active one]
        path: Option<Utf8PathBuf>,
    },
    /// Move a ready change to the archive
    Archive {
        /// The change [default: the active one]
        path: Option<Utf8PathBuf>,
        /// Only tell whether it is ready, and write nothing
        #[arg(long)]
        check: bool,
        /// With --check, also bring a goal's derived files up to date
        #[arg(long)]
        repair: bool,
    },
    /// Check a change and archive it
    Finalize(Finalize),
}

#[derive(clap::Args)]
pub(crate) struct Finalize {
    /// The change [default: the active one]
    path: Option<Utf8PathBuf>,
    /// Archive it as incomplete, although it is not ready
    #[arg(long, requires_all = ["confirm_force_archive", "why"])]
    force_archive: bool,
    /// The change's name, to confirm that
    #[arg(long, value_name = "NAME", requires = "force_archive")]
    confirm_force_archive: Option<String>,
    /// Why, for the record
    #[arg(long, group = "why", requires = "force_archive")]
    reason: Option<String>,
    /// A file that says why
    #[arg(long, group = "why", value_name = "FILE", requires = "force_archive")]
    reason_file: Option<Utf8PathBuf>,
}

fn is_goal(change: &Change) -> Result<bool> {
    change.rehearse()?.is_goal()
}

fn checks(change: &Change) -> Result<Vec<Check>> {
    if !is_goal(change)? {
        return change.rehearse()?.classic_checks();
    }
    // What is in the archive is history, and is never brought up to date.
    if change.is_active() {
        Goal::update(change, Goal::checks)
    } else {
        Goal::rehearse(change)?.checks()
    }
}

/// Opens a change, and says what keeps it out of the archive.
fn assess(change: &Change, is_dry: bool) -> Result<(Desk, Vec<String>)> {
    let is_dry = is_dry || !change.is_active();
    if is_goal(change)? {
        let mut goal = if is_dry { Goal::rehearse(change) } else { Goal::open(change) }?;
        let obstacles = goal.finalize_obstacles()?;
        return Ok((goal.into_desk(), obstacles));
    }
    let desk = if is_dry { change.rehearse() } else { change.open() }?;
    let obstacles = desk.classic_obstacles()?;
    Ok((desk, obstacles))
}

/// Lines that tell which of a goal's evidence is only reported. Damage is for the checks to name.
pub(super) fn evidence_notes(change: &Change) -> String {
    let notes = Goal::rehearse(change).and_then(|goal| goal.evidence_notes());
    notes.unwrap_or_default().iter().map(|note| format!("\n{note}")).collect()
}

fn not_ready(change: &Change, obstacles: &[String]) -> Error {
    Error::refused(format!(
        "{} is not ready for the archive:\n  - {}",
        change.name(),
        obstacles.join("\n  - ")
    ))
}

fn verify(context: &Context, change: &Change) -> Result<u8> {
    let checks = checks(change)?;
    let names =
        |level| Vec::from_iter(checks.iter().filter(|it| it.level == level).map(|it| &it.name));
    let (failed, warned) = (names(Level::Fail), names(Level::Warn));
    let lines = String::from_iter(checks.iter().map(|check| format!("{check}\n")));
    context.prose(&format!(
        "{lines}\nSummary: {} failed, {}",
        failed.len(),
        counted(warned.len(), "warning")
    ))?;
    if !failed.is_empty() {
        refuse!("{} fails these checks: {}", change.name(), listed(failed));
    }
    context.success(&format!("No check of {} fails{}", change.name(), evidence_notes(change)))
}

/// Finishes an archive that was cut short, if that is the change that `path` means.
fn resume(context: &Context, path: Option<&Utf8Path>) -> Result<Option<String>> {
    let named = context.here.join(path.unwrap_or(".".into()));
    let nearest = named.ancestors().find(|folder| folder.is_dir()).unwrap_or(&context.here);
    let project = Project::find(nearest)?;
    let Some(folder) = project.unfinished_archive()? else { return Ok(None) };
    let is_meant =
        named.ends_with(folder.file_name()) || named.is_dir() && !named.join("state.json").exists();
    match project.finish_archive() {
        Err(Error::Disturbed) => Ok(None),
        place => Ok(place?.filter(|_| is_meant).map(|place| place.to_string())),
    }
}

/// `force` is the name that the user confirmed, and their reason.
fn archive(
    context: &Context,
    path: Option<&Utf8Path>,
    force: Option<&(String, String)>,
) -> Result<u8> {
    if let Some(place) = resume(context, path)? {
        return context.success(&format!("Archived to {place}"));
    }
    let change = context.change(path)?;
    let notes = evidence_notes(&change);
    for _ in 0..ASSESSMENTS {
        let moved = match force {
            Some((name, reason)) => archive_by_force(&change, name, reason),
            None => match assess(&change, false)? {
                (desk, obstacles) if obstacles.is_empty() => desk.archive(None),
                (desk, obstacles) => desk.commit().and(Err(not_ready(&change, &obstacles))),
            },
        };
        if !matches!(moved, Err(Error::Disturbed)) {
            let how = if force.is_some() { " as incomplete" } else { "" };
            return context.success(&format!("Archived{how} to {}{notes}", moved?));
        }
    }
    Err(Error::Disturbed)
}

fn archive_by_force(change: &Change, name: &str, reason: &str) -> Result<Utf8PathBuf> {
    if name != change.name() {
        refuse!("--confirm-force-archive must be the change's name, which is {}", change.name());
    }
    // A change too damaged to be judged is just what a user may want to give up.
    let (desk, obstacles) = assess(change, false)
        .or_else(|error| change.open().map(|desk| (desk, vec![error.to_string()])))?;
    if obstacles.is_empty() {
        refuse!("{name} is ready, so run `ospec finalize` without --force-archive");
    }
    if desk.has_pending_action()? {
        let path = loopgate_papers::quote(change.path().as_str());
        refuse!(
            "the loop of {name} has an action pending; once its workers have ended, run `ospec loop recover {path} --force`"
        );
    }
    desk.archive(Some(Forced { reason: reason.to_owned(), obstacles }))
}

impl Finalize {
    fn run(self, context: &Context) -> Result<u8> {
        let mut reason = self.reason.unwrap_or_default();
        if let Some(file) = &self.reason_file {
            let unreadable = |cause| Error::refused(format!("cannot use {file}: {cause}"));
            reason =
                text::decode(&context.read_input(file)?).map_err(unreadable)?.replace("\r\n", "\n");
        }
        if self.force_archive && reason.trim().is_empty() {
            refuse!("the reason is empty; say why the change is archived unfinished");
        }
        let force = self.confirm_force_archive.map(|name| (name, reason.trim().to_owned()));
        archive(context, self.path.as_deref(), force.as_ref())
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::Verify { path } => verify(context, &context.change(path.as_deref())?),
            Self::Archive { path, check: false, .. } => archive(context, path.as_deref(), None),
            Self::Archive { path, repair, .. } => {
                let change = context.change(path.as_deref())?;
                let (desk, obstacles) = assess(&change, !repair)?;
                desk.commit()?;
                if !obstacles.is_empty() {
                    return Err(not_ready(&change, &obstacles));
                }
                context.success(&format!("{} is ready for the archive", change.name()))
            }
            Self::Finalize(finalize) => finalize.run(context),
        }
    }
}
