//! Judging a change or a goal for the archive, and moving it there.

use camino::Utf8PathBuf;
use loopgate_change::{Change, Check, Desk, Error, Forced, Result, refuse};
use loopgate_core::json::Unknown;
use loopgate_papers::quote;

use crate::proofs::decision_obstacle;
use crate::{Goal, files};

/// How often a change is judged afresh when its state is edited under the checks.
const ASSESSMENTS: usize = 3;

/// A user's order to archive a change that is not ready.
pub struct Force {
    /// The name that they confirmed.
    pub name: String,
    /// Why.
    pub reason: String,
}

fn is_goal(change: &Change) -> Result<bool> {
    change.rehearse()?.is_goal()
}

/// The checks of `ospec verify`.
pub fn checks(change: &Change) -> Result<Vec<Check>> {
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
    let mut obstacles = desk.classic_obstacles()?;
    obstacles.extend(decision_obstacle(&desk)?);
    Ok((desk, obstacles))
}

fn not_ready(change: &Change, obstacles: &[String]) -> Error {
    Error::refused(format!(
        "{} is not ready for the archive:\n  - {}",
        change.name(),
        obstacles.join("\n  - ")
    ))
}

/// Refuses a change that is not ready. With `repair`, a goal's derived files are brought up to date.
pub fn require_ready(change: &Change, repair: bool) -> Result<()> {
    let (desk, obstacles) = assess(change, !repair)?;
    desk.commit()?;
    if obstacles.is_empty() { Ok(()) } else { Err(not_ready(change, &obstacles)) }
}

/// Moves a change that is ready, or is forced, to the archive, and tells where.
pub fn archive(change: &Change, force: Option<&Force>) -> Result<Utf8PathBuf> {
    for _ in 0..ASSESSMENTS {
        let moved = match force {
            Some(force) => archive_by_force(change, force),
            None => match assess(change, false)? {
                (desk, obstacles) if obstacles.is_empty() => desk.archive(None),
                (desk, obstacles) => desk.commit().and(Err(not_ready(change, &obstacles))),
            },
        };
        if !matches!(moved, Err(Error::Disturbed)) {
            return moved;
        }
    }
    Err(Error::Disturbed)
}

fn archive_by_force(change: &Change, Force { name, reason }: &Force) -> Result<Utf8PathBuf> {
    if name != change.name() {
        refuse!("--confirm-force-archive must be the change's name, which is {}", change.name());
    }
    // A change too damaged to be judged is just what a user may want to give up.
    let (desk, obstacles) = assess(change, false)
        .or_else(|error| change.open().map(|desk| (desk, vec![error.to_string()])))?;
    if obstacles.is_empty() {
        refuse!("{name} is ready, so run `ospec finalize` without --force-archive");
    }
    if has_pending_action(&desk)? {
        let path = quote(change.path().as_str());
        refuse!(
            "the loop of {name} has an action pending; once its workers have ended, run `ospec loop recover {path} --force`"
        );
    }
    desk.archive(Some(Forced { reason: reason.clone(), obstacles }))
}

/// Whether its loop waits for a batch, whose workers may still be writing in its folder.
fn has_pending_action(desk: &Desk) -> Result<bool> {
    let state: Unknown = desk.read(files::STATE)?.unwrap_or_default();
    Ok(!matches!(state.get::<Option<Unknown>>("pendingControllerAction"), Ok(None | Some(None))))
}
