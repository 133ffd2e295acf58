//! Calls of `tp` itself: which are not a worker's to make, and which cost no action.

use loopgate_scope::shell::Command;

/// The programs that may stand beside a free call without making it an action.
const FILTERS: [&str; 8] = ["", "cd", "echo", "jq", "head", "tail", "cat", "grep"];

/// The arguments of one call, without `--workspace`.
pub(super) struct OwnCall<'a>(Vec<&'a str>);

fn is_tp(word: &str) -> bool {
    matches!(word.rsplit('/').next(), Some("tp" | "tp.py"))
}

impl<'a> OwnCall<'a> {
    fn new(mut words: impl Iterator<Item = &'a str>) -> Self {
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            if word == "--workspace" {
                words.next();
            } else if word != "--" && !word.starts_with("--workspace=") {
                kept.push(word);
            }
        }
        Self(kept)
    }

    pub(super) fn of(command: &'a Command) -> Option<Self> {
        let words = || command.words.iter().map(String::as_str);
        let first = words().next()?;
        let is_computed = first.starts_with(['$', '`'])
            && (first.contains("tp") || first.contains("TP") || words().nth(1) == Some("loop"));
        if is_tp(first) || is_computed {
            return Some(Self::new(words().skip(1)));
        }
        command.script().filter(|script| is_tp(script))?;
        Some(Self::new(words().skip_while(|word| !is_tp(word)).skip(1)))
    }

    /// A `tp loop` that some unknown program is asked to run.
    pub(super) fn wrapped(command: &'a Command) -> Option<Self> {
        let at = command.words.windows(2).position(|pair| is_tp(&pair[0]) && pair[1] == "loop")?;
        let call = Self::new(command.words[at + 1..].iter().map(String::as_str));
        (!FILTERS.contains(&command.program())).then_some(call)
    }

    /// What look like calls in code that cannot be parsed.
    pub(super) fn mentioned(code: &'a str) -> Vec<Self> {
        let words = code.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        words
            .split(|word| is_tp(word))
            .skip(1)
            .map(|rest| Self::new(rest.iter().copied().take(6)))
            .collect()
    }

    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word.split('=').next() == Some(flag))
    }

    /// The command's name, if it decides about a worker's work.
    pub(super) fn reserved(&self) -> Option<String> {
        let is_computed = |word: &str| word.contains(['$', '`', '{', '*', '?']);
        let length = match self.0[..] {
            [_, "--help" | "-h"] | [_, _, "--help" | "-h"] => return None,
            [
                "loop",
                "next" | "submit" | "status" | "evidence" | "guide" | "request" | "wave",
                ..,
            ] if !self.has("--advisory") => return None,
            ["loop", _, ..] | ["req", "signoff", ..] => 2,
            ["req", verb, ..] if is_computed(verb) => 2,
            ["budget", ..]
                if self.has("--grant") || self.0.iter().any(|word| is_computed(word)) =>
            {
                1
            }
            ["new" | "clear" | "track" | "setup" | "stage" | "screen" | "worktree-cleanup", ..] => {
                1
            }
            [verb, ..] if is_computed(verb) => 1,
            _ => return None,
        };
        Some(format!("tp {}", self.0[..length].join(" ")))
    }

    fn is_free(&self) -> bool {
        match self.0[..] {
            [
                "loop" | "status" | "contracts" | "version" | "--version" | "summary" | "context",
                ..,
            ] => true,
            ["clear", ..] => self.has("--approved-by"),
            ["budget", ..] => self.has("--grant") && self.has("--approved-by"),
            _ => false,
        }
    }

    fn is_closing(&self) -> bool {
        matches!(self.0[..], ["dod" | "req" | "decision", ..])
    }
}

fn are_only(commands: &[Command], kind: impl Fn(&OwnCall) -> bool) -> bool {
    let is_kind = |command: &Command| OwnCall::of(command).is_some_and(|call| kind(&call));
    commands.iter().any(is_kind)
        && commands.iter().all(|it| is_kind(it) || FILTERS.contains(&it.program()))
}

/// Whether a line only steers the loop or looks at it.
pub(super) fn are_free(commands: &[Command]) -> bool {
    are_only(commands, |call| call.is_free())
}

/// Whether a line only records the result of the work.
pub(super) fn are_closing(commands: &[Command]) -> bool {
    are_only(commands, |call| call.is_closing())
}

/// Whether the script that a line cannot see into is `tp`, called by its path.
pub(super) fn is_own_script(unseen: &str) -> bool {
    is_tp(unseen.trim_end_matches('`'))
}
