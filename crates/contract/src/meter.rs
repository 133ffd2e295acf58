//! The count of tool calls under each contract, and the rules that read it.

use std::collections::BTreeMap;

use loopgate_core::{Millis, Name, RelPath, Timestamp, json::Unknown};
use loopgate_plane::{Audit, Checkout, Plane, Seconds};
use loopgate_store::{LOCK_PATIENCE, View};
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::{Contract, ContractError, Result, slots};

/// The last actions of a budget are kept for recording the result.
const CLOSING_ACTIONS: u64 = 5;
/// The hook rewrites the meter at each call, so it forgets contracts that are long gone.
const MAX_TALLIES: usize = 128;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Meter(BTreeMap<String, Tally>);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    pub(crate) actions: u64,
    pub(crate) denies: u64,
    pub(crate) last_seen_ts: Option<Seconds>,
    #[serde(flatten)]
    other: Unknown,
}

pub(crate) fn file(checkout: &Checkout) -> RelPath {
    checkout.runtime().json("meter")
}

impl Meter {
    pub(crate) fn read(view: &View, checkout: &Checkout) -> Result<Self> {
        Ok(view.get(&file(checkout))?.unwrap_or_default())
    }

    pub(crate) fn of(&self, contract: &Contract) -> Tally {
        self.0.get(&contract.task_id).cloned().unwrap_or_default()
    }

    pub(crate) fn count(&mut self, contract: &Contract, is_allowed: bool, now: Timestamp) {
        let tally = self.0.entry(contract.task_id.clone()).or_default();
        let count = if is_allowed { &mut tally.actions } else { &mut tally.denies };
        *count = count.saturating_add(1);
        tally.last_seen_ts = Some(now.into());
        let oldest = self.0.iter().min_by_key(|(_, tally)| tally.last_seen_ts.map(Timestamp::from));
        if let Some(id) = oldest.filter(|_| self.0.len() > MAX_TALLIES).map(|(id, _)| id.clone()) {
            self.0.remove(&id);
        }
    }
}

impl Tally {
    /// Why one more action is too many.
    pub(crate) fn shortage(&self, contract: &Contract, is_closing: bool) -> Option<String> {
        let (used, most) = (self.actions, contract.budget.max_actions?);
        let kept = if is_closing { 0 } else { CLOSING_ACTIONS.min(most / 4) };
        let rest = if used < most {
            " The rest are kept for `tp dod`, `tp req` and `tp decision`."
        } else {
            ""
        };
        (used >= most - kept).then(|| {
            format!(
                "{used} of this contract's {most} actions are used.{rest} Submit what you have, or \
                 ask a person for more: `tp budget --grant N --approved-by NAME`."
            )
        })
    }

    /// Why nobody is working under `contract` any more.
    pub(crate) fn abandonment(
        &self,
        contract: &Contract,
        has_ended: impl Fn(u32) -> bool,
        idle_limit: Option<Millis>,
        now: Timestamp,
    ) -> Option<String> {
        if contract.owed().is_some() {
            return None;
        }
        if let Some(pid) = contract.activated_pid {
            return has_ended(pid).then(|| format!("process {pid} has ended"));
        }
        // Waiting must not be a way around a budget, or around a review's limits.
        if contract.is_read_only() || self.shortage(contract, false).is_some() {
            return None;
        }
        let last = [contract.activated_at, self.last_seen_ts]
            .into_iter()
            .flatten()
            .map(Timestamp::from)
            .max()?;
        (now.since(last) > idle_limit?).then(|| format!("unused for {}", now.since(last)))
    }
}

/// Whether the contract of `checkout` has no actions left for work.
pub fn is_spent(view: &View, checkout: &Checkout) -> Result<bool> {
    let Some(active) = slots::active(view, checkout)? else { return Ok(false) };
    let tally = Meter::read(view, checkout)?.of(&active.contract);
    Ok(tally.shortage(&active.contract, false).is_some())
}

/// Raises the ceiling on actions by `extra`, and tells the new one.
pub fn grant(
    plane: &Plane,
    slot: Option<&Name>,
    extra: u64,
    approved_by: Option<&str>,
) -> Result<u64> {
    slots::chosen(&plane.view()?, plane.checkout(), slot)?;
    let mut transaction = plane.begin_in_workspace(LOCK_PATIENCE)?;
    let (slot, active) = slots::chosen(&transaction, plane.checkout(), slot)?;
    let mut contract = active.contract;
    let old = contract.budget.max_actions.ok_or(ContractError::NoCeiling)?;
    let new = old.saturating_add(extra);
    contract.budget.max_actions = Some(new);
    transaction.put(slot.file(), &contract);
    transaction.audit(&Event::BudgetGranted {
        task_id: &contract.task_id,
        extra,
        old,
        new,
        approved_by,
    });
    transaction.commit()?;
    Ok(new)
}

/// Records what has been spent, and tells the ceiling in dollars if there is one.
pub fn spend(plane: &Plane, slot: Option<&Name>, spent_usd: f64) -> Result<Option<f64>> {
    let (_, active) = slots::chosen(&plane.view()?, plane.checkout(), slot)?;
    let Some(ceiling_usd) = active.contract.budget.max_cost_usd else { return Ok(None) };
    Event::BudgetEstimate { spent_usd, ceiling_usd }.record(plane)?;
    Ok(Some(ceiling_usd))
}
