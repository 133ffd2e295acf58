//! Runs loop specs, and reports on them.

use camino::Utf8PathBuf;
use loopgate_core::{Millis, Name, Period, RelPath, RunId, Timestamp, loops_folder};
use loopgate_process::ProcessError;
use loopgate_store::{Store, StoreError, View, local};
use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::{BreakerReport, CheckResult, Level, LoopOutcome, Mode, RepairPlan, Shell, Spec};

const DEFAULT_MAX_RUNTIME: Millis = Millis::minutes(2);

/// Why a loop could not be run or reported on.
#[derive(Debug, thiserror::Error)]
pub enum LoopError {
    /// A person has paused it.
    #[error("the loop {id} is paused ({reason}); set `paused` to false in {state} to go on")]
    Paused {
        /// The loop.
        id: Name,
        /// The reason that they gave.
        reason: String,
        /// The file that says so.
        state: RelPath,
    },
    /// It has never been run.
    #[error("the loop {0} has no runs yet")]
    NeverRun(Name),
    /// It was told to stop, and recorded nothing.
    #[error("the run was interrupted")]
    Interrupted,
    /// A check could not be started.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// A file could not be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The record of one run of a loop.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoopRun {
    version: u32,
    run_id: RunId,
    /// The loop.
    pub loop_id: Name,
    goal: String,
    level: Level,
    mode: Mode,
    spec_path: String,
    started_at: Timestamp,
    finished_at: Timestamp,
    duration_ms: Millis,
    /// How it went.
    pub outcome: LoopOutcome,
    failure_signature: Option<String>,
    /// What the breaker made of it.
    pub breaker: BreakerReport,
    /// Why some checks were not started.
    pub runtime_error: Option<String>,
    /// The checks that were run.
    pub checks: Vec<CheckResult>,
    /// Where this record is kept.
    pub run_path: RelPath,
}

/// A spec that was found valid, with a state that can be read.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verified {
    /// The spec's file.
    pub config: String,
    /// The loop.
    pub loop_id: Name,
    level: Level,
    mode: Mode,
    /// How many checks it has.
    pub checks: usize,
    state_ok: bool,
    latest_run: Option<RunId>,
    latest_outcome: Option<LoopOutcome>,
}

/// Where a loop stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoopStatus {
    /// The loop.
    pub loop_id: Name,
    goal: String,
    level: Level,
    mode: Mode,
    /// Whether a person has paused it.
    pub paused: bool,
    /// How often it has run.
    pub runs: u64,
    /// How the latest run went.
    pub last_outcome: Option<LoopOutcome>,
    /// The failures since the last success.
    pub consecutive_failures: u32,
    /// The record of the latest run.
    pub latest_run: Option<RelPath>,
}

/// The loops of one workspace. A `config` is the path of a spec, from the workspace's root.
#[derive(Clone)]
pub struct Loops {
    root: Utf8PathBuf,
    store: Store,
}

fn state_path(id: &Name) -> RelPath {
    loops_folder().join(id).json("state")
}

fn read_state(view: &View, id: &Name) -> Result<State, StoreError> {
    Ok(view.get(&state_path(id))?.unwrap_or_default())
}

impl Loops {
    /// The loops whose specs lie under `root`, and whose state is in `store`.
    pub fn new(root: Utf8PathBuf, store: Store) -> Self {
        Self { root, store }
    }

    fn load(&self, config: &str) -> Result<(Spec, State), StoreError> {
        let spec: Spec = local::read_settings(&self.root.join(config), Spec::KEYS)?;
        let state = read_state(&self.store.view(&loops_folder().join(&spec.id))?, &spec.id)?;
        Ok((spec, state))
    }

