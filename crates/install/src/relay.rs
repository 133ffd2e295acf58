//! What the runner sends through a host: tasks to its agent, and notices to people.

use std::convert::Infallible;

use loopgate_core::json;
use loopgate_queue::Source;

use crate::host::{Recipient, Turn};
use crate::program::Call;
use crate::setup::USUAL_AGENT;
use crate::{InstallError, Language, Result, Setup, log};

/// Holds the recipient of a notice, as JSON.
pub const SOURCE: &str = "LOOP_NOTIFICATION_SOURCE";
/// With the value `1`, nothing is sent.
pub const DRY_RUN: &str = "LOOP_NOTIFICATION_DRY_RUN";

const READING: [&str; 6] = [
    "LOOP_TASK_CONTRACT_FILE",
    "LOOP_DEV_PLAN_FILE",
    "LOOP_ACCEPTANCE_PLAN_FILE",
    "LOOP_LATEST_AMENDMENT_FILE",
    "LOOP_HUMAN_INPUT_CONTEXT_FILE",
    "LOOP_HUMAN_REVISION_REQUEST_FILE",
];

/// Turns this process into the host's agent, at work on the task that the variables describe.
pub fn dispatch(setup: &Setup, variable: impl Fn(&str) -> Option<String>) -> Result<Infallible> {
    let required = |name| variable(name).ok_or(InstallError::NoTask(name));
    let id = required("LOOP_TASK_ID")?;
    // The runner leaves out a body that would not fit in an argument.
    let body = match variable("LOOP_TASK_BODY") {
        Some(body) => body,
        None => format!("See `body` in {}", required("LOOP_TASK_FILE")?),
    };
    let files: String =
        READING.into_iter().filter_map(&variable).map(|file| format!("- {file}\n")).collect();
    let template = match setup.language {
        Language::English => include_str!("../templates/prompt.en.md"),
        Language::Chinese => include_str!("../templates/prompt.zh.md"),
    };
    let briefing = template
        .replace("{checkpoints}", &required("LOOP_CHECKPOINTS_DIR")?)
        .replace("{files}", &files);

    let agent = setup.worker_agent.as_ref().map_or(USUAL_AGENT, |agent| agent.as_str());
    let generation = required("LOOP_SESSION_GENERATION")?;
    let session = format!("agent:{agent}:loop-task-{id}-g{generation}");
    let prompt = format!("{briefing}\n## {id}\n\n{body}");
    let args = (setup.host.row().dispatch)(&Turn { agent, session: &session, prompt: &prompt });
    // It stays in the folder that the runner chose.
    Err(Call::new(&setup.host_bin, ".".into()).args(args).exec())
}

/// Turns this process into the host, sending `message` to the conversation in the JSON `source`.
///
/// A report that belongs to no conversation has the source `null`, and goes to the queue's
/// `reports.log`.
pub fn notify(setup: &Setup, source: &str, message: &str, is_dry_run: bool) -> Result<()> {
    let source: Option<Source> =
        json::parse(source.as_bytes()).or(Err(InstallError::NoRecipient))?;
    let Some(source) = source else {
        let file = setup.root.join(setup.records()).join("reports.log");
        return if is_dry_run { Ok(()) } else { log::append(&file, message) };
    };
    let row = setup.host.row();
    let send = setup.call(&setup.host_bin).args((row.send)(&Recipient::of(&source)?, message));
    match (is_dry_run, row.dry_run) {
        (false, _) => Err(send.exec()),
        (true, Some(flag)) => Err(send.args([flag]).exec()),
        (true, None) => Ok(()),
    }
}
