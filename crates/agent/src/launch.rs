//! What a run needs, and the command line that gives it no more than that.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::hosts::{claude, codex, gemini, opencode};
use crate::{Host, Usd};

/// What an agent is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It edits files and runs the checks.
    Worker,
    /// It reads and runs the checks.
    Reviewer,
}

/// What one run of an agent needs.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The model, if not the host's default.
    pub model: Option<&'a str>,
    /// The user's own arguments. A model or a permission mode among them replaces ours.
    pub extra_args: &'a [String],
    /// The command lines of the checks, which the agent may run.
    pub commands: &'a [String],
    /// The folders that it must write to besides the working one, as absolute paths.
    pub writable: &'a [PathBuf],
    /// Whether it may edit.
    pub role: Role,
    /// Whether the caller confines it with Landlock.
    pub confined: bool,
    /// The most that it may spend, for a host that can stop itself.
    pub max_cost: Option<Usd>,
    /// A folder for [`Launch::files`], as an absolute path.
    pub scratch: &'a Path,
}

impl Request<'_> {
    /// Whether the user's arguments hold one of these options: `-m x`, `-mx` or `--model=x`.
    pub(crate) fn chooses(&self, options: &[&str]) -> bool {
        let is = |arg: &str, option: &str| match arg.strip_prefix(option) {
            Some(rest) => rest.is_empty() || rest.starts_with('=') || !option.starts_with("--"),
            None => false,
        };
        self.extra_args.iter().any(|arg| options.iter().any(|option| is(arg, option)))
    }
}

/// How to start [`Host::program`] in the working folder, with the prompt on standard input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Variables to add to its environment.
    pub environment: Vec<(String, String)>,
    /// Files to write first, with their text.
    pub files: Vec<(PathBuf, String)>,
}

impl Launch {
    pub(crate) fn new(args: &[&str]) -> Self {
        Self { args: args.iter().map(OsString::from).collect(), ..Self::default() }
    }

    pub(crate) fn option(&mut self, name: &str, value: impl Into<OsString>) {
        self.args.extend([name.into(), value.into()]);
    }

    pub(crate) fn variable(&mut self, name: &str, value: impl Into<String>) {
        self.environment.push((name.to_owned(), value.into()));
    }

    /// Adds a file, and gives its path back.
    pub(crate) fn file(&mut self, path: PathBuf, text: String) -> PathBuf {
        self.files.push((path.clone(), text));
        path
    }
}

impl Host {
    /// The narrowest way to run this host that meets the request.
    pub fn launch(self, request: &Request) -> Launch {
        let mut launch = match self {
            Self::Claude => claude::launch(request),
            Self::Codex => codex::launch(request),
            Self::Gemini => gemini::launch(request),
            Self::OpenCode => opencode::launch(request),
        };
        if let Some(model) = request.model.filter(|_| !request.chooses(&["--model", "-m"])) {
            launch.args.push(format!("--model={model}").into());
        }
        launch.args.extend(request.extra_args.iter().map(OsString::from));
        launch
    }
}
