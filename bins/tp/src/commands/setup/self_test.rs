//! Shows that the installed hook blocks, in a scratch project with a scratch home.

use camino::Utf8Path;
use loopgate_core::text;
use loopgate_process::{Command, Environment, Stop};
use loopgate_setup::{Answer, Means, Site, Trial};
use serde::Serialize;

use super::{KIT, SCREEN, Setup, Sites};

/// The error says what is wrong, and the way out.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[derive(Serialize)]
pub(super) struct Check {
    pub(super) name: String,
    pub(super) ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fault: Option<String>,
}

fn check(name: impl Into<String>, outcome: Outcome) -> Check {
    let fault = outcome.err().map(|fault| fault.to_string());
    Check { name: name.into(), ok: fault.is_none(), fault }
}

pub(super) fn run(setup: &Setup, sites: &Sites) -> Vec<Check> {
    let site = setup.site(sites);
    let mut checks = vec![
        check("`tp` is on PATH", on_path()),
        check("the hooks and the skill are installed", installed(setup, site)),
        check("hooks are switched on", switched_on(sites)),
    ];
    // A refusal by a hook that the host will never run would prove nothing.
    if checks.iter().all(|check| check.ok) {
        let unable = |fault| vec![check("a scratch contract starts", Err(fault))];
        checks.extend(try_writes(site).unwrap_or_else(unable));
    }
    checks
}

fn on_path() -> Outcome {
    if which::which("tp").is_ok() {
        return Ok(());
    }
    let program = std::env::current_exe()?;
    let folder = program.parent().unwrap_or(&program).display();
    Err(format!("The host would let every call through. Add {folder} to PATH.").into())
}

fn installed(setup: &Setup, site: &Site) -> Outcome {
    let hooks = site.hooks(&KIT)?.into_iter().filter(|(_, is_there)| !is_there);
    let files = KIT.files.iter().map(|(name, _)| site.skill(&KIT).join(name));
    let missing: Vec<_> = (hooks.map(|(hook, _)| format!("`{}`", hook.command)))
        .chain(files.filter(|file| !file.exists()).map(String::from))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(format!("Missing: {}. Run `{}`.", text::listed(missing), setup.line()).into())
}

fn switched_on(Sites { project, user }: &Sites) -> Outcome {
    match &project.switched_off(user, &KIT)?[..] {
        [] => Ok(()),
        reasons => Err(format!("{}. Take that out.", reasons.join(", and ")).into()),
    }
}

fn try_writes(site: &Site) -> Outcome<Vec<Check>> {
    let scratch = tempfile::Builder::new().prefix("tp-self-test-").tempdir()?;
    let root = <&Utf8Path>::try_from(scratch.path())?.canonicalize_utf8()?;
    let folder = &root.join("project");
    std::fs::create_dir(folder)?;

    let mut environment = Environment::default();
    let names = std::env::vars_os().map(|(name, _)| name);
    for name in names.filter(|name| name.as_encoded_bytes().starts_with(b"TASKPLANE_")) {
        environment.unset(name);
    }
    environment.set("TASKPLANE_HOME", root.join("home"));
    let environment = &environment;
    let others = check("the other hooks hold nothing up", stay_quiet(site, folder, environment));

    let started = Command::new("tp", folder)
        .args(["new", "--workspace", folder.as_str(), "--scope", "inside/**", "Test the hook"])
        .environment(environment)
        .timeout(SCREEN.timeout)
        .run(&Stop::default(), &mut ())?;
    if !started.succeeded() {
        let said = started.stderr.text() + &started.stdout.text();
        let (program, said) = (which::which("tp")?, text::excerpt(said.trim(), 400));
        return Err(format!("`{} new` failed: {said}", program.display()).into());
    }

    let mut checks = Vec::new();
    for &means in Means::ALL {
        for (file, wanted, claim) in [
            ("outside/file.txt", Answer::Refused, "outside the scope is refused"),
            ("inside/file.txt", Answer::Through, "inside the scope goes through"),
        ] {
            let outcome =
                match site.try_write(&SCREEN, &Trial { folder, file, means, environment })? {
                    answer if answer == wanted => Ok(()),
                    Answer::Unchecked(reason) => Err(format!("{reason}.").into()),
                    Answer::Refused => Err("The hook refused it.".into()),
                    Answer::Through => Err("The hook let it through.".into()),
                };
            checks.push(check(format!("a write by {means} {claim}"), outcome));
        }
    }
    checks.push(others);
    Ok(checks)
}

/// Another `tp` on PATH may answer a stop hook with exit 2, which keeps Codex running for ever.
fn stay_quiet(site: &Site, folder: &Utf8Path, environment: &Environment) -> Outcome {
    let mut faults = Vec::new();
    for (hook, _) in site.hooks(&KIT)?.iter().filter(|(hook, _)| hook.moment != SCREEN.moment) {
        match site.try_event(hook, folder, environment)? {
            Answer::Through => {}
            Answer::Refused => faults.push(format!("`{}` blocks", hook.command)),
            Answer::Unchecked(reason) => faults.push(reason),
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    let (faults, program) = (text::listed(faults), which::which("tp")?);
    Err(format!("With no task, {faults}. Is {} the right program?", program.display()).into())
}
