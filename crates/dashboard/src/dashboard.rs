//! Looks at a workspace, and remembers its tasks from one look to the next.

use std::collections::BTreeMap;

use camino::Utf8Path;
use loopgate_core::{Name, Timestamp, loops_folder};
use loopgate_plane::Home;
use loopgate_runner::{RunnerError, Workspace};

use crate::actions::{self, ActionRow};
use crate::ledger::{self, Ledger};
use crate::projects::{self, Project};
use crate::queues::{self, QueueSurvey};
use crate::reading::{Reading, Warning};
use crate::redact::Redactor;
use crate::shelf::Shelves;
use crate::todos::{self, ControlPlane};
use crate::{Goal, Need, Run, Running, goals, loops, runs};

/// The folders beside the queues and loops that are neither.
const RESERVED: [&str; 4] =
    ["action-reservations", "control-plane", "execution-ledger", "projects"];

/// What a dashboard needs besides its workspace.
#[derive(Default)]
pub struct Options {
    /// Where taskplane keeps its projects.
    pub home: Option<Home>,
}

/// A workspace that can be looked at, and not changed.
pub struct Dashboard {
    pub(crate) workspace: Workspace,
    options: Options,
    shelves: BTreeMap<Name, Shelves>,
}

/// A workspace at one time.
pub struct Survey<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) now: Timestamp,
    pub(crate) queues: Vec<QueueSurvey<'a>>,
    pub(crate) plane: ControlPlane,
    pub(crate) actions: Vec<ActionRow>,
    pub(crate) ledger: Ledger,
    pub(crate) projects: Vec<Project>,
    pub(crate) goals: Vec<Goal>,
    pub(crate) runs: Vec<Run>,
    /// Oldest first.
    pub(crate) needs: Vec<Need>,
    pub(crate) running: Vec<Running>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) redactor: Redactor,
}

impl Dashboard {
    /// The dashboard of the workspace at `root`.
    pub fn open(root: &Utf8Path, options: Options) -> Result<Self, RunnerError> {
        Ok(Self::of(Workspace::open(root, None)?, options))
    }

    /// The dashboard of a workspace whose records may be in any store.
    pub fn of(workspace: Workspace, options: Options) -> Self {
        let store = workspace.store().clone().read_only();
        Self { workspace: workspace.with_store(store), options, shelves: BTreeMap::new() }
    }

    /// Looks at everything, and judges leases and ages as at `now`, or else as at present.
    pub fn survey(&mut self, now: Option<Timestamp>) -> Survey<'_> {
        let workspace = &self.workspace;
        let now = now.unwrap_or_else(|| workspace.store().now());
        let (needs, running, warnings, secrets) = Default::default();
        let mut reading = Reading { workspace, now, needs, running, warnings, secrets };

        let mut earlier = std::mem::take(&mut self.shelves);
        let view = reading.view(&loops_folder());
        let folders = view.map(|view| reading.folders(&view, &loops_folder())).unwrap_or_default();
        let names = folders.iter().filter(|name| !RESERVED.contains(&name.as_str()));
        for name in names.filter_map(|name| name.parse::<Name>().ok()) {
            loops::survey(&mut reading, &name);
            if queues::exists(workspace, &name) {
                let shelves = earlier.remove(&name).unwrap_or_default();
                self.shelves.insert(name, shelves);
            }
        }
        let queues = (self.shelves.iter_mut())
            .filter_map(|(name, shelves)| queues::survey(&mut reading, name, shelves))
            .collect();
        let plane = todos::survey(&mut reading);
        let (actions, ledger) = (actions::survey(&mut reading), ledger::survey(&mut reading));
        let projects = projects::survey(&mut reading);
        let goals = goals::survey(workspace.root(), now);
        let runs = runs::survey(workspace.root(), self.options.home.as_ref(), now);

        let Reading { mut needs, mut running, mut warnings, secrets, .. } = reading;
        needs.extend(goals.needs.into_iter().chain(runs.needs));
        needs.sort_by_key(|need| (need.since.is_none(), need.since));
        running.extend(goals.running.into_iter().chain(runs.running));
        let unread = |message| Warning { code: "malformed_artifact", artifact: None, message };
        warnings.extend(goals.warnings.into_iter().chain(runs.warnings).map(unread));
        let (goals, runs, redactor) = (goals.found, runs.found, Redactor::new(secrets));
        Survey {
            workspace,
            now,
            queues,
            plane,
            actions,
            ledger,
            projects,
            goals,
            runs,
            needs,
            running,
            warnings,
            redactor,
        }
    }
}
