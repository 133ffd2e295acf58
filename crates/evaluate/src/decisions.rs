//! The commands with which a person decides, and with which a worker asks one to.

use loopgate_contract::release;
use loopgate_core::{Name, text};
use loopgate_knowledge::{Bar, NewDecision, record_decision};
use loopgate_plane::{Audit, Checkout};
use loopgate_store::Transaction;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::briefs::awaiting;
use crate::error::Readiness;
use crate::event::Event;
use crate::gates::Depth;
use crate::marks::Tree;
use crate::merges::record_merge;
use crate::rules::plan::as_meant;
use crate::scene::Scene;
use crate::{
    Approval, Ask, Choice, Loop, LoopError, Outcome, Proof, Refusal, Resolution, Result, Run,
    Selection, Status, Step, Task, files,
};

/// Where a decision has left the run.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Moved {
    /// Its step.
    pub step: Step,
    replanned: Option<bool>,
    from_step: Step,
    archived_tasks: Option<usize>,
    selection: Option<Selection>,
    awaiting: Option<String>,
    notice: Option<String>,
    status: Status,
}

impl Moved {
    fn new(before: &Run, run: &Run) -> Self {
        let is_replanned = run.replan_history.len() > before.replan_history.len();
        Self {
            step: run.step,
            replanned: is_replanned.then_some(true),
            from_step: before.step,
            archived_tasks: is_replanned.then(|| before.tasks().len()),
            selection: run.selection.clone().filter(|_| before.step == Step::Selection),
            awaiting: awaiting(run),
            notice: None,
            status: run.status(),
        }
    }
}

fn stated<'a>(text: Option<&'a str>, flag: &str) -> Result<&'a str> {
    let missing = || Refusal::new(format!("this is a person's decision, and needs {flag}"));
    Ok(text.map(str::trim).filter(|text| !text.is_empty()).ok_or_else(missing)?)
}

impl Loop {
    /// Says yes to whatever waits for a person. `force` accepts costly work on a thin requirement.
    pub fn approve(&self, by: Option<&str>, force: bool) -> Result<Moved> {
        let (seen, by) = (self.live_run()?, stated(by, "--by NAME")?);
        let approved = self.try_approve(&seen, by, force);
        if let Err(LoopError::Refused(refusal)) = &approved {
            self.trace(&Event::LoopApproveBlocked {
                step: seen.step,
                by,
                errors: refusal.problems(),
            })?;
        }
        approved
    }

    fn try_approve(&self, seen: &Run, by: &str, force: bool) -> Result<Moved> {
        if seen.request.is_some() {
            return Ok(Moved::new(seen, &self.grant(seen, by)?));
        }
        let checked_step = if seen.step == Step::PlanApproval { Step::Plan } else { seen.step };
        let scene = self.scene_at(seen, checked_step)?;
        let (gate, approval, problems) = match seen.step {
            Step::DesignApproval => {
                ("design", Approval::Design, Vec::from_iter(scene.stale_design()?))
            }
            Step::PlanApproval => {
                ("plan", Approval::Plan(scene.plan_to_approve(force)?), Vec::new())
            }
            // A run begun elsewhere may have no record of what its review proved.
            Step::Signoff if seen.signoff_evidence.is_none() => {
                let review =
                    self.scene_at(seen, Step::Review)?.examine(Outcome::Pass, Depth::Gate)?;
                ("em_signoff", Approval::Result, review.err().unwrap_or_default())
            }
            Step::Signoff => ("em_signoff", Approval::Result, scene.changes_since_review()?),
            _ if scene.run.changed_authority(&scene.index).is_some() => {
                return Ok(Moved::new(seen, &self.reauthorize(&scene, by)?));
            }
            step => {
                return Err(seen.refuse(format!("there is nothing to approve at {step}")).into());
            }
        };
        if !problems.is_empty() {
            return Err(seen.not_done(seen.step, problems).into());
        }
        let notice = match &approval {
            Approval::Plan(tasks) => scene.idle_edit(tasks)?,
            Approval::Design | Approval::Result => None,
        };
        let mark = scene.tree.mark()?;
        let approved = self.update_from(seen, |transaction, run| {
            run.approve(approval, by)?;
            run.accept(mark, seen.step);
            transaction.audit(&Event::LoopApprove { gate, by });
            scene.record_definition(transaction, run)?;
            if seen.step == Step::PlanApproval {
                self.keep_copies(transaction, run, &scene.checkout, files::kept_at(Step::Plan))?;
            }
            let (title, decision) = match seen.step {
                Step::DesignApproval => {
                    ("Design approved", format!("Build as {} says.", files::DESIGN))
                }
                Step::Signoff => (
                    "Accepted",
                    ["The result is accepted.".to_owned()]
                        .into_iter()
                        .chain(run.notices())
                        .collect::<Vec<_>>()
                        .join("\n"),
                ),
                _ => (
                    "Plan approved",
                    format!("Build {}.", text::listed(run.tasks().iter().map(|task| &task.id))),
                ),
            };
            self.note_decision(transaction, run, title, by, decision).map(drop)
        });
        Ok(Moved { notice, ..Moved::new(seen, &approved?.0) })
    }

