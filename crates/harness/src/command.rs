//! The commands of an allowlist, and the form in which they are compared.

use std::{fmt, str::FromStr};

use loopgate_core::{RelPath, json};
use serde::{Deserialize, Serialize};

use crate::read;

const OPERATORS: [&str; 9] = ["\n", "\r", ";", "|", "<", ">", "&", "`", "$("];
const FOLDER_FLAGS: [&str; 4] = ["--prefix", "--cwd", "--directory", "-C"];

/// One command that may run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a command line, or {command, argsPrefix, cwd}")]
pub enum AllowedCommand {
    /// As it is typed.
    Line(String),
    /// In parts.
    Policy(CommandPolicy),
}

/// A program, all its arguments, and the folder in which it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandPolicy {
    command: String,
    #[serde(default, deserialize_with = "read::or_default")]
    args_prefix: Vec<String>,
    cwd: Option<String>,
    #[serde(flatten)]
    other: json::Unknown,
}

impl FromStr for CommandPolicy {
    type Err = String;

    fn from_str(json: &str) -> Result<Self, String> {
        let policy: Self = read::parse(json.as_bytes())?;
        if let Some(name) = policy.other.names().next() {
            return Err(format!("{name:?} is none of command, argsPrefix and cwd"));
        }
        if policy.command.trim().is_empty() {
            return Err("command: must name a program".into());
        }
        Ok(policy)
    }
}

/// A command in normal form, with its members in the order in which they are hashed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Normal {
    cwd: String,
    tokens: Vec<String>,
    valid: bool,
}

/// A path of the project in normal form, unless it is absolute or has a `..` part.
pub(crate) fn inside(path: &str) -> Option<RelPath> {
    let path = path.trim().replace('\\', "/");
    (!leads_out(&path)).then(|| path.parse().ok()).flatten()
}

fn leads_out(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
    let is_absolute = has_drive || path.starts_with(['/', '\\']) || path.starts_with("~/");
    is_absolute || path == "~" || path.split(['/', '\\']).any(|part| part == "..")
}

fn refuse_operators(text: &str) -> Result<(), String> {
    let found = OPERATORS.iter().find(|operator| text.contains(**operator));
    found.map_or(Ok(()), |operator| Err(format!("it holds {operator:?}")))
}

fn refuse_leaving(word: &str) -> Result<(), String> {
    let name = word.split_once('=').map_or(word, |(name, _)| name);
    if FOLDER_FLAGS.contains(&name) {
        return Err(format!("{name} changes its folder"));
    }
    // A short flag can have its value attached.
    let value = word.strip_prefix('-').and_then(|flag| flag.get(1..));
    if word.split('=').chain(value).any(leads_out) {
        return Err(format!("{word:?} is absolute or has `..`"));
    }
    Ok(())
}

impl Normal {
    fn new(cwd: &str, tokens: Vec<String>) -> Result<Self, String> {
        refuse_operators(cwd)?;
        let cwd =
            inside(cwd).ok_or_else(|| format!("the folder {cwd:?} is outside the project"))?;
        if tokens.is_empty() {
            return Err("it names no program".into());
        }
        tokens.iter().try_for_each(|word| refuse_operators(word).and(refuse_leaving(word)))?;
        Ok(Self { cwd: cwd.to_string(), tokens, valid: true })
    }

    /// The normal form of `line`, or why no allowlist admits it.
    pub(crate) fn of_line(line: &str) -> Result<Self, String> {
        let line = line.trim();
        let words = |text: &str| {
            refuse_operators(text)?;
            // Splitting drops backslashes, which separate the parts of a path on Windows.
            text.split_whitespace()
                .filter(|it| it.contains("..\\"))
                .try_for_each(refuse_leaving)?;
            shlex::split(&read::inline(text)).ok_or_else(|| "a quote is not closed".to_owned())
        };
        if let Some((first, rest)) = line.split_once("&&")
            && let [program, folder] = &words(first)?[..]
            && program == "cd"
        {
            return Self::new(folder, words(rest)?);
        }
        Self::new(".", words(line)?)
    }
}

impl AllowedCommand {
    /// Its normal form, or why it admits nothing.
    pub(crate) fn normal(&self) -> Result<Normal, String> {
        match self {
            Self::Line(line) => Normal::of_line(line),
            Self::Policy(CommandPolicy { command, args_prefix, cwd, .. }) => {
                let cwd = cwd.as_deref().filter(|cwd| !cwd.trim().is_empty());
                let tokens = [command.trim().to_owned()].into_iter().chain(args_prefix.clone());
                Normal::new(cwd.unwrap_or("."), tokens.collect())
            }
        }
    }

    /// The text that stands for it in hashes and comparisons, even if it admits nothing.
    pub(crate) fn key(&self) -> String {
        json::line(&self.hashed())
    }

    pub(crate) fn hashed(&self) -> Normal {
        let invalid = |_| Normal { cwd: ".".into(), tokens: vec![self.to_string()], valid: false };
        self.normal().unwrap_or_else(invalid)
    }
}

impl fmt::Display for AllowedCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => f.write_str(line),
            Self::Policy(policy) => f.write_str(&json::line(policy)),
        }
    }
}
