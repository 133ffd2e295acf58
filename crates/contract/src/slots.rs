//! Where a checkout keeps its contracts: one without a name, and one for each named slot.

use loopgate_core::{Digest, Name, RelPath, json, text};
use loopgate_plane::{Audit, Checkout, Plane};
use loopgate_store::{LOCK_PATIENCE, Transaction, View};
use loopgate_worktree::CommitId;

use crate::event::Event;
use crate::{Contract, ContractError, Readiness, Result, checks, meter};

/// A contract that is in force.
#[derive(Clone, Debug)]
pub struct Active {
    /// Its terms.
    pub contract: Contract,
    /// The commit that the diff is taken against.
    pub snapshot: Option<CommitId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    checkout: Checkout,
    pub(crate) name: Option<Name>,
}

impl Slot {
    pub(crate) fn new(checkout: &Checkout, name: Option<&Name>) -> Self {
        Self { checkout: checkout.clone(), name: name.cloned() }
    }

    /// The slots of `checkout` that hold a contract.
    pub(crate) fn filled(view: &View, checkout: &Checkout) -> Result<Vec<Self>> {
        let names = view.names(&checkout.runtime().join("active"))?;
        let named = names.iter().filter_map(|name| name.parse().ok());
        let unnamed = Self::new(checkout, None);
        let unnamed = view.exists(&unnamed.file())?.then_some(unnamed);
        Ok(unnamed.into_iter().chain(named.map(|name| Self::new(checkout, Some(&name)))).collect())
    }

    pub(crate) fn file(&self) -> RelPath {
        let runtime = self.checkout.runtime();
        self.name.as_ref().map_or_else(
            || runtime.json("active_contract"),
            |name| runtime.join("active").json(name),
        )
    }

    fn snapshot_file(&self) -> RelPath {
        let named = |name| format!("active/{name}.snapshot");
        self.checkout.runtime().join(self.name.as_ref().map_or("snapshot".to_owned(), named))
    }

    pub(crate) fn read(&self, view: &View) -> Result<Option<Active>> {
        let Some(contract) = view.get(&self.file())? else { return Ok(None) };
        let bytes = view.bytes(&self.snapshot_file())?.unwrap_or_default();
        let id = text::decode(&bytes).unwrap_or_default();
        Ok(Some(Active { contract, snapshot: id.trim().parse().ok() }))
    }

    fn fill(
        &self,
        transaction: &mut Transaction,
        mut contract: Contract,
        snapshot: Option<CommitId>,
    ) {
        let now = transaction.now();
        let previous =
            transaction.bytes(&meter::file(&self.checkout)).ok().flatten().unwrap_or_default();
        let seed = [
            now.stamp().into_bytes(),
            self.file().to_string().into_bytes(),
            json::render(&contract),
            previous,
        ];
        if contract.task_id.is_empty() {
            contract.task_id = format!("task_{}", text::head(&Digest::of_parts(seed).short(), 8));
        }
        contract.activated_at = Some(now.into());
        transaction.put(self.file(), &contract);
        let id = snapshot.map(String::from).unwrap_or_default();
        transaction.put_bytes(self.snapshot_file(), id.into_bytes());
        transaction.audit(&Event::ContractActivated {
            task_id: &contract.task_id,
            task: contract.task(),
            read_only: contract.is_read_only(),
            scope: contract.scope(),
            write_allow: contract.write_allow(),
            snapshot,
            slot: self.name.as_ref(),
        });
    }

    /// Ends its contract, even a damaged one, and tells whether there was one.
    pub(crate) fn empty(&self, transaction: &mut Transaction) -> Result<bool> {
        if !transaction.exists(&self.file())? {
            return Ok(false);
        }
        let contract = transaction.get::<Contract>(&self.file()).ok().flatten();
        transaction.delete(self.file());
        transaction.delete(self.snapshot_file());
        let task_id = contract.as_ref().map(|contract| &*contract.task_id);
        transaction.audit(&Event::ContractCleared { task_id, slot: self.name.as_ref() });
        Ok(true)
    }
}

