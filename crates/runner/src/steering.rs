//! What a person can tell a task that is running: that there is more to do, or that it is replaced.

use loopgate_core::json::Unknown;
use loopgate_core::{RelPath, TaskId, Timestamp};
use loopgate_planning::Amendment;
use loopgate_queue::Task;
use loopgate_store::{Result, View};
use serde::{Deserialize, Serialize};

use crate::TaskFiles;

/// The file `supersede_request.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SupersedeRequest {
    version: u32,
    status: String,
    active_task_id: TaskId,
    /// The task that replaces it.
    pub replacement_task_id: TaskId,
    replacement_task_file: RelPath,
    requested_at: Timestamp,
    reason: String,
    #[serde(flatten)]
    unknown: Unknown,
}

impl SupersedeRequest {
    /// The reason that every request gives.
    pub const REASON: &str = "A newer request replaced the task.";
    const OBEYED: &str = "completed";

    /// Asks the runner of `task` to give way to `replacement`, whose file is `file`.
    pub fn new(task: TaskId, replacement: TaskId, file: RelPath, now: Timestamp) -> Self {
        Self {
            version: 1,
            status: "requested".to_owned(),
            active_task_id: task,
            replacement_task_id: replacement,
            replacement_task_file: file,
            requested_at: now,
            reason: Self::REASON.to_owned(),
            unknown: Unknown::default(),
        }
    }

    pub(crate) fn obeyed(self) -> Self {
        Self { status: Self::OBEYED.to_owned(), ..self }
    }
}

impl TaskFiles {
    /// The request that the task has yet to obey. One from before a person sent it back is void.
    pub fn pending_supersede(&self, view: &View, task: &Task) -> Option<SupersedeRequest> {
        let request: SupersedeRequest = view.get(&self.supersede_request()).ok()??;
        let is_void = task.revived_at().is_some_and(|at| at > request.requested_at);
        (request.status != SupersedeRequest::OBEYED && !is_void).then_some(request)
    }

    /// The task's amendments, oldest first.
    pub fn read_amendments(&self, view: &View) -> Result<Vec<Amendment>> {
        let files = view
            .names(&self.amendments())?
            .into_iter()
            .filter(|name| name != "latest")
            .map(|name| self.amendments().json(name));
        let read = |file: RelPath| {
            let amendment = view
                .get::<Amendment>(&file)
                .inspect_err(|error| tracing::warn!("{error}"))
                .ok()??;
            Some(Amendment { artifact: file.to_string(), ..amendment })
        };
        Ok(files.filter_map(read).collect())
    }
}
