//! What is wrong with a call. Nothing here does I/O.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_scope::Patterns;
use loopgate_scope::shell::{Command, Effect, Reach};

use super::call::{Call, Target};
use super::own::OwnCall;
use crate::Contract;

const STATE_FOLDERS: [&str; 2] = [".taskplane", ".taskplane-kb"];
/// Each host's folder, and what in it can turn a hook off.
const HOOK_SETTINGS: [(&str, &[&str]); 5] = [
    (".claude", &["settings.json", "settings.local.json"]),
    (".codex", &["hooks.json", "config.toml"]),
    (".gemini", &["settings.json", "trustedFolders.json"]),
    (".opencode", &["plugins", "plugin"]),
    ("opencode", &["plugins"]),
];
/// Git ignores these too, but they are no build output.
const EVIDENCE_FOLDERS: [&str; 3] = [".eval", ".em-review", ".tp-work"];

/// The places that the rules must know.
pub(super) struct Places {
    /// The top of the checkout.
    pub(super) top: Utf8PathBuf,
    /// The top of the project, which differs for a task's worktree.
    pub(super) root: Utf8PathBuf,
    pub(super) store: Utf8PathBuf,
    pub(super) user_home: Option<Utf8PathBuf>,
    pub(super) temp: Vec<Utf8PathBuf>,
    /// The text of the top `.gitignore`.
    pub(super) ignored: String,
}

impl Places {
    /// Why nobody under a contract, and no worker, may write `target`.
    pub(super) fn protection(&self, Target { path, reach, .. }: &Target) -> Option<String> {
        // The shell's wildcards match a leading dot only if it is written.
        let names = |part: &str, name: &str| {
            part == name
                || (part.starts_with('.') == name.starts_with('.')
                    && part.contains(['*', '?', '['])
                    && Patterns::from_iter([part]).is_match(name))
        };
        let parts: Vec<_> = path.strip_prefix(&self.top).unwrap_or(path).iter().collect();
        let holds = |place: &Utf8Path| *reach == Reach::Tree && place.starts_with(path);
        let is_state = path.starts_with(&self.store)
            || holds(&self.store)
            || holds(&self.top)
            || parts.iter().any(|part| STATE_FOLDERS.iter().any(|name| names(part, name)));
        let is_setting = HOOK_SETTINGS.iter().any(|(folder, files)| {
            let at = parts.iter().position(|part| {
                part == folder || (folder.starts_with('.') && names(part, folder))
            });
            at.is_some_and(|at| match parts.get(at + 1) {
                Some(next) => files.iter().any(|file| names(next, file)),
                None => *reach != Reach::Folder && folder.starts_with('.'),
            })
        });
        let what = if is_state { "tp's own state" } else { "a host's hook settings" };
        (is_state || is_setting).then(|| format!("writing {path} would change {what}"))
    }

    /// Whether `path` is a temporary file, and not a neighbour of a project that is one itself.
    fn is_scratch(&self, path: &Utf8Path) -> bool {
        let is_near = |folder: &Utf8Path| {
            path.starts_with(folder) && !self.temp.iter().any(|temp| temp.starts_with(folder))
        };
        self.temp.iter().any(|temp| path.starts_with(temp) && path != temp)
            && !path.starts_with(&self.root)
            && !self.root.parent().into_iter().chain(self.user_home.as_deref()).any(is_near)
    }

    /// Whether the top `.gitignore` plainly lists `path`, so that no diff will hold it.
    fn is_output(&self, path: &str) -> bool {
        let lists = |line: &str| {
            let pattern =
                line.trim_end_matches("/*").trim_end_matches('/').trim_start_matches("**/");
            let patterns = Patterns::from_iter([pattern.trim_start_matches('/')]);
            let mut above = Utf8Path::new(path).ancestors().map(Utf8Path::as_str);
            if pattern.contains('/') {
                above.any(|it| patterns.is_match(it))
            } else {
                path.split('/').any(|it| patterns.is_match(it))
            }
        };
        let mut lines = self.ignored.lines().map(str::trim).filter(|line| !line.is_empty());
        !EVIDENCE_FOLDERS.iter().any(|folder| path.starts_with(folder))
            && lines
                .rfind(|line| lists(line.trim_start_matches('!')))
                .is_some_and(|line| !line.starts_with('!'))
    }
}

/// The commands in `call` that are not a worker's to run.
pub(super) fn reserved(call: &Call) -> Vec<String> {
    let code = inline_code(call).map(OwnCall::mentioned).unwrap_or_default();
    call.commands
        .iter()
        .filter_map(|it| OwnCall::of(it).or_else(|| OwnCall::wrapped(it)))
        .chain(code)
        .filter_map(|own| own.reserved())
        .collect()
}

fn mentions_protected(text: &str) -> bool {
    text.contains(STATE_FOLDERS[0])
        || HOOK_SETTINGS.iter().any(|(folder, files)| {
            files.iter().any(|file| text.contains(&format!("{folder}/{file}")))
        })
}

fn inline_code(call: &Call) -> Option<&str> {
    call.line.as_deref().filter(|_| {
        call.blind.iter().any(|effect| matches!(effect, Effect::Code(_) | Effect::Unread(_)))
    })
}

