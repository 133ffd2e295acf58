//! Cuts the power at every write of an action's life.

use loopgate_action::{Actions, Claimant, Intent, Kind, Result, State};
use loopgate_core::Millis;
use loopgate_store::{Store, files::MemoryDisk};

/// Reserves, claims and settles, and notes each answer that it was given.
fn live(actions: &Actions, intent: &Intent, answers: &mut Vec<State>) -> Result<()> {
    let worker = Claimant { owner: "w".into(), term: Millis::minutes(1), process: None };
    if actions.reserve(intent)?.created {
        answers.push(State::Reserved);
    }
    if let Some(fence) = actions.claim(&intent.key, &worker)?.fencing_token {
        answers.push(State::Claimed);
        answers.push(actions.settle(&intent.key, fence, None)?.record.state);
    }
    Ok(())
}

#[test]
fn no_answer_is_lost_and_no_claim_is_granted_twice() -> Result<()> {
    let key = "pay".parse().unwrap();
    let intent = Intent { key, kind: Kind::PaidApi, scope: "s".into(), request: "x".into() };
    let whole = MemoryDisk::default();
    live(&Actions::new(Store::on_disk(whole.clone())), &intent, &mut Vec::new())?;

    for (writes, fate) in (0..=whole.writes()).flat_map(|n| [0, 1, 2, 3, 255].map(|f| (n, f))) {
        let disk = MemoryDisk::default();
        let actions = Actions::new(Store::on_disk(disk.clone()));
        let mut answers = Vec::new();
        disk.fail_after(writes);
        let _ = live(&actions, &intent, &mut answers);
        disk.cut_power(|| fate);
        disk.mend();

        let kept = actions.inspect(&intent.key)?.map(|action| action.state);
        assert!(kept >= answers.last().copied(), "{kept:?} after {answers:?} at write {writes}");
        live(&actions, &intent, &mut answers)?;
        assert!(answers.is_sorted_by(|a, b| a < b), "{answers:?} at write {writes}");
    }
    Ok(())
}
