//! What the page is given. `web/board.d.ts` says the same to the scripts.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use loopgate_core::Timestamp;
use loopgate_core::text::shell_word;
use loopgate_core::usage::Usd;
use serde::{Deserialize, Serialize};

loopgate_core::words! {
    /// Where a piece of work stands, in the same words for every engine.
    pub enum State {
        /// It can start.
        Runnable = "runnable",
        /// It is being worked on.
        Active = "active",
        /// It is set aside.
        Parked = "parked",
        /// It waits for a person.
        WaitingForHuman = "waiting_for_human",
        /// It waits for an outside event.
        WaitingForExternalCondition = "waiting_for_external_condition",
        /// It has waited too long.
        TimedOutOrEscalated = "timed_out_or_escalated",
        /// Nobody knows what became of it.
        ReconciliationRequired = "reconciliation_required",
        /// Something stands in its way.
        Blocked = "blocked",
        /// It is done.
        Completed = "completed",
        /// It ended without being done.
        Failed = "failed",
    }
}

/// What a row is about, which is also where its link leads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant is its name and an id")]
pub enum Subject {
    Task { queue: String, id: String },
    Queue { id: String },
    Loop { id: String },
    Todo { id: String },
    Action { id: String },
    Goal { id: String },
    Run { id: String },
    File { id: String },
}

/// What was consumed. `None` is unknown, which is not zero.
#[derive(Clone, Debug, Serialize, Deserialize, Copy, Default)]
pub struct Spend {
    /// Tokens of all kinds.
    pub tokens: Option<u64>,
    /// Their price.
    pub cost_usd: Option<Usd>,
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.tokens = self.tokens.into_iter().chain(other.tokens).reduce(u64::saturating_add);
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b);
    }
}

/// The first view. Its size does not grow with history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Board {
    /// When it was made.
    pub generated_at: Timestamp,
    /// The workspace.
    pub root: String,
    /// The oldest of what waits for a person.
    pub needs_you: Vec<Need>,
    /// How many such things there are.
    pub needs_you_total: usize,
    /// The work under way.
    pub running: Vec<Running>,
    /// The queues.
    pub queues: Vec<QueueRow>,
    /// The last 30 days (UTC), oldest first.
    pub days: Vec<Day>,
    /// All of history.
    pub totals: Totals,
    /// The newest tasks.
    pub recent: Vec<TaskRow>,
    /// OSpec goals.
    pub goals: Vec<Goal>,
    /// taskplane runs.
    pub runs: Vec<Run>,
    /// What could not be read.
    pub warnings: Vec<String>,
}

loopgate_core::words! {
    /// Why a person is needed.
    pub enum NeedKind {
        /// To let something go on.
        Gate = "gate",
        /// To answer.
        Question = "question",
        /// To find out whether an action happened.
        UnknownAction = "unknown_action",
        /// To restart something.
        Stalled = "stalled",
        /// To judge or land work.
        Review = "review",
        /// To mend a file.
        Damage = "damage",
    }
}

/// Something that waits for a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Need {
    /// Why.
    pub kind: NeedKind,
    /// What.
    pub subject: Subject,
    /// Its name.
    pub title: String,
    /// What is asked.
    pub detail: String,
    /// When it began to wait.
    pub since: Option<Timestamp>,
    /// The ways to deal with it.
    pub commands: Vec<Command>,
}

/// A command to copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// What it does.
    pub label: String,
    /// Ready for a shell, from any folder. Words in capitals are for the person to fill in.
    pub line: String,
}

impl Command {
    /// The command made of `words`, each quoted as a shell needs it.
    pub fn new(label: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let words: Vec<_> =
            words.into_iter().map(|word| shell_word(word.as_ref()).into_owned()).collect();
        Self { label: label.to_owned(), line: words.join(" ") }
    }
}

/// Work under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    /// What.
    pub subject: Subject,
    /// Its name.
    pub title: String,
    /// When it began.
    pub since: Option<Timestamp>,
    /// Who holds it.
    pub owner: Option<String>,
    /// The last thing that it did.
    pub last_event: Option<String>,
    /// When that was.
    pub last_event_at: Option<Timestamp>,
}

