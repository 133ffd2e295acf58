//! How to start each coding agent without a terminal, and how to read what it prints.
//!
//! ```
//! use loopgate_agent::{Ending, Host, Transcript};
//! use loopgate_core::Timestamp;
//!
//! let stdout = br#"{"type":"item.completed","item":{"type":"agent_message","text":"Fixed."}}
//!                  {"type":"turn.completed","usage":{"input_tokens":90,"output_tokens":10}}
//! "#;
//! let mut transcript = Transcript::new(Host::Codex);
//! assert_eq!(transcript.feed(stdout, Timestamp::default()), ["Fixed."]);
//! assert_eq!(transcript.conclude(0, ""), Ending::Finished { message: "Fixed.".into() });
//! assert_eq!(transcript.usage().tokens.map(|tokens| tokens.total()), Some(100));
//! ```
//!
//! Invariant: nothing here does I/O or reads a clock.

mod ending;
pub mod hook;
mod host;
mod hosts;
mod launch;
pub mod layout;
mod permit;
mod progress;
pub mod rehearsal;
mod transcript;

pub use ending::Ending;
pub use host::Host;
pub use launch::{Launch, Request, Role};
pub use loopgate_core::usage::{Tokens, Usage, Usd};
pub use transcript::Transcript;
