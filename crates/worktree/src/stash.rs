use serde::{Deserialize, Serialize};

use crate::{CommitId, Repo, Result};

/// One entry of `git stash list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    commit: CommitId,
    /// What it is listed as.
    pub message: String,
}

impl Repo {
    /// The stashes, newest first.
    pub fn stashes(&self) -> Result<Vec<Stash>> {
        let list = self.git("stash list --no-show-signature --format=%H%x20%gs").text()?;
        let stash = |(commit, message): (&str, &str)| {
            Ok(Stash { commit: commit.parse()?, message: message.to_owned() })
        };
        list.lines().filter_map(|line| line.split_once(' ')).map(stash).collect()
    }

    /// Puts a stash back on the list.
    pub fn store_stash(&self, stash: &Stash) -> Result<()> {
        self.git("stash store --quiet --message")
            .args([&stash.message, &stash.commit.to_string()])
            .run()
            .map(drop)
    }
}
