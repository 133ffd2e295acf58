//! The operations that people ask for.

use loopgate_core::json::Unknown;
use loopgate_core::{Name, RelPath, text::MAX_INPUT_BYTES};
use loopgate_plane::{Audit, Checkout, Plane};
use loopgate_store::{Transaction, View};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::book::Book;
use crate::error::{Problems, Result, refused};
use crate::handoff::Handoff;
use crate::manifest::Dispatch;
use crate::request::{Draft, Given, Request, no_such_run, open_run};
use crate::seal::{digest, schema};
use crate::stage::{Charter, MAX_ITEMS, Outcome, Stage, Terminal};
use crate::staged::own_run;
use crate::{Receipt, Reference, Verb};

/// A `taskplane.stage-command-result/v1`.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Performed {
    schema: String,
    command: Verb,
    run_id: Name,
    receipt: Receipt,
    dispatch: Option<Dispatch>,
}

impl Performed {
    fn new(plane: &Plane, command: Verb, book: &Book, receipt: Receipt) -> Self {
        let dispatch = receipt.result.dispatch.clone().map(|dispatch| Dispatch {
            execution_root: plane.absolute(&book.shelf.folder).join(dispatch.execution_root).into(),
            ..dispatch
        });
        let run_id = book.manifest.run_id.clone();
        Self { schema: schema("stage-command-result"), command, run_id, receipt, dispatch }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event<'a> {
    StageOperation { command: Verb, run_id: &'a Name, operation_id: &'a str, by: &'a str },
}

/// Does what `request` asks as one revision, or returns the receipt of having done so.
pub fn perform(plane: &Plane, verb: Verb, request: &[u8]) -> Result<Performed> {
    let (request, fingerprint) = Request::read(verb, request)?;
    let transaction = plane.begin()?;
    let drafted = request.stage.as_ref().and_then(|stage| stage.run_id.as_ref());
    let id = request.run_id.as_ref().or(drafted).or(request.authority.run_id.as_ref());
    let book = match (open_run(&transaction, plane, id)?, id) {
        (Some(book), _) => book,
        (None, Some(id)) if verb == Verb::Start && *id != own_run(plane)? => {
            Book::new(plane, id.clone())
        }
        (None, _) => return Err(no_such_run(id)),
    };
    if let Some(receipt) = book.manifest.replay(&request.operation_id, &fingerprint)? {
        return Ok(Performed::new(plane, verb, &book, receipt.clone()));
    }
    let (run, revision) = (&book.manifest.run_id, book.manifest.revision);
    let mut problems = Problems::default();
    problems.unless(
        request.expected_revision == revision,
        format!("expected_revision is not the run's, {revision}"),
    );
    problems.unless(
        request.authority.run_id.as_ref().is_none_or(|own| own == run),
        "the authority is for another run",
    );
    problems.or_refuse()?;
    carry_out(transaction, plane, book, verb, &request, fingerprint)
}

/// Resumes an active stage of the migrated run, and makes it the foreground.
pub fn bring_forward(plane: &Plane, stage: Name) -> Result<Performed> {
    let transaction = plane.begin()?;
    let book = open_run(&transaction, plane, None)?.ok_or_else(|| no_such_run(None))?;
    let fingerprint = digest(&stage);
    let mut request = Request::default();
    request.operation_id = format!("tp:{}", book.manifest.revision + 1);
    (request.stage_id, request.foreground) = (Some(stage), Some(true));
    carry_out(transaction, plane, book, Verb::Resume, &request, fingerprint)
}

fn carry_out(
    mut transaction: Transaction,
    plane: &Plane,
    mut book: Book,
    verb: Verb,
    request: &Request,
    fingerprint: String,
) -> Result<Performed> {
    let before = book.manifest.foreground().cloned();
    let now = transaction.now().to_string();
    Operation { view: &transaction, book: &mut book, request, verb, now }.apply()?;
    let operation_id = &request.operation_id;
    let receipt =
        book.conclude(&verb.as_str().replace('-', "_"), operation_id.clone(), fingerprint);
    let run_id = &book.manifest.run_id;
    if book.manifest.foreground() != before.as_ref() && *run_id == own_run(plane)? {
        // The last stage's contract would govern the next one's work. `loop next` makes a new one.
        loopgate_contract::release(&mut transaction, &Checkout::default()).map_err(refused)?;
    }
    transaction.audit(&Event::StageOperation {
        command: verb,
        run_id,
        operation_id,
        by: request.actor(),
    });
    let performed = Performed::new(plane, verb, &book, receipt);
    book.write(&mut transaction, plane, &performed.receipt)?;
    transaction.commit()?;
    Ok(performed)
}

struct Operation<'a> {
    view: &'a View,
    book: &'a mut Book,
    request: &'a Request,
    verb: Verb,
    now: String,
}

impl Operation<'_> {
    fn apply(&mut self) -> Result<()> {
        let request = self.request;
        let stage = match self.verb {
            Verb::Resume => self.subject()?,
            Verb::Terminalize => return self.terminalize().map(drop),
            Verb::Split => return self.split(),
            Verb::Start | Verb::Reuse | Verb::TerminalizeAndStart => {
                let mut draft = self.needs(request.stage.clone(), "the stage to start")?;
                if self.verb == Verb::TerminalizeAndStart {
                    draft.predecessor_stage_ids.insert(0, self.terminalize()?.stage_id);
                }
                self.start(draft, None)?
            }
        };
        let dispatch = self.book.dispatch(self.view, &stage, request.attempt_id.clone())?;
        self.book.effect.dispatch =
            Some(Dispatch { declared_scope: request.declared_scope.clone(), ..dispatch });
        self.book.effect.head = self.book.manifest.stage_heads.get(&stage.stage_id).cloned();
        if request.foreground.unwrap_or(self.verb != Verb::Resume) {
            self.book.choose(&stage);
        }
        Ok(())
    }

