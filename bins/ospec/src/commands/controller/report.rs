//! The loop's answers as prose.

use loopgate_change::Result;
use loopgate_goal::{Goal, LoopStatus, Tick};

pub(super) fn tick(tick: &Tick) -> String {
    let mut lines = vec![format!("Loop {} at iteration {}", tick.status, tick.iteration)];
    lines.extend(
        tick.stop_reason.iter().filter(|reason| **reason != tick.next_instruction).cloned(),
    );
    lines.extend(tick.feedback.iter().map(|feedback| format!("Feedback: {feedback}")));
    lines.extend(
        tick.actions.iter().map(|item| format!("\n{} ({})\n{}\n", item.id, item.kind, item.prompt)),
    );
    lines.push(tick.next_instruction.clone());
    lines.join("\n")
}

pub(super) fn status(LoopStatus { state, planning_decision, .. }: &LoopStatus) -> String {
    let mut lines = vec![
        format!("Loop {} at iteration {}", state.status, state.iteration),
        format!("Planning review: {planning_decision}"),
        format!(
            "Tokens reported: {}; failures since the last progress: {}",
            state.tokens_used, state.no_progress_count
        ),
    ];
    for item in state.pending_controller_action.iter().flat_map(|batch| &batch.item_states) {
        let holder = item.executor_id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
        lines.push(format!("{}: {}{holder}", item.action_item_id, item.status));
    }
    lines.extend(state.last_feedback.iter().map(|feedback| format!("Feedback: {feedback}")));
    lines.extend(state.stop_reason.clone());
    lines.join("\n")
}

pub(super) fn plan(goal: &Goal) -> Result<String> {
    let config = goal.config()?;
    let adapter = config.adapter(goal.now(), None);
    Ok(format!(
        "Model: controller, which ticks whenever a subagent returns (interval {})\nCapability: {}\nAdapter: {}\n\
         1. Run `{} --once --compact-json`.\n\
         2. Start a fresh subagent for each action, and claim it with its heartbeatCommand.\n\
         3. Between waits of at most 60 seconds, run `{} --json`.\n\
         4. Record each result with its resultCommand, and begin again until `stopped` is true.",
        config.schedule.interval,
        adapter.reason(),
        adapter.selected_adapter_id.as_deref().unwrap_or("none"),
        goal.command("loop run"),
        goal.command("loop poll"),
    ))
}
