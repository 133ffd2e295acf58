//! The board and the lists of tasks, worked out from a survey.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use loopgate_core::Timestamp;
use loopgate_queue::{Folder, Queue};
use serde::Serialize;

use crate::task::TaskSummary;
use crate::{Board, Day, Filter, QueueRow, Shown, Spend, State, Survey, TaskRow, Totals};

const MOST_ROWS: usize = 200;
const RECENT: usize = 20;
const DAYS: i64 = 30;
const DAY_MS: i64 = 86_400_000;

/// Which tasks to list.
#[derive(Clone, Debug, Default)]
pub struct TaskQuery {
    /// Searches their titles, ids and queues.
    pub filter: Filter,
    /// Only this queue's, unless it is empty.
    pub queue: String,
    /// How many to pass over.
    pub offset: usize,
    /// How many to give: 50 unless said, and at most 200.
    pub limit: Option<usize>,
}

#[derive(Serialize)]
struct TaskPage {
    total: usize,
    tasks: Vec<TaskRow>,
}

/// A task with its state on the board.
#[derive(Clone, Copy)]
pub(crate) struct Listed<'a> {
    pub(crate) queue: &'a Queue,
    pub(crate) task: &'a TaskSummary,
    state: State,
}

impl Listed<'_> {
    pub(crate) fn row(&self) -> TaskRow {
        self.task.row(self.queue, self.state)
    }
}

impl Totals {
    /// A canceled task has no outcome, but may have cost something.
    fn count(&mut self, Listed { task, state, .. }: Listed<'_>) {
        self.verified += usize::from(task.verified);
        self.completed += usize::from(state == State::Completed);
        self.failed += usize::from(state == State::Failed && task.folder != Folder::Canceled);
        self.spend += task.spend;
    }
}

/// The `count` newest, without sorting the rest.
pub(crate) fn newest<'a>(mut tasks: Vec<Listed<'a>>, count: usize) -> Vec<Listed<'a>> {
    let order = |it: &Listed<'a>| Reverse((it.task.updated_at, &it.task.id, it.queue.name()));
    if count < tasks.len() {
        tasks.select_nth_unstable_by_key(count, order);
        tasks.truncate(count);
    }
    tasks.sort_unstable_by_key(order);
    tasks
}

impl Survey<'_> {
    /// The [`Board`].
    pub fn board(&self) -> Shown {
        self.redactor.show(&self.plain_board()).clipped()
    }

    /// One page of tasks, newest first, and how many there are.
    pub fn tasks(&self, query: &TaskQuery) -> Shown {
        let words = query.filter.query.to_lowercase();
        let has = |text: &str| text.to_lowercase().contains(&words);
        let is_wanted = |it: &Listed<'_>| {
            let (queue, task) = (it.queue.name().as_str(), it.task);
            let mentions = |text: &str| has(text) && has(&self.redactor.text(text));
            query.filter.admits(it.state)
                && (query.queue.is_empty() || query.queue == queue)
                && (words.is_empty()
                    || [&task.title, task.id.as_str(), queue].into_iter().any(mentions))
        };
        let wanted: Vec<_> = self.listed().filter(is_wanted).collect();
        let (total, limit) = (wanted.len(), query.limit.unwrap_or(50).min(MOST_ROWS));
        let page = newest(wanted, query.offset.saturating_add(limit));
        let tasks = page.iter().skip(query.offset).map(Listed::row).collect();
        self.redactor.show(&TaskPage { total, tasks }).clipped()
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = Listed<'_>> {
        self.queues.iter().flat_map(|survey| {
            let tasks = survey.tasks.iter();
            tasks.map(|&(task, filed)| Listed {
                queue: &survey.queue,
                task,
                state: task.board_state(filed),
            })
        })
    }

    pub(crate) fn find_task(&self, queue: &str, id: &str) -> Option<Listed<'_>> {
        self.listed().find(|it| it.task.id.as_str() == id && it.queue.name().as_str() == queue)
    }

    pub(crate) fn plain_board(&self) -> Board {
        let day_of = |at: Timestamp| at.as_millis().div_euclid(DAY_MS);
        let first = day_of(self.now) - (DAYS - 1);
        let day = |number| Day {
            day: Timestamp::from_millis(number * DAY_MS).day(),
            totals: Totals::default(),
        };
        let mut days: Vec<_> = (first..first + DAYS).map(day).collect();
        let mut totals = Totals::default();
        for it in self.listed() {
            totals.count(it);
            let place = it.task.updated_at.and_then(|at| usize::try_from(day_of(at) - first).ok());
            if let Some(day) = place.and_then(|place| days.get_mut(place)) {
                day.totals.count(it);
            }
        }
        let queues = self.queues.iter().map(|survey| {
            let (mut counts, mut spend) = (BTreeMap::new(), Spend::default());
            for &(task, filed) in &survey.tasks {
                spend += task.spend;
                if task.folder != Folder::Canceled {
                    *counts.entry(task.board_state(filed)).or_default() += 1;
                }
            }
            let next_tick_at = survey.scheduler.as_ref().and_then(|state| state.next_run_at);
            QueueRow { id: survey.queue.name().to_string(), counts, spend, next_tick_at }
        });
        let warnings =
            self.warnings.iter().take(MOST_ROWS).map(|warning| match &warning.artifact {
                Some(file) if !warning.message.contains(file) => {
                    format!("{file}: {}", warning.message)
                }
                _ => warning.message.clone(),
            });
        Board {
            generated_at: self.now,
            root: self.workspace.root().to_string(),
            needs_you: self.needs.iter().take(MOST_ROWS).cloned().collect(),
            needs_you_total: self.needs.len(),
            running: self.running.iter().take(MOST_ROWS).cloned().collect(),
            queues: queues.collect(),
            days,
            totals,
            recent: newest(self.listed().collect(), RECENT).iter().map(Listed::row).collect(),
            goals: self.goals.clone(),
            runs: self.runs.clone(),
            warnings: warnings.collect(),
        }
    }
}
