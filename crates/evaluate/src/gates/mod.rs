//! The gate: looks at a step's work for itself, and commits what that proves.

mod build;
mod define;
mod judge;
mod review;

use loopgate_contract::release;
use loopgate_core::Name;
use loopgate_merge::Cleanup;
use loopgate_plane::{Audit, Checkout};
use loopgate_store::Transaction;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::engine::moved_on;
use crate::event::Event;
use crate::marks::Tree;
use crate::merges::record_merge;
use crate::scene::Scene;
use crate::{Examined, Loop, LoopError, Outage, Outcome, Proof, Result, Run, Status, Step, files};

/// What was proved, or everything that is wrong.
pub(crate) type Finding = std::result::Result<Proof, Vec<String>>;

/// Whether an examination runs the tests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Checklist,
    Gate,
}

/// A gate's answer.
#[skip_serializing_none]
#[derive(Serialize)]
pub struct Gated {
    /// Where the run now stands.
    pub step: Step,
    task: Option<Name>,
    built: Option<bool>,
    still_running: Option<Vec<Name>>,
    warning: Option<Outage>,
    worktree_cleanup: Option<Cleanup>,
    status: Status,
}

fn unless(problems: Vec<String>, proof: Proof) -> Finding {
    if problems.is_empty() { Ok(proof) } else { Err(problems) }
}

impl Scene<'_> {
    /// The step's Definition of Done for `outcome`, and its Definition of Ready once more.
    pub(crate) fn examine(&self, outcome: Outcome, depth: Depth) -> Result<Finding> {
        let finding = match self.subject.step {
            Step::Product => self.examine_product()?,
            Step::Design => self.examine_design()?,
            Step::Plan => self.examine_plan()?,
            Step::Execute | Step::Fix => self.examine_build(outcome, depth)?,
            Step::Evaluate => self.examine_verdict(outcome, depth)?,
            Step::Review => self.examine_review(outcome, depth)?,
            step => Err(vec![format!("{step} has no gate")]),
        };
        // Giving up is always open, or a step that cannot begin could never be left.
        let mut problems = if outcome == Outcome::Fail { Vec::new() } else { self.blockers()? };
        Ok(match finding {
            Ok(proof) => unless(problems, proof),
            Err(more) => {
                problems.extend(more);
                Err(problems)
            }
        })
    }
}

impl Loop {
    /// Checks the current step's work, and moves the run on if it proves `outcome`.
    pub fn gate(&self, outcome: Outcome, task: Option<&str>, note: &str) -> Result<Gated> {
        let seen = self.live_run()?;
        let gated = self.try_gate(&seen, outcome, self.named(task), note);
        if let Err(LoopError::Refused(refusal)) = &gated {
            let (reason, errors) = (refusal.to_string(), refusal.problems());
            self.trace(&Event::LoopGateBlocked { step: seen.step, reason, errors })?;
        }
        gated
    }

    fn try_gate(
        &self,
        seen: &Run,
        outcome: Outcome,
        named: Option<&str>,
        note: &str,
    ) -> Result<Gated> {
        let subject = seen.subject(named)?;
        let scene = self.scene(seen, subject)?;
        // Marked first, so that nothing written during the tests is accepted with them.
        let accepted = scene.tree.mark()?;
        let fingerprint =
            subject.step.needs_submission().then(|| scene.fingerprint()).transpose()?;
        seen.admit_gate(subject, outcome, fingerprint.as_deref())?;
        // The designer starts from a new mark, which would hide these from the authorization.
        let precedes_design = subject.step == Step::Product && seen.design_required;
        let ungated = precedes_design.then(|| scene.ungated()).transpose()?;
        let mut proof = scene.examine(outcome, Depth::Gate)?;
        if proof.is_ok() && scene.tree.mark()? != accepted {
            let changed = loopgate_core::text::listed(scene.tree.changes_since(&accepted)?);
            proof = Err(vec![format!(
                "the checkout changed while the gate ran ({changed}); have git ignore what the \
                 tests write, which `.git/info/exclude` does without a change to the product, and \
                 submit again"
            )]);
        }
        let turn = self.turn_if(|run| {
            let is_current =
                if subject.in_wave { seen.is_same_run(run) } else { seen.stands_as(run) };
            if !is_current || run.subject(named)? != subject {
                return Err(moved_on(run).into());
            }
            Ok(run.admit_gate(subject, outcome, fingerprint.as_deref())?)
        })?;
        let receipt = scene.merge(&mut proof)?;
        let workspace = match scene.checkout.task() {
            Some(_) if subject.step == Step::Evaluate => {
                Some(Tree::open(&self.plane, &Checkout::default())?.mark()?)
            }
            Some(_) => None,
            None => Some(accepted.clone()),
        };
        let is_accepted = outcome != Outcome::Fail
            && !(subject.step == Step::Evaluate && seen.has_failed_build());

        let (run, ()) = self.update_in(turn, |transaction, run| {
            run.gate(subject, outcome, Examined { fingerprint, proof })?;
            let task = scene.task.map(|task| &task.id);
            transaction.audit(&Event::LoopGate {
                step: subject.step,
                task,
                outcome,
                note,
                to: run.step,
            });
            release(transaction, &scene.checkout)?;
            if let Some(graph) = scene.scanned() {
                graph.save(transaction, &self.plane)?;
            }
            self.keep_copies(transaction, run, &scene.checkout, files::kept_at(subject.step))?;
            if let Some(receipt) = &receipt {
                record_merge(transaction, run, receipt);
            }
            if is_accepted {
                if let Some(at) = subject.task.filter(|_| scene.checkout.task().is_some()) {
                    run.tasks_mut()[at].mark = Some(accepted);
                }
                workspace.into_iter().for_each(|mark| run.accept(mark, subject.step));
            }
            if let Some(ungated) = ungated {
                run.ungated = ungated;
            }
            scene.record_definition(transaction, run)?;
            if subject.in_wave { Ok(()) } else { self.open_step(transaction, run) }
        })?;

        let worktree_cleanup = receipt.map(|receipt| self.clean_up(&run, &receipt)).transpose()?;
        let judged = run.task_of(subject).filter(|_| outcome == Outcome::Unavailable);
        Ok(Gated {
            step: run.step,
            task: scene.task.map(|task| task.id.clone()),
            built: subject.in_wave.then_some(true),
            still_running: subject.in_wave.then(|| run.building()),
            warning: judged.and_then(|task| task.evaluation.clone()),
            worktree_cleanup,
            status: run.status(),
        })
    }

    /// Puts away the evidence of an earlier round, so that it cannot be taken for this one's.
    pub(crate) fn open_step(&self, transaction: &mut Transaction, run: &Run) -> Result<()> {
        let checkout = run.checkout_of(run.current().filter(|_| run.step == Step::Evaluate));
        let earlier = if run.submission.is_none() { files::evidence_at(run.step) } else { &[] };
        self.keep_copies(transaction, run, &checkout, earlier)?;
        for file in earlier.iter().map(|file| checkout.path().join(file)) {
            if transaction.exists(&file)? {
                transaction.delete(file);
            }
        }
        Ok(())
    }
}

impl Scene<'_> {
    /// What a submission is bound to: every changed file, and the step's evidence.
    pub(crate) fn fingerprint(&self) -> Result<String> {
        let mut paths = self.tree.differing(self.mark.head)?;
        paths.extend(files::evidence_at(self.subject.step).iter().map(ToString::to_string));
        paths.sort_unstable();
        self.tree.fingerprint(self.mark.head, &paths)
    }
}
