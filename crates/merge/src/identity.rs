//! The name by which taskplane's files know a repository.

use camino::Utf8Path;
use loopgate_core::{json::Unknown, sha256, text};
use loopgate_worktree::Repo;
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) repo_id: String,
    pub(crate) repository_key: String,
    #[serde(flatten)]
    other: Unknown,
}

impl Identity {
    /// By its host, owner and name if it has those, and else by the path of its git folder.
    pub(crate) fn of(repo: &Repo, root: &Utf8Path) -> Result<Self> {
        Ok(Self::new(repo.origin()?.as_deref(), repo.common_dir(), root))
    }

    fn new(origin: Option<&str>, git_dir: &Utf8Path, root: &Utf8Path) -> Self {
        let (repo_id, name) =
            origin.and_then(hosted).map(|id| (id.clone(), id)).unwrap_or_else(|| {
                let top = git_dir.parent().filter(|_| git_dir.ends_with(".git")).unwrap_or(root);
                let name = top.file_name().unwrap_or("repository").to_lowercase();
                (format!("local/{name}/{}", &sha256(git_dir.as_str())[..16]), name)
            });
        let repository_key = format!("{}-{}", slug(&name, 80, "repo"), &sha256(&repo_id)[..10]);
        Self { repo_id, repository_key, other: Unknown::default() }
    }
}

/// `host/owner/name`, from an address in either of git's forms.
fn hosted(address: &str) -> Option<String> {
    let address = address.trim().to_lowercase();
    let (authority, path) = match address.split_once("://") {
        Some(("http" | "https" | "ssh" | "git", rest)) => rest.split_once('/')?,
        Some(_) => return None,
        None => address.split_once(':').filter(|(a, b)| !a.contains('/') && !b.starts_with('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let (owner, name) = path.trim_matches('/').split_once('/')?;
    let name = name.strip_suffix(".git").unwrap_or(name);
    (!host.is_empty() && !name.is_empty() && !name.contains('/'))
        .then(|| format!("{host}/{owner}/{name}"))
}

/// At most `length` characters of `name` that are safe in a file name.
pub(crate) fn slug(name: &str, length: usize, fallback: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let slug = text::head(joined.trim_matches(['-', '.']), length);
    if slug.is_empty() { fallback } else { slug }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_those_that_taskplane_gives() {
        let root = Utf8Path::new("/tmp/legacy/wave/project");
        let of = |origin| Identity::new(origin, &root.join(".git"), root);
        assert_eq!(of(None).repo_id, "local/project/08ee03a7b4ace246");
        assert_eq!(of(Some("../other")).repository_key, "project-30c50bbdf9");
        for address in ["git@Example.org:Me/App.git", "https://u:p@example.org:8/me/app/"] {
            assert_eq!(of(Some(address)).repo_id, "example.org/me/app");
        }
    }
}
