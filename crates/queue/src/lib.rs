//! A durable queue whose tasks are files, and whose folders are their states.
//!
//! ```
//! use std::sync::Arc;
//!
//! use loopgate_core::Millis;
//! use loopgate_queue::{Backlog, Ending, Folder, NewTask, Queue, Status};
//! use loopgate_store::{Store, files::MemoryDisk};
//!
//! let store = Store::on_disk(MemoryDisk::default());
//! let queue = Queue::new(store, "reports".parse()?, Arc::new(loopgate_process::System));
//! queue.enqueue(NewTask::new("Logs", "Read the logs.")?)?;
//!
//! let mut change = queue.begin()?;
//! let claim = change.claim_next(&mut Backlog::default(), Millis::minutes(5))?.expect("a task");
//! change.commit()?;
//! // The work is done here, between two transactions.
//! let mut change = queue.begin()?;
//! let held = change.confirm(claim)?.expect("the lease is still ours");
//! change.settle(held, Ending::Filed(Status::Completed));
//! change.commit()?;
//!
//! assert_eq!(queue.status()?.count(Folder::Done), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Invariant: a task is in exactly one folder, and only the holder of its lease can settle it.

mod admission;
mod census;
mod claim;
mod error;
mod language;
mod layout;
pub mod lineage;
mod overview;
mod queue;
mod recovery;
mod state;
mod task;
mod transaction;

pub use admission::{Admission, QueueLock};
pub use census::Selection;
pub use claim::{Backlog, Claim, Held};
pub use error::{QueueError, Result};
pub use language::Language;
pub use layout::Layout;
pub use lineage::Lineage;
pub use overview::{Peek, QueueStatus, WaitingTask};
pub use queue::{Enqueued, Moved, Queue};
pub use recovery::{Orphan, Recovered};
pub use state::{Folder, Status};
pub use task::{Ending, NewTask, Source, Task};
pub use transaction::QueueTransaction;
