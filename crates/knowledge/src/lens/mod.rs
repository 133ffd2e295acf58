//! The points of view from which a change is reviewed, and which of them a change calls for.

mod catalogue;
mod survey;

use loopgate_scope::Patterns;
use serde::Serialize;

pub use catalogue::CATALOGUE;
pub use survey::{Entry, Selection, Survey, Tier, survey};

use crate::{Error, Result};

const CODE_EXTENSIONS: &str = "c cc cjs cpp cs cts dart go h java js jsx kt m mjs mm mts php py \
    rb rs scala sh sql svelte swift ts tsx vue";

/// One point of view.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Lens {
    /// Its name in files and on the command line.
    pub id: &'static str,
    /// Its name for people.
    pub name: &'static str,
    /// The family that it belongs to.
    pub group: &'static str,
    /// What a reviewer asks.
    pub looks_for: &'static str,
    /// Whether any source file calls for it.
    #[serde(skip)]
    pub any_code: bool,
    /// What else calls for it, between blanks: `folder/` at any depth, or a pattern of file names.
    #[serde(skip)]
    paths: &'static str,
    /// The kinds of task that call for it, between blanks.
    #[serde(skip)]
    task_types: &'static str,
}

/// A lens that a change calls for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Routed {
    /// Its id.
    pub lens: &'static str,
    /// What a reviewer asks.
    pub looks_for: &'static str,
    /// The first thing that called for it.
    pub because: String,
}

/// What is known of a change.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// Its files. A pattern is read as if it were a path.
    pub paths: &'a [String],
    /// The kind of work, such as `migration`.
    pub task_type: Option<&'a str>,
}

impl Lens {
    /// The paths that call for it, as globs.
    pub fn globs(&self) -> Vec<String> {
        let glob = |it: &str| format!("**/{it}{}", if it.ends_with('/') { "**" } else { "" });
        self.paths.split_whitespace().map(glob).collect()
    }

    fn reason(&self, change: Change) -> Option<String> {
        let (folders, names): (Vec<_>, Vec<_>) =
            self.paths.split_whitespace().partition(|it| it.ends_with('/'));
        // Compiling is what costs, so patterns whose fixed text is in no path are dropped first.
        let occurs = |piece: &str| change.paths.iter().any(|path| path.contains(piece));
        let names = names.into_iter().filter(|name| name.split('*').all(occurs));
        let is_named = Patterns::from_iter(names).matcher();
        let calls = |path: &&String| {
            let is_hit = |part: &str| {
                if part.ends_with('/') { folders.contains(&part) } else { is_named(part) }
            };
            (self.any_code && is_code(path)) || path.split_inclusive('/').any(is_hit)
        };
        let by_type = change.task_type.filter(|kind| has_word(self.task_types, kind));
        let by_path = change.paths.iter().find(calls).map(|path| format!("{path} changes"));
        by_path.or_else(|| by_type.map(|kind| format!("the task is of type {kind}")))
    }
}

/// The lens with this id.
pub fn find(id: &str) -> Result<&'static Lens> {
    CATALOGUE.iter().find(|lens| lens.id == id).ok_or_else(|| Error::NoLens(vec![id.to_owned()]))
}

/// The lenses that a change to `paths` calls for, in the catalogue's order.
pub fn route(paths: &[String]) -> Vec<Routed> {
    route_change(Change { paths, task_type: None })
}

/// Like [`route`], where the kind of work counts too.
pub fn route_change(change: Change) -> Vec<Routed> {
    let routed = |lens: &Lens| {
        Some(Routed { lens: lens.id, looks_for: lens.looks_for, because: lens.reason(change)? })
    };
    CATALOGUE.iter().filter_map(routed).collect()
}

fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| has_word(CODE_EXTENSIONS, extension))
}

fn has_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
