//! Connects a queue to a chat host, to systemd and to cron.
//!
//! A [`Setup`] says how one workspace is tied to one [`Host`]. An [`Installation`] writes it down
//! as a config, a timer and three short scripts, and those call back into [`wrapper`] and
//! [`relay`]. The queue itself is only ever driven through the `loop-engineering` program.
//!
//! Invariant: nothing that a person has written or edited is replaced or removed without `force`.

mod block;
pub mod checkup;
pub mod cron;
mod error;
mod host;
mod installation;
mod log;
mod manifest;
mod part;
mod program;
pub mod relay;
mod render;
mod setup;
pub mod smoke;
pub mod wrapper;

pub use error::{InstallError, Result};
pub use host::Host;
pub use installation::{Goal, Installation};
pub use loopgate_queue::Language;
pub use loopgate_setup::Standing;
pub use manifest::Manifest;
pub use part::{Part, Place};
pub use program::{Programs, locate};
pub use render::Systemd;
pub use setup::{Script, Selection, Setup, Worker};
