//! Brings people's answers to a worker, and closes their questions afterwards.

use loopgate_core::{RelPath, TaskId};
use loopgate_gate::{GateId, GateStatus, InputKind, Question};
use loopgate_planning::{Checkpoint, Reviews};
use loopgate_queue::{Layout, Task};
use loopgate_store::{Transaction, View, durable, local};
use serde::Serialize;

use crate::{Result, TaskFiles, Workspace};

/// Where a queue's questions are.
pub struct Questions(RelPath);

impl Questions {
    /// The member that marks a task as having asked one.
    pub const MEMBER: &str = "waitingGateId";

    /// Those of the queue with this layout.
    pub fn of(layout: &Layout) -> Self {
        Self(layout.home().join("human-input"))
    }

    /// A question's own file.
    pub fn gate(&self, id: &GateId) -> RelPath {
        self.0.join("gates").json(format_args!("{}.{}", id.task, id.checkpoint))
    }

    /// The record of its being answered.
    pub fn event(&self, id: &GateId) -> RelPath {
        self.0.join("events").json(format_args!("{}.{}", id.task, id.checkpoint))
    }

    /// The file for a secret answer to it.
    pub fn secret(&self, id: &GateId) -> RelPath {
        self.secrets().join(format_args!("{}.{}", id.task, id.checkpoint))
    }

    /// The folder of those files.
    pub fn secrets(&self) -> RelPath {
        self.0.join("secrets")
    }

    /// Every question that `task` has asked.
    pub fn asked_by(&self, view: &View, task: &Task) -> Result<Vec<Question>> {
        // Most tasks ask none, and need not pay for listing the others' questions.
        if !task.members.names().any(|name| name == Self::MEMBER || name == "humanInput") {
            return Ok(Vec::new());
        }
        let folder = self.0.join("gates");
        let names =
            view.names(&folder)?.into_iter().filter(|name| name.starts_with(task.id.as_str()));
        let read = |name| {
            view.get::<Question>(&folder.json(name))
                .inspect_err(|error| tracing::warn!("{error}"))
                .ok()?
        };
        Ok(names.filter_map(read).filter(|question| question.gate_id.task == task.id).collect())
    }
}

#[derive(Serialize)]
struct Context<'a> {
    version: u32,
    task_id: &'a TaskId,
    gates: Vec<Given<'a>>,
}

#[derive(Serialize)]
struct Given<'a> {
    gate_id: &'a GateId,
    checkpoint_id: &'a str,
    status: GateStatus,
    question: String,
    input_kind: Option<InputKind>,
    response: Option<&'a str>,
    response_ref: Option<String>,
}

/// The answers that one run is given.
#[derive(Default)]
pub(crate) struct Answers {
    questions: Vec<Question>,
    /// The same in words, for an agent. A secret is only pointed to.
    pub(crate) briefing: String,
    /// The secrets, to be kept out of whatever is recorded.
    pub(crate) secrets: Vec<String>,
}

impl Workspace {
    /// Marks a task's answers as handed over, and writes them to its context file, after the open
    /// answers that its `ancestors` were given.
    pub(crate) fn hand_answers(
        &self,
        documents: &mut Transaction,
        layout: &Layout,
        task: &Task,
        ancestors: &[Task],
    ) -> Result<Answers> {
        let place = Questions::of(layout);
        let mut questions = place.asked_by(documents, task)?;
        for question in &mut questions {
            if question.consume(documents.now()) {
                documents.put(place.gate(&question.gate_id), question);
            }
        }
        questions.retain(|question| question.status() == GateStatus::Consumed);
        let secret = |question: &Question| question.secret().map(|file| self.path(file));
        let mut inherited = Vec::new();
        for ancestor in ancestors.iter().rev() {
            inherited.extend(
                place
                    .asked_by(documents, ancestor)?
                    .into_iter()
                    .filter(|question| question.response.is_some()),
            );
        }
        let gates: Vec<_> = (inherited.iter().chain(&questions))
            .map(|question| Given {
                gate_id: &question.gate_id,
                checkpoint_id: question.gate_id.checkpoint.as_str(),
                status: question.status(),
                question: question.text(),
                input_kind: question.input_kind,
                response: question.response.as_deref(),
                response_ref: secret(question).map(Into::into),
            })
            .collect();
        let briefing = gates.iter().filter_map(|given| {
            let answer = given.response.map(str::to_owned).or(given
                .response_ref
                .as_ref()
                .map(|file| format!("It is secret, and in {file}.")))?;
            Some(format!("\n\n## A person has answered\n{}\nAnswer: {answer}", given.question))
        });
        let briefing = briefing.collect();
        documents.ensure(
            TaskFiles::new(layout, &task.id).human_input_context(),
            &Context { version: 1, task_id: &task.id, gates },
        )?;
        let secrets = TaskFiles::new(layout, &task.id).secrets(documents)?;
        Ok(Answers { questions, briefing, secrets })
    }

    /// After a worker has had the answers: destroys the secrets, and notes which were acted on.
    pub(crate) fn settle_answers(
        &self,
        documents: &mut Transaction,
        layout: &Layout,
        answers: Answers,
        reviews: &Reviews,
    ) -> Result<()> {
        for mut question in answers.questions {
            self.destroy_secret(documents, layout, &mut question)?;
            if let Some(by) = reviews.revising(question.gate_id.checkpoint.as_str()) {
                question.satisfy(by, documents.now());
            }
            documents.put(Questions::of(layout).gate(&question.gate_id), &question);
        }
        Ok(())
    }

    /// Closes the open questions of a task that no longer waits for them.
    pub fn close_questions(
        &self,
        documents: &mut Transaction,
        layout: &Layout,
        task: &Task,
        as_superseded: bool,
    ) -> Result<()> {
        let place = Questions::of(layout);
        for mut question in place.asked_by(documents, task)? {
            question.close(as_superseded, documents.now());
            self.destroy_secret(documents, layout, &mut question)?;
            documents.ensure(place.gate(&question.gate_id), &question)?;
        }
        Ok(())
    }

    /// Not through the store, whose records must never hold a secret or its digest.
    fn destroy_secret(&self, view: &View, layout: &Layout, question: &mut Question) -> Result<()> {
        // The path comes from a file, so it is believed only within the folder for secrets.
        let folder = Some(Questions::of(layout).secrets());
        if let Some(file) = question
            .secret()
            .filter(|file| file.parent() == folder)
            .map(|file| self.path(file))
            .filter(|file| file.exists())
        {
            // Once it is gone, it can no longer be blanked as the checkpoints are read.
            let files = TaskFiles::new(layout, &question.gate_id.task);
            let secrets = files.secrets(view)?;
            for name in view.names(&files.checkpoints())? {
                let path = files.checkpoints().json(name);
                let bytes = view.bytes(&path).ok().flatten();
                if let Some(blanked) = bytes.and_then(|bytes| Checkpoint::conceal(&bytes, &secrets))
                {
                    local::write(&self.path(&path), &blanked)?;
                }
            }
            durable::remove_file(&file)?;
        }
        question.forget_secret();
        Ok(())
    }
}
