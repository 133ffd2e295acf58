//! The loop's state in a migrated project: an artifact of the foreground stage.

use loopgate_core::{Name, RelPath, sha256};
use loopgate_plane::{Checkout, Plane};
use loopgate_store::{Transaction, View};
use serde::{Deserialize, Serialize};

use crate::artifact::LOOP_STATE;
use crate::book::Book;
use crate::error::{Result, StageError, refused, unverified};
use crate::handoff::Handoff;
use crate::seal::digest;
use crate::stage::{Outcome, Stage, Terminal};
use crate::standing::Standing;
use crate::{Receipt, Reference, verify};

const ACTOR: &str = "tp loop";

/// Where the live loop may lie before a migration. The first that exists counts.
pub fn live_places(plane: &Plane) -> loopgate_store::Result<[RelPath; 3]> {
    let older = RelPath::default().join("knowledge/state");
    let folders = [plane.state()?, older, Checkout::default().runtime()];
    Ok(folders.map(|folder| folder.json("loop")))
}

/// Lies in the project's store, so that the loss of the run's folder is noticed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Switch {
    pub(crate) run_id: Name,
    pub(crate) operation_id: String,
    pub(crate) receipt_fingerprint: String,
}

impl Switch {
    pub(crate) fn path(plane: &Plane) -> Result<RelPath> {
        Ok(plane.project()?.json("stage-authority"))
    }
}

/// The run that a migration of this project makes.
pub(crate) fn own_run(plane: &Plane) -> Result<Name> {
    format!("run-{}", &sha256(plane.project()?.file_name())[..24]).parse().map_err(refused)
}

/// The run of that id, or without one the project's migrated run.
pub(crate) fn open_run(view: &View, plane: &Plane, id: Option<&Name>) -> Result<Option<Book>> {
    let own = Staged::open(view, plane)?.map(|staged| staged.book);
    let Some(id) = id.filter(|id| own.as_ref().is_none_or(|own| own.manifest.run_id != **id))
    else {
        return Ok(own);
    };
    let book = Book::open(view, plane, id)?;
    book.iter().try_for_each(verify::index)?;
    Ok(book)
}

pub(crate) fn no_such_run(id: Option<&Name>) -> StageError {
    match id {
        Some(id) => refused(format!("there is no run {id}; `tp stage start` begins one")),
        None => refused("this project has no stages; give a run_id, or run `tp stage migrate`"),
    }
}

/// Reads without the lock. A commit that begins meanwhile looks like damage, so it looks again.
pub(crate) fn settled<T>(plane: &Plane, read: impl Fn(&View) -> Result<T>) -> Result<T> {
    for _ in 0..3 {
        match read(&plane.view()?) {
            Err(StageError::Unverified(_)) => {}
            found => return found,
        }
    }
    read(&plane.view()?)
}

/// A stage, in the shape of a track.
pub struct Listed {
    /// Its id.
    pub id: Name,
    /// The goal of the loop that it holds.
    pub goal: Option<String>,
    /// The requirement that it serves.
    pub requirement_id: Option<String>,
    /// How it ended, if it has.
    pub outcome: Option<Outcome>,
}

/// The stages of a project whose migration receipt verifies.
pub struct Staged {
    pub(crate) book: Book,
    pub(crate) receipt: Receipt,
}

impl Staged {
    /// `None` only if the project has never been migrated.
    pub fn open(view: &View, plane: &Plane) -> Result<Option<Self>> {
        let path = Switch::path(plane)?;
        let Some(switch) = view.get::<Switch>(&path).map_err(unverified)? else {
            if view.exists(&Book::new(plane, own_run(plane)?).manifest_path())? {
                return Err(unverified(format!("{path} is missing")));
            }
            return Ok(None);
        };
        let manifest = Book::new(plane, switch.run_id.clone()).manifest_path();
        let book = Book::open(view, plane, &switch.run_id)?;
        let book = book.ok_or_else(|| unverified(format!("{manifest} is missing")))?;
        let receipt = book.manifest.stage_operations.get(&switch.operation_id).cloned();
        let receipt = receipt.filter(|receipt| digest(receipt) == switch.receipt_fingerprint);
        let changed =
            || unverified(format!("the receipt in {manifest} is not the one that {path} names"));
        let staged = Self { receipt: receipt.ok_or_else(changed)?, book };
        verify::quickly(view, &staged)?;
        Ok(Some(staged))
    }

    /// Like [`Self::open`], for a reader that holds no lock.
    pub fn read<T>(plane: &Plane, read: impl Fn(&View, Option<Self>) -> Result<T>) -> Result<T> {
        settled(plane, |view| read(view, Self::open(view, plane)?))
    }

    /// The stage that was chosen to be worked on.
    pub fn foreground(&self) -> Option<&Name> {
        self.book.manifest.foreground()
    }

    /// Every stage, by id.
    pub fn list(&self, view: &View) -> Result<Vec<Listed>> {
        let listed = |id: &Name| {
            let stage = self.book.stage(view, id)?;
            let state = stage.loop_state().map(|state| self.book.shelf.read(view, state));
            Ok(Listed {
                id: id.clone(),
                goal: state
                    .transpose()?
                    .and_then(|state| Standing::read(&state).ok()?.text("goal")),
                requirement_id: stage.requirement.id,
                outcome: stage.outcome,
            })
        };
        self.book.manifest.stage_heads.keys().map(listed).collect()
    }

