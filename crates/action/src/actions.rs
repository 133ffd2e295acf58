//! Applies each rule to one record, in one transaction.

use camino::Utf8PathBuf;
use loopgate_core::json::{self, Opaque};
use loopgate_core::{RelPath, Timestamp, lease::Fence, loops_folder, sha256};
use loopgate_process::{Family, processes};
use loopgate_store::{Store, StoreError, Transaction};
use serde::Serialize;

use crate::{
    Action, ActionError, Claimant, Denial, Intent, Key, Outcome, PathMutex, Refusal, Result,
};

/// The actions of one workspace.
#[derive(Clone)]
pub struct Actions {
    store: Store,
    root: Option<Utf8PathBuf>,
}

/// The answer to [`Actions::reserve`].
#[derive(Debug, Serialize)]
pub struct Reserved {
    /// Whether the key is new.
    pub created: bool,
    /// Whether it is not.
    pub duplicate: bool,
    /// The action.
    pub record: Action,
}

/// The answer to [`Actions::claim`].
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Claimed {
    /// Whether the caller may perform the action.
    pub claimed: bool,
    /// Its token, if so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fencing_token: Option<Fence>,
    /// Why, if not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Denial>,
    /// The action.
    pub record: Action,
}

/// The answer to [`Actions::settle`].
#[derive(Debug, Serialize)]
pub struct Settled {
    /// Whether this call settled it.
    pub settled: bool,
    /// Whether an earlier one had.
    pub duplicate: bool,
    /// The action.
    pub record: Action,
}

/// The answer to [`Actions::release`].
#[derive(Debug, Serialize)]
pub struct Released {
    /// Whether this call released it.
    pub released: bool,
    /// Whether an earlier one had.
    pub duplicate: bool,
    /// The action.
    pub record: Action,
}

/// The folder of the actions' files.
pub fn folder() -> RelPath {
    loops_folder().join("action-reservations")
}

fn file(key: &Key) -> RelPath {
    folder().json(sha256(key.as_str()))
}

fn refused(key: &Key) -> impl FnOnce(Refusal) -> ActionError {
    move |refusal| ActionError::Refused(key.clone(), refusal)
}

impl Actions {
    /// The actions that `store` holds.
    pub fn new(store: Store) -> Self {
        Self { store, root: None }
    }

    /// Names the folder that holds the store's files. Writers then honour other programs' lock
    /// folders, and can find a command that outlived its wrapper.
    pub fn in_folder(self, root: impl Into<Utf8PathBuf>) -> Self {
        Self { root: Some(root.into()), ..self }
    }

    /// The record of `key`, if it was ever reserved. Writes nothing.
    ///
    /// A claim whose process has died shows as unknown, which is what the next writer will record.
    pub fn inspect(&self, key: &Key) -> Result<Option<Action>, StoreError> {
        let read = || self.store.view(&folder())?.get::<Action>(&file(key));
        let Some(written) = read()? else { return Ok(None) };
        let mut shown = written.clone();
        if !shown.notice_crash(&*processes(self.store.is_shared()), self.store.now()) {
            return Ok(Some(shown));
        }
        // The process may have reported just before it ended.
        Ok(read()?.map(|latest| if latest == written { shown } else { latest }))
    }

    /// Binds a key to `intent`, or finds that it is already bound to it.
    pub fn reserve(&self, intent: &Intent) -> Result<Reserved> {
        let key = &intent.key;
        // Bad input is refused before the first folder is made.
        let record = Action::reserve(intent, self.store.now()).map_err(refused(key))?;
        let bytes = readable(&record)?;
        let (mut transaction, _mutex) = self.begin(key)?;
        if let Some(record) = transaction.get::<Action>(&file(key))? {
            record.confirm(intent).map_err(refused(key))?;
            return Ok(Reserved { created: false, duplicate: true, record });
        }
        transaction.put_bytes(file(key), bytes);
        transaction.commit()?;
        Ok(Reserved { created: true, duplicate: false, record })
    }

