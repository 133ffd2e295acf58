//! One checkout's say on a call: its contracts, its meter and its rows in the trace.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_agent::hook::ToolCall;
use loopgate_core::lease::{Owner, Processes};
use loopgate_core::text;
use loopgate_plane::{Audit, Home, Plane, WORKTREES_FOLDER};
use loopgate_process::System;
use loopgate_scope::shell;
use loopgate_store::{Transaction, local};

use super::call::{Call, real};
use super::rules::{self, Places};
use super::{Surroundings, has_contract, own};
use crate::enforcement::Sightings;
use crate::event::Event;
use crate::meter::{self, Meter};
use crate::{Contract, Result, slots};

/// Hosts let a call run when its hook is late, so the hook gives up first.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const NO_IDENTITY: &str = "the host did not say whether a worker or the driver ran this";

/// One call, and who makes it.
pub(super) struct Visit<'a> {
    pub(super) tool: &'a ToolCall,
    pub(super) whole: &'a Call,
    pub(super) folder: &'a Utf8Path,
    pub(super) agent_id: Option<&'a str>,
    pub(super) is_worker: bool,
    pub(super) around: &'a Surroundings,
}

pub(super) struct Site {
    pub(super) plane: Plane,
    /// Where the paths of its contracts start.
    pub(super) top: Utf8PathBuf,
}

fn sentence(mut problems: Vec<String>) -> Option<String> {
    problems.sort_unstable();
    problems.dedup();
    (!problems.is_empty()).then(|| format!("Refused by tp: {}.", problems.join("; ")))
}

impl Site {
    pub(super) fn new(plane: Plane) -> Self {
        Self { top: plane.folder_of(plane.checkout()), plane }
    }

    pub(super) fn is_in_use(&self) -> bool {
        let runtime = self.plane.absolute(&self.plane.checkout().runtime());
        runtime.is_dir() && runtime != self.plane.absolute(&self.plane.home())
    }

    pub(super) fn is_claimed(&self) -> bool {
        self.plane.checkout().task().is_some() && self.is_in_use()
    }

    /// Whether `other` is the checkout whose contract this one borrows, or a task's worktree in this one.
    pub(super) fn delegates_to(&self, other: &Self) -> bool {
        let is_lender = other.top == self.plane.folder_of(self.plane.checkout());
        is_lender
            || other.is_claimed() && other.plane.root() == self.top && has_contract(&other.plane)
    }

    pub(super) fn trace_refusal(&self, reason: &str) -> Result<()> {
        let mut transaction = self.plane.begin_in_workspace(LOCK_PATIENCE)?;
        transaction.audit(&Event::HookDeny { tool: "", reason, agent_id: None });
        Ok(transaction.commit()?)
    }

    /// Why `share`, which is this checkout's part of the call, is refused.
    pub(super) fn judge(&self, share: &Call, visit: &Visit) -> Option<String> {
        let awaits_hook = visit.around.must_be_seen && self.top.join(".git").exists();
        if !self.is_in_use() && !awaits_hook {
            return None;
        }
        let places = self.places(share, visit.around);
        let mut overreach = Vec::new();
        if visit.is_worker {
            overreach
                .extend(rules::overreach(share, &places).into_iter().chain(self.intrusion(share)));
        }
        let Call { commands, targets, blind, .. } = visit.whole;
        let is_free = own::are_free(commands) && targets.is_empty() && blind.is_empty();
        let is_bound = !is_free && has_contract(&self.plane);
        let unchecked = if visit.is_worker { Vec::new() } else { rules::reserved(share) };
        let is_due =
            || self.plane.view().is_ok_and(|view| Sightings::read(&view).is_due(self.plane.now()));
        if !is_bound && overreach.is_empty() && unchecked.is_empty() && !is_due() {
            return None;
        }
        let decide = || -> Result<Option<String>> {
            let mut transaction = self.plane.begin_in_workspace(LOCK_PATIENCE)?;
            Sightings::renew(&mut transaction);
            let contracts =
                if is_bound { self.contracts(&mut transaction, visit.around)? } else { Vec::new() };
            let mut problems = overreach.clone();
            problems
                .extend(contracts.iter().flat_map(|it| self.breaches(it, share, visit, &places)));
            let breach = sentence(problems);
            if let Some(reason) = &breach {
                let (tool, agent_id) = (&visit.tool.tool, visit.agent_id);
                transaction.audit(&Event::HookDeny {
                    tool,
                    reason: text::head(reason, 1000),
                    agent_id,
                });
            }
            let refusal = self.count(&mut transaction, &contracts, breach, visit)?;
            for command in unchecked.iter().filter(|_| refusal.is_none()) {
                transaction.audit(&Event::WorkerRuleNotEnforced { command, reason: NO_IDENTITY });
            }
            transaction.commit()?;
            Ok(refusal)
        };
        decide().unwrap_or_else(|error| {
            let failure = format!(
                "the call cannot be checked: {error}. If this lasts, a person can end the contract \
                 with `tp clear --approved-by NAME`"
            );
            sentence(overreach.iter().cloned().chain(is_bound.then_some(failure)).collect())
        })
    }

