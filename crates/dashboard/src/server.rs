//! Listens until it is told to stop. Between requests it does nothing.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;

use crate::Dashboard;
use crate::access::{Access, is_loopback};
use crate::routes::{Site, router};

const SHORTEST_TOKEN: usize = 16;
/// How long the requests under way may take, once the server is told to stop.
const FAREWELL: Duration = Duration::from_secs(2);

/// Where to listen, and for whom.
#[derive(Clone, Debug, Default)]
pub struct Listen {
    /// An address or a name of this machine.
    pub host: String,
    /// Zero takes a free one.
    pub port: u16,
    /// Whether `host` may be reachable from other machines.
    pub allow_non_loopback: bool,
    /// Further names that a request's `Host` header may have.
    pub names: Vec<String>,
    /// What every request must present. Off loopback, one is made if none is given.
    pub token: Option<String>,
}

/// Why the server did not start.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The host is not this machine's alone.
    #[error("{0} is not a loopback address")]
    NotLoopback(String),
    /// The token could be guessed, or would not survive in an address.
    #[error(
        "the token needs at least {SHORTEST_TOKEN} letters, digits, `-` or `_`, and nothing else"
    )]
    UnfitToken,
    /// The system refused.
    #[error("cannot serve: {0}")]
    Io(#[from] io::Error),
}

/// A server that has its port, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    signals: [Signal; 2],
    runtime: Runtime,
    access: Access,
    /// Where it listens.
    pub address: SocketAddr,
    /// The token that it made, which nobody else knows yet.
    pub new_token: Option<String>,
}

impl Server {
    /// Takes the port, and from here on catches `SIGINT` and `SIGTERM`.
    pub fn bind(listen: Listen) -> Result<Self, ServeError> {
        let Listen { host, port, allow_non_loopback, mut names, token } = listen;
        if !is_loopback(&host) && !allow_non_loopback {
            return Err(ServeError::NotLoopback(host));
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
        if token.as_ref().is_some_and(|it| it.len() < SHORTEST_TOKEN || !it.chars().all(is_plain)) {
            return Err(ServeError::UnfitToken);
        }
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (listener, signals) = runtime.block_on(async {
            let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
            io::Result::Ok((
                TcpListener::bind((host.trim_matches(['[', ']']), port)).await?,
                signals,
            ))
        })?;
        let address = listener.local_addr()?;
        // Another name means a proxy, through which other machines can come.
        let is_reachable = !address.ip().is_loopback() || !names.is_empty();
        let new_token = (is_reachable && token.is_none()).then(random_token).transpose()?;
        let token = token.as_ref().or(new_token.as_ref()).map(|it| blake3::hash(it.as_bytes()));
        names.push(host);
        Ok(Self { listener, signals, runtime, access: Access { names, token }, address, new_token })
    }

    /// Answers until a signal comes.
    pub fn run(self, dashboard: Dashboard) -> Result<(), ServeError> {
        let Self {
            listener,
            signals: [mut interrupt, mut terminate],
            runtime,
            access,
            address,
            ..
        } = self;
        let site =
            Arc::new(Site { dashboard: Mutex::new(dashboard), access, port: address.port() });
        let (stop, stopped) = oneshot::channel::<()>();
        let serving = axum::serve(listener, router(site)).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        let served = runtime.block_on(async {
            let farewell = async {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
                drop(stop);
                tokio::time::sleep(FAREWELL).await;
            };
            tokio::select! { served = serving.into_future() => served, () = farewell => Ok(()) }
        });
        runtime.shutdown_background();
        Ok(served?)
    }
}

fn random_token() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
