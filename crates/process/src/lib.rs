//! Runs child processes under a time limit, with bounded output, and ends all that they start.
//!
//! ```
//! use loopgate_process::{Command, Stop};
//!
//! let finished = Command::shell("echo hello", ".").run(&Stop::default(), &mut ())?;
//! assert!(finished.succeeded());
//! assert_eq!(finished.stdout.text(), "hello\n");
//! # Ok::<(), loopgate_process::ProcessError>(())
//! ```
//!
//! Every call blocks. From async code, make it on a thread that may block.
//!
//! Invariant: no descendant outlives its run, unless it leaves the process group, clears its
//! environment, and stays in our session or resets its resource limits. That holds even if this process is killed; see [`Guardian`].

mod capture;
mod command;
mod confine;
mod descendants;
mod family;
mod guardian;
mod identity;
mod inheritance;
mod stop;
mod supervise;
mod tag;

pub use capture::Capture;
pub use command::{Command, End, Environment, Finished, ProcessError, Stream, Watcher};
pub use confine::{CannotConfine, Confinement};
pub use family::Family;
pub use guardian::Guardian;
pub use identity::{System, processes};
pub use inheritance::{withheld, withhold};
pub use stop::Stop;
pub use tag::apart_from_runs;
