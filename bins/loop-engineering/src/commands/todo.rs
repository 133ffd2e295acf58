//! These commands are for agents and scripts, so they print JSON with or without `--json`.

use loopgate_cli::{Failure, Output};
use loopgate_core::lease::Fence;
use loopgate_core::text::counted;
use loopgate_core::{InvalidTimestamp, Period, Timestamp};
use loopgate_todo::{Facts, Holder, Id, Refusal, Release, State, TodoError, Todos, read_draft};
use serde::Serialize;

use crate::Context;
use crate::failure::{Explained, Result};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Register an agent that may claim todos, or change what it may do
    AgentRegister {
        /// The agent: a JSON object, or a file that holds one
        #[arg(long, value_name = "JSON|FILE")]
        agent_json: String,
    },
    /// Add a todo for registered agents to claim
    TodoCreate {
        /// The todo: a JSON object, or a file that holds one
        #[arg(long, value_name = "JSON|FILE")]
        todo_json: String,
    },
    /// List the todos, in the order in which they are handed out
    TodoList {
        /// Only those that are runnable, blocked, claimed, handoff_pending or completed
        #[arg(long)]
        state: Option<State>,
    },
    /// Show one todo, or null with exit code 1
    TodoInspect {
        /// The todo
        #[arg(long, value_name = "ID")]
        todo_id: Id,
    },
    /// Take the first todo that an agent may do
    TodoClaim {
        /// The agent
        #[arg(long, value_name = "ID")]
        agent_id: Id,
        /// Ask only for this todo
        #[arg(long, value_name = "ID")]
        todo_id: Option<Id>,
        #[command(flatten)]
        term: Term,
    },
    /// Extend the lease on a todo
    TodoRenew {
        #[command(flatten)]
        held: Held,
        #[command(flatten)]
        term: Term,
    },
    /// Complete a todo, or free it for others
    TodoRelease {
        #[command(flatten)]
        held: Held,
        /// The todo is done
        #[arg(long)]
        completed: bool,
        /// Add this to its evidence
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: Option<String>,
        /// Why, for its history
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Offer a todo to another agent
    TodoHandoff {
        #[command(flatten)]
        held: Held,
        /// The other agent
        #[arg(long, value_name = "ID")]
        target_agent_id: Id,
        /// An id for the hand-off [default: handoff:TODO:NEXT_TOKEN]
        #[arg(long, value_name = "ID")]
        handoff_id: Option<Id>,
    },
    /// Take a todo that was offered
    TodoAccept {
        #[command(flatten)]
        offer: Offer,
        #[command(flatten)]
        term: Term,
    },
    /// Decline a todo that was offered
    TodoReject {
        #[command(flatten)]
        offer: Offer,
        /// Why, for the record
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Free the todos whose leases have expired
    TodoRecover {
        /// Act as at this time: milliseconds since 1970, or RFC 3339
        #[arg(long, value_name = "TIME", value_parser = instant)]
        now: Option<Timestamp>,
    },
    /// Make a todo of each open task in every queue
    TodoImportLegacy,
}

#[derive(clap::Args)]
pub(crate) struct Term {
    /// How long the lease lasts
    #[arg(long, value_name = "TIME", default_value = "60s")]
    lease_ms: Period,
}

#[derive(clap::Args)]
pub(crate) struct Held {
    /// The todo
    #[arg(long, value_name = "ID")]
    todo_id: Id,
    /// The agent that holds it
    #[arg(long, value_name = "ID")]
    agent_id: Id,
    /// The token of its claim
    #[arg(long, value_name = "N")]
    fencing_token: u64,
}

impl From<Held> for Holder {
    fn from(held: Held) -> Self {
        Self { todo: held.todo_id, agent: held.agent_id, token: Fence(held.fencing_token) }
    }
}

#[derive(clap::Args)]
pub(crate) struct Offer {
    /// The hand-off
    #[arg(long, value_name = "ID")]
    handoff_id: Id,
    /// The agent to whom it is addressed
    #[arg(long, value_name = "ID")]
    agent_id: Id,
}

fn instant(text: &str) -> std::result::Result<Timestamp, InvalidTimestamp> {
    text.parse().map(Timestamp::from_millis).or_else(|_| text.parse())
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let workspace = &context.workspace;
        let todos = Todos::new(workspace.store().clone()).in_folder(workspace.root());
        match self {
            Self::AgentRegister { agent_json } => print(&todos.register(read_draft(&agent_json)?)?),
            Self::TodoCreate { todo_json } => print(&todos.create(read_draft(&todo_json)?)?),
            Self::TodoList { state } => {
                let board = todos.read()?;
                let mut listed = board.todos();
                listed.retain(|todo| state.is_none_or(|state| todo.standing.state() == state));
                print(&listed)
            }
            Self::TodoInspect { todo_id } => {
                let board = todos.read()?;
                let todo = board.todo(&todo_id);
                print(&todo).map(|_| todo.is_none().into())
            }
            Self::TodoClaim { agent_id, todo_id, term } => {
                print(&todos.change(|board, facts| {
                    board.claim(&agent_id, todo_id.as_ref(), term.lease_ms.get(), facts)
                })?)
            }
            Self::TodoRenew { held, term } => print(&todos.change(|board, facts| {
                board.renew(&held.into(), term.lease_ms.get(), facts.now)
            })?),
            Self::TodoRelease { held, completed, evidence, reason } => {
                let how = Release { completed, evidence, reason };
                print(&todos.change(|board, facts| board.release(&held.into(), &how, facts.now))?)
            }
            Self::TodoHandoff { held, target_agent_id, handoff_id } => {
                print(&todos.change(|board, facts| {
                    board.hand_off(&held.into(), &target_agent_id, handoff_id, facts)
                })?)
            }
            Self::TodoAccept { offer, term } => print(&todos.change(|board, facts| {
                board.accept(&offer.handoff_id, &offer.agent_id, term.lease_ms.get(), facts)
            })?),
            Self::TodoReject { offer, reason } => print(&todos.change(|board, facts| {
                board.reject(&offer.handoff_id, &offer.agent_id, reason.as_deref(), facts)
            })?),
            Self::TodoRecover { now } => print(&todos.change(|board, facts| {
                Ok(board.recover(Facts { now: now.unwrap_or(facts.now), ..facts }))
            })?),
            Self::TodoImportLegacy => import(&todos),
        }
    }
}

