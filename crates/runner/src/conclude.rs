//! The transaction that ends a run: it judges, records, and moves the task or keeps it for a round.

use loopgate_core::json::Opaque;
use loopgate_planning::{
    Attempt, Basis, Evidence, Finding, RelayedCheckpoint, Reviews, RevisionRequest, judge,
};
use loopgate_queue::{Ending, Folder, Held, QueueTransaction, Status};
use loopgate_worktree::SavedPatch;

use crate::assignment::RISK_ASSESSMENT;
use crate::attempt::{Halt, Performed};
use crate::job::Job;
use crate::progress::Journal;
use crate::record::{PlansSummary, RunRecord, VerdictSummary, index_runs, recent_runs};
use crate::runner::Planned;
use crate::tick::{Cleanup, Ended};
use crate::{Phase, Result, Runner, disposition};

pub(crate) enum Conclusion {
    NextRound(Box<Planned>),
    /// With the patch, if the work is verified.
    Ended(Box<Ended>, Option<SavedPatch>),
}

impl Runner<'_> {
    pub(crate) fn conclude(
        &self,
        planned: Planned,
        performed: Performed,
        journal: &Journal<'_>,
    ) -> Result<Conclusion> {
        let Planned {
            claim,
            meter,
            assignment,
            files,
            plans,
            run_id,
            run_path,
            started_at,
            recovered,
            ..
        } = planned;
        let Performed { halt, activity, final_message, patch, receipt } = performed;
        let (id, title, layout) =
            (claim.task.id.clone(), claim.task.title.clone(), self.queue.layout());
        let was_stopped = matches!(halt, Some(Halt::Stopped));
        let (attempt, cause, fault) = match halt {
            None => (Attempt::Finished, None, None),
            Some(Halt::Stopped) => {
                (Attempt::Interrupted, Some("The run was told to stop.".to_owned()), None)
            }
            Some(Halt::Because(attempt, reason)) => (attempt, Some(reason), None),
            Some(Halt::Fault(attempt, error)) => (attempt, Some(error.to_string()), Some(error)),
        };

        let mut change = self.queue.begin()?;
        let now = change.documents.now();
        if let Some(message) = final_message.filter(|_| assignment.basis == Basis::Checkpoint)
            && files.next_checkpoint(&change.documents)? <= plans.checkpoint
        {
            let relayed = RelayedCheckpoint::new(&id, plans.checkpoint, &message);
            change.documents.put(files.checkpoints().json(plans.checkpoint), &relayed);
        }
        let checkpoints = files.read_checkpoints(&change.documents)?;
        let reviews = Reviews::of(&id, &checkpoints, &plans.acceptance.critic_profile, now);
        let engine = activity.findings.as_deref();
        let evidence = Evidence {
            task: &id,
            attempt,
            cause: cause.as_deref(),
            engine,
            reviews: &reviews,
            planned: plans.checkpoint,
        };
        let mut judgement = judge(evidence, plans.policy, now);
        let request = RevisionRequest::after(&judgement, evidence);
        let judged = disposition::status(&judgement, engine.unwrap_or_default());

        let mut job = assignment.job;
        let last = activity.dispatch_attempts.last().cloned();
        let mut kept = None;
        let assessment = claim.task.members.get::<Opaque>(RISK_ASSESSMENT).unwrap_or_default();
        let mut held = change.confirm(claim)?;
        meter.store(&mut change, layout, held.as_mut().map(Held::task));
        let (status, task_path) = match held {
            // The task is someone else's now, so only the record of this run is written.
            None => match change.find(&id).map_or(Folder::Active, |(folder, _)| folder) {
                Folder::Canceled => (Status::Canceled, layout.task(Folder::Canceled, &id)),
                folder => (Status::LeaseLost, layout.task(folder, &id)),
            },
            Some(mut held) => {
                let mut end = job.as_mut().map_or(Some(judged), |job| job.spend_round(judged));
                if let Some(reason) = meter
                    .exhausted()
                    .filter(|_| !was_stopped && end != Some(disposition::out_of_budget(end)))
                {
                    end = Some(disposition::out_of_budget(end));
                    judgement.reasons.push(reason);
                }
                files.store_plans(&mut change.documents, &plans)?;
                files.store_verdict(
                    &mut change.documents,
                    &reviews,
                    &judgement,
                    request.as_ref(),
                )?;
                if let Some(receipt) = receipt.filter(|_| judged == Status::Completed) {
                    change.documents.put(files.receipt(), &receipt);
                }
                let task = held.task();
                task.record_run(run_path.clone(), activity.dispatch_attempts.len() as u32, now);
                if attempt == Attempt::Interrupted && !was_stopped {
                    task.members.set(
                        "runtimeInterruption",
                        &last.as_ref().map(|last| &last.failure_classification),
                    );
                }
                // A worker does not get to say that its task needs no approval.
                task.members.set(RISK_ASSESSMENT, &assessment);
                if fault.is_none() || job.is_some() {
                    task.members.set(Job::MEMBER, &job);
                }
                match end {
                    Some(status) => self.settle(&mut change, held, status, was_stopped),
                    None => {
                        kept = Some(change.keep(held));
                        (judged, layout.task(Folder::Active, &id))
                    }
                }
            }
        };

        let closing = [
            journal.draft(
                Phase::Acceptance,
                "reviewed",
                format!("Checkpoints reviewed: {}.", checkpoints.len()),
            ),
            journal.draft(
                Phase::FinalJudge,
                judgement.outcome.as_str(),
                judgement.reasons.join(" "),
            ),
            journal.draft(Phase::Queue, status.as_str(), format!("{id}: {status}")),
        ];
        let mut record = RunRecord {
            version: 2,
            run_id,
            queue: self.queue.name().clone(),
            task_id: id.clone(),
            title,
            started_at,
            finished_at: now,
            status,
            retry: (&self.config.retry).into(),
            plans: PlansSummary::new(&files, &plans),
            verdict: VerdictSummary::new(&files, &reviews, &judgement, request.as_ref()),
            activity,
            dispatch: last.as_ref().map(|last| last.result.clone()),
            dispatch_failure_classification: last.map(|last| last.failure_classification),
            usage: meter.end_run(),
            stale_recovered: [],
            orphan_recovered: recovered,
            progress: journal.take().into_iter().chain(closing.clone()).collect(),
            task_path,
            run_path,
            lineage: None,
        };
        // Before the commit, so that whoever follows the log has it when the task is filed.
        journal.log(format!("[{now}] {status}: {}\n", judgement.reasons.join(" ")).as_bytes());
        self.store_record(&mut change, &mut record)?;
        if job.is_none() && request.is_some() && status.folder() == Folder::Failed {
            self.revise_automatically(&mut change, &id)?;
        }
        let next = kept
            .map(|claim| self.plan(&mut change, claim, Vec::new(), Some(meter.clone())))
            .transpose()?;
        change.commit()?;
        closing.iter().for_each(|event| journal.observer.event(event));

        Ok(match next {
            Some(next) => Conclusion::NextRound(next.into()),
            None => {
                let patch = patch.filter(|_| status == Status::Completed);
                Conclusion::Ended(
                    Ended { record, job, account: meter.account(), fault, cleanup: Cleanup::Kept }
                        .into(),
                    patch,
                )
            }
        })
    }

    fn settle(
        &self,
        change: &mut QueueTransaction<'_>,
        mut held: Held,
        status: Status,
        was_stopped: bool,
    ) -> (Status, loopgate_core::RelPath) {
        let retry = &self.config.retry;
        let ending = match status {
            Status::RuntimeInterrupted if was_stopped => Ending::Released,
            Status::RuntimeInterrupted => Ending::Interrupted,
            Status::ProjectInProgress if held.task().continuations() >= retry.max_continuations => {
                Ending::Filed(Status::ExplorationExhausted)
            }
            Status::ProjectInProgress => {
                Ending::Continues { session_steps: retry.session_max_ticks }
            }
            status => Ending::Filed(status),
        };
        (ending.status(), change.settle(held, ending))
    }

    fn store_record(
        &self,
        change: &mut QueueTransaction<'_>,
        record: &mut RunRecord,
    ) -> Result<()> {
        let (layout, documents) = (self.queue.layout(), &mut change.documents);
        let mut runs = recent_runs(documents, layout)?;
        runs.push(record.as_past(layout));
        index_runs(documents, layout, &runs);
        // The lineage tells of this run too, so it is worked out with the record in place.
        documents.put(record.run_path.clone(), record);
        record.lineage = self.queue.lineage_after_run(documents, &record.task_id).ok();
        documents.put(record.run_path.clone(), record);
        Ok(())
    }
}

impl Job {
    /// Tells the task's final status, unless it goes on to another round.
    fn spend_round(&mut self, status: Status) -> Option<Status> {
        let findings: &[Finding] = &self.latest.findings;
        if std::mem::take(&mut self.judge_only) {
            return Some(disposition::out_of_rounds(status));
        }
        disposition::after_round(status, findings, &mut self.rounds)
    }
}
