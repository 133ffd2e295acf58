//! What each verb does to a run.

use loopgate_core::{RelPath, json::Unknown};
use loopgate_store::View;

use crate::book::Book;
use crate::error::{Problems, Result, refused};
use crate::handoff::Handoff;
use crate::manifest::Dispatch;
use crate::request::{Draft, Given, Request};
use crate::stage::{Charter, MAX_ITEMS, Outcome, Stage, Terminal};
use crate::{Reference, Verb};

pub(crate) struct Operation<'a> {
    pub(crate) view: &'a View,
    pub(crate) book: &'a mut Book,
    pub(crate) request: &'a Request,
    pub(crate) verb: Verb,
    pub(crate) now: String,
}

impl Operation<'_> {
    pub(crate) fn apply(&mut self) -> Result<()> {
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
            Given::LoopOf { loop_of } => {
                let state = self.book.stage(self.view, loop_of)?.loop_state().cloned();
                state.ok_or_else(|| refused(format!("the stage {loop_of} holds no loop")))
            }
            Given::File(name) => {
                let content = self.view.bytes(&name.parse::<RelPath>().map_err(refused)?)?;
                let missing = || refused(format!("the workspace has no file {name}"));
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
                None => problems.add(format!("{id} is still active; terminalize it first")),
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
