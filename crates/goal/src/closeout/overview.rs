//! What `status` and `execute status` show.

use std::fmt;

use loopgate_change::Result;
use loopgate_core::text;

use super::facts::Facts;
use super::report::section;
use super::{Advice, PROPOSAL, Stage};
use crate::{Goal, Status};

/// Where a goal stands. Its `Display` is the long form.
pub struct Overview {
    counts: String,
    tasks: Vec<String>,
    waiting: Vec<String>,
    evidence: Vec<String>,
    /// Its stage, and what comes next.
    pub advice: Advice,
}

impl Overview {
    /// The six lines that controllers parse.
    pub fn brief(&self) -> String {
        format!("{}next: {}", self.counts, self.advice.next_instruction.replace('\n', " "))
    }
}

impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.counts, self.advice)?;
        f.write_str(&section("Evidence", &self.evidence))?;
        f.write_str(&section("Waiting", &self.waiting))?;
        f.write_str(&section("Tasks (status / review)", &self.tasks))
    }
}

fn ids_or_none<'a>(ids: impl Iterator<Item = &'a str>) -> String {
    let ids = ids.collect::<Vec<_>>().join(",");
    if ids.is_empty() { "none".to_owned() } else { ids }
}

impl Goal {
    /// The status that a sync would store, with a line on the tasks and the loop.
    pub(super) fn headline(&self, facts: &Facts) -> Result<(&'static str, String)> {
        let stage = self.position(facts)?.stage;
        let mut parts = vec![if stage.is_planned() {
            format!("{} of {} tasks accepted", facts.reconciled.accepted, facts.reconciled.total)
        } else {
            format!("at {stage}")
        }];
        if !facts.decisions.is_empty() {
            parts.push(format!("the user has yet to decide {}", text::listed(&facts.decisions)));
        }
        if stage == Stage::ReadyToFinish {
            parts.extend(self.desk.unticked_in(PROPOSAL));
        }
        let loop_state = self.loop_state()?;
        if loop_state.status != Status::Idle {
            parts.push(format!("its loop is {}", loop_state.status));
        }
        let is_held = matches!(loop_state.status, Status::Blocked | Status::Stopped);
        if let Some(reason) = loop_state.stop_reason.filter(|_| is_held) {
            parts.push(format!("the last tick said: {}", reason.replace('\n', " ")));
        }
        Ok((stage.goal_status(), parts.join("; ")))
    }

    /// Reconciles, and says where the goal stands. In a rehearsal that writes nothing.
    pub fn overview(&mut self) -> Result<Overview> {
        let facts = self.facts()?;
        let (graph, tasks, reconciled) = (facts.graph.as_deref(), facts.tasks(), &facts.reconciled);
        let schedule = self.schedule()?;
        let flaws = graph.map(|graph| graph.flaws()).unwrap_or_default();
        let unexplained =
            flaws.iter().filter(|flaw| flaw.code.starts_with("missing_serial_reason"));
        let counts = format!(
            "graph={} tasks={} ready={} dispatchable={} running={} blocked={} completed={}\n\
             graphSafe={} serialReasonMissing={} deferred={}\n\
             pendingRequiredDecisions={}\n\
             progressProjection={} accepted={}/{} reviewRepairs={}\n\
             dispatchable: {}\n",
            graph.map_or_else(|| "missing".to_owned(), |graph| graph.status().to_string()),
            tasks.len(),
            schedule.ready.len(),
            schedule.dispatchable.len(),
            schedule.running.len(),
            schedule.blocked.len(),
            schedule.completed.len(),
            schedule.dispatchable.len(),
            ids_or_none(unexplained.filter_map(|flaw| flaw.task.as_deref())),
            schedule.deferred.len(),
            facts.decisions.len(),
            if reconciled.is_blocked { "blocked" } else { "current" },
            reconciled.accepted,
            reconciled.total,
            reconciled.review_repairs,
            ids_or_none(schedule.dispatchable.iter().map(|index| tasks[*index].id.as_str())),
        );
        let waiting =
            schedule.waiting.iter().map(|(index, why)| format!("`{}`: {why}", tasks[*index].id));
        Ok(Overview {
            counts,
            tasks: facts.task_lines().collect(),
            waiting: waiting.collect(),
            evidence: self.notes_on(&facts.verification),
            advice: self.position(&facts)?.advice(&facts),
        })
    }
}
