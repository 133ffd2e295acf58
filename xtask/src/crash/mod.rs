//! Cuts every command that writes at every write, and shows that the others write nothing.
//!
//! The programs have no hooks for this. The conformance cases supply the [scenes](scene), strace
//! kills a real run or fills its disk, and a trace that is replayed on a [model](disk) gives the
//! power cuts. [`trial`] judges what is left.

mod cuts;
mod disk;
mod outcome;
mod rules;
mod scene;
mod strace;
mod trace;
mod tree;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use regex_lite::Regex;

use self::cuts::{Counts, Share};
pub(crate) use self::scene::{STAND_IN, stand_in};
use self::scene::{Scene, Theatre};
use self::tree::Content;
use self::trial::{Recording, Trial};
use self::{disk::Change, rules::Rules, trace::Actor};
use crate::tally::Tally;
use crate::workspace::Workspace;
use crate::{child, commands, files};

#[derive(Args)]
pub(crate) struct Options {
    /// Take only one in N of the cases.
    #[arg(long, value_name = "N", default_value = "1")]
    case_share: NonZeroU64,
    /// Take a share of each scene's cuts, so that no more than about N are made in it.
    #[arg(long, value_name = "N")]
    cuts: Option<NonZeroU64>,
    /// Chooses the share, the order of the cases, and what a power cut loses by chance.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Cut each command in up to N situations, each of which writes something new.
    #[arg(long, value_name = "N", default_value_t = 2)]
    scenes: usize,
    /// Cut only these commands, such as "tp loop gate".
    #[arg(long, value_name = "COMMAND", value_delimiter = ',')]
    only: Vec<String>,
    /// The cases that supply the situations, or folders of them [default: fixtures/conformance]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

struct Setting {
    options: Options,
    programs: PathBuf,
    /// The programs' file names.
    names: Vec<String>,
    commands: BTreeSet<String>,
    rules: Rules,
}

/// The scenes of one command that were taken, and the kinds of file that they write.
#[derive(Default)]
struct Taken {
    count: usize,
    kinds: BTreeSet<String>,
}

struct Verdict {
    command: String,
    case: PathBuf,
    writes: bool,
    result: Result<Counts>,
}

pub(crate) fn run(workspace: &Workspace, programs: PathBuf, options: Options) -> Result<()> {
    which::which("strace").context("this task needs strace")?;
    let rules = Rules::read(&workspace.fixture("crash/rules.toml"))?;
    let (names, mut commands) = (workspace.program_names(), BTreeSet::new());
    for name in names.iter().filter(|name| !rules.aliases.contains(*name)) {
        commands.extend(commands::of(&programs, name)?);
    }
    rules.check_names(&commands)?;
    let is_whole =
        options.case_share.get() == 1 && options.only.is_empty() && options.paths.is_empty();
    let all = [workspace.fixture("conformance")];
    let paths = if options.paths.is_empty() { &all[..] } else { &options.paths };
    let cases = paths.iter().map(|path| files::under(path)).collect::<Result<Vec<_>>>()?.concat();
    let setting = Setting { options, programs, names, commands, rules };

    let mut tally = Tally::default();
    tally.record("the self-check", setting.check_self(&workspace.fixture("crash/commit.toml")))?;
    let (mut writers, mut readers) = (BTreeSet::new(), BTreeSet::new());
    let (mut scenes, mut counts) = (0, Counts::new());
    thread::scope(|scope| {
        let (sender, verdicts) = mpsc::channel();
        // One thread for each folder of cases, so that a seed always takes the same scenes.
        let groups = setting.choose(cases)?;
        let threads: Vec<_> = (groups.into_values().zip(std::iter::repeat(sender)))
            .map(|(cases, sender)| {
                let setting = &setting;
                scope.spawn(move || setting.work(&cases, &sender))
            })
            .collect();
        for Verdict { command, case, writes, result } in verdicts {
            let cuts = result.as_ref().map_or(0, |counts| counts.values().sum());
            let what = if cuts > 0 { format!(", {cuts} cuts") } else { String::new() };
            let add = |more: Counts| {
                more.into_iter().for_each(|(cut, n)| *counts.entry(cut).or_default() += n)
            };
            tally.record(
                format!("{command}{what} ({})", case.file_name().unwrap_or_default().display()),
                result.map(add),
            )?;
            scenes += usize::from(writes);
            if writes { &mut writers } else { &mut readers }.insert(command);
        }
        threads.into_iter().try_for_each(|it| it.join().ok().context("a thread panicked")?)
    })?;

    if is_whole {
        let mut missed = &(&setting.commands - &writers) - &readers;
        missed.retain(|command| !setting.rules.never_ending.contains(command));
        let covered = (missed.is_empty().then_some(())).with_context(|| {
            format!("no case shows these writing, or reading if they are readers: {missed:#?}")
        });
        tally.record(
            format!("each of the {} commands is cut or is a reader", setting.commands.len()),
            covered,
        )?;
    }
    let kinds: Vec<_> = counts.iter().map(|(cut, count)| format!("{count} {cut}")).collect();
    println!(
        "{} commands that write, in {scenes} scenes, at {} cut points: {}\n{} commands that only read",
        writers.len(),
        counts.values().sum::<usize>(),
        kinds.join(", "),
        readers.len(),
    );
    tally.finish()
}

impl Setting {
    fn cases(&self) -> Share {
        Share { seed: self.options.seed, one_in: self.options.case_share.get() }
    }

