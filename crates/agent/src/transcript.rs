//! Reads a host's stream of JSON lines as it arrives.

use std::{mem, path::Path};

use loopgate_core::{Timestamp, text};
use serde::de::DeserializeOwned;

use crate::ending::says_logged_out;
use crate::hosts::{claude, codex, gemini, opencode};
use crate::progress::Progress;
use crate::{Ending, Host, Usage};

/// A longer line is a tool's output, such as an image, and is skipped.
const MAX_LINE_BYTES: usize = 8 << 20;
const MAX_STDERR_BYTES: usize = 2000;

/// What one run has printed so far. Unknown events, and lines that are no events, are ignored.
#[derive(Debug)]
pub struct Transcript {
    host: Host,
    /// The line that has not ended yet, or `None` once it is too long.
    line: Option<Vec<u8>>,
    progress: Progress,
}

impl Transcript {
    /// For a run that has printed nothing yet.
    pub fn new(host: Host) -> Self {
        Self { host, line: Some(Vec::new()), progress: Progress::default() }
    }

    /// Names the agent's working folder, so that activity shows the files in it by short paths.
    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.progress.folder = folder.to_owned();
        self
    }

    /// Takes the next bytes of standard output, and returns short lines on what the agent did.
    pub fn feed(&mut self, stdout: &[u8], now: Timestamp) -> Vec<String> {
        self.progress.now = now;
        for piece in stdout.split_inclusive(|&byte| byte == b'\n') {
            self.line.take_if(|line| line.len() + piece.len() > MAX_LINE_BYTES);
            if let Some(line) = &mut self.line {
                line.extend(piece);
            }
            if piece.ends_with(b"\n")
                && let Some(line) = self.line.replace(Vec::new())
            {
                self.read(&line);
            }
        }
        mem::take(&mut self.progress.activity)
    }

    /// Reads a last line that has no line break.
    pub fn finish(&mut self, now: Timestamp) {
        self.feed(b"\n", now);
    }

    /// The best that is known so far. Until the final event it can be too low, but not too high.
    pub fn usage(&self) -> Usage {
        self.progress.usage
    }

    /// How the run ended, once its final event or a sign that it is lost has been seen.
    ///
    /// Should the host recover after such a sign, this is `None` again. For the verdict on a
    /// program that has exited, use [`Self::conclude`].
    pub fn ending(&self) -> Option<&Ending> {
        self.progress.ending.as_ref()
    }

    /// How the run ended, with the exit code and standard error to fill in what no event told.
    pub fn conclude(&self, exit_code: i32, stderr: &str) -> Ending {
        let stderr = text::excerpt(stderr.trim(), MAX_STDERR_BYTES);
        let message = match self.ending() {
            Some(Ending::Cut { message }) => message.clone(),
            Some(ending) => return ending.clone(),
            // Once the model has answered, standard error may hold its words or a tool's.
            None if !self.progress.has_worked && says_logged_out(&stderr) => {
                return Ending::LoggedOut { message: stderr.into_owned() };
            }
            None => {
                let title = self.host.title();
                let message =
                    format!("{title} exited with {exit_code} before it was done\n{stderr}");
                message.trim_end().to_owned()
            }
        };
        match self.host {
            Host::Gemini => gemini::exited(exit_code, message, self.progress.now),
            Host::OpenCode
                if exit_code == 0 && self.ending().is_none() && self.progress.has_worked =>
            {
                // A refused tool call ends its run, without a word in the stream.
                Ending::Failed { message }
            }
            Host::Claude | Host::Codex | Host::OpenCode => Ending::Cut { message },
        }
    }

    fn read(&mut self, line: &[u8]) {
        let progress = &mut self.progress;
        match self.host {
            Host::Claude => deliver(line, progress, claude::read),
            Host::Codex => deliver(line, progress, codex::read),
            Host::Gemini => deliver(line, progress, gemini::read),
            Host::OpenCode => deliver(line, progress, opencode::read),
        }
    }
}

fn deliver<E: DeserializeOwned>(line: &[u8], progress: &mut Progress, read: fn(E, &mut Progress)) {
    // Serde would also take an array for an event.
    if line.trim_ascii_start().starts_with(b"{")
        && let Ok(event) = serde_json::from_slice(line)
    {
        read(event, progress);
    }
}
