//! The engine behind `loop-engineering`, `ospec` and `tp`, for use in your own program.
//!
//! Each module is a crate of its own, and is built only if its feature is on. [`base`], [`store`]
//! and [`process`] are always there.
//!
//! | Feature | What it gives | It builds |
//! | --- | --- | --- |
//! | `queue` (default) | A durable queue with leases and recovery | No git, HTTP or PostgreSQL code |
//! | `action`, `todo` | Effects that happen at most once; todos that agents share | The same |
//! | `postgres` | The store on PostgreSQL | Its client, and TLS |
//! | `git` | Snapshots, patches and the safe removal of worktrees | `gix`; it also runs `git` |
//! | `runner` | Running a task to a proved verdict, with gates and landing | `queue` and `git` |
//! | `ospec`, `tp` | The goal loop; the Evaluate-Loop and its contracts | `git` |
//! | `dashboard` | A read-only view of all three | All but `postgres`, and an HTTP server |
//! | `full` | Everything | |
//!
//! # A queue
//!
//! A task is taken in one transaction, and filed in another. If the process dies between them,
//! the next one finds the task among [`orphans`](queue::QueueTransaction::orphans).
//!
//! ```
//! use loopgate::base::Millis;
//! use loopgate::queue::{Backlog, Ending, Folder, NewTask, Queue, Status};
//! use loopgate::{process::System, store::Store};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().to_str().ok_or("no UTF-8")?;
//! let queue = Queue::new(Store::in_folder(folder), "reports".parse()?, std::sync::Arc::new(System));
//! queue.enqueue(NewTask::new("Logs", "Read the logs.")?)?;
//!
//! let mut change = queue.begin()?;
//! let claim = change.claim_next(&mut Backlog::default(), Millis::minutes(5))?.ok_or("no task")?;
//! change.commit()?;
//!
//! let words = claim.task.body.split_whitespace().count();
//!
//! let mut change = queue.begin()?;
//! let result = queue.layout().evidence(&claim.task.id).json("words");
//! if let Some(held) = change.confirm(claim)? {
//!     change.documents.put(result, &words);
//!     change.settle(held, Ending::Filed(Status::Completed));
//! }
//! change.commit()?;
//! assert_eq!(queue.status()?.count(Folder::Done), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A worker, and the engine's own verdict
//!
//! With the `runner` feature. This worker exits with 0 and shows no work, so its task is not done.
//!
//! ```
//! use loopgate::queue::{Folder, NewTask};
//! use loopgate::runner::{QueueConfig, Runner, Workspace};
//! use loopgate::{base::json, process::Stop};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().to_str().ok_or("no UTF-8")?;
//! let workspace = Workspace::open(folder.into(), None)?;
//! let queue = workspace.queue("fixes".parse()?);
//! queue.enqueue(NewTask::new("Dates", "Make the date tests pass.")?)?;
//!
//! let config: QueueConfig = json::parse(br#"{"dispatcher": "echo All done"}"#)?;
//! Runner::new(&workspace, queue.name().clone(), config, Stop::default(), &()).tick()?;
//!
//! let status = queue.status()?;
//! assert_eq!((status.count(Folder::Done), status.count(Folder::Failed)), (0, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A task graph
//!
//! With the `ospec` feature. The rules do no I/O, and can be used by themselves.
//!
//! ```
//! let graph = loopgate::papers::TaskGraph::parse(br#"{"tasks": [
//!     {"id": "api", "target_files": ["src/api"]},
//!     {"id": "auth", "target_files": ["src/api/auth.rs"]},
//!     {"id": "guide", "target_files": ["docs/guide.md"], "depends_on": ["api"]}
//! ]}"#)?;
//! assert!(graph.conflicts(0, 1) && !graph.conflicts(1, 2));
//! assert_eq!(graph.dependents(0), [2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use {loopgate_core as base, loopgate_process as process, loopgate_store as store};

#[cfg(feature = "queue")]
pub use loopgate_queue as queue;

#[cfg(feature = "action")]
pub use {loopgate_action as action, loopgate_reservation as reservation};

#[cfg(feature = "todo")]
pub use loopgate_todo as todo;

#[cfg(feature = "postgres")]
pub use loopgate_postgres as postgres;

#[cfg(feature = "git")]
pub use loopgate_worktree as worktree;

#[cfg(feature = "runner")]
pub use {
    loopgate_agent as agent, loopgate_breaker as breaker, loopgate_check as check,
    loopgate_conversation as conversation, loopgate_gate as gate, loopgate_landing as landing,
    loopgate_planning as planning, loopgate_project as project, loopgate_proof as proof,
    loopgate_runner as runner, loopgate_schedule as schedule,
};

#[cfg(feature = "ospec")]
pub use {
    loopgate_change as change, loopgate_goal as goal, loopgate_harness as harness,
    loopgate_papers as papers,
};

#[cfg(feature = "tp")]
pub use {
    loopgate_contract as contract, loopgate_depgraph as depgraph, loopgate_evaluate as evaluate,
    loopgate_evidence as evidence, loopgate_knowledge as knowledge, loopgate_plane as plane,
    loopgate_scope as scope, loopgate_stage as stage,
};

#[cfg(feature = "dashboard")]
pub use loopgate_dashboard as dashboard;
