//! The programs around a queue, in one file that acts by the name under which it is started.

mod checkup;
mod context;
mod cron;
mod install;
mod manage;
mod scripts;

use std::process::ExitCode;

use clap::{Arg, Parser};
use loopgate_install::Host;

#[derive(Parser)]
#[command(multicall = true, version, propagate_version = true)]
enum Program {
    /// Connect a queue to OpenClaw, and to a systemd timer
    #[command(name = "loop-engineering-openclaw-install", mut_args = openclaw)]
    OpenClawInstall(install::Args),
    /// Check the connection to OpenClaw
    #[command(name = "loop-engineering-openclaw-doctor", mut_args = openclaw)]
    OpenClawDoctor(context::Target),
    /// Send a harmless task through OpenClaw, in a throw-away queue
    #[command(name = "loop-engineering-openclaw-smoke", mut_args = openclaw)]
    OpenClawSmoke(checkup::SmokeArgs),
    /// Upgrade or remove the connection to OpenClaw
    #[command(name = "loop-engineering-openclaw-manage")]
    OpenClawManage(manage::Args),
    /// Connect a queue to Hermes, and to a systemd timer
    #[command(name = "loop-engineering-hermes-install", mut_args = hermes)]
    HermesInstall(install::Args),
    /// Check the connection to Hermes
    #[command(name = "loop-engineering-hermes-doctor", mut_args = hermes)]
    HermesDoctor(context::Target),
    /// Send a harmless task through Hermes, in a throw-away queue
    #[command(name = "loop-engineering-hermes-smoke", mut_args = hermes)]
    HermesSmoke(checkup::SmokeArgs),
    /// Run a loop spec, log its output, and raise an alert if it exits non-zero
    RunLoopCron(cron::Args),
    /// What the installed scripts call
    LoopEngineeringHost(scripts::Args),
}

fn openclaw(arg: Arg) -> Arg {
    if arg.get_id() == "host_bin" { arg.long("openclaw-bin") } else { arg }
}

fn hermes(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "host_bin" => arg.long("hermes-bin"),
        "worker_agent" => arg.hide(true),
        _ => arg,
    }
}

fn main() -> ExitCode {
    loopgate_cli::main(&Default::default(), 1, |program| {
        let done = match program {
            Program::OpenClawInstall(args) => args.run(Host::OpenClaw),
            Program::OpenClawDoctor(target) => checkup::doctor(&target, Host::OpenClaw),
            Program::OpenClawSmoke(args) => args.run(Host::OpenClaw),
            Program::OpenClawManage(args) => args.run(Host::OpenClaw),
            Program::HermesInstall(args) => args.run(Host::Hermes),
            Program::HermesDoctor(target) => checkup::doctor(&target, Host::Hermes),
            Program::HermesSmoke(args) => args.run(Host::Hermes),
            Program::RunLoopCron(args) => args.run(),
            Program::LoopEngineeringHost(args) => args.run(),
        };
        done.map_err(|failure| failure.0)
    })
}
