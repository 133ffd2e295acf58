//! What every command needs from its surroundings: the folder, input, and capped output.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Change, Error, Project, Result};
use loopgate_cli::printable;
use loopgate_core::{json, text};
use loopgate_store::{Store, StoreError, local};
use serde::Serialize;

const SPILL_FOLDER: &str = "artifacts/spill";
/// Prose that is only this much too long is not worth cutting.
const SLACK: usize = 700;

/// How much a command may print.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Caps {
    /// Cut longer prose, and keep all of it in a file; `off` for no limit
    #[arg(long, global = true, value_name = "N", value_parser = cap, default_value = "5120", display_order = 900)]
    max_output_chars: usize,
    /// Put longer machine output in a file; `off` for no limit
    #[arg(long, global = true, value_name = "N", value_parser = cap, default_value = "32768", display_order = 901)]
    max_structured_output_chars: usize,
}

fn cap(text: &str) -> Result<usize, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "0" | "off" | "none" | "unlimited" => Ok(usize::MAX),
        number => number.parse().map_err(|_| "give a number of characters, or `off`"),
    }
}

/// The surroundings of one command.
pub(crate) struct Context {
    /// The working directory.
    pub(crate) here: Utf8PathBuf,
    caps: Caps,
    command: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spill {
    ospec_output_spill: bool,
    spill_path: Utf8PathBuf,
}

/// Prints whole lines as they are. A reader that has gone, such as `head`, is no failure.
pub(crate) fn print(text: &str) -> Result<u8> {
    match writeln!(io::stdout().lock(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(StoreError::io("print", "the result")(error).into())
        }
        _ => Ok(0),
    }
}

/// Prints a line on standard error.
pub(crate) fn complain(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

impl Context {
    pub(crate) fn new(caps: Caps, command: String) -> Result<Self> {
        let here = std::env::current_dir().map_err(StoreError::io("find", "the current folder"))?;
        Ok(Self { here: here.try_into().map_err(Error::refused)?, caps, command })
    }

    /// The change that a command's `[path]` means.
    pub(crate) fn change(&self, path: Option<&Utf8Path>) -> Result<Change> {
        Change::find(&self.here, path)
    }

    /// The project at or above a command's `[path]`.
    pub(crate) fn project(&self, path: Option<&Utf8Path>) -> Result<Project> {
        Project::find(&Project::locate(&self.here, path)?)
    }

    /// The bytes of a file, or of standard input for `-`.
    pub(crate) fn read_input(&self, file: impl AsRef<Utf8Path>) -> Result<Vec<u8>> {
        let file = file.as_ref();
        Ok(if file == "-" {
            local::read_standard_input()?
        } else {
            local::read(&self.here.join(file))?
        })
    }

    /// What `parse` makes of a file, or of standard input for `-`.
    pub(crate) fn parse_input<T, E: Display>(
        &self,
        file: &Utf8Path,
        parse: impl FnOnce(&[u8]) -> Result<T, E>,
    ) -> Result<T> {
        let source = if file == "-" { "standard input" } else { file.as_str() };
        parse(&self.read_input(file)?)
            .map_err(|cause| Error::refused(format!("cannot use {source}: {cause}")))
    }

    /// Prints text for a person.
    pub(crate) fn prose(&self, text: &str) -> Result<u8> {
        let text = printable(text);
        // The command has done its work by now, so a spill that fails only costs the cut.
        print(&self.shortened(&text).ok().flatten().unwrap_or(text))
    }

    /// Says that something was done.
    pub(crate) fn success(&self, text: &str) -> Result<u8> {
        self.prose(&format!("✓ {text}"))
    }

    /// Warns on standard error.
    pub(crate) fn warn(&self, text: &str) -> Result<u8> {
        complain(&format!("⚠ {text}"));
        Ok(0)
    }

    /// Prints indented JSON.
    pub(crate) fn json(&self, value: &impl Serialize) -> Result<u8> {
        self.whole(String::from_utf8_lossy(&json::render(value)).trim_end())
    }

    /// Prints JSON on one line.
    pub(crate) fn json_line(&self, value: &impl Serialize) -> Result<u8> {
        self.whole(&json::line(value))
    }

    /// Prints lines that a controller parses.
    pub(crate) fn brief(&self, text: &str) -> Result<u8> {
        self.whole(&printable(text))
    }

    fn whole(&self, text: &str) -> Result<u8> {
        let is_long = text.chars().nth(self.caps.max_structured_output_chars).is_some();
        match is_long.then(|| self.spill(text)) {
            Some(Ok(spill_path)) => {
                print(&json::line(&Spill { ospec_output_spill: true, spill_path }))
            }
            Some(Err(_)) | None => print(text),
        }
    }

    /// The start and the end of prose that is too long, with the name of a file that has it all.
    pub(crate) fn shortened(&self, whole: &str) -> Result<Option<String>> {
        let cap = self.caps.max_output_chars;
        if whole.chars().nth(cap.saturating_add(SLACK)).is_none() {
            return Ok(None);
        }
        let (head, tail) = (text::head(whole, cap - cap / 5), text::tail(whole, cap / 5));
        Ok(Some(format!("{head}\n[cut here; the whole text is in {}]\n{tail}", self.spill(whole)?)))
    }

    /// Keeps `text` in a file that git ignores, and gives its path from the working directory.
    fn spill(&self, text: &str) -> Result<Utf8PathBuf> {
        let folder = self.here.join(SPILL_FOLDER);
        let named = |name: &str| Utf8Path::new(SPILL_FOLDER).join(name);
        // A repeated command must store the same summary, so the same text keeps its file.
        let mut earlier = folder.read_dir_utf8().into_iter().flatten().flatten();
        let same = earlier.find(|file| {
            file.metadata().is_ok_and(|it| it.len() == text.len() as u64)
                && std::fs::read(file.path()).is_ok_and(|bytes| bytes == text.as_bytes())
        });
        if let Some(file) = same {
            return Ok(named(file.file_name()));
        }
        if !folder.join(".gitignore").exists() {
            local::write(&folder.join(".gitignore"), b"*\n")?;
        }
        let name = format!("{}-{}.txt", Store::in_folder(&folder).now().stamp(), self.command);
        local::write(&folder.join(&name), text.as_bytes())?;
        Ok(named(&name))
    }
}
