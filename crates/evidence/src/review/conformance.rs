//! Whether what was built is what was designed, and the review shows it.

use super::{DesignFacts, shape::Conformance};
use crate::{
    design::is_boundary,
    member::Text,
    problems::{Problems, quoted},
};

pub(super) fn check(review: &Conformance, design: &DesignFacts, problems: &mut Problems) {
    problems.exactly("meta.design.fingerprint", &review.fingerprint, &design.fingerprint);
    if !review.verdict.is("conformant") {
        let verdict = quoted(&review.verdict);
        problems.add(format!("`meta.design.verdict` is {verdict}; sign-off needs \"conformant\""));
    }
    for (noun, checked, designed, built) in [
        ("module", &review.modules_checked, &design.modules, &design.realized_modules),
        ("edge", &review.edges_checked, &design.edges, &design.realized_edges),
        ("contract", &review.contracts_checked, &design.contracts, &design.realized_modules),
    ] {
        let place = format!("meta.design.{noun}s_checked");
        problems.stated(&place, checked);
        problems.checked(&place, checked, designed);
        for name in designed.iter().filter(|name| !built.contains(*name)) {
            problems.add(format!(
                "the graph lacks the designed {noun} {}; build it, or if no scan can see it, \
                 record it with `tp graph edge`",
                quoted(name)
            ));
        }
    }
    edge_evidence(review, design, problems);
    drift(review, problems);
}

/// The edges that are in the graph only because someone typed them in, which proves nothing.
pub(super) fn unseen_edges(design: &DesignFacts) -> impl Iterator<Item = Text> {
    Text::distinct(&design.edges).filter(|key| {
        // Without the kind, a module that is called `svc` is not taken for a service.
        key.rsplit_once(':').is_some_and(|(ends, _kind)| ends.split("->").any(is_boundary))
    })
}

fn edge_evidence(review: &Conformance, design: &DesignFacts, problems: &mut Problems) {
    problems.optional("meta.design.edge_evidence", &review.edge_evidence);
    let rows = review.edge_evidence.by(|row| &row.edge);
    for edge in unseen_edges(design) {
        let mut rows = rows.get(&edge).into_iter().flatten();
        if !rows.any(|row| !row.evidence.is_empty() && !row.declared_by.is_empty()) {
            problems.add(format!(
                "no scan can see the edge {}; give it a row in `meta.design.edge_evidence` with `edge`, \
                 `evidence` and `declared_by`",
                quoted(&edge)
            ));
        }
    }
}

fn drift(review: &Conformance, problems: &mut Problems) {
    problems.stated("meta.design.drift", &review.drift);
    for drift in review.drift.iter() {
        problems.add(format!(
            "the drift {} blocks sign-off; have it undone, or once a person accepts it, move it to \
             `meta.design.accepted_drift` as {{drift, reason, accepted_by}}",
            quoted(drift)
        ));
    }
    problems.optional("meta.design.accepted_drift", &review.accepted_drift);
    problems.complete("meta.design.accepted_drift", &review.accepted_drift, |row| {
        [("drift", &row.drift), ("reason", &row.reason), ("accepted_by", &row.accepted_by)]
    });
}
