//! Work that is shared among threads, all of which have ended when the call returns.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Does two things side by side, the first on this thread.
pub fn at_once<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|threads| {
        let second = threads.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// The outcome for each of `items`, in their order, from up to `width` threads with this one.
///
/// Each thread calls `worker` once, so that it can keep a tool such as a parser between items.
pub fn map<I: Sync, O: Send, W: FnMut(&I) -> O>(
    items: &[I],
    width: usize,
    worker: impl Fn() -> W + Sync,
) -> Vec<O> {
    let next = AtomicUsize::new(0);
    let share = || {
        let mut work = worker();
        Vec::from_iter(std::iter::from_fn(|| {
            let at = next.fetch_add(1, Ordering::Relaxed);
            Some((at, work(items.get(at)?)))
        }))
    };
    let mut outcomes = thread::scope(|threads| {
        // A thread that the system refuses leaves its share to the others.
        let start = |_| thread::Builder::new().spawn_scoped(threads, share).ok();
        let others: Vec<_> = (1..width.min(items.len())).filter_map(start).collect();
        let mut outcomes = share();
        for other in others {
            outcomes.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        outcomes
    });
    outcomes.sort_unstable_by_key(|(at, _)| *at);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn each_item_has_one_outcome_in_its_place(items: Vec<u32>, width in 0..5_usize) {
            prop_assert_eq!(map(&items, width, || |item: &u32| *item), items);
        }
    }

    #[test]
    fn items_that_wait_for_each_other_all_end() {
        let barrier = Barrier::new(3);
        let leaders = map(&[(); 3], 3, || |(): &()| barrier.wait().is_leader());
        assert_eq!(leaders.into_iter().filter(|is_leader| *is_leader).count(), 1);
    }
}
