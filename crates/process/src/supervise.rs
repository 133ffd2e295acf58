//! Waits on a child, its output, its deadline and a request to stop, all at once.

use std::cell::RefCell;
use std::io;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use loopgate_core::{Digest, Millis, lease::Processes};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::time::{sleep, timeout};

use crate::capture::conceal;
use crate::descendants::{Census, Sweep};
use crate::guardian::Ward;
use crate::tag::Tag;
use crate::{Capture, Command, End, Finished, Stop, Stream, System, Watcher, stop};

/// How long output is awaited once every known process has gone. Only a stranger can delay it.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);

pub(crate) fn run(
    command: &Command,
    stop: &Stop,
    watcher: &mut dyn Watcher,
) -> io::Result<Finished> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(supervise(command, stop, &RefCell::new(watcher)))
}

type SharedWatcher<'a> = RefCell<&'a mut dyn Watcher>;

async fn supervise(
    command: &Command,
    stop: &Stop,
    watcher: &SharedWatcher<'_>,
) -> io::Result<Finished> {
    let mark = unique_variable();
    let tag = Tag::of(&mark);
    let ward = (!command.outlives_us).then(|| Ward::new(&mark));
    let bystanders = Census::take();
    let started = Instant::now();
    let mut child = match &command.confinement {
        None => spawn(command, &mark)?,
        Some(confinement) => {
            let runtime = tokio::runtime::Handle::current();
            confinement.around(|| {
                let _context = runtime.enter();
                spawn(command, &mark)
            })?
        }
    };
    let leader = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed()));
    ward.iter().for_each(|ward| ward.set_group(leader));
    let noted = command.family.as_ref().zip(leader);
    noted.inspect(|(family, leader)| family.note_leader(*leader, tag));
    let is_marked = move |entry: &[u8]| entry.starts_with(mark.as_bytes());
    let mut sweep = Sweep::new(bystanders, leader, tag, Box::new(is_marked));

    let (mut stdout, mut stderr) = (Capture::default(), Capture::default());
    let (input, out, err) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (end, status) = {
        let mut pipes = std::pin::pin!(async {
            tokio::join!(
                feed(input, command.input.as_deref().unwrap_or_default()),
                drain(out, Stream::Out, &command.secrets, &mut stdout, watcher),
                drain(err, Stream::Err, &command.secrets, &mut stderr, watcher),
            )
        });
        let mut life = std::pin::pin!(async {
            let end = tokio::select! {
                biased;
                _ = child.wait() => End::Exited,
                end = cut_off(command.timeout, started, stop, watcher) => end,
            };
            if let Some(leader) = leader.filter(|_| command.interrupts_first && end != End::Exited)
            {
                let _ = kill_process(leader, Signal::INT);
                let _ = timeout(INTERRUPT_GRACE, child.wait()).await;
            }
            while let Some(pause) = sweep.step() {
                sleep(pause).await;
            }
            (end, child.try_wait())
        });
        tokio::select! {
            _ = &mut pipes => life.await,
            outcome = &mut life => {
                let _ = timeout(LAST_OUTPUT, pipes).await;
                outcome
            }
        }
    };
    noted.inspect(|(family, leader)| family.forget_leader(*leader));
    let exit_code = status?.and_then(|status| status.code()).unwrap_or(128);
    Ok(Finished { end, exit_code, stdout, stderr, elapsed: started.elapsed().into() })
}

/// The mark is in the variable's name, so that a run inside a run carries both marks.
fn unique_variable() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let run = format!("{:?} {}", System.current(), RUNS.fetch_add(1, Ordering::Relaxed));
    format!("LOOPGATE_RUN_{}", Digest::of(run).short())
}

fn spawn(command: &Command, mark: &str) -> io::Result<Child> {
    let mut child = tokio::process::Command::new(&command.program);
    if !command.inherits {
        child.env_clear();
    }
    let own = command.environment.0.iter().map(|(name, value)| (&**name, value.as_deref()));
    let withheld = crate::withheld().filter(|_| command.inherits);
    for (name, value) in withheld.chain(own) {
        match value {
            Some(value) => child.env(name, value),
            None => child.env_remove(name),
        };
    }
    child
        .envs(command.family.as_ref().map(|family| family.mark()))
        .env(mark, "1")
        .args(&command.args)
        .current_dir(&command.folder)
        .stdin(if command.input.is_some() { Stdio::piped() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true);
    Tag::around(Tag::of(mark), || child.spawn())
}

async fn cut_off(
    limit: Option<Millis>,
    started: Instant,
    stop: &Stop,
    watcher: &SharedWatcher<'_>,
) -> End {
    loop {
        let elapsed = Millis::from(started.elapsed());
        if stop.is_requested() {
            return End::Stopped;
        }
        if limit.is_some_and(|limit| elapsed >= limit) {
            return End::TimedOut;
        }
        if watcher.borrow_mut().tick(elapsed).is_break() {
            return End::Dismissed;
        }
        sleep(stop::POLL).await;
    }
}

async fn feed(pipe: Option<ChildStdin>, bytes: &[u8]) {
    if let Some(mut pipe) = pipe {
        // A child is free to end without reading its input.
        let _ = pipe.write_all(bytes).await;
    }
}

async fn drain(
    pipe: Option<impl AsyncRead + Unpin>,
    stream: Stream,
    secrets: &[String],
    capture: &mut Capture,
    watcher: &SharedWatcher<'_>,
) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = Vec::with_capacity(64 << 10);
    let mut pass_on = |bytes: &[u8]| {
        if !bytes.is_empty() {
            capture.push(bytes);
            watcher.borrow_mut().output(stream, bytes);
        }
    };
    while let Ok(1..) = pipe.read_buf(&mut buffer).await {
        let settled = conceal(&mut buffer, secrets);
        pass_on(buffer.drain(..settled).as_slice());
    }
    pass_on(&buffer);
}
