//! One resume, one answer, and no reminder lost or doubled, whatever the clock does.
#![cfg(test)]

use loopgate_core::{Millis, Name, Timestamp, json};
use loopgate_gate::{Answer, NoticeKind, Parked, Question, WaitKind, WaitPolicy};
use proptest::prelude::*;

proptest! {
    /// Each tick comes at any time at all, and its send may fail or go unrecorded.
    #[test]
    fn notices_come_in_order_and_none_is_skipped(
        ticks in prop::collection::vec((0..200_i64, any::<bool>()), 0..40),
        max_reminders in 0..4_u32,
    ) {
        let policy = WaitPolicy { timeout_ms: Millis(150), reminder_interval_ms: Millis(10), escalation_interval_ms: Millis(25), max_reminders };
        let mut wait = Parked::new(Name::literal("w"), WaitKind::HumanInput, String::new(), policy, None, Timestamp::default());
        let mut sent = Vec::new();
        for (at, is_recorded) in ticks {
            let now = Timestamp::from_millis(at);
            let Some(due) = wait.due(now) else { continue };
            prop_assert!(due.kind == NoticeKind::Reminder || at >= 150);
            if is_recorded {
                wait.record(due, now);
                prop_assert_eq!(wait.due(now), None);
                sent.push(due);
            }
            wait = json::parse(&json::render(&wait)).unwrap();
        }
        for (kind, limit) in [(NoticeKind::Reminder, max_reminders), (NoticeKind::Escalation, u32::MAX)] {
            let numbers: Vec<_> = sent.iter().filter(|due| due.kind == kind).map(|due| due.sequence).collect();
            prop_assert_eq!(&numbers, &(1..=limit).take(numbers.len()).collect::<Vec<_>>());
        }
        prop_assert!(wait.due(Timestamp::from_millis(1000)).is_some(), "a wait never falls silent");
        prop_assert!(wait.resume("first", Timestamp::default()) && !wait.resume("second", Timestamp::default()));
        prop_assert_eq!(wait.due(Timestamp::from_millis(1000)), None);
    }

    #[test]
    fn a_question_takes_one_answer_and_none_once_closed(steps in prop::collection::vec(0..4_u8, 0..12)) {
        let now = Timestamp::default();
        let mut question = Question::open("t:cp1".parse().unwrap(), Vec::new(), now);
        let mut answers = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            match step {
                0 => answers.extend(question.resolve(Answer::Open(&at.to_string()), now).then(|| at.to_string())),
                1 => question.close(false, now),
                2 => drop(question.consume(now)),
                _ => question.satisfy("cp2", now),
            }
        }
        let first = steps.iter().position(|step| *step <= 1).filter(|at| steps[*at] == 0).map(|at| at.to_string());
        prop_assert_eq!(answers, Vec::from_iter(first.clone()));
        prop_assert_eq!(question.response, first);
    }
}
