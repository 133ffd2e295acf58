//! From a brief to a cautious spec.

use loopgate_core::json::{self, Opaque, Unknown};
use loopgate_core::{Name, RelPath, RunId, Timestamp};
use loopgate_runner::{Result, RunnerError};
use loopgate_store::View;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::spec::{Item, SCHEMA_VERSION, Spec};
use crate::{ProjectQueue, ProjectType, Projects, QueueKind, TypeChoice};
use crate::{page, queue_config, replace};

/// Every backlog item repeats the brief, and the spec must stay small enough to be read back.
const MAX_TEXT_BYTES: usize = 1 << 20;
const READY: &str = "ready_for_plan";
const RISK_GATES: &[&str] = &[
    "push",
    "publish",
    "deploy",
    "external_message",
    "delete_data",
    "production_config",
    "credential_change",
];
const CONFIRMED_ACTIONS: &[&str] =
    &["applyPatch", "commit", "push", "publish", "deploy", "externalWrites", "destructiveActions"];

/// What a person asks for.
#[derive(Clone, Debug)]
pub struct Request {
    /// The project's name.
    pub name: Name,
    /// What it is about.
    pub brief: String,
    /// Its type.
    pub kind: TypeChoice,
    /// Its queue, unless that is to be named after it.
    pub queue: Option<Name>,
    /// What it is to achieve.
    pub goal: Option<String>,
    /// The commands that prove its work.
    pub checks: Vec<String>,
}

/// A spec that has been drafted and recorded.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Intake {
    /// The project.
    pub project: Name,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: ProjectType,
    status: &'static str,
    /// Its queue.
    pub queue: ProjectQueue,
    /// How many items its backlog has.
    pub backlog_count: usize,
    intake_file: RelPath,
    /// The copy of the record that a plan reads, and that may be edited until then.
    pub latest_intake_file: RelPath,
    /// The spec as a page.
    pub plan_file: RelPath,
    spec: Spec,
}

impl Intake {
    /// What was decided without asking.
    pub fn assumptions(&self) -> impl Iterator<Item = String> {
        self.spec.assumptions.iter().map(Opaque::to_text)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    version: u32,
    generated_at: Timestamp,
    generated_by: &'static str,
    run_id: RunId,
    status: &'static str,
    project: &'a Spec,
}

impl Projects<'_> {
    /// Drafts a spec and records it. Nothing is configured yet.
    pub fn intake(&self, request: Request) -> Result<Intake> {
        let view = self.view()?;
        let spec = draft(request, |queue| {
            let own = queue_config::checks(&view, queue);
            own.or_else(|| loopgate_proof::usual_check(self.workspace.root()).map(|one| vec![one]))
        })?;
        let layout = Layout::new(&spec.project);
        let mut change = self.begin()?;
        let (run_id, intake_file) = change.first_free(change.now(), |at| {
            let id = RunId::of_loop(at, &spec.project);
            (id.clone(), layout.intake(&id))
        })?;
        let record = json::render(&Record {
            version: 1,
            generated_at: change.now(),
            generated_by: "deterministic_project_intake_v1",
            run_id,
            status: READY,
            project: &spec,
        });
        if is_latest_on_record(&change, &layout)? {
            change.put_bytes(layout.latest_intake(), record.clone());
        } else {
            replace(&mut change, &layout, &layout.latest_intake(), record.clone())?;
        }
        change.put_bytes(intake_file.clone(), record);
        change.put_bytes(layout.page(), page::render(&spec).into_bytes());
        change.commit()?;
        Ok(Intake {
            project: spec.project.clone(),
            kind: spec.kind,
            status: READY,
            queue: spec.queues[0].clone(),
            backlog_count: spec.backlog.len(),
            intake_file,
            latest_intake_file: layout.latest_intake(),
            plan_file: layout.page(),
            spec,
        })
    }
}

/// Whether `latest.json` is still a mere copy of a dated record, and so holds nobody's edits.
fn is_latest_on_record(view: &View, layout: &Layout) -> Result<bool> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Dated {
        run_id: RunId,
    }

    let Some(latest) = view.bytes(&layout.latest_intake())? else { return Ok(false) };
    let Ok(Dated { run_id }) = json::parse(&latest) else { return Ok(false) };
    let dated = layout.intake(&run_id);
    Ok(dated != layout.latest_intake() && view.bytes(&dated)? == Some(latest))
}

