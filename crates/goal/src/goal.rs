use std::cell::OnceCell;

use loopgate_change::{Change, Desk, Error, Result, refuse};
use loopgate_core::lease::{Owner, Processes};
use loopgate_core::{Millis, Timestamp};
use loopgate_harness::Config;
use loopgate_papers::quote;
use loopgate_process::System;

use crate::ahead::Ahead;
use crate::graph::GraphOnFile;
use crate::proofs::{GitAnswer, GitFacts};
use crate::reviews::CurrentReviews;
use crate::work::Session;
use crate::{LoopState, files};

/// OSpec itself takes over a lock file that has not been touched for this long.
const FOREIGN_LOCK_TERM: Millis = Millis::seconds(125);

/// One goal, open in a transaction. Nothing changes until [`Self::commit`].
pub struct Goal {
    pub(crate) desk: Desk,
    pub(crate) git: OnceCell<Option<GitFacts>>,
    pub(crate) git_ahead: Ahead<GitAnswer>,
    pub(crate) session: OnceCell<Session>,
    pub(crate) session_ahead: Ahead<Option<Session>>,
    pub(crate) current_reviews: OnceCell<CurrentReviews>,
    pub(crate) graph: OnceCell<Option<GraphOnFile>>,
}

/// Reads once, unless the reading fails.
pub(crate) fn cached<T>(cell: &OnceCell<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => read().map(|value| cell.get_or_init(|| value)),
    }
}

impl Goal {
    /// Opens it for writing, and waits for any other writer.
    pub fn open(change: &Change) -> Result<Self> {
        let goal = Self::on(change.open()?)?;
        goal.respect_foreign_lock()?;
        Ok(goal)
    }

    /// Opens it for a dry run, which takes no lock and writes nothing.
    pub fn rehearse(change: &Change) -> Result<Self> {
        Self::on(change.rehearse()?)
    }

    /// Runs `command` on it, and commits if that succeeds.
    pub fn update<T>(change: &Change, command: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut goal = Self::open(change)?;
        let answer = command(&mut goal)?;
        goal.commit().map(|()| answer)
    }

    /// The goal on `desk`. A classic change is refused.
    pub fn on(desk: Desk) -> Result<Self> {
        if !desk.is_goal()? {
            let name = desk.change.name();
            refuse!(
                "{name} is a classic change, which has no task graph; `ospec goal NAME` begins a goal"
            );
        }
        let (git, git_ahead, session, session_ahead, current_reviews, graph) = Default::default();
        Ok(Self { desk, git, git_ahead, session, session_ahead, current_reviews, graph })
    }

    fn respect_foreign_lock(&self) -> Result<()> {
        let Ok(Some(owner)) = self.desk.read::<Owner>(files::FOREIGN_LOCK) else { return Ok(()) };
        let touched = self.desk.transaction.modified(&self.desk.path(files::FOREIGN_LOCK)?)?;
        let touched = touched.map(Timestamp::from);
        if touched.is_some_and(|at| self.now().since(at) < FOREIGN_LOCK_TERM)
            && !System.has_ended(&owner)
        {
            refuse!(
                "process {} holds {}; try again when it has finished",
                owner.pid,
                files::FOREIGN_LOCK
            );
        }
        Ok(())
    }

    /// Makes all that was written durable, or none of it.
    pub fn commit(mut self) -> Result<()> {
        self.keep_planning_hash()?;
        self.desk.commit()
    }

    /// Its folder, with what has been written so far.
    pub fn into_desk(self) -> Desk {
        self.desk
    }

    /// The time at which it was opened.
    pub fn now(&self) -> Timestamp {
        self.desk.now()
    }

    /// The command line `ospec <words> <this goal>`.
    pub fn command(&self, words: &str) -> String {
        format!("ospec {words} {}", quote(self.desk.change.path().as_str()))
    }

    /// Gives a new goal its loop.
    pub fn start_loop(desk: &mut Desk, config: &Config) -> Result<()> {
        desk.write(files::CONFIG, config)?;
        desk.write(
            files::STATE,
            &LoopState { updated_at: Some(desk.now()), ..LoopState::default() },
        )?;
        desk.write_bytes(files::LOG, Vec::new())
    }

    /// Whether it has a loop. Goals from before there were loops are driven by hand.
    pub fn has_loop(&self) -> Result<bool> {
        self.desk.exists(files::CONFIG)
    }

    /// The loop's settings.
    pub fn config(&self) -> Result<Config> {
        let missing = || {
            Error::refused(format!(
                "this goal has no loop; `{}` gives it one",
                self.command("loop configure")
            ))
        };
        self.desk.read(files::CONFIG)?.ok_or_else(missing)
    }

    /// Replaces the loop's settings.
    pub fn save_config(&mut self, config: &Config) -> Result<()> {
        self.desk.write(files::CONFIG, config)
    }

    /// A file of the goal, as a path from the project's root.
    pub(crate) fn in_project(&self, file: &str) -> String {
        format!("{}/{file}", self.desk.change.folder)
    }
}
