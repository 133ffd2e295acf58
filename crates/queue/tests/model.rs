//! A task is in exactly one state, whatever commands, crashes and clock jumps come.
#![cfg(test)]

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use loopgate_core::lease::{Owner, Processes};
use loopgate_core::{Millis, Name, TaskId};
use loopgate_queue::{Backlog, Claim, Ending, Folder, NewTask, Queue, Result, Selection, Status};
use loopgate_store::{Store, files::MemoryDisk};
use proptest::prelude::*;

const TERM: Millis = Millis(1000);

struct Immortal;

impl Processes for Immortal {
    fn current(&self) -> Owner {
        Owner { pid: 1, birth: None }
    }

    fn has_ended(&self, _owner: &Owner) -> bool {
        false
    }
}

fn queue(disk: &MemoryDisk) -> Queue {
    Queue::new(Store::on_disk(disk.clone()), Name::literal("q"), Arc::new(Immortal))
}

fn enqueue(queue: &Queue) -> Result<TaskId> {
    Ok(queue.enqueue(NewTask::new("Same", "Do it.")?)?.task.id)
}

fn claim(queue: &Queue) -> Result<Option<Claim>> {
    let mut change = queue.begin()?;
    for orphan in change.orphans()? {
        change.recover(orphan, None, 2);
    }
    let claim = change.claim_next(&mut Backlog::default(), TERM)?;
    change.commit().map(|()| claim)
}

fn settle(queue: &Queue, claim: Claim, ending: Ending) -> Result<bool> {
    let mut change = queue.begin()?;
    let settled = change.confirm(claim)?.map(|held| change.settle(held, ending)).is_some();
    change.commit().map(|()| settled)
}

#[derive(Clone, Debug)]
enum Command {
    Enqueue,
    Claim,
    Settle(usize, Ending),
    Cancel(usize),
    Requeue(usize),
    Wait(u64),
}

