use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

/// The most tasks that a graph may have.
pub const MAX_TASKS: usize = 10_000;

/// Why a list of tasks is no graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// Several tasks have this id.
    #[error("the task id {0} is used more than once; give each task its own")]
    Duplicate(String),
    /// A task depends on one that is not in the list.
    #[error(
        "task {task} has the unknown dependency {dependency}; add that task, or drop the dependency"
    )]
    UnknownDependency {
        /// The task.
        task: String,
        /// The id that it names.
        dependency: String,
    },
    /// Each of these tasks depends on the next, and the last is the first again.
    #[error("the dependencies form a cycle: {}; drop one of them", .0.join(" -> "))]
    Cycle(Vec<String>),
    /// There are more than [`MAX_TASKS`].
    #[error("there are more than {MAX_TASKS} tasks; split the plan")]
    TooMany,
}

/// Tasks whose dependencies all exist and form no cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    dependencies: Vec<Vec<usize>>,
    dependents: Vec<Vec<usize>>,
}

impl Graph {
    /// Links tasks, each given as its id and the ids that it depends on, or lists every flaw.
    ///
    /// Of cycles that share a task, one is listed. A list that is too long is read no further.
    pub fn new<'a>(
        tasks: impl IntoIterator<Item = (&'a str, &'a [String])>,
    ) -> Result<Self, Vec<Flaw>> {
        let tasks: Vec<_> = tasks.into_iter().take(MAX_TASKS + 1).collect();
        if tasks.len() > MAX_TASKS {
            return Err(vec![Flaw::TooMany]);
        }
        let (mut flaws, mut indexes, mut repeated) = (Vec::new(), HashMap::new(), HashSet::new());
        for (index, &(id, _)) in tasks.iter().enumerate() {
            if *indexes.entry(id).or_insert(index) != index && repeated.insert(id) {
                flaws.push(Flaw::Duplicate(id.to_owned()));
            }
        }
        let none = vec![Vec::new(); tasks.len()];
        let mut graph = Self { dependencies: none.clone(), dependents: none };
        for (index, &(id, needs)) in tasks.iter().enumerate() {
            let mut seen = HashSet::new();
            for need in needs.iter().filter(|need| seen.insert(*need)) {
                if let Some(&other) = indexes.get(need.as_str()) {
                    graph.dependencies[index].push(other);
                    graph.dependents[other].push(index);
                } else {
                    flaws
                        .push(Flaw::UnknownDependency { task: id.into(), dependency: need.into() });
                }
            }
        }
        let ids = |cycle: Vec<usize>| cycle.into_iter().map(|task| tasks[task].0.into()).collect();
        flaws.extend(graph.cycles().into_iter().map(ids).map(Flaw::Cycle));
        if flaws.is_empty() { Ok(graph) } else { Err(flaws) }
    }

    /// The tasks on which `task` depends directly, each once, as written.
    ///
    /// # Panics
    /// If there is no such task.
    pub fn dependencies(&self, task: usize) -> &[usize] {
        &self.dependencies[task]
    }

    /// The tasks that depend on `task`, directly or through others, lowest first.
    ///
    /// # Panics
    /// If there is no such task.
    pub fn dependents_of(&self, task: usize) -> Vec<usize> {
        let (mut seen, mut open) = (HashSet::new(), vec![task]);
        while let Some(next) = open.pop() {
            open.extend(self.dependents[next].iter().filter(|other| seen.insert(**other)));
        }
        let mut found = Vec::from_iter(seen);
        found.sort_unstable();
        found
    }

    /// Every task. The next is always the first, as written, whose dependencies have all come.
    pub fn order(&self) -> Vec<usize> {
        let mut waiting: Vec<_> = self.dependencies.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<_> =
            (0..waiting.len()).filter(|task| waiting[*task] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse(task)) = ready.pop() {
            order.push(task);
            for &dependent in &self.dependents[task] {
                waiting[dependent] -= 1;
                if waiting[dependent] == 0 {
                    ready.push(Reverse(dependent));
                }
            }
        }
        order
    }

    /// Cycles that share no task, so that together they are no longer than the list.
    fn cycles(&self) -> Vec<Vec<usize>> {
        #[derive(Clone, Copy)]
        enum Visit {
            Due,
            AtDepth(usize),
            Done,
        }
        let mut visits = vec![Visit::Due; self.dependencies.len()];
        let mut edges: Vec<_> = self.dependencies.iter().map(|needs| needs.iter()).collect();
        let mut cycles = Vec::new();
        for start in 0..visits.len() {
            // From the depth `unlisted` on, no task of the path is in a listed cycle.
            let (mut path, mut unlisted) = (vec![start], 0);
            while let Some(&task) = path.last() {
                visits[task] = Visit::AtDepth(path.len() - 1);
                match edges[task].next().map(|&next| (next, visits[next])) {
                    Some((next, Visit::Due)) => path.push(next),
                    Some((next, Visit::AtDepth(depth))) if depth >= unlisted => {
                        cycles.push([&path[depth..], &[next]].concat());
                        unlisted = path.len();
                    }
                    Some((_, Visit::AtDepth(_) | Visit::Done)) => {}
                    None => {
                        visits[task] = Visit::Done;
                        path.pop();
                        unlisted = unlisted.min(path.len());
                    }
                }
            }
        }
        cycles
    }
}
