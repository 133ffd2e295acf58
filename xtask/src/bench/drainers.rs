//! Other queues, which drain the same worker as ours.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::stopwatch::{self, Reading};
use crate::sandbox::{Sandbox, quote};

const HUEY_TASKS: u32 = 100;
/// It looks at its tasks only a few times a second.
const PUEUE_TASKS: u32 = 8;

fn sandbox(program: &Path) -> Result<Sandbox> {
    let mut sandbox = Sandbox::for_bench(program)?;
    sandbox.set("LOOP_CHECKPOINTS_DIR", sandbox.project());
    Ok(sandbox)
}

/// The time for each task. `python` can import huey, and `script` drives that.
pub(super) fn huey(python: &Path, script: &Path, worker: &str) -> Result<Reading> {
    let sandbox = sandbox(python)?;
    let mut drain = sandbox.bare(python);
    let (_, seconds) = stopwatch::time(drain.arg(script).args([&HUEY_TASKS.to_string(), worker]))?;
    Ok((Duration::try_from_secs_f64(str::from_utf8(&seconds)?.trim().parse()?)? / HUEY_TASKS)
        .into())
}

/// The time for each task, on a daemon of its own with one worker.
pub(super) fn pueue(client: &Path, worker: &str) -> Result<Reading> {
    let mut sandbox = sandbox(client)?;
    for variable in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"] {
        sandbox.set(variable, sandbox.project());
    }
    let daemon = client.with_file_name("pueued");
    let _daemon = Daemon(sandbox.bare(&daemon).stdout(Stdio::null()).spawn()?);
    sandbox.succeed(&format!(
        "until pueue pause; do sleep 0.05; done
         for _ in $(seq {PUEUE_TASKS}); do pueue add -- {}; done",
        quote(worker)?
    ))?;
    // `pueue wait` would add up to two seconds of its own.
    let done = "$(pueue status --json | grep -o Success | wc -l)";
    let drain = format!("pueue start; until [ {done} = {PUEUE_TASKS} ]; do sleep 0.02; done");
    let (reading, _) =
        stopwatch::time(sandbox.bare("timeout".as_ref()).args(["30", "sh", "-ec", &drain]))?;
    Ok(reading.per(PUEUE_TASKS))
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
