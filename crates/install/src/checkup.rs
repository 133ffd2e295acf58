//! Checks an installation, and changes nothing.

use camino::Utf8PathBuf;
use loopgate_core::{Name, json, text};
use loopgate_queue::Source;
use loopgate_store::local;
use serde::{Deserialize, Serialize};

use crate::render::INSTRUCTIONS;
use crate::{Manifest, Script, Setup, relay};

/// One thing that was tried.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What it was.
    pub id: String,
    /// Whether it went well.
    pub ok: bool,
    /// What was found.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Check {
    pub(crate) fn new(id: impl Into<String>, outcome: Result<String, impl ToString>) -> Self {
        let ok = outcome.is_ok();
        Self { id: id.into(), ok, detail: outcome.unwrap_or_else(|error| error.to_string()) }
    }

    pub(crate) fn that(id: impl Into<String>, ok: bool, otherwise: &str) -> Self {
        Self::new(id, ok.then(String::new).ok_or(otherwise))
    }
}

/// Checks the files, the host, the worker, and the way that notices take.
pub fn run(setup: &Setup) -> Vec<Check> {
    let others = ["configs/loops/workspace-health.json", INSTRUCTIONS].map(Utf8PathBuf::from);
    let scripts = Script::ALL.iter().map(|&script| setup.script(script));
    let files = scripts.chain([setup.config(), Manifest::path(setup.host)]).chain(others);
    let mut checks: Vec<_> = files
        .map(|file| Check::that(format!("file:{file}"), setup.root.join(file).is_file(), "missing"))
        .collect();
    let version = setup.host_version().map(|version| text::first_line(&version).to_owned());
    checks.push(Check::new(format!("{}_cli", setup.host), version));
    let worker = setup.find_worker().transpose();
    checks
        .extend(worker.map(|found| Check::new("worker_agent", found.map(|w| w.agent.to_string()))));
    checks.extend([config(setup), notifier(setup)]);
    checks
}

/// A conversation that does not exist, for dry runs.
pub(crate) fn nobody() -> Source {
    Source { channel: Some("telegram".into()), target: Some("0".into()), ..Source::default() }
}

fn config(setup: &Setup) -> Check {
    #[derive(Deserialize)]
    struct Config {
        queue: Option<Name>,
        dispatcher: Option<String>,
    }
    const ID: &str = "queue_config";
    let dispatcher = setup.command(Script::Dispatch);
    match local::read_json::<Config>(&setup.root.join(setup.config())) {
        Ok(config) => Check::that(
            ID,
            config.queue.as_ref() == Some(&setup.queue)
                && config.dispatcher.as_ref() == Some(&dispatcher),
            &format!("`queue` should be {}, and `dispatcher` {dispatcher}", setup.queue),
        ),
        Err(error) => Check::new(ID, Err(error)),
    }
}

fn notifier(setup: &Setup) -> Check {
    let call = setup.call("/bin/sh").args([setup.script(Script::Notify).as_str(), "A dry run."]);
    let call = call.variable(relay::DRY_RUN, "1").variable(relay::SOURCE, json::line(&nobody()));
    Check::new("notification_dry_run", call.text().map(|_| String::new()))
}
