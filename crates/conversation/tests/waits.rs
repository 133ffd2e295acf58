//! A wait under random commands, clock jumps, failed sends and power cuts.
#![cfg(test)]

use std::collections::BTreeSet;
use std::fs;

use camino::Utf8Path;
use loopgate_conversation::{Conversation, Park, ScanOptions};
use loopgate_core::{Millis, Name, Timestamp};
use loopgate_gate::{WaitKind, WaitPolicy};
use loopgate_queue::{Folder, NewTask};
use loopgate_runner::{Language, Workspace};
use loopgate_store::Store;
use loopgate_store::files::MemoryDisk;
use proptest::prelude::*;

const REMINDERS: u32 = 3;
const INTERVAL: i64 = 10;
/// The message is passed as an argument, which `:` drops.
const NOTIFIER: &str = r#"echo "$LOOP_NOTIFICATION_ID" >> heard; :"#;

#[derive(Clone, Copy, Debug)]
enum Step {
    Tick { at: i64, is_delivered: bool },
    Resume,
}

/// Each step, and after how many writes the power goes.
fn steps() -> impl Strategy<Value = Vec<(Step, Option<usize>)>> {
    let tick = (0..8 * INTERVAL, prop::bool::weighted(0.8))
        .prop_map(|(at, is_delivered)| Step::Tick { at, is_delivered });
    let step = prop_oneof![5 => tick, 1 => Just(Step::Resume)];
    prop::collection::vec((step, prop::option::weighted(0.6, 0..25_usize)), 1..10)
}

fn park() -> Park {
    let policy = WaitPolicy {
        reminder_interval_ms: Millis(INTERVAL.unsigned_abs()),
        max_reminders: REMINDERS,
        ..WaitPolicy::default()
    };
    let (kind, wait_id) = (WaitKind::HumanInput, Some(Name::literal("w")));
    Park {
        kind,
        reason: "A review.".to_owned(),
        wait_id,
        execution_key: None,
        authorization: None,
        policy,
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_task_resumes_once_and_no_reminder_is_lost(
        steps in steps(),
        dice in prop::collection::vec(any::<u8>(), 7..40),
    ) {
        let (folder, disk) = (tempfile::tempdir().unwrap(), MemoryDisk::default());
        let root = Utf8Path::from_path(folder.path()).unwrap();
        let workspace = Workspace::open(root, None).unwrap().with_store(Store::on_disk(disk.clone()));
        let queue = workspace.queue(Name::literal("q"));
        let conversation = Conversation::new(&workspace, Name::literal("q"), Language::English);
        let id = queue.enqueue(NewTask::new("Wait", "Wait.").unwrap()).unwrap().task.id;
        conversation.park(&id, park(), Some(Timestamp::default())).unwrap();
        let tick = |at, command| {
            let options = ScanOptions { command: Some(command), dry_run: false };
            conversation.remind(options, Some(Timestamp::from_millis(at)))
        };
        let place = || {
            let view = queue.view().unwrap();
            let holds = |folder: &Folder| view.exists(&queue.layout().task(*folder, &id)).unwrap();
            [Folder::Inbox, Folder::Waiting].into_iter().filter(holds).collect::<Vec<_>>()
        };

        let mut dice = dice.iter().copied().cycle();
        for (step, cut) in steps {
            let before = place();
            cut.inspect(|writes| disk.fail_after(*writes));
            let outcome = match step {
                Step::Tick { at, is_delivered } => {
                    tick(at, if is_delivered { NOTIFIER } else { "false" }).ok().map(|_| "ticked")
                }
                Step::Resume => conversation.resume(&id, "done", None).ok().map(|report| report.outcome),
            };
            disk.cut_power(|| dice.next().unwrap());
            let after = place();
            prop_assert!(cut.is_some() || outcome.is_some());
            match (step, outcome) {
                (_, Some("verified_and_requeued")) => {
                    prop_assert_eq!((before, after), (vec![Folder::Waiting], vec![Folder::Inbox]));
                }
                (Step::Resume, None) => prop_assert!(after == before || after == [Folder::Inbox]),
                _ => prop_assert_eq!(after, before),
            }
        }

        // Whatever went before, a task that still waits gets every reminder, each under one id.
        if place() == [Folder::Waiting] {
            for round in 0..i64::from(REMINDERS) {
                tick((10 + round) * INTERVAL, NOTIFIER).unwrap();
            }
            let heard = fs::read_to_string(root.join("heard")).unwrap();
            prop_assert_eq!(heard.lines().collect::<BTreeSet<_>>().len(), REMINDERS as usize);
        }
    }
}
