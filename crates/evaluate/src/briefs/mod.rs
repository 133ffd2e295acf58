//! `loop next`: what happens now, and all that its worker needs to know.

mod brief;
mod pause;
mod ready;
mod words;

use loopgate_contract::activate;
use loopgate_depgraph::{Graph, LinkKind};
use loopgate_plane::Audit;
use loopgate_store::Transaction;
use serde::Serialize;

pub(crate) use brief::TaskBrief;
pub use brief::{Brief, OwedEvidence};
pub use pause::Pause;
pub(crate) use ready::gaps_before_design;
pub(crate) use words::{awaiting, question, role};

use crate::event::Event;
use crate::scene::Scene;
use crate::{Loop, Result, Run, Step, Wave};

/// What the driver is to do.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Next {
    /// Hand this to a worker.
    Work(Box<Brief>),
    /// Claim these tasks, and hand each to a worker.
    Wave(Wave),
    /// Wait for a person, or close the run.
    Pause(Box<Pause>),
}

impl Loop {
    /// Opens the current step under its contract. Asking again changes nothing.
    pub fn next(&self) -> Result<Next> {
        let mut run = self.live_run()?;
        if let Some(pause) = self.pause(&run)? {
            return Ok(Next::Pause(Box::new(pause)));
        }
        if run.parallel && run.step == Step::Execute {
            let is_judged;
            (run, is_judged) = self.update(|transaction, run| {
                let is_judged = run.take_up_built();
                self.open_step(transaction, run).map(|()| is_judged)
            })?;
            if !is_judged {
                return self.wave().map(Next::Wave);
            }
        }
        if run.step == Step::Review {
            self.true_up(&run)?;
        }
        let scene = self.scene(&run, run.subject(None)?)?;
        let brief = scene.brief()?;
        self.update_from(&run, |transaction, run| {
            let (step, task) = (run.step, scene.task.map(|task| &task.id));
            let dor_ready = brief.dor.ready;
            transaction.audit(&Event::LoopStep { step, role: role(step), task, dor_ready });
            if !dor_ready {
                return Ok(());
            }
            if let Some(graph) = scene.scanned() {
                let graph = graph.save(transaction, &self.plane)?;
                if step == Step::Design {
                    run.design_graph_fingerprint = Some(graph.fingerprint().to_owned());
                }
            }
            scene.take_plan_file(transaction)?;
            scene.govern(transaction, run)
        })?;
        if !brief.dor.ready {
            return Err(run.not_ready(&format!("{} cannot begin", run.step), brief.dor).into());
        }
        Ok(Next::Work(Box::new(brief)))
    }

    /// Records in the graph which modules realize each requirement.
    fn true_up(&self, run: &Run) -> Result<()> {
        let scene = self.scene_at(run, Step::Review)?;
        let (graph, changed) = (scene.graph()?.clone(), scene.delivered()?);
        let delivered = run.tasks().iter().filter(|task| task.status.is_delivered());
        let realized: Vec<_> = delivered
            .filter_map(|task| Some((run.requirement_of(Some(task))?, task.own_among(&changed))))
            .collect();
        let mut transaction = self.plane.begin()?;
        graph.save(&mut transaction, &self.plane)?;
        Graph::link_all(&mut transaction, &self.plane, &realized, LinkKind::Realizes)?;
        Ok(transaction.commit()?)
    }
}

impl Scene<'_> {
    /// Activates the step's contract. One that is active already keeps its budget.
    pub(crate) fn govern(&self, transaction: &mut Transaction, run: &mut Run) -> Result<()> {
        let stored = match self.subject.task.filter(|_| self.checkout.task().is_some()) {
            Some(at) => &mut run.tasks_mut()[at].mark,
            None => &mut run.mark,
        };
        stored.get_or_insert_with(|| self.mark.clone());
        Ok(activate(
            transaction,
            &self.engine.plane,
            &self.checkout,
            self.contract(),
            self.mark.head,
        )?)
    }
}
