//! One module for each host: `launch` builds its command line, and `read` takes one of its events.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod gemini;
pub(crate) mod opencode;
