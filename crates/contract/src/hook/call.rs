//! A tool call with its paths looked up, so that the rules need no file system.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use loopgate_agent::hook::{Action, ToolCall, patched_files};
use loopgate_scope::shell::{self, Command, Effect, Reach};

use super::{Surroundings, gemini, own};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A place that a call writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    /// Absolute, and through no link.
    pub(super) path: Utf8PathBuf,
    pub(super) reach: Reach,
    /// Whether it is a folder now, or may be meant as one.
    pub(super) is_folder: bool,
}

#[derive(Debug, Default)]
pub(super) struct Call {
    /// The shell line, if it is one.
    pub(super) line: Option<String>,
    pub(super) commands: Vec<Command>,
    pub(super) targets: Vec<Target>,
    /// The effects that name no path.
    pub(super) blind: Vec<Effect>,
}

impl Call {
    pub(super) fn new(call: &ToolCall, folder: &Utf8Path, around: &Surroundings) -> Self {
        match &call.action {
            Action::Write(paths) => {
                let given = paths.iter().map(|path| folder.join(path));
                let meant = paths.iter().filter_map(|it| gemini::rewritten(&call.tool, it, folder));
                let mut targets: Vec<_> =
                    given.chain(meant).map(|path| target(&path, Reach::File)).collect();
                targets.dedup();
                let blind = paths.iter().filter_map(|it| gemini::search(&call.tool, it, folder));
                Self { targets, blind: blind.collect(), ..Self::default() }
            }
            Action::Shell(line) => Self::of_line(line, folder, around),
            Action::Other => Self::default(),
        }
    }

    pub(super) fn of_line(line: &str, folder: &Utf8Path, around: &Surroundings) -> Self {
        let home = around.user_home.as_ref().map(|home| ("HOME", home.as_str()));
        let known: Vec<_> = home
            .into_iter()
            .chain([("TMPDIR", around.temp.as_str())])
            .chain([("PWD", folder.as_str())])
            .collect();
        let shell::Reading { commands, mut effects } = shell::read(line, &known);
        for patcher in commands.iter().filter(|command| command.program() == "apply_patch") {
            let paths = patched_files(line).into_iter().flatten();
            let at = |path| Utf8Path::new(&patcher.folder).join(path).into_string();
            effects.extend(paths.map(|path| Effect::Write(at(path), Reach::File)));
        }
        // Codex can type into a running shell, and shows none of that to the hook.
        let open = commands.iter().filter(|it| is_open_shell(it) && !line.contains(['|', '<']));
        effects
            .extend(open.map(|it| Effect::Sweep(format!("`{}` without a command", it.program()))));
        let mut call = Self { line: Some(line.to_owned()), commands, ..Self::default() };
        for effect in effects {
            match effect {
                Effect::Write(path, _) if is_device(&path) => {}
                Effect::Write(path, reach) => call.targets.push(target(&folder.join(path), reach)),
                Effect::Place { to, .. } if is_device(&to) => {}
                Effect::Place { to, name } => {
                    let place = folder.join(&to);
                    let place =
                        if to.ends_with('/') || place.is_dir() { place.join(name) } else { place };
                    call.targets.push(Target {
                        is_folder: !place.is_file(),
                        ..target(&place, Reach::File)
                    });
                }
                Effect::Unseen(what) if own::is_own_script(&what) => {}
                blind => call.blind.push(blind),
            }
        }
        call
    }
}

fn is_open_shell(command: &Command) -> bool {
    let is_option =
        |word: &String| word.starts_with('-') && word != "--version" && word != "--help";
    matches!(command.program(), "sh" | "bash" | "dash" | "zsh" | "ksh" | "fish")
        && command.arguments().iter().all(is_option)
}

fn is_device(path: &str) -> bool {
    let stream = path.strip_prefix("/dev/fd/").is_some_and(|number| number.parse::<u8>().is_ok());
    stream || matches!(path, "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/tty")
}

fn target(path: &Utf8Path, reach: Reach) -> Target {
    let path = match (path.parent(), path.file_name()) {
        // Removing a link leaves alone what it points to.
        (Some(folder), Some(name)) if reach == Reach::Tree && !path.as_str().ends_with('/') => {
            real(folder).join(name)
        }
        _ => real(path),
    };
    Target { is_folder: path.is_dir() || (reach != Reach::File && !path.exists()), path, reach }
}

/// Where an absolute path leads, even if its end does not exist or is a link to nothing.
pub(super) fn real(path: &Utf8Path) -> Utf8PathBuf {
    let mut found = Utf8PathBuf::from("/");
    follow(&mut found, path, &mut 0);
    found
}

fn follow(found: &mut Utf8PathBuf, path: &Utf8Path, links: &mut usize) {
    for part in path.components() {
        match part {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => drop(found.pop()),
            part => {
                found.push(part);
                if let Some(link) = found.read_link_utf8().ok().filter(|_| *links < MAX_LINKS) {
                    *links += 1;
                    found.pop();
                    follow(found, &link, links);
                }
            }
        }
    }
}
