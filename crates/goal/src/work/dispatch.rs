//! Handing a task to a worker.

use loopgate_change::{Result, refuse};
use loopgate_core::json::{self, Unknown};
use loopgate_core::{RelPath, Timestamp, text};
use loopgate_papers::{Task, TaskStatus, hash, safe};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::goal::cached;
use crate::repair::RepairContext;
use crate::{Goal, files};

const OPEN: &str = "DISPATCHED";

/// A declared document at one moment.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DocumentState {
    /// Its path in the project.
    pub path: String,
    /// Whether it exists.
    pub exists: bool,
    /// The hash of its text.
    #[serialize_always]
    pub content_hash: Option<String>,
    pub(crate) baseline_exists: Option<bool>,
    pub(crate) baseline_content_hash: Option<String>,
    pub(crate) meaningfully_changed: Option<bool>,
}

/// One attempt at a task.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dispatch {
    /// Its name.
    pub id: String,
    /// The task.
    pub task_id: String,
    pub(crate) task_title: String,
    pub(crate) worker_role: String,
    /// `DISPATCHED`, and then how it ended.
    pub status: String,
    /// When it began.
    pub assigned_at: Timestamp,
    /// When it ended.
    #[serialize_always]
    pub completed_at: Option<Timestamp>,
    /// Its worker's packet, from the goal's folder.
    pub packet_path: String,
    pub(crate) record_path: String,
    /// Its worker's last words.
    #[serialize_always]
    pub summary: Option<String>,
    pub(crate) git_base_commit: Option<String>,
    pub(crate) git_head_at_completion: Option<String>,
    pub(crate) workspace_dirty_at_dispatch: Option<bool>,
    /// The task's documents before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub documentation_baseline: Vec<DocumentState>,
    /// The task's documents after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub documentation_evidence: Vec<DocumentState>,
    pub(crate) repair_context: Option<Box<RepairContext>>,
    #[serde(flatten)]
    pub(crate) other: Unknown,
}

impl Dispatch {
    /// Whether its worker has yet to report.
    pub fn is_open(&self) -> bool {
        self.status == OPEN
    }

    /// Whether its worker finished, with or without concerns.
    pub fn is_done(&self) -> bool {
        self.status.parse().is_ok_and(TaskStatus::is_done)
    }
}

/// `execution-session.json`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Session {
    version: String,
    feature: String,
    status: String,
    updated_at: Timestamp,
    dispatches: Vec<Dispatch>,
    #[serde(flatten)]
    other: Unknown,
}

impl Goal {
    /// Every attempt at any task, oldest first.
    pub fn dispatches(&self) -> Result<&[Dispatch]> {
        let read = || match self.session_ahead.answer().flatten() {
            Some(session) => Ok(session),
            None => Ok(self.desk.read(files::SESSION)?.unwrap_or_default()),
        };
        Ok(&cached(&self.session, read)?.dispatches)
    }

    /// Parses the attempts on another core. Any fault is left for [`Self::dispatches`] to name.
    pub(crate) fn read_dispatches_ahead(&self) {
        if let Ok(Some(bytes)) = self.desk.bytes(files::SESSION) {
            self.session_ahead.begin(move || json::parse(&bytes).ok());
        }
    }

    pub(crate) fn last_dispatch(&self, task: &str) -> Result<Option<&Dispatch>> {
        Ok(self.dispatches()?.iter().rfind(|dispatch| dispatch.task_id == task))
    }

    /// Stores new or changed attempts, each in its own file and in the session.
    pub(crate) fn save_dispatches(&mut self, changed: &[Dispatch]) -> Result<()> {
        self.dispatches()?;
        let mut session = self.session.take().unwrap_or_default();
        for dispatch in changed {
            if !dispatch.record_path.is_empty() {
                self.desk.write(&dispatch.record_path, dispatch)?;
            }
            match session.dispatches.iter_mut().rfind(|stored| stored.id == dispatch.id) {
                Some(stored) => *stored = dispatch.clone(),
                None => session.dispatches.push(dispatch.clone()),
            }
        }
        let graph = self.tasks()?;
        let has = |status| graph.tasks().iter().any(|task| task.status == status);
        let status = match () {
            () if has(TaskStatus::Blocked) => "blocked",
            () if has(TaskStatus::NeedsContext) => "needs_context",
            () if graph.tasks().iter().all(|task| task.status.is_done()) => "completed",
            () => "running",
        };
        (session.version, session.feature) = ("1.0".to_owned(), self.desk.change.name().to_owned());
        (session.status, session.updated_at) = (status.to_owned(), self.now());
        self.desk.write(files::SESSION, &session)?;
        self.session = session.into();
        Ok(())
    }

