//! From the latest intake to configs and a backlog.

use loopgate_core::json::{self, Opaque};
use loopgate_core::text::listed;
use loopgate_core::{Name, RelPath, Timestamp};
use loopgate_runner::{Result, RunnerError, queue_configs_folder};
use loopgate_store::{StoreError, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::queue_config::{Adapted, adapt};
use crate::spec::{Item, Spec};
use crate::{ProjectType, Projects, QueueKind, page, replace};

/// What a plan has written.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The project.
    pub project: Name,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: ProjectType,
    /// Its config.
    pub project_config: RelPath,
    /// The configs of its queues.
    pub queue_configs: Vec<RelPath>,
    /// Its first backlog.
    pub backlog_file: RelPath,
    /// Its spec as a page.
    pub plan_file: RelPath,
    queue_count: usize,
    /// How many items the backlog has.
    pub backlog_count: usize,
    /// Copies of the files that were replaced.
    pub kept_files: Vec<RelPath>,
    /// Where a queue now does less than its owner may expect.
    pub warnings: Vec<String>,
    /// Shell lines that show the status, and that queue the first item.
    pub next_commands: Vec<String>,
}

/// A project's latest intake, which people edit before they plan it.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an intake record object")]
pub struct Record {
    /// The spec.
    project: Spec,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BacklogFile<'a> {
    version: u32,
    project: &'a Name,
    generated_at: Timestamp,
    tasks: &'a [Item],
}

impl Projects<'_> {
    /// Writes the project's config, its queues' configs and its backlog, all or none of them.
    ///
    /// A project that has a config is planned again only by `force`.
    pub fn plan(&self, name: &Name, force: bool) -> Result<Plan> {
        let layout = Layout::new(name);
        // A first look without the lock, so that a refusal leaves no trace. What follows it is
        // harmless without the rest, and to repeat.
        let (spec, _) = self.prepare(&self.view()?, name, force)?;
        self.workspace.init(false)?;
        for queue in &spec.queues {
            self.workspace.queue(queue.queue.clone()).create()?;
        }

        let mut change = self.begin()?;
        let (spec, queues) = self.prepare(&change, name, force)?;
        let backlog = BacklogFile {
            version: 1,
            project: name,
            generated_at: change.now(),
            tasks: &spec.backlog,
        };
        let own = [
            (layout.config.clone(), json::render(&spec)),
            (layout.backlog(), json::render(&backlog)),
        ];
        let configs =
            queues.iter().map(|(path, queue)| (path.clone(), json::render(&queue.config)));
        let mut kept_files = Vec::new();
        for (path, content) in own.into_iter().chain(configs) {
            kept_files.extend(replace(&mut change, &layout, &path, content)?);
        }
        change.put_bytes(layout.page(), page::render(&spec).into_bytes());
        layout.output_folders().into_iter().try_for_each(|folder| change.create_folder(folder))?;
        change.commit()?;

        let (queue_configs, queues): (Vec<_>, Vec<_>) = queues.into_iter().unzip();
        Ok(Plan {
            project: name.clone(),
            kind: spec.kind,
            backlog_file: layout.backlog(),
            plan_file: layout.page(),
            project_config: layout.config,
            queue_count: queue_configs.len(),
            queue_configs,
            backlog_count: spec.backlog.len(),
            kept_files,
            warnings: queues.into_iter().flat_map(|queue| queue.warnings).collect(),
            next_commands: next_commands(self.workspace.root().as_str(), &spec),
        })
    }

    /// The spec and its queues' configs, or the reason why there can be no plan.
    fn prepare(
        &self,
        view: &View,
        name: &Name,
        force: bool,
    ) -> Result<(Spec, Vec<(RelPath, Adapted)>)> {
        let spec = plannable_spec(view, name, force)?;
        let mut queues = Vec::new();
        for queue in &spec.queues {
            let path = queue_configs_folder().json(&queue.queue);
            let starter =
                self.workspace.starter_queue_config(&queue.queue, queue.kind == QueueKind::Code);
            let adapted = adapt(view.get(&path)?, &starter, &spec, queue)
                .map_err(|cause| StoreError::Damaged { path: path.to_string(), cause })?;
            queues.push((path, adapted));
        }
        Ok((spec, queues))
    }
}

fn plannable_spec(view: &View, name: &Name, force: bool) -> Result<Spec> {
    let layout = Layout::new(name);
    let path = layout.latest_intake();
    let Some(Record { project: spec }) = view.get(&path)? else {
        return Err(RunnerError::refused_unless(
            format!("the project {name} has no intake: there is no {path}"),
            "Run `loop-engineering project-intake` first.",
        ));
    };
    if let Some(problem) = spec.problem(name) {
        return Err(RunnerError::Config { path, problem });
    }
    if !spec.blocking_questions.is_empty() {
        let questions = listed(spec.blocking_questions.iter().map(Opaque::to_text));
        return Err(RunnerError::refused_unless(
            format!("{path} has questions that block a plan: {questions}"),
            "Work the answers into that file, and empty its `blockingQuestions`.",
        ));
    }
    if !force && view.exists(&layout.config)? {
        return Err(RunnerError::OutputExists(layout.config));
    }
    Ok(spec)
}

fn next_commands(root: &str, spec: &Spec) -> Vec<String> {
    let line = |command, flags: &[&str]| {
        shlex::try_join([&["loop-engineering", command, "--root", root], flags].concat()).ok()
    };
    let enqueue = spec.queues.first().zip(spec.backlog.first()).and_then(|(queue, item)| {
        let title = item.label();
        let task = item.task.as_ref().map_or_else(|| title.clone(), Opaque::to_text);
        line("enqueue", &["--queue", queue.queue.as_str(), "--title", &title, "--task", &task])
    });
    line("project-status", &["--project", spec.project.as_str()])
        .into_iter()
        .chain(enqueue)
        .collect()
}