/// The contracts that bind a process in the slot `name`. Without a slot, all of them do.
pub(crate) fn binding(
    view: &View,
    checkout: &Checkout,
    name: Option<&Name>,
) -> Result<Vec<(Slot, Active)>> {
    let mut slots = Slot::filled(view, checkout)?;
    if name.is_some() && slots.iter().any(|slot| slot.name.as_ref() == name) {
        slots.retain(|slot| slot.name.as_ref() == name);
    }
    let mut found = Vec::new();
    for slot in slots {
        found.extend(slot.read(view)?.map(|active| (slot, active)));
    }
    let Some(name) = name.filter(|_| !found.is_empty()) else { return Ok(found) };
    // The loop gives its contracts no slot, and its workers may still say which task they have.
    found.retain(|(slot, active)| {
        let owed = active.contract.owed().and_then(|owed| owed.task);
        slot.name.as_ref().or(checkout.task()) == Some(name) || owed == Some(name.as_str())
    });
    if found.is_empty() { Err(ContractError::UnknownSlot(name.clone())) } else { Ok(found) }
}

/// The one contract that a command is about.
pub(crate) fn chosen(
    view: &View,
    checkout: &Checkout,
    name: Option<&Name>,
) -> Result<(Slot, Active)> {
    let mut found = binding(view, checkout, name)?;
    let last = found.pop().ok_or(ContractError::NoContract)?;
    if found.is_empty() { Ok(last) } else { Err(ContractError::Ambiguous) }
}

/// Puts `contract` in force in `checkout`.
///
/// If the same terms are in force already, their budget goes on, so asking again gains no actions.
pub fn activate(
    transaction: &mut Transaction,
    plane: &Plane,
    checkout: &Checkout,
    contract: Contract,
    snapshot: Option<CommitId>,
) -> Result<()> {
    plane.hide_runtime(checkout)?;
    let slot = Slot::new(checkout, None);
    let standing = transaction.get::<Contract>(&slot.file()).ok().flatten().filter(|standing| {
        let mut same = contract.clone();
        same.task_id.clone_from(&standing.task_id);
        same.budget.clone_from(&standing.budget);
        same.activated_at = standing.activated_at;
        same == *standing
    });
    slot.fill(transaction, standing.unwrap_or(contract), snapshot);
    Ok(())
}

/// Ends the contract of `checkout`, and tells whether there was one.
pub fn release(transaction: &mut Transaction, checkout: &Checkout) -> Result<bool> {
    Slot::new(checkout, None).empty(transaction)
}

/// The contract of `checkout`.
pub fn active(view: &View, checkout: &Checkout) -> Result<Option<Active>> {
    Slot::new(checkout, None).read(view)
}

/// Whether any slot of `checkout` holds a contract, even a damaged one.
pub fn has_contract(view: &View, checkout: &Checkout) -> Result<bool> {
    Ok(!Slot::filled(view, checkout)?.is_empty())
}

/// Puts a contract in force outside a loop, from the commit that is checked out.
pub fn declare(plane: &Plane, slot: Option<&Name>, contract: Contract) -> Result<Readiness> {
    let snapshot = checks::repo(plane).ok().map(|repo| repo.head()).transpose()?.flatten();
    let active = Active { contract, snapshot };
    let readiness = checks::readiness(plane, &active)?;
    let mut transaction = plane.begin_in_workspace(LOCK_PATIENCE)?;
    plane.hide_runtime(plane.checkout())?;
    Slot::new(plane.checkout(), slot).fill(&mut transaction, active.contract, snapshot);
    transaction.commit()?;
    Ok(readiness)
}

/// Ends the contract in `slot`, or `all` of them. Tells how many ended, and how many are left.
pub fn clear(
    plane: &Plane,
    slot: Option<&Name>,
    all: bool,
    approved_by: Option<&str>,
) -> Result<(usize, usize)> {
    let filled = Slot::filled(&plane.view()?, plane.checkout())?;
    if filled.is_empty() {
        return Ok((0, 0));
    }
    let mut transaction = plane.begin_in_workspace(LOCK_PATIENCE)?;
    let mut ended = 0;
    for found in filled.iter().filter(|found| all || found.name.as_ref() == slot) {
        ended += usize::from(found.empty(&mut transaction)?);
    }
    if meter::Meter::read(&transaction, plane.checkout()).is_err() {
        transaction.set_aside(&meter::file(plane.checkout()))?;
    }
    if let Some(approved_by) = approved_by.filter(|_| ended > 0) {
        transaction.audit(&Event::ContractClearHumanApproval { approved_by });
    }
    transaction.commit()?;
    Ok((ended, filled.len() - ended))
}
