//! Compares what a queue's files say with what was acknowledged, and with what the workers saw.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::rig::Rig;
use crate::files;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: String,
    title: String,
    #[serde(default)]
    orphan_recovery_count: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    task_id: String,
    status: String,
}

pub(super) struct Records {
    done: Vec<Task>,
    /// By task id.
    completed_runs: BTreeMap<String, usize>,
    /// By title, as the workers themselves noted them.
    starts: BTreeMap<String, usize>,
}

impl Records {
    pub(super) fn read(rig: &Rig) -> Result<Self> {
        let runs: Vec<Run> = read_all(&rig.path("runtime/loops/q/runs"))?;
        let completed = runs.into_iter().filter(|run| run.status == "completed");
        Ok(Self {
            done: read_all(&rig.path("runtime/loops/q/done"))?,
            completed_runs: count(completed.map(|run| run.task_id)),
            starts: count(files::read(&rig.path("starts"))?.split_whitespace().map(str::to_owned)),
        })
    }

    pub(super) fn recoveries(&self) -> usize {
        self.done.iter().map(|task| task.orphan_recovery_count).sum()
    }

    pub(super) fn some_recovered(&self) -> Result<()> {
        ensure!(self.recoveries() > 0, "no task was recovered, so this run shows nothing");
        Ok(())
    }

    /// Each acknowledged task has an id of its own, was worked on, and is in `done/` with a run.
    pub(super) fn none_lost(&self, acknowledged: &[String]) -> Result<()> {
        let is_whole = |task: &&Task| {
            self.starts.contains_key(&task.title) && self.completed_runs.contains_key(&task.id)
        };
        let mut done = count(self.done.iter().filter(is_whole).map(|task| task.id.clone()));
        none_of(acknowledged.iter().filter(|id| done.remove(*id).is_none()))
    }

    pub(super) fn none_finished_twice(&self) -> Result<()> {
        none_of(self.completed_runs.iter().filter(|(_, runs)| **runs > 1).map(|(id, _)| id))
    }

    pub(super) fn repeats_recorded(&self) -> Result<()> {
        let is_silent = |task: &&Task| {
            self.starts.get(&task.title).is_some_and(|it| *it > 1 + task.orphan_recovery_count)
        };
        none_of(self.done.iter().filter(is_silent).map(|task| &task.id))
    }
}

fn read_all<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>> {
    let parse = |file: &Path| {
        serde_json::from_str(&files::read(file)?).with_context(|| file.display().to_string())
    };
    files::under(folder)?.iter().map(|file| parse(file)).collect()
}

fn count(keys: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    keys.fold(BTreeMap::new(), |mut counts, key| {
        *counts.entry(key).or_default() += 1;
        counts
    })
}

fn none_of<'a>(ids: impl Iterator<Item = &'a String>) -> Result<()> {
    let ids: Vec<_> = ids.collect();
    ensure!(ids.is_empty(), "{} tasks, the first of them {}", ids.len(), ids[0]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The task `a`, which was recovered once, with this many completed runs and starts.
    fn records(runs: usize, starts: usize) -> Records {
        let times = |n| count(std::iter::repeat_n("a".to_owned(), n));
        let task = Task { id: "a".into(), title: "a".into(), orphan_recovery_count: 1 };
        Records { done: vec![task], completed_runs: times(runs), starts: times(starts) }
    }

    #[test]
    fn each_fault_is_seen() {
        let verdicts = |records: Records, ids: &[&str]| {
            let ids: Vec<_> = ids.iter().map(|id| id.to_string()).collect();
            [records.none_lost(&ids), records.none_finished_twice(), records.repeats_recorded()]
                .map(|verdict| verdict.is_ok())
        };
        assert_eq!(verdicts(records(1, 2), &["a"]), [true, true, true]);
        assert_eq!(verdicts(records(1, 2), &["a", "b"]), [false, true, true]);
        assert_eq!(verdicts(records(1, 2), &["a", "a"]), [false, true, true]);
        assert_eq!(verdicts(records(0, 2), &["a"]), [false, true, true]);
        assert_eq!(verdicts(records(1, 0), &["a"]), [false, true, true]);
        assert_eq!(verdicts(records(2, 2), &["a"]), [true, false, true]);
        assert_eq!(verdicts(records(1, 3), &["a"]), [true, true, false]);
    }
}
