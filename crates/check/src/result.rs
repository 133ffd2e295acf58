//! Runs one check of a spec, and keeps its evidence.

use camino::Utf8Path;
use jsonptr::Pointer;
use loopgate_breaker::signature::without_numbers;
use loopgate_core::json::Opaque;
use loopgate_core::{Millis, Name, Period, RelPath, Timestamp, text};
use loopgate_process::{End, ProcessError};
use loopgate_store::{Store, local};
use serde::{Deserialize, Serialize};

use crate::Shell;
use crate::spec::{Check, CheckKind};

const DEFAULT_TIMEOUT: Millis = Millis::seconds(30);
const KEPT_CHARS: usize = 12_000;

/// The result of one check of a spec.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckResult {
    /// The check's id.
    pub id: Name,
    started_at: Timestamp,
    finished_at: Timestamp,
    /// Whether it passed.
    pub ok: bool,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum Evidence {
    Command {
        cmd: String,
        exit_code: i32,
        expect_exit_code: i32,
        timed_out: bool,
        stdout: String,
        stderr: String,
    },
    Files {
        present: Vec<RelPath>,
        missing: Vec<RelPath>,
    },
    JsonValue {
        #[serde(flatten)]
        comparison: Comparison,
        drift: Option<Box<Drift>>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Comparison {
    file: RelPath,
    pointer: String,
    expected: Opaque,
    #[serde(default)]
    actual: Opaque,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Drift {
    pub(crate) kind: String,
    #[serde(default)]
    expected: Opaque,
    #[serde(default)]
    actual: Opaque,
    pub(crate) read_error: Option<String>,
    pub(crate) review_hint: Option<String>,
}

impl Check {
    /// Runs the check in `shell`, whose time limit caps the check's own.
    pub(crate) fn run(&self, shell: &Shell, clock: &Store) -> Result<CheckResult, ProcessError> {
        let started_at = clock.now();
        let (ok, evidence) = match &self.kind {
            CheckKind::Command { cmd, expect_exit_code, timeout_ms } => {
                let timeout = timeout_ms.map_or(DEFAULT_TIMEOUT, Period::get).min(shell.timeout);
                let finished = Shell { timeout, ..shell.clone() }.run(cmd)?.finished;
                let evidence = Evidence::Command {
                    cmd: cmd.clone(),
                    exit_code: finished.exit_code,
                    expect_exit_code: *expect_exit_code,
                    timed_out: finished.end == End::TimedOut,
                    stdout: text::head(&finished.stdout.text(), KEPT_CHARS).to_owned(),
                    stderr: text::head(&finished.stderr.text(), KEPT_CHARS).to_owned(),
                };
                (finished.end == End::Exited && finished.exit_code == *expect_exit_code, evidence)
            }
            CheckKind::Files { paths } => {
                let exists =
                    |path: &RelPath| local::as_stored(&shell.folder.join(path.as_str())).exists();
                let (present, missing): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(exists);
                (missing.is_empty(), Evidence::Files { present, missing })
            }
            CheckKind::JsonValue { file, pointer, expected, review_hint } => {
                let found = look_up(&local::as_stored(&shell.folder.join(file.as_str())), pointer);
                let actual = found.clone().unwrap_or_default();
                let drift = (found.as_ref() != Ok(expected)).then(|| {
                    Box::new(Drift {
                        kind: if found.is_ok() {
                            "configuration_value_mismatch"
                        } else {
                            "configuration_unreadable"
                        }
                        .into(),
                        expected: expected.clone(),
                        actual: actual.clone(),
                        read_error: found.err(),
                        review_hint: review_hint.clone(),
                    })
                });
                let comparison = Comparison {
                    file: file.clone(),
                    pointer: pointer.to_string(),
                    expected: expected.clone(),
                    actual,
                };
                (drift.is_none(), Evidence::JsonValue { comparison, drift })
            }
        };
        Ok(CheckResult { id: self.id.clone(), started_at, finished_at: clock.now(), ok, evidence })
    }
}

fn look_up(file: &Utf8Path, pointer: &Pointer) -> Result<Opaque, String> {
    let document: serde_json::Value = local::read_json(file).map_err(|error| error.to_string())?;
    let found =
        pointer.resolve(&document).map_err(|_| format!("{file} has nothing at {pointer}"))?;
    Ok(found.clone().into())
}

impl CheckResult {
    /// One line on what was found.
    pub fn summary(&self) -> String {
        match &self.evidence {
            Evidence::Command { timed_out: true, .. } => "timed out".to_owned(),
            Evidence::Command { exit_code, stdout, stderr, .. } => {
                match complaint(stdout, stderr) {
                    line if self.ok || line.is_empty() => format!("exit {exit_code}"),
                    line => format!("exit {exit_code}: {}", text::head(line, 200)),
                }
            }
            Evidence::Files { missing, .. } if missing.is_empty() => "all present".to_owned(),
            Evidence::Files { missing, .. } => format!("missing {}", text::listed(missing)),
            Evidence::JsonValue { drift: Some(drift), .. }
                if let Some(error) = &drift.read_error =>
            {
                error.clone()
            }
            Evidence::JsonValue {
                comparison: Comparison { file, pointer, expected, actual },
                ..
            } => {
                let [expected, actual] =
                    [expected, actual].map(|value| text::head(&value.compact(), 200).to_owned());
                format!("{file} has {actual} at {pointer}, and {expected} is expected")
            }
        }
    }

    /// This check's part of a loop's failure signature. Stored states depend on its form.
    pub(crate) fn signature(&self) -> String {
        let id = &self.id;
        match &self.evidence {
            Evidence::Command { exit_code, stdout, stderr, .. } => {
                format!("{id}:exit:{exit_code}:{}", without_numbers(complaint(stdout, stderr)))
            }
            Evidence::Files { missing, .. } => {
                format!(
                    "{id}:missing:{}",
                    missing.iter().map(RelPath::as_str).collect::<Vec<_>>().join(",")
                )
            }
            Evidence::JsonValue { comparison, .. } => {
                format!("{id}:drift:{}", without_numbers(&comparison.actual.compact()))
            }
        }
    }
}

fn complaint<'a>(stdout: &'a str, stderr: &'a str) -> &'a str {
    text::first_line(if stderr.is_empty() { stdout } else { stderr })
}
