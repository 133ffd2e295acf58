//! What must hold before anything is issued.

use loopgate_change::Result;
use loopgate_core::text;
use loopgate_harness::Config;

use crate::proofs::decision_obstacle;
use crate::{Goal, Reconciled, files};

impl Goal {
    /// The first gate that is shut, in the designed order.
    pub(super) fn first_obstacle(
        &self,
        config: &Config,
        reconciled: &Reconciled,
    ) -> Result<Option<String>> {
        match decision_obstacle(&self.desk)?.or_else(|| self.capability_obstacle(config)) {
            Some(obstacle) => Ok(Some(obstacle)),
            None => self.paper_obstacle(reconciled),
        }
    }

    /// The same for work that no tick issues, which needs no subagents.
    pub(crate) fn standing_obstacle(&mut self) -> Result<Option<String>> {
        let reconciled = self.reconcile()?;
        decision_obstacle(&self.desk)?
            .map_or_else(|| self.paper_obstacle(&reconciled), |obstacle| Ok(Some(obstacle)))
    }

    fn paper_obstacle(&self, reconciled: &Reconciled) -> Result<Option<String>> {
        let gates: [&dyn Fn() -> Result<Option<String>>; 5] = [
            &|| Ok(self.graph()?.is_none().then(|| self.no_graph())),
            &|| Ok(self.checklist_obstacle(reconciled)),
            &|| self.preflight_obstacle(),
            &|| if self.has_loop()? { self.allowlist_obstacle() } else { Ok(None) },
            &|| self.graph_obstacle(),
        ];
        gates.iter().find_map(|gate| gate().transpose()).transpose()
    }

    fn no_graph(&self) -> String {
        format!(
            "There is no task graph. Write {}, and run `{} --once`.",
            self.desk.absolute(files::GRAPH),
            self.command("loop run")
        )
    }

    pub(crate) fn capability_obstacle(&self, config: &Config) -> Option<String> {
        let adapter = config.adapter(self.now(), None);
        adapter.blocked.then(|| {
            let reason = adapter.reason();
            format!("No native subagent capability is current: {}. If this session can start subagents, run `{}`.", reason.trim_end_matches('.'), self.capability_command(config))
        })
    }

    pub(crate) fn capability_command(&self, config: &Config) -> String {
        let target = &config.target;
        let target = if ["shell", "generic"].contains(&&**target) { "HOST" } else { target };
        format!(
            "{} --target {target} --harness-interactive true --native-subagents supported",
            self.command("loop configure")
        )
    }

    pub(crate) fn graph_obstacle(&self) -> Result<Option<String>> {
        let Some(graph) = self.graph()? else { return Ok(Some(self.no_graph())) };
        let flaws = graph.flaws();
        let (listed, file) = (text::listed(&flaws), self.desk.absolute(files::GRAPH));
        Ok((!flaws.is_empty()).then(|| {
            format!(
                "The task graph is invalid: {listed}. Correct {file}, and run `{} --once`.",
                self.command("loop run")
            )
        }))
    }
}
