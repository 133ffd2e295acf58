//! The session brief: what an agent that starts afresh needs to know about a project.

use std::fmt;

use loopgate_core::json::Unknown;
use loopgate_core::{RelPath, Timestamp};
use loopgate_papers::quote;
use loopgate_store::{Transaction, View};
use serde::Serialize;

use crate::desk::render;
use crate::state::STATE;
use crate::{ChangeState, Desk, Project, Result};

/// The state of a project. Its `Display` is Markdown.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    version: &'static str,
    generated_at: Timestamp,
    /// The changes in `changes/active`.
    pub active_changes: Vec<Summary>,
    /// Those in `changes/queued`.
    pub queued_changes: Vec<Summary>,
    /// What to run next.
    pub recommended_commands: Vec<Recommendation>,
}

/// One change in a brief.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    name: String,
    path: RelPath,
    workflow_profile: &'static str,
    status: String,
    current_step: String,
    /// Words that are shown in place of the step.
    #[serde(skip)]
    progress: Option<String>,
}

/// A command, which is run from the project's folder.
#[derive(Serialize)]
pub struct Recommendation {
    command: String,
    reason: &'static str,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, path, workflow_profile, status, current_step, progress } = self;
        write!(f, "{name} [{status}]: {workflow_profile} in {path}, ")?;
        match progress {
            Some(progress) => f.write_str(progress),
            None => write!(f, "at {current_step}"),
        }
    }
}

impl fmt::Display for Recommendation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.command, self.reason)
    }
}

impl fmt::Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, changes) in [("Active", &self.active_changes), ("Queued", &self.queued_changes)]
        {
            writeln!(f, "{title} changes: {}", changes.len())?;
            changes.iter().try_for_each(|change| writeln!(f, "- {change}"))?;
            writeln!(f)?;
        }
        writeln!(f, "Next:")?;
        self.recommended_commands.iter().try_for_each(|next| writeln!(f, "- {next}"))
    }
}

impl Brief {
    /// Describes the active change `name` by what is known of it now, and not by its stored state.
    pub fn restate(&mut self, name: &str, status: &str, progress: String) {
        if let Some(change) = self.active_changes.iter_mut().find(|change| change.name == name) {
            status.clone_into(&mut change.status);
            change.progress = Some(progress);
        }
        self.recommended_commands = recommend(&self.active_changes);
    }
}

fn recommend(active: &[Summary]) -> Vec<Recommendation> {
    let next = |command: String, reason| Recommendation { command, reason };
    if active.is_empty() {
        return vec![
            next("ospec goal NAME".into(), "begin work that a loop plans, runs and reviews"),
            next("ospec change NAME".into(), "begin a small change"),
        ];
    }
    let for_change = |change: &Summary| {
        let (words, reason) = match (change.status.as_str(), change.workflow_profile) {
            ("ready_to_archive", _) => ("finalize", "check it and archive it"),
            (_, "goal") => ("execute status", "see its tasks and its next step"),
            _ => ("verify", "see what it still lacks"),
        };
        next(format!("ospec {words} {}", quote(change.path.as_str())), reason)
    };
    active.iter().map(for_change).collect()
}

impl Project {
    /// Its state now.
    pub fn brief(&self) -> Result<Brief> {
        self.brief_in(&self.rehearse()?)
    }

    fn brief_in(&self, transaction: &Transaction) -> Result<Brief> {
        let active_changes = self.summaries(transaction, "active")?;
        Ok(Brief {
            version: "1.0",
            generated_at: transaction.now(),
            recommended_commands: recommend(&active_changes),
            active_changes,
            queued_changes: self.summaries(transaction, "queued")?,
        })
    }

    fn summaries(&self, view: &View, bucket: &str) -> Result<Vec<Summary>> {
        let summary = |path: RelPath| {
            // One damaged change must not hide the others. Commands on it say what is wrong.
            let state = view.get(&path.join(STATE)).ok().flatten().unwrap_or_else(|| ChangeState {
                status: "unreadable".into(),
                current_step: format!("mending {STATE}"),
                ..ChangeState::default()
            });
            let is_goal = state.is_goal(|file| Ok(view.exists(&path.join(file))?))?;
            Ok(Summary {
                name: path.file_name().to_owned(),
                workflow_profile: if is_goal { "goal" } else { "change" },
                path,
                status: state.status,
                current_step: state.current_step,
                progress: None,
            })
        };
        self.folders_in(view, bucket)?.into_iter().map(summary).collect()
    }

    /// Stages `.ospec/session-brief.json` and `.md`, unless only their time would change.
    pub fn write_brief(&self, transaction: &mut Transaction) -> Result<Brief> {
        let brief = self.brief_in(transaction)?;
        let path = |ending| RelPath::default().join(format!(".ospec/session-brief.{ending}"));
        // It is all derived, so a damaged one is replaced.
        let stored: Unknown = transaction.get(&path("json")).ok().flatten().unwrap_or_default();
        let mut members = stored.clone();
        members.extend(Unknown::of(&brief));
        let mut earlier = stored;
        earlier.set("generatedAt", &brief.generated_at);
        if earlier != members {
            transaction.put_bytes(path("json"), render(&members));
        }
        let page = format!("# Session brief\n\n{brief}").into_bytes();
        if transaction.bytes(&path("md"))?.as_ref() != Some(&page) {
            transaction.put_bytes(path("md"), page);
        }
        Ok(brief)
    }
}

impl Desk {
    /// Brings the project's session brief up to date.
    pub fn write_session_brief(&mut self) -> Result<()> {
        self.change.project.write_brief(&mut self.transaction).map(drop)
    }
}
