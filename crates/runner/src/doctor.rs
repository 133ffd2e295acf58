//! Looks over a whole workspace, and changes nothing.

use std::fmt::{self, Display};

use camino::Utf8PathBuf;
use loopgate_agent::Host;
use loopgate_check::LoopOutcome;
use loopgate_core::text::{counted, listed};
use loopgate_core::{Millis, RelPath, Timestamp, loops_folder, parallel};
use loopgate_process::{Command, Stop};
use loopgate_queue::{Folder, Queue};
use serde::{Deserialize, Serialize};

use crate::cadence::state_path;
use crate::worker::find;
use crate::workspace::{configs_folder, queue_configs_folder};
use crate::{Result, Summary, Workspace};

const SUMMARIZED_RUNS: usize = 20;
/// Keys that a config may hold although no rule reads them.
const REMARKS: [&str; 2] = ["description", "$schema"];

loopgate_core::words! {
    enum Level {
        Warn = "warn",
        Fail = "fail",
    }
}

/// One thing that the doctor looked at.
#[derive(Clone, Debug, Serialize)]
pub struct DoctorCheck {
    /// What it was.
    pub id: String,
    level: Level,
    /// Whether it is in order.
    pub ok: bool,
    /// What was found.
    pub detail: Detail,
}

/// What a check found.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Detail {
    /// A sentence.
    Text(String),
    /// The age of a scheduler's last tick.
    Heartbeat(Heartbeat),
}

loopgate_core::words! {
    enum Pulse {
        Healthy = "scheduler_healthy",
        Missing = "scheduler_missing",
    }
}

/// When the scheduler last looked at a queue that has work for it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    code: Pulse,
    queued: usize,
    state: RelPath,
    generated_at: Option<Timestamp>,
    age_ms: Option<Millis>,
    heartbeat_max_age_ms: Millis,
}

impl Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Heartbeat(Heartbeat { code, queued, age_ms, heartbeat_max_age_ms, .. }) => {
                write!(f, "{code}: {} queued, and ", counted(*queued, "task"))?;
                match age_ms {
                    Some(age) => {
                        write!(f, "the last tick was {age} ago (limit {heartbeat_max_age_ms})")
                    }
                    None => f.write_str("`queue-scheduler-tick` has never run"),
                }
            }
        }
    }
}

impl DoctorCheck {
    /// Whether it makes the workspace unfit, and is not merely a warning.
    pub fn is_failure(&self) -> bool {
        !self.ok && self.level == Level::Fail
    }
}

/// The health of a workspace.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    version: u32,
    root: Utf8PathBuf,
    generated_at: Timestamp,
    /// Whether there is no failure.
    pub ok: bool,
    /// How many checks failed.
    pub fail_count: usize,
    /// How many gave a warning.
    pub warn_count: usize,
    /// Every check.
    pub checks: Vec<DoctorCheck>,
    summaries: Vec<Summary>,
}

#[derive(Default)]
struct Checks(Vec<DoctorCheck>);

impl Checks {
    fn add(&mut self, id: impl Into<String>, level: Level, ok: bool, detail: impl Display) {
        self.0.push(DoctorCheck {
            id: id.into(),
            level,
            ok,
            detail: Detail::Text(detail.to_string()),
        });
    }

    fn warn(&mut self, id: String, detail: impl Display) {
        self.add(id, Level::Warn, false, detail);
    }
}

impl Workspace {
    /// Checks every config, every loop's state, every task file, and the agents.
    pub fn doctor(&self) -> Result<Diagnosis> {
        let mut checks = Checks::default();
        checks.add("root-exists", Level::Fail, self.root().is_dir(), self.root());
        for (id, folder) in [("configs-dir", configs_folder()), ("runtime-dir", loops_folder())] {
            checks.add(id, Level::Warn, self.path(&folder).is_dir(), folder);
        }
        let (specs, queues) =
            (self.configs(&configs_folder())?, self.configs(&queue_configs_folder())?);
        checks.add(
            "loop-configs-found",
            Level::Warn,
            !specs.is_empty(),
            counted(specs.len(), "loop spec"),
        );
        specs.iter().for_each(|spec| self.examine_loop(spec, &mut checks));
        checks.add(
            "queue-configs-found",
            Level::Warn,
            !queues.is_empty(),
            counted(queues.len(), "queue config"),
        );
        for config in queues {
            self.examine_queue_config(config, &mut checks)?;
        }

        for name in self.recorded_names()? {
            let queue = self.queue(name.clone());
            match queue.status()?.count(Folder::Failed) {
                0 => {}
                failed => checks.warn(
                    format!("queue:{name}:failed"),
                    format!("{} in failed/", counted(failed, "task")),
                ),
            }
            queue
                .damage()?
                .into_iter()
                .for_each(|damage| checks.warn(format!("queue:{name}:damaged"), damage));
        }
        // Each of these programs takes a while to start.
        let examine = |host: &Host| self.examine_agent(*host);
        let agents = parallel::map(Host::ALL, Host::ALL.len(), || examine);
        let checks: Vec<_> = checks.0.into_iter().chain(agents).collect();
        let fail_count = checks.iter().filter(|check| check.is_failure()).count();
        Ok(Diagnosis {
            version: 1,
            root: self.root().to_owned(),
            generated_at: self.store.now(),
            ok: fail_count == 0,
            fail_count,
            warn_count: checks.iter().filter(|check| !check.ok).count() - fail_count,
            checks,
            summaries: self.summarize(None, SUMMARIZED_RUNS)?,
        })
    }

