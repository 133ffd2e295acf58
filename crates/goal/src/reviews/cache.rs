//! Approvals that are kept, for a task that comes back to exactly what was approved.

use loopgate_change::Result;
use loopgate_papers::{Decision, Document, safe};

use super::ReviewDispatch;
use crate::{Goal, Scope, files};

fn folder(task: &str) -> String {
    format!("artifacts/reviews/cache/task/{}", safe(task))
}

impl ReviewDispatch {
    fn cache_file(&self) -> Option<String> {
        Some(format!(
            "{}/{}.md",
            folder(self.task_id.as_ref()?),
            self.review_context_hash.as_ref()?
        ))
    }
}

impl Goal {
    fn copy_review(&mut self, from: &str, to: &str) -> Result<()> {
        for (from, to) in
            [(from.to_owned(), to.to_owned()), (files::findings_of(from), files::findings_of(to))]
        {
            let bytes = self.desk.bytes(&from)?.unwrap_or_default();
            self.desk.write_bytes(&to, bytes)?;
        }
        Ok(())
    }

    /// Keeps an approval. Any other decision overrules one that was kept for the same bytes.
    pub(crate) fn cache_review(
        &mut self,
        record: &ReviewDispatch,
        decision: Decision,
    ) -> Result<()> {
        let Some(kept) = record.cache_file() else { return Ok(()) };
        if decision.is_approved() {
            self.copy_review(&record.review_artifact_path, &kept)
        } else {
            self.desk.remove(&kept)
        }
    }

    /// Puts back a kept approval of the task at `at` as it is now, and tells whether there was one.
    pub(crate) fn restore_review(&mut self, at: usize) -> Result<bool> {
        let (graph, scope) = (self.tasks()?, Scope::Task(at));
        if !self.desk.exists(&folder(&graph.tasks()[at].id))? {
            return Ok(false);
        }
        let Some(kept) = self.draft_review(scope, &graph, "")?.cache_file() else {
            return Ok(false);
        };
        let review = self.desk.document(&kept).ok().flatten();
        let Some(id) = review.and_then(|it: Document| it.get("review_dispatch_id")) else {
            return Ok(false);
        };
        self.reset_review(&scope)?;
        self.copy_review(&kept, &scope.artifact(&graph))?;
        self.set_current_dispatch(&scope.key(&graph), &id)?;
        Ok(self.standing(&scope)?.decision.is_approved())
    }
}