fn import(todos: &Todos) -> Result<u8> {
    let report = todos.import_tasks()?;
    print(&report)?;
    if report.skipped.is_empty() {
        return Ok(0);
    }
    let files = counted(report.skipped.len(), "task file");
    Err(Failure::new(format!("{files} could not be imported"))
        .hint("Correct each file under `skipped`, and import again.")
        .into())
}

fn print(answer: &impl Serialize) -> Result<u8> {
    Output::answer(answer)?;
    Ok(0)
}

impl From<TodoError> for Explained {
    fn from(error: TodoError) -> Self {
        let failure = Failure::new(&error);
        let hint = match error {
            TodoError::Refused(Refusal::NoAgent(_)) => "Register it with `agent-register`.",
            TodoError::Refused(Refusal::NoTodo(_)) => "`todo-list` shows the todos that there are.",
            TodoError::Refused(Refusal::Expired { .. }) => {
                "Run `todo-recover`, and claim it again. `todo-renew` keeps a lease alive."
            }
            TodoError::Refused(Refusal::NotClaimed { state: State::HandoffPending, .. }) => {
                "Its target must first run `todo-accept` or `todo-reject`."
            }
            TodoError::Refused(Refusal::HandoffExists(_)) => "Choose another --handoff-id.",
            TodoError::TooLarge { .. } => "Keep large material in a file, and give only its path.",
            TodoError::Full { .. } => {
                "Move closed hand-offs, and completed todos that no other depends on, out of that file."
            }
            _ => return failure.into(),
        };
        failure.hint(hint).into()
    }
}