    pub(crate) fn documents_of(&self, task: &Task) -> Result<Vec<DocumentState>> {
        let state = |path: &String| -> Result<_> {
            let inside = path.replace('\\', "/").parse::<RelPath>().ok();
            let is_file =
                |file: &RelPath| !self.desk.change.project.root().join(file.as_str()).is_dir();
            let bytes = inside
                .filter(is_file)
                .map(|file| self.desk.transaction.bytes(&file))
                .transpose()?
                .flatten();
            let hashed = |bytes: Vec<u8>| match text::decode(&bytes) {
                Ok(text) => hash::text(&text),
                Err(_) => loopgate_core::sha256(&bytes),
            };
            let content_hash = bytes.map(hashed);
            Ok(DocumentState {
                path: path.clone(),
                exists: content_hash.is_some(),
                content_hash,
                ..DocumentState::default()
            })
        };
        task.documentation_updates.iter().map(state).collect()
    }

    /// Starts an attempt at each of these tasks, with what it is to repair, and ends any older one.
    pub(crate) fn start_attempts(
        &mut self,
        starts: Vec<(usize, Option<RepairContext>)>,
    ) -> Result<Vec<Dispatch>> {
        let graph = self.tasks()?;
        let (head, is_dirty) = (self.head()?, self.git()?.map(|git| !git.dirty.is_empty()));
        let (mut superseded, mut started) = (Vec::new(), Vec::new());
        let places: Vec<_> = starts.iter().map(|(at, _)| *at).collect();
        for (at, repair_context) in starts {
            let task = &graph.tasks()[at];
            let last = self.last_dispatch(&task.id)?.cloned();
            let id = self.desk.new_id("dispatch", &safe(&task.id));
            let (record_path, packet_path) = files::pair(files::DISPATCHES, &id);
            let dispatch = Dispatch {
                id,
                task_id: task.id.clone(),
                task_title: task.title.clone(),
                worker_role: task.worker_role.clone(),
                status: OPEN.to_owned(),
                assigned_at: self.now(),
                packet_path,
                record_path,
                git_base_commit: head.clone(),
                workspace_dirty_at_dispatch: is_dirty,
                documentation_baseline: self.documents_of(task)?,
                repair_context: repair_context.map(Box::new),
                ..Dispatch::default()
            };
            let packet = self.worker_packet(&graph, task, &dispatch, last.as_ref())?;
            self.desk.write_text(&dispatch.packet_path, &packet)?;
            superseded.extend(last.filter(Dispatch::is_open).map(|old| Dispatch {
                status: TaskStatus::Blocked.to_string(),
                completed_at: Some(self.now()),
                summary: Some(format!("Superseded by {}.", dispatch.id)),
                ..old
            }));
            started.push(dispatch);
        }
        drop(graph);
        self.edit_graph(|graph| {
            places.iter().for_each(|at| graph.set_status(*at, TaskStatus::InProgress))
        })?;
        self.save_dispatches(&[superseded, started.clone()].concat())?;
        Ok(started)
    }

    /// The gates that stand before any worker, for a dispatch that no tick makes.
    pub(crate) fn require_clear_way(&mut self) -> Result<()> {
        if let Some(obstacle) = self.standing_obstacle()? {
            refuse!("{obstacle}");
        }
        if self.has_loop()? && !self.standing(&crate::Scope::Planning)?.decision.is_approved() {
            refuse!(
                "the plan has no approved review; `{} --once` issues one",
                self.command("loop run")
            );
        }
        self.workspace_obstacle()?.map_or(Ok(()), |obstacle| refuse!("{obstacle}"))
    }

    /// Dispatches the task `id`, or else up to `limit` tasks that can run together, with no loop action.
    pub fn dispatch(&mut self, id: Option<&str>, limit: Option<usize>) -> Result<Vec<Dispatch>> {
        self.require_clear_way()?;
        let schedule = self.schedule()?;
        let chosen = match id.map(|id| self.task(id)).transpose()? {
            Some((at, _)) if schedule.ready.contains(&at) => vec![at],
            Some((at, task)) => {
                let why = schedule.waiting.iter().find(|(waiting, _)| *waiting == at);
                refuse!(
                    "{} cannot start: {}",
                    task.id,
                    why.map_or(format!("status:{}", task.status), |(_, why)| why.clone())
                );
            }
            None => schedule.dispatchable.into_iter().take(limit.unwrap_or(usize::MAX)).collect(),
        };
        if chosen.is_empty() {
            refuse!("no task is ready; see `{}`", self.command("execute status"));
        }
        self.start_attempts(chosen.into_iter().map(|at| (at, None)).collect())
    }
}
