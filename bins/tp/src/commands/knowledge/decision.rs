use clap::{Args, Subcommand};
use loopgate_knowledge::{self as knowledge, Error, Index, Links, NewDecision};
use loopgate_plane::Plane;
use loopgate_store::Transaction;
use serde::Serialize;

use super::{items, title};
use crate::context::{Context, answer};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Record a decision
    New(Box<New>),
    /// List the decisions, oldest first
    List {
        /// Only those with this status: proposed, accepted or superseded
        #[arg(long)]
        status: Option<String>,
    },
    /// Print a decision with its record and its Markdown
    Show { id: String },
    /// Put a proposed decision in force
    Accept { id: String },
    /// Retire a decision in favour of another
    Supersede {
        id: String,
        /// The decision that takes its place
        #[arg(long, value_name = "NEWER")]
        by: String,
    },
}

#[derive(Args)]
pub(crate) struct New {
    #[arg(value_parser = title)]
    title: String,
    /// What called for a decision
    #[arg(long, value_name = "TEXT")]
    context: Option<String>,
    /// What is decided
    #[arg(long, value_name = "TEXT")]
    decision: Option<String>,
    /// Why
    #[arg(long, value_name = "TEXT")]
    rationale: Option<String>,
    /// An option that was weighed (repeatable)
    #[arg(long, value_name = "OPTION|GAINED|GIVEN UP")]
    alternative: Vec<String>,
    /// Patterns of the files that it governs
    #[arg(long, value_name = "A,B")]
    modules: Option<String>,
    /// The requirement that it serves
    #[arg(long, value_name = "ID")]
    req: Option<String>,
    /// Words to find it by
    #[arg(long, value_name = "A,B", default_value = "decision")]
    tags: String,
    /// The decision that it replaces, once it is accepted
    #[arg(long, value_name = "ID")]
    supersedes: Option<String>,
    /// Whether it is in force yet
    #[arg(long, value_parser = ["proposed", "accepted"], default_value = "accepted")]
    status: String,
    /// Who answers for it
    #[arg(long, value_name = "WHO")]
    owner: Option<String>,
    /// When to think again
    #[arg(long, value_name = "TEXT")]
    revisit: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Report<'a> {
    Recorded {
        recorded: &'a str,
        status: &'a str,
        links: &'a Links,
        alternatives: usize,
        supersedes: Option<&'a str>,
    },
    Listed {
        id: &'a str,
        title: &'a str,
        status: &'a str,
    },
    Accepted {
        id: &'a str,
        status: &'a str,
    },
    Superseded {
        superseded: &'a str,
        by: &'a str,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let plane = &context.plane()?;
        match self {
            Self::New(new) => new.run(plane),
            Self::List { status } => {
                let index = Index::load(&plane.view()?, plane)?;
                let wanted = index.decisions.iter().filter(|it| {
                    let is = |status: &str| {
                        it.status == status || (status == "superseded" && it.successor().is_some())
                    };
                    status.as_deref().is_none_or(is)
                });
                let rows = wanted.map(|it| Report::Listed {
                    id: &it.id,
                    title: &it.title,
                    status: &it.status,
                });
                answer(&rows.collect::<Vec<_>>())
            }
            Self::Show { id } => answer(&knowledge::show_decision(&plane.view()?, plane, &id)?),
            Self::Accept { id } => {
                change(plane, |transaction| knowledge::accept_decision(transaction, plane, &id))?;
                answer(&Report::Accepted { id: &id, status: "accepted" })
            }
            Self::Supersede { id, by } => {
                change(plane, |transaction| {
                    knowledge::supersede_decision(transaction, plane, &id, &by)
                })?;
                answer(&Report::Superseded { superseded: &id, by: &by })
            }
        }
    }
}

impl New {
    fn run(self, plane: &Plane) -> Result<u8> {
        let new = NewDecision {
            title: self.title,
            context: self.context.unwrap_or_default(),
            decision: self.decision.unwrap_or_default(),
            rationale: self.rationale.unwrap_or_default(),
            alternatives: self.alternative.iter().map(|text| text.as_str().into()).collect(),
            tags: items(Some(&self.tags)),
            modules: items(self.modules.as_deref()),
            requirement: self.req,
            owner: self.owner,
            revisit: self.revisit,
            is_proposed: self.status == "proposed",
            ..NewDecision::default()
        };
        let supersedes = self.supersedes.as_deref();
        let decision = change(plane, |transaction| match supersedes {
            Some(older) => knowledge::record_successor(transaction, plane, new, older),
            None => Ok(knowledge::record_decision(transaction, plane, new)?),
        })?;
        answer(&Report::Recorded {
            recorded: &decision.id,
            status: &decision.status,
            links: &decision.links,
            alternatives: self.alternative.len(),
            supersedes,
        })
    }
}

/// Commits a change, or reports its refusal on standard output, where drivers look for it.
fn change<T>(
    plane: &Plane,
    make: impl FnOnce(&mut Transaction) -> knowledge::Result<T>,
) -> Result<T> {
    let mut transaction = plane.begin()?;
    let made = make(&mut transaction).map_err(|error| match error {
        Error::Store(error) => error.into(),
        refusal => Fault::refused(refusal),
    })?;
    transaction.commit()?;
    Ok(made)
}
