//! What a state of the loop means as a stage.

use loopgate_core::json::{self, JsonError, Opaque, Unknown};
use loopgate_core::text;
use loopgate_plane::Seconds;

use crate::Reference;
use crate::authority::Authority;
use crate::seal::sorted;
use crate::stage::{Charter, Design, MAX_ITEMS, Outcome, Requirement, Terminal};

const MAX_TASK_ID_BYTES: usize = 200;

/// The members of a loop's state, read one by one, so that each fault has its own reason.
pub(crate) struct Standing(Unknown);

impl Standing {
    /// The error is a sentinel's reason.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, String> {
        json::parse(bytes).map(Self).map_err(|_: JsonError| match json::parse::<Opaque>(bytes) {
            Ok(_) => "singleton_loop_not_an_object".to_owned(),
            Err(_) => "singleton_loop_json_invalid".to_owned(),
        })
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).ok().flatten()
    }

    pub(crate) fn step(&self) -> String {
        self.text("step").unwrap_or_default()
    }

    pub(crate) fn started_at(&self) -> Seconds {
        self.0.get("started_at").ok().flatten().unwrap_or_default()
    }

    pub(crate) fn kind(&self) -> Result<&'static str, String> {
        Ok(match self.step().as_str() {
            "pm" => "product",
            "design" | "design_approval" => "design",
            "plan" | "plan_approval" => "plan",
            "execute" | "fix" => "build",
            "evaluate" | "selection" => "evaluate",
            "em" | "signoff" | "escalated" => "engineering",
            "retro" | "done" => "retro",
            other => return Err(format!("unrecognized_loop_step:{}", text::head(other, 64))),
        })
    }

    fn tasks(&self) -> Option<Vec<Unknown>> {
        Some(self.0.get::<Option<_>>("tasks").ok()?.flatten().unwrap_or_default())
    }

    pub(crate) fn task_ids(&self) -> Result<Vec<String>, String> {
        let tasks = self.tasks().filter(|tasks| tasks.len() <= MAX_ITEMS);
        let tasks = tasks.ok_or("singleton_tasks_invalid_or_oversized")?;
        let is_id = |id: &String| !id.trim().is_empty() && id.len() <= MAX_TASK_ID_BYTES;
        let ids = sorted(tasks.iter().filter_map(|task| member(task, "id")).filter(is_id));
        if ids.len() == tasks.len() {
            Ok(ids)
        } else {
            Err("singleton_task_identity_ambiguous".into())
        }
    }

    pub(crate) fn charter(&self, kind: &str, state: Reference, actor: &str, at: String) -> Charter {
        let design = self.text("design_fingerprint");
        Charter {
            kind: kind.to_owned(),
            requirement: Requirement { id: self.text("requirement_id"), ..Default::default() },
            design: design.map(|print| Design { fingerprint: Some(print), ..Default::default() }),
            deliverables: vec![kind.to_owned()],
            selected: vec![state],
            authority: Authority::of(actor),
            created_at: at,
            ..Charter::default()
        }
    }

    /// How a stage of that `kind` ends when the loop leaves it for this state.
    pub(crate) fn ending(&self, kind: &str, deliverables: &[String]) -> (Outcome, Terminal) {
        let step = self.step();
        let is_setback = match step.as_str() {
            "fix" | "escalated" | "failed" | "pm" => true,
            "design" => kind != "product",
            "plan" => !["product", "design"].contains(&kind),
            _ => false,
        };
        let tasks = self.tasks().unwrap_or_default();
        let passed =
            tasks.iter().filter(|task| member(task, "status").as_deref() == Some("passed"));
        let passed: Vec<_> = passed.filter_map(|task| member(task, "id")).collect();
        let is_complete = |item: &&String| {
            step == "done" || passed.contains(item) || (*item == kind && !is_setback)
        };
        let completed: Vec<_> = deliverables.iter().filter(is_complete).cloned().collect();
        let is_done = !is_setback && completed.len() == deliverables.len();
        let code = if step == "failed" { "aborted" } else { "handed_over" };
        let terminal = Terminal {
            reason_code: (!is_done).then(|| code.to_owned()),
            reason: (!is_done).then(|| format!("the run moved to {step}")),
            completed_deliverables: completed,
            ..Terminal::default()
        };
        (if is_done { Outcome::Done } else { Outcome::Closed }, terminal)
    }
}

fn member(task: &Unknown, name: &str) -> Option<String> {
    task.get(name).ok().flatten()
}
