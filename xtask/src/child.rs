//! Starts other programs: in the foreground, or supervised and with their output kept.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use loopgate_core::Millis;
use loopgate_process::{Command, End, Environment, Stop, Stream, Watcher};

/// A whole environment.
pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// Supervised children have process groups of their own, which Ctrl-C does not reach.
static INTERRUPT: LazyLock<Stop> = LazyLock::new(|| Stop::on_signals().unwrap_or_default());

pub(crate) fn ensure_uninterrupted() -> Result<()> {
    ensure!(!INTERRUPT.is_requested(), "interrupted");
    Ok(())
}

/// Our environment without what `cargo run` says about this crate, which would make build scripts
/// run again, and without what would point git at this repository.
pub(crate) fn inherited_variables() -> Variables {
    const MISLEADING: [&str; 5] =
        ["CARGO_MANIFEST_", "CARGO_PKG_", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];
    let misleads = |name: &str| MISLEADING.iter().any(|prefix| name.starts_with(prefix));
    env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(misleads)).collect()
}

/// Our `PATH`, with these folders first.
pub(crate) fn search_path(first: &[&Path]) -> Result<OsString> {
    let rest = env::var_os("PATH").unwrap_or_default();
    let first = first.iter().map(|folder| folder.to_path_buf());
    Ok(env::join_paths(first.chain(env::split_paths(&rest)))?)
}

/// Runs a program on our terminal, where the user can watch it and stop it. It must succeed.
pub(crate) fn foreground(command: &mut std::process::Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// This program again, in a network namespace of its own.
pub(crate) fn without_network() -> Result<std::process::Command> {
    let mut unshare = std::process::Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.arg("--map-root-user");
    }
    unshare.arg("--net").arg(env::current_exe()?);
    Ok(unshare)
}

pub(crate) fn ensure_only_loopback() -> Result<()> {
    let devices = procfs::net::dev_status()?;
    ensure!(devices.keys().eq(["lo"]), "this is run only where loopback is the only network");
    Ok(())
}

/// What a program left when it ended by itself.
pub(crate) struct Output {
    pub(crate) exit_code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs a program with only these variables, and then ends whatever it left running.
pub(crate) fn supervised(command: Command, variables: &Variables, limit: Millis) -> Result<Output> {
    /// The supervisor keeps only the two ends of a stream, which would break a long JSON report.
    struct WholeStdout(Vec<u8>);

    impl Watcher for WholeStdout {
        fn output(&mut self, stream: Stream, bytes: &[u8]) {
            if stream == Stream::Out {
                self.0.extend(bytes);
            }
        }
    }

    let mut environment = Environment::default();
    for (name, value) in variables {
        environment.set(name, value);
    }
    let mut stdout = WholeStdout(Vec::new());
    let command = command.inherit_nothing().environment(&environment).timeout(limit);
    let finished = command.run(&INTERRUPT, &mut stdout)?;
    let stderr = finished.stderr.text();
    ensure_uninterrupted()?;
    ensure!(finished.end == End::Exited, "still running after {limit}\n{stderr}");
    let stdout = String::from_utf8_lossy(&stdout.0).into_owned();
    Ok(Output { exit_code: finished.exit_code, stdout, stderr })
}

impl Output {
    /// The ends of both streams, to show under a failure.
    pub(crate) fn transcript(&self) -> String {
        [("stdout", &self.stdout), ("stderr", &self.stderr)]
            .map(|(name, text)| match text.trim_end() {
                "" => format!("{name}: empty"),
                text => format!("{name}:\n{}", loopgate_core::text::excerpt(text, 3000)),
            })
            .join("\n")
    }
}
