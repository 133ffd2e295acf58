//! Whether the hook is known to run, for those who will not start work without it.

use loopgate_core::{Millis, RelPath, Timestamp};
use loopgate_plane::{Audit, Checkout, Plane, Seconds};
use loopgate_store::{LOCK_PATIENCE, Transaction, View};
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::{ContractError, Result};

const SIGHTING_LASTS: Millis = Millis::minutes(60);
const SIGHTING_RENEWED: Millis = Millis::minutes(10);
const WAIVER_LASTS: Millis = Millis::minutes(24 * 60);

/// What to do while the hook has not been seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strictness {
    /// Refuse to start work.
    Strict,
    /// Say so.
    Warn,
    /// Nothing.
    #[default]
    Off,
}

/// The setting, and a person's waiver of it.
#[derive(Clone, Debug, Default)]
pub struct Enforcement {
    /// The setting.
    pub strictness: Strictness,
    /// Whether to go on without the hook.
    pub advisory: bool,
    /// Who says so.
    pub by: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sightings {
    seen_at: Option<Seconds>,
    waived_at: Option<Seconds>,
}

fn file() -> RelPath {
    Checkout::default().runtime().json("screen")
}

fn is_within(time: Option<Seconds>, span: Millis, now: Timestamp) -> bool {
    time.is_some_and(|time| now.since(time.into()) < span)
}

impl Sightings {
    pub(crate) fn read(view: &View) -> Self {
        view.get(&file()).ok().flatten().unwrap_or_default()
    }

    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        !is_within(self.seen_at, SIGHTING_RENEWED, now)
    }

    pub(crate) fn renew(transaction: &mut Transaction) {
        let (sightings, now) = (Self::read(transaction), transaction.now());
        if sightings.is_due(now) {
            transaction.put(file(), &Self { seen_at: Some(now.into()), ..sightings });
        }
    }

    pub(crate) fn standing(&self, now: Timestamp) -> Standing {
        if is_within(self.seen_at, SIGHTING_LASTS, now) {
            Standing::Live
        } else if is_within(self.waived_at, WAIVER_LASTS, now) {
            Standing::Advisory
        } else {
            Standing::Unproven
        }
    }
}

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Standing {
    Live,
    Advisory,
    Unproven,
}

/// Records a waiver, or else fails with [`ContractError::Unproven`] if strictness demands it.
pub fn require_screen(plane: &Plane, enforcement: &Enforcement) -> Result<()> {
    if enforcement.advisory {
        let by = enforcement.by.as_deref().filter(|by| !by.trim().is_empty());
        let by = by.ok_or(ContractError::Anonymous)?;
        let mut transaction = plane.begin_in_workspace(LOCK_PATIENCE)?;
        let waived = Sightings {
            waived_at: Some(transaction.now().into()),
            ..Sightings::read(&transaction)
        };
        transaction.put(file(), &waived);
        transaction.audit(&Event::EnforcementAdvisory { by });
        return Ok(transaction.commit()?);
    }
    let is_unproven = enforcement.strictness == Strictness::Strict
        && Sightings::read(&plane.view()?).standing(plane.now()) == Standing::Unproven;
    if is_unproven { Err(ContractError::Unproven) } else { Ok(()) }
}
