//! Shell screening.

use std::cell::Cell;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use loopgate_scope::shell::{self, Effect, Reach};
use proptest::prelude::*;

use super::spelling::{FILE, lines};
use super::{Fuzzer, mutation::mutated};

/// Any text is read in bounded time and space, and hides nothing that comes before it.
pub(super) fn noise(fuzzer: &Fuzzer) -> Result<()> {
    let samples = [
        "cd web && f=a/b; eval \"$(echo x > $f)\" | xargs -I a sh -c 'rm a' 2>&1",
        "find a b -exec find {} c -exec cp {} {x,y}/z \\; \\;",
        "cat <<END >out\n$(mv a b) `c`\nEND\nfor x in $(ls); do env -C d sed -i s/a/b/ $x; done",
    ];
    let tokens = [
        "$(",
        ")",
        "`",
        "'",
        "\"",
        "{",
        "}",
        "{a,b}",
        ";",
        "|",
        "&&",
        ">",
        "<<E\n",
        "eval ",
        "$f",
        "eval $(",
        "sh -c ",
        "cd a;",
        "$PWD",
        "xargs -I '' ",
        "$'\\x",
        "\\\n",
        "#",
        "f=$f$f;",
    ];
    fuzzer.check(mutated(&samples, &tokens), |noise| {
        shell::commands(&noise);
        // Bash runs each line before it reads the next, however broken that is.
        is_seen(&format!("touch {FILE}\n{noise}")).map(drop)
    })
}

/// A write is seen however it is quoted, wrapped and nested.
pub(super) fn spellings(fuzzer: &Fuzzer) -> Result<()> {
    let unread = Cell::new(0);
    fuzzer.check(lines(), |line| is_seen(&line).map(|it| unread.update(|n| n + u32::from(!it))))?;
    let unread = unread.get();
    ensure!(unread <= 10 + fuzzer.inputs / 10, "{unread} lines were refused without being read");
    Ok(())
}

/// Those spellings are real ones: under bash, each writes the file.
pub(super) fn against_bash(fuzzer: &Fuzzer) -> Result<()> {
    let share = Fuzzer { inputs: fuzzer.inputs.div_ceil(10), recordings: "".into(), ..*fuzzer };
    share.check(lines(), |line| {
        let folder = tempfile::tempdir()?;
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", &line]).current_dir(&folder).stdin(Stdio::null()).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        prop_assert!(folder.path().join(FILE).exists(), "bash wrote nothing: {complaint}");
        Ok(())
    })
}

/// Whether the write is seen. If not, the line must be one that every contract refuses unread.
fn is_seen(line: &str) -> Result<bool, TestCaseError> {
    let effects = shell::read(line, &[("HOME", "/home/me"), ("PWD", "/work")]).effects;
    let is_seen = effects.contains(&Effect::Write(FILE.into(), Reach::File));
    let is_unread = effects.iter().any(|effect| matches!(effect, Effect::Unread(_)));
    prop_assert!(is_seen || is_unread, "the write is not among {effects:?}");
    Ok(is_seen)
}
