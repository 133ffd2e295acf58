use std::fmt::Display;
use std::io::Write;

use crate::{Text, Tone};

/// Why a command ended without its result, and the way out.
#[derive(Debug)]
pub struct Failure {
    message: String,
    hints: Vec<String>,
    exit_code: u8,
}

impl Failure {
    /// A failure with exit code 1.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), hints: Vec::new(), exit_code: 1 }
    }

    /// Says what to do about it.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Gives it another exit code.
    pub fn exit_code(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    pub(crate) fn report(self) -> u8 {
        let mut text = Text::default();
        text.add(Tone::Bad, "error: ").line(self.message);
        for hint in self.hints {
            text.add(Tone::Quiet, "hint: ").line(hint);
        }
        let _ = anstream::stderr().write_all(text.0.as_bytes());
        self.exit_code
    }
}
