//! The store on PostgreSQL 14 or later, for queues that many machines share.
//!
//! A document is a row, a transaction is one statement under an advisory lock on its scope, and a
//! watch is `LISTEN`. One database holds one workspace.
//!
//! ```no_run
//! use loopgate_postgres::{Address, Postgres};
//! use loopgate_store::Store;
//!
//! let address = Address::parse("postgres://runner@db/loops", |name| std::env::var(name).ok())?;
//! let store = Store::new(Postgres::connect(address, "reports on build-1")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Invariant: the password is in no error and no `Debug` output.

mod address;
mod connection;
mod listen;
mod pool;
mod scope;
mod tls;

use std::{sync::Arc, time::Duration};

use loopgate_core::{RelPath, Timestamp};
use loopgate_store::{Backend, Bell, LockGuard, Reader, Result, Writer};

pub use address::{Address, InvalidAddress};

use crate::pool::Pool;
use crate::scope::{Locked, Unlocked};

/// A transaction does no slow work, so one that is silent for this long has lost its process.
const SILENCE: Duration = Duration::from_secs(15);

/// A [`Backend`] whose documents are rows in a database.
pub struct Postgres(Arc<Pool>);

impl Postgres {
    /// Connects, and creates the schema `loopgate` if the database lacks it.
    ///
    /// Whoever waits for one of our locks is told of `holder`.
    pub fn connect(address: Address, holder: &str) -> Result<Self> {
        Pool::open(address, holder).map(|pool| Self(pool.into()))
    }
}

impl Backend for Postgres {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    fn read(&self, scope: &RelPath) -> Result<Box<dyn Reader>> {
        Ok(Box::new(Unlocked::open(&self.0, scope)))
    }

    fn write(&self, scope: &RelPath, patience: Duration) -> Result<Box<dyn Writer>> {
        Ok(Box::new(Locked::take(&self.0, scope, patience, SILENCE)?))
    }

    fn hold(&self, lock: &RelPath, patience: Duration) -> Result<LockGuard> {
        Ok(Box::new(Locked::take(&self.0, lock, patience, Duration::ZERO)?))
    }

    fn watch(&self, folder: &RelPath, bell: Bell) -> Result<LockGuard> {
        listen::watch(&self.0, folder, bell)
    }

    fn is_shared(&self) -> bool {
        true
    }
}
