//! Three machines finish one queue, while runners are killed, a link is cut and the server crashes.
//!
//! A machine is a network namespace, and its runner has process ids and a host name of its own. So
//! nothing but a lease tells the others that it has gone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use loopgate_queue::{Folder, Queue};
use serde::Deserialize;

use super::server::{Server, count};
use crate::{child, files, tally::Tally};

/// The hidden task that calls [`run_offline`].
pub(crate) const OFFLINE: &str = "fleet-offline";
const SERVER: &str = "10.99.0.1";
/// Nothing that is waited for takes nearly this long.
const PATIENCE: Duration = Duration::from_secs(300);
/// A worker that finds the file `hang` takes it, and then works for ever with `hanging` locked.
const WORK: &str = r#"echo "$LOOP_TASK_TITLE" >> starts
    mv hang hanging 2> /dev/null && flock hanging sh -c 'touch hung; sleep 1000'"#;

type Fault = fn(&mut [Machine]) -> Result<()>;

/// Starts this task again, in a network of its own.
pub(crate) fn run(programs: &Path, fixtures: &Path, tasks: usize) -> Result<()> {
    let mut again = child::without_network()?;
    Err(again.arg(OFFLINE).args([programs, fixtures]).arg(tasks.to_string()).exec())
        .context("cannot run unshare")
}

fn ip(line: &str) -> Result<()> {
    child::foreground(Command::new("ip").args(line.split(' ')))
}

fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds()? {
        child::ensure_uninterrupted()?;
        ensure!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

/// A process that is killed when this is dropped.
struct Mortal(Child);

impl Drop for Mortal {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Machine<'a> {
    server: &'a Server,
    queue: &'a Queue,
    name: String,
    root: PathBuf,
    runner: Option<Mortal>,
    network: Mortal,
}

impl<'a> Machine<'a> {
    fn start(server: &'a Server, queue: &'a Queue, number: u8) -> Result<Self> {
        let name = format!("machine{number}");
        let network = Mortal(Command::new("unshare").args(["--net", "sleep", "infinity"]).spawn()?);
        let (pid, ours) = (network.0.id(), fs::read_link("/proc/self/ns/net")?);
        wait_until("it has a network", || {
            Ok(fs::read_link(format!("/proc/{pid}/ns/net"))? != ours)
        })?;
        ip(&format!("link add {name} up master hub type veth peer name eth0 netns {pid}"))?;
        let root = server.machine(&name, queue, WORK)?;
        let mut machine = Self { server, queue, name, root, runner: None, network };
        let script = format!("ip address add 10.99.0.1{number}/24 dev eth0 && ip link set eth0 up");
        child::foreground(machine.inside().args(["sh", "-c", &script]))?;
        machine.boot().map(|()| machine)
    }

    fn inside(&self) -> Command {
        let mut command = self.server.sandbox.bare("nsenter".as_ref());
        command.current_dir(&self.root).args([
            "--net",
            "--target",
            &self.network.0.id().to_string(),
        ]);
        command
    }

    /// Kills its runner and all that this has started, and starts another.
    fn boot(&mut self) -> Result<()> {
        self.runner = None;
        let log = File::options().create(true).append(true).open(self.root.join("log"))?;
        let script = format!(
            "hostname {} && exec loop-engineering run-queue-drain --queue q --follow --lease-ms 6s",
            self.name
        );
        let mut command = self.inside();
        command.args([
            "unshare",
            "--uts",
            "--pid",
            "--mount-proc",
            "--kill-child",
            "sh",
            "-c",
            &script,
        ]);
        self.runner = Some(Mortal(command.stdout(log.try_clone()?).stderr(log).spawn()?));
        Ok(())
    }

    /// Makes its next worker hang, and waits for that. It then holds a task whatever else happens.
    fn hang(&self) -> Result<()> {
        files::write(&self.root.join("hang"), "")?;
        wait_until("a worker hangs", || {
            // The others may have taken every task that there was.
            if count(self.queue, Folder::Inbox)? == 0 {
                self.server.feed(self.queue, 3)?;
            }
            Ok(fs::remove_file(self.root.join("hung")).is_ok())
        })
    }

    fn has_hanging_worker(&self) -> Result<bool> {
        Ok(File::open(self.root.join("hanging"))?.try_lock().is_err())
    }

    fn is_running(&mut self) -> bool {
        self.runner.as_mut().is_some_and(|runner| matches!(runner.0.try_wait(), Ok(None)))
    }

    fn starts(&self) -> usize {
        files::read(&self.root.join("starts")).map_or(0, |starts| starts.lines().count())
    }
}

pub(crate) fn run_offline(programs: &Path, fixtures: &Path, tasks: usize) -> Result<()> {
    child::ensure_only_loopback()?;
    for line in [
        "link set lo up",
        "link add hub up type bridge",
        &format!("address add {SERVER}/24 dev hub"),
    ] {
        ip(line)?;
    }
    let server = Server::start(programs, fixtures, SERVER.to_owned())?;
    let (queue, began) = (server.queue("q")?, Instant::now());
    let mut machines = [1, 2, 3]
        .map(|number| Machine::start(&server, &queue, number))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;

    // Each fault gets its share of the tasks, so none can come too late.
    let faults: [(&str, Fault); 5] = [
        ("a runner is killed with its worker", |all| all[0].hang().and_then(|()| all[0].boot())),
        ("a link is cut, until its runner has stopped its worker", cut_link),
        ("every runner is killed, wherever it is", |all| {
            all.iter_mut().try_for_each(Machine::boot)
        }),
        ("the server crashes, and starts again", |all| {
            ["crash", "start"].iter().try_for_each(|verb| all[0].server.control(verb))
        }),
        ("a runner is killed with its worker", |all| all[2].hang().and_then(|()| all[2].boot())),
    ];
    let (mut tally, share) = (Tally::default(), tasks.div_ceil(faults.len()));
    for (name, fault) in faults {
        let before = server.fed.get();
        server.feed(&queue, share)?;
        wait_until("work goes on", || Ok(count(&queue, Folder::Done)? >= before + share / 10))?;
        tally.record(name, fault(&mut machines))?;
    }
    let tasks = server.fed.get();
    let is_over = || Ok(count(&queue, Folder::Inbox)? + count(&queue, Folder::Active)? == 0);
    tally.record("the queue is worked off", wait_until("that", is_over))?;
    let starts: Vec<_> = machines.iter().map(Machine::starts).collect();
    println!(
        "{tasks} tasks in {} s; the machines started {starts:?} workers",
        began.elapsed().as_secs()
    );
    let all_well = machines.iter_mut().all(Machine::is_running) && starts.iter().all(|it| *it > 0);
    tally.record(
        "every machine has worked, and still runs",
        all_well.then_some(()).context("not so"),
    )?;
    tally.record("none is lost, and none finished twice", audit(&queue, tasks))?;
    tally.finish().inspect_err(|_| {
        for log in machines.iter().filter_map(|it| files::read(&it.root.join("log")).ok()) {
            log.lines()
                .filter(|line| !line.starts_with("completed"))
                .for_each(|line| println!("{line}"));
        }
    })
}

fn cut_link(machines: &mut [Machine]) -> Result<()> {
    let machine = &machines[1];
    machine.hang()?;
    // Off the bridge, its packets vanish, and neither end is told.
    ip(&format!("link set {} nomaster", machine.name))?;
    let stopped = wait_until("its worker is stopped", || Ok(!machine.has_hanging_worker()?));
    ip(&format!("link set {} master hub", machine.name)).and(stopped)
}

/// Every task is in `done/`, with exactly one completed run.
fn audit(queue: &Queue, tasks: usize) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Run {
        task_id: String,
        status: String,
    }

    let (view, runs, mut completed) = (queue.view()?, queue.layout().runs(), BTreeMap::new());
    for name in view.names(&runs)? {
        let run: Run = view.get(&runs.json(name))?.context("a run has gone")?;
        *completed.entry(run.task_id).or_insert(0) += usize::from(run.status == "completed");
    }
    let done = view.names(&queue.layout().folder(Folder::Done))?;
    ensure!(done.len() == tasks, "{} of {tasks} tasks are done", done.len());
    let odd: Vec<_> = done.iter().filter(|id| completed.get(*id) != Some(&1)).collect();
    ensure!(odd.is_empty(), "these have no completed run, or several: {odd:?}");
    Ok(())
}
