use std::io::{self, BufWriter, ErrorKind, Write};

use serde::Serialize;

use crate::text::printable;
use crate::{Failure, Text};

/// Prints a command's result, for a script or for a person.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// Whether it is for a script.
    pub json: bool,
}

/// Prints text that arrives in pieces. For a script, it is one object with that text as one member.
pub struct Stream {
    member: Option<&'static str>,
    has_begun: bool,
    failure: Option<io::Error>,
}

impl Stream {
    /// Prints a piece, and tells whether anyone is still reading.
    pub fn print(&mut self, piece: &str) -> bool {
        let text = match (self.member, std::mem::replace(&mut self.has_begun, true)) {
            (None, _) => printable(piece),
            (Some(member), has_begun) => {
                let quoted = serde_json::Value::from(piece).to_string();
                let opening = if has_begun { String::new() } else { format!("{{\"{member}\": \"") };
                opening + &quoted[1..quoted.len() - 1]
            }
        };
        let mut out = io::stdout().lock();
        self.failure = out.write_all(text.as_bytes()).and_then(|()| out.flush()).err();
        self.failure.is_none()
    }

    /// Ends the output.
    pub fn finish(mut self) -> Result<(), Failure> {
        if self.failure.is_none() && self.member.is_some() && self.print("") {
            self.failure = writeln!(io::stdout(), "\"}}").err();
        }
        unless_unread(self.failure.map_or(Ok(()), Err))
    }
}

/// A reader such as `head` has seen all that it wants, which is no failure.
pub(crate) fn unless_unread(printed: io::Result<()>) -> Result<(), Failure> {
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot print the result: {error}")))
        }
        _ => Ok(()),
    }
}

impl Output {
    /// Prints an answer that is JSON with or without `--json`.
    pub fn answer(report: &impl Serialize) -> Result<(), Failure> {
        Self { json: true }.print(report, |_, _| {})
    }

    /// Starts to print text whose length is not known, as the `member` of an object if that is asked.
    pub fn stream(self, member: &'static str) -> Stream {
        Stream { member: self.json.then_some(member), has_begun: false, failure: None }
    }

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
        unless_unread(printed)
    }
}