fn command() -> impl Strategy<Value = Command> {
    let endings =
        [Ending::Filed(Status::Completed), Ending::Filed(Status::Failed), Ending::Interrupted];
    prop_oneof![
        Just(Command::Enqueue),
        Just(Command::Claim),
        (0..9_usize, prop::sample::select(endings.to_vec()))
            .prop_map(|(at, end)| Command::Settle(at, end)),
        (0..9_usize).prop_map(Command::Cancel),
        (0..9_usize).prop_map(Command::Requeue),
        (0..2000_u64).prop_map(Command::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn every_task_is_in_one_folder_and_each_lease_settles_at_most_once(
        script in prop::collection::vec((command(), prop::option::weighted(0.25, 0..25_usize)), 1..30),
        dice in prop::collection::vec(any::<u8>(), 7..20),
    ) {
        let disk = MemoryDisk::default();
        let queue = queue(&disk);
        let mut dice = dice.into_iter().cycle();
        let (mut ids, mut claims, mut settled) = (Vec::new(), Vec::<Claim>::new(), BTreeSet::new());
        for (command, crash) in script {
            crash.inspect(|writes| disk.fail_after(*writes));
            match command {
                Command::Enqueue => ids.extend(enqueue(&queue).ok()),
                Command::Claim => claims.extend(claim(&queue).ok().flatten()),
                Command::Settle(at, ending) if !claims.is_empty() => {
                    let claim = &claims[at % claims.len()];
                    if let Ok(true) = settle(&queue, claim.clone(), ending) {
                        prop_assert!(settled.insert((claim.task.id.clone(), claim.fence())));
                        let is_newer = |other: &Claim| other.task.id == claim.task.id && other.fence() > claim.fence();
                        prop_assert!(!claims.iter().any(is_newer), "a stale owner was heard");
                    }
                }
                Command::Cancel(at) if !ids.is_empty() => drop(queue.cancel(&ids[at % ids.len()], None, &[Folder::Inbox, Folder::Active])),
                Command::Requeue(at) if !ids.is_empty() => drop(queue.requeue(&ids[at % ids.len()], None)),
                Command::Wait(millis) => disk.advance(Millis(millis)),
                _ => {}
            }
            crash.inspect(|_| disk.cut_power(|| dice.next().unwrap()));

            let view = queue.view().unwrap();
            for id in &ids {
                let holds = |folder: &&Folder| view.exists(&queue.layout().task(**folder, id)).unwrap();
                prop_assert_eq!(Folder::ALL.iter().filter(holds).count(), 1);
            }
            // The census and a kept selection agree with a look at every file.
            let mut change = queue.begin().unwrap();
            let selected = change.select(Selection { name: "failed", depends_on: Vec::new() }, |_, folder, _| folder == Folder::Failed).unwrap().len();
            change.commit().unwrap();
            let (view, status) = (queue.view().unwrap(), queue.status().unwrap());
            prop_assert_eq!(selected, status.count(Folder::Failed));
            for &folder in Folder::ALL {
                prop_assert_eq!(status.count(folder), view.count(&queue.layout().folder(folder)).unwrap());
            }
            prop_assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len());
        }
    }
}

#[test]
fn a_continuing_project_goes_behind_the_tasks_that_wait() {
    let disk = MemoryDisk::default();
    let queue = queue(&disk);
    let [project, other] = [(); 2].map(|()| enqueue(&queue).unwrap());
    disk.advance(Millis(10));
    let continues = Ending::Continues { session_steps: NonZeroU32::MIN };
    settle(&queue, claim(&queue).unwrap().unwrap(), continues).unwrap();
    disk.advance(Millis(10));
    let latecomer = enqueue(&queue).unwrap();

    let order = [(); 3].map(|()| claim(&queue).unwrap().unwrap().task.id);
    assert_eq!(order, [other, project, latecomer]);
}

#[test]
fn a_task_that_keeps_losing_its_runner_is_given_up() {
    let disk = MemoryDisk::default();
    let queue = queue(&disk);
    let id = enqueue(&queue).unwrap();
    let claims = std::iter::from_fn(|| claim(&queue).unwrap().inspect(|_| disk.advance(TERM)));
    assert_eq!(claims.take(9).count(), 3);
    assert_eq!(queue.find(&id).unwrap().1.status(), Some(Status::RuntimeBlocked));
}

#[test]
fn a_renewed_lease_is_not_recovered() {
    let disk = MemoryDisk::default();
    let queue = queue(&disk);
    enqueue(&queue).unwrap();
    let held = claim(&queue).unwrap().unwrap();
    for _ in 0..3 {
        disk.advance(Millis(TERM.0 - 1));
        assert!(claim(&queue).unwrap().is_none());
        let mut change = queue.begin().unwrap();
        change.keep(change.reclaim(&held).unwrap().unwrap());
        change.commit().unwrap();
    }
}

#[test]
fn every_revision_is_found_however_old_its_index_is() {
    let queue = queue(&MemoryDisk::default());
    let (first, mut revisions) = (enqueue(&queue).unwrap(), BTreeSet::new());
    for number in 0..300 {
        let mut task = NewTask::new("Again", "Do it.").unwrap();
        task.revision_of = (number % 20 == 0).then(|| first.clone());
        let task = queue.enqueue(task).unwrap().task;
        revisions.extend(task.revision_of.map(|_| task.id.clone()));
        if number % 40 != 0 {
            queue.cancel(&task.id, None, &[Folder::Inbox]).unwrap();
        }
        // Later on, the index is left to fall behind.
        if number < 100 {
            let mut change = queue.begin().unwrap();
            change.index_revisions().unwrap();
            change.commit().unwrap();
        }
        if number % 30 == 0 {
            let found = queue.revisions(&queue.view().unwrap()).unwrap();
            assert!(found.iter().map(|(_, task)| &task.id).eq(&revisions), "after {number}");
        }
    }
}
