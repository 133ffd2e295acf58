//! The binding that a request must agree with.

use loopgate_core::Name;
use loopgate_core::json::{Opaque, Unknown};
use serde::{Deserialize, Serialize};

use crate::error::{Problems, Result};
use crate::seal::{self, schema};
use crate::stage::Requirement;

/// Who acts, and on what footing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Authority {
    schema: String,
    pub(crate) run_id: Option<Name>,
    repository_id: Option<String>,
    repository_key: Option<String>,
    worktree_id: Option<String>,
    target_revision: Option<String>,
    worktree_revision: Option<String>,
    requirement_id: Option<String>,
    requirement_revision: Option<Opaque>,
    design_revision: Option<Opaque>,
    design_fingerprint: Option<String>,
    pub(crate) actor: String,
    session_id: Option<String>,
    authority_revision: Option<u64>,
    authority_fingerprint: Option<String>,
}

impl Authority {
    pub(crate) fn of(actor: &str) -> Self {
        Self { actor: actor.to_owned(), ..Self::default() }
    }

    /// Fills in what was left out.
    pub(crate) fn bound(mut self, run: &Name, requirement: &Requirement) -> Self {
        self.schema = schema("stage-authority-binding");
        self.run_id.get_or_insert_with(|| run.clone());
        self.requirement_id = self.requirement_id.or_else(|| requirement.id.clone());
        self.authority_revision.get_or_insert(1);
        if self.authority_fingerprint.is_none() {
            self.authority_fingerprint = Some(seal::digest(&self));
        }
        self
    }

    /// Refuses a claim that contradicts this binding. Who acts, and in which session, may differ.
    pub(crate) fn admit(&self, claim: &Self) -> Result<()> {
        let (own, claimed) = (Unknown::of(self), Unknown::of(claim));
        let member = |of: &Unknown, name| of.get::<Option<Opaque>>(name).ok().flatten().flatten();
        let mut problems = Problems::default();
        for name in own.names().filter(|name| !["schema", "actor", "session_id"].contains(name)) {
            if let Some((own, claimed)) = member(&own, name).zip(member(&claimed, name)) {
                problems.unless(
                    own == claimed,
                    format!("authority.{name} is not the stage's, {}", own.compact()),
                );
            }
        }
        problems.or_refuse()
    }
}
