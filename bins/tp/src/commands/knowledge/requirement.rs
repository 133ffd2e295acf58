use std::str::FromStr;

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use loopgate_cli::Output;
use loopgate_core::text;
use loopgate_knowledge::{
    self as knowledge, Amendment, Bar, Contract, Error, Index, NewDebt, NewRequirement,
    Requirement, Ruling,
};
use loopgate_plane::Plane;
use serde::Serialize;

use super::{items, title};
use crate::context::{Context, answer};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Record a requirement
    New(Box<New>),
    /// Change a requirement: lists are replaced, NFRs are merged, and it is a draft again
    Amend {
        id: String,
        #[command(flatten)]
        content: Box<Content>,
        /// Close all open questions
        #[arg(long)]
        clear_open: bool,
    },
    /// Say how ready a requirement is, and what it lacks
    Score {
        id: String,
        /// The paths that decide which NFRs apply [default: the requirement's]
        #[arg(long, value_name = "A,B")]
        files: Option<String>,
        /// The kind of work, such as migration, which may call for more NFRs
        #[arg(long, value_name = "TYPE")]
        task_type: Option<String>,
        /// The least score that is enough
        #[arg(long, default_value_t = knowledge::THRESHOLD)]
        threshold: f64,
        /// Exit 1 unless the requirement is ready
        #[arg(long)]
        high_cost: bool,
    },
    /// Approve a requirement, or ask for changes
    Signoff {
        id: String,
        #[arg(value_parser = ["approve", "changes"])]
        decision: String,
        /// Who decides
        #[arg(long, value_name = "WHO")]
        by: String,
        /// Why
        #[arg(long)]
        note: Option<String>,
    },
    /// List the requirements and the open debt
    List,
    /// Record work that is put off
    Debt(Box<Debt>),
    /// Suggest a quick or a full delivery
    Mode {
        /// The requirement's score, from 0 to 1
        #[arg(long, value_name = "SCORE")]
        refinement: f64,
        /// How many files change
        #[arg(long, value_name = "N")]
        size: usize,
    },
}

#[derive(Args)]
pub(crate) struct Content {
    /// What the product must do (repeatable)
    #[arg(long, value_name = "TEXT")]
    functional: Option<Vec<String>>,
    /// How to tell that it is done (repeatable)
    #[arg(long, value_name = "TEXT")]
    acceptance: Option<Vec<String>>,
    /// A non-functional need; security and architecture are needed for approval (repeatable)
    #[arg(long, value_name = "LENS=TEXT")]
    nfr: Vec<String>,
    /// What is still to be decided (repeatable)
    #[arg(long, value_name = "QUESTION")]
    open: Option<Vec<String>>,
    /// Patterns of the files that it is about
    #[arg(long, value_name = "A,B")]
    files: Option<String>,
}

#[derive(Args)]
pub(crate) struct New {
    #[arg(value_parser = title)]
    title: String,
    #[command(flatten)]
    content: Content,
    /// Words to find it by
    #[arg(long, value_name = "A,B")]
    tags: Option<String>,
    /// A requirement that it builds on (repeatable)
    #[arg(long, value_name = "ID")]
    depends: Vec<String>,
    /// A boundary that it provides, consumes or changes (repeatable)
    #[arg(long, value_name = "RELATION:NAME")]
    contract: Vec<String>,
    /// The requirement that it asks to change
    #[arg(long, value_name = "ID")]
    changed_from: Option<String>,
}

#[derive(Args)]
pub(crate) struct Debt {
    #[arg(value_parser = title)]
    title: String,
    /// The requirement that it belongs to
    #[arg(long, value_name = "ID")]
    req: Option<String>,
    /// Why it is put off
    #[arg(long)]
    reason: Option<String>,
    /// What would pay it
    #[arg(long, value_name = "TEXT")]
    follow_up: Option<String>,
    /// Patterns of the files that hold it
    #[arg(long, value_name = "A,B")]
    files: Option<String>,
    /// Words to find it by
    #[arg(long, value_name = "A,B")]
    tags: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Report<'a> {
    Recorded {
        recorded: &'a str,
        depends: Option<&'a Vec<String>>,
        contracts: Option<&'a Vec<Contract>>,
        #[serde(flatten)]
        written: Written<'a>,
        next: String,
    },
    Amended {
        amended: &'a str,
        #[serde(flatten)]
        written: Written<'a>,
    },
    Debt {
        recorded: &'a str,
        file: &'a str,
    },
}