    /// Runs a spec's checks in `shell`, whose time limit is for all of them together.
    pub fn run(&self, config: &str, shell: &Shell) -> Result<LoopRun, LoopError> {
        let (spec, state) = self.load(config)?;
        if state.paused {
            let reason = state.pause_reason.unwrap_or_else(|| "no reason given".to_owned());
            return Err(LoopError::Paused { state: state_path(&spec.id), id: spec.id, reason });
        }
        let started_at = self.store.now();
        let (checks, runtime_error) = self.run_checks(&spec, shell)?;
        let failures: Vec<_> =
            checks.iter().filter(|c| !c.ok).map(CheckResult::signature).collect();
        let signature = (runtime_error.as_ref().map(|error| format!("runtime:{error}")))
            .or_else(|| (!failures.is_empty()).then(|| failures.join("|")));

        let home = loops_folder().join(&spec.id);
        let mut transaction = self.store.begin(&home)?;
        let finished_at = transaction.now();
        let (run_id, run_path) = transaction.first_free(started_at, |at| {
            let id = RunId::of_loop(at, &spec.id);
            (id.clone(), home.join("runs").json(id))
        })?;
        let mut state = read_state(&transaction, &spec.id)?;
        let (outcome, breaker) =
            state.record(&spec, (&run_id, &run_path), signature.clone(), finished_at);
        let run = LoopRun {
            version: 1,
            run_id,
            loop_id: spec.id,
            goal: spec.goal,
            level: spec.level,
            mode: spec.mode,
            spec_path: config.to_owned(),
            started_at,
            finished_at,
            duration_ms: finished_at.since(started_at),
            outcome,
            failure_signature: signature,
            breaker,
            runtime_error,
            checks,
            run_path,
        };
        transaction.put(run.run_path.clone(), &run);
        transaction.put(state_path(&run.loop_id), &state);
        transaction.commit()?;
        Ok(run)
    }

    fn run_checks(
        &self,
        spec: &Spec,
        shell: &Shell,
    ) -> Result<(Vec<CheckResult>, Option<String>), LoopError> {
        let budget =
            spec.max_runtime_ms.map_or(DEFAULT_MAX_RUNTIME, Period::get).min(shell.timeout);
        let started = std::time::Instant::now();
        let mut results = Vec::new();
        for check in &spec.checks {
            let spent = Millis::from(started.elapsed());
            if spent > budget {
                return Ok((
                    results,
                    Some(format!("the loop's {budget} ran out before the check {}", check.id)),
                ));
            }
            let shell = Shell { timeout: Millis(shell.timeout.0 - spent.0), ..shell.clone() };
            results.push(check.run(&shell, &self.store)?);
            if shell.stop.is_requested() {
                return Err(LoopError::Interrupted);
            }
        }
        Ok((results, None))
    }

    /// Checks that a spec and its state can be used.
    pub fn verify(&self, config: &str) -> Result<Verified, LoopError> {
        let (spec, state) = self.load(config)?;
        Ok(Verified {
            config: config.to_owned(),
            loop_id: spec.id,
            level: spec.level,
            mode: spec.mode,
            checks: spec.checks.len(),
            state_ok: true,
            latest_run: state.last_run_id,
            latest_outcome: state.last_outcome,
        })
    }

    /// Where a spec's loop stands.
    pub fn status(&self, config: &str) -> Result<LoopStatus, LoopError> {
        let (spec, state) = self.load(config)?;
        Ok(LoopStatus {
            loop_id: spec.id,
            goal: spec.goal,
            level: spec.level,
            mode: spec.mode,
            paused: state.paused,
            runs: state.runs,
            last_outcome: state.last_outcome,
            consecutive_failures: state.streak.consecutive_failures,
            latest_run: state.last_run_path,
        })
    }

    /// The findings of a loop's latest run.
    pub fn repair_plan(&self, id: &Name) -> Result<RepairPlan, LoopError> {
        let home = loops_folder().join(id);
        let view = self.store.view(&home)?;
        let runs = home.join("runs");
        let latest = view.names(&runs)?.pop().map(|name| view.get(&runs.json(name))).transpose()?;
        let run = latest.flatten().ok_or_else(|| LoopError::NeverRun(id.clone()))?;
        Ok(RepairPlan::after(run, self.store.now()))
    }
}
