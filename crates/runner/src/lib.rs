//! Runs queued tasks to a verdict.
//!
//! A [`Workspace`] is a folder with configs and queues. A [`Runner`] takes a task under a lease,
//! plans it, starts its worker, runs its checks, judges it and files it. [`Direct`] hands one task
//! to that same runner, in a worktree of its own and for several rounds.
//!
//! Invariant: slow work happens between two transactions, and every run ends in a recorded status.

mod answers;
mod artifacts;
mod assignment;
mod attempt;
pub mod cadence;
mod classify;
mod conclude;
mod config;
mod copy;
mod direct;
mod dispatch;
mod disposition;
mod doctor;
mod drain;
mod error;
mod exchange;
mod exploration;
mod handover;
mod init;
mod job;
mod keeper;
mod launch;
mod log;
mod meter;
mod mirror;
mod planned;
mod progress;
mod prompt;
mod record;
mod refresh;
mod review;
pub mod revision;
mod runner;
mod steering;
mod summary;
mod tick;
mod variables;
mod verdict;
mod vigil;
mod watch;
mod worker;
mod workspace;

pub use answers::Questions;
pub use artifacts::TaskFiles;
pub use assignment::RISK_ASSESSMENT;
pub use classify::HUMAN_ACTION;
pub use config::{QueueConfig, RetryConfig};
pub use copy::Copied;
pub use direct::{Direct, DirectOptions, DirectReport, Discarded, Verdict};
pub use doctor::{Diagnosis, DoctorCheck};
pub use drain::{Drain, DrainLimits};
pub use error::{Result, RunnerError};
pub use init::Initialized;
pub use loopgate_breaker::{Budget, Minutes, Spend};
pub use loopgate_queue::Language;
pub use progress::{Event, Observer, Phase};
pub use refresh::Refreshed;
pub use runner::Runner;
pub use steering::SupersedeRequest;
pub use summary::Summary;
pub use tick::{Tick, TickStatus};
pub use worker::WorkerConfig;
pub use workspace::{
    Machine, STORE_VARIABLE, StoreLogin, Workspace, configs_folder, queue_configs_folder,
};
