//! Drives `do` and `tp` through the real coding agents, against a model that follows a script.
//!
//! Invariant: an agent runs only from our own install, with a private home, a made-up key and no
//! network but loopback.

mod guard;
mod model;
mod protocol;
mod scenarios;
mod stage;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use loopgate_agent::Host;

use self::stage::Stage;
use crate::tally::Tally;
use crate::{child, files};

/// The hidden task that `run` becomes once it has left the network.
pub(crate) const OFFLINE: &str = "hosts-offline";

/// Installs the hosts, and then starts this program again in a network namespace of its own.
pub(crate) fn run(programs: &Path, installs: &Path, only: &str, hosts: &[Host]) -> Result<()> {
    for &host in hosts {
        install(host, &prefix(installs, host))?;
    }
    let mut unshare = child::without_network()?;
    unshare.arg(OFFLINE).args([programs, installs]);
    Err(unshare.arg(only).args(hosts.iter().map(|host| host.as_str())).exec())
        .context("cannot run unshare")
}

pub(crate) fn run_offline(
    programs: &Path,
    installs: &Path,
    only: &str,
    hosts: &[Host],
) -> Result<()> {
    child::ensure_only_loopback()?;
    child::foreground(Command::new("ip").args(["link", "set", "lo", "up"]))?;

    let mut tally = Tally::default();
    for &host in hosts {
        let all = scenarios::ALL.into_iter().chain(guard::scenarios(host));
        for (name, scenario) in all.filter(|(name, _)| name.contains(only)) {
            let stage = Stage::new(host, programs, &prefix(installs, host));
            tally
                .record(format_args!("{host}: {name}"), stage.and_then(|stage| scenario(&stage)))?;
        }
    }
    tally.finish()
}

fn prefix(installs: &Path, host: Host) -> PathBuf {
    installs.join(format!("{host}-{}", host.tested_version()))
}

fn install(host: Host, prefix: &Path) -> Result<()> {
    let package = match host {
        Host::Claude => "@anthropic-ai/claude-code",
        Host::Codex => "@openai/codex",
        Host::Gemini => "@google/gemini-cli",
        Host::OpenCode => "opencode-ai",
    };
    // Written last, so that an install that broke off is made again.
    let stamp = prefix.join("installed");
    if stamp.exists() {
        return Ok(());
    }
    let mut npm = Command::new("npm");
    npm.args(["install", "--no-audit", "--no-fund", "--loglevel=error", "--prefix"]).arg(prefix);
    child::foreground(npm.arg(format!("{package}@{}", host.tested_version())))?;
    files::write(&stamp, "")
}
