//! Actions that must take effect at most once: a payment, a deployment, a message.

mod key;
mod record;

pub use key::{InvalidKey, Key};
pub use record::*;
