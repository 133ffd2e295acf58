use std::collections::HashSet;

/// Why a task does not start now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// It conflicts with this task, which runs or is in the wave.
    Conflict(usize),
    /// As many tasks as are allowed run or are in the wave.
    Full,
}

/// The tasks that may start together, and those that must wait.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wave {
    /// Those that may start, in the order given.
    pub ready: Vec<usize>,
    /// The other candidates, each with its reason.
    pub held: Vec<(usize, Hold)>,
}

/// Takes candidates in their order, until `limit` tasks would run, `running` included.
///
/// `conflict` must be symmetric. A candidate that runs already, or is given twice, is passed over.
pub fn wave(
    candidates: impl IntoIterator<Item = usize>,
    running: &[usize],
    limit: usize,
    conflict: impl Fn(usize, usize) -> bool,
) -> Wave {
    let mut wave = Wave::default();
    let mut seen: HashSet<_> = running.iter().copied().collect();
    for task in candidates.into_iter().filter(|task| seen.insert(*task)) {
        match running.iter().chain(&wave.ready).find(|other| conflict(task, **other)) {
            Some(&other) => wave.held.push((task, Hold::Conflict(other))),
            None if running.len() + wave.ready.len() >= limit => wave.held.push((task, Hold::Full)),
            None => wave.ready.push(task),
        }
    }
    wave
}
