//! `do` with an instant worker on a large repository, against the least that git must do for it.

use std::path::Path;

use anyhow::Result;

use super::{Bench, stopwatch, table};
use crate::{files, sandbox::Sandbox};

const FILES: usize = 20_000;

const WORKER: &str = "echo 42 > answer.txt";
const CHECK: &str = "grep -qx 42 answer.txt";

pub(super) fn run(bench: &Bench) -> Result<()> {
    let program = bench.programs.join("loop-engineering");
    table::beside_peers("`do`");
    row(&program, &generated(&program)?, "generated")?;
    let Some(repository) = &bench.repository else { return Ok(()) };
    let sandbox = Sandbox::for_bench(&program)?;
    sandbox.clone_of(repository)?;
    row(&program, &sandbox, "real")
}

fn generated(program: &Path) -> Result<Sandbox> {
    let sandbox = Sandbox::for_bench(program)?;
    files::write(&sandbox.project().join("answer.txt"), "41\n")?;
    for number in 1..FILES {
        let path = sandbox.project().join(format!("src/{}/{number}.txt", number / 100));
        files::write(&path, &format!("This is a line of file {number}.\n").repeat(20))?;
    }
    sandbox.commit()?;
    // A clone has its objects in a pack.
    sandbox.succeed("git gc --quiet").map(|_| sandbox)
}

fn row(program: &Path, sandbox: &Sandbox, kind: &str) -> Result<()> {
    let files = table::count(sandbox.succeed("git ls-files | wc -l")?.trim().parse()?);
    sandbox.settle()?;
    let plain_git = format!(
        "git worktree add --quiet --detach ../plain
         (cd ../plain; {WORKER}; git add --all; git diff --cached --binary > ../plain.patch)
         git worktree remove --force ../plain"
    );
    let contenders: [(&Path, &[&str]); 2] = [
        (program, &["do", "Answer 42", "--dispatcher", WORKER, "--check", CHECK, "--json"]),
        ("sh".as_ref(), &["-ec", &plain_git]),
    ];
    let readings = stopwatch::medians(&contenders, |(program, args)| {
        Ok(stopwatch::time(sandbox.bare(program).args(*args))?.0)
    })?;
    table::row(&format!("An instant worker, {files} {kind} files"), &["plain git"], &readings);
    Ok(())
}
