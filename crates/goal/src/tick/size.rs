//! Cutting a batch to size.

use loopgate_harness::{Config, RuntimeAdapter};
use serde::{Deserialize, Serialize};

use super::decide::Work;
use crate::state::TOKENS_PER_ACTION;

/// How many workers run at once on a host that has not said what it can take.
const UNKNOWN_CAPACITY: usize = 3;

/// Why a batch has the size that it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Diagnostics {
    configured_max_parallel: u32,
    configured_max_parallel_reason: Option<String>,
    pub(crate) graph_safe_candidates: usize,
    token_funded_limit: Option<u64>,
    adapter_supports_parallel: bool,
    adapter_capacity: Option<u32>,
    adapter_capacity_known: bool,
    pub(crate) effective_emitted: usize,
    pub(crate) deferred_reasons: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) serial_bottleneck: bool,
}

impl Diagnostics {
    pub(super) fn size(
        work: &Work,
        config: &Config,
        adapter: &RuntimeAdapter,
        tokens_left: Option<u64>,
    ) -> Self {
        let (candidates, held_back) = match work {
            Work::Attempts { attempts, held_back } => (attempts.len(), &held_back[..]),
            Work::Reviews(scopes, held_back) => (scopes.len(), &held_back[..]),
            Work::PlanningRepair | Work::Wave(_) | Work::Verification(_) => (1, &[][..]),
        };
        let (funded, capacity) =
            (tokens_left.map(|left| left / TOKENS_PER_ACTION), adapter.capacity());
        let is_unknown = capacity.is_none() && matches!(work, Work::Attempts { .. });
        let caps = [
            ("configured_max_parallel", Some(config.efficiency.max_parallel as usize)),
            ("token_budget", funded.map(|funded| funded as usize)),
            ("unknown_implementation_capacity_cap", is_unknown.then_some(UNKNOWN_CAPACITY)),
            ("adapter_capacity", capacity.map(|capacity| capacity as usize)),
            ("adapter_serial", (!adapter.supports_parallel()).then_some(1)),
        ];
        let emitted = caps.iter().filter_map(|(_, cap)| *cap).fold(candidates, usize::min);
        let binding = caps
            .iter()
            .filter(|(_, cap)| emitted < candidates && *cap == Some(emitted))
            .map(|(reason, _)| reason);
        Self {
            configured_max_parallel: config.efficiency.max_parallel,
            configured_max_parallel_reason: config.efficiency.max_parallel_reason.clone(),
            graph_safe_candidates: candidates,
            token_funded_limit: funded,
            adapter_supports_parallel: adapter.supports_parallel(),
            adapter_capacity: capacity,
            adapter_capacity_known: capacity.is_some(),
            effective_emitted: emitted,
            deferred_reasons: binding.chain(held_back).map(ToString::to_string).collect(),
            serial_bottleneck: false,
        }
    }
}
