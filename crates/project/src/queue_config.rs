//! What a project changes in the config of one of its queues.

use loopgate_core::Name;
use loopgate_core::json::{JsonError, Unknown};
use loopgate_runner::queue_configs_folder;
use loopgate_store::View;

use crate::spec::Spec;
use crate::{ProjectQueue, QueueKind};

const CHECKS: &str = "verifyCommands";

/// A config that serves the project, and what its owner should know of it.
pub(crate) struct Adapted {
    pub(crate) config: Unknown,
    pub(crate) warnings: Vec<String>,
}

/// The checks that a code queue has already. A damaged config is left for the plan to report.
pub(crate) fn checks(view: &View, queue: &Name) -> Option<Vec<String>> {
    let config = view.get(&queue_configs_folder().json(queue)).ok()??;
    checks_in(&section(&config, "worktree").ok()?).ok().filter(|checks| !checks.is_empty())
}

/// Lays the project's settings over the config that the queue has, or else over `starter`.
pub(crate) fn adapt(
    found: Option<Unknown>,
    starter: &Unknown,
    spec: &Spec,
    queue: &ProjectQueue,
) -> Result<Adapted, JsonError> {
    let is_new = found.is_none();
    let mut config = found.unwrap_or_else(|| starter.clone());
    let mut warnings = Vec::new();

    let advice = starter.get::<String>("description")?.filter(|_| is_new).unwrap_or_default();
    if is_new || !config.names().any(|name| name == "description") {
        config.set("description", &format!("For the project {}. {advice}", spec.project).trim());
    }

    let mut scheduler = section(&config, "scheduler")?;
    let mut report = section(&scheduler, "progressReport")?;
    report.set("enabled", &queue.progress_report.unwrap_or(true));
    scheduler.set("progressReport", &report);
    config.set("scheduler", &scheduler);

    if queue.kind == QueueKind::Code {
        let own = section(&config, "worktree")?;
        let own_checks = if is_new { Vec::new() } else { checks_in(&own)? };
        let mut worktree = section(starter, "worktree")?;
        worktree.extend(own);
        if !spec.checks.is_empty() {
            worktree.set(CHECKS, &spec.checks);
            let dropped = own_checks.iter().filter(|check| !spec.checks.contains(check));
            warnings
                .extend(dropped.map(|check| format!("{} no longer runs `{check}`", queue.queue)));
        }
        if worktree.get("enabled")? == Some(false) {
            let name = &queue.queue;
            warnings.push(format!("{name} has worktrees off, so its tasks edit the workspace"));
        }
        config.set("worktree", &worktree);
    }
    Ok(Adapted { config, warnings })
}

fn section(config: &Unknown, name: &str) -> Result<Unknown, JsonError> {
    Ok(config.get::<Option<Unknown>>(name)?.flatten().unwrap_or_default())
}

fn checks_in(worktree: &Unknown) -> Result<Vec<String>, JsonError> {
    Ok(worktree.get::<Option<_>>(CHECKS)?.flatten().unwrap_or_default())
}
