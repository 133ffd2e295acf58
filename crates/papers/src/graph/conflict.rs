//! Which tasks may not run together.

use super::{Task, TaskGraph};
use crate::paths::Key;

/// A task's paths in the form in which they are compared.
#[derive(Clone, Debug)]
pub(super) struct Footprint {
    targets: Vec<Key>,
    shunned: Vec<Key>,
    modules: Vec<String>,
}

impl Footprint {
    fn of(task: &Task) -> Self {
        let keys = |paths: &[String]| Vec::from_iter(paths.iter().map(|path| Key::new(path)));
        let targets = keys(&task.target_files);
        let modules = targets.iter().filter_map(Key::module).collect();
        Self { targets, shunned: keys(&task.conflicts_with), modules }
    }
}

impl TaskGraph {
    /// Whether one task names the other, or they would touch the same paths or the same module.
    pub fn conflicts(&self, a: usize, b: usize) -> bool {
        let shuns = |a: usize, b: usize| {
            self.tasks[a].conflicts_with.iter().any(|id| id.eq_ignore_ascii_case(&self.tasks[b].id))
                || meet(&self.footprint(a).shunned, &self.footprint(b).targets)
        };
        let modules = &self.footprint(b).modules;
        shuns(a, b)
            || shuns(b, a)
            || self.share_targets(a, b)
            || self.footprint(a).modules.iter().any(|module| modules.contains(module))
    }

    /// Whether a target of one task overlaps a target of the other.
    pub fn share_targets(&self, a: usize, b: usize) -> bool {
        meet(&self.footprint(a).targets, &self.footprint(b).targets)
    }

    fn footprint(&self, task: usize) -> &Footprint {
        self.footprints[task].get_or_init(|| Footprint::of(&self.tasks[task]))
    }
}

fn meet(ours: &[Key], theirs: &[Key]) -> bool {
    ours.iter().any(|ours| theirs.iter().any(|theirs| ours.overlaps(theirs)))
}
