use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use loopgate_core::Millis;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// How often a request to stop is looked for.
pub(crate) const POLL: Duration = Duration::from_millis(20);

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A request to stop work, which any thread or a signal can make. Clones share it.
#[derive(Clone, Default)]
pub struct Stop {
    requested: Arc<AtomicBool>,
    bells: Arc<Mutex<Vec<Bell>>>,
    signals: Vec<i32>,
    parent: Option<Arc<Self>>,
}

type Bell = Arc<dyn Fn() + Send + Sync>;

impl std::fmt::Debug for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stop").field("requested", &self.is_requested()).finish()
    }
}

impl Stop {
    /// A stop that SIGINT, SIGTERM and SIGHUP request, instead of ending this process.
    pub fn on_signals() -> io::Result<Self> {
        let mut stop = Self::default();
        // Whoever started us under `nohup` wants the work to outlast the terminal.
        let status = procfs::process::Process::myself().and_then(|me| me.status());
        let hangup_ignored = status.is_ok_and(|status| status.sigign & 1 << (SIGHUP - 1) != 0);
        for signal in [SIGINT, SIGTERM].into_iter().chain((!hangup_ignored).then_some(SIGHUP)) {
            signal_hook::flag::register(signal, stop.requested.clone())?;
            signal_hook::flag::register(signal, SIGNALLED.clone())?;
            stop.signals.push(signal);
        }
        Ok(stop)
    }

    /// Whether a signal has made such a request, for code that is handed no stop.
    pub fn is_signalled() -> bool {
        SIGNALLED.load(Ordering::SeqCst)
    }

    /// A stop for a part of the work: it follows this one, and can also be requested alone.
    pub fn child(&self) -> Self {
        Self { parent: Some(Arc::new(self.clone())), ..Self::default() }
    }

    /// Asks the work to stop.
    pub fn request(&self) {
        self.requested.store(true, Ordering::SeqCst);
        self.bells.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|bell| bell());
    }

    /// Calls `bell` after each later request, for a thread that sleeps and does not look.
    pub fn on_request(&self, bell: &Bell) -> io::Result<()> {
        for stop in std::iter::successors(Some(self), |stop| stop.parent.as_deref()) {
            stop.bells.lock().unwrap_or_else(PoisonError::into_inner).push(bell.clone());
            if stop.signals.is_empty() {
                continue;
            }
            // A signal's handler may do little more than write a byte.
            let ((mut heard, raised), stop) = (UnixStream::pair()?, stop.clone());
            for signal in &stop.signals {
                signal_hook::low_level::pipe::register(*signal, raised.try_clone()?)?;
            }
            std::thread::Builder::new()
                .spawn(move || heard.read_exact(&mut [0]).map(|()| stop.request()))?;
        }
        Ok(())
    }

    /// Whether the work should stop.
    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst)
            || self.parent.as_deref().is_some_and(Self::is_requested)
    }

    /// Waits for `span`, or until a stop is requested.
    pub fn sleep(&self, span: Millis) {
        let started = Instant::now();
        while let Some(left) = Duration::from(span).checked_sub(started.elapsed()) {
            if self.is_requested() {
                break;
            }
            std::thread::sleep(left.min(POLL));
        }
    }
}
