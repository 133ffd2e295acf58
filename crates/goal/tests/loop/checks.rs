//! What the pitfalls' tests ask of a world, over and over.

use std::fmt::Display;

use loopgate_goal::{Goal, Item, Kind, Scope};
use loopgate_papers::Decision;
use serde_json::Value;

use crate::world::{World, task};

#[track_caller]
pub(crate) fn names(text: impl Display, words: &[&str]) {
    let text = text.to_string();
    words.iter().for_each(|word| assert!(text.contains(word), "no {word:?} in: {text}"));
}

pub(crate) fn tasks_of(items: &[Item]) -> Vec<&str> {
    items.iter().filter_map(|item| item.task_id.as_deref()).collect()
}

pub(crate) fn one_task() -> World {
    World::planned(&[task(1, &["a.txt"], &[])])
}

pub(crate) fn two_tasks() -> World {
    World::planned(&[task(1, &["a.txt"], &[]), task(2, &["b.txt"], &[])])
}

impl World {
    /// Lets every action succeed until one of `kind` is issued, and gives that batch.
    #[track_caller]
    pub(crate) fn reach(&self, kind: Kind) -> Vec<Item> {
        let tick = self.run(Some(kind));
        assert!(!tick.actions.is_empty(), "{:?} {:?}", tick.stop_reason, tick.feedback);
        tick.actions
    }

    pub(crate) fn decision(&self, scope: Scope) -> Decision {
        Goal::rehearse(&self.change).unwrap().standing(&scope).unwrap().decision
    }

    /// The records in a folder under artifacts/agents, oldest first.
    pub(crate) fn records(&self, folder: &str) -> Vec<Value> {
        let folder = self.at("artifacts/agents").join(folder);
        let files = self.files().into_iter();
        let records =
            files.filter(|(it, _)| it.starts_with(&folder) && it.extension() == Some("json"));
        records.map(|(_, text)| serde_json::from_str(&text).unwrap()).collect()
    }

    /// The repair rounds that tasks have spent.
    pub(crate) fn rounds(&self) -> usize {
        let is_round =
            |it: &&Value| it["trigger"] == "task_review" || it["trigger"] == "repair_strategy";
        self.records("retries").iter().filter(is_round).count()
    }

    pub(crate) fn is_ticked(&self, id: &str) -> bool {
        self.read("tasks.md").contains(&format!("- [x] {id} "))
    }

    /// The checks of `ospec verify` that fail.
    pub(crate) fn failures(&self) -> String {
        let checks = self.on(Goal::checks).into_iter();
        checks.filter(|check| check.has_failed()).map(|check| format!("{check}\n")).collect()
    }

    /// What `ospec finalize` holds against the goal.
    pub(crate) fn obstacles(&self) -> String {
        self.on(Goal::finalize_obstacles).join("\n")
    }

    /// What `ospec archive --check` holds against it.
    pub(crate) fn dry_obstacles(&self) -> String {
        Goal::rehearse(&self.change).unwrap().finalize_obstacles().unwrap().join("\n")
    }

    /// Finishes the loop, and does what is left to the controller before the archive.
    #[track_caller]
    pub(crate) fn close(&self) {
        self.finish();
        self.edit("proposal.md", |text| text.replace("- [ ]", "- [x]"));
        self.edit_json("state.json", |state| {
            let steps = state["completed"].as_array_mut().unwrap();
            steps.extend(["skill_updated".into(), "index_regenerated".into()]);
        });
    }

    #[track_caller]
    pub(crate) fn archive(&self) {
        let mut goal = Goal::open(&self.change).unwrap();
        assert_eq!(goal.finalize_obstacles().unwrap(), [""; 0]);
        let place = goal.into_desk().archive(None).unwrap();
        assert!(self.root().join(place).is_dir() && !self.change.path().exists());
    }
}
