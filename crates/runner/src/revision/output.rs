//! Saves reports for people to read, as Markdown or JSON.

use std::fmt::Display;

use loopgate_core::{RelPath, json, loops_folder};
use loopgate_store::{Transaction, local};
use serde::Serialize;

use crate::{Result, RunnerError, Workspace};

/// A result that can also be read as a page.
pub trait Report: Serialize {
    /// The page, in which no text of a user's or a worker's is markup.
    fn markdown(&self) -> String;
}

/// A Markdown page that escapes all that it is given.
pub(super) struct Page(pub(super) String);

impl Page {
    pub(super) fn new(title: impl Display) -> Self {
        Self(format!("# {}\n\n", inline(title)))
    }

    pub(super) fn section(&mut self, title: impl Display) -> &mut Self {
        self.0 += &format!("\n## {}\n\n", inline(title));
        self
    }

    pub(super) fn item(&mut self, label: &'static str, value: impl Display) -> &mut Self {
        self.items(label, [value])
    }

    pub(super) fn items(
        &mut self,
        label: &'static str,
        values: impl IntoIterator<Item = impl Display>,
    ) -> &mut Self {
        self.0.extend(values.into_iter().map(|value| format!("- {label}: {}\n", inline(value))));
        self
    }

    /// Indents the text, since no line of it can then end the block.
    pub(super) fn verbatim(&mut self, text: &str) {
        self.0.extend(text.split(['\n', '\r']).map(|line| format!("    {line}\n")));
    }
}

/// Puts text on one line, and takes the meaning from its punctuation.
pub fn inline(text: impl Display) -> String {
    let text: Vec<_> = text.to_string().chars().collect();
    let is_letter = |at: usize| text.get(at).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &c) in text.iter().enumerate() {
        // An underscore inside a word is no markup, and ids are easier to find unescaped.
        let is_in_word = c == '_' && is_letter(at.wrapping_sub(1)) && is_letter(at + 1);
        if "\\`*_[]<>&#|~$".contains(c) && !is_in_word {
            escaped.push('\\');
        }
        escaped.push(if c.is_control() { ' ' } else { c });
    }
    escaped
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Json,
    Markdown,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct OutputFile {
    pub(super) file: RelPath,
    pub(super) format: Format,
}

/// Where a report is saved.
#[derive(Clone, Debug)]
pub enum Destination {
    /// One file, whose name ends in `.json` or `.md`.
    File(RelPath),
    /// A file of each kind.
    Folder {
        /// Where they go.
        folder: RelPath,
        /// Their name, without its ending.
        stem: String,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Written {
    /// Scripts read either of the two spellings.
    File {
        output_file: RelPath,
        output_format: Format,
        output: OutputFile,
    },
    Folder {
        output_dir: RelPath,
        output_files: [OutputFile; 2],
    },
}

/// A report, and the files that hold it.
#[derive(Clone, Debug, Serialize)]
pub struct Saved<R> {
    /// The report.
    #[serde(flatten)]
    pub report: R,
    #[serde(flatten)]
    written: Option<Written>,
}

impl<R> Saved<R> {
    /// The files that were written.
    pub fn files(&self) -> Vec<&RelPath> {
        match &self.written {
            None => Vec::new(),
            Some(Written::File { output_file, .. }) => vec![output_file],
            Some(Written::Folder { output_files, .. }) => {
                output_files.iter().map(|output| &output.file).collect()
            }
        }
    }
}

impl Workspace {
    /// Makes a report and saves it. If it could not be saved there, it is not made.
    pub fn save_report<R: Report>(
        &self,
        destination: Option<Destination>,
        force: bool,
        make: impl FnOnce() -> Result<R>,
    ) -> Result<Saved<R>> {
        let (files, written) = match destination {
            None => (Vec::new(), None),
            Some(Destination::File(file)) => {
                let format = format_of(&file)?;
                let output = OutputFile { file: file.clone(), format };
                (
                    vec![output.clone()],
                    Some(Written::File { output_file: file, output_format: format, output }),
                )
            }
            Some(Destination::Folder { folder, stem }) => {
                let output_files = [
                    OutputFile { file: folder.json(&stem), format: Format::Json },
                    OutputFile { file: folder.join(stem + ".md"), format: Format::Markdown },
                ];
                (output_files.to_vec(), Some(Written::Folder { output_dir: folder, output_files }))
            }
        };
        Ok(Saved { report: self.write_report(&files, force, make)?, written })
    }

    pub(super) fn write_report<R: Report>(
        &self,
        files: &[OutputFile],
        force: bool,
        make: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        // Several files take one commit. Beginning it finishes one that was cut short.
        let scope = loops_folder().join(".reports");
        let mut together = (files.len() > 1).then(|| self.files().begin(&scope)).transpose()?;
        if let Some(taken) = files.iter().find(|it| !force && self.path(&it.file).exists()) {
            return Err(RunnerError::OutputExists(taken.file.clone()));
        }
        let report = make()?;
        for OutputFile { file, format } in files {
            let bytes = match format {
                Format::Json => json::render(&report),
                Format::Markdown => report.markdown().into_bytes(),
            };
            match &mut together {
                Some(transaction) => transaction.put_bytes(file.clone(), bytes),
                None => local::write(&self.path(file), &bytes)?,
            }
        }
        together.map_or(Ok(()), Transaction::commit)?;
        Ok(report)
    }
}

fn format_of(file: &RelPath) -> Result<Format> {
    match file.as_str().to_lowercase().rsplit_once('.') {
        Some((_, "json")) => Ok(Format::Json),
        Some((_, "md" | "markdown")) => Ok(Format::Markdown),
        _ => Err(RunnerError::refused(format!("the name {file} must end in .json or .md"))),
    }
}
