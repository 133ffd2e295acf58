use std::io::{IsTerminal, stdin};
use std::num::NonZeroU32;

use camino::Utf8PathBuf;
use loopgate_cli::{Failure, Progress, Text, Tone};
use loopgate_core::text::{counted, listed};
use loopgate_core::{Name, RelPath, TaskId};
use loopgate_proof::{Claim, Rules};
use loopgate_queue::Status;
use loopgate_runner::{Direct, DirectOptions, DirectReport, Discarded, RunnerError, Verdict};

use super::quoted;
use super::worker::WorkerFlags;
use crate::failure::Result;
use crate::progress::Narrator;
use crate::{Context, stop_on_signals};

const MAX_FILES_SHOWN: usize = 30;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 0 if the work is verified (and applied, if asked), 2 for any other verdict, and 1 for an error."
)]
pub(crate) struct Do {
    /// What to do; with --continue, a further instruction
    task: Option<String>,
    /// Read the task from a file, or from standard input for `-`
    #[arg(long, conflicts_with = "task")]
    file: Option<Utf8PathBuf>,
    /// A command that must pass (repeatable)
    #[arg(long = "check", value_name = "CMD")]
    checks: Vec<String>,
    /// How many tries the worker gets, or how many more with --continue [default: 3]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroU32>,
    /// Files that may change (repeatable) [default: all]
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// Files that count as tests, besides the usual ones (repeatable)
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// An ignored file or folder to bring into the worktree (repeatable)
    #[arg(long, value_name = "PATH")]
    copy: Vec<String>,
    /// A command that prepares the worktree (repeatable)
    #[arg(long, value_name = "CMD")]
    setup: Vec<String>,
    /// Apply the patch to your checkout if it is verified
    #[arg(long)]
    apply: bool,
    /// Trust the worker's changes to existing tests
    #[arg(long)]
    accept_test_edits: bool,
    /// Let a check be missing at first, because the task is to create it
    #[arg(long)]
    allow_missing_check: bool,
    /// Where the defaults are [default: configs/loops/queues/do.json, if that exists]
    #[arg(long, value_name = "FILE")]
    config: Option<RelPath>,
    /// Go on with a task in its kept worktree
    #[arg(long = "continue", value_name = "ID")]
    resume: Option<TaskId>,
    /// Save a task's patch, and remove its worktree
    #[arg(long, value_name = "ID", conflicts_with_all = ["resume", "task", "file", "apply"])]
    discard: Option<TaskId>,
    #[command(flatten)]
    worker: WorkerFlags,
}

impl Do {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let Context { workspace, output } = context;
        let Self {
            checks,
            setup,
            copy,
            scope,
            protect,
            accept_test_edits,
            allow_missing_check,
            ..
        } = self;
        let (_, config) =
            workspace.queue_config(Some(Name::literal(Direct::QUEUE)), self.config)?;
        if let Some(id) = &self.discard {
            let discarded = Direct::new(workspace, config, stop_on_signals()?, &())?.discard(id)?;
            output.print(&discarded, describe_discarded)?;
            return Ok(0);
        }
        let text = context.given(self.task, self.file)?;
        if text.is_none() && self.resume.is_none() {
            return Err(Failure::new("no task is given")
                .hint("Say what to do in quotes, or use --file.")
                .into());
        }
        let mut options = DirectOptions {
            worker: self.worker.into(),
            rules: Rules {
                checks,
                setup,
                copy,
                scope,
                protect,
                accept_test_edits,
                allow_missing_check,
                ..Rules::default()
            },
            rounds: self.rounds,
            apply: self.apply,
        };
        if let (None, Err(RunnerError::NoCheck { usual: Some(usual) })) =
            (&self.resume, options.vet(&config, workspace))
        {
            options.rules.checks.extend(is_agreed(&usual).then_some(usual));
        }

        let stop = stop_on_signals()?;
        let report = Narrator::during(|observer| {
            let direct = Direct::new(workspace, config, stop, observer)?;
            match &self.resume {
                Some(id) => direct.resume(id, text.as_deref(), &options),
                None => direct.start(text.as_deref().unwrap_or_default(), &options),
            }
        })?;
        output.print(&report, |text, report| describe(text, report, context))?;
        Ok(if report.status == Verdict::Verified && report.apply_error.is_none() { 0 } else { 2 })
    }
}

/// Proposes a check, if there is someone to ask.
fn is_agreed(check: &str) -> bool {
    if !stdin().is_terminal() || !Progress::is_live() {
        return false;
    }
    Progress::default().print(
        Text::default().add(Tone::Plain, format_args!("No check is given. Use `{check}`? [Y/n] ")),
    );
    let answer = stdin().lines().next().and_then(std::io::Result::ok);
    answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}