    fn check_self(&self, case: &Path) -> Result<()> {
        let theatre = Theatre::new()?;
        let all = self.commands.iter().map(|command| (command.clone(), true)).collect();
        let scenes = theatre.play(case, &self.programs, &self.names, &all)?;
        let trial = Trial::new(scenes.last().context("no scene")?, self)?;
        let trial = trial.context("the scene writes nothing")?;
        trial.check_self()?.iter().for_each(|found| println!("found {found}"));
        Ok(())
    }

    /// The cases of the share, by folder, in the order of the seed.
    fn choose(&self, mut cases: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>> {
        let name = |case: &PathBuf| case.file_name().unwrap_or_default().display().to_string();
        let share = self.cases();
        cases.retain(|case| name(case).ends_with(".toml") && share.takes(name(case)));
        cases.sort_by_cached_key(|case| share.rank(name(case)));
        let unfit = Regex::new(&self.rules.unfit_cases)?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for case in cases {
            if !unfit.is_match(&format!("{}\n{}", case.display(), files::read(&case)?)) {
                groups.entry(case.with_file_name("")).or_default().push(case);
            }
        }
        Ok(groups)
    }

    fn work(&self, cases: &[PathBuf], verdicts: &mpsc::Sender<Verdict>) -> Result<()> {
        let mut taken = BTreeMap::<(String, bool), Taken>::new();
        for case in cases {
            let is_wanted = |command: &String| {
                let cut = taken.get(&(command.clone(), true)).map_or(0, |it| it.count);
                (self.options.only.is_empty() || self.options.only.contains(command))
                    && (self.rules.readers.contains(command) || cut < self.room_for(command))
            };
            let wanted = self.commands.iter().map(|it| (it.clone(), is_wanted(it))).collect();
            let theatre = Theatre::new()?;
            for scene in theatre.play(case, &self.programs, &self.names, &wanted)? {
                let asks = |flag: &String| scene.arguments.iter().any(|it| it.starts_with(flag));
                let writes = !self.rules.readers.contains(&scene.command)
                    || self.rules.asking_for_output.iter().any(asks);
                let taken = taken.entry((scene.command.clone(), writes)).or_default();
                let result = if writes {
                    self.take_writer(&scene, taken)
                } else {
                    self.take_reader(&scene, taken)
                };
                child::ensure_uninterrupted()?;
                let Some(result) = result.transpose() else { continue };
                let line = format!("{} {:.300}", scene.program, scene.arguments.join(" "));
                let result = result.map_err(|fault| anyhow!("{line}\n{fault:#}"));
                let verdict =
                    Verdict { command: scene.command, case: case.clone(), writes, result };
                verdicts.send(verdict).ok().context("interrupted")?;
            }
        }
        Ok(())
    }

    fn room_for(&self, command: &str) -> usize {
        let more = self.rules.more_scenes.get(command).unwrap_or(&1);
        self.options.scenes * more
    }

    /// Cuts a scene, unless it would show nothing new.
    fn take_writer(&self, scene: &Scene, taken: &mut Taken) -> Result<Option<Counts>> {
        let is_folder = |path: &str| scene.before.content(path) == Some(&Content::Folder);
        let states =
            scene.touched.iter().filter(|it| self.rules.paths.is_state(it) && !is_folder(it));
        let kinds: BTreeSet<_> = states.map(|path| kind_of(path)).collect();
        if taken.count >= self.room_for(&scene.command)
            || kinds.is_subset(&taken.kinds)
            || sleeps(scene)
        {
            return Ok(None);
        }
        let seed = self.cases().rank(format!("{} {}", scene.command, taken.count));
        let cut = |trial: Trial<'_>| {
            let one_in = self.options.cuts.map_or(1, |most| trial.size().div_ceil(most.get()));
            trial.cut(Share { seed, one_in })
        };
        let attempt = || Trial::new(scene, self)?.map(cut).transpose();
        // A lease that runs out during a trial changes what is right. A true fault shows again.
        let result = attempt().or_else(|_| attempt());
        if !matches!(result, Ok(None)) {
            taken.count += 1;
            taken.kinds.extend(kinds);
        }
        result
    }

    /// Traces the first calls of a reader, and every later one after which anything had changed.
    fn take_reader(&self, scene: &Scene, taken: &mut Taken) -> Result<Option<Counts>> {
        let is_suspect =
            scene.touched.iter().any(|path| !self.rules.paths.open_to_readers.has(path));
        taken.count += 1;
        (taken.count <= self.options.scenes || is_suspect)
            .then(|| self.check_reader(scene))
            .transpose()
    }

    fn check_reader(&self, scene: &Scene) -> Result<Counts> {
        let effects = Recording::of(scene, self)?.disk.effects;
        let ours = effects
            .iter()
            .filter(|it| it.actor != Actor::Other && !matches!(it.change, Change::Sync(_)));
        let mut written: BTreeSet<_> = ours.map(|effect| &effect.path).collect();
        written.retain(|path| !self.rules.paths.open_to_readers.has(path));
        ensure!(written.is_empty(), "it is listed as a reader, but wrote {written:#?}");
        Ok(Counts::new())
    }
}

/// A file's name, or its folder's if it is named after an id.
fn kind_of(path: &str) -> String {
    let masked = outcome::mask(path);
    masked.rsplit('/').find(|name| !name.contains('#')).unwrap_or_default().to_owned()
}

/// A worker that sleeps would do so again at every cut.
fn sleeps(scene: &Scene) -> bool {
    let scripts = scene.before.0.values().filter_map(|entry| match &entry.content {
        Content::File(bytes) => str::from_utf8(bytes).ok(),
        Content::Folder | Content::Link(_) => None,
    });
    scripts.chain(scene.arguments.iter().map(String::as_str)).any(|text| text.contains("sleep "))
}
