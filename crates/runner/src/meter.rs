//! Counts what a task consumes while it runs, and stores each part of that exactly once.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use loopgate_agent::{Tokens, Usage, Usd};
use loopgate_core::{Millis, RelPath};
use loopgate_queue::{Layout, Queue, QueueTransaction, Task};
use serde::{Deserialize, Serialize};

use crate::{Budget, Result, Spend, Workspace};

/// How much of the count a crash can lose.
const STORE_INTERVAL: Duration = Duration::from_secs(1);
const MEMBER: &str = "account";

/// The member `account` of a task file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Account {
    pub(crate) usage: Spend,
    /// Kept, so that it holds for a runner that is started without it.
    budget: Budget,
    /// How often the task has waited for a limit to lift.
    pub(crate) limit_waits: u32,
    /// How long it has waited since its worker last got through.
    waited_ms: Millis,
}

impl Account {
    pub(crate) fn of(task: &Task) -> Self {
        let account = task.members.get(MEMBER);
        account
            .inspect_err(|error| tracing::warn!("in the task {}, {error}", task.id))
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}

pub(crate) struct Meter {
    /// What the tasks that this one revises have consumed.
    inherited: Spend,
    state: Mutex<State>,
}

struct State {
    account: Account,
    /// The part of the account that belongs to the present run.
    run: Spend,
    /// The part that the queue's total lacks.
    unstored: Spend,
    /// What the running worker has reported so far.
    call: Option<Usage>,
    /// The time up to which work is counted, unless the task is waiting.
    counted_to: Option<Instant>,
    stored_at: Instant,
    is_wait_unstored: bool,
}

impl State {
    fn add(&mut self, more: Spend) {
        for total in [&mut self.account.usage, &mut self.run, &mut self.unstored] {
            *total = *total + more;
        }
    }
}

fn total_path(layout: &Layout) -> RelPath {
    layout.home().json("usage")
}

impl Workspace {
    /// What all of a queue's tasks have consumed, from its first agent on.
    pub fn usage(&self, queue: &Queue) -> Result<Option<Spend>> {
        Ok(queue.view()?.get(&total_path(queue.layout()))?)
    }
}

impl Meter {
    /// For `task`, which revises `ancestors`. Limits that `budget` leaves out stay as they were.
    pub(crate) fn new(task: &Task, ancestors: &[Task], budget: Budget) -> Self {
        let earlier: Vec<_> = ancestors.iter().map(Account::of).collect();
        let mut account = Account::of(task);
        account.budget =
            earlier.iter().fold(budget.or(account.budget), |budget, older| budget.or(older.budget));
        let Spend { tokens_incomplete, cost_incomplete, .. } = account.usage;
        let now = Instant::now();
        let state = State {
            account,
            run: Spend::default(),
            // A killed runner leaves its mark only on the task.
            unstored: Spend { tokens_incomplete, cost_incomplete, ..Spend::default() },
            call: None,
            counted_to: Some(now),
            stored_at: now,
            is_wait_unstored: false,
        };
        Self {
            inherited: earlier.iter().fold(Spend::default(), |sum, older| sum + older.usage),
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(counted_to) = state.counted_to {
            let elapsed_ms = Millis::from(counted_to.elapsed());
            state.counted_to = Some(counted_to + elapsed_ms.into());
            state.add(Spend { elapsed_ms, ..Spend::default() });
        }
        state
    }

    pub(crate) fn account(&self) -> Account {
        self.state().account
    }

    /// Says which limit is reached, if any.
    pub(crate) fn exhausted(&self) -> Option<String> {
        let account = self.account();
        account.budget.reached_by(self.inherited + account.usage)
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        let account = self.account();
        account.budget.of_time().reached_by(self.inherited + account.usage).is_some()
    }

    pub(crate) fn dollars_left(&self) -> Option<Usd> {
        let account = self.account();
        Some(
            account
                .budget
                .usd?
                .saturating_sub((self.inherited + account.usage).cost_usd.unwrap_or_default()),
        )
    }

    /// Takes the running worker's total so far, and counts only what is new in it.
    pub(crate) fn report(&self, usage: Usage) {
        let mut state = self.state();
        let known = state.call.unwrap_or_default();
        let tokens = usage.tokens.filter(|_| usage.tokens != known.tokens).map(|now| {
            let before = known.tokens.unwrap_or_default();
            Tokens {
                input: now.input.saturating_sub(before.input),
                cached: now.cached.saturating_sub(before.cached),
                output: now.output.saturating_sub(before.output),
            }
        });
        let cost_usd = usage
            .cost
            .filter(|_| usage.cost != known.cost)
            .map(|now| now.saturating_sub(known.cost.unwrap_or_default()));
        let more = Spend { tokens, cost_usd, ..Spend::default() };
        let counted =
            Spend { tokens: known.tokens, cost_usd: known.cost, ..Spend::default() } + more;
        state.call = Some(Usage { tokens: counted.tokens, cost: counted.cost_usd });
        state.add(more);
    }

    /// Closes the count of a worker, whose last report `is_final` unless it was cut off.
    pub(crate) fn end_call(&self, usage: Usage, is_final: bool) {
        self.report(usage);
        let mut state = self.state();
        state.call = None;
        let (tokens_incomplete, cost_incomplete) =
            (!is_final || usage.tokens.is_none(), !is_final || usage.cost.is_none());
        state.add(Spend { tokens_incomplete, cost_incomplete, ..Spend::default() });
    }

    pub(crate) fn waited(&self) -> Millis {
        self.account().waited_ms
    }

    /// Counts `pause` as waiting, and not as work, while `wait` runs.
    pub(crate) fn waiting(&self, pause: Millis, wait: impl FnOnce()) {
        let mut state = self.state();
        state.counted_to = None;
        state.account.limit_waits += 1;
        // Counted ahead, so that restarts cannot stretch the wait for ever.
        state.account.waited_ms.0 += pause.0;
        state.is_wait_unstored = true;
        drop(state);
        wait();
        self.state().counted_to = Some(Instant::now());
    }

    pub(crate) fn stop_waiting(&self) {
        self.state().account.waited_ms = Millis(0);
    }

    /// What the present run has consumed. The next one starts from nothing.
    pub(crate) fn end_run(&self) -> Spend {
        std::mem::take(&mut self.state().run)
    }

    /// Whether there is something that a restart should know of.
    pub(crate) fn is_due(&self) -> bool {
        let state = self.state();
        let is_timed = state.account.budget.minutes.is_some() && state.unstored.elapsed_ms.0 > 0;
        let has_news = state.unstored.is_measured() || is_timed || state.is_wait_unstored;
        has_news && state.stored_at.elapsed() >= STORE_INTERVAL
    }

    /// Writes the count to the task, if that is still ours, and adds what is new to the queue's.
    pub(crate) fn store(
        &self,
        change: &mut QueueTransaction<'_>,
        layout: &Layout,
        task: Option<&mut Task>,
    ) {
        let mut state = self.state();
        if let Some(task) = task {
            let mut account = state.account;
            account.usage.tokens_incomplete |= state.call.is_some();
            account.usage.cost_incomplete |= state.call.is_some();
            task.members.set(MEMBER, &account);
        }
        let (path, more) = (total_path(layout), std::mem::take(&mut state.unstored));
        match change.documents.get::<Spend>(&path) {
            Ok(None) if !more.is_measured() => {}
            Ok(total) => change.documents.put(path, &(total.unwrap_or_default() + more)),
            Err(error) => tracing::warn!("{error}"),
        }
        (state.stored_at, state.is_wait_unstored) = (Instant::now(), false);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use loopgate_core::Name;
    use loopgate_queue::NewTask;
    use loopgate_store::{Store, files::MemoryDisk};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Each call reports its running total several times, and is stored or restarted at any point.
        #[test]
        fn nothing_is_counted_twice(
            calls in prop::collection::vec((prop::collection::vec((0..50_u64, any::<bool>()), 1..5), any::<bool>()), 1..5),
        ) {
            let queue = Queue::new(Store::on_disk(MemoryDisk::default()), Name::literal("q"), Arc::new(loopgate_process::System));
            let mut task = queue.enqueue(NewTask::new("Task", "Do it.").unwrap()).unwrap().task;
            let store = |meter: &Meter, task: &mut Task| {
                let mut change = queue.begin().unwrap();
                meter.store(&mut change, queue.layout(), Some(task));
                change.commit().unwrap();
            };
            let (mut meter, mut expected) = (Meter::new(&task, &[], Budget::default()), 0);
            for (steps, restarts) in calls {
                let mut usage = Usage::default();
                for (output, stores) in steps {
                    usage.tokens = Some(usage.tokens.unwrap_or_default() + Tokens { output, ..Tokens::default() });
                    expected += output;
                    meter.report(usage);
                    stores.then(|| store(&meter, &mut task));
                }
                meter.end_call(usage, true);
                store(&meter, &mut task);
                if restarts {
                    meter = Meter::new(&task, &[], Budget::default());
                }
            }
            let total: Spend = queue.view().unwrap().get(&total_path(queue.layout())).unwrap().unwrap();
            for spend in [total, Account::of(&task).usage] {
                prop_assert_eq!(spend.tokens.map(Tokens::total), Some(expected));
                prop_assert_eq!((spend.cost_usd, spend.tokens_incomplete), (None, false));
            }
        }
    }
}
