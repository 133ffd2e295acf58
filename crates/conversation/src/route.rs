//! Acts on a message: queues its task, replaces or amends the running one, or passes on an answer.

use loopgate_core::json::{self, Unknown};
use loopgate_core::{Digest, Name, RelPath, TaskId, Timestamp, text};
use loopgate_planning::{Amendment, RiskLevel};
use loopgate_queue::{Folder, NewTask, QueueTransaction, Source, Status, Task};
use loopgate_runner::{RISK_ASSESSMENT, Result, RunnerError, Summary, SupersedeRequest, TaskFiles};
use serde::{Deserialize, Serialize};

use crate::{Conversation, Intent, Reading, Reply, Resolved};

const MAX_TITLE_CHARS: usize = 72;
const SUMMARIZED_RUNS: usize = 20;

/// What an order does to the task that is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenActive {
    /// Nothing: it waits its turn.
    #[default]
    Queue,
    /// It stops that task, and waits its turn.
    Supersede,
    /// It adds a requirement to that task.
    Amend,
}

/// A message to act on.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What it says.
    pub message: String,
    /// The title for its task, by default its first line.
    pub title: Option<String>,
    /// Where it came from.
    pub source: Option<Source>,
    /// Whether an order may really be carried out.
    pub is_confirmed: bool,
    /// What an order does to the task that is running.
    pub when_active: WhenActive,
}

