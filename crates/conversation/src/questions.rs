//! Puts a blocked worker's question to the task's source, and brings the answer back.

use loopgate_core::json::{self, Opaque};
use loopgate_core::{Name, RelPath, Timestamp};
use loopgate_gate::{Answer, GateId, GateStatus, InputKind, Question};
use loopgate_planning::{Checkpoint, Judgement};
use loopgate_queue::{Folder, Selection, Source, Status, Task};
use loopgate_runner::{Questions, Result, RunnerError, TaskFiles};
use loopgate_store::{View, local};
use serde::Serialize;

use crate::{Conversation, Delivery, Notice, Outbox, Row, Scan, ScanOptions, wording};

/// A question in a scan.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Asked {
    checkpoint_id: Name,
    gate_id: GateId,
    ledger: RelPath,
}

/// A person's answer.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    /// The question that it answers.
    pub gate: &'a GateId,
    /// What it says.
    pub text: &'a str,
    /// Whether it is secret, if that is not to follow from the question's words.
    pub is_secret: Option<bool>,
    /// Where it came from. If that names a conversation, it must be the one that was asked.
    pub source: Option<&'a Source>,
}

/// A question after a reply to it.
#[derive(Clone, Debug, Serialize)]
pub struct Resolved {
    /// `resolved_and_requeued`, `resolved` or `already_resolved`.
    pub outcome: &'static str,
    /// The question.
    pub gate: Question,
    ledger: RelPath,
    event: RelPath,
    requeued: Option<RelPath>,
}

impl Resolved {
    pub(crate) const REPEATED: &str = "already_resolved";
}

#[derive(Serialize)]
struct Answered<'a> {
    version: u32,
    #[serde(rename = "type")]
    kind: &'static str,
    gate_id: &'a GateId,
    status: &'static str,
    input_kind: Option<InputKind>,
    response: Option<&'a str>,
    created_at: Timestamp,
}

fn is_asking(folder: Folder, task: &Task) -> bool {
    let has_source = task.source.as_ref().is_some_and(|source| !source.is_empty());
    has_source
        && matches!(
            (folder, task.status()),
            (Folder::Failed, Some(Status::Blocked | Status::NeedsHumanInput))
                | (Folder::Waiting, Some(Status::WaitingForHuman))
        )
}

