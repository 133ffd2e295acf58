//! The retro: what the run's own records show.

use loopgate_core::json::Unknown;
use loopgate_core::{Name, text};
use loopgate_depgraph::Graph;
use loopgate_evidence::review::{Findings, Tally};
use loopgate_plane::{Audit, Checkout, read_trace};
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::scene::Scene;
use crate::{Loop, Result, Retro, Run, Step, TaskStatus, files};

/// A requirement that scores this much is expected to need no fix.
const WELL_REFINED: f64 = loopgate_knowledge::THRESHOLD;

#[derive(Serialize)]
struct Report {
    goal: String,
    tasks: Vec<TaskLine>,
    hook_denials: usize,
    gate_refusals: usize,
    parallel_waves: usize,
    forecast_accuracy: Vec<Forecast>,
    lens_routing: Vec<Routing>,
    findings: Tally,
    graph_true_up: TrueUp,
    lessons: Vec<String>,
    decision_id: String,
}

#[derive(Serialize)]
struct TaskLine {
    id: Name,
    status: TaskStatus,
    fix_cycles: u32,
}

#[derive(Serialize)]
struct Forecast {
    task: Name,
    refinement_score: f64,
    actual_fix_cycles: u32,
    forecast_held: bool,
}

#[derive(Serialize)]
struct Routing {
    task: Name,
    lenses: Vec<&'static str>,
}

#[derive(Serialize)]
struct TrueUp {
    content_fingerprint: String,
    previous_fingerprint: String,
    changed: bool,
    scanned_head: Option<String>,
    modules: usize,
    edges: usize,
}

#[derive(Deserialize)]
struct Row {
    event: String,
    goal: Option<String>,
    task: Option<String>,
    decision: Option<String>,
    reason: Option<String>,
}

impl Loop {
    /// Writes the retro and closes the run. Asking again gives the same report.
    pub fn retro(&self) -> Result<Unknown> {
        let seen = self.live_run()?;
        if let Some(mut report) = seen.retro.as_ref().and_then(|retro| retro.report.clone()) {
            report.set("replayed", &true);
            return Ok(report);
        }
        if !matches!(seen.step, Step::Retro | Step::Failed | Step::Done) {
            return Err(seen.refuse("a retro follows the sign-off, or an abort").into());
        }
        let scene = self.scene_at(&seen, Step::Retro)?;
        let mut report = scene.report()?;
        let closed = self.update_from(&seen, |transaction, run| {
            scene.graph()?.clone().save(transaction, &self.plane)?;
            let lessons = report.lessons.join("\n");
            report.decision_id =
                self.note_decision(transaction, run, "Retro", "the engine", lessons)?;
            transaction.put_bytes(
                Checkout::default().runtime().join("retro.md"),
                report.markdown().into(),
            );
            transaction.audit(&Event::LoopRetro { decision_id: &report.decision_id });
            run.close(Retro {
                status: "complete".to_owned(),
                prior_step: Some(run.step),
                report: Some(Unknown::of(&report)),
                ..Retro::default()
            });
            Ok(Unknown::of(&report))
        });
        Ok(closed?.1)
    }
}

impl Scene<'_> {
    fn report(&self) -> Result<Report> {
        let (run, graph) = (self.run, self.graph()?);
        let rows: Vec<Row> = read_trace(&self.view)?;
        let is_start = |row: &Row| row.event == "loop_init" && row.goal.as_ref() == Some(&run.goal);
        let own = &rows[rows.iter().rposition(is_start).unwrap_or(0)..];
        let count = |event: &str| own.iter().filter(|row| row.event == event).count();
        let reviewed = self.parsed(files::REVIEW_FINDINGS, Findings::parse)?.ok();
        let previous = Graph::load(&self.view, &self.engine.plane)?;
        let changed = self.delivered()?;

        let forecast = |task: &crate::Task| {
            let id = run.requirement_of(Some(task))?;
            // A run begun elsewhere has kept no score.
            let present = || Some(self.index.requirement(id)?.refinement().score);
            let score = run.forecast_scores.get(id).copied().or_else(present)?;
            Some(Forecast {
                task: task.id.clone(),
                refinement_score: score,
                actual_fix_cycles: task.fix_cycles,
                forecast_held: (score >= WELL_REFINED) == (task.fix_cycles == 0),
            })
        };
        let routing = |task: &crate::Task| {
            let own = task.own_among(&changed);
            let lenses = loopgate_knowledge::lens::route(&own).iter().map(|it| it.lens).collect();
            Routing { task: task.id.clone(), lenses }
        };
        let mut report = Report {
            goal: run.goal.clone(),
            tasks: (run.tasks().iter())
                .map(|task| TaskLine {
                    id: task.id.clone(),
                    status: task.status,
                    fix_cycles: task.fix_cycles,
                })
                .collect(),
            hook_denials: count("hook_deny"),
            gate_refusals: count("loop_gate_blocked"),
            parallel_waves: count("loop_wave"),
            forecast_accuracy: run.tasks().iter().filter_map(forecast).collect(),
            lens_routing: run.tasks().iter().map(routing).collect(),
            findings: reviewed
                .filter(|_| run.signoff_evidence.is_some())
                .map(|it| it.tally())
                .unwrap_or_default(),
            graph_true_up: TrueUp {
                content_fingerprint: graph.fingerprint().to_owned(),
                previous_fingerprint: previous.fingerprint().to_owned(),
                changed: graph.fingerprint() != previous.fingerprint(),
                scanned_head: graph.scanned_head().map(str::to_owned),
                modules: graph.module_ids().len(),
                edges: graph.edges().len(),
            },
            lessons: Vec::new(),
            decision_id: String::new(),
        };
        report.lessons = report.lessons(run, own);
        Ok(report)
    }
}

