//! Applies each rule to the state file, in one transaction.

use camino::Utf8PathBuf;
use loopgate_action::{Actions, PathMutex, State as ActionState};
use loopgate_core::{RelPath, Timestamp, json, loops_folder, text::MAX_INPUT_BYTES};
use loopgate_store::Store;

use crate::input::require_shallow;
use crate::{Agent, Board, Effect, Facts, NewAgent, NewTodo, Refusal, Result, Todo, TodoError};

/// New work stops short of the reader's limit, so that the work which is there can be finished.
pub(crate) const ROOM_FOR_NEW_WORK: u64 = MAX_INPUT_BYTES / 4 * 3;

/// The agents, todos and hand-offs of one workspace.
#[derive(Clone)]
pub struct Todos {
    pub(crate) store: Store,
    root: Option<Utf8PathBuf>,
}

fn folder() -> RelPath {
    loops_folder().join("control-plane")
}

impl Todos {
    /// The todos that `store` holds.
    pub fn new(store: Store) -> Self {
        Self { store, root: None }
    }

    /// Also honours the lock folder of other programs that write to the workspace at `root`.
    pub fn in_folder(self, root: impl Into<Utf8PathBuf>) -> Self {
        Self { root: Some(root.into()), ..self }
    }

    /// The state as it was last written. Writes nothing.
    pub fn read(&self) -> Result<Board> {
        Ok(self.store.view(&folder())?.get(&folder().json("state"))?.unwrap_or_default())
    }

    /// Adds an agent, or replaces what a known one can and may do.
    pub fn register(&self, new: NewAgent) -> Result<Agent> {
        self.transact(ROOM_FOR_NEW_WORK, |board, now| {
            let agent = board.register(new, now)?;
            require_shallow(&agent).map(|()| agent)
        })
    }

    /// Adds a todo.
    pub fn create(&self, new: NewTodo) -> Result<Todo> {
        self.transact(ROOM_FOR_NEW_WORK, |board, now| {
            let todo = board.create(new, now)?;
            require_shallow(&todo).map(|()| todo)
        })
    }

    /// Applies `rule` while nobody else can, and answers once what it changed is durable.
    pub fn change<T>(
        &self,
        rule: impl FnOnce(&mut Board, Facts) -> Result<T, Refusal>,
    ) -> Result<T> {
        self.transact(MAX_INPUT_BYTES, |board, now| {
            Ok(rule(board, Facts { now, effect: &|key| self.effect(key, now) })?)
        })
    }

    pub(crate) fn transact<T>(
        &self,
        room: u64,
        step: impl FnOnce(&mut Board, Timestamp) -> Result<T>,
    ) -> Result<T> {
        let (folder, state) = (folder(), folder().json("state"));
        let lock = self.root.as_ref().map(|root| root.join(folder.as_str()).join("state.lock"));
        let (mut transaction, _mutex) = PathMutex::begin(&self.store, &folder, lock.as_deref())?;
        let mut board: Board = transaction.get(&state)?.unwrap_or_default();
        let answer = step(&mut board, transaction.now())?;
        let log: String =
            board.take_events().iter().map(|event| json::line(event) + "\n").collect();
        if log.is_empty() {
            return Ok(answer);
        }
        let bytes = json::render(&board);
        if bytes.len() as u64 > room {
            return Err(TodoError::Full { path: state.to_string(), mib: room >> 20 });
        }
        transaction.put_bytes(state, bytes);
        transaction.append(folder.join("audit.jsonl"), log.as_bytes());
        transaction.commit()?;
        Ok(answer)
    }

    fn effect(&self, key: &str, now: Timestamp) -> Effect {
        // What is no key was never reserved.
        let Ok(key) = key.parse() else { return Effect::Known };
        let action = match Actions::new(self.store.clone()).inspect(&key) {
            Ok(Some(action)) => action,
            Ok(None) => return Effect::Known,
            // A damaged record holds back the todos that name it, and no others.
            Err(error) => {
                tracing::warn!("{error}");
                return Effect::Unknown;
            }
        };
        match action.state {
            ActionState::Claimed if action.is_in_flight(now) => Effect::InFlight,
            ActionState::Claimed | ActionState::Unknown => Effect::Unknown,
            ActionState::Reserved | ActionState::Settled | ActionState::Released => Effect::Known,
        }
    }
}
