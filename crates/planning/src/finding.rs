//! What the engine found wrong when it examined the work itself.

use std::fmt;

use loopgate_core::text::{excerpt, listed};
use serde::{Deserialize, Serialize};

/// One reason why the engine's own run does not prove the work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Finding {
    /// A check failed.
    CheckFailed {
        /// The command line.
        command: String,
        /// How it ended, such as `exit 1`.
        ending: String,
        /// The start and end of its output.
        output: String,
    },
    /// The checks failed in the absence of files that a patch cannot carry.
    RanWithout {
        /// Those files.
        paths: Vec<String>,
    },
    /// The worker left the tree as it was.
    NothingChanged,
    /// The change touches files that the task may not.
    OutOfScope {
        /// Those files.
        paths: Vec<String>,
    },
    /// The checks rewrite files each time, so no one tree was checked.
    Unsettled {
        /// Those files.
        paths: Vec<String>,
    },
    /// The checks pass only with the worker's changes to the tests.
    WeakenedTests {
        /// The files that hold those changes.
        paths: Vec<String>,
        /// The start and end of the output with the tests as they were.
        output: String,
    },
    /// The reviewer refused the patch.
    ReviewRefused {
        /// Who that is.
        reviewer: String,
        /// What it said.
        output: String,
    },
    /// The reviewer gave no verdict.
    ReviewInconclusive {
        /// Who that is.
        reviewer: String,
        /// How its run ended.
        cause: String,
    },
    /// A check both passed and failed on one tree.
    Flaky {
        /// The command line.
        command: String,
    },
}

impl Finding {
    /// Whether the work is shown to be wrong, and not merely left in doubt.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::CheckFailed { .. }
            | Self::RanWithout { .. }
            | Self::NothingChanged
            | Self::OutOfScope { .. }
            | Self::Unsettled { .. }
            | Self::ReviewRefused { .. } => true,
            Self::WeakenedTests { .. } | Self::Flaky { .. } | Self::ReviewInconclusive { .. } => {
                false
            }
        }
    }

    /// Whether another round by the worker could clear it.
    pub fn is_for_worker(&self) -> bool {
        !matches!(self, Self::Flaky { .. } | Self::ReviewInconclusive { .. })
    }

    /// The output that shows it.
    pub fn output(&self) -> Option<&str> {
        match self {
            Self::CheckFailed { output, .. }
            | Self::WeakenedTests { output, .. }
            | Self::ReviewRefused { output, .. } => Some(output),
            _ => None,
        }
    }

    /// A copy whose output is cut to `max_bytes`.
    pub fn shortened(&self, max_bytes: usize) -> Self {
        let mut short = self.clone();
        if let Self::CheckFailed { output, .. }
        | Self::WeakenedTests { output, .. }
        | Self::ReviewRefused { output, .. } = &mut short
        {
            *output = excerpt(output, max_bytes).into_owned();
        }
        short
    }

    pub(crate) fn remedy(&self) -> &'static str {
        match self {
            Self::CheckFailed { .. } => "Make it pass.",
            Self::RanWithout { .. } => {
                "If the work needs one of them, move it to a path that git tracks."
            }
            Self::NothingChanged => "Edit the files in the current folder.",
            Self::OutOfScope { .. } => "Put those files back as they were.",
            Self::Unsettled { .. } => "Make the checks leave them alone.",
            Self::WeakenedTests { .. } => "Undo those changes, and mend the code that is tested.",
            Self::ReviewRefused { .. } => "Mend what it found.",
            Self::ReviewInconclusive { .. } => "Check the work once more.",
            Self::Flaky { .. } => "Make it give the same result each time.",
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CheckFailed { command, ending, .. } => {
                write!(f, "`{command}` failed ({ending}).")
            }
            Self::RanWithout { paths } => write!(
                f,
                "The checks ran without what the worker wrote to these paths, since a patch cannot carry it: {}.",
                listed(paths)
            ),
            Self::NothingChanged => write!(f, "No file that git would track was changed."),
            Self::OutOfScope { paths } => {
                write!(f, "Files outside the scope were changed: {}.", listed(paths))
            }
            Self::Unsettled { paths } => {
                write!(f, "The checks rewrite files on every run: {}.", listed(paths))
            }
            Self::WeakenedTests { paths, .. } => {
                write!(
                    f,
                    "The checks pass only with the changes to the tests in {}.",
                    listed(paths)
                )
            }
            Self::ReviewRefused { reviewer, .. } => {
                write!(f, "The reviewer `{reviewer}` refused the patch.")
            }
            Self::ReviewInconclusive { reviewer, cause } => {
                write!(f, "The reviewer `{reviewer}` gave no verdict {cause}")
            }
            Self::Flaky { command } => {
                write!(
                    f,
                    "`{command}` is flaky: it both passed and failed on the same files, so it proves nothing."
                )
            }
        }
    }
}

/// Tells the worker why its last round failed, in at most `max_bytes`.
pub fn feedback(findings: &[Finding], change_strategy: bool, max_bytes: usize) -> String {
    let write = |output_bytes| {
        let mut text =
            String::from("## The last round did not pass\nYour work so far is still in place.\n");
        if change_strategy {
            text += "The same failure came twice in a row. Change strategy: find the cause afresh, \
                     and try a different approach.\n";
        }
        for finding in findings {
            text += &format!("\n{finding} {}\n", finding.remedy());
            if let Some(output) = finding.output().map(str::trim_end).filter(|o| !o.is_empty()) {
                text += &format!("Output:\n{}\n", excerpt(output, output_bytes));
            }
        }
        text
    };
    let outputs = findings.iter().filter_map(Finding::output).count().max(1);
    let room = max_bytes.saturating_sub(write(0).len());
    excerpt(&write(room / outputs), max_bytes).into_owned()
}
