//! The commands that close a change or a goal: `verify`, `archive` and `finalize`.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Change, Error, Level, Project, Result, refuse};
use loopgate_core::text::{self, counted, listed};
use loopgate_goal::Goal;
use loopgate_goal::closing::{self, Force};

use crate::context::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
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

/// Lines that tell which of a goal's evidence is only reported. Damage is for the checks to name.
fn evidence_notes(change: &Change) -> String {
    let notes = Goal::rehearse(change).and_then(|goal| goal.evidence_notes());
    notes.unwrap_or_default().iter().map(|note| format!("\n{note}")).collect()
}

fn verify(context: &Context, change: &Change) -> Result<u8> {
    let checks = closing::checks(change)?;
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

fn archive(context: &Context, path: Option<&Utf8Path>, force: Option<&Force>) -> Result<u8> {
    if let Some(place) = resume(context, path)? {
        return context.success(&format!("Archived to {place}"));
    }
    let change = context.change(path)?;
    let notes = evidence_notes(&change);
    let place = closing::archive(&change, force)?;
    let how = if force.is_some() { " as incomplete" } else { "" };
    context.success(&format!("Archived{how} to {place}{notes}"))
}

impl Finalize {
    fn run(self, context: &Context) -> Result<u8> {
        let mut reason = self.reason.unwrap_or_default();
        if let Some(file) = &self.reason_file {
            reason = context.parse_input(file, |bytes| {
                text::decode(bytes).map(|it| it.replace("\r\n", "\n"))
            })?;
        }
        if self.force_archive && reason.trim().is_empty() {
            refuse!("the reason is empty; say why the change is archived unfinished");
        }
        let force =
            self.confirm_force_archive.map(|name| Force { name, reason: reason.trim().to_owned() });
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
                closing::require_ready(&change, repair)?;
                context.success(&format!("{} is ready for the archive", change.name()))
            }
            Self::Finalize(finalize) => finalize.run(context),
        }
    }
}
