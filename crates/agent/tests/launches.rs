//! The command lines. `cargo xtask hosts` shows that the real programs read them as meant.
#![cfg(test)]

use std::path::Path;

use loopgate_agent::{Host, Request, Role};

fn request() -> Request<'static> {
    Request {
        model: Some("ours"),
        extra_args: &[],
        commands: &[],
        writable: &[],
        role: Role::Worker,
        confined: false,
        max_cost: None,
        scratch: Path::new("/scratch"),
    }
}

/// The arguments, variables and files, as one text.
fn launched(host: Host, request: &Request) -> String {
    let launch = host.launch(request);
    assert!(launch.files.iter().all(|(path, _)| path.starts_with(request.scratch)));
    let args = launch.args.into_iter().map(|arg| arg.into_string().unwrap());
    let variables = launch.environment.into_iter().map(|(name, value)| format!("{name}={value}"));
    let files = launch.files.into_iter().map(|(_, text)| text);
    args.chain(variables).chain(files).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_users_model_and_mode_replace_ours() {
    for (host, ours, theirs) in [
        (Host::Claude, "dontAsk", "--permission-mode=plan"),
        (Host::Codex, "workspace-write", "-sread-only"),
        (Host::Gemini, "auto_edit", "--approval-mode=plan"),
        (Host::OpenCode, "OPENCODE_PERMISSION", "--auto"),
    ] {
        let plain = launched(host, &request());
        assert!(plain.contains(ours) && plain.contains("--model=ours"), "{plain}");
        let extra_args = &[theirs, "--model", "theirs"].map(String::from);
        let chosen = launched(host, &Request { extra_args, ..request() });
        assert!(chosen.contains(&extra_args.join(" ")), "{chosen}");
        assert!(!chosen.contains(ours) && !chosen.contains("ours"), "{chosen}");
    }
}

#[test]
fn a_check_stays_text() {
    let commands = &["gen '(a), b' *.js".to_owned()];
    for (host, rule) in [
        (Host::Claude, r#""Bash(gen '\\(a\\), b' \\\\*.js *)""#),
        (Host::Gemini, r#"commandRegex = "gen '\\(a\\), b' \\*\\.js\"""#),
        (Host::OpenCode, r#""gen '(a), b' ?.js":"allow""#),
    ] {
        let text = launched(host, &Request { commands, ..request() });
        assert!(text.contains(rule), "{text}");
    }
}

#[test]
fn a_reviewer_may_not_edit() {
    let review = |host| launched(host, &Request { role: Role::Reviewer, ..request() });
    assert!(!review(Host::Claude).contains("Edit"));
    assert!(review(Host::Gemini).contains("--approval-mode default"));
    assert!(review(Host::OpenCode).contains(r#""edit":"deny""#));
}

#[test]
fn other_arguments_leave_our_rules_in_force() {
    let commands = &["make test".to_owned(), "gen '(a), b'".to_owned()];
    let with = |host, argument: &str| {
        launched(host, &Request { extra_args: &[argument.to_owned()], commands, ..request() })
    };
    let claude = with(Host::Claude, "--settings=mine.json");
    assert_eq!(claude.matches("--settings").count(), 1, "{claude}");
    assert!(claude.contains("--allowedTools=Edit(./**),") && claude.contains("Bash(make test"));
    assert!(!claude.contains("gen"), "{claude}");
    assert!(with(Host::OpenCode, "--agent=mine").contains(r#""bash":{"*":"deny""#));
    assert!(with(Host::Gemini, "--debug").contains("\"web_fetch\"\ndecision = \"deny\""));
    assert!(!with(Host::Gemini, "--yolo").contains("web_fetch"));
}

#[test]
fn claudes_first_result_is_its_last() {
    assert!(launched(Host::Claude, &request()).contains("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"));
}

#[test]
fn claude_is_told_its_budget() {
    let request = Request { max_cost: "0.25".parse().ok(), ..request() };
    assert!(launched(Host::Claude, &request).contains("--max-budget-usd 0.25"));
}