    fn grant(&self, seen: &Run, by: &str) -> Result<Run> {
        let (run, _) = self.update_from(seen, |transaction, run| {
            if run.request != seen.request {
                return Err(crate::engine::moved_on(run).into());
            }
            let request = run.grant()?;
            let gate = if matches!(request.ask, Ask::Scope(_)) { "authority" } else { "action" };
            transaction.audit(&Event::LoopApprove { gate, by });
            let granted = run.clone();
            let scene = self.scene(&granted, granted.subject(Some(request.task.as_str()))?)?;
            scene.govern(transaction, run)?;
            self.note_decision(
                transaction,
                run,
                "Request granted",
                by,
                awaiting(seen).unwrap_or_default(),
            )
        })?;
        Ok(run)
    }

    fn reauthorize(&self, scene: &Scene, by: &str) -> Result<Run> {
        let (run, _) = self.update_from(scene.run, |transaction, run| {
            run.authorize_requirements(&scene.index);
            transaction.audit(&Event::LoopApprove { gate: "authority", by });
            let decision = "Go on with the requirements as they now stand.".to_owned();
            self.note_decision(transaction, run, "Change authorized", by, decision)
        })?;
        Ok(run)
    }

    /// Says no to whatever waits for a person.
    pub fn decline(&self, by: &str, reason: &str) -> Result<Moved> {
        let (by, reason) = (stated(Some(by), "--by NAME")?, stated(Some(reason), "--reason WHY")?);
        let (run, before) = self.update(|transaction, run| {
            let before = run.clone();
            run.decline(by, reason, transaction.now().into())?;
            transaction.audit(&Event::LoopDecline { step: before.step, by, reason });
            Ok(before)
        })?;
        Ok(Moved::new(&before, &run))
    }

    /// Holds a task until a person has allowed or refused what its worker asks for.
    pub fn request(&self, task: Option<&str>, mut ask: Ask, reason: &str) -> Result<Moved> {
        if let Ask::Scope(globs) = &mut ask {
            globs.iter_mut().for_each(|glob| *glob = as_meant(glob));
        }
        let (run, ()) = self.update(|transaction, run| {
            run.ask(self.named(task), ask, reason)?;
            run.request.iter().for_each(|request| transaction.audit(&Event::LoopRequest(request)));
            Ok(())
        })?;
        Ok(Moved::new(&run, &run))
    }

    /// Answers an escalation, or aborts the run.
    pub fn resolve(
        &self,
        decision: Resolution,
        task: Option<&str>,
        by: Option<&str>,
    ) -> Result<Moved> {
        let seen = self.live_run()?;
        let turn = self.turn_from(&seen)?;
        // What was in the way of a merge may have gone, and then there is nothing to fix.
        let unmerged = seen.unmerged().filter(|_| decision == Resolution::Retry && task.is_none());
        let judged = unmerged.and_then(|task| Some((&task.id, task.mark.as_ref()?.head)));
        let receipt = judged.and_then(|(id, tip)| self.merge_task(id, tip).ok());
        let mark = match decision {
            // The way out must stay open however broken the checkout is.
            Resolution::Abort => None,
            // What the failed rounds changed is still to pass a gate.
            Resolution::Retry if receipt.is_none() => None,
            _ => Some(Tree::open(&self.plane, &Checkout::default())?.mark()?),
        };
        let (run, ()) = self.update_in(turn, |transaction, run| {
            match &receipt {
                Some(receipt) => {
                    run.settle_merged();
                    record_merge(transaction, run, receipt);
                }
                None => run.resolve(decision, task)?,
            }
            let named: Option<Name> = task.and_then(|id| id.parse().ok());
            let task = named.as_ref().or(seen.current().map(|task| &task.id));
            transaction.audit(&Event::LoopResolve { decision, task, by });
            if decision == Resolution::Abort {
                self.release_all(transaction, run)?;
            }
            if let Some(mark) = mark {
                run.accept(mark, seen.step);
            }
            self.open_step(transaction, run)
        })?;
        receipt.map(|receipt| self.clean_up(&run, &receipt)).transpose()?;
        Ok(Moved::new(&seen, &run))
    }

