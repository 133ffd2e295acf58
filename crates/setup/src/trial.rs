//! Reads hooks back from the settings, and runs one as its host would.

use camino::Utf8Path;
use loopgate_core::text;
use loopgate_process::{Command, Environment, Stop};

use crate::settings::{Entry, Settings};
use crate::{Hook, Kit, Means, Result, SetupError, Site, disk};

/// A write to show to a hook. Nothing is written.
#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    /// The agent's working folder.
    pub folder: &'a Utf8Path,
    /// The file, as a relative path that needs no quotes in a shell.
    pub file: &'a str,
    /// How the agent would write it.
    pub means: Means,
    /// Changes to the hook's environment.
    pub environment: &'a Environment,
}

/// What the host would do with a write, or with an agent that wants to stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It stops it.
    Refused,
    /// It goes on, since the hook has no objection.
    Through,
    /// It goes on unchecked, for this reason.
    Unchecked(String),
}

impl Site {
    /// The kit's hooks for which the host has an event, each with whether the settings hold it.
    pub fn hooks<'a>(&self, kit: &Kit<'a>) -> Result<Vec<(Hook<'a>, bool)>> {
        let known = kit.hooks.iter().filter(|hook| self.layout.event(hook.moment).is_some());
        known.map(|hook| Ok((*hook, !self.entries(hook)?.is_empty()))).collect()
    }

    /// Runs the installed form of `hook` on the host's own payload for a write.
    pub fn try_write(&self, hook: &Hook, trial: &Trial) -> Result<Answer> {
        let call = self.layout.rehearse(trial.means, trial.folder.as_str(), trial.file);
        let guards =
            |entry: &Entry| !entry.is_async && self.layout.selects(&entry.matcher, call.tool);
        let Some(Entry { command, .. }) = self.entries(hook)?.into_iter().find(guards) else {
            let (command, tool, path) = (hook.command, call.tool, self.settings());
            return Ok(Answer::Unchecked(format!("{path} does not run `{command}` before {tool}")));
        };
        self.ask(
            &Hook { command: &command, ..*hook },
            call.payload,
            trial.folder,
            trial.environment,
        )
    }

    /// Runs the installed form of a hook whose event is about no tool.
    pub fn try_event(
        &self,
        hook: &Hook,
        folder: &Utf8Path,
        environment: &Environment,
    ) -> Result<Answer> {
        let Some(Entry { command, .. }) = self.entries(hook)?.pop() else {
            return Ok(Answer::Unchecked(format!("{} lacks `{}`", self.settings(), hook.command)));
        };
        let payload = self.layout.announce(hook.moment, folder.as_str());
        self.ask(&Hook { command: &command, ..*hook }, payload, folder, environment)
    }

    fn ask(
        &self,
        hook: &Hook,
        payload: String,
        folder: &Utf8Path,
        environment: &Environment,
    ) -> Result<Answer> {
        let command = hook.command;
        let finished = Command::shell(command, folder)
            .environment(environment)
            .input(payload)
            .timeout(hook.timeout)
            .run(&Stop::default(), &mut ())?;
        let (stdout, stderr) = (finished.stdout.text(), finished.stderr.text());
        Ok(if self.layout.is_refusal(finished.exit_code, &stdout, &stderr) {
            Answer::Refused
        } else if finished.succeeded() {
            Answer::Through
        } else {
            let (ending, said) = (finished.ending(), text::first_line(&stderr));
            Answer::Unchecked(format!("`{command}` failed ({ending}) {said}").trim_end().to_owned())
        })
    }

    fn entries(&self, hook: &Hook) -> Result<Vec<Entry>> {
        let Some(event) = self.layout.event(hook.moment) else { return Ok(Vec::new()) };
        let path = self.settings();
        let mut entries = Settings::parse(&disk::read(&path)?.unwrap_or_default(), &self.layout)
            .and_then(|settings| settings.entries(event))
            .map_err(SetupError::unreadable(&path))?;
        entries.retain(|entry| entry.runs(hook.command));
        Ok(entries)
    }
}
