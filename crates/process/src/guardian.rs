//! Ends our children if we are killed outright, which we could not do ourselves.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustix::process::Pid;

/// Each line of its input lists all present runs, as `mark:group`. The input ends when we do.
/// It then ends those groups, and the group of every process that has one of the marks, or
/// that has left our session and has one of the tags.
const SCRIPT: &str = r#"
while read -r line; do runs=$line; done
[ -n "$runs" ] || exit
read -r stat </proc/$$/stat && set -- ${stat##*) } && session=$4
end() {
    signal=$1
    for run in $runs; do
        groups="$groups ${run#*:}"
        for file in $(grep -lsz "^${run%:*}=" /proc/[0-9]*/environ); do
            read -r stat <"${file%environ}stat" && set -- ${stat##*) } && groups="$groups $3"
        done
        mark=${run%:*}
        for file in $(grep -ls "^Max file locks  *$((0x${mark##*_})) " /proc/[0-9]*/limits); do
            read -r stat <"${file%limits}stat" && set -- ${stat##*) } &&
                [ "$4" != "$session" ] && groups="$groups $3"
        done
    done
    for group in $(printf '%s\n' $groups | sort -u); do
        [ "$group" -gt 1 ] && kill -s "$signal" -- "-$group"
    done
}
end TERM; sleep 1; end KILL"#;

static SHARED: Mutex<Weak<Mutex<State>>> = Mutex::new(Weak::new());

/// A small shell that outlives this process just long enough to end the runs that were going on.
///
/// Every run has one. Hold this value across many runs, and they share it.
pub struct Guardian(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Started for the first run.
    shell: Option<Child>,
    /// By mark, with the process group once there is one.
    runs: BTreeMap<String, Option<Pid>>,
}

/// A run that the guardian knows of, until this is dropped.
pub(crate) struct Ward {
    guardian: Guardian,
    mark: String,
}

impl Guardian {
    /// This process's guardian.
    pub fn shared() -> Self {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let state = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&state);
        Self(state)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ward {
    /// Call it before the run starts, so that there is no moment at which a kill would leave it.
    pub(crate) fn new(mark: &str) -> Self {
        let ward = Self { guardian: Guardian::shared(), mark: mark.to_owned() };
        ward.set_group(None);
        ward
    }

    pub(crate) fn set_group(&self, group: Option<Pid>) {
        let mut state = self.guardian.state();
        state.runs.insert(self.mark.clone(), group);
        state.announce();
    }
}

impl Drop for Ward {
    fn drop(&mut self) {
        let mut state = self.guardian.state();
        state.runs.remove(&self.mark);
        state.announce();
    }
}

impl State {
    /// The work goes on without a guardian. The next announcement tries a new one.
    fn announce(&mut self) {
        if let Err(error) = self.write_runs() {
            tracing::debug!("cannot reach the guardian: {error}");
            self.dismiss();
        }
    }

    fn write_runs(&mut self) -> io::Result<()> {
        let mut line = String::new();
        for (mark, group) in &self.runs {
            let group = group.map_or(String::new(), |group| group.as_raw_pid().to_string());
            line += &format!("{mark}:{group} ");
        }
        let shell = match &mut self.shell {
            Some(shell) => shell,
            None => self.shell.insert(crate::apart_from_runs(start)?),
        };
        shell.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.write_all((line + "\n").as_bytes())
    }

    /// It is waited for, since a container may have nobody else to reap it.
    fn dismiss(&mut self) {
        if let Some(mut shell) = self.shell.take() {
            let _ = shell.kill().and_then(|()| shell.wait());
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.dismiss();
    }
}

/// It has a group of its own and none of our marks, so whoever ends us does not end it too.
fn start() -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", SCRIPT, "loopgate-guardian"])
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
}
