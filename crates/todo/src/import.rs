//! Makes todos of the open tasks of every queue.

use loopgate_core::json::{self, Opaque, Unknown};
use loopgate_core::{Name, RelPath, loops_folder};
use loopgate_queue::{Folder, Layout};
use serde::{Deserialize, Serialize};

use crate::input::{parse_draft, require_shallow};
use crate::todos::ROOM_FOR_NEW_WORK;
use crate::{Id, NewTodo, Refusal, Result, TodoError, Todos};

/// What an import did.
#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// How many todos are new.
    pub imported: usize,
    /// Their ids.
    pub todo_ids: Vec<Id>,
    /// The files that no todo could be made of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

/// A task file that was left out.
#[derive(Debug, Serialize)]
pub struct Skipped {
    /// The file.
    pub file: RelPath,
    /// What is wrong with it.
    pub error: String,
}

/// The members of a task that a todo inherits. [`NewTodo`] is what checks them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task object")]
struct Task {
    id: Option<Opaque>,
    title: Option<String>,
    goal: Option<String>,
    project_id: Option<Opaque>,
    priority: Option<Opaque>,
    risk: Option<String>,
    authority_class: Option<String>,
    required_capabilities: Option<Vec<String>>,
    dependencies: Option<Vec<String>>,
    #[serde(rename = "acceptance_contract")]
    acceptance_contract: Option<Opaque>,
    checks: Option<Vec<Opaque>>,
    #[serde(rename = "evidence_requirements")]
    evidence_requirements: Option<Vec<String>>,
    parked: Option<Opaque>,
    lineage: Option<Opaque>,
}

fn object(fill: impl FnOnce(&mut Unknown)) -> Opaque {
    let mut members = Unknown::default();
    fill(&mut members);
    members.into()
}

impl Task {
    fn into_draft(self, queue: &Name, folder: Folder, file: &RelPath) -> Result<NewTodo> {
        let stem = file.file_name().trim_end_matches(".json");
        let id = self.id.map_or_else(|| stem.to_owned(), |id| id.to_text());
        let or_only = |list: Option<Vec<String>>, word: &str| list.unwrap_or(vec![word.to_owned()]);
        let contract = self.acceptance_contract.unwrap_or_else(|| {
            object(|contract| {
                contract.set("source", &"legacy");
                contract.set("checks", &self.checks.unwrap_or_default());
            })
        });
        let gate = || object(|gate| gate.set("state", &"waiting_for_human"));
        let parked = (folder == Folder::Waiting).then(|| self.parked.unwrap_or_else(gate));
        let context = object(|context| {
            context.set("legacy_queue", queue);
            context.set("legacy_file", file);
        });
        let draft = object(|todo| {
            todo.set("id", &format!("legacy:{queue}:{id}"));
            todo.set("title", &self.title.or(self.goal).unwrap_or(id));
            todo.set("project_id", &self.project_id);
            todo.set("priority", &self.priority);
            todo.set("risk", &self.risk.as_deref().unwrap_or("medium"));
            todo.set("authority_class", &self.authority_class);
            todo.set("required_capabilities", &or_only(self.required_capabilities, "loop-task"));
            todo.set("dependencies", &self.dependencies);
            todo.set("acceptance_contract", &contract);
            let evidence = or_only(self.evidence_requirements, "legacy-task-result");
            todo.set("evidence_requirements", &evidence);
            todo.set("parked", &parked);
            todo.set("context", &context);
            todo.set("lineage", &self.lineage);
        });
        require_shallow(&draft)?;
        parse_draft(&json::line(&draft))
    }
}

impl Todos {
    /// Adds a todo for each queued, waiting or active task that has none. The tasks stay as they are.
    pub fn import_tasks(&self) -> Result<Imported> {
        let drafts = self.open_tasks()?;
        self.transact(ROOM_FOR_NEW_WORK, |board, now| {
            let mut report = Imported::default();
            for (file, draft) in drafts {
                match draft.and_then(|new| Ok(board.create(new, now)?)) {
                    Ok(todo) => report.todo_ids.push(todo.id),
                    Err(TodoError::Refused(Refusal::TodoExists(_))) => {}
                    Err(error) => report.skipped.push(Skipped { file, error: error.to_string() }),
                }
            }
            Ok(Imported { imported: report.todo_ids.len(), ..report })
        })
    }

    fn open_tasks(&self) -> Result<Vec<(RelPath, Result<NewTodo>)>> {
        let loops = loops_folder();
        let entries = self.store.view(&loops)?.entries(&loops)?;
        let mut queues: Vec<Name> = entries.iter().filter_map(|name| name.parse().ok()).collect();
        queues.sort();
        let mut drafts = Vec::new();
        for queue in &queues {
            let layout = Layout::new(queue);
            let view = self.store.view(layout.home())?;
            for folder in [Folder::Inbox, Folder::Waiting, Folder::Active] {
                for name in view.names(&layout.folder(folder))? {
                    let file = layout.folder(folder).json(name);
                    // A runner may have moved the task on since the listing.
                    let Some(task) = view.get::<Task>(&file).transpose() else { continue };
                    let task = task.map_err(TodoError::from);
                    let draft = task.and_then(|task| task.into_draft(queue, folder, &file));
                    drafts.push((file, draft));
                }
            }
        }
        Ok(drafts)
    }
}
