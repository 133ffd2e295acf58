//! No descendant outlives its run, and output stays bounded.
#![cfg(test)]

use std::ops::ControlFlow;
use std::path::Path;

use loopgate_core::Millis;
use loopgate_core::lease::{Fence, Owner, Processes};
use loopgate_process::{Capture, Command, End, Family, Stop, System, Watcher};
use proptest::prelude::*;

/// Ways for a worker to start a process that tries to stay.
const ESCAPES: [&str; 6] = ["", "nohup", "setsid", "env -i", "setsid -f", "env -i setsid -f"];

fn pids(folder: &Path) -> Vec<u32> {
    let listed = std::fs::read_to_string(folder.join("pids")).unwrap_or_default();
    listed.lines().map(|pid| pid.parse().unwrap()).collect()
}

fn has_ended(pid: u32) -> bool {
    System.has_ended(&Owner { pid, birth: None })
}

/// Calls a function once `count` processes have written their pids, and obeys its answer.
struct WhenStarted<'a, F>(&'a Path, usize, F);

impl<F: FnMut() -> ControlFlow<()>> Watcher for WhenStarted<'_, F> {
    fn tick(&mut self, _elapsed: Millis) -> ControlFlow<()> {
        if pids(self.0).len() == self.1 { self.2() } else { ControlFlow::Continue(()) }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn no_descendant_outlives_its_run(
        escapes in prop::collection::vec(prop::sample::select(&ESCAPES[..]), 1..4),
        leader_exits: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut script = String::from(": > pids\n");
        for escape in &escapes {
            script += &format!("({escape} /bin/sh -c 'echo $$ >> pids; exec sleep 60' &)\n");
        }
        script += &format!("until [ $(wc -l < pids) = {} ]; do sleep 0.01; done\n", escapes.len());
        script += if leader_exits { "exit 0" } else { "sleep 60" };

        let dismiss = || if leader_exits { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let mut watcher = WhenStarted(folder.path(), escapes.len(), dismiss);
        let finished = Command::shell(&script, folder.path()).run(&Stop::default(), &mut watcher);

        prop_assert_eq!(finished.unwrap().end, if leader_exits { End::Exited } else { End::Dismissed });
        prop_assert_eq!(pids(folder.path()).into_iter().filter(|pid| has_ended(*pid)).count(), escapes.len());
    }

    #[test]
    fn a_capture_keeps_both_ends_in_bounded_memory(sizes in prop::collection::vec(0..90_000_usize, 0..6)) {
        let mut capture = Capture::default();
        capture.push(b"first");
        sizes.iter().for_each(|size| capture.push(&vec![b'.'; *size]));
        capture.push(b"last");
        let text = capture.text();
        prop_assert!(text.starts_with("first") && text.ends_with("last") && text.len() < 100_000);
    }
}

#[test]
fn a_child_that_ignores_sigterm_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let stop = Stop::default();
    let request = || {
        stop.request();
        ControlFlow::Continue(())
    };
    let command = Command::shell("trap '' TERM; echo $$ >> pids; sleep 60", folder.path());
    let finished = command.run(&stop.child(), &mut WhenStarted(folder.path(), 1, request)).unwrap();
    assert_eq!((finished.end, finished.exit_code), (End::Stopped, 128));
}

#[test]
fn exiting_zero_after_the_time_limit_is_no_success() {
    let command = Command::shell("trap 'exit 0' TERM; sleep 60 & wait", ".").timeout(Millis(100));
    let finished = command.run(&Stop::default(), &mut ()).unwrap();
    assert_eq!((finished.end, finished.succeeded()), (End::TimedOut, false));
}

#[test]
fn input_larger_than_a_pipe_arrives_whole() {
    let command = Command::shell("wc -c", ".").input(vec![b'x'; 1_000_000]);
    assert_eq!(command.run(&Stop::default(), &mut ()).unwrap().stdout.text().trim(), "1000000");
}

#[test]
fn a_family_is_ended_by_its_own_lease_and_not_by_an_earlier_one() {
    let folder = tempfile::tempdir().unwrap();
    let family = |fence| Family::new(folder.path().join("note"), Fence(fence));
    let end = || {
        family(1).end_survivors();
        assert!(!pids(folder.path()).into_iter().any(has_ended));
        family(2).end_survivors();
        assert!(pids(folder.path()).into_iter().all(has_ended));
        ControlFlow::Break(())
    };
    let stay = "/bin/sh -c 'echo $$ >> pids; sleep 60'";
    let script = format!("env -i setsid -f {stay}; exec env -i {stay}");
    let command = Command::shell(&script, folder.path()).family(Some(&family(2)));
    let finished = command.run(&Stop::default(), &mut WhenStarted(folder.path(), 2, end));
    assert_eq!(finished.unwrap().end, End::Dismissed);
}

#[test]
fn a_pid_that_was_used_again_is_not_its_first_owner() {
    let mut owner = System.current();
    assert!(!System.has_ended(&owner));
    owner.birth.as_mut().unwrap().ticks -= 1;
    assert!(System.has_ended(&owner));
}

#[test]
fn a_secret_is_concealed_even_across_two_writes() {
    let command = Command::shell("printf 'code zq-4'; sleep 0.1; printf '9, zq'", ".")
        .conceal(&["zq-49".into()]);
    assert_eq!(command.run(&Stop::default(), &mut ()).unwrap().stdout.text(), "code *****, zq");
}
