//! One session with the server, driven from the calling thread.

use std::collections::HashMap;
use std::error::Error as _;
use std::future::poll_fn;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

/// How long a server may take over anything but a wait for a lock.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(30);
/// How long the network may carry nothing, before either side takes the other for gone.
const DEAD_AFTER: Duration = Duration::from_secs(10);

const SETTINGS: &str = "
    set tcp_keepalives_idle = 5; set tcp_keepalives_interval = 2; set tcp_keepalives_count = 3;
    set tcp_user_timeout = 10000; set idle_session_timeout = 0; set statement_timeout = 0;
    set default_transaction_isolation = 'read committed';
    select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'";

pub(crate) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Why a request got no answer.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The session is over, and another may do better.
    Lost(String),
    /// The server has said no.
    Refused(Option<SqlState>, String),
}

/// The error with its causes, which it leaves out of its own text.
pub(crate) fn explain(error: &tokio_postgres::Error) -> String {
    match error.as_db_error() {
        Some(error) => error.message().to_owned(),
        None => {
            error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let io = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        let is_lost = match error.as_db_error() {
            // The classes of a broken connection, of no room for one, and of a server that goes down.
            Some(said) => {
                said.parsed_severity() != Some(Severity::Error)
                    && ["08", "53", "57"].contains(&&said.code().code()[..2])
            }
            // A certificate that is refused comes as invalid data.
            None => {
                error.is_closed()
                    || io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData)
            }
        };
        if is_lost {
            Self::Lost(explain(&error))
        } else {
            Self::Refused(error.code().cloned(), explain(&error))
        }
    }
}

pub(crate) struct Connection {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    /// What was announced on the channels that it listens to.
    notices: UnboundedReceiver<String>,
    runtime: Runtime,
}

fn within<T>(
    runtime: &Runtime,
    limit: Duration,
    request: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Fault> {
    let answer = runtime.block_on(async { tokio::time::timeout(limit, request).await });
    Ok(answer
        .map_err(|_| Fault::Lost(format!("no answer came within {} s", limit.as_secs())))??)
}

impl Connection {
    /// Connects in the first of the ways `modes` that is not refused.
    pub(crate) fn open(
        config: &Config,
        modes: &[SslMode],
        tls: &MakeRustlsConnect,
    ) -> Result<Self, Fault> {
        let is_local = config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        let modes = if is_local { &[SslMode::Disable] } else { modes };
        let open = |mode| Self::open_as(config.clone(), mode, tls.clone());
        match (open(modes[0]), modes.get(1)) {
            (Err(refusal @ Fault::Refused(..)), Some(other)) => open(*other).or(Err(refusal)),
            (opened, _) => opened,
        }
    }

    fn open_as(mut config: Config, mode: SslMode, tls: MakeRustlsConnect) -> Result<Self, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::Lost(error.to_string()))?;
        let patience = config.get_connect_timeout().copied().unwrap_or(DEAD_AFTER / 2);
        config.ssl_mode(mode).connect_timeout(patience).tcp_user_timeout(DEAD_AFTER);
        config
            .keepalives_idle(DEAD_AFTER / 2)
            .keepalives_interval(DEAD_AFTER / 5)
            .keepalives_retries(3);
        let (client, mut socket) = within(&runtime, patience + ANSWER_TIME, config.connect(tls))?;
        let (announce, notices) = unbounded_channel();
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notification(notice) = message {
                    let _ = announce.send(notice.payload().to_owned());
                }
            }
        });
        let connection = Self { client, statements: HashMap::new(), notices, runtime };
        connection.run(SETTINGS).map(|()| connection)
    }

    /// Runs statements that take no parameters, as one transaction.
    pub(crate) fn run(&self, script: &str) -> Result<(), Fault> {
        within(&self.runtime, ANSWER_TIME, self.client.batch_execute(script))
    }

    pub(crate) fn ask(
        &mut self,
        sql: &'static str,
        parameters: Parameters,
    ) -> Result<Vec<Row>, Fault> {
        self.ask_within(ANSWER_TIME, sql, parameters)
    }

    pub(crate) fn ask_within(
        &mut self,
        limit: Duration,
        sql: &'static str,
        parameters: Parameters,
    ) -> Result<Vec<Row>, Fault> {
        tracing::trace!("{sql} {:?}", parameters.first());
        if !self.statements.contains_key(sql) {
            self.statements
                .insert(sql, within(&self.runtime, ANSWER_TIME, self.client.prepare(sql))?);
        }
        within(&self.runtime, limit, self.client.query(&self.statements[sql], parameters))
    }

    /// The next thing that is announced, unless the session is lost or `until` comes first.
    pub(crate) fn notice(&mut self, until: impl Future) -> Option<String> {
        self.runtime.block_on(async {
            tokio::select! {
                notice = self.notices.recv() => notice,
                _ = until => None,
            }
        })
    }
}
