use std::{fmt, path::Path, str::FromStr};

/// A path that would leave the folder it is relative to.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} must be a relative path that stays inside the workspace")]
pub struct InvalidPath(String);

/// The folder under which each loop and each queue has one of its own.
pub fn loops_folder() -> RelPath {
    RelPath::default().join("runtime/loops")
}

/// Whether `path` is compiled Python, or its folder.
///
/// Any run of the tests leaves these, and unlike other caches they do not hide themselves from git.
pub fn is_bytecode(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let is_compiled = path.extension().is_some_and(|extension| extension == "pyc");
    path.ancestors().nth(is_compiled.into()).is_some_and(|folder| folder.ends_with("__pycache__"))
}

/// A relative path in normal form, which cannot lead out of its root.
///
/// The default value is the root itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(String);

impl RelPath {
    /// Appends `tail`, which comes from the source code, a name type or a folder listing.
    ///
    /// # Panics
    /// If `tail` has an empty, `.` or `..` part. Parse text from users instead.
    pub fn join(&self, tail: impl fmt::Display) -> Self {
        let joined = if self.is_root() { tail.to_string() } else { format!("{self}/{tail}") };
        assert!(joined.split('/').all(|part| !matches!(part, "" | "." | "..")), "{joined:?}");
        Self(joined)
    }

    /// The JSON document called `name` in this folder.
    pub fn json(&self, name: impl fmt::Display) -> Self {
        self.join(format_args!("{name}.json"))
    }

    /// The folder that holds this path, unless it is the root.
    pub fn parent(&self) -> Option<Self> {
        let parent = self.0.rsplit_once('/').map_or("", |(parent, _)| parent);
        (!self.is_root()).then(|| Self(parent.to_owned()))
    }

    /// Every folder above this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// The last part.
    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// Whether this is the root itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path as text, which is empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RelPath {
    type Err = InvalidPath;

    fn from_str(text: &str) -> Result<Self, InvalidPath> {
        let invalid = || InvalidPath(text.to_owned());
        if text.is_empty() || text.starts_with('/') || text.contains('\0') {
            return Err(invalid());
        }
        let mut parts = Vec::new();
        for part in text.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or_else(invalid)?),
                name => parts.push(name),
            }
        }
        Ok(Self(parts.join("/")))
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_root() { "." } else { &self.0 })
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

crate::serde_as_text!(RelPath, "pattern" = "^[^/]");
