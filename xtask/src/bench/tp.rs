//! `tp`'s hook, its status and its graph scan.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Work, print_row, stopwatch};
use crate::{files, sandbox::Sandbox};

const TRACES: [usize; 2] = [0, 100_000];
const MODULES: usize = 100;
const FILES: usize = 2000;

/// A hook's tool, the member of its input, and a value in the scope and one outside it.
type Call = (&'static str, &'static str, [&'static str; 2]);

const CALLS: [(&str, Call); 2] = [
    ("a file write", ("Write", "file_path", ["src/notes.txt", "docs/notes.txt"])),
    (
        "a shell command",
        ("Bash", "command", ["grep -rn add src | sort > src/found.txt", "echo a > docs/notes.txt"]),
    ),
];

pub(super) fn run(programs: &[PathBuf], is_wanted: impl Fn(Work) -> bool) -> Result<()> {
    let each = |make: &dyn Fn(&Path) -> Result<Project>| {
        programs.iter().map(|program| make(program)).collect::<Result<Vec<_>>>()
    };
    let needs_contract = is_wanted(Work::TpScreen) || is_wanted(Work::TpStatus);
    for events in TRACES.into_iter().filter(|_| needs_contract) {
        let projects = each(&|program| Project::under_contract(program, events))?;
        let size = format!("{events} events in the trace");
        for (name, call) in CALLS.into_iter().filter(|_| is_wanted(Work::TpScreen)) {
            let medians = stopwatch::medians(&projects, |project| project.screen(call))?;
            print_row(Work::TpScreen, &format!("{name}; {size}"), &medians);
        }
        if is_wanted(Work::TpStatus) {
            let medians =
                stopwatch::medians(&projects, |project| Ok(project.time(&["status"])?.0))?;
            print_row(Work::TpStatus, &size, &medians);
        }
    }
    if is_wanted(Work::TpGraphScan) {
        let projects = each(&Project::with_sources)?;
        let first = stopwatch::medians(&projects, Project::first_scan)?;
        print_row(Work::TpGraphScan, &format!("{FILES} files, first scan"), &first);
        let again = stopwatch::medians(&projects, Project::scan)?;
        print_row(Work::TpGraphScan, &format!("{FILES} files, scanned before"), &again);
    }
    Ok(())
}

/// One contender's repository and home.
struct Project {
    program: PathBuf,
    sandbox: Sandbox,
}

impl Project {
    fn new(program: &Path, sources: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let mut sandbox = Sandbox::new("bench", program.parent().unwrap_or(program))?;
        sandbox.set("HOME", sandbox.path(""));
        sandbox.set("TASKPLANE_HOME", sandbox.path("store"));
        // The peer may keep its compiled modules, even if its own folder is read-only.
        sandbox.set("PYTHONDONTWRITEBYTECODE", "");
        sandbox.set("PYTHONPYCACHEPREFIX", sandbox.path("bytecode"));
        for (name, text) in sources {
            files::write(&sandbox.project().join(name), &text)?;
        }
        sandbox.commit()?;
        Ok(Self { program: program.into(), sandbox })
    }

    fn under_contract(program: &Path, events: usize) -> Result<Self> {
        let project = Self::new(program, (0..10).map(source))?;
        project.time(&["new", "--scope", "src/**", "--max-actions", "100000", "Take notes"])?;
        let row = json!({ "event": "hook_deny", "ts": 1.8e9, "tool": "Write", "reason": "scope" });
        let trace = project.sandbox.project().join(".taskplane/trace.jsonl");
        files::write(&trace, &format!("{row}\n").repeat(events))?;
        // A hook that found no contract would be fast, and silent too.
        for (_, (tool, member, [_, outside])) in CALLS {
            ensure!(project.ask(tool, member, outside)?.1, "the hook let `{outside}` through");
        }
        project.settle()
    }

    fn with_sources(program: &Path) -> Result<Self> {
        let project = Self::new(program, (0..FILES).map(source))?;
        project.scan()?;
        project.settle()
    }

    /// Otherwise the first timed fsync would wait for all that was written so far.
    fn settle(self) -> Result<Self> {
        self.sandbox.succeed("sync --file-system .").map(|_| self)
    }

    fn screen(&self, (tool, member, [inside, _]): Call) -> Result<Duration> {
        let (elapsed, is_refused) = self.ask(tool, member, inside)?;
        ensure!(!is_refused, "the hook refused `{inside}`");
        Ok(elapsed)
    }

    /// The hook's time, and whether it refused.
    fn ask(&self, tool: &str, member: &str, value: &str) -> Result<(Duration, bool)> {
        let event = json!({
            "hook_event_name": "PreToolUse", "cwd": self.sandbox.project(),
            "tool_name": tool, "tool_input": { member: value },
        });
        let path = self.sandbox.path("event.json");
        files::write(&path, &event.to_string())?;
        let input = File::open(path)?.into();
        let (elapsed, stdout) = stopwatch::time_with_input(&mut self.command(&["screen"]), input)?;
        let reply: Value = serde_json::from_slice(&stdout).unwrap_or_default();
        Ok((elapsed, reply["decision"] == "block"))
    }

    /// Removes every place in which a scan could keep what it has learned.
    fn first_scan(&self) -> Result<Duration> {
        for folder in ["store", "cache", "project/.taskplane"].map(|name| self.sandbox.path(name)) {
            if folder.exists() {
                fs::remove_dir_all(folder)?;
            }
        }
        self.scan()
    }

    fn scan(&self) -> Result<Duration> {
        let (elapsed, stdout) = self.time(&["graph", "scan"])?;
        let report: Value = serde_json::from_slice(&stdout).context("unreadable report")?;
        let has_edges = report["edges"].as_u64().is_some_and(|edges| edges > 0);
        ensure!(report["files"] == FILES && has_edges, "the scan is not whole: {report}");
        Ok(elapsed)
    }

    fn time(&self, args: &[&str]) -> Result<(Duration, Vec<u8>)> {
        stopwatch::time(&mut self.command(args))
    }

    fn command(&self, args: &[&str]) -> Command {
        let is_script = self.program.extension().is_some_and(|extension| extension == "py");
        let mut command =
            self.sandbox.bare(if is_script { "python3".as_ref() } else { &self.program });
        command.args(is_script.then_some(&self.program)).args(args);
        command
    }
}

/// The path and text of a file of about 60 lines that imports from another module. Half of them
/// are Python, and half TypeScript.
fn source(number: usize) -> (String, String) {
    let next = (number + 2) % FILES;
    let (module, other) = (number % MODULES, next % MODULES);
    let functions = |write: fn(usize) -> String| (0..15).map(write).collect::<String>();
    if number.is_multiple_of(2) {
        let body =
            functions(|n| format!("\ndef add{n}(a, b):\n    c = a + b\n    return c * {n}\n"));
        (format!("src/m{module}/f{number}.py"), format!("import os\nimport f{next}\n{body}"))
    } else {
        let body = functions(|n| {
            format!(
                "\nexport function add{n}(a: number, b: number) {{\n  return a + b * {n};\n}}\n"
            )
        });
        let import = format!("import * as other from '../m{other}/f{next}';");
        (format!("src/m{module}/f{number}.ts"), format!("{import}\n{body}"))
    }
}
