//! Makes commands use the worktree's code, where the user's environment points at their checkout.

use std::env::{join_paths, split_paths};
use std::path::PathBuf;

use camino::Utf8PathBuf;
use loopgate_check::Shell;
use loopgate_core::text::shell_word;
use loopgate_scope::shell;
use loopgate_store::local;
use loopgate_worktree::LOCATING_VARIABLES;

use crate::cache::Builder;
use crate::{Bench, ProofError, Result};

const PYTHON_REDIRECT: &str = include_str!("../python/sitecustomize.py");

impl Bench<'_> {
    fn python_redirect(&self) -> Utf8PathBuf {
        self.site.private.join("python/sitecustomize.py")
    }

    pub(crate) fn install_python_redirect(&self) -> Result<()> {
        let script = self.python_redirect();
        let worktree =
            self.site.worktree.canonicalize_utf8().unwrap_or_else(|_| self.site.worktree.clone());
        local::write(
            &script.with_file_name("roots"),
            format!("{}\n{worktree}\n", self.repo.top()).as_bytes(),
        )?;
        Ok(local::write(&script, PYTHON_REDIRECT.as_bytes())?)
    }

    /// The worktree's counterpart of a path in the checkout, if it has one.
    pub(crate) fn twin(&self, path: &std::path::Path) -> Option<PathBuf> {
        let inside = path
            .strip_prefix(self.repo.top())
            .ok()
            .filter(|_| !path.starts_with(&self.site.worktree))?;
        Some(self.site.worktree.as_std_path().join(inside))
    }

    /// The shell in which `builder` runs its commands.
    pub(crate) fn shell(&self, builder: Builder) -> Result<Shell> {
        let mut shell = self.context.shell.clone();
        shell.folder = self.site.worktree.join(&self.site.origin.folder).components().collect();
        local::create_folder(&shell.folder)?;
        let environment = &mut shell.environment;
        environment.set("PWD", &shell.folder);
        LOCATING_VARIABLES.into_iter().for_each(|name| environment.unset(name));
        self.slot.direct(builder, environment);
        if let Some(target) = &self.cargo_target {
            self.slot.link(builder, target)?;
        }

        let redirect = self.python_redirect();
        for name in ["PATH", "NODE_PATH", "PYTHONPATH"] {
            let first = redirect
                .parent()
                .filter(|_| self.has_python && name == "PYTHONPATH")
                .map(PathBuf::from);
            let inherited = environment.get(name).filter(|list| !list.is_empty());
            let moved = (inherited.iter().flat_map(split_paths))
                .map(|entry| self.twin(&entry).filter(|twin| twin.exists()).unwrap_or(entry));
            if let Some(list) =
                join_paths(first.into_iter().chain(moved)).ok().filter(|list| !list.is_empty())
            {
                environment.set(name, list);
            }
        }
        Ok(shell)
    }

    /// Refuses a check that switches the redirect off, if its Python does point at the checkout.
    pub(crate) fn vet_python_checks(&self) -> Result<()> {
        for check in &self.rules.checks {
            for command in shell::commands(check) {
                let Some(probe) = probe(&command, self.python_redirect().as_str()) else {
                    continue;
                };
                let ran = self.shell(Builder::Checks)?.run(&probe)?;
                let folders: Vec<_> =
                    ran.finished.stdout.text().lines().map(str::to_owned).collect();
                if ran.passed() && !folders.is_empty() {
                    return Err(ProofError::ImportsCheckout { command: check.clone(), folders });
                }
            }
        }
        Ok(())
    }
}

/// For a command that would not load the redirect: a line that asks its Python where it imports from.
fn probe(command: &shell::Command, script: &str) -> Option<String> {
    let is_python = command.program().starts_with("python");
    let options = command
        .words
        .iter()
        .skip(1)
        .take_while(|word| is_python && word.starts_with('-') && *word != "-m");
    let isolated =
        options.into_iter().any(|option| !option.starts_with("--") && option.contains(['I', 'E']));
    let own_path = command
        .assignments
        .iter()
        .find(|(name, value)| name == "PYTHONPATH" && !value.contains("PYTHONPATH"));
    if !isolated && own_path.is_none() {
        return None;
    }
    let python = command.words.first().filter(|_| is_python).map_or("python3", String::as_str);
    let path = format!("PYTHONPATH={}", own_path.map_or("", |(_, value)| value));
    let run = shlex::try_join(
        ["env", &path, python].into_iter().chain(isolated.then_some("-I")).chain([script]),
    )
    .ok()?;
    Some(format!("cd ./{} && {run}", shell_word(&command.folder)))
}