/// A queue in figures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueueRow {
    /// Its name.
    pub id: String,
    /// Its tasks in each state that has any.
    pub counts: BTreeMap<State, usize>,
    /// What they consumed.
    pub spend: Spend,
    /// When its scheduler is due.
    pub next_tick_at: Option<Timestamp>,
}

/// Outcomes and spend.
#[derive(Clone, Debug, Serialize, Deserialize, Default)]
pub struct Totals {
    /// The completed tasks that have a receipt, or passed checks that the engine ran.
    pub verified: usize,
    /// All completed tasks.
    pub completed: usize,
    /// The tasks that failed.
    pub failed: usize,
    /// What was consumed.
    #[serde(flatten)]
    pub spend: Spend,
}

/// One day's totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Day {
    /// As `2030-01-31`.
    pub day: String,
    /// Of the tasks that last changed on it.
    #[serde(flatten)]
    pub totals: Totals,
}

/// A task in a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRow {
    /// Its queue.
    pub queue: String,
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Where it stands.
    pub state: State,
    /// The engine's own word.
    pub status: String,
    /// Whether the engine proved it.
    pub verified: bool,
    /// How often its worker was started.
    pub rounds: u32,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
    /// What it consumed.
    #[serde(flatten)]
    pub spend: Spend,
}

/// An OSpec goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Goal {
    /// Its name.
    pub id: String,
    /// Where it stands.
    pub state: State,
    /// The engine's own word.
    pub status: String,
    /// How many steps it has taken.
    pub iteration: u64,
    /// What it consumed.
    pub tokens: Option<u64>,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
    /// Why it stopped.
    pub stop_reason: Option<String>,
    /// Which evidence the engine ran, and which is only reported.
    pub evidence: Vec<String>,
    /// At most 500 of its tasks.
    pub tasks: Vec<GoalTask>,
    /// How many it has.
    pub task_total: usize,
}

/// A task in a goal's graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoalTask {
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Where it stands.
    pub state: State,
    /// The engine's own word.
    pub status: String,
    /// The decision of its review.
    pub review: Option<String>,
    /// The tasks before it.
    pub depends_on: Vec<String>,
}

/// A taskplane run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// Its name.
    pub id: String,
    /// What it is for.
    pub goal: String,
    /// Where it stands.
    pub state: State,
    /// Its current step.
    pub step: String,
    /// When it last changed.
    pub updated_at: Option<Timestamp>,
    /// The way from start to end, in order.
    pub steps: Vec<RunStep>,
    /// Its tasks.
    pub tasks: Vec<RunTask>,
    /// What else a person should know.
    pub notices: Vec<String>,
}

loopgate_core::words! {
    /// Where a step is, seen from the current one.
    pub enum Position {
        /// Behind.
        Done = "done",
        /// Here.
        Current = "current",
        /// To come.
        Ahead = "ahead",
    }
}

/// A step of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunStep {
    /// Its id.
    pub id: String,
    /// Its name for people.
    pub label: String,
    /// Whether a person takes it.
    pub is_human: bool,
    /// Whether the run has reached it.
    pub position: Position,
}

/// A task of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunTask {
    /// Its id.
    pub id: String,
    /// Where it stands.
    pub state: State,
    /// The engine's own word.
    pub status: String,
    /// How often it was sent back.
    pub fix_cycles: u32,
    /// The tasks before it.
    pub depends_on: Vec<String>,
}

/// What one engine adds to the board.
#[derive(Clone, Debug)]
pub(crate) struct Findings<T> {
    /// Its goals or runs.
    pub(crate) found: Vec<T>,
    /// What waits for a person.
    pub(crate) needs: Vec<Need>,
    /// The work under way.
    pub(crate) running: Vec<Running>,
    /// What could not be read.
    pub(crate) warnings: Vec<String>,
}

impl<T> Default for Findings<T> {
    fn default() -> Self {
        Self { found: Vec::new(), needs: Vec::new(), running: Vec::new(), warnings: Vec::new() }
    }
}
