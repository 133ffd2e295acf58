//! The gate before the archive.

use loopgate_change::{Level, Result};
use loopgate_core::text;
use loopgate_worktree::Repo;

use super::{GRAPH, PROPOSAL, Stage, TASKS, VERIFICATION};
use crate::Goal;

impl Goal {
    /// Syncs, and says all that keeps the goal out of the archive.
    pub fn finalize_obstacles(&mut self) -> Result<Vec<String>> {
        // Syncing leaves the state and `review.md` in step with the evidence, so neither is read.
        let (facts, position) = self.synced()?;
        let failures = self.checks_of(&facts)?.into_iter().filter(|check| check.level == Level::Fail);
        let mut obstacles: Vec<_> = failures.map(|check| format!("{}: {}", check.name, check.message)).collect();
        let change = &self.desk.change;
        let active = change.project.managed("changes/active");
        if change.folder.parent().as_ref() != Some(&active) {
            obstacles.push(format!("{} is not directly in {active}, so it cannot be archived", change.folder));
        }
        for file in [PROPOSAL, TASKS, VERIFICATION] {
            let open = self.open_boxes(file)?;
            if !open.is_empty() {
                let open = text::listed(open.iter().map(|item| format!("{:?}", text::head(item, 60))));
                obstacles.push(format!("{file} has unticked boxes; tick each once it is true: {open}"));
            }
        }
        obstacles.extend(self.unpassed_steps());
        if let Some(graph) = facts.graph.as_deref() {
            obstacles.extend(self.documentation_obstacles(graph)?);
        }
        obstacles.extend(self.ignored_evidence()?);
        if position.stage == Stage::NeedsDecision || position.stage != Stage::ReadyToFinish && obstacles.is_empty() {
            obstacles.insert(0, position.next);
        }
        Ok(obstacles)
    }

    /// Documents that cannot be read have failed a check already.
    fn unpassed_steps(&self) -> Option<String> {
        let passed = self.desk.document(VERIFICATION).ok()??.list("passed_optional_steps").unwrap_or_default();
        let activated = self.desk.activated_steps().ok()?;
        let missing = text::listed(activated.iter().filter(|step| !passed.contains(step)));
        let is_required = self.desk.change.project.archive_gate().require_optional_steps_passed;
        (is_required && !missing.is_empty())
            .then(|| format!("carry out {missing}, and list each under passed_optional_steps in {VERIFICATION}"))
    }

    /// An archive that Git would take without its evidence.
    fn ignored_evidence(&self) -> Result<Option<String>> {
        if self.git()?.is_none() {
            return Ok(None);
        }
        let repo = Repo::discover(&self.desk.change.path())?;
        let is_split = repo.ignores(&self.desk.absolute(GRAPH))?
            && repo.visible_paths()?.iter().any(|path| path.as_os_str() == PROPOSAL);
        let artifacts = self.desk.change.folder.join("artifacts");
        Ok(is_split.then(|| {
            format!(
                "Git ignores {artifacts} but not the goal's documents, so the archive would lose its \
                 evidence; narrow the rule that `git check-ignore -v --no-index {artifacts}/agents` shows"
            )
        }))
    }
}
