use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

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

/// Every flaw in tasks that are each given as an id and the ids that it depends on.
///
/// Of cycles that share a task, one is listed. A list that is too long is read no further.
pub fn flaws<'a>(tasks: impl IntoIterator<Item = (&'a str, &'a [String])>) -> Vec<Flaw> {
    let tasks: Vec<_> = tasks.into_iter().take(MAX_TASKS + 1).collect();
    if tasks.len() > MAX_TASKS {
        return vec![Flaw::TooMany];
    }
    let (mut flaws, mut indexes, mut repeated) = (Vec::new(), HashMap::new(), HashSet::new());
    for (index, &(id, _)) in tasks.iter().enumerate() {
        if *indexes.entry(id).or_insert(index) != index && repeated.insert(id) {
            flaws.push(Flaw::Duplicate(id.to_owned()));
        }
    }
    let mut dependencies: Vec<Vec<usize>> = vec![Vec::new(); tasks.len()];
    for (index, &(id, needs)) in tasks.iter().enumerate() {
        let mut seen = HashSet::new();
        for need in needs.iter().filter(|need| seen.insert(*need)) {
            if let Some(&other) = indexes.get(need.as_str()) {
                dependencies[index].push(other);
            } else {
                flaws.push(Flaw::UnknownDependency { task: id.into(), dependency: need.into() });
            }
        }
    }
    let ids = |cycle: Vec<usize>| cycle.into_iter().map(|task| tasks[task].0.into()).collect();
    flaws.extend(cycles(&dependencies).into_iter().map(ids).map(Flaw::Cycle));
    flaws
}

/// Cycles that share no task, so that together they are no longer than the list.
fn cycles(dependencies: &[Vec<usize>]) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy)]
    enum Visit {
        Due,
        AtDepth(usize),
        Done,
    }
    let mut visits = vec![Visit::Due; dependencies.len()];
    let mut edges: Vec<_> = dependencies.iter().map(|needs| needs.iter()).collect();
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
