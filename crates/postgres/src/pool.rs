//! The sessions of one process, its copy of the server's clock, and the schema.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt::Display, io};

use loopgate_core::{Millis, Timestamp};
use loopgate_store::{LOCK_PATIENCE, Result, StoreError};
use tokio_postgres::error::SqlState;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Address;
use crate::connection::{Connection, Fault};

const SCHEMA_VERSION: i32 = 1;
const MOST_IDLE_SESSIONS: usize = 2;
pub(crate) const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Pool {
    address: Address,
    tls: MakeRustlsConnect,
    idle: Mutex<Vec<Connection>>,
    /// The server's time when it last told us, and ours at that moment.
    clock: Mutex<(Timestamp, Instant)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// A server that is not there at the start is reported at once, and not waited for.
    pub(crate) fn open(mut address: Address, holder: &str) -> Result<Self> {
        let refused = StoreError::io("use", address.to_string());
        let tls = match address.tls.connector() {
            Ok(tls) => tls,
            Err(cause) => return Err(refused(io::Error::other(cause))),
        };
        if address.config.get_application_name().is_none() {
            address.config.application_name(holder);
        }
        let clock = Mutex::new((Timestamp::default(), Instant::now()));
        let pool = Self { address, tls, idle: Mutex::default(), clock };
        let version = pool.connect().and_then(|session| pool.prepare(session));
        match version.map_err(pool.failed("use", &pool.address))? {
            SCHEMA_VERSION => Ok(pool),
            other => Err(refused(io::Error::other(format!(
                "its schema has version {other}, and this loopgate knows only {SCHEMA_VERSION}; upgrade it"
            )))),
        }
    }

    /// Creates the schema if there is none, and tells its version.
    fn prepare(&self, mut session: Connection) -> Result<i32, Fault> {
        const VERSION: &str = "select version, loopgate.now() from loopgate.version";
        let rows = match session.ask(VERSION, &[]) {
            Err(Fault::Refused(Some(SqlState::UNDEFINED_TABLE), _)) => {
                // Of several that start together, the later ones find the tables, and fail to make them.
                let script =
                    concat!("select pg_advisory_xact_lock(0, 1);", include_str!("schema.sql"));
                let created = session.run(script);
                session.ask(VERSION, &[]).map_err(|missing| created.err().unwrap_or(missing))?
            }
            rows => rows?,
        };
        rows.iter().for_each(|row| self.set_clock(row.get(1)));
        self.give_back(session);
        Ok(rows.first().map_or(0, |row| row.get(0)))
    }

    pub(crate) fn connect(&self) -> Result<Connection, Fault> {
        Connection::open(&self.address.config, self.address.tls.attempts(), &self.tls)
    }

    /// Makes a request that is safe to repeat, on new sessions if need be, as after a restart.
    pub(crate) fn persist<T>(
        &self,
        mut request: impl FnMut(&mut Connection) -> Result<T, Fault>,
    ) -> Result<(T, Connection), Fault> {
        let began = Instant::now();
        loop {
            let idle = locked(&self.idle).pop();
            let is_new = idle.is_none();
            let session = idle.map_or_else(|| self.connect(), Ok);
            match session.and_then(|mut session| Ok((request(&mut session)?, session))) {
                Err(Fault::Lost(cause)) if began.elapsed() < LOCK_PATIENCE => {
                    tracing::debug!("trying {} again: {cause}", self.address);
                    std::thread::sleep(RECONNECT_PAUSE * u32::from(is_new));
                }
                outcome => return outcome,
            }
        }
    }

    pub(crate) fn give_back(&self, session: Connection) {
        let mut idle = locked(&self.idle);
        if idle.len() < MOST_IDLE_SESSIONS {
            idle.push(session);
        }
    }

    pub(crate) fn set_clock(&self, micros: i64) {
        *locked(&self.clock) = (Timestamp::from_millis(micros / 1000), Instant::now());
    }

    /// The server's time. This machine's own plays no part.
    pub(crate) fn now(&self) -> Timestamp {
        let (then, seen) = *locked(&self.clock);
        then + Millis::from(seen.elapsed())
    }

    /// Names what a failed request was doing, for use with `map_err`.
    pub(crate) fn failed(
        &self,
        action: &'static str,
        path: impl Display,
    ) -> impl FnOnce(Fault) -> StoreError {
        move |fault| match fault {
            Fault::Lost(cause) => {
                StoreError::Unreachable { store: self.address.to_string(), cause }
            }
            Fault::Refused(_, cause) => StoreError::io(action, path)(io::Error::other(cause)),
        }
    }
}
