//! How a project's changes stand now. A goal's `state.json` is only as new as its last sync.

use loopgate_change::{Brief, Project, Result};

use crate::Goal;

/// A project's brief, with each goal as its evidence has it.
pub struct Outlook {
    /// The brief.
    pub brief: Brief,
    /// The name of each goal, and which of its evidence is only reported.
    pub evidence: Vec<(String, Vec<String>)>,
}

impl Outlook {
    /// Looks at each active goal once, and writes nothing.
    pub fn of(project: &Project) -> Result<Self> {
        let (mut brief, mut evidence) = (project.brief()?, Vec::new());
        for change in project.changes_in("active")? {
            // A classic change, or a goal that is damaged, keeps what is stored.
            let Ok(mut goal) = Goal::rehearse(&change) else { continue };
            let notes = match goal.facts() {
                Ok(facts) => {
                    if let Ok((status, progress)) = goal.headline(&facts) {
                        brief.restate(change.name(), status, progress);
                    }
                    Ok(goal.notes_on(&facts.verification))
                }
                Err(_) => goal.evidence_notes(),
            };
            evidence.extend(notes.map(|notes| (change.name().to_owned(), notes)));
        }
        Ok(Self { brief, evidence })
    }
}
