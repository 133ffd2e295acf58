use clap::{Args, Subcommand};
use loopgate_cli::{Failure, Output};
use loopgate_knowledge::lens::{self, CATALOGUE, Change, Lens, Selection, Tier};
use loopgate_plane::Plane;
use loopgate_worktree::Repo;
use serde::Serialize;

use super::items;
use crate::context::{Context, answer};
use crate::failure::{Fault, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List every lens
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print what a lens looks for, and the paths that call for it
    Show { id: String },
    /// Say which lenses the changed files call for
    Route(Route),
    #[command(hide = true)]
    Dispatch {
        #[arg(allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
}

#[derive(Args)]
pub(crate) struct Route {
    /// The commit to compare with
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,
    /// The kind of work, such as migration, which may call for more lenses
    #[arg(long, value_name = "TYPE")]
    task_type: Option<String>,
    /// Use exactly these lenses
    #[arg(long, value_name = "A,B")]
    only: Option<String>,
    /// Leave these lenses out
    #[arg(long, value_name = "A,B")]
    skip: Option<String>,
    /// Give all other lenses a quick sweep
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    lens: &'static Lens,
    any_code: bool,
    globs: Vec<String>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        match self {
            Self::List { json } => {
                Output { json }.print(&CATALOGUE, |out, lenses| {
                    for lens in *lenses {
                        out.line(format_args!("{:<19} {}", lens.id, lens.looks_for));
                    }
                })?;
                Ok(0)
            }
            Self::Show { id } => {
                let lens = lens::find(&id)?;
                answer(&Shown { lens, any_code: lens.any_code, globs: lens.globs() })
            }
            Self::Route(route) => route.run(&context.plane()?),
            Self::Dispatch { .. } => Err(Failure::new("`tp lens dispatch` is not provided")
                .hint("Run `tp lens route`, and give each reviewer what `tp lens show ID` prints.")
                .into()),
        }
    }
}

impl Route {
    fn run(self, plane: &Plane) -> Result<u8> {
        let repo = Repo::discover(&plane.folder_of(plane.checkout())).map_err(Fault::broken)?;
        let base = repo.resolve(&self.base).map_err(Fault::broken)?;
        // Before the first commit there is no HEAD, and every file is new.
        if base.is_none() && self.base != "HEAD" {
            return Err(Fault::broken(format!("--base {} names no commit", self.base)));
        }
        let mut paths = repo.changed_since(base).map_err(Fault::broken)?;
        paths.retain(|path| !loopgate_plane::is_working_file(path));
        let (only, skip) = (items(self.only.as_deref()), items(self.skip.as_deref()));
        let change = Change { paths: &paths, task_type: self.task_type.as_deref() };
        let survey = lens::survey(change, &Selection { only, skip, all: self.all })?;
        Output { json: self.json }.print(&survey, |out, survey| {
            let applies = |entry: &&lens::Entry| entry.tier != Tier::NotApplicable;
            for entry in survey.lenses.iter().filter(applies) {
                out.line(format_args!("{:<19} {}", entry.lens.id, entry.reasons.join(", ")));
            }
            let count = survey.lenses.iter().filter(applies).count();
            out.line(format_args!("Lenses that apply: {count} of {}", survey.lenses.len()));
        })?;
        Ok(0)
    }
}
