//! What `.skillrc` says. It is only read here, so whatever else it holds is safe.

use std::collections::BTreeMap;

use loopgate_core::json::Unknown;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_with::{DefaultOnNull, serde_as};

use crate::{Error, Project, Result};

/// A project's `.skillrc`.
#[serde_as]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// `nested` keeps the managed files under `.ospec/`.
    project_layout: Option<String>,
    /// `lite`, `standard` or `full`.
    mode: Option<String>,
    /// The language of its documents, such as `en-US`.
    document_language: Option<String>,
    #[serde_as(deserialize_as = "DefaultOnNull")]
    archive: Archive,
    #[serde_as(deserialize_as = "DefaultOnNull")]
    workflow: Workflow,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Archive {
    /// `month-day` files archived changes by their day.
    layout: Option<String>,
}

#[serde_as]
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Workflow {
    /// Kept as written, since documents list the steps in this order.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    #[schemars(with = "BTreeMap<String, OptionalStep>", description = "The steps, by name.")]
    optional_steps: Unknown,
    #[serde_as(deserialize_as = "DefaultOnNull")]
    archive_gate: ArchiveGate,
    /// The models for each profile, such as `review`.
    #[serde_as(deserialize_as = "DefaultOnNull")]
    model_profiles: BTreeMap<String, Option<ModelProfile>>,
}

#[derive(Deserialize, JsonSchema)]
struct OptionalStep {
    /// Whether it can be activated.
    enabled: Option<bool>,
    /// The flags of a proposal that activate it.
    when: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
struct ModelProfile {
    /// The model for a target that has none of its own.
    default: Option<String>,
    /// The model for each target, such as `claude`.
    targets: Option<BTreeMap<String, Option<String>>>,
}

/// What a project asks of a change before it is archived. Unless it says otherwise, all of this.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ArchiveGate {
    /// The step `verification_passed`.
    pub require_verification: bool,
    /// The step `skill_updated`.
    pub require_skill_update: bool,
    /// The step `index_regenerated`.
    pub require_index_regenerated: bool,
    /// Each activated step among `passed_optional_steps`.
    pub require_optional_steps_passed: bool,
}

impl Default for ArchiveGate {
    fn default() -> Self {
        Self {
            require_verification: true,
            require_skill_update: true,
            require_index_regenerated: true,
            require_optional_steps_passed: true,
        }
    }
}

impl Project {
    /// Whether the files that OSpec manages lie under `.ospec/`.
    pub fn is_nested(&self) -> bool {
        self.settings.project_layout.as_deref() == Some("nested")
    }

    /// `lite`, `standard` or `full`.
    pub fn mode(&self) -> &str {
        self.settings.mode.as_deref().unwrap_or("full")
    }

    /// The language of its documents, such as `en-US`.
    pub fn language(&self) -> &str {
        self.settings.document_language.as_deref().unwrap_or("en-US")
    }

    /// What it asks of a change before the archive.
    pub fn archive_gate(&self) -> ArchiveGate {
        self.settings.workflow.archive_gate
    }

    /// The model that it names for a profile such as `review`, on a target such as `claude`.
    pub fn model(&self, profile: &str, target: impl std::fmt::Display) -> Option<String> {
        let profile = self.settings.workflow.model_profiles.get(profile)?.as_ref()?;
        let own = profile.targets.as_ref().and_then(|all| all.get(&target.to_string())?.as_ref());
        let mut models = own.into_iter().chain(&profile.default).map(|model| model.trim());
        models.find(|model| !model.is_empty()).map(str::to_owned)
    }

    /// The optional steps that these flags of a proposal activate.
    pub fn steps_for(&self, flags: &[String]) -> Result<Vec<String>> {
        let steps = &self.settings.workflow.optional_steps;
        let damaged =
            |cause| Error::refused(format!("cannot use .skillrc: workflow.optional_steps.{cause}"));
        let mut activated = Vec::new();
        for name in steps.names() {
            let step = steps.get::<Option<OptionalStep>>(name).map_err(damaged)?.flatten();
            let when = step.filter(|step| step.enabled == Some(true)).and_then(|step| step.when);
            if when.is_some_and(|when| when.iter().any(|flag| flags.contains(flag))) {
                activated.push(name.to_owned());
            }
        }
        Ok(activated)
    }

    pub(crate) fn archives_by_day(&self) -> bool {
        self.settings.archive.layout.as_deref() == Some("month-day")
    }
}
