//! Plays a script that calls every command of a program, and times each call.
//!
//! A stand-in before the program takes the readings. A command's figure is that of its slowest call.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::stopwatch::{self, Reading};
use super::{Bench, MULTIPLY, Part, table};
use crate::sandbox::{Sandbox, quote};
use crate::{commands, files};

/// The hidden task that calls [`timed_call`].
pub(crate) const TIMED_CALL: &str = "timed-call";

/// The originals would take hours for more.
const LARGEST_FOR_PEERS: usize = 10_000;
/// The size at which memory and fsyncs are counted.
const COUNTED: usize = 10_000;
/// The size of the history that an original writes for us.
const ADOPTED: usize = 1000;
/// A contender whose rounds have taken this long plays no further one.
const PATIENCE: Duration = Duration::from_secs(20);
const ROUNDS: usize = 5;
/// One never ends, and one needs a server.
const UNTIMED: [&str; 2] = ["loop-engineering dashboard-serve", "loop-engineering store-copy"];

/// A call's arguments, and what it took.
type Call = (Vec<String>, Reading);
/// By command, the readings of each of its calls, in their order.
type Timings = BTreeMap<String, Vec<Vec<Reading>>>;

/// Runs the `words` of a script's call, and adds its reading to `log`.
pub(crate) fn timed_call(log: &Path, words: &[String]) -> Result<()> {
    let (real, arguments) = words.split_first().context("no program")?;
    // What the program itself starts is part of its time, so that finds the real programs.
    let mut call = Command::new(real);
    call.args(arguments).env_clear().envs(env::vars_os()).env("PATH", env::var("UNTIMED_PATH")?);
    let counts = env::var_os("COUNTS").is_some();
    let (reading, output) =
        stopwatch::counting(counts, || stopwatch::watch(&mut call, Stdio::inherit()))?;
    let mut log = fs::File::options().append(true).create(true).open(log)?;
    log.write_all((serde_json::to_string(&(arguments, reading))? + "\n").as_bytes())?;
    // A script may stop reading once it has what it wants.
    let _ = (io::stdout().write_all(&output.stdout), io::stderr().write_all(&output.stderr));
    process::exit(output.status.code().unwrap_or(1))
}

pub(super) fn run(bench: &Bench, name: &str) -> Result<()> {
    let programs = bench.with_peer(name)?;
    let tour = Tour {
        name,
        scripts: bench.workloads.join(name),
        commands: Vec::from_iter(commands::of(&bench.programs, name)?),
    };
    if bench.wants(Part::Every) {
        tour.through_sizes(&programs, &bench.options.sizes)?;
    }
    let is_wanted = bench.wants(Part::Real) && tour.scripts.join("real.sh").exists();
    match bench.repository.as_ref().filter(|_| is_wanted) {
        Some(repository) => tour.in_repository(&programs, repository),
        None => Ok(()),
    }
}

struct Tour<'a> {
    name: &'a str,
    scripts: PathBuf,
    commands: Vec<String>,
}

/// One contender's folder.
struct Player {
    program: PathBuf,
    is_peer: bool,
    sandbox: Sandbox,
    rounds: usize,
    spent: Duration,
    timings: Timings,
}

