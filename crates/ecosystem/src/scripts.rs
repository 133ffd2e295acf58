//! Following the checks to the scripts that they execute.

use std::{collections::BTreeSet, sync::LazyLock};

use loopgate_core::RelPath;
use loopgate_scope::{resolve, shell, shell::Command};
use regex_lite::Regex;

use crate::Read;
use crate::index::{fits, regex, searchable};
use crate::manifest::package_scripts;
use crate::row::{Runner, Tasks};
use crate::table::{CHECKING_NAME, ECOSYSTEMS};

static CHECKING: LazyLock<Regex> = LazyLock::new(|| regex(CHECKING_NAME));
static SHELL_SHEBANG: LazyLock<Regex> = LazyLock::new(|| regex(r"^#!.*sh\b"));

/// What the checks execute in the base tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scripts {
    pub(crate) files: BTreeSet<String>,
    /// Paths at which a new file would run in place of one of `files`.
    pub(crate) shadows: BTreeSet<String>,
    /// Package scripts. They count in every package, since one command can run a whole workspace.
    pub(crate) names: BTreeSet<String>,
}

/// Shell text that the checks run.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    text: String,
    /// Where it starts.
    folder: String,
    /// The folder of the file that holds it, unless it is a check or a package script.
    ///
    /// Such a file usually runs the program under test too, so calls from it are judged by name.
    home: Option<String>,
}

impl Scripts {
    pub(crate) fn run_by(checks: &[String], folder: &str, base: Read) -> Self {
        let source =
            |check: &String| Source { text: check.clone(), folder: folder.into(), home: None };
        let mut pending: Vec<_> = checks.iter().map(source).collect();
        let (mut scripts, mut seen) = (Self::default(), BTreeSet::new());
        while let Some(source) = pending.pop() {
            if !seen.insert(source.clone()) {
                continue;
            }
            for command in shell::commands(&source.text) {
                let folder = resolve(&source.folder, &command.folder);
                let home = source.home.as_deref();
                pending.extend(scripts.follow_script(&command, &folder, home, base));
                let mut runners = ECOSYSTEMS.iter().flat_map(|row| row.runners);
                if let Some(runner) = runners.find(|r| r.programs.contains(&command.program()))
                    && (home.is_none() || command.words.iter().any(|word| CHECKING.is_match(word)))
                {
                    pending.extend(scripts.follow_runner(runner, &command, &folder, base));
                }
            }
        }
        scripts
    }

    fn follow_script(
        &mut self,
        command: &Command,
        folder: &str,
        home: Option<&str>,
        base: Read,
    ) -> Option<Source> {
        let typed = command.script()?;
        if home.is_some() && !CHECKING.is_match(typed.rsplit('/').next()?) {
            return None;
        }
        // In `$(dirname "$0")/lint.sh` or `$ROOT/ci/lint.sh`, only the end is known.
        let literal =
            typed.rsplit_once('$').map_or(Some(typed), |(_, end)| Some(end.split_once('/')?.1))?;
        let guesses = (home.is_some() || literal != typed).then(|| home.into_iter().chain([""]));
        let mut starts = [folder].into_iter().chain(guesses.into_iter().flatten());
        let (path, bytes) = starts.find_map(|start| read(start, literal, base))?;

        let text = searchable(&bytes).into_owned();
        let is_shell = match text.starts_with("#!") {
            true => SHELL_SHEBANG.is_match(&text),
            false => path.file_name().rsplit_once('.').is_none_or(|(_, end)| end.ends_with("sh")),
        };
        // A script that calls itself from ever deeper folders must not be followed for ever.
        let is_new = self.files.insert(path.as_str().to_owned());
        let home = Some(path.parent()?.as_str().to_owned());
        (is_new && is_shell).then(|| Source { text, folder: folder.to_owned(), home })
    }

    fn follow_runner(
        &mut self,
        runner: &Runner,
        command: &Command,
        folder: &str,
        base: Read,
    ) -> Vec<Source> {
        let folder = resolve(folder, command.option(runner.folder_options).unwrap_or_default());
        let Some(start) = inside(&folder, ".") else { return Vec::new() };
        let names = command.option(runner.file_options).map_or(runner.files.to_vec(), |f| vec![f]);
        let folders =
            [start.clone()].into_iter().chain(start.ancestors().filter(|_| runner.climbs));
        let candidates: Vec<_> = folders
            .flat_map(|folder| names.iter().filter_map(move |name| inside(folder.as_str(), name)))
            .collect();
        let found =
            candidates.iter().enumerate().find_map(|(at, path)| Some((at, base(path.as_str())?)));
        let Some((at, bytes)) = found else { return Vec::new() };
        let home = candidates[at].parent().unwrap_or_default().as_str().to_owned();

        match runner.tasks {
            Tasks::Recipes => {
                self.shadows.extend(candidates[..at].iter().map(|path| path.as_str().to_owned()));
                if !self.files.insert(candidates[at].as_str().to_owned()) {
                    return Vec::new();
                }
                let text = searchable(&bytes);
                let recipes = text.lines().filter(|line| line.starts_with(['\t', ' ']));
                let lines =
                    recipes.map(|line| line.trim_start().trim_start_matches(['@', '-', '+']));
                let source = |line: &str| Source {
                    text: line.to_owned(),
                    folder: folder.clone(),
                    home: Some(home.clone()),
                };
                lines.map(source).collect()
            }
            Tasks::PackageScripts => {
                // Options differ between package managers, so any word may be a script's name.
                let words = command.words.iter().skip(1).take_while(|&word| word != "--");
                let asked = words.map(|word| if word == "t" { "test" } else { word });
                let names: Vec<_> = asked
                    .flat_map(|name| ["pre", "", "post"].map(|when| format!("{when}{name}")))
                    .collect();
                let mut scripts = package_scripts(&bytes);
                scripts.retain(|script, _| names.iter().any(|name| fits(name, script)));
                self.names.extend(names);
                let source = |text| Source { text, folder: home.clone(), home: None };
                scripts.into_values().map(source).collect()
            }
        }
    }
}

/// Where `path` leads from `folder`, unless that is outside the repository.
fn inside(folder: &str, path: &str) -> Option<RelPath> {
    let path = resolve(folder, path);
    if path.is_empty() { Some(RelPath::default()) } else { path.parse().ok() }
}

fn read(folder: &str, path: &str, base: Read) -> Option<(RelPath, Vec<u8>)> {
    let path = inside(folder, path).filter(|path| !path.is_root())?;
    base(path.as_str()).map(|bytes| (path, bytes))
}
