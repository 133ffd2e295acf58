//! Judges a run, and decides what becomes of its task.

use loopgate_breaker::Rounds;
use loopgate_core::json::Opaque;
use loopgate_planning::{
    Amendment, Attempt, Basis, Evidence, Judgement, RelayedCheckpoint, Reviews, RevisionRequest,
    judge,
};
use loopgate_queue::{Ending, Status, Task};
use loopgate_store::Transaction;

use crate::assignment::RISK_ASSESSMENT;
use crate::attempt::{Halt, Performed};
use crate::exploration::Exploration;
use crate::job::Job;
use crate::planned::Planned;
use crate::{Result, Runner, SupersedeRequest, disposition, revision};

pub(crate) struct Verdict {
    pub(crate) reviews: Reviews,
    pub(crate) judgement: Judgement,
    pub(crate) request: Option<RevisionRequest>,
    /// The status of the run by itself, before rounds and budgets have their say.
    pub(crate) status: Status,
    pub(crate) superseded_by: Option<SupersedeRequest>,
}

impl Runner<'_> {
    /// Reads what the worker and people have added since the run was planned, and judges it.
    pub(crate) fn judge(
        &self,
        documents: &mut Transaction,
        planned: &mut Planned,
        performed: &Performed,
    ) -> Result<Verdict> {
        let Planned { claim, assignment, files, plans, amendments, .. } = planned;
        let (id, now) = (&claim.task.id, documents.now());
        if let Some(message) =
            performed.final_message.as_ref().filter(|_| assignment.basis == Basis::Checkpoint)
            && files.next_checkpoint(documents)? <= plans.checkpoint
        {
            let relayed = RelayedCheckpoint::new(
                id,
                plans.checkpoint,
                message,
                Amendment::version(amendments),
            );
            documents.put(files.checkpoints().json(plans.checkpoint), &relayed);
        }
        // Those that were planned with still count, even if the worker has deleted them.
        let known = Amendment::version(amendments);
        amendments.extend(
            files
                .read_amendments(documents)?
                .into_iter()
                .filter(|amendment| amendment.sequence > known),
        );
        plans.amend(amendments);
        let checkpoints = files.read_checkpoints(documents)?;
        let reviews = Reviews::of(id, &checkpoints, &plans.acceptance.critic_profile, now)
            .requiring(Amendment::version(amendments));

        let superseded_by = files.pending_supersede(documents, &claim.task);
        let (attempt, cause) = match &performed.halt {
            _ if superseded_by.is_some() => (Attempt::Superseded, None),
            None => (Attempt::Finished, None),
            Some(Halt::Stopped) => {
                (Attempt::Interrupted, Some("The run was told to stop.".to_owned()))
            }
            Some(Halt::Because(attempt, reason)) => (*attempt, Some(reason.clone())),
            Some(Halt::Fault(attempt, error)) => (*attempt, Some(error.to_string())),
        };
        let engine = performed.activity.findings.as_deref();
        let evidence = Evidence {
            task: id,
            attempt,
            cause: cause.as_deref(),
            engine,
            reviews: &reviews,
            planned: plans.checkpoint,
        };
        let mut judgement = judge(evidence, plans.policy, now);
        judgement.replacement_task_id =
            superseded_by.as_ref().map(|request| request.replacement_task_id.clone());
        let is_rejected = superseded_by.is_none()
            && revision::is_rejected(documents, self.queue.layout(), &claim.task);
        let (status, request) = if is_rejected {
            judgement.reasons.push("A person rejected the task.".to_owned());
            (Status::Rejected, None)
        } else {
            let status = disposition::status(&judgement, engine.unwrap_or_default());
            (status, RevisionRequest::after(&judgement, evidence))
        };
        Ok(Verdict { reviews, judgement, request, status, superseded_by })
    }

    /// Spends the round, and tells how the lease ends, unless another round follows under it.
    ///
    /// The members that decide this are rewritten from our own copy, whatever the worker did to them.
    pub(crate) fn dispose(
        &self,
        planned: &mut Planned,
        verdict: &mut Verdict,
        was_stopped: bool,
        task: &mut Task,
    ) -> Option<Ending> {
        let (ours, diagnosis) = (&planned.claim.task, verdict.judgement.diagnosis.as_ref());
        let mut exploration = Exploration::of(ours);
        let mut end = match &mut planned.assignment.job {
            Some(job) => job.spend_round(verdict.status, diagnosis),
            None => {
                let status;
                (exploration, status) = Exploration::after(
                    exploration,
                    Rounds::new(self.config.rounds()),
                    verdict.status,
                    diagnosis,
                );
                Some(status)
            }
        };
        let cut = Some(disposition::out_of_budget(end));
        if let Some(reason) = planned.meter.exhausted().filter(|_| !was_stopped && end != cut) {
            end = cut;
            verdict.judgement.reasons.push(reason);
        }
        for name in [RISK_ASSESSMENT, Job::MEMBER] {
            task.members.set(name, &ours.members.get::<Opaque>(name).unwrap_or_default());
        }
        planned.assignment.job.as_ref().inspect(|job| task.members.set(Job::MEMBER, job));
        task.members.set(Exploration::MEMBER, &exploration);

        let retry = &self.config.retry;
        end.map(|status| match status {
            Status::RuntimeInterrupted if was_stopped => Ending::Released,
            Status::RuntimeInterrupted => Ending::Interrupted,
            Status::ProjectInProgress if task.continuations() >= retry.max_continuations => {
                Ending::Filed(Status::ExplorationExhausted)
            }
            Status::ProjectInProgress => {
                Ending::Continues { session_steps: retry.session_max_ticks }
            }
            status => Ending::Filed(status),
        })
    }
}
