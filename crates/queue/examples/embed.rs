//! A tool with a durable queue of its own: two threads count the words of some texts.
//!
//! `cargo run -p loopgate-queue --example embed [FOLDER]`
//!
//! With a folder, the queue stays there, and `loop-engineering queue-status --root FOLDER
//! --queue words` reads it. Whatever a killed run leaves is taken up by the next.

use std::error::Error;
use std::sync::Arc;

use loopgate_core::Millis;
use loopgate_queue::{Backlog, Claim, Ending, Folder, NewTask, Queue, Result, Status};
use loopgate_store::Store;

/// Work that may take longer renews its lease, with `reclaim` and `keep`.
const LEASE: Millis = Millis::minutes(5);
/// A task that loses its worker more often than this goes to `failed/`.
const MAX_RECOVERIES: u32 = 3;
const TEXTS: [(&str, &str); 3] =
    [("Proverb", "Measure twice, cut once."), ("Greeting", "Good morning!"), ("Noise", "?!")];

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let root = std::env::args().nth(1).unwrap_or_else(|| scratch.path().display().to_string());
    let processes = Arc::new(loopgate_process::System);
    let queue = Queue::new(Store::in_folder(root), "words".parse()?, processes);

    for (title, text) in TEXTS {
        queue.enqueue(NewTask::new(title, text)?)?;
    }
    let workers =
        [queue.clone(), queue.clone()].map(|queue| std::thread::spawn(move || work(&queue)));
    for worker in workers {
        worker.join().map_err(|_| "a worker panicked")??;
    }

    let status = queue.status()?;
    println!("{} done, {} failed", status.count(Folder::Done), status.count(Folder::Failed));
    Ok(())
}

fn work(queue: &Queue) -> Result<()> {
    let mut backlog = Backlog::default();
    while let Some(claim) = take(queue, &mut backlog)? {
        // The work itself holds no lock, so the other workers go on meanwhile.
        let is_word = |word: &&str| word.contains(char::is_alphabetic);
        let words = claim.task.body.split_whitespace().filter(is_word).count();
        finish(queue, claim, words)?;
    }
    Ok(())
}

/// Leases the next task, after returning those of dead workers to the inbox.
fn take(queue: &Queue, backlog: &mut Backlog) -> Result<Option<Claim>> {
    let mut change = queue.begin()?;
    for orphan in change.orphans()? {
        change.recover(orphan, None, MAX_RECOVERIES);
    }
    let claim = change.claim_next(backlog, LEASE)?;
    change.commit().map(|()| claim)
}

/// Stores the result and files the task in one step, so a crash leaves both or neither.
fn finish(queue: &Queue, claim: Claim, words: usize) -> Result<()> {
    let (title, result) = (claim.task.title.clone(), queue.layout().evidence(&claim.task.id));
    let mut change = queue.begin()?;
    let Some(held) = change.confirm(claim)? else {
        println!("{title}: canceled or taken over, so the result is dropped");
        return Ok(());
    };
    let status = if words > 0 { Status::Completed } else { Status::Failed };
    change.documents.put(result.json("words"), &words);
    change.settle(held, Ending::Filed(status));
    change.commit()?;
    println!("{title}: {status}, {words} words");
    Ok(())
}
