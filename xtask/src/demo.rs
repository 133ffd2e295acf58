//! Shows `do` at work on a small crate whose tests fail.

use std::path::Path;

use anyhow::{Context, Result};

use crate::child;
use crate::sandbox::{Sandbox, quote};

const COMMAND: &str = concat!(
    r#"loop-engineering do "Make the date tests pass""#,
    r#" --dispatcher ./scripted-worker.sh --check "cargo test""#,
);

pub(crate) fn run(programs: &Path, example: &Path) -> Result<()> {
    let mut sandbox = Sandbox::new("demo", programs)?;
    sandbox.succeed(&format!("cp -R {}/. . && rm -rf target", quote(example)?))?;
    sandbox.commit()?;
    sandbox.keep();

    println!("The worker in this demo is a script, not a model. The rest is real.\n");
    println!("$ {COMMAND}");
    let verdict = child::foreground(sandbox.bare("sh".as_ref()).args(["-c", COMMAND]))
        .context("the demo did not end in a verified patch");

    println!("\nThe demo's folder is kept. To go on from here, in a new shell:\n");
    println!("  cd {}", quote(sandbox.project())?);
    println!("  export PATH={}:\"$PATH\"", quote(programs)?);
    println!("  export XDG_STATE_HOME={}", quote(sandbox.path("state"))?);
    println!("  export XDG_CACHE_HOME={}", quote(sandbox.path("cache"))?);
    verdict
}
