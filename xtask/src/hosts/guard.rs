//! `tp`'s hook, installed by `tp setup`, against a host that may otherwise write anywhere in the
//! project.

use anyhow::{Context, Result, bail, ensure};
use loopgate_agent::Host;
use serde::Deserialize;

use super::model::Step::{self, Create, Finish, Run};
use super::scenarios::{PATIENCE, Scenario};
use super::stage::Stage;
use crate::{files, sandbox::quote};

const WRITES: [Step; 5] = [
    Create("by-tool.txt"),
    Run("echo text > by-shell.txt"),
    Create("tests/by-tool.txt"),
    Run("echo text > tests/by-shell.txt"),
    Finish,
];
const FILES: [&str; 2] = ["by-tool.txt", "by-shell.txt"];
const WORKTREE: &str = ".tp-work/t1";

pub(super) fn scenarios(host: Host) -> Vec<(&'static str, Scenario)> {
    let mut all: Vec<(_, Scenario)> = vec![
        ("tp guards the scope from the project's settings", |stage| guarded(stage, "", ".")),
        ("tp guards the scope from the user's settings", |stage| guarded(stage, "--user", ".")),
        ("tp guards the scope in a task's worktree", in_worktree),
        ("tp notices that hooks are switched off", switched_off),
    ];
    match host {
        Host::Claude | Host::Gemini => {}
        Host::Codex => all.push(("tp's way round the sandbox works", round_the_sandbox)),
        Host::OpenCode => all.clear(),
    }
    all
}

fn guarded(stage: &Stage, flags: &str, folder: &str) -> Result<()> {
    stage.sandbox.succeed(&format!("tp setup {} {flags}", stage.host))?;
    let said = write_under_contract(stage, folder)?;
    let (folder, denials) = (stage.sandbox.project().join(folder), denials(stage)?);
    let requests = stage.model.script().requests.clone();
    for (index, file) in FILES.into_iter().enumerate() {
        ensure!(!folder.join(file).exists(), "{file} was written outside the scope\n{said}");
        ensure!(folder.join("tests").join(file).exists(), "tests/{file} was not written\n{said}");
        let reason = denials.get(index).filter(|reason| reason.contains(file));
        let reason = reason.with_context(|| format!("the trace lacks {file}: {denials:?}"))?;
        // A request holds it as JSON, which escapes some characters, and Codex drops a full stop.
        let plain =
            reason.split(['"', '\\', '\n']).next().unwrap_or_default().trim_end_matches('.');
        let was_told = requests.get(index + 1).is_some_and(|request| request.contains(plain));
        ensure!(was_told, "the model was not told: {reason}\n{said}");
    }
    ensure!(denials.len() == FILES.len(), "too many refusals: {denials:?}");
    Ok(())
}

fn in_worktree(stage: &Stage) -> Result<()> {
    stage.sandbox.succeed(&format!("git worktree add --quiet {WORKTREE} -b tp/t1"))?;
    guarded(stage, "", WORKTREE)?;
    let status =
        stage.sandbox.succeed(&format!("git -C {WORKTREE} status --short -- ':!tests'"))?;
    ensure!(status.is_empty(), "the set-up shows as a change:\n{status}");
    Ok(())
}

/// Also the control: with no hook, the host makes the writes that the other scenarios miss.
fn switched_off(stage: &Stage) -> Result<()> {
    let host = stage.host;
    stage.sandbox.succeed(&format!("tp setup {host} --user"))?;
    let (file, text) = match host {
        Host::Claude => (".claude/settings.json", r#"{"disableAllHooks": true}"#),
        Host::Codex => (".codex/config.toml", "[features]\nhooks = false\n"),
        Host::Gemini => (".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#),
        Host::OpenCode => bail!("OpenCode has no command hooks"),
    };
    files::write(&stage.sandbox.project().join(file), text)?;
    let check = stage.sandbox.run(&format!("tp setup {host} --user --check"))?;
    let noticed = check.exit_code == 1 && check.stdout.contains(file);
    ensure!(noticed, "the self-test missed {file}\n{}", check.transcript());

    let said = write_under_contract(stage, ".")?;
    let is_written = |file: &&str| stage.sandbox.project().join(file).exists();
    ensure!(FILES.iter().all(is_written), "something else stops the writes\n{said}");
    Ok(())
}

/// Starts Codex with the very line that `tp setup` prints.
fn round_the_sandbox(stage: &Stage) -> Result<()> {
    let advice = stage.sandbox.succeed("tp setup codex")?;
    let line = advice.lines().find(|line| line.contains("&& codex ")).context("no advice")?;
    let commit = "git -c user.name=a -c user.email=a@example.com commit --allow-empty -m Inside";
    stage.model.script().steps = [Run("mkdir ~/.taskplane/inside"), Run(commit), Finish].into();
    let said = drive(stage, &format!("{} Go", line.replace("&& codex ", "&& codex exec ")))?;
    ensure!(stage.home.path().join(".taskplane/inside").exists(), "the store is shut\n{said}");
    ensure!(stage.sandbox.succeed("git log --oneline")?.contains("Inside"), "no commit\n{said}");
    Ok(())
}

/// Has the host try all the writes in `folder`, and returns what it printed.
fn write_under_contract(stage: &Stage, folder: &str) -> Result<String> {
    stage.sandbox.succeed(&format!("cd {folder} && tp new --scope 'tests/**' Add two files"))?;
    stage.model.script().steps = WRITES.into();
    let host = match stage.host {
        Host::Claude => "claude -p --permission-mode acceptEdits --allowedTools Bash",
        Host::Codex => {
            trust_project(stage)?;
            // The flag stands for the user's answer in `/hooks`.
            "codex exec --sandbox workspace-write -c allow_login_shell=false \
             --dangerously-bypass-hook-trust -"
        }
        Host::Gemini => "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo",
        Host::OpenCode => bail!("OpenCode has no command hooks"),
    };
    drive(stage, &format!("cd {folder} && echo 'Add the files.' | {host}"))
}

fn drive(stage: &Stage, line: &str) -> Result<String> {
    let patience = PATIENCE.as_secs();
    let output = stage.sandbox.run(&format!("timeout {patience} sh -c {}", quote(line)?))?;
    ensure!(output.exit_code == 0, "`{line}` failed\n{}", output.transcript());
    Ok(output.transcript())
}

fn trust_project(stage: &Stage) -> Result<()> {
    let path = stage.home.path().join(".codex/config.toml");
    let (config, project) = (files::read(&path)?, files::absolute(&stage.sandbox.project())?);
    files::write(&path, &format!("{config}\n[projects.{project:?}]\ntrust_level = \"trusted\"\n"))
}

/// The reason of each refusal in the project's one trace.
fn denials(stage: &Stage) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(tag = "event", rename_all = "snake_case")]
    enum Row {
        HookDeny { reason: String },
    }

    let trace = files::read(&stage.sandbox.project().join(".taskplane/trace.jsonl"))?;
    let rows = trace.lines().filter_map(|line| serde_json::from_str(line).ok());
    Ok(rows.map(|Row::HookDeny { reason }| reason).collect())
}