    fn places(&self, share: &Call, around: &Surroundings) -> Places {
        let writes_by_shell = share.line.is_some() && !share.targets.is_empty();
        let ignored = writes_by_shell.then(|| local::read_text(&self.top.join(".gitignore")).ok());
        Places {
            top: self.top.clone(),
            root: self.plane.root().to_owned(),
            store: real(&self.plane.absolute(&self.plane.home())),
            user_home: around.user_home.as_deref().map(real),
            temp: [&around.temp, Utf8Path::new("/tmp"), Utf8Path::new("/var/tmp")].map(real).into(),
            ignored: ignored.flatten().unwrap_or_default(),
        }
    }

    /// The contracts that bind the caller, after ending those that were abandoned.
    fn contracts(
        &self,
        transaction: &mut Transaction,
        around: &Surroundings,
    ) -> Result<Vec<Contract>> {
        let checkout = self.plane.checkout();
        let meter = Meter::read(transaction, checkout)?;
        let has_ended = |pid| System.has_ended(&Owner { pid, birth: None });
        let mut kept = Vec::new();
        for (slot, active) in slots::binding(transaction, checkout, around.slot.as_ref())? {
            let contract = active.contract;
            match meter.of(&contract).abandonment(
                &contract,
                has_ended,
                around.idle_limit,
                transaction.now(),
            ) {
                Some(reason) => {
                    slot.empty(transaction)?;
                    transaction.audit(&Event::ContractOrphanReleased {
                        task_id: &contract.task_id,
                        reason: &reason,
                    });
                }
                None => kept.push(contract),
            }
        }
        Ok(kept)
    }

    fn breaches(
        &self,
        contract: &Contract,
        share: &Call,
        visit: &Visit,
        places: &Places,
    ) -> Vec<String> {
        if is_tests(contract, visit) {
            return Vec::new();
        }
        let mut breaches = rules::breaches(contract, share, &Call::default(), places);
        // Parsing the tests too is left until it can change the answer.
        for line in contract.exempt_lines().filter(|_| share.line.is_some()) {
            if !breaches.is_empty() {
                let exempt = Call::of_line(line, &self.top, visit.around);
                let left = rules::breaches(contract, share, &exempt, places);
                breaches.retain(|breach| left.contains(breach));
            }
        }
        if !breaches.is_empty() && contract.is_read_only() {
            let left =
                rules::breaches(contract, share, &self.probes(contract, share, visit), places);
            breaches.retain(|breach| left.contains(breach));
        }
        let tools = &contract.allowed_tools;
        if !tools.is_empty() && !tools.iter().any(|name| visit.tool.is_called(name)) {
            breaches.push(format!("the contract allows only the tools {}", text::listed(tools)));
        }
        breaches
    }

    /// What cannot be seen of the commands with which a judge tries the work.
    fn probes(&self, contract: &Contract, share: &Call, visit: &Visit) -> Call {
        let tests: Vec<_> = contract.exempt_lines().flat_map(shell::commands).collect();
        let probes = share.commands.iter().filter(|it| rules::is_probe(contract, it, &tests));
        let lines =
            probes.filter_map(|it| shlex::try_join(it.words.iter().map(String::as_str)).ok());
        let blind = lines.flat_map(|line| Call::of_line(&line, &self.top, visit.around).blind);
        Call { blind: blind.collect(), ..Call::default() }
    }

    /// While tasks are built in worktrees, no worker has anything to write in the workspace itself.
    fn intrusion(&self, share: &Call) -> Option<String> {
        let worktrees = self.top.join(WORKTREES_FOLDER);
        let is_inside =
            |path: &&Utf8PathBuf| path.starts_with(&self.top) && !path.starts_with(&worktrees);
        let path = share.targets.iter().map(|target| &target.path).find(is_inside)?;
        let is_governed = |folder: camino::Utf8DirEntry| {
            Plane::at(folder.path(), Home::InWorkspace).is_ok_and(|plane| has_contract(&plane))
        };
        let is_wave = worktrees.read_dir_utf8().ok()?.flatten().any(is_governed);
        (is_wave && !has_contract(&self.plane)).then(|| {
            format!("{path} is in the main checkout; work in your task's folder under {worktrees}")
        })
    }

    /// Counts the call, and refuses it for `breach` or for lack of budget.
    fn count(
        &self,
        transaction: &mut Transaction,
        contracts: &[Contract],
        breach: Option<String>,
        visit: &Visit,
    ) -> Result<Option<String>> {
        let is_free = breach.is_none()
            && own::are_free(&visit.whole.commands)
            && visit.whole.targets.iter().all(|it| !it.path.starts_with(&self.top));
        if contracts.is_empty() || is_free {
            return Ok(breach);
        }
        let mut meter = Meter::read(transaction, self.plane.checkout())?;
        let is_closing = own::are_closing(&visit.whole.commands);
        let refusal = breach.or_else(|| {
            let mut limited = contracts.iter().filter(|contract| !is_tests(contract, visit));
            let reason = limited.find_map(|it| meter.of(it).shortage(it, is_closing))?;
            transaction.audit(&Event::BudgetDeny { tool: &visit.tool.tool, reason: &reason });
            Some(reason)
        });
        contracts.iter().for_each(|it| meter.count(it, refusal.is_none(), transaction.now()));
        transaction.put(meter::file(self.plane.checkout()), &meter);
        Ok(refusal)
    }
}

fn is_tests(contract: &Contract, visit: &Visit) -> bool {
    contract.exempt_lines().any(|tests| visit.whole.line.as_deref().map(str::trim) == Some(tests))
}