    fn needs<T>(&self, given: Option<T>, what: &str) -> Result<T> {
        given.ok_or_else(|| refused(format!("{} needs {what}", self.verb)))
    }

    /// The active stage that the request is about.
    fn subject(&self) -> Result<Stage> {
        let request = self.request;
        let stage =
            self.book.stage(self.view, self.needs(request.stage_id.as_ref(), "a stage_id")?)?;
        let mut problems = Problems::default();
        problems.note(stage.require_active());
        problems.note(stage.authority.admit(&request.authority));
        let is_expected = request
            .expected_head_fingerprint
            .as_ref()
            .is_none_or(|given| *given == stage.fingerprint);
        problems.unless(
            is_expected,
            format!("expected_head_fingerprint is not the head's, {}", stage.fingerprint),
        );
        problems.or_refuse().map(|()| stage)
    }

    fn artifacts(&mut self, given: &[Given]) -> Result<Vec<Reference>> {
        if given.len() > MAX_ITEMS {
            return Err(refused(format!("a list of artifacts has more than {MAX_ITEMS} items")));
        }
        let mut problems = Problems::default();
        let found = given.iter().filter_map(|given| problems.note(self.artifact(given))).collect();
        problems.or_refuse().map(|()| found)
    }

    fn artifact(&mut self, given: &Given) -> Result<Reference> {
        match given {
            Given::Stored(reference) => {
                self.book.shelf.read(self.view, reference).map(|_| reference.clone())
            }
            Given::File(name) => {
                let content = self.view.bytes(&name.parse::<RelPath>().map_err(refused)?)?;
                let content = content.filter(|content| content.len() as u64 <= MAX_INPUT_BYTES);
                let missing =
                    || refused(format!("the workspace has no file {name} of up to 64 MiB"));
                self.book.shelf.keep("file", content.ok_or_else(missing)?)
            }
        }
    }

    fn end(&mut self, outcome: Outcome, reason_code: Option<String>) -> Result<Stage> {
        let (stage, request) = (self.subject()?, self.request);
        let terminal = Terminal {
            actor: request.actor().to_owned(),
            terminalized_at: request.terminalized_at.clone().unwrap_or_else(|| self.now.clone()),
            reason_code,
            reason: request.reason.clone(),
            completed_deliverables: request.completed_deliverables.clone().unwrap_or_default(),
            completion_evidence: self
                .artifacts(request.completion_evidence.as_deref().unwrap_or_default())?,
        };
        let stage = stage.ended(outcome, terminal)?;
        self.book.advance(&stage)?;
        self.book.effect.head = self.book.manifest.stage_heads.get(&stage.stage_id).cloned();
        Ok(stage)
    }

    fn terminalize(&mut self) -> Result<Stage> {
        let request = self.request;
        let stage =
            self.end(self.needs(request.outcome, "an outcome")?, request.reason_code.clone())?;
        if let Some(handoff) = request.handoff_manifest.clone() {
            if handoff.producer.as_ref().is_some_and(|named| *named != (&stage).into()) {
                return Err(refused("the hand-off's producer is not this stage with this outcome"));
            }
            let handoff = handoff.after(std::slice::from_ref(&stage));
            self.book.effect.handoff_ref = Some(self.book.keep_handoff(self.view, &handoff)?);
        }
        Ok(stage)
    }