impl Tour<'_> {
    fn through_sizes(&self, programs: &[PathBuf], sizes: &[usize]) -> Result<()> {
        let (mut titles, mut columns, mut counted) = (Vec::new(), Vec::new(), Timings::new());
        for &size in sizes {
            let programs = if size > LARGEST_FOR_PEERS { &programs[..1] } else { programs };
            let mut players = self.players(programs, |player| self.fill(player, size))?;
            columns.push(self.race(&mut players, "tour.sh")?);
            titles.push(table::count(size));
            if size == COUNTED {
                counted = self.count(&mut players[0], "tour.sh")?;
            }
        }
        if let [ours, _] = programs {
            let mut player = self.player(&programs[1], true)?;
            self.fill(&player, ADOPTED)?;
            (player.program, player.is_peer) = (ours.clone(), false);
            columns.push(self.race(&mut [player], "tour.sh")?);
            titles.push(format!("{} by the original", table::count(ADOPTED)));
        }
        let is_missed = |it: &&String| {
            !(UNTIMED.contains(&it.as_str()) || columns.iter().all(|cells| cells.contains_key(*it)))
        };
        let missed = Vec::from_iter(self.commands.iter().filter(is_missed));
        ensure!(missed.is_empty(), "the tour of {} leaves out {missed:?}", self.name);
        self.print(&format!("Every command of `{}`", self.name), &titles, &columns, &counted);
        Ok(())
    }

    fn in_repository(&self, programs: &[PathBuf], repository: &Path) -> Result<()> {
        // OSpec 1.0.2 has no goals.
        let programs = if self.name == "ospec" { &programs[..1] } else { programs };
        let mut players = self.players(programs, |player| player.sandbox.clone_of(repository))?;
        let column = self.race(&mut players, "real.sh")?;
        let counted = self.count(&mut players[0], "real.sh")?;
        self.print(
            &format!("`{}` in a real repository", self.name),
            &["ms".into()],
            &[column],
            &counted,
        );
        Ok(())
    }

    fn players(
        &self,
        programs: &[PathBuf],
        prepare: impl Fn(&Player) -> Result<()>,
    ) -> Result<Vec<Player>> {
        let prepared = |(place, program): (usize, &PathBuf)| {
            let player = self.player(program, place > 0)?;
            prepare(&player).map(|()| player)
        };
        programs.iter().enumerate().map(prepared).collect()
    }

    fn player(&self, program: &Path, is_peer: bool) -> Result<Player> {
        let mut sandbox = Sandbox::for_bench(program)?;
        sandbox.set("UNTIMED_PATH", crate::child::search_path(&[&sandbox.path("tools/real")])?);
        sandbox.add_tool("bin/multiply", &format!("{} {MULTIPLY}", this_program()))?;
        let (rounds, spent, timings) = Default::default();
        Ok(Player { program: program.into(), is_peer, sandbox, rounds, spent, timings })
    }

    fn fill(&self, player: &Player, size: usize) -> Result<()> {
        self.play(player, "fill.sh", &[("SIZE", size.to_string())]).map(drop)
    }

    /// Each command's cell: our time, and how much faster that is if the peer has the command.
    fn race(&self, players: &mut [Player], script: &str) -> Result<BTreeMap<String, String>> {
        players[0].sandbox.settle()?;
        for _ in 0..ROUNDS {
            for player in players.iter_mut().filter(|player| player.spent < PATIENCE) {
                let started = Instant::now();
                self.round(player, script, None)?;
                player.spent += started.elapsed();
            }
        }
        let median =
            |call: &Vec<Reading>| stopwatch::median(call.iter().map(|it| it.elapsed).collect());
        let cell = |(command, calls): (&String, &Vec<Vec<Reading>>)| {
            let theirs = players.get(1).and_then(|peer| peer.timings.get(command));
            // The peer's tour is the first part of ours.
            let shared = calls.iter().zip(theirs.into_iter().flatten());
            let pairs = shared.map(|(ours, theirs)| (median(ours), median(theirs)));
            let ratio =
                pairs.max().map(|(ours, theirs)| format!(" ({})", table::ratio(ours, theirs)));
            let slowest = calls.iter().map(median).max().unwrap_or_default();
            (command.clone(), table::milliseconds(slowest) + &ratio.unwrap_or_default())
        };
        Ok(players[0].timings.iter().map(cell).collect())
    }

    fn count(&self, player: &mut Player, script: &str) -> Result<Timings> {
        player.timings.clear();
        self.round(player, script, Some(("COUNTS", "1".to_owned())))?;
        Ok(std::mem::take(&mut player.timings))
    }

    fn round(&self, player: &mut Player, script: &str, more: Option<(&str, String)>) -> Result<()> {
        player.rounds += 1;
        let variables =
            Vec::from_iter(more.into_iter().chain([("ROUND", player.rounds.to_string())]));
        let mut seen = BTreeMap::<String, usize>::new();
        for (arguments, reading) in self.play(player, script, &variables)? {
            let mut command =
                commands::called(&Vec::from_iter(&self.commands), self.name, &arguments);
            // The help lists no alias, and a peer may know no other name.
            if command == self.name {
                command = format!("{command} {}", arguments.first().map_or("", String::as_str));
            }
            let place = *seen.entry(command.clone()).and_modify(|place| *place += 1).or_default();
            let calls = player.timings.entry(command).or_default();
            calls.resize(calls.len().max(place + 1), Vec::new());
            calls[place].push(reading);
        }
        Ok(())
    }

    fn play(
        &self,
        player: &Player,
        script: &str,
        variables: &[(&str, String)],
    ) -> Result<Vec<Call>> {
        let Player { program, sandbox, is_peer, .. } = player;
        let (log, words) = (sandbox.path("calls"), super::words_to_run(program)?);
        let words = words.iter().map(quote).collect::<Result<Vec<_>>>()?;
        sandbox.add_tool(&format!("real/{}", self.name), &words.join(" "))?;
        let stand_in = format!("{} {TIMED_CALL} {} --", this_program(), quote(&log)?);
        sandbox
            .add_tool(&format!("bin/{}", self.name), &format!("{stand_in} {}", words.join(" ")))?;
        files::write(&log, "")?;
        let mut bash = sandbox.bare("bash".as_ref());
        bash.arg(self.scripts.join(script)).envs(variables.iter().cloned()).stdout(Stdio::null());
        stopwatch::time(bash.envs(is_peer.then_some(("PEER", "1"))))?;
        let parse = |line| serde_json::from_str(line).context("unreadable log of calls");
        files::read(&log)?.lines().map(parse).collect()
    }

    fn print(
        &self,
        title: &str,
        titles: &[String],
        columns: &[BTreeMap<String, String>],
        counted: &Timings,
    ) {
        table::head(
            title,
            &[&["Command".into()], titles, &["MB".into(), "fsyncs".into()]].concat(),
        );
        for command in columns.first().into_iter().flat_map(BTreeMap::keys) {
            let usages =
                counted.get(command).into_iter().flatten().flatten().filter_map(|it| it.usage);
            let most = usages.reduce(|a, b| stopwatch::Usage {
                kibibytes: a.kibibytes.max(b.kibibytes),
                fsyncs: a.fsyncs.max(b.fsyncs),
            });
            let name = format!("`{}`", command.trim_start_matches(self.name).trim());
            let cells = columns.iter().map(|cells| cells.get(command).cloned().unwrap_or_default());
            table::line(&Vec::from_iter([name].into_iter().chain(cells).chain(table::usage(most))));
        }
    }
}

/// Unlike our path, this link holds when cargo replaces the program during the run.
fn this_program() -> String {
    format!("/proc/{}/exe", process::id())
}