impl Request {
    /// Tells one delivered message from every other, if its chat gave it an id.
    fn fingerprint(&self) -> Option<Digest> {
        let source = self.source.as_ref().filter(|source| source.message_id.is_some())?;
        Some(Digest::of_parts([&json::line(source), &self.message]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Obeyed {
    task_id: TaskId,
}

/// What was done about a message.
#[derive(Clone, Debug, Serialize)]
pub struct Routed {
    /// How it was understood.
    #[serde(flatten)]
    pub reading: Reading,
    /// What was done, in a word.
    pub action: &'static str,
    #[serde(flatten)]
    effect: Effect,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Effect {
    Nothing {},
    Summarized {
        summaries: Vec<Summary>,
    },
    Answered(Box<Resolved>),
    Repeated(Obeyed),
    Queued {
        task: Task,
        file: RelPath,
        superseded_task_id: Option<TaskId>,
    },
    Amended {
        task_id: TaskId,
        task: Task,
        amendment: Box<AmendmentFile>,
        amendment_file: RelPath,
        latest_amendment_file: RelPath,
        updated_plans: [RelPath; 3],
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct AmendmentFile {
    version: u32,
    sequence: u32,
    task_id: TaskId,
    queue: Name,
    instruction: String,
    status: &'static str,
    semantics: &'static str,
    source: Option<Source>,
    requested_at: Timestamp,
}

impl Effect {
    fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Queued { task, .. } | Self::Amended { task, .. } => Some(&task.id),
            Self::Answered(resolved) => Some(&resolved.gate.gate_id.task),
            Self::Repeated(earlier) => Some(&earlier.task_id),
            Self::Nothing {} | Self::Summarized { .. } => None,
        }
    }
}

impl Routed {
    /// The task that was queued, amended or answered.
    pub fn task(&self) -> Option<&TaskId> {
        self.effect.task()
    }

    /// What the action alone does not say.
    pub fn remark(&self) -> Option<String> {
        match &self.effect {
            Effect::Queued { superseded_task_id, .. } => {
                superseded_task_id.as_ref().map(|task| format!("It replaces {task}."))
            }
            Effect::Answered(resolved) if resolved.outcome == Resolved::REPEATED => {
                Some("The question was answered before, and that answer stands.".to_owned())
            }
            Effect::Nothing {} => Some(
                "Nothing was changed. An order says \"use the loop\" or \"continue the current loop\"."
                    .to_owned(),
            ),
            _ => None,
        }
    }

    /// How the queue is doing, if that was asked.
    pub fn summaries(&self) -> &[Summary] {
        if let Effect::Summarized { summaries } = &self.effect { summaries } else { &[] }
    }
}

fn is_from(task: &Task, source: Option<&Source>) -> bool {
    task.source.as_ref().zip(source).is_some_and(|(theirs, ours)| theirs.is_same_conversation(ours))
}

/// The running task that a message means: the only one, or else the only one from its conversation.
fn meant(mut active: Vec<Task>, source: Option<&Source>) -> Result<Option<Task>> {
    let running = active.len();
    active.retain(|task| running == 1 || is_from(task, source));
    if running > 1 && active.len() != 1 {
        return Err(RunnerError::refused_unless(
            format!(
                "{running} tasks are running, and {} of them came from this conversation",
                active.len()
            ),
            "Queue the request on its own, or stop a task with `queue-cancel --include-active`.",
        ));
    }
    Ok(active.pop())
}

impl Conversation<'_> {
    /// Does what a message asks. Only a confirmed order or an answer changes anything.
    pub fn route(&self, request: &Request) -> Result<Routed> {
        let reading = Reading::of(&request.message);
        let (action, effect) = match (reading.intent, &reading.reply) {
            (_, Some((gate, text))) => {
                let resolved = self.answer(Reply {
                    gate,
                    text,
                    is_secret: None,
                    source: request.source.as_ref(),
                })?;
                ("human_input_resolved", Effect::Answered(resolved.into()))
            }
            (Intent::Status, _) => (
                "summarize",
                Effect::Summarized {
                    summaries: self
                        .workspace
                        .summarize(Some(self.queue.name().clone()), SUMMARIZED_RUNS)?,
                },
            ),
            (Intent::Execute, _) if !request.is_confirmed => {
                return Err(RunnerError::refused_unless(
                    "the message orders a task, and that is not confirmed",
                    "Add --confirm-execute.",
                ));
            }
            (Intent::Execute, _) => self.obey(request)?,
            (Intent::Direct | Intent::HumanInput, _) => ("handle_directly", Effect::Nothing {}),
        };
        Ok(Routed { reading, action, effect })
    }

    /// Carries out an order once, however often a chat delivers it.
    fn obey(&self, request: &Request) -> Result<(&'static str, Effect)> {
        let mut change = self.queue.begin()?;
        let ledger =
            request.fingerprint().map(|name| self.queue.layout().home().join("routed").json(name));
        if let Some(ledger) = &ledger
            && let Some(earlier) = change.documents.get(ledger)?
        {
            return Ok(("already_routed", Effect::Repeated(earlier)));
        }
        let (action, effect) = match request.when_active {
            WhenActive::Queue => self.enqueue(&mut change, request, None),
            WhenActive::Supersede => self.supersede(&mut change, request),
            WhenActive::Amend => self.amend(&mut change, request),
        }?;
        if let Some((ledger, task)) = ledger.zip(effect.task()) {
            change.documents.put(ledger, &Obeyed { task_id: task.clone() });
        }
        change.commit()?;
        Ok((action, effect))
    }

    fn tasks(&self, change: &QueueTransaction<'_>, folder: Folder) -> Result<Vec<Task>> {
        Ok(self.queue.each_task(&change.documents, folder)?.collect())
    }

    fn enqueue(
        &self,
        change: &mut QueueTransaction<'_>,
        request: &Request,
        replaces: Option<&TaskId>,
    ) -> Result<(&'static str, Effect)> {
        let title = request
            .title
            .as_deref()
            .unwrap_or(text::head(text::first_line(&request.message), MAX_TITLE_CHARS));
        let mut task = NewTask::new(title, &request.message)?;
        task.source.clone_from(&request.source);
        task.members.set(RISK_ASSESSMENT, &RiskLevel::ModelAssessed);
        task.members.set("supersedesTaskId", &replaces);
        task.members.set("supersedeReason", &replaces.map(|_| SupersedeRequest::REASON));
        let task = change.enqueue(task)?;
        let file = self.queue.layout().task(Folder::Inbox, &task.id);
        Ok((
            replaces.map_or("enqueued", |_| "supersede_requested"),
            Effect::Queued { task, file, superseded_task_id: replaces.cloned() },
        ))
    }

    /// Spares the backlog and every parked task. With nothing running, it replaces the one task that
    /// waits for an answer from this conversation.
    fn supersede(
        &self,
        change: &mut QueueTransaction<'_>,
        request: &Request,
    ) -> Result<(&'static str, Effect)> {
        let source = request.source.as_ref();
        let Some(active) = meant(self.tasks(change, Folder::Active)?, source)? else {
            let mut asking = self.tasks(change, Folder::Waiting)?;
            asking.retain(|task| {
                task.status() == Some(Status::WaitingForHuman) && is_from(task, source)
            });
            let [asking] = &mut asking[..] else { return self.enqueue(change, request, None) };
            self.workspace.close_questions(
                &mut change.documents,
                self.queue.layout(),
                asking,
                true,
            )?;
            change.refile(Folder::Waiting, asking, Status::Superseded);
            return self.enqueue(change, request, Some(&asking.id));
        };
        let files = TaskFiles::new(self.queue.layout(), &active.id);
        let queued = self.enqueue(change, request, Some(&active.id))?;
        if let Some(earlier) = files.pending_supersede(&change.documents, &active)
            && let Ok((Folder::Inbox, mut unstarted)) = change.find(&earlier.replacement_task_id)
        {
            change.refile(Folder::Inbox, &mut unstarted, Status::SupersededBeforeStart);
        }
        if let (_, Effect::Queued { task, file, .. }) = &queued {
            let order = SupersedeRequest::new(
                active.id,
                task.id.clone(),
                file.clone(),
                change.documents.now(),
            );
            change.documents.put(files.supersede_request(), &order);
        }
        Ok(queued)
    }

    fn amend(
        &self,
        change: &mut QueueTransaction<'_>,
        request: &Request,
    ) -> Result<(&'static str, Effect)> {
        let idle = || {
            RunnerError::refused_unless(
                "no task is running, so there is none to amend",
                "Queue the request as a task of its own.",
            )
        };
        let mut task = meant(self.tasks(change, Folder::Active)?, request.source.as_ref())?
            .ok_or_else(idle)?;
        if task.members.names().any(|name| name == "job") {
            return Err(RunnerError::refused_unless(
                "that task was started by `do`",
                "Stop it, and give `do --continue` the instruction.",
            ));
        }
        let files = TaskFiles::new(self.queue.layout(), &task.id);
        let documents = &mut change.documents;
        let sequence = Amendment::version(&files.read_amendments(documents)?).saturating_add(1);
        let amendment = AmendmentFile {
            version: 1,
            sequence,
            task_id: task.id.clone(),
            queue: self.queue.name().clone(),
            instruction: request.message.trim().to_owned(),
            status: "active",
            semantics: "continue_same_task",
            source: request.source.clone(),
            requested_at: documents.now(),
        };
        let (amendment_file, latest_amendment_file) = (
            files.amendments().json(format_args!("{sequence:04}")),
            files.amendments().json("latest"),
        );
        documents.put(amendment_file.clone(), &amendment);
        documents.put(latest_amendment_file.clone(), &amendment);
        let updated_plans = [files.contract(), files.acceptance_plan(), files.dev_plan()];
        for (path, supplement) in
            updated_plans.iter().zip(Amendment::supplements(&files.read_amendments(documents)?))
        {
            let mut plan: Unknown = documents.get(path).ok().flatten().unwrap_or_default();
            plan.extend(Unknown::of(&supplement));
            documents.put(path.clone(), &plan);
        }
        task.members.set("amendmentCount", &sequence);
        change.update(Folder::Active, &task);
        let task_id = task.id.clone();
        Ok((
            "active_task_amended",
            Effect::Amended {
                task_id,
                task,
                amendment: amendment.into(),
                amendment_file,
                latest_amendment_file,
                updated_plans,
            },
        ))
    }
}
