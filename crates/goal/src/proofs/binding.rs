//! Ties a verification action to one executor, one command and one state of the files.

use loopgate_change::{Result, refuse};
use loopgate_core::Timestamp;
use loopgate_core::json::Unknown;
use loopgate_papers::{quote, safe};
use serde::{Deserialize, Serialize};

use super::Attempt;
use super::git::is_same_commit;
use super::tree::Tree;
use super::verification::steps;
use crate::{Goal, ItemStatus, Kind, Pending};

const FOLDER: &str = "artifacts/agents/verification-actions";

/// What a verification action was issued for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    expected_command: Option<String>,
    git_head: Option<String>,
    target_snapshot_hash: Option<String>,
}

/// What can befall a verification action.
#[derive(Clone, Copy, Debug)]
pub enum BindingEvent<'a> {
    /// This executor took it.
    Claimed(&'a str),
    /// It got its one record.
    Completed,
    /// It ended without one.
    Cancelled,
}

/// Who records evidence, and for which action.
#[derive(Clone, Debug)]
pub struct LoopClaim {
    /// The pending action.
    pub action_id: String,
    /// Its item.
    pub item_id: String,
    /// The executor that holds the item.
    pub executor_id: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    #[default]
    Active,
    Completed,
    Cancelled,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bound {
    version: String,
    action_id: String,
    action_item_id: String,
    issued_at: Timestamp,
    status: Status,
    binding: Binding,
    executor_id: Option<String>,
    claimed_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
    #[serde(flatten)]
    other: Unknown,
}

fn file_of(action_id: &str) -> String {
    format!("{FOLDER}/{}.json", safe(action_id))
}

impl Goal {
    /// Notes the files and the commit for which a verification action is issued.
    pub(crate) fn bind_verification(
        &mut self,
        action_id: &str,
        item_id: &str,
        expected_command: Option<&str>,
    ) -> Result<Binding> {
        let Tree { git_head, target_snapshot_hash, .. } = self.tree()?;
        let expected_command = expected_command.map(str::to_owned);
        let bound = Bound {
            version: "1.0".to_owned(),
            action_id: action_id.to_owned(),
            action_item_id: item_id.to_owned(),
            issued_at: self.now(),
            binding: Binding { expected_command, git_head, target_snapshot_hash },
            ..Bound::default()
        };
        self.desk.write(&file_of(action_id), &bound)?;
        Ok(bound.binding)
    }

    /// Notes what befell a verification action, unless it has ended already.
    pub(crate) fn update_verification_binding(
        &mut self,
        action_id: &str,
        event: BindingEvent,
    ) -> Result<()> {
        let active = self.bound(action_id)?.filter(|(_, bound)| bound.status == Status::Active);
        let Some((file, mut bound)) = active else { return Ok(()) };
        let now = Some(self.now());
        match event {
            BindingEvent::Claimed(executor) if bound.executor_id.as_deref() == Some(executor) => {}
            BindingEvent::Claimed(executor) => {
                (bound.executor_id, bound.claimed_at) = (Some(executor.to_owned()), now);
            }
            BindingEvent::Completed => {
                (bound.status, bound.completed_at) = (Status::Completed, now)
            }
            BindingEvent::Cancelled => {
                (bound.status, bound.completed_at) = (Status::Cancelled, now)
            }
        }
        self.desk.write(&file, &bound)
    }

    /// The original may have named the file otherwise, so the others are tried next.
    fn bound(&self, action_id: &str) -> Result<Option<(String, Bound)>> {
        for file in [file_of(action_id)].into_iter().chain(self.desk.records(FOLDER)?) {
            if let Some(bound) =
                self.desk.read(&file)?.filter(|it: &Bound| it.action_id == action_id)
            {
                return Ok(Some((file, bound)));
            }
        }
        Ok(None)
    }

    pub(super) fn pending_verification(&self) -> Result<Option<Pending>> {
        if !self.has_loop()? {
            return Ok(None);
        }
        Ok(self.loop_state()?.pending_controller_action.filter(|it| it.kind == Kind::Verification))
    }

    /// While a verification action is pending, only its executor may record, and only one result.
    pub(super) fn check_claim(&self, attempt: &Attempt, tree: &Tree) -> Result<()> {
        let pending = match (self.pending_verification()?, &attempt.claim) {
            (Some(pending), _) => pending,
            (None, None) => return Ok(()),
            (None, Some(claim)) => refuse!(
                "{} is no pending verification action; `{}` shows what is pending",
                claim.action_id,
                self.command("loop status")
            ),
        };
        let action = &pending.action_id;
        let reissue = format!("run `{} --force` and tick again", self.command("loop recover"));
        let Some((item, state)) = pending.items.first().zip(pending.item_states.first()) else {
            refuse!("the verification action {action} has no item; {reissue}");
        };
        let is_ours = |claim: &&LoopClaim| claim.action_id == *action && claim.item_id == item.id;
        let Some(LoopClaim { executor_id, .. }) = attempt.claim.as_ref().filter(is_ours) else {
            refuse!(
                "a verification action is pending, so give --loop-action {action} --action-item {} --executor <child-id>",
                item.id
            );
        };
        match state.executor_id.as_ref() {
            Some(holder) if holder != executor_id => {
                refuse!("{} is claimed by {holder}, not by {executor_id}", item.id)
            }
            Some(_) if state.status == ItemStatus::Running => {}
            Some(_) => refuse!("{} has ended; go on with `{}`", item.id, self.command("loop tick")),
            None => refuse!(
                "{0} is not claimed; first run `{1} --action-item {0} --executor {2}`",
                item.id,
                self.command("loop heartbeat"),
                quote(executor_id)
            ),
        }
        let Some((_, Bound { status, binding, .. })) = self.bound(action)? else {
            refuse!("{FOLDER} has no record of the action {action}; {reissue}");
        };
        if status != Status::Active {
            refuse!("{action} takes no further record; go on with `{}`", self.command("loop tick"));
        }
        if let Some(issued) =
            binding.expected_command.filter(|it| steps(it) != steps(&attempt.command))
        {
            refuse!("{action} was issued for another command; give --command {}", quote(&issued));
        }
        if binding.target_snapshot_hash != tree.target_snapshot_hash
            || !is_same_commit(binding.git_head.as_deref(), tree.git_head.as_deref())
        {
            refuse!(
                "the target files or git HEAD have changed since {action} was issued; {reissue}"
            );
        }
        Ok(())
    }
}
