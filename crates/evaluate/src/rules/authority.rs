//! Whether the requirements are still the ones that were authorized.

use std::collections::BTreeMap;

use loopgate_core::{Digest, json, text};
use loopgate_knowledge::{Index, Requirement};

use crate::{Question, QuestionKind, Run};

impl Run {
    fn planned_requirements<'a>(
        &'a self,
        index: &'a Index,
    ) -> impl Iterator<Item = &'a Requirement> {
        let ids = self.tasks().iter().filter_map(move |task| self.requirement_of(Some(task)));
        ids.filter_map(move |id| index.requirement(id))
    }

    /// Keeps each requirement's score, so that no later amendment rewrites the forecast.
    pub(crate) fn record_forecasts(&mut self, index: &Index) {
        let found = self.planned_requirements(index);
        let scores = found.map(|it| (it.id.clone(), it.refinement().score)).collect();
        self.forecast_scores = scores;
    }

    fn requirements_in(&self, index: &Index) -> BTreeMap<String, String> {
        let asked = |it: &Requirement| {
            json::line(&(&it.functional, &it.acceptance, &it.nfr, &it.contracts))
        };
        let found = self.planned_requirements(index);
        found.map(|it| (it.id.clone(), Digest::of(asked(it)).to_string())).collect()
    }

    /// Binds the run to what its requirements ask for now.
    pub(crate) fn authorize_requirements(&mut self, index: &Index) {
        self.authorized_requirements = self.requirements_in(index);
    }

    /// The question for a person, if one has changed. Under a design, that makes the design stale instead.
    pub(crate) fn changed_authority(&self, index: &Index) -> Option<Question> {
        let now = self.requirements_in(index);
        let changed =
            self.authorized_requirements.iter().filter(|(id, then)| now.get(*id) != Some(then));
        let is_designed = |id: &String| {
            self.design_fingerprint.is_some() && self.requirement_id.as_ref() == Some(id)
        };
        let ids = text::listed(changed.map(|(id, _)| id).filter(|id| !is_designed(id)));
        (!ids.is_empty() && self.step.needs_submission()).then(|| Question {
            kind: QuestionKind::Authority,
            about: format!("{ids} has changed since it was authorized"),
        })
    }
}