    fn examine_agent(&self, host: Host) -> DoctorCheck {
        let (title, tested) = (host.title(), host.tested_version());
        let version = find(host).map(|program| {
            let ask =
                Command::new(program, self.root()).args(["--version"]).timeout(Millis::seconds(20));
            Host::version_in(&ask.run(&Stop::default(), &mut ()).ok()?.stdout.text())
        });
        let (ok, detail) = match version {
            None => (true, format!("{title} is not installed")),
            Some(Some(version)) if version == tested => {
                (true, format!("{title} {version} is installed, and is the tested version"))
            }
            Some(Some(version)) => {
                (false, format!("{title} {version} is installed; the tested version is {tested}"))
            }
            Some(None) => (false, format!("{title} is installed, and does not tell its version")),
        };
        DoctorCheck {
            id: format!("agent:{host}"),
            level: Level::Warn,
            ok,
            detail: Detail::Text(detail),
        }
    }

    fn examine_loop(&self, spec: &RelPath, checks: &mut Checks) {
        let status = match self.loops().status(spec.as_str()) {
            Ok(status) => status,
            Err(error) => {
                return checks.add(format!("loop-config:{spec}"), Level::Fail, false, error);
            }
        };
        let id = &status.loop_id;
        checks.add(format!("loop:{id}"), Level::Fail, true, spec);
        if status.paused {
            checks.warn(format!("loop:{id}:paused"), "the loop is paused");
        }
        if status.last_outcome == Some(LoopOutcome::Failure) {
            checks.warn(
                format!("loop:{id}:latest"),
                format!("the latest run failed; see `repair-plan --id {id}`"),
            );
        }
    }

    fn examine_queue_config(&self, path: RelPath, checks: &mut Checks) -> Result<()> {
        let (name, config) = match self.queue_config(None, Some(path.clone())) {
            Ok(loaded) => loaded,
            Err(error) => {
                checks.add(format!("queue-config:{path}"), Level::Fail, false, error);
                return Ok(());
            }
        };
        checks.add(format!("queue:{name}"), Level::Fail, true, path);
        let unknown: Vec<_> = config.unknown.names().filter(|key| !REMARKS.contains(key)).collect();
        if !unknown.is_empty() {
            checks.warn(
                format!("queue:{name}:keys"),
                format!("these keys have no effect: {}", listed(unknown)),
            );
        }
        if let Some(Err(error)) =
            config.preflight_config.map(|spec| self.loops().verify(spec.as_str()))
        {
            checks.warn(format!("queue:{name}:preflight"), error);
        }
        if let Some(limit) = config.scheduler.heartbeat_limit() {
            checks.0.extend(self.examine_heartbeat(&self.queue(name), limit)?);
        }
        Ok(())
    }

    /// A scheduler is missed only while there is work for it.
    fn examine_heartbeat(&self, queue: &Queue, limit: Millis) -> Result<Option<DoctorCheck>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct LastTick {
            generated_at: Timestamp,
        }

        let status = queue.status()?;
        let queued = status.count(Folder::Inbox);
        if queued == 0 {
            return Ok(None);
        }
        let state = state_path(queue.layout());
        let last = queue.view()?.get::<LastTick>(&state).ok().flatten();
        let generated_at = last.map(|tick| tick.generated_at);
        let age_ms = generated_at.map(|at| self.store.now().since(at));
        // A timer does not fire again while its tick is still running a task.
        let ok = age_ms.is_some_and(|age| age <= limit || status.locked);
        let code = if ok { Pulse::Healthy } else { Pulse::Missing };
        let heartbeat =
            Heartbeat { code, queued, state, generated_at, age_ms, heartbeat_max_age_ms: limit };
        Ok(Some(DoctorCheck {
            id: format!("queue:{}:scheduler-heartbeat", queue.name()),
            level: Level::Fail,
            ok,
            detail: Detail::Heartbeat(heartbeat),
        }))
    }
}