#[derive(Serialize)]
struct Written<'a> {
    status: &'a str,
    file: Utf8PathBuf,
    store_file: &'a str,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let plane = &context.plane()?;
        match self {
            Self::New(new) => new.run(plane),
            Self::Amend { id, mut content, clear_open } => {
                if clear_open {
                    content.open.get_or_insert_default();
                }
                let (amendment, _) = content.parse(&[])?;
                let mut transaction = plane.begin()?;
                let amended =
                    knowledge::amend_requirement(&mut transaction, plane, &id, amendment)?;
                transaction.commit()?;
                answer(&Report::Amended { amended: &id, written: written(plane, &amended)? })
            }
            Self::Score { id, files, task_type, threshold, high_cost } => {
                let index = Index::load(&plane.view()?, plane)?;
                let requirement = index.requirement(&id).ok_or(Error::NoRequirement(id))?;
                let files = items(files.as_deref());
                let files = Some(&files[..]).filter(|files| !files.is_empty());
                let assessment = requirement.assess(Bar {
                    files,
                    task_type: task_type.as_deref(),
                    threshold,
                    high_cost,
                });
                answer(&assessment).map(|_| assessment.blocking.into())
            }
            Self::Signoff { id, decision, by, note } => {
                let ruling = if decision == "approve" { Ruling::Approve } else { Ruling::Changes };
                let note = note.unwrap_or_default();
                let mut transaction = plane.begin()?;
                let (requirement, outcome) =
                    knowledge::sign_off(&mut transaction, plane, &id, ruling, &by, &note)?;
                if ruling == Ruling::Approve && !outcome.idempotent {
                    loopgate_evaluate::link_files(&mut transaction, plane, &requirement)?;
                }
                transaction.commit()?;
                answer(&outcome)
            }
            Self::List => list(&Index::load(&plane.view()?, plane)?),
            Self::Debt(debt) => debt.run(plane),
            Self::Mode { refinement, size } => answer(&knowledge::advise_mode(refinement, size)),
        }
    }
}

impl Content {
    /// Reads these flags and `contracts`, and names every bad value at once.
    fn parse(self, contracts: &[String]) -> Result<(Amendment, Vec<Contract>)> {
        fn each<T: FromStr<Err = String>>(texts: &[String], problems: &mut Vec<String>) -> Vec<T> {
            texts
                .iter()
                .filter_map(|text| text.parse().map_err(|why| problems.push(why)).ok())
                .collect()
        }
        let mut problems = Vec::new();
        let (nfr, contracts) = (each(&self.nfr, &mut problems), each(contracts, &mut problems));
        if !problems.is_empty() {
            return Err(Fault::broken(problems.join("; ")));
        }
        let context_files = self.files.map(|files| items(Some(&files)));
        let Self { functional, acceptance, open: open_questions, .. } = self;
        Ok((Amendment { functional, nfr, acceptance, open_questions, context_files }, contracts))
    }
}

impl New {
    fn run(self, plane: &Plane) -> Result<u8> {
        let Self { title, content, tags, depends: depends_on, contract, changed_from } = self;
        let ((content, contracts), tags) = (content.parse(&contract)?, items(tags.as_deref()));
        let new = NewRequirement { title, content, tags, depends_on, contracts, changed_from };
        let mut transaction = plane.begin()?;
        let requirement = knowledge::record_requirement(&mut transaction, plane, new)?;
        loopgate_evaluate::link_relations(&mut transaction, plane, &requirement)?;
        transaction.commit()?;
        answer(&Report::Recorded {
            recorded: &requirement.id,
            depends: Some(&requirement.depends_on).filter(|ids| !ids.is_empty()),
            contracts: Some(&requirement.contracts).filter(|contracts| !contracts.is_empty()),
            written: written(plane, &requirement)?,
            next: format!("tp req score {}", requirement.id),
        })
    }
}

impl Debt {
    fn run(self, plane: &Plane) -> Result<u8> {
        let new = NewDebt {
            title: self.title,
            requirement_id: self.req,
            reason: self.reason.unwrap_or_default(),
            follow_up: self.follow_up.unwrap_or_default(),
            tags: items(self.tags.as_deref()),
            context_files: items(self.files.as_deref()),
        };
        let mut transaction = plane.begin()?;
        let debt = knowledge::record_debt(&mut transaction, plane, new)?;
        transaction.commit()?;
        answer(&Report::Debt { recorded: &debt.id, file: &debt.file })
    }
}

fn written<'a>(plane: &Plane, requirement: &'a Requirement) -> Result<Written<'a>> {
    let file = plane.absolute(&knowledge::record_path(plane, &requirement.file)?);
    Ok(Written { status: &requirement.status, file, store_file: &requirement.file })
}

fn list(index: &Index) -> Result<u8> {
    Output { json: false }.print(&(), |out, ()| {
        for Requirement { id, status, title, open_questions, .. } in &index.requirements {
            let open = match open_questions.len() {
                0 => String::new(),
                count => format!(" ({})", text::counted(count, "open question")),
            };
            out.line(format_args!("[{id}] {status:<17} {title}{open}"));
        }
        for debt in index.open_debt() {
            let owner = debt.about.requirement_id.as_ref().map(|id| format!(" (for {id})"));
            let (title, owner) = (&debt.about.title, owner.unwrap_or_default());
            out.line(format_args!("[{}] {:<17} {title}{owner}", debt.id, "debt/open"));
        }
    })?;
    Ok(0)
}
