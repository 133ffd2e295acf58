use loopgate_contract::{SuiteOptions, release};
use loopgate_core::{Digest, RelPath, TaskId, Timestamp};
use loopgate_plane::{Audit, Checkout, Plane, Turn};
use loopgate_process::Stop;
use loopgate_stage::Staged;
use loopgate_store::Transaction;

use crate::event::Event;
use crate::ledger::{self, Ledger};
use crate::{Refusal, Result, Run};

/// What the environment may change about the engine.
#[derive(Default)]
pub struct Options {
    /// How tests are run.
    pub suite: SuiteOptions,
    /// Whether branches and worktrees are left for the user to merge and remove.
    pub leaves_merging: bool,
    /// Ends a test run.
    pub stop: Stop,
}

/// The engine of one project.
pub struct Loop {
    pub(crate) plane: Plane,
    pub(crate) options: Options,
}

impl Loop {
    /// The engine of `plane`.
    pub fn new(plane: Plane, options: Options) -> Self {
        Self { plane, options }
    }

    /// The live run, if there is one.
    pub fn run(&self) -> Result<Option<Run>> {
        ledger::read(&self.plane)
    }

    pub(crate) fn live_run(&self) -> Result<Run> {
        match self.run()? {
            Some(run) => Ok(run),
            None if Staged::read(&self.plane, |_, staged| Ok(staged.is_some()))? => {
                Err(Refusal::new(
                    "no stage in the foreground holds a run; choose one from `tp track list` with \
                 `tp stage foreground STAGE`, or start one with `tp loop init GOAL`",
                )
                .into())
            }
            None => Err(no_run().into()),
        }
    }

    /// Changes the run under the lock. If `change` fails, nothing is written.
    pub(crate) fn update<T>(
        &self,
        change: impl FnOnce(&mut Transaction, &mut Run) -> Result<T>,
    ) -> Result<(Run, T)> {
        self.update_in(self.plane.turn()?, change)
    }

    /// Like [`Self::update`], at the end of a turn that was taken earlier.
    pub(crate) fn update_in<T>(
        &self,
        turn: Turn<'_>,
        change: impl FnOnce(&mut Transaction, &mut Run) -> Result<T>,
    ) -> Result<(Run, T)> {
        let mut transaction = turn.begin()?;
        let ledger = Ledger::open(&transaction, &self.plane)?;
        let mut run = ledger.load(&transaction)?.ok_or_else(no_run)?;
        let transitions = run.transitions;
        let answer = change(&mut transaction, &mut run)?;
        if run.transitions != transitions {
            run.moved_at = Some(transaction.now().into());
        }
        ledger.save(&mut transaction, &run)?;
        transaction.commit()?;
        drop(turn);
        Ok((run, answer))
    }

    /// Takes the turn if the run passes `check`. It then stays as it is until [`Self::update_in`].
    ///
    /// A merge cannot be taken back, so it is made between the two.
    pub(crate) fn turn_if(&self, check: impl FnOnce(&Run) -> Result<()>) -> Result<Turn<'_>> {
        let turn = self.plane.turn()?;
        let transaction = turn.begin()?;
        let run =
            Ledger::open(&transaction, &self.plane)?.load(&transaction)?.ok_or_else(no_run)?;
        drop(transaction);
        check(&run).map(|()| turn)
    }

    /// Takes the turn if the run stands as it was `seen`.
    pub(crate) fn turn_from(&self, seen: &Run) -> Result<Turn<'_>> {
        self.turn_if(|run| require_unmoved(seen, run))
    }

    /// Like [`Self::update`], for a change that rests on what was found while the run was `seen`.
    pub(crate) fn update_from<T>(
        &self,
        seen: &Run,
        change: impl FnOnce(&mut Transaction, &mut Run) -> Result<T>,
    ) -> Result<(Run, T)> {
        self.update(|transaction, run| {
            require_unmoved(seen, run)?;
            change(transaction, run)
        })
    }

    /// Traces something that changes no state.
    pub(crate) fn trace(&self, event: &Event) -> Result<()> {
        let mut transaction = self.plane.begin()?;
        transaction.audit(event);
        Ok(transaction.commit()?)
    }

    /// The task that a command names, or else the one in whose worktree it was run.
    pub(crate) fn named<'a>(&'a self, task: Option<&'a str>) -> Option<&'a str> {
        task.or(self.plane.checkout().task().map(|task| task.as_str()))
    }

    /// Ends every contract that `run` has activated.
    pub(crate) fn release_all(&self, transaction: &mut Transaction, run: &Run) -> Result<()> {
        let claimed = run.tasks().iter().filter(|task| task.workspace.is_some());
        for checkout in claimed.map(|task| Checkout::of_task(task.id.clone())) {
            release(transaction, &checkout)?;
        }
        Ok(release(transaction, &Checkout::default()).map(drop)?)
    }

    /// Keeps a copy of each of these files of a checkout with the run's artifacts.
    ///
    /// The copies are named by their content, so a later one never replaces an earlier.
    pub(crate) fn keep_copies(
        &self,
        transaction: &mut Transaction,
        run: &Run,
        checkout: &Checkout,
        files: &[&str],
    ) -> Result<()> {
        let named = TaskId::new(Timestamp::default(), &run.goal);
        let slug = named.as_str().split_once('_').map_or("run", |(_, slug)| slug);
        let folder = self.plane.project()?.join("artifacts").join(format!("run-{slug}"));
        for file in files.iter().map(|file| checkout.path().join(file)) {
            let Some(bytes) = transaction.bytes(&file)? else { continue };
            let copy: RelPath =
                folder.join(format!("{}-{}", Digest::of(&bytes).short(), file.file_name()));
            if !transaction.exists(&copy)? {
                transaction.put_bytes(copy, bytes);
            }
        }
        Ok(())
    }
}

fn no_run() -> Refusal {
    Refusal::new("no run has begun here; start one with `tp loop init GOAL`")
}

fn require_unmoved(seen: &Run, run: &Run) -> Result<()> {
    if seen.stands_as(run) { Ok(()) } else { Err(moved_on(run).into()) }
}

pub(crate) fn moved_on(run: &Run) -> Refusal {
    run.refuse("another command moved the run meanwhile; see `tp loop next`")
}