fn describe(text: &mut Text, report: &DirectReport, context: &Context) {
    let tone = match (report.status, report.proves) {
        (_, Some(Claim::Fix)) => Tone::Good,
        (
            Verdict::Verified | Verdict::Unproved(Status::NeedsReview | Status::RuntimeInterrupted),
            _,
        ) => Tone::Warning,
        (Verdict::Unproved(_), _) => Tone::Bad,
    };
    text.line("")
        .add(tone, report.status)
        .line(format_args!(" after {}", counted(report.rounds as usize, "round")));
    for reason in &report.reasons {
        text.line(reason);
    }
    text.line("");
    diffstat(text, report);
    text.line("");

    // Paths are shown from where the command was typed, so that they can be pasted.
    let here = std::env::current_dir().unwrap_or_default();
    let near = |path: &Utf8PathBuf| quoted(&path.strip_prefix(&here).unwrap_or(path));
    text.field("task", &report.task_id);
    report
        .agent
        .map(|agent| text.field("agent", format_args!("{}: {}", agent.title(), report.usage)));
    report
        .review
        .as_ref()
        .map(|review| text.field("review", format_args!("approved by {}", review.reviewer)));
    let worktree = Some(report.worktree.clone()).filter(|_| report.worktree_kept);
    for (label, path) in
        [("patch", &report.patch), ("receipt", &report.receipt), ("worktree", &worktree)]
    {
        path.as_ref().map(|path| text.field(label, near(path)));
    }
    cautions(text, report);

    let root = if context.workspace.root() == here {
        String::new()
    } else {
        format!(" --root {}", quoted(&context.workspace.root()))
    };
    let again = |flag: &str| format!("loop-engineering{root} do {flag} {}", report.task_id);
    let patch = report.patch.as_ref().map(near).unwrap_or_default();
    text.line("");
    match report.status {
        Verdict::Verified if report.applied => {
            text.line("The patch is applied, and not staged. Next:").line("  git status --short && git diff")
        }
        Verdict::Verified if report.apply_error.is_some() => text
            .line("Once those files are as they were:")
            .line(format_args!("  {} --apply", again("--continue"))),
        Verdict::Verified => {
            text.line("To apply it:").line(format_args!("  {} --apply", again("--continue")))
        }
        Verdict::Unproved(Status::NeedsReview)
            if report.flaky_checks.is_empty() && !report.edited_tests.is_empty() =>
        {
            text.line(format_args!("Read {patch}. If the changes to the tests are right:"))
                .line(format_args!("  {} --accept-test-edits", again("--continue")))
        }
        Verdict::Unproved(Status::NeedsReview) => text
            .line(format_args!(
                "Judge {patch} yourself, or go on with another --check or --reviewer:"
            ))
            .line(format_args!("  {}", again("--continue"))),
        Verdict::Unproved(_) if report.records_lost => text.line(
            "The task's records were deleted while it ran, as `git clean -x` does, so it cannot be continued. \
             The work is kept in the worktree; `git worktree remove --force` drops it.",
        ),
        Verdict::Unproved(_) => text
            .line(
                "The work is kept. To go on, with or without a further instruction, or to drop it:",
            )
            .line(format_args!("  {}", again("--continue")))
            .line(format_args!("  {}", again("--discard"))),
    };
}

fn diffstat(text: &mut Text, report: &DirectReport) {
    let shown = &report.diffstat[..report.diffstat.len().min(MAX_FILES_SHOWN)];
    let width = shown.iter().map(|file| file.path.chars().count()).max().unwrap_or(0);
    for file in shown {
        text.add(Tone::Plain, format_args!("  {:width$} | ", file.path.replace('\n', "\\n")));
        match file.added.zip(file.removed) {
            Some((added, removed)) => text
                .add(Tone::Good, format_args!("+{added} "))
                .add(Tone::Bad, format_args!("-{removed}"))
                .line(""),
            None => text.line("binary"),
        };
    }
    text.line(format_args!("  {} changed", counted(report.diffstat.len(), "file")));
}

fn cautions(text: &mut Text, report: &DirectReport) {
    let mut caution = |message: String| {
        text.add(Tone::Warning, "! ").line(message);
    };
    if report.status == Verdict::Verified && !report.edited_tests.is_empty() {
        caution(format!(
            "The patch changes tests or their configuration: {}.",
            listed(&report.edited_tests)
        ));
    }
    if let Some(message) = left_out(&report.ignored_files, report.ignored_files_kept_in.as_ref()) {
        caution(message);
    }
    if report.status != Verdict::Verified && !report.ignored_files.is_empty() {
        caution(
            "If the checks need dependencies from there, install them with --setup.".to_owned(),
        );
    }
    if let Some(reason) = &report.kept_because {
        caution(format!("The worktree is kept: {reason}."));
    }
    if !report.checkout_changed.is_empty() {
        caution(format!(
            "Your checkout has changed since the task began ({}), so the proof is for another tree. Run the checks again.",
            listed(&report.checkout_changed)
        ));
    }
    if let Some(error) = &report.apply_error {
        caution(format!("The patch was not applied, and your files are untouched: {error}"));
    }
}

fn left_out(files: &[String], kept_in: Option<&Utf8PathBuf>) -> Option<String> {
    let place = kept_in.map_or(String::new(), |folder| {
        format!(" That is now in {folder}; only installed dependencies were deleted.")
    });
    (!files.is_empty())
        .then(|| format!("The patch leaves out what the worker wrote to {}.{place}", listed(files)))
}

fn describe_discarded(text: &mut Text, discarded: &Discarded) {
    text.line(format_args!(
        "The worktree of {} is gone, and its work is in the patch.",
        discarded.task_id
    ))
    .field("patch", &discarded.patch);
    left_out(&discarded.ignored_files, discarded.ignored_files_kept_in.as_ref())
        .map(|message| text.line(message));
}
