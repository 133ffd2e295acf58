use std::io::{self, BufWriter, ErrorKind, Write};

use serde::Serialize;

use crate::{Failure, Text};

/// Prints a command's result, for a script or for a person.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// Whether it is for a script.
    pub json: bool,
}

impl Output {
    /// Prints `report` as JSON, or else the text that `describe` makes of it.
    pub fn print<R: Serialize>(
        self,
        report: &R,
        describe: impl FnOnce(&mut Text, &R),
    ) -> Result<(), Failure> {
        let printed = if self.json {
            let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
            let written = serde_json::to_writer_pretty(&mut out, report).map_err(io::Error::from);
            written.and_then(|()| writeln!(out)).and_then(|()| out.flush())
        } else {
            let mut text = Text::default();
            describe(&mut text, report);
            anstream::stdout().write_all(text.0.as_bytes())
        };
        match printed {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::new(format!("cannot print the result: {error}")))
            }
            _ => Ok(()),
        }
    }
}
