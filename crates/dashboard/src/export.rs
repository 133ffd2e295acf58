//! The dashboard as files, which the caller writes.

use std::collections::BTreeMap;

use loopgate_core::{json, parallel};
use serde::Serialize;

use crate::board::newest;
use crate::{Filter, Shown, Subject, Survey, page};

/// With room to spare for the punctuation between the parts.
const PAGE_BYTES: usize = 980_000;
const MOST_DETAILS: usize = 100;
/// More than this would not fit, however short they are.
const MOST_TASKS: usize = 6000;

#[derive(Serialize)]
struct Exported {
    board: Shown,
    tasks: Vec<Shown>,
    task_total: usize,
    details: BTreeMap<String, Shown>,
}

/// Takes the room for `part` out of `room`, if it fits.
fn fits(room: &mut usize, part: &impl Serialize) -> bool {
    room.checked_sub(page::embed(part).len() + 1).map(|left| *room = left).is_some()
}

impl Survey<'_> {
    /// The name and content of each file of an export.
    pub fn export(&self) -> [(&'static str, Vec<u8>); 2] {
        let (projection, page) = parallel::at_once(
            || json::render(&self.projection(&Filter::default())),
            || page::exported(&self.exported()).into_bytes(),
        );
        [("index.html", page), ("projection.json", projection)]
    }

    fn exported(&self) -> Exported {
        let mut room = PAGE_BYTES.saturating_sub(page::exported(&()).len());
        let board = self.board_within(&mut room);
        let task_total = self.listed().count();
        let latest = newest(self.listed().collect(), MOST_TASKS);

        let needy = self.needs.iter().take(2 * MOST_DETAILS).filter_map(|need| {
            let Subject::Task { queue, id } = &need.subject else { return None };
            self.find_task(queue, id)
        });
        // The details may take two thirds of what is left, and the rows have the rest.
        let for_rows = room / 3;
        room -= for_rows;
        let (mut details, mut run_names) = (BTreeMap::new(), BTreeMap::new());
        for it in needy.chain(latest.iter().copied().take(MOST_DETAILS)) {
            let key = format!("{}/{}", it.queue.name(), it.task.id);
            let key = self.redactor.text(&key).into_owned();
            if details.contains_key(&key) {
                continue;
            }
            let names = run_names.entry(it.queue.name()).or_insert_with(|| self.run_names(it));
            let detail = names.as_ref().ok().and_then(|names| self.detail(it, names).ok()?);
            details
                .extend(detail.map(|detail| (key, detail)).filter(|entry| fits(&mut room, entry)));
        }
        room += for_rows;
        let rows = latest.iter().map(|it| self.redactor.show(&it.row()).clipped());
        let tasks = rows.take_while(|row| fits(&mut room, row)).collect();
        Exported { board, tasks, task_total, details }
    }

    /// The board, with its longest lists halved until it fits.
    fn board_within(&self, room: &mut usize) -> Shown {
        let (mut board, mut most) = (self.plain_board(), 512);
        loop {
            let shown = self.redactor.show(&board).clipped();
            if fits(room, &shown) || most == 0 {
                return shown;
            }
            most /= 2;
            board.needs_you.truncate(most);
            board.running.truncate(most);
            board.warnings.truncate(most);
            board.queues.truncate(most);
            board.goals.truncate(most);
            board.runs.truncate(most);
            board.goals.iter_mut().for_each(|goal| goal.tasks.truncate(most));
            board.runs.iter_mut().for_each(|run| run.tasks.truncate(most));
        }
    }
}