    /// The stage with the live run: the foreground, or the one in which the loop itself ended it.
    fn holder(&self, view: &View) -> Result<Option<Stage>> {
        let receipts = self.book.manifest.receipts();
        let ended = || {
            let mut effects = receipts.iter().rev().map(|receipt| &receipt.result);
            let last = effects.find(|effect| {
                effect.final_stage_id.is_some()
                    || effect.active_stage_projection.foreground_stage_id.is_some()
            });
            last?.final_stage_id.as_ref()
        };
        let stage = self.foreground().or_else(ended).map(|id| self.book.stage(view, id));
        Ok(stage.transpose()?.filter(|stage| stage.loop_state().is_some()))
    }

    /// The file that holds the live run, with its content verified.
    pub fn state(&self, view: &View) -> Result<Option<RelPath>> {
        let holder = self.holder(view)?;
        let Some(state) = holder.as_ref().and_then(Stage::loop_state) else { return Ok(None) };
        self.book.shelf.read(view, state)?;
        self.book.shelf.path(state).map(Some)
    }

    /// Records the live run's next state. A change of kind ends the stage and starts a successor.
    pub fn save(
        mut self,
        transaction: &mut Transaction,
        plane: &Plane,
        content: Vec<u8>,
    ) -> Result<()> {
        let mut stage = self.holder(transaction)?.ok_or_else(|| refused("no stage holds a run"))?;
        let standing = Standing::read(&content).map_err(refused)?;
        let state = self.book.shelf.keep(LOOP_STATE, content)?;
        if stage.loop_state() == Some(&state) {
            return Ok(());
        }
        if stage.outcome.is_none() {
            stage = stage.with_state(state.clone());
            self.book.advance(&stage)?;
            if standing.kind().is_ok_and(|kind| kind != stage.stage_kind) {
                stage = self.end(transaction, stage, &standing)?;
            }
        }
        if stage.outcome.is_some() {
            stage = self.begin(transaction, &standing, &state, &[stage])?;
        }
        if ["done", "failed"].contains(&standing.step().as_str()) {
            self.book.effect.final_stage_id =
                Some(self.end(transaction, stage, &standing)?.stage_id);
        }
        self.commit(transaction, plane, "loop_transition", &state)
    }

    /// Begins a run in a stage of its own, and discards that of a run which it replaces.
    pub fn restart(
        mut self,
        transaction: &mut Transaction,
        plane: &Plane,
        content: Vec<u8>,
    ) -> Result<()> {
        if let Some(stage) = self.holder(transaction)?.filter(|stage| stage.outcome.is_none()) {
            let terminal = Terminal {
                actor: ACTOR.to_owned(),
                terminalized_at: transaction.now().to_string(),
                reason_code: Some("replaced".to_owned()),
                reason: Some("another run was begun with --force".to_owned()),
                ..Terminal::default()
            };
            self.book.advance(&stage.ended(Outcome::Discarded, terminal)?)?;
        }
        let standing = Standing::read(&content).map_err(refused)?;
        let state = self.book.shelf.keep(LOOP_STATE, content)?;
        self.begin(transaction, &standing, &state, &[])?;
        self.commit(transaction, plane, "loop_init", &state)
    }

    fn end(
        &mut self,
        transaction: &Transaction,
        stage: Stage,
        standing: &Standing,
    ) -> Result<Stage> {
        let (outcome, terminal) = standing.ending(&stage.stage_kind, &stage.deliverables);
        let terminal = Terminal {
            actor: ACTOR.to_owned(),
            terminalized_at: transaction.now().to_string(),
            completion_evidence: stage.loop_state().into_iter().cloned().collect(),
            ..terminal
        };
        let stage = stage.ended(outcome, terminal)?;
        self.book.advance(&stage).map(|()| stage)
    }

    fn begin(
        &mut self,
        transaction: &Transaction,
        standing: &Standing,
        state: &Reference,
        after: &[Stage],
    ) -> Result<Stage> {
        // An aborted run has no kind, and only its retro is left to do.
        let kind = standing.kind().unwrap_or("retro");
        let mut charter =
            standing.charter(kind, state.clone(), ACTOR, transaction.now().to_string());
        charter.predecessors.extend(after.iter().map(|stage| stage.stage_id.clone()));
        let input = Handoff::default().input(&charter, after);
        let manifest = &self.book.manifest;
        let free = (manifest.revision + 1..)
            .filter_map(|number| format!("loop-{number:05}-{kind}").parse().ok())
            .find(|id| !manifest.stage_heads.contains_key(id));
        let id = free.ok_or_else(|| refused("no stage id is free"))?;
        let stage = self.book.begin(transaction, id, charter, &input, None)?;
        self.book.dispatch(transaction, &stage, None)?;
        self.book.choose(&stage);
        Ok(stage)
    }

    fn commit(
        mut self,
        transaction: &mut Transaction,
        plane: &Plane,
        operation: &str,
        state: &Reference,
    ) -> Result<()> {
        let id = format!("tp:{}", self.book.manifest.revision + 1);
        let receipt = self.book.conclude(operation, id, state.digest.clone());
        self.book.write(transaction, plane, &receipt)
    }
}
