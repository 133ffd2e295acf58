//! What a scene does when nothing goes wrong, and the judgement of a cut against that.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::disk::{Change, Disk, Loss};
use super::outcome::{Lens, Outcome, contrast, lines, mask};
use super::rules::{InSteps, Rules};
use super::scene::Scene;
use super::trace::{self, Actor, Step};
use super::tree::{Tree, is_left_out};
use super::{Setting, strace};
use crate::child::Output;
use crate::files;

/// More than any file in a tree, so that the log has every byte.
const WHOLE_WRITES: usize = 2 << 20;

/// What the parser, `ospec` and the shell say of a command line that they cannot run.
///
/// Exit codes do not tell: a view may rightly be refused, and a pipe hides them.
const MISUSE: [&str; 4] =
    ["try '--help'", "there is no action", "is not provided by this program", ": not found"];

/// The lines that `view` has printed. A usage error is the same before and after any commit.
fn shown(view: &str, output: &Output) -> Result<Vec<String>> {
    let is_misused = MISUSE.iter().any(|words| output.stderr.contains(words));
    ensure!(!is_misused, "the view `{view}` is no valid command\n{}", output.transcript());
    Ok(lines(&format!("{}\n{}", output.stdout, output.stderr)))
}

/// One run of a scene with no cut.
pub(super) struct Recording {
    pub(super) steps: Vec<Step>,
    pub(super) disk: Disk,
    exit: i32,
    after: Tree,
}

/// Runs a scene under strace, with `options` added, and returns its calls.
pub(super) fn traced(
    scene: &Scene,
    shown: usize,
    options: &[String],
) -> Result<(Output, Vec<strace::Call>)> {
    let log = scene.top.with_file_name("strace.log");
    let prefix = [&["strace".into()], &strace::options(log.as_str(), shown)[..], options].concat();
    scene.restore(&scene.before)?;
    let output = scene.run(&prefix)?;
    let calls = strace::parse(&files::read(log.as_ref()).with_context(|| output.transcript())?)?;
    ensure!(!calls.is_empty(), "strace cannot trace here\n{}", output.transcript());
    Ok((output, calls))
}

impl Recording {
    pub(super) fn of(scene: &Scene, setting: &Setting) -> Result<Self> {
        let (output, calls) = traced(scene, WHOLE_WRITES, &["-f".into(), "--seccomp-bpf".into()])?;
        let is_ours = |name: &str| setting.names.iter().any(|ours| ours == name);
        let steps = trace::steps(&calls, &scene.folder, &is_ours);
        let (disk, after) =
            (Disk::replay(&scene.before, scene.top.as_str(), &steps), scene.read()?);
        let replayed = disk.after(disk.effects.len(), Loss::Nothing);
        let mut missed = replayed.differences(&after);
        missed.retain(|path| !is_left_out(path));
        ensure!(missed.is_empty(), "the simulated disk differs from the real one at {missed:?}");
        Ok(Self { steps, disk, exit: output.exit_code, after })
    }

    fn paths_of(&self, actors: &[Actor]) -> BTreeSet<String> {
        let writes = self.disk.effects.iter().filter(|it| !matches!(it.change, Change::Sync(_)));
        writes.filter(|it| actors.contains(&it.actor)).map(|it| mask(&it.path)).collect()
    }
}

/// How much is known about the moment of a cut.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Moment {
    /// The command was stopped on its way.
    Midway,
    /// It reported an error, and may have recorded that too.
    Failed,
    /// It gave its usual answer.
    Acknowledged,
}

pub(super) struct Trial<'a> {
    pub(super) scene: &'a Scene,
    pub(super) recording: Recording,
    pub(super) rules: &'a Rules,
    pub(super) in_steps: Option<&'a InSteps>,
    lens: RefCell<Lens>,
    /// The masked paths that other programs write, and those that git writes in the user's checkout.
    foreign: BTreeSet<String>,
    checkout: BTreeSet<String>,
    /// The exit code and the outcome of one run, and of two in a row.
    once: (i32, Outcome),
    twice: (i32, Outcome),
    /// The outcomes between two commits.
    rests: Vec<Outcome>,
    /// Whether the rules' proof that the work goes on holds when there is no cut.
    is_provable: bool,
}

impl<'a> Trial<'a> {
    /// Nothing for a scene that changes no state now, or that does not end the same way each time.
    pub(super) fn new(scene: &'a Scene, setting: &'a Setting) -> Result<Option<Self>> {
        let recording = Recording::of(scene, setting)?;
        let mut trial = Self {
            scene,
            rules: &setting.rules,
            in_steps: setting.rules.in_steps(&scene.command),
            lens: RefCell::default(),
            foreign: recording.paths_of(&[Actor::Other]),
            checkout: recording.paths_of(&[Actor::Git, Actor::Checkout]),
            recording,
            once: Default::default(),
            twice: Default::default(),
            rests: Vec::new(),
            is_provable: true,
        };
        trial.once = (trial.recording.exit, trial.outcome(&trial.recording.after));
        // A worker that spoils our files is a test of something else.
        let ours = trial.recording.paths_of(&[Actor::Engine]);
        let is_spoilt =
            ours.intersection(&trial.foreign).any(|path| trial.rules.paths.is_state(path));
        if is_spoilt || trial.once.1.is_empty() || trial.repeat(&scene.before)?.0 != trial.once {
            return Ok(None);
        }
        trial.twice = trial.repeat(&trial.recording.after)?.0;
        trial.is_provable = trial.prove().is_ok();
        trial.rests = if trial.in_steps.is_some() { trial.find_rests() } else { Vec::new() };
        Ok(Some(trial))
    }