    fn split(&mut self) -> Result<()> {
        let children =
            self.request.child_specs.clone().filter(|specs| (2..=MAX_ITEMS).contains(&specs.len()));
        let children = self.needs(children, "2 to 64 child_specs")?;
        let parent = self.end(Outcome::Closed, Some("split".to_owned()))?;
        for (number, mut child) in (1..).zip(children) {
            child.stage_id =
                child.stage_id.or_else(|| format!("{}-{number}", parent.stage_id).parse().ok());
            child.stage_kind.get_or_insert_with(|| parent.stage_kind.clone());
            child.parent_stage_ids.push(parent.stage_id.clone());
            let child = self.start(child, Some(&parent))?;
            self.book.dispatch(self.view, &child, None)?;
        }
        Ok(())
    }

    /// The ended stages that `draft` may follow.
    fn predecessors(&self, draft: &Draft) -> Result<Vec<Stage>> {
        let request = self.request;
        let mut problems = Problems::default();
        let mut load = |id| problems.note(self.book.stage(self.view, id));
        draft.parent_stage_ids.iter().for_each(|id| drop(load(id)));
        let stages: Vec<_> = draft.predecessor_stage_ids.iter().filter_map(load).collect();
        for Stage { stage_id: id, outcome, authority, .. } in &stages {
            problems.note(authority.admit(&request.authority));
            match outcome {
                None => {
                    problems.unless(false, format!("{id} is still active; terminalize it first"))
                }
                Some(Outcome::Done) => {}
                Some(outcome) => problems.unless(
                    self.verb == Verb::Reuse,
                    format!("{id} is {outcome}, so only `tp stage reuse` goes on from it"),
                ),
            }
        }
        if let Some(expected) = &request.expected_predecessor_fingerprints {
            let found =
                stages.iter().map(|stage| (stage.stage_id.clone(), stage.fingerprint.clone()));
            problems.unless(
                *expected == found.collect(),
                "expected_predecessor_fingerprints are not those of the predecessors",
            );
        }
        if self.verb == Verb::Reuse {
            problems.unless(
                !draft.predecessor_stage_ids.is_empty(),
                "reuse needs predecessor_stage_ids",
            );
            problems.unless(
                request.reason.as_ref().is_some_and(|text| !text.trim().is_empty()),
                "reuse needs a reason",
            );
        }
        problems.or_refuse().map(|()| stages)
    }

    /// The hand-off that was given when `producer` ended.
    fn left_by(&self, producer: &Stage) -> Option<Reference> {
        let earlier = self.book.manifest.stage_operations.values().map(|receipt| &receipt.result);
        let mut effects = earlier.chain([&self.book.effect]);
        let ending = effects.find(|effect| {
            effect.objects.first().is_some_and(|object| object.fingerprint == producer.fingerprint)
        });
        ending?.handoff_ref.clone()
    }

    fn start(&mut self, draft: Draft, split: Option<&Stage>) -> Result<Stage> {
        let request = self.request;
        let id = self.needs(draft.stage_id.clone(), "a stage_id in the stage")?;
        draft.check(&self.book.manifest.run_id, &id)?;
        let producers: Vec<_> =
            split.cloned().into_iter().chain(self.predecessors(&draft)?).collect();
        let first = producers.first();
        let left = draft.input_manifest_ref.or_else(|| self.left_by(first?));
        let left =
            left.map(|left| self.book.shelf.object::<Handoff>(self.view, &left).map_err(refused));
        let mut input = left.transpose()?.unwrap_or_default();
        if input
            .producer
            .as_ref()
            .is_some_and(|named| Some(named) != first.map(Into::into).as_ref())
        {
            return Err(refused("input_manifest_ref is not the hand-off of the first predecessor"));
        }
        if self.verb == Verb::Reuse {
            let mut authorization = Unknown::default();
            authorization.set("actor", &request.actor());
            authorization.set("reason", &request.reason);
            input.authorization = authorization.into();
        }
        let authority = draft.authority.unwrap_or_else(|| request.authority.clone());
        authority.admit(&request.authority)?;
        let charter = Charter {
            kind: draft.stage_kind.unwrap_or_default(),
            requirement: draft
                .requirement
                .or_else(|| Some(first?.requirement.clone()))
                .unwrap_or_default(),
            design: draft.design.or_else(|| first?.design.clone()),
            parents: draft.parent_stage_ids,
            predecessors: draft.predecessor_stage_ids,
            deliverables: draft.deliverables,
            selected: match &draft.selected_artifacts {
                Some(given) => self.artifacts(given)?,
                None => input.selected_artifacts.clone(),
            },
            budget: draft.budget,
            dependencies: draft.dependencies,
            contracts: draft.contracts,
            authority,
            created_at: draft.created_at.unwrap_or_else(|| self.now.clone()),
        };
        let input = input.input(&charter, &producers);
        self.book.begin(
            self.view,
            id,
            charter,
            &input,
            split.map(|_| request.operation_id.as_str()),
        )
    }
}
