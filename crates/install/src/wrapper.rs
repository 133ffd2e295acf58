//! What a host and a timer ask for: some work, and then every notice that is owed.

use std::time::{Duration, Instant};

pub use loopgate_queue::Source;
use serde::Deserialize;

use crate::host::Recipient;
use crate::program::{Call, Voice};
use crate::{Programs, Result, Script, Setup};

/// A runner whose task was superseded needs a moment to let go of the queue.
const LOCK_PATIENCE: Duration = Duration::from_secs(300);
const LOCK_POLL: Duration = Duration::from_secs(1);
const LOCKED: u8 = 2;

const SCANS: [&str; 3] = ["queue-wait-tick", "queue-human-input-notify", "queue-terminal-notify"];

/// Ways to leave the start of a task to the timer, once `this` is read as `it`.
#[rustfmt::skip]
const QUEUE_ONLY: &[&str] = &[
    "queue only", "queue it only", "only queue it", "only enqueue it",
    "do not run it yet", "do not run it now", "do not execute it yet", "do not execute it now",
    "只入队", "只排队", "暂不执行", "不立即执行",
];

/// What is asked of the wrapper.
#[derive(Clone, Debug)]
pub enum Request {
    /// Act on a chat message.
    Route {
        /// Its text.
        message: String,
        /// Where it came from.
        source: Box<Source>,
        /// Whether the result is wanted as JSON.
        json: bool,
    },
    /// Run one task, with these flags of `run-queue`.
    RunOnce(Vec<String>),
    /// Run a task if one is due, with these flags of `queue-scheduler-tick`.
    SchedulerTick(Vec<String>),
}

/// Does what is asked, and then the scans. Returns the first exit code that is not 0.
pub fn run(setup: &Setup, programs: &Programs, request: &Request) -> Result<u8> {
    let wrapper = Wrapper { setup, programs };
    let mut code = match request {
        Request::Route { message, source, json } => wrapper.route(message, source, *json)?,
        Request::RunOnce(flags) => wrapper.tick("run-queue").args(flags).attend(Voice::Result)?,
        Request::SchedulerTick(flags) => {
            wrapper.tick("queue-scheduler-tick").args(flags).attend(Voice::Result)?
        }
    };
    // Work that failed is what a person most needs to hear of.
    for scan in SCANS {
        let scanned = wrapper.scan(scan).attend(Voice::Aside)?;
        code = if code == 0 { scanned } else { code };
    }
    Ok(code)
}

/// The command lines for one queue.
pub(crate) struct Wrapper<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) programs: &'a Programs,
}

impl Wrapper<'_> {
    pub(crate) fn command(&self, command: &str) -> Call {
        self.setup.call(&self.programs.cli).args([command, "--queue", self.setup.queue.as_str()])
    }

    pub(crate) fn scan(&self, scan: &str) -> Call {
        self.command(scan).args(["--notify-command", &self.setup.command(Script::Notify)])
    }

    fn tick(&self, command: &str) -> Call {
        let notifier = self.setup.command(Script::Notify);
        let config = self.setup.config();
        self.command(command).args([
            "--config",
            config.as_str(),
            "--progress-notify-command",
            &notifier,
        ])
    }

    /// Only reads the message. It goes through a pipe, since it may answer with a secret.
    fn read(&self, message: &str) -> Call {
        self.command("route-message").args(["--message-file", "-"]).input(message)
    }

    pub(crate) fn submit(&self, message: &str, source: &Source) -> Call {
        let Source { channel, target, account, message_id, reply_to, .. } = source;
        let fields = [
            ("channel", channel),
            ("target", target),
            ("account", account),
            ("message-id", message_id),
            ("reply-to", reply_to),
        ];
        // With `=`, since the id of a group can start with a dash.
        let flags = (fields.into_iter())
            .filter_map(|(name, value)| Some(format!("--source-{name}={}", value.as_ref()?)));
        self.read(message).args(["--route", "--confirm-execute"]).args(flags)
    }

    fn route(&self, message: &str, source: &Source, json: bool) -> Result<u8> {
        Recipient::of(source)?;
        let reading: Reading = self.read(message).args(["--json"]).json()?;
        let submit = self.submit(message, source).args(reading.flag());
        let code = submit.args(json.then_some("--json")).attend(Voice::Result)?;
        if code != 0 || !reading.starts_work(message) {
            return Ok(code);
        }
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match self.tick("run-queue").attend(Voice::Aside)? {
                LOCKED if Instant::now() < deadline => std::thread::sleep(LOCK_POLL),
                code => return Ok(code),
            }
        }
    }
}

/// What `route-message` makes of a message.
#[derive(Clone, Copy, Debug, Deserialize)]
struct Reading {
    intent: Intent,
    #[serde(default)]
    amendment: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Intent {
    Execute,
    HumanInput,
    Status,
    Direct,
}

impl Reading {
    fn flag(self) -> Option<&'static str> {
        match self.intent {
            Intent::Execute if self.amendment => Some("--amend-active"),
            Intent::Execute => Some("--supersede-active"),
            Intent::HumanInput | Intent::Status | Intent::Direct => None,
        }
    }

    fn starts_work(self, message: &str) -> bool {
        match self.intent {
            Intent::Execute => !self.amendment && !is_queue_only(message),
            // The timer may have backed off for hours while the task waited.
            Intent::HumanInput => true,
            Intent::Status | Intent::Direct => false,
        }
    }
}

fn is_queue_only(message: &str) -> bool {
    let words = message.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let words = words.replace(" this", " it").replace("don't", "do not");
    QUEUE_ONLY.iter().any(|phrase| words.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_request_holds_a_task_back() {
        for (message, expected) in [
            ("Use the loop to tidy up. Queue this  only.", true),
            ("Use the loop, but don't run it yet", true),
            ("走 loop：整理笔记，只入队", true),
            ("Use the loop on the script; I have not run it yet", false),
        ] {
            assert_eq!(is_queue_only(message), expected, "{message}");
        }
    }
}
