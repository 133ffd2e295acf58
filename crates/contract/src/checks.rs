//! Whether the work under a declared contract may start, and whether it is done.

use loopgate_core::{Name, text};
use loopgate_plane::Plane;
use loopgate_process::Stop;
use loopgate_worktree::Repo;

use crate::event::Event;
use crate::{Active, Result, SuiteOptions, slots, suite};

const NO_SNAPSHOT: &str = "there is no commit to compare with: commit, then run `tp new` again";

/// The Definition of Ready, which holds if there are no blockers.
#[derive(Debug, Default)]
pub struct Readiness {
    /// What must change before work starts.
    pub blockers: Vec<String>,
    /// What had better.
    pub warnings: Vec<String>,
}

/// The Definition of Done, which holds if there are no errors.
#[derive(Debug, Default)]
pub struct Done {
    /// All that is wrong.
    pub errors: Vec<String>,
    /// Whether an earlier pass stood in for running the tests.
    pub cached: bool,
}

pub(crate) fn repo(plane: &Plane) -> Result<Repo> {
    Ok(Repo::discover(&plane.folder_of(plane.checkout()))?)
}

fn changed(plane: &Plane, active: &Active) -> Result<Vec<String>> {
    let mut paths = repo(plane)?.changed_since(active.snapshot)?;
    paths.retain(|path| !loopgate_plane::is_working_file(path));
    if active.contract.owed().is_some() {
        paths.retain(|path| !loopgate_plane::is_definition(path));
    }
    Ok(paths)
}

pub(crate) fn readiness(plane: &Plane, active: &Active) -> Result<Readiness> {
    let Active { contract, snapshot } = active;
    let builds = !contract.is_read_only();
    let blockers = [
        (contract.task().trim().is_empty(), "the task has no goal"),
        (builds && contract.scope().is_empty(), "there is no scope: give --scope or --read-only"),
        (builds && snapshot.is_none(), NO_SNAPSHOT),
        (builds && contract.tests().is_none(), "there is no test command: give --tests"),
    ];
    let blockers = blockers.iter().filter(|(holds, _)| *holds).map(|(_, why)| (*why).to_owned());
    let mut warnings = Vec::new();
    if contract.scope().as_slice().iter().any(|glob| glob.chars().all(|c| "*/.".contains(c))) {
        warnings.push("the scope takes in everything".to_owned());
    }
    let changed = if builds && snapshot.is_some() { changed(plane, active)? } else { Vec::new() };
    if !changed.is_empty() {
        warnings.push(format!("these changes will count as the task's: {}", text::listed(changed)));
    }
    Ok(Readiness { blockers: blockers.collect(), warnings })
}

/// Checks the Definition of Ready, and traces the result.
pub fn ready(plane: &Plane, slot: Option<&Name>) -> Result<Readiness> {
    let found = readiness(plane, &slots::chosen(&plane.view()?, plane.checkout(), slot)?.1)?;
    let Readiness { blockers, warnings } = &found;
    Event::Dor { ready: blockers.is_empty(), blockers, warnings }.record(plane)?;
    Ok(found)
}

/// Compares the diff with the scope, runs the tests, and traces the result.
pub fn done(
    plane: &Plane,
    slot: Option<&Name>,
    options: &SuiteOptions,
    stop: &Stop,
) -> Result<Done> {
    let (_, active) = slots::chosen(&plane.view()?, plane.checkout(), slot)?;
    let (contract, mut done) = (&active.contract, Done::default());
    if contract.coding.dod.require_clean_scope_diff != Some(false) {
        let objection = |path: &String| Some(format!("{path} {}", contract.objection(path)?));
        match active.snapshot {
            Some(_) => done.errors.extend(changed(plane, &active)?.iter().filter_map(objection)),
            None => done.errors.push(NO_SNAPSHOT.to_owned()),
        }
    }
    if let Some(tests) = contract.tests() {
        let suite = suite::run(plane, plane.checkout(), tests, options, stop, "dod")?;
        done.cached = suite.cached;
        if !suite.passed() {
            done.errors.push(format!("`{tests}` ended with {}\n{}", suite.returncode, suite.tail));
        }
    }
    Event::Dod { passed: done.errors.is_empty(), errors: &done.errors }.record(plane)?;
    Ok(done)
}