    pub(super) fn usual_exit(&self) -> i32 {
        self.once.0
    }

    fn is_state(&self, path: &str) -> bool {
        self.rules.paths.is_state(path) && !self.foreign.contains(&mask(path))
    }

    fn outcome(&self, tree: &Tree) -> Outcome {
        self.lens.borrow_mut().outcome(&self.scene.before, tree, |path| self.is_state(path))
    }

    /// The states in which no commit is open, and no file of ours is half written.
    fn find_rests(&self) -> Vec<Outcome> {
        let disk = &self.recording.disk;
        let is_ours = |position: &usize| disk.effects[*position].actor == Actor::Engine;
        let is_sync = |position: &usize| matches!(disk.effects[*position].change, Change::Sync(_));
        let mut rests = vec![Outcome::default(), self.once.1.clone().without(&self.checkout)];
        for position in (0..disk.effects.len()).filter(is_ours).filter(is_sync) {
            let tree = disk.after(position + 1, Loss::Nothing);
            if tree.open_commits().next().is_none() {
                rests.push(self.outcome(&tree).without(&self.checkout));
            }
        }
        rests.dedup();
        rests
    }

    fn repeat(&self, from: &Tree) -> Result<((i32, Outcome), Output)> {
        self.scene.restore(from)?;
        let output = self.scene.run(&[])?;
        let tree = self.scene.settle(&self.scene.read()?)?;
        Ok(((output.exit_code, self.outcome(&tree)), output))
    }

    fn prove(&self) -> Result<()> {
        let Some(rule) = self.in_steps.and_then(|it| it.goes_on.as_ref()) else { return Ok(()) };
        let output = self.scene.shell(&rule.proof)?;
        ensure!(output.exit_code == 0, "the work does not go on\n{}", output.transcript());
        Ok(())
    }

    /// Judges what a cut has left.
    pub(super) fn judge(&self, left: &Tree, moment: Moment) -> Result<()> {
        self.scene.restore(left)?;
        let found =
            self.outcome(&self.scene.settle(left).context("the commit cannot be finished")?);
        let (is_old, is_new) = (found.is_empty(), found == self.once.1);
        let unlike_new = || found.unlike(&self.once.1);
        let goes_on = self.in_steps.and_then(|rule| rule.goes_on.as_ref());
        match (moment, self.in_steps) {
            (Moment::Acknowledged, _) => {
                ensure!(is_new, "what was acknowledged is not there:{}", unlike_new());
            }
            (Moment::Failed, Some(rule)) if goes_on.is_some() || rule.records_errors => {}
            (_, None) => {
                let unlike_old = || found.unlike(&Outcome::default());
                ensure!(is_old || is_new, "neither old:{}\nnor new:{}", unlike_old(), unlike_new());
            }
            (_, Some(_)) => {
                let ours = found.clone().without(&self.checkout);
                let nearest = self.rests.iter().map(|rest| ours.unlike(rest));
                let nearest = nearest.min_by_key(String::len).unwrap_or_default();
                ensure!(nearest.is_empty(), "the state is that of no commit:{nearest}");
            }
        }

        let (end, output) = self.repeat(left)?;
        if let Some(rule) = goes_on {
            let exits = [&[self.once.0, self.twice.0], &rule.exits[..]].concat();
            ensure!(
                exits.contains(&end.0),
                "a repeat exits with {}\n{}",
                end.0,
                output.transcript()
            );
            return if self.is_provable { self.prove() } else { Ok(()) };
        }
        let expected = match self.in_steps {
            Some(_) if end == self.once || end == self.twice => return Ok(()),
            Some(rule)
                if rule.records_errors
                    && moment == Moment::Failed
                    && [self.once.0, self.twice.0].contains(&end.0) =>
            {
                return Ok(());
            }
            None if is_new => &self.twice,
            _ => &self.once,
        };
        if end != *expected {
            let (exit, files) = (expected.0, end.1.unlike(&expected.1));
            bail!("a repeat exits with {} for {exit}, and:{files}\n{}", end.0, output.transcript());
        }
        Ok(())
    }

    /// Fails unless readers see the open commits in `left` as finished, and leave them alone.
    pub(super) fn check_views(&self, left: &Tree) -> Result<()> {
        self.scene.restore(left)?;
        let views = self.rules.views.get(&self.scene.program).map_or(&[][..], Vec::as_slice);
        let look = || -> Result<Vec<_>> {
            views.iter().map(|view| shown(view, &self.scene.shell(view)?)).collect()
        };
        let (untouched, early) = (self.scene.read()?, look()?);
        let after = self.scene.read()?;
        let mut written = untouched.differences(&after);
        written.retain(|path| !self.rules.paths.open_to_readers.has(path));
        ensure!(written.is_empty(), "a reader wrote {written:?}");
        self.scene.settle(left)?;
        for ((view, early), late) in views.iter().zip(early).zip(look()?) {
            ensure!(early == late, "`{view}` sees half a commit: it {}", contrast(&early, &late));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_may_be_refused_but_not_misspelt() {
        for (stderr, is_valid) in [
            ("", true),
            ("✗ /work is in no OSpec project; make one with `ospec init`", true),
            ("✗ unexpected argument '--json' found\n\nFor more information, try '--help'.", false),
            ("⚠ there is no action `statsu`, so nothing was done", false),
            ("ospec: 1: opsec: not found", false),
        ] {
            let output = Output { exit_code: 1, stdout: String::new(), stderr: stderr.to_owned() };
            assert_eq!(shown("view", &output).is_ok(), is_valid, "{stderr}");
        }
    }
}