    /// Gives up the plan and returns to Plan or, if the design has changed, to Design.
    pub fn replan(&self, by: &str, reason: &str) -> Result<Moved> {
        let (by, reason) = (stated(Some(by), "--by NAME")?, stated(Some(reason), "--reason WHY")?);
        let seen = self.live_run()?;
        let scene = self.scene_at(&seen, seen.step)?;
        let (design_is_stale, mark) = (scene.stale_design()?.is_some(), scene.tree.mark()?);
        let ungated = if design_is_stale { scene.ungated()? } else { Vec::new() };
        let (run, _) = self.update_from(&seen, |transaction, run| {
            self.release_all(transaction, run)?;
            run.replan(by, reason, design_is_stale, transaction.now().into())?;
            if design_is_stale {
                run.ungated = ungated;
                run.accept(mark, seen.step);
            }
            let (from_step, archived_tasks) = (seen.step, seen.tasks().len());
            transaction.audit(&Event::LoopReplan { from_step, by, reason, archived_tasks });
            self.note_decision(transaction, run, "Plan given up", by, reason.to_owned())
        })?;
        Ok(Moved::new(&seen, &run))
    }

    /// Chooses between variants. The winner is merged, and the others' worktrees stay.
    pub fn select(&self, word: &str, note: &str, by: Option<&str>) -> Result<Moved> {
        let seen = self.live_run()?;
        let choice = seen.choice(word.trim())?;
        let turn = self.turn_from(&seen)?;
        let receipt = match choice {
            Choice::Winner(at) if !self.options.leaves_merging => {
                let Task { id, mark, .. } = &seen.tasks()[at];
                let merged = self.merge_task(id, mark.as_ref().and_then(|mark| mark.head));
                Some(merged.map_err(|error| seen.refuse(error.to_string()))?)
            }
            _ => None,
        };
        let mark = Tree::open(&self.plane, &Checkout::default())?.mark()?;
        let (run, _) = self.update_in(turn, |transaction, run| {
            let person = by.unwrap_or("the person who chose");
            run.select(choice, person, note, transaction.now().into());
            run.accept(mark, seen.step);
            transaction.audit(&Event::LoopSelect { choice: word, note, by });
            receipt.iter().for_each(|receipt| record_merge(transaction, run, receipt));
            release(transaction, &Checkout::default())?;
            self.open_step(transaction, run)?;
            self.note_decision(
                transaction,
                run,
                "Variant chosen",
                person,
                format!("{word}. {note}"),
            )
        })?;
        receipt.map(|receipt| self.clean_up(&run, &receipt)).transpose()?;
        Ok(Moved::new(&seen, &run))
    }

    /// Adds a decision to the project's records, and tells its id.
    pub(crate) fn note_decision(
        &self,
        transaction: &mut Transaction,
        run: &Run,
        title: &str,
        by: &str,
        decision: String,
    ) -> Result<String> {
        let new = NewDecision {
            title: format!("{title}: {}", text::head(text::first_line(&run.goal), 60)),
            context: format!("Goal: {}\nDecided by: {by}", run.goal),
            decision,
            tags: vec!["loop".to_owned()],
            context_files: run
                .tasks()
                .iter()
                .flat_map(|task| task.scope.as_slice())
                .cloned()
                .collect(),
            requirement: run.requirement_id.clone(),
            ..NewDecision::default()
        };
        Ok(record_decision(transaction, &self.plane, new)?.id)
    }
}

impl Scene<'_> {
    /// The plan as its file has it now, since the person may have edited it.
    fn plan_to_approve(&self, force: bool) -> Result<Vec<Task>> {
        let tasks = match self.examine(Outcome::Pass, Depth::Checklist)? {
            Ok(Proof::Planned(tasks)) => tasks,
            finding => {
                return Err(self
                    .run
                    .not_done(Step::Plan, finding.err().unwrap_or_default())
                    .into());
            }
        };
        let too_thin = |task: &Task| {
            let requirement = self.index.requirement(self.run.requirement_of(Some(task))?)?;
            let (files, task_type) = (Some(task.scope.as_slice()), task.kind.as_deref());
            let bar = Bar { files, task_type, high_cost: task.high_cost, ..Bar::default() };
            let (task, id) = (&task.id, &requirement.id);
            (requirement.assess(bar).blocking && !force).then(|| {
                format!("task {task} is of high cost and {id} is thin: see `tp req score {id}`, or approve with --force")
            })
        };
        let blockers: Vec<_> = tasks.iter().filter_map(too_thin).collect();
        if !blockers.is_empty() {
            return Err(self
                .run
                .not_ready(
                    "the plan is not ready to be built",
                    Readiness::new(blockers, Vec::new()),
                )
                .into());
        }
        Ok(tasks)
    }
}