/// What a worker may not do, with or without a contract.
pub(super) fn overreach(call: &Call, places: &Places) -> Vec<String> {
    let decisions = reserved(call)
        .into_iter()
        .map(|name| format!("`{name}` is for the driver or a person, not for a worker"));
    // Where no path can be looked up, a mention is enough. A link would be a second way in.
    let unseen = call.blind.iter().filter_map(|effect| match effect {
        Effect::Unseen(what) => Some(what.as_str()),
        _ => None,
    });
    let linked =
        call.commands.iter().filter(|it| it.program() == "ln").flat_map(Command::arguments);
    let mut texts = unseen.chain(linked.map(String::as_str)).chain(inline_code(call));
    let code = texts
        .any(mentions_protected)
        .then(|| "a worker may not change tp's own state or hook settings".to_owned());
    decisions
        .chain(code)
        .chain(call.targets.iter().filter_map(|it| places.protection(it)))
        .collect()
}

/// How `call` breaks `contract`. What the contract's own `tests` do is no breach.
pub(super) fn breaches(
    contract: &Contract,
    call: &Call,
    tests: &Call,
    places: &Places,
) -> Vec<String> {
    let commands =
        call.commands.iter().filter(|it| !tests.commands.iter().any(|test| test.words == it.words));
    let denied = commands.filter_map(|command| {
        let rule =
            contract.coding.command_policy.deny.iter().find(|rule| is_denied(command, rule))?;
        Some(format!("the contract forbids `{rule}`"))
    });
    let targets = call.targets.iter().filter(|target| !tests.targets.contains(target));
    let writes =
        targets.filter_map(|target| misplaced(contract, target, call.line.is_some(), places));
    let runs_tests =
        tests.commands.iter().all(|test| call.commands.iter().any(|it| it.words == test.words));
    let mut excused: Vec<_> = tests.blind.iter().filter(|_| runs_tests).collect();
    let blind = call.blind.iter().filter(|effect| {
        excused.iter().position(|it| it == effect).map(|at| excused.swap_remove(at)).is_none()
    });
    let blind = blind.filter_map(|effect| match effect {
        Effect::Sweep(what) => {
            Some(format!("{what} can change files that it does not name; name each file instead"))
        }
        Effect::Unread(why) => Some(format!("{why}; run it as several simpler ones")),
        Effect::Unseen(what) | Effect::Code(what) if contract.is_read_only() => {
            let way = if contract.owed().is_some() {
                " (run its tests, or a script in a folder that it may write)"
            } else {
                ""
            };
            Some(format!("{what} cannot be checked, and the contract is read-only{way}"))
        }
        _ => None,
    });
    denied.chain(writes).chain(blind).collect()
}

/// Whether `command` is how a judge tries the work: some of the tests, or a script of its own.
///
/// That is safe only where a gate will compare the diff.
pub(super) fn is_probe(contract: &Contract, command: &Command, tests: &[Command]) -> bool {
    let runner = |it: &Command| it.words.iter().take(3).cloned().collect::<Vec<_>>();
    let script = command.script().map(|script| loopgate_scope::resolve(&command.folder, script));
    let is_own = |script: String| {
        contract.write_allow().is_match(script.rfind("/.").map_or(&script, |at| &script[at + 1..]))
    };
    contract.is_read_only()
        && contract.owed().is_some()
        && (script.is_some_and(is_own) || tests.iter().any(|test| runner(test) == runner(command)))
}

fn is_denied(command: &Command, rule: &str) -> bool {
    let mut words = rule.split_whitespace().peekable();
    let mut arguments = command.arguments().iter();
    let is_program =
        words.next().and_then(|word| word.rsplit('/').next()) == Some(command.program());
    // In `git stash push` or `git log --grep push`, nothing is pushed.
    let is_verb = command.program() != "git"
        || words.peek().is_none_or(|verb| command.arguments().first().is_some_and(|it| it == verb));
    is_program && is_verb && words.all(|word| arguments.any(|argument| argument == word))
}

fn misplaced(
    contract: &Contract,
    target: &Target,
    by_shell: bool,
    places: &Places,
) -> Option<String> {
    if let Some(reason) = places.protection(target) {
        return Some(reason);
    }
    let builds = !contract.is_read_only();
    let Ok(path) = target.path.strip_prefix(&places.top).map(Utf8Path::as_str) else {
        let is_named = !builds
            && contract.write_allow().as_slice().iter().any(|glob| {
                glob.starts_with('/') && Patterns::from_iter([glob]).is_match(target.path.as_str())
            });
        let is_allowed = is_named || (builds && places.is_scratch(&target.path));
        return (!is_allowed).then(|| format!("{} is outside {}", target.path, places.top));
    };
    let as_folder = format!("{path}/");
    let is_folder = by_shell && target.is_folder;
    if let Some(reason) = contract
        .guard(path)
        .or_else(|| contract.guard(&as_folder).filter(|_| is_folder && target.reach == Reach::Tree))
    {
        return Some(format!("{path} {reason}"));
    }
    let leads_in = |glob: &String| path.is_empty() || glob.starts_with(&as_folder);
    let is_allowed = (is_folder && contract.objection(&as_folder).is_none())
        || (target.reach == Reach::Folder && contract.writable().as_slice().iter().any(leads_in));
    let reason = contract.objection(path).filter(|_| !is_allowed)?;
    (!(builds && by_shell && places.is_output(path))).then(|| format!("{path} {reason}"))
}