impl Row {
    /// What it cost to stop for a person outside the two usual checkpoints.
    fn lesson(&self) -> Option<String> {
        match &*self.event {
            "loop_resolve" => Some(format!(
                "Task {} needed a person, who chose to {}.",
                self.task.as_ref()?,
                self.decision.as_ref()?
            )),
            "loop_request" => Some(format!(
                "Task {} needed more than was planned: {}",
                self.task.as_ref()?,
                self.reason.as_ref()?
            )),
            "loop_decline" => Some(format!("A person said no: {}", self.reason.as_ref()?)),
            _ => None,
        }
    }
}

impl Report {
    fn lessons(&self, run: &Run, rows: &[Row]) -> Vec<String> {
        let mut lessons = Vec::new();
        if run.step == Step::Failed {
            lessons.push("The run was aborted.".to_owned());
        }
        for task in self.tasks.iter().filter(|task| task.fix_cycles > 0) {
            let failed = text::counted(task.fix_cycles as usize, "evaluation");
            let was_foreseen = |it: &Forecast| it.task == task.id && it.forecast_held;
            let cause = if self.forecast_accuracy.iter().any(was_foreseen) {
                ", as its thin requirement foretold"
            } else {
                ""
            };
            lessons.push(format!("Task {} failed {failed}{cause}.", task.id));
        }
        lessons.extend(rows.iter().filter_map(Row::lesson));
        if self.hook_denials > 0 {
            let calls = text::counted(self.hook_denials, "call");
            lessons.push(format!(
                "The hook refused {calls}; .taskplane/trace.jsonl shows whether a scope was too narrow."
            ));
        }
        if self.gate_refusals > 0 {
            lessons
                .push(format!("Gates refused work {}.", text::counted(self.gate_refusals, "time")));
        }
        lessons.extend(
            run.replan_history.iter().map(|it| format!("A plan was given up: {}", it.reason)),
        );
        for (lens, count) in &self.findings.by_lens {
            let was_routed = self.lens_routing.iter().any(|it| it.lenses.contains(&lens.as_str()));
            let routing = if was_routed { "" } else { ", which no task's paths had called for" };
            lessons.push(format!(
                "The review made {} under {lens}{routing}.",
                text::counted(*count, "finding")
            ));
        }
        lessons.extend(run.notices().iter().map(|notice| format!("Not proved: {notice}.")));
        if lessons.is_empty() {
            lessons.push("Every task passed at its first try, inside its scope.".to_owned());
        }
        lessons
    }

    fn markdown(&self) -> String {
        let row =
            |task: &TaskLine| format!("| {} | {} | {} |\n", task.id, task.status, task.fix_cycles);
        let item = |lesson: &String| format!("- {}\n", text::first_line(lesson));
        format!(
            "# Retro: {}\n\n| Task | Status | Fix cycles |\n| --- | --- | --- |\n{}\n## Lessons\n\n{}\nGraph: `{}`\n",
            text::first_line(&self.goal),
            String::from_iter(self.tasks.iter().map(row)),
            String::from_iter(self.lessons.iter().map(item)),
            self.graph_true_up.content_fingerprint,
        )
    }
}
