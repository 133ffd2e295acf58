//! Finds every file that a migration retains.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use loopgate_core::RelPath;
use loopgate_evidence::design::{self, Design};
use loopgate_plane::{Checkout, Plane, WORKTREES_FOLDER};
use loopgate_store::{StoreError, View};

use crate::error::{Result, refused};
use crate::live_places;
use crate::standing::Standing;

const MAX_FILES: usize = 4096;
/// In base64, with their names, they must fit one document of 64 MiB.
const MAX_BYTES: usize = 44 << 20;

/// What the loop's steps read and write in a checkout.
const WORK: [&str; 10] = [
    ".em-review",
    ".eval",
    ".taskplane/active_contract.json",
    ".taskplane/retro.md",
    ".taskplane/worktree-registrations",
    "design/contract.json",
    "design/design.md",
    "plan/plan.md",
    "plan/tasks.json",
    "specs/spec.md",
];
/// What an old version kept in the workspace's `knowledge`.
const RECORDS: [&str; 5] = ["decisions", "graph.json", "index.json", "requirements", "state"];

/// The exact bytes of each source, by a name that does not depend on where the project lies.
pub(crate) struct Sources {
    pub(crate) files: BTreeMap<String, Vec<u8>>,
    /// The name of the loop that the engine takes for the live one.
    pub(crate) live: Option<String>,
}

/// Whether a source is a loop or a registry: one that nothing writes after the migration.
pub(crate) fn is_frozen(name: &str) -> bool {
    let older = ["workspace/knowledge/state/", "workspace/.taskplane/"];
    let name = older.iter().find_map(|folder| name.strip_prefix(folder)).unwrap_or(name);
    name == "tracks.json" || name.starts_with("loop.json") || name.starts_with("tracks/")
}

struct Search<'a> {
    view: &'a View,
    project: &'a RelPath,
    files: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Search<'_> {
    fn name(&self, path: &RelPath) -> String {
        let Some(inside) = path.as_str().strip_prefix(&format!("{}/", self.project)) else {
            return format!("workspace/{path}");
        };
        inside
            .strip_prefix("knowledge/state/")
            .filter(|name| is_frozen(name))
            .unwrap_or(inside)
            .to_owned()
    }

    /// Takes a file, or all that is in a folder.
    fn take(&mut self, path: &RelPath) -> Result<()> {
        let name = self.name(path);
        match self.view.bytes(path) {
            Err(StoreError::Io { cause, .. }) if cause.kind() == ErrorKind::IsADirectory => {
                self.take_from(path, |_| true)
            }
            Err(error) => Err(error.into()),
            Ok(Some(content)) if !self.files.contains_key(&name) => {
                if content.is_empty() && name.ends_with(".lock") {
                    return Ok(());
                }
                self.bytes += content.len();
                self.files.insert(name, content);
                if self.bytes > MAX_BYTES || self.files.len() > MAX_FILES {
                    return Err(refused(format!(
                        "with {path} the sources pass {MAX_FILES} files or 44 MiB; move old traces \
                         or artifacts elsewhere first"
                    )));
                }
                Ok(())
            }
            Ok(_) => Ok(()),
        }
    }

    /// Takes the picture that a design names. The rest of `design/` may be the project's own, and large.
    fn take_visual(&mut self, checkout: &Checkout) -> Result<()> {
        let contract = self.files.get(&self.name(&checkout.path().join(design::PATH)));
        let design = contract.and_then(|bytes| Design::parse(bytes).ok());
        let visual = design.and_then(|design| design.visual_path()?.parse::<RelPath>().ok());
        let Some(path) = visual.map(|visual| checkout.path().join(visual)) else { return Ok(()) };
        if self.view.is_folder(&path)? { Ok(()) } else { self.take(&path) }
    }

    fn take_from(&mut self, folder: &RelPath, wanted: fn(&str) -> bool) -> Result<()> {
        let names = self.view.entries(folder)?;
        names.iter().filter(|name| wanted(name)).try_for_each(|name| self.take(&folder.join(name)))
    }
}

impl Sources {
    /// The loops and registries alone, and whatever lies beside them.
    pub(crate) fn frozen(view: &View, plane: &Plane) -> Result<Self> {
        Self::find(view, plane, |_| Ok(()))
    }

    /// Those, and all that they refer to.
    pub(crate) fn all(view: &View, plane: &Plane) -> Result<Self> {
        Self::find(view, plane, |search| {
            let root = RelPath::default();
            let loops = search.files.values().filter_map(|content| Standing::read(content).ok());
            let specs: Vec<_> = loops.filter_map(|standing| standing.text("spec_path")).collect();
            for spec in &specs {
                let inside = spec.strip_prefix(&format!("{}/", plane.root())).unwrap_or(spec);
                let path = inside.parse::<RelPath>().ok().filter(|path| !path.is_root());
                path.iter().try_for_each(|path| search.take(path))?;
            }
            search.take(&plane.state()?)?;
            search.take(&plane.knowledge()?)?;
            search.take(&search.project.join("artifacts"))?;
            RECORDS.iter().try_for_each(|name| search.take(&root.join("knowledge").join(name)))?;
            let tasks = view.entries(&root.join(WORKTREES_FOLDER))?;
            let worktrees =
                tasks.iter().filter_map(|task| task.parse().ok()).map(Checkout::of_task);
            for checkout in worktrees.chain([Checkout::default()]) {
                WORK.iter().try_for_each(|name| search.take(&checkout.path().join(name)))?;
                search.take_visual(&checkout)?;
                search.take_from(&checkout.runtime(), |name| name.starts_with("trace.jsonl"))?;
            }
            Ok(())
        })
    }

    fn find(
        view: &View,
        plane: &Plane,
        more: impl FnOnce(&mut Search) -> Result<()>,
    ) -> Result<Self> {
        let mut search =
            Search { view, project: plane.project()?, files: BTreeMap::new(), bytes: 0 };
        let places = live_places(plane)?;
        for folder in places.iter().filter_map(RelPath::parent) {
            search.take_from(&folder, |name| name == "tracks" || is_frozen(name))?;
        }
        more(&mut search)?;
        let live = places
            .iter()
            .map(|path| search.name(path))
            .find(|name| search.files.contains_key(name));
        Ok(Self { files: search.files, live })
    }
}
