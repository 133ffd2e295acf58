//! Writes the files that follow from the code: the command reference, and the JSON Schemas.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::sandbox::Sandbox;
use crate::workspace::{HOST_PROGRAM, PROGRAMS, Workspace};
use crate::{files, schemas};

pub(crate) fn run(workspace: &Workspace, programs: &Path, only_checks: bool) -> Result<()> {
    let sandbox = Sandbox::new("generate", programs)?;
    let schemas = schemas::all().into_iter().map(|(name, text)| (format!("schemas/{name}"), text));
    let mut wanted = Vec::from_iter(schemas);
    for name in PROGRAMS.into_iter().chain([HOST_PROGRAM]) {
        let commands = sandbox.succeed(&format!("{name} help --md"))?;
        let page =
            format!("# Reference: `{name}`\n\nMade by `cargo xtask generate`.\n\n{commands}");
        wanted.push((format!("docs/reference/{name}.md"), page));
    }
    for (name, text) in wanted {
        let (path, text) = (workspace.path(&name), format!("{}\n", text.trim_end()));
        if !files::read(&path).is_ok_and(|found| found == text) {
            ensure!(!only_checks, "{name} is out of date; run `cargo xtask generate`");
            files::write(&path, &text)?;
            println!("wrote {name}");
        }
    }
    Ok(())
}
