//! The programs whose job is to run something else, and how their arguments are laid out.

/// A program that runs the command in the rest of its arguments.
pub(super) struct Wrapper {
    pub(super) names: &'static [&'static str],
    /// The options that take a value.
    pub(super) valued: &'static [&'static str],
    /// How many operands of its own come before the command.
    pub(super) operands: usize,
}

/// The options with which `env` is given a line to split.
pub(super) const SPLITS: &[&str] = &["-S", "--split-string"];
pub(super) const ENV_VALUED: &[&str] = &["-u", "--unset", "-C", "--chdir", "-S", "--split-string"];

pub(super) const WRAPPERS: &[Wrapper] = &[
    Wrapper { names: &["env"], valued: ENV_VALUED, operands: 0 },
    Wrapper { names: &["exec"], valued: &["-a"], operands: 0 },
    Wrapper { names: &["time"], valued: &["-f", "--format", "-o", "--output"], operands: 0 },
    Wrapper { names: &["timeout"], valued: &["-s", "--signal", "-k", "--kill-after"], operands: 1 },
    Wrapper { names: &["nice"], valued: &["-n", "--adjustment"], operands: 0 },
    Wrapper { names: &["ionice"], valued: &["-c", "--class", "-n", "--classdata"], operands: 0 },
    Wrapper { names: &["taskset", "chrt"], valued: &[], operands: 1 },
    Wrapper { names: &["stdbuf"], valued: &["-i", "-o", "-e"], operands: 0 },
    Wrapper { names: &["sudo", "doas"], valued: &["-u", "--user", "-g", "-p"], operands: 0 },
    Wrapper { names: &["flock"], valued: &["-w", "--timeout", "-E"], operands: 1 },
    Wrapper { names: &["busybox", "setsid", "xvfb-run"], valued: &[], operands: 0 },
    Wrapper {
        names: &["builtin", "command", "coproc", "cross-env", "nohup"],
        valued: &[],
        operands: 0,
    },
];

/// The words that run a command or a script in a project's own environment.
pub(super) const LAUNCHERS: &[&str] = &[
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "hatch run",
    "npx",
    "pnpm exec",
    "bun run",
    "deno run",
    "bundle exec",
];

/// The launchers' options that take a value.
pub(super) const LAUNCHER_VALUED: &[&str] =
    &["-p", "--package", "--python", "--with", "--extra", "--group", "--project", "--env-file"];

/// The endings by which a launcher tells a script from a program.
pub(super) const SCRIPT_ENDINGS: &[&str] = &[".py", ".js", ".mjs", ".ts"];

/// A program that runs the script named by its first operand.
pub(super) struct Interpreter {
    /// Without a version: `python` stands for `python3.12` too.
    pub(super) names: &'static [&'static str],
    /// The options that take a value.
    pub(super) valued: &'static [&'static str],
    /// The options with which the code comes from somewhere other than a script.
    pub(super) scriptless: &'static [&'static str],
}

pub(super) const SHELL: Interpreter = Interpreter {
    names: &["sh", "bash", "dash", "ksh", "zsh"],
    valued: &["-o", "-O", "--rcfile"],
    scriptless: &["-c", "-s", "-n"],
};

pub(super) const INTERPRETERS: &[Interpreter] = &[
    SHELL,
    Interpreter { names: &["source", ".", "bats"], valued: &[], scriptless: &[] },
    Interpreter { names: &["python", "pypy"], valued: &["-W", "-X"], scriptless: &["-c", "-m"] },
    Interpreter {
        names: &["node", "tsx", "ts-node"],
        valued: &["-r", "--require", "--import", "--loader", "--env-file", "--test-reporter"],
        scriptless: &["-e", "--eval", "-p", "--print", "-c", "--check", "--run"],
    },
    Interpreter {
        names: &["ruby", "perl"],
        valued: &["-I", "-r"],
        scriptless: &["-e", "-E", "-c"],
    },
    Interpreter { names: &["php", "lua"], valued: &["-d"], scriptless: &["-r", "-e", "-l"] },
];
