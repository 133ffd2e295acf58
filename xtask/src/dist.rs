//! Packs the programs into an archive that unpacks as a prefix, such as `~/.local`.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::sandbox::{Sandbox, quote};
use crate::workspace::{HOST_PROGRAM, PROGRAMS, Workspace};

/// Each shell, with the folder and the name (around the program's) at which it looks.
const COMPLETIONS: [(&str, &str, [&str; 2]); 3] = [
    ("bash", "share/bash-completion/completions", ["", ""]),
    ("zsh", "share/zsh/site-functions", ["_", ""]),
    ("fish", "share/fish/vendor_completions.d", ["", ".fish"]),
];

pub(crate) fn run(workspace: &Workspace, programs: &Path) -> Result<()> {
    let sandbox = Sandbox::new("dist", programs)?;
    let copy = |from: &Path, folder: &str| {
        sandbox.succeed(&format!("mkdir -p {folder} && cp -R {} {folder}", quote(from)?))
    };
    for name in workspace.program_names() {
        copy(&programs.join(name), "bin")?;
    }
    for name in ["README.md", "CHANGELOG.md", "LICENSE", "docs", "schemas"] {
        copy(&workspace.path(name), "share/doc/loopgate")?;
    }
    for name in PROGRAMS.into_iter().chain([HOST_PROGRAM]) {
        sandbox.succeed(&format!("{name} help --man share/man/man1"))?;
    }
    for (shell, folder, [before, after]) in COMPLETIONS {
        for name in PROGRAMS {
            let file = format!("{folder}/{before}{name}{after}");
            sandbox.succeed(&format!(
                "mkdir -p {folder} && {name} help --completions {shell} > {file}"
            ))?;
        }
    }

    let name = format!("loopgate-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let folder = workspace.target("dist");
    fs::create_dir_all(&folder)?;
    sandbox.succeed(&format!(
        "sha256sum bin/* > share/doc/loopgate/SHA256SUMS &&
         tar --sort=name --owner=0 --group=0 --transform 's,^,{name}/,' -czf {0}/{name}.tar.gz bin share &&
         cd {0} && sha256sum {name}.tar.gz > {name}.tar.gz.sha256",
        quote(&folder)?
    ))?;
    println!("{}/{name}.tar.gz", folder.display());
    Ok(())
}
