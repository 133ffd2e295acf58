use std::path::Path;

use camino::Utf8Path;
use loopgate_scope::{Globs, shell};
use loopgate_worktree::Repo;
use serde::{Deserialize, Serialize};

use crate::{Origin, ProofError, Result};

/// Whether the checks after a failed one are still run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterFailedCheck {
    /// They are, so that the worker hears of every failure at once.
    #[default]
    RunTheRest,
    /// They are not.
    SkipTheRest,
}

/// What a change must do to count as proved. Paths and commands start in the task's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rules {
    /// Command lines that must all pass.
    pub checks: Vec<String>,
    /// Whether the checks after a failed one are still run.
    pub after_failed_check: AfterFailedCheck,
    /// Command lines that prepare the worktree.
    pub setup: Vec<String>,
    /// Ignored files and folders to copy from the checkout.
    pub copy: Vec<String>,
    /// Patterns for the files that may change. With none, all may.
    pub scope: Vec<String>,
    /// Patterns for files that count as tests, beyond the usual ones.
    pub protect: Vec<String>,
    /// Whether changed tests are taken on trust.
    pub accept_test_edits: bool,
    /// Whether a check may be missing at first, because the task is to create it.
    pub allow_missing_check: bool,
}

impl Rules {
    /// Finds the mistakes that can be found without running anything.
    pub fn vet(&self, repo: &Repo, origin: &Origin) -> Result<()> {
        if self.checks.iter().any(|check| check.trim().is_empty()) {
            return Err(ProofError::BlankCheck);
        }
        Globs::new(&self.scope, &origin.folder)?;
        Globs::in_any_case(&self.protect, &origin.folder)?;
        self.copies(repo, &origin.folder)?;

        let base = repo.tree_of(origin.base)?;
        let is_checkout = |word: &&str| {
            let real = Path::new(word).canonicalize().ok().filter(|_| word.starts_with('/'));
            let inside = real.as_deref().and_then(|real| real.strip_prefix(repo.top()).ok());
            inside.is_some_and(|path| {
                path == Path::new("") || repo.contains(base, path).unwrap_or(false)
            })
        };
        for check in self.checks.iter().filter(|check| check.contains('/')) {
            for command in shell::commands(check) {
                // A script from the checkout is still run in the worktree.
                let words =
                    command.words.iter().filter(|word| Some(word.as_str()) != command.script());
                let values = command.assignments.iter().map(|(_, value)| value);
                if let Some(path) =
                    words.chain(values).flat_map(|word| word.split(['=', ':'])).find(is_checkout)
                {
                    return Err(ProofError::NamesCheckout {
                        command: check.clone(),
                        path: path.to_owned(),
                    });
                }
            }
        }
        Ok(())
    }

    /// The paths to copy, from the top of the checkout.
    pub(crate) fn copies(&self, repo: &Repo, folder: &str) -> Result<Vec<String>> {
        let copy = |typed: &String| {
            let refuse = |cause| Err(ProofError::CannotCopy { path: typed.clone(), cause });
            let path = match Utf8Path::new(typed).strip_prefix(repo.top()) {
                Ok(inside) => loopgate_scope::resolve("", inside.as_str()),
                Err(_) => loopgate_scope::resolve(folder, typed),
            };
            match path {
                path if path.starts_with('/') => {
                    refuse("it is outside the checkout, where commands can reach it as it is")
                }
                path if path.split('/').all(|part| matches!(part, "" | "..")) => {
                    refuse("it holds the checkout itself")
                }
                path if !repo.top().join(&path).exists() => refuse("it does not exist"),
                path => Ok(path),
            }
        };
        self.copy.iter().map(copy).collect()
    }
}