    /// Asks for the leave to perform it.
    pub fn claim(&self, key: &Key, claimant: &Claimant) -> Result<Claimed> {
        let (answer, record) = self.change(key, |action, now| action.claim(claimant, now))?;
        let (fencing_token, reason) = (answer.ok(), answer.err());
        Ok(Claimed { claimed: answer.is_ok(), fencing_token, reason, record })
    }

    /// Records that the holder of `fence` performed it.
    pub fn settle(&self, key: &Key, fence: Fence, evidence: Option<Opaque>) -> Result<Settled> {
        let (settled, record) = self.change(key, |it, now| it.settle(fence, evidence, now))?;
        Ok(Settled { settled, duplicate: !settled, record })
    }

    /// Gives it up for good.
    pub fn release(
        &self,
        key: &Key,
        fence: Option<Fence>,
        reason: &str,
        evidence: Option<Opaque>,
    ) -> Result<Released> {
        let (released, record) =
            self.change(key, |action, now| action.release(fence, reason, evidence, now))?;
        Ok(Released { released, duplicate: !released, record })
    }

    /// Records what became of the claim `fence`, or else of the latest one.
    ///
    /// If its command still runs, "not accepted" ends that and is refused, since the effect may
    /// have come after the evidence.
    pub fn reconcile(
        &self,
        key: &Key,
        fence: Option<Fence>,
        outcome: Outcome,
        evidence: &Opaque,
    ) -> Result<Action> {
        let mut trial = self.inspect(key)?.ok_or_else(|| ActionError::NotFound(key.clone()))?;
        let fence = fence.unwrap_or(trial.fencing_counter);
        let rule = |it: &mut Action, now| it.reconcile(fence, outcome, evidence.clone(), now);
        let was_run = trial.claim.as_ref().is_some_and(|claim| claim.process.is_some());
        if was_run && outcome == Outcome::NotAccepted {
            // A request that the rules refuse must not end a healthy run.
            rule(&mut trial, self.store.now()).map_err(refused(key))?;
            if self.family(key, fence).is_some_and(|family| family.end_survivors()) {
                return Err(ActionError::StillRan(key.clone()));
            }
        }
        Ok(self.change(key, rule)?.1)
    }

    /// Applies any transition, and commits the record if that changed it.
    pub fn change<T>(
        &self,
        key: &Key,
        rule: impl FnOnce(&mut Action, Timestamp) -> Result<T, Refusal>,
    ) -> Result<(T, Action)> {
        let missing = || ActionError::NotFound(key.clone());
        if !self.store.view(&folder())?.exists(&file(key))? {
            return Err(missing());
        }
        let (mut transaction, _mutex) = self.begin(key)?;
        let before: Action = transaction.get(&file(key))?.ok_or_else(missing)?;
        let mut action = before.clone();
        action.notice_crash(&*processes(self.store.is_shared()), transaction.now());
        let answer = rule(&mut action, transaction.now()).map_err(refused(key))?;
        if action != before {
            transaction.put_bytes(file(key), readable(&action)?);
            transaction.commit()?;
        }
        Ok((answer, action))
    }

    pub(crate) fn family(&self, key: &Key, fence: Fence) -> Option<Family> {
        self.beside(key, "running").map(|note| Family::new(note, fence))
    }

    fn beside(&self, key: &Key, extension: &str) -> Option<Utf8PathBuf> {
        Some(self.root.as_ref()?.join(file(key).as_str()).with_extension(extension))
    }

    fn begin(&self, key: &Key) -> Result<(Transaction, Option<PathMutex>)> {
        Ok(PathMutex::begin(&self.store, &folder(), self.beside(key, "lock").as_deref())?)
    }
}

/// A request just inside the reader's limits can be past them once the record is around it.
fn readable(action: &Action) -> Result<Vec<u8>> {
    let bytes = json::render(action);
    match json::parse::<Action>(&bytes) {
        Ok(_) => Ok(bytes),
        Err(cause) => Err(ActionError::Unreadable(action.idempotency_key.clone(), cause)),
    }
}
