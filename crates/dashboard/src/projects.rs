//! The projects, as their intake and their first backlog tell of them.

use loopgate_core::json::Opaque;
use loopgate_core::{RelPath, loops_folder};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::reading::Reading;

#[derive(Serialize)]
pub(crate) struct Project {
    id: String,
    goal: Option<String>,
    queue: Option<String>,
    status: String,
    acceptance: Opaque,
    backlog: Option<Opaque>,
    evidence_links: Vec<RelPath>,
}

#[derive(Deserialize)]
struct Intake {
    #[serde(default)]
    project: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    goal: Option<String>,
    brief: Option<String>,
    acceptance: Opaque,
    queues: Vec<NamedQueue>,
}

#[derive(Deserialize)]
struct NamedQueue {
    queue: Option<String>,
}

#[derive(Deserialize)]
struct Backlog {
    tasks: Option<Opaque>,
    items: Option<Opaque>,
}

#[derive(Deserialize)]
struct Completion {
    status: Option<String>,
}

pub(crate) fn survey(reading: &mut Reading<'_>) -> Vec<Project> {
    let scope = loops_folder().join("projects");
    // Projects are files of this machine, wherever the other records are.

    let Some(view) = reading.sound(&scope, reading.workspace.files().view(&scope)) else {
        return Vec::new();
    };
    let ids = reading.folders(&view, &scope).into_iter();
    ids.map(|id| project(reading, &view, &scope.join(&id), id)).collect()
}

fn project(reading: &mut Reading<'_>, view: &View, home: &RelPath, id: String) -> Project {
    let files =
        ["intake/latest", "backlog/initial", "completion/latest"].map(|name| home.json(name));
    let [intake, backlog, completion] = &files;
    let spec = reading.get::<Intake>(view, intake).map(|intake| intake.project).unwrap_or_default();
    Project {
        id,
        goal: spec.goal.or(spec.brief),
        queue: spec.queues.into_iter().find_map(|named| named.queue),
        status: match reading.get::<Completion>(view, completion) {
            Some(completion) => completion.status.unwrap_or_else(|| "completed".into()),
            None => "active".into(),
        },
        acceptance: spec.acceptance,
        backlog: reading.get::<Backlog>(view, backlog).and_then(|it| it.tasks.or(it.items)),
        evidence_links: files
            .into_iter()
            .filter(|file| matches!(view.exists(file), Ok(true)))
            .collect(),
    }
}