impl Conversation<'_> {
    fn questions(&self) -> Questions {
        Questions::of(self.queue.layout())
    }

    /// Makes each blocked task that has a source wait for an answer, and sends the questions that are owed.
    pub fn ask(&self, options: ScanOptions<'_>) -> Result<Scan<Asked>> {
        let outbox = self.outbox(options)?;
        let selection = Selection { name: "questions-1", depends_on: Vec::new() };
        let mut rows = Vec::new();
        for id in self.select(options, selection, |_, folder, task| is_asking(folder, task))? {
            let (folder, task) = self.queue.find(&id)?;
            if let Some(question) = self.question_of(&self.queue.view()?, folder, &task)? {
                rows.extend(self.ask_one(outbox.as_ref(), folder, &task, question)?);
            }
        }
        Ok(self.scan(options, rows))
    }

    /// The question that a task waits on, or else the one that it should.
    fn question_of(&self, view: &View, folder: Folder, task: &Task) -> Result<Option<Question>> {
        if folder == Folder::Waiting {
            let gate = task
                .member::<GateId>(Questions::MEMBER)
                .map(|id| view.get(&self.questions().gate(&id)));
            return Ok(gate
                .transpose()
                .inspect_err(|error| tracing::warn!("{error}"))
                .ok()
                .flatten()
                .flatten());
        }
        let files = TaskFiles::new(self.queue.layout(), &task.id);
        let latest = files.latest_checkpoint(view)?;
        // A worker that was stopped by what it printed has no checkpoint to ask with.
        let latest = latest.filter(|_| task.status() == Some(Status::Blocked));
        let mut asked = latest.as_ref().map(Checkpoint::questions).unwrap_or_default();
        if asked.is_empty() {
            let reasons = view
                .get::<Judgement>(&files.judgement())
                .ok()
                .flatten()
                .map(|judgement| judgement.reasons.join(" "));
            let summary =
                latest.as_ref().map(Checkpoint::summary).filter(|summary| !summary.is_empty());
            asked.extend(summary.or(reasons.as_deref()).map(Opaque::from));
        }
        let name = latest
            .and_then(|checkpoint| checkpoint.id().parse().ok())
            .unwrap_or(Name::literal("dispatch"));
        let mut id = GateId { task: task.id.clone(), checkpoint: name.clone() };
        // The same checkpoint can block a task again after it was answered.
        for again in 2.. {
            if !view.exists(&self.questions().gate(&id))? {
                break;
            }
            id.checkpoint = format!("{name}-{again}")
                .parse()
                .map_err(|_| RunnerError::refused("a checkpoint's id is too long"))?;
        }
        let mut question = Question::open(id, asked, self.workspace.store().now());
        question.notes.set("queue", self.queue.name());
        question.notes.set("source", &task.source);
        question.notes.set("project_id", &task.member::<String>("projectId"));
        Ok(Some(question))
    }

    fn ask_one(
        &self,
        outbox: Option<&Outbox<'_>>,
        folder: Folder,
        task: &Task,
        question: Question,
    ) -> Result<Option<Row<Asked>>> {
        let (id, ledger) = (&question.gate_id, self.questions().gate(&question.gate_id));
        let asked = Asked {
            checkpoint_id: id.checkpoint.clone(),
            gate_id: id.clone(),
            ledger: ledger.clone(),
        };
        if !question.is_owed() {
            return Ok(Some(Row::new(task.id.clone(), asked, Delivery::AlreadyNotified)));
        }
        // The task waits first, so that an answer can never come before its question exists.
        if outbox.is_some()
            && folder == Folder::Failed
            && task.source.as_ref().is_some_and(Source::is_complete)
        {
            let mut change = self.queue.begin()?;
            let (Folder::Failed, mut task) = change.find(&task.id)? else { return Ok(None) };
            task.members.set(Questions::MEMBER, id);
            task.members.set("waitKind", &"human_input");
            task.members.set("waitingSince", &change.documents.now());
            change.refile(folder, &mut task, Status::WaitingForHuman);
            change.documents.put(ledger.clone(), &question);
            change.commit()?;
        }
        let message = wording::question(self.language, self.queue.name(), task, &question);
        let variables = [
            ("QUEUE", self.queue.name().to_string()),
            ("TASK_ID", task.id.to_string()),
            ("CHECKPOINT_ID", id.checkpoint.to_string()),
            ("GATE_ID", id.to_string()),
            ("SOURCE", json::line(&task.source)),
            ("MESSAGE", message.clone()),
        ];
        let variables =
            variables.map(|(name, value)| (format!("LOOP_HUMAN_INPUT_{name}"), value)).into();
        let row = Row::send(
            task.id.clone(),
            asked,
            outbox,
            Notice { id: id.to_string(), message, source: task.source.clone(), variables },
        );
        if row.result.is_some() {
            let mut change = self.queue.begin()?;
            let mut question: Question = change.documents.get(&ledger)?.unwrap_or(question);
            question.record_send(row.outcome == Delivery::Sent);
            change.documents.put(ledger, &question);
            change.commit()?;
        }
        Ok(Some(row))
    }

    /// Records an answer, and returns its task to the inbox. A second answer changes nothing.
    pub fn answer(&self, reply: Reply<'_>) -> Result<Resolved> {
        let (id, text) = (reply.gate, reply.text.trim());
        if text.is_empty() {
            return Err(RunnerError::refused("the answer is blank"));
        }
        let (ledger, event) = (self.questions().gate(id), self.questions().event(id));
        let mut change = self.queue.begin()?;
        let now = change.documents.now();
        let unknown = || {
            RunnerError::refused_unless(
                format!("the queue {} has no question {id}", self.queue.name()),
                "`queue-human-input-notify` opens a blocked task's question, and sends its id.",
            )
        };
        let mut gate: Question = change.documents.get(&ledger)?.ok_or_else(unknown)?;
        let (folder, mut task) = change.find(&id.task)?;
        let sender = reply.source.filter(|source| source.is_complete());
        if sender
            .zip(task.source.as_ref())
            .is_some_and(|(sender, asked)| !asked.is_same_conversation(sender))
        {
            return Err(RunnerError::refused(format!(
                "the question {id} was asked in another conversation"
            )));
        }
        match gate.status() {
            GateStatus::Waiting if folder != Folder::Canceled => {}
            GateStatus::Resolved | GateStatus::Consumed | GateStatus::Satisfied => {
                return Ok(Resolved {
                    outcome: Resolved::REPEATED,
                    gate,
                    ledger,
                    event,
                    requeued: None,
                });
            }
            GateStatus::Waiting | GateStatus::Superseded | GateStatus::Canceled => {
                return Err(RunnerError::refused(format!(
                    "the question {id} is closed, because its task was withdrawn"
                )));
            }
        }
        let answer = if reply.is_secret.unwrap_or_else(|| gate.asks_for_secret()) {
            if self.workspace.store().is_shared() {
                return Err(RunnerError::refused_unless(
                    "a secret answer cannot reach another machine, since none enters a database",
                    "Put the secret on the runners, and answer with where it is, adding --non-secret-input.",
                ));
            }
            let file = self.questions().secret(id);
            // Not through the store, whose records must never hold a secret.
            local::write_private(&self.workspace.path(&file), text.as_bytes())?;
            Answer::Secret(file)
        } else {
            Answer::Open(text)
        };
        gate.resolve(answer, now);
        gate.notes.set(
            "response_message_id",
            &reply.source.and_then(|source| source.message_id.as_ref()),
        );
        let answered = Answered {
            version: 1,
            kind: "human_input_resolved",
            gate_id: id,
            status: "pending_consumption",
            input_kind: gate.input_kind,
            response: gate.response.as_deref(),
            created_at: now,
        };
        change.documents.put(event.clone(), &answered);
        change.documents.put(ledger.clone(), &gate);
        // A task that was parked since then goes on waiting for its signal, with the answer in hand.
        let waits_on_it = task.status() == Some(Status::WaitingForHuman)
            && task.member(Questions::MEMBER).as_ref() == Some(id);
        let requeued = (folder == Folder::Waiting && waits_on_it).then(|| {
            task.members.set("humanInput", &answered);
            change.wake(&mut task)
        });
        change.commit()?;
        Ok(Resolved {
            outcome: if requeued.is_some() { "resolved_and_requeued" } else { "resolved" },
            gate,
            ledger,
            event,
            requeued,
        })
    }
}