impl Request {
    fn problem(&self) -> Option<&'static str> {
        let texts = || [&self.brief].into_iter().chain(&self.goal).chain(&self.checks);
        let is_blank = |text: &String| text.trim().is_empty();
        let rules = [
            (is_blank(&self.brief), "the brief is blank"),
            (self.goal.iter().any(is_blank), "the goal is blank"),
            (self.checks.iter().any(is_blank), "a check is blank"),
            (
                texts().map(String::len).sum::<usize>() > MAX_TEXT_BYTES,
                "the brief, goal and checks are larger than the limit of 1 MiB",
            ),
        ];
        rules.into_iter().find_map(|(is_broken, problem)| is_broken.then_some(problem))
    }
}

/// `known_checks` tells how the code of a queue is checked, for a request that does not.
pub(crate) fn draft(
    request: Request,
    known_checks: impl FnOnce(&Name) -> Option<Vec<String>>,
) -> Result<Spec> {
    if let Some(problem) = request.problem() {
        return Err(RunnerError::refused(problem));
    }
    let Request { name, brief, kind, queue, goal, mut checks } = request;
    let brief = brief.trim();
    let mut assumptions =
        vec!["The work stays on this machine until a person approves more.".into()];
    let kind = match kind {
        TypeChoice::Given(kind) => kind,
        TypeChoice::Auto => {
            let suggested = ProjectType::suggested_by(brief);
            assumptions.push(match suggested {
                Some(kind) => format!("The type is {kind}, going by the words of the brief."),
                None => "The brief suggests no type, so this is taken to be code.".to_owned(),
            });
            suggested.unwrap_or(ProjectType::Code)
        }
    };
    let queue = queue.map_or_else(|| queue_name(&name, kind.queue_kind()), Ok)?;
    if checks.is_empty() {
        checks = match kind.queue_kind() {
            QueueKind::Code => known_checks(&queue).unwrap_or_else(|| vec!["npm test".to_owned()]),
            QueueKind::Standard => vec!["loop-engineering doctor --root .".to_owned()],
        };
        assumptions.push(format!("No check was given, so this stands in: {}", checks.join("; ")));
    }
    let template = kind.template();
    let backlog = template.steps.iter().zip(1..).map(|(step, at)| item(at, *step, &name, brief));
    Ok(Spec {
        schema_version: SCHEMA_VERSION,
        brief: Some(brief.to_owned()),
        kind,
        goal: Some(goal.unwrap_or_else(|| format!("Deliver and check what {name}'s brief asks."))),
        non_goals: texts(&["Any action behind a risk gate that a person has not approved."]),
        deliverables: texts(template.deliverables),
        acceptance: texts(template.acceptance),
        risk_gates: texts(RISK_GATES),
        action_policy: Some(action_policy(kind.queue_kind())),
        queues: vec![ProjectQueue {
            queue,
            kind: kind.queue_kind(),
            autostart: Some(false),
            progress_report: Some(true),
            unknown: Unknown::default(),
        }],
        checks,
        backlog: backlog.collect(),
        blocking_questions: Vec::new(),
        open_questions: Vec::new(),
        assumptions: texts(&assumptions),
        unknown: Unknown::default(),
        project: name,
    })
}

fn texts(texts: &[impl AsRef<str>]) -> Vec<Opaque> {
    texts.iter().map(|text| text.as_ref().into()).collect()
}

fn queue_name(project: &Name, kind: QueueKind) -> Result<Name> {
    let suffix = match kind {
        QueueKind::Code => "dev",
        QueueKind::Standard => "tasks",
    };
    format!("{project}-{suffix}").parse().map_err(|_| {
        RunnerError::refused_unless(
            "the project's name is too long to name a queue after it",
            "Shorten it, or give --queue.",
        )
    })
}

fn action_policy(kind: QueueKind) -> Unknown {
    let edits = match kind {
        QueueKind::Code => "allowed_in_worktree",
        QueueKind::Standard => "allowed_for_artifacts",
    };
    let mut policy = Unknown::default();
    policy.set("localReads", &"allowed");
    policy.set("localEdits", &edits);
    CONFIRMED_ACTIONS.iter().for_each(|action| policy.set(action, &"human_confirm"));
    policy
}

fn item(number: u32, (title, step): (&str, &str), project: &Name, brief: &str) -> Item {
    const CONDUCT: &str = "Keep to the project's action policy, and report what was checked.";
    let task = format!("{step} {CONDUCT} This is one step of {project}, whose brief is: {brief}");
    let mut unknown = Unknown::default();
    unknown.set("acceptance", &[step, CONDUCT]);
    Item {
        id: format!("task-{number:02}").as_str().into(),
        title: Some(title.into()),
        task: Some(task.as_str().into()),
        status: Some("planned".into()),
        required: None,
        unknown,
    }
}
