//! `do` with an instant worker on a large repository, against the least that git must do for it.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::stopwatch;
use crate::{files, sandbox::Sandbox};

pub(super) const FILES: usize = 20_000;

const WORKER: &str = "echo 42 > answer.txt";
const CHECK: &str = "grep -qx 42 answer.txt";

/// Ours, and then plain git's.
pub(super) fn medians(program: &Path) -> Result<Vec<Duration>> {
    let sandbox = Sandbox::new("bench", program.parent().unwrap_or(program))?;
    files::write(&sandbox.project().join("answer.txt"), "41\n")?;
    for number in 1..FILES {
        let path = sandbox.project().join(format!("src/{}/{number}.txt", number / 100));
        files::write(&path, &format!("This is a line of file {number}.\n").repeat(20))?;
    }
    sandbox.commit()?;
    // A clone has its objects in a pack.
    sandbox.succeed("git gc --quiet && sync --file-system .")?;

    let plain_git = format!(
        "git worktree add --quiet --detach ../plain
         (cd ../plain; {WORKER}; git add --all; git diff --cached --binary > ../plain.patch)
         git worktree remove --force ../plain"
    );
    let contenders: [(&Path, &[&str]); 2] = [
        (program, &["do", "Answer 42", "--dispatcher", WORKER, "--check", CHECK, "--json"]),
        ("sh".as_ref(), &["-ec", &plain_git]),
    ];
    stopwatch::medians(&contenders, |(program, args)| {
        Ok(stopwatch::time(sandbox.bare(program).args(*args))?.0)
    })
}
