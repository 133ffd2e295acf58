//! What `tp status` and `tp contracts` show.

use loopgate_core::{Name, text};
use loopgate_plane::Plane;
use loopgate_scope::Patterns;
use serde::Serialize;

use crate::contract::Dod;
use crate::enforcement::{Sightings, Standing};
use crate::meter::Meter;
use crate::slots::{self, Slot};
use crate::{Contract, Result};

/// The contract in force, and whether the hook has been seen.
#[derive(Debug, Serialize)]
pub struct Status {
    active_contract: Option<&'static str>,
    #[serde(flatten)]
    terms: Option<Shown>,
    /// The contracts that apply as well, to a process with no slot.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_active: Vec<Shown>,
    enforcement: Standing,
}

#[derive(Debug, Serialize)]
struct Shown {
    task_id: String,
    task: String,
    read_only: bool,
    write_allow: Patterns,
    scope_paths: Patterns,
    out_of_scope_paths: Patterns,
    deny: Vec<String>,
    allowed_tools: Tools,
    max_actions: Option<u64>,
    actions_used: u64,
    budget_ceiling_usd: Option<f64>,
    dod: Dod,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Tools {
    Any(&'static str),
    Only(Vec<String>),
}

/// The status of the checkout from which `plane` was found.
pub fn status(plane: &Plane, slot: Option<&Name>) -> Result<Status> {
    let view = plane.view()?;
    let binding = slots::binding(&view, plane.checkout(), slot)?;
    let meter =
        if binding.is_empty() { Meter::default() } else { Meter::read(&view, plane.checkout())? };
    let show = |contract: Contract| Shown {
        task: contract.task().to_owned(),
        read_only: contract.is_read_only(),
        write_allow: contract.write_allow().clone(),
        scope_paths: contract.scope().clone(),
        actions_used: meter.of(&contract).actions,
        task_id: contract.task_id,
        out_of_scope_paths: contract.coding.out_of_scope_paths,
        deny: contract.coding.command_policy.deny,
        allowed_tools: Some(contract.allowed_tools)
            .filter(|tools| !tools.is_empty())
            .map_or(Tools::Any("(any)"), Tools::Only),
        max_actions: contract.budget.max_actions,
        budget_ceiling_usd: contract.budget.max_cost_usd,
        dod: contract.coding.dod,
    };
    let mut shown = binding.into_iter().map(|(_, active)| show(active.contract));
    let terms = shown.next();
    Ok(Status {
        active_contract: terms.as_ref().map(|_| "active"),
        terms,
        also_active: shown.collect(),
        enforcement: Sightings::read(&view).standing(plane.now()),
    })
}

/// The contracts in named slots, and whether there is one without a name.
#[derive(Debug, Serialize)]
pub struct Listing {
    slots: Vec<Row>,
    count: usize,
    legacy_slot_present: bool,
}

#[derive(Debug, Serialize)]
struct Row {
    slot: Name,
    task_id: String,
    read_only: bool,
    age_seconds: Option<u64>,
    task: String,
}

/// Lists the contracts of the checkout from which `plane` was found.
pub fn list(plane: &Plane) -> Result<Listing> {
    let view = plane.view()?;
    let (mut slots, mut legacy_slot_present) = (Vec::new(), false);
    for slot in Slot::filled(&view, plane.checkout())? {
        let Some(name) = slot.name.clone() else {
            legacy_slot_present = true;
            continue;
        };
        slots.extend(view.get(&slot.file())?.map(|contract: Contract| Row {
            slot: name,
            read_only: contract.is_read_only(),
            age_seconds: contract.activated_at.map(|at| plane.now().since(at.into()).0 / 1000),
            task: text::head(contract.task(), 120).to_owned(),
            task_id: contract.task_id,
        }));
    }
    Ok(Listing { count: slots.len(), slots, legacy_slot_present })
}
