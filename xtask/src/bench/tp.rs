//! `tp`'s hook, its status and its graph scan.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::stopwatch::{self, Reading};
use super::{Bench, Part, table};
use crate::{files, sandbox::Sandbox};

const TRACES: [usize; 2] = [0, 100_000];
const MODULES: usize = 100;
const FILES: usize = 2000;

/// A hook's tool, the member of its input, and a value in the scope and one outside it.
type Call<'a> = (&'a str, &'a str, [&'a str; 2]);

const CALLS: [(&str, Call); 2] = [
    ("a file write", ("Write", "file_path", ["src/notes.txt", "docs/notes.txt"])),
    (
        "a shell command",
        ("Bash", "command", ["grep -rn add src | sort > src/found.txt", "echo a > docs/notes.txt"]),
    ),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let programs = bench.with_peer("tp")?;
    let row = |work: &str, readings: &[Reading]| table::row(work, &["the original"], readings);
    table::beside_peers("`tp`");
    let each = |make: &dyn Fn(&Path) -> Result<Project>| {
        programs.iter().map(|program| make(program)).collect::<Result<Vec<_>>>()
    };
    for events in TRACES.into_iter().filter(|_| bench.wants(Part::Hook)) {
        let projects = each(&|program| Project::under_contract(program, events))?;
        let size = format!("{} events in the trace", table::count(events));
        let long = long_command();
        let long = [("a shell script of 300 lines", ("Bash", "command", [&*long, ""]))];
        for (name, call) in CALLS.into_iter().chain(long) {
            let readings = stopwatch::medians(&projects, |project| project.screen(call))?;
            row(&format!("`screen`, {name}, {size}"), &readings);
        }
        let readings = stopwatch::medians(&projects, |project| Ok(project.time(&["status"])?.0))?;
        row(&format!("`status`, {size}"), &readings);
    }
    if bench.wants(Part::Graph) {
        let projects = each(&Project::with_sources)?;
        let scan = format!("`graph scan` of {} files", table::count(FILES));
        row(&scan, &stopwatch::medians(&projects, Project::first_scan)?);
        row(&format!("{scan}, scanned before"), &stopwatch::medians(&projects, Project::scan)?);
    }
    Ok(())
}

/// As agents write them: a file from a here-document, and then many steps.
fn long_command() -> String {
    let step = |n| format!("grep -rn \"add{n}\" src | sort -u | head -n {n} > src/found{n}.txt\n");
    let steps: String = (1..=100).map(step).collect();
    format!("cat > src/new.py <<'END'\n{}END\n{steps}", "def add(a, b): return a + b\n".repeat(198))
}

/// One contender's repository and home.
struct Project {
    /// What starts the program.
    words: Vec<PathBuf>,
    sandbox: Sandbox,
}

impl Project {
    fn new(program: &Path, sources: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let sandbox = Sandbox::for_bench(program)?;
        for (name, text) in sources {
            files::write(&sandbox.project().join(name), &text)?;
        }
        sandbox.commit()?;
        Ok(Self { words: super::words_to_run(program)?, sandbox })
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

    fn settle(self) -> Result<Self> {
        self.sandbox.settle().map(|()| self)
    }

    fn screen(&self, (tool, member, [inside, _]): Call) -> Result<Reading> {
        let (reading, is_refused) = self.ask(tool, member, inside)?;
        ensure!(!is_refused, "the hook refused `{inside}`");
        Ok(reading)
    }

    /// The hook's reading, and whether it refused.
    fn ask(&self, tool: &str, member: &str, value: &str) -> Result<(Reading, bool)> {
        let event = json!({
            "hook_event_name": "PreToolUse", "cwd": self.sandbox.project(),
            "tool_name": tool, "tool_input": { member: value },
        });
        let path = self.sandbox.path("event.json");
        files::write(&path, &event.to_string())?;
        let input = File::open(path)?.into();
        let (reading, stdout) = stopwatch::time_with_input(&mut self.command(&["screen"]), input)?;
        let reply: Value = serde_json::from_slice(&stdout).unwrap_or_default();
        Ok((reading, reply["decision"] == "block"))
    }

    /// Removes every place in which a scan could keep what it has learned.
    fn first_scan(&self) -> Result<Reading> {
        for folder in
            [".taskplane", "cache", "project/.taskplane"].map(|name| self.sandbox.path(name))
        {
            if folder.exists() {
                fs::remove_dir_all(folder)?;
            }
        }
        self.scan()
    }

    fn scan(&self) -> Result<Reading> {
        let (reading, stdout) = self.time(&["graph", "scan"])?;
        let report: Value = serde_json::from_slice(&stdout).context("unreadable report")?;
        let has_edges = report["edges"].as_u64().is_some_and(|edges| edges > 0);
        ensure!(report["files"] == FILES && has_edges, "the scan is not whole: {report}");
        Ok(reading)
    }

    fn time(&self, args: &[&str]) -> Result<(Reading, Vec<u8>)> {
        stopwatch::time(&mut self.command(args))
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.bare(&self.words[0]);
        command.args(&self.words[1..]).args(args);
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
