//! The transaction that ends a run: it records the verdict, and moves the task or keeps it for a round.

use loopgate_core::RelPath;
use loopgate_queue::{Claim, Ending, Folder, Held, QueueTransaction, Status, Task};
use loopgate_worktree::SavedPatch;

use crate::attempt::{Halt, Performed};
use crate::exchange::BASE_COMMIT;
use crate::mirror::{Mirror, Share};
use crate::planned::Planned;
use crate::progress::Journal;
use crate::record::{PlansSummary, RunRecord, VerdictSummary, index_runs, recent_runs};
use crate::tick::{Cleanup, Ended};
use crate::verdict::Verdict;
use crate::{Phase, Result, Runner};

pub(crate) enum Conclusion {
    NextRound(Box<Planned>),
    /// With the patch, if the work is verified.
    Ended(Box<Ended>, Option<SavedPatch>),
}

/// Where a run leaves its task.
struct Filed {
    status: Status,
    task_path: RelPath,
    /// The lease, if another round follows under it.
    kept: Option<Claim>,
}

impl Runner<'_> {
    pub(crate) fn conclude(
        &self,
        mut planned: Planned,
        mut performed: Performed,
        mirror: Option<&Mirror<'_>>,
        journal: &Journal<'_>,
    ) -> Result<Conclusion> {
        let (id, layout) = (planned.claim.task.id.clone(), self.queue.layout());
        let mut shift = self.shift();
        let mut change = self.queue.begin()?;
        let (now, fence) = (change.documents.now(), planned.claim.fence());
        change.documents.read_ahead(&planned.files.folder);
        let mut held = change.confirm(planned.claim.clone())?;
        // What a late run has to say must not pass for the word of the task's present worker.
        let (any_mirror, mirror) = (mirror, mirror.filter(|_| held.is_some()));
        performed.final_message.take_if(|_| held.is_none());
        mirror.map(|it| it.hand_in(&mut change.documents, Share::Progress)).transpose()?;
        let base = performed.activity.worktree.as_ref().and_then(|worktree| worktree.head);
        if let Some((held, base)) = held.as_mut().filter(|_| mirror.is_some()).zip(base) {
            held.task().members.set(BASE_COMMIT, &base);
        }
        let mut verdict = self.judge(&mut change.documents, &mut planned, &performed)?;
        planned.meter.store(&mut change, layout, held.as_mut().map(Held::task));
        let Filed { status, task_path, kept } = match held {
            Some(held) => self.file(&mut change, held, &mut planned, &performed, &mut verdict)?,
            // The task is someone else's now, so only the record of this run is written.
            None => {
                let folder = change.find(&id).map_or(Folder::Active, |(folder, _)| folder);
                let status =
                    if folder == Folder::Canceled { Status::Canceled } else { Status::LeaseLost };
                Filed { status, task_path: layout.task(folder, &id), kept: None }
            }
        };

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
        let Performed { halt, activity, patch, .. } = performed;
        let Verdict { reviews, judgement, request, .. } = verdict;
        let reasons = judgement.reasons.join(" ");
        let closing = [
            journal.draft(
                Phase::Acceptance,
                "reviewed",
                format!("Checkpoints reviewed: {}.", reviews.iter().len()),
            ),
            journal.draft(Phase::FinalJudge, judgement.outcome.as_str(), &reasons),
            journal.draft(Phase::Queue, status.as_str(), format!("{id}: {status}")),
        ];
        let last = activity.dispatch_attempts.last().cloned();
        let mut record = RunRecord {
            version: 2,
            run_id,
            queue: self.queue.name().clone(),
            task_id: id.clone(),
            title: claim.task.title,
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
        journal.log(format!("[{now}] {status}: {reasons}\n").as_bytes());
        mirror.map(|it| it.hand_in(&mut change.documents, Share::Everything)).transpose()?;
        // Nobody has had a canceled task since, so its log is still ours to finish.
        let is_ours = |(_, task): (Folder, Task)| task.fence == Some(fence);
        if let Some(mirror) =
            any_mirror.filter(|_| status == Status::Canceled && change.find(&id).is_ok_and(is_ours))
        {
            mirror.hand_in(&mut change.documents, Share::Progress)?;
        }
        self.store_record(&mut change, &mut record)?;
        let is_revisable =
            status.folder() == Folder::Failed && status != Status::ExplorationExhausted;
        if assignment.job.is_none() && request.is_some() && is_revisable {
            self.revise_automatically(&mut change, &id)?;
        }
        let next = kept
            .map(|claim| self.plan(&mut change, claim, Vec::new(), Some(meter.clone())))
            .transpose()?;
        let leaves = shift.ends_with_task && next.is_none();
        shift.admission.iter().filter(|_| leaves).try_for_each(|it| change.leave(it))?;
        change.commit()?;
        shift.admission.take_if(|_| leaves);
        drop(shift);
        closing.iter().for_each(|event| journal.observer.event(event));

        if let Some(next) = next {
            return Ok(Conclusion::NextRound(next.into()));
        }
        let fault = if let Some(Halt::Fault(_, error)) = halt { Some(error) } else { None };
        let ended = Ended {
            record,
            job: assignment.job,
            account: meter.account(),
            fault,
            cleanup: Cleanup::Kept,
        };
        Ok(Conclusion::Ended(ended.into(), patch.filter(|_| status == Status::Completed)))
    }

    /// Stores the verdict with a task that is still ours.
    fn file(
        &self,
        change: &mut QueueTransaction<'_>,
        mut held: Held,
        planned: &mut Planned,
        performed: &Performed,
        verdict: &mut Verdict,
    ) -> Result<Filed> {
        let was_stopped = matches!(performed.halt, Some(Halt::Stopped));
        let ending = self.dispose(planned, verdict, was_stopped, held.task());
        let (files, layout, documents) =
            (&planned.files, self.queue.layout(), &mut change.documents);
        files.store_plans(documents, &planned.plans)?;
        files.store_verdict(
            documents,
            &verdict.reviews,
            &verdict.judgement,
            verdict.request.as_ref(),
        )?;
        let is_accepted = matches!(verdict.status, Status::Completed | Status::ReadyForHumanReview);
        if let Some(receipt) = performed.receipt.as_ref().filter(|_| is_accepted) {
            documents.put(files.receipt(), receipt);
        }
        if let Some(request) = verdict.superseded_by.take() {
            documents.put(files.supersede_request(), &request.obeyed());
        }
        let attempts = &performed.activity.dispatch_attempts;
        if !attempts.is_empty() || matches!(verdict.status, Status::Superseded | Status::Rejected) {
            self.workspace.settle_answers(
                documents,
                layout,
                std::mem::take(&mut planned.answers),
                &verdict.reviews,
            )?;
        }
        let task = held.task();
        task.record_run(planned.run_path.clone(), attempts.len() as u32, documents.now());
        if verdict.status == Status::Rejected {
            task.members.set("humanReviewDecision", &files.human_decision());
        }
        if ending == Some(Ending::Interrupted) {
            task.members.set(
                "runtimeInterruption",
                &attempts.last().map(|last| &last.failure_classification),
            );
        }
        Ok(match ending {
            Some(ending) => Filed {
                status: ending.status(),
                task_path: change.settle(held, ending),
                kept: None,
            },
            None => Filed {
                status: verdict.status,
                task_path: layout.task(Folder::Active, &task.id),
                kept: Some(change.keep(held)),
            },
        })
    }

    fn store_record(
        &self,
        change: &mut QueueTransaction<'_>,
        record: &mut RunRecord,
    ) -> Result<()> {
        change.index_revisions()?;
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
