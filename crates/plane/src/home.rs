//! The folder outside the workspace in which projects are kept, and which of them is ours.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{RelPath, text};
use loopgate_store::{Result, Transaction, View};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::{Checkout, sharing};

/// Leaves room for the hash in a 255-byte file name.
const MAX_SLUG_LEN: usize = 240;

/// Where projects' stores are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    /// In `.taskplane` under this, the user's home folder.
    User(Utf8PathBuf),
    /// In this folder.
    Chosen(Utf8PathBuf),
    /// Each in `.taskplane-kb` in its own workspace.
    InWorkspace,
    /// As in that home, with the records there too, even if the project shares its own.
    Private(Box<Self>),
}

/// `meta.json`: whose store this is.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Meta {
    key: String,
    workspace: Utf8PathBuf,
    workspace_realpath: Utf8PathBuf,
    #[serde(flatten)]
    other: loopgate_core::json::Unknown,
}

/// Kept in the workspace, so that a project which is moved still finds its store.
#[derive(Serialize, Deserialize)]
struct Pointer {
    key: String,
}

impl Home {
    /// The home that the `TASKPLANE_` settings choose, for a user whose home folder is `user`.
    pub fn choose(
        setting: impl Fn(&str) -> Option<String>,
        user: Option<Utf8PathBuf>,
    ) -> Option<Self> {
        let setting = |name| {
            setting(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let store = setting("TASKPLANE_STORE").unwrap_or_default();
        if store.eq_ignore_ascii_case("repo") {
            return Some(Self::InWorkspace);
        }
        let chosen =
            setting("TASKPLANE_HOME").and_then(|folder| camino::absolute_utf8(folder).ok());
        let home = chosen.map(Self::Chosen).or(user.map(Self::User))?;
        Some(if store.eq_ignore_ascii_case("external") {
            Self::Private(Box::new(home))
        } else {
            home
        })
    }

    /// The folder to mount, and its name in paths, which is also how a person would write it.
    pub(crate) fn mount(&self) -> Option<(&'static str, &Utf8Path)> {
        match self {
            Self::User(folder) => Some(("~", folder)),
            Self::Chosen(folder) => Some(("$TASKPLANE_HOME", folder)),
            Self::InWorkspace => None,
            Self::Private(home) => home.mount(),
        }
    }

    pub(crate) fn path(&self) -> RelPath {
        RelPath::default().join(match self {
            Self::User(_) => "~/.taskplane",
            Self::Chosen(_) => "$TASKPLANE_HOME",
            Self::InWorkspace => sharing::FOLDER,
            Self::Private(home) => return home.path(),
        })
    }

    /// The store of the workspace at `root`: where one is found, or else where it belongs.
    pub(crate) fn project(&self, view: &View, root: &Utf8Path) -> Result<RelPath> {
        if *self == Self::InWorkspace {
            return Ok(self.path());
        }
        let projects = self.path().join("projects");
        let usual = projects.join(key(root));
        if view.exists(&usual)? {
            return Ok(usual);
        }
        let pointed_to = view.get::<Pointer>(&pointer()).ok().flatten().map(|found| found.key);
        for name in view.entries(&projects)? {
            let store = projects.join(&name);
            let owner = view.get::<Meta>(&store.json("meta")).ok().flatten().map(Meta::owner);
            let is_ours = match owner.map(|owner| owner.canonicalize_utf8()) {
                Some(Ok(owner)) => owner == root,
                // A copy also has the pointer, but then the first workspace is still there.
                Some(Err(_)) => pointed_to.as_ref() == Some(&name),
                None => name == slug(root),
            };
            if is_ours {
                return Ok(store);
            }
        }
        Ok(usual)
    }

    /// The store that holds the records of the workspace at `root`, whose own store is `project`.
    pub(crate) fn records(
        &self,
        view: &View,
        project: &RelPath,
        root: &Utf8Path,
    ) -> Result<RelPath> {
        let is_shared = match self {
            Self::User(_) | Self::Chosen(_) => sharing::is_on(view, &self.path(), project, root)?,
            Self::InWorkspace => true,
            Self::Private(_) => false,
        };
        Ok(if is_shared { sharing::store() } else { project.clone() })
    }

    /// Ties the store and the workspace to each other.
    pub(crate) fn register(
        &self,
        transaction: &mut Transaction,
        project: &RelPath,
        root: &Utf8Path,
    ) -> Result<()> {
        if *self == Self::InWorkspace {
            return Ok(());
        }
        let key = project.file_name().to_owned();
        transaction.ensure(pointer(), &Pointer { key: key.clone() })?;
        let meta: Meta = transaction.get(&project.json("meta")).ok().flatten().unwrap_or_default();
        if meta.workspace_realpath != root {
            let (workspace, workspace_realpath) = (root.to_owned(), root.to_owned());
            let meta = Meta { key, workspace, workspace_realpath, ..meta };
            transaction.put(project.json("meta"), &meta);
        }
        Ok(())
    }
}

impl Meta {
    fn owner(self) -> Utf8PathBuf {
        if self.workspace_realpath == "" { self.workspace } else { self.workspace_realpath }
    }
}

fn pointer() -> RelPath {
    Checkout::default().runtime().json("project")
}

fn slug(root: &Utf8Path) -> String {
    let mut slug: Vec<_> =
        root.as_str().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    slug.dedup_by(|next, last| *next == '-' && *last == '-');
    text::head(&String::from_iter(slug), MAX_SLUG_LEN).to_owned()
}

fn key(root: &Utf8Path) -> String {
    let hash = Sha1::digest(root.as_str());
    format!("{}-{:08x}", slug(root), u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
}
