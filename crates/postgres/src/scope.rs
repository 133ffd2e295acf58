//! One scope, open for reading or, with its lock held, for writing.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use loopgate_core::RelPath;
use loopgate_core::text::{MAX_INPUT_BYTES, TextError};
use loopgate_store::{Change, Changes, Modified, Reader, Result, StoreError, Writer};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use crate::connection::{ANSWER_TIME, Connection, Fault, Parameters};
use crate::pool::Pool;

/// A document up to this size comes along with any question about it.
const SMALL: i32 = 16 << 10;

/// Selects what [`Entry::of`] reads.
macro_rules! entries {
    ($filter:literal) => {
        concat!(
            "select path, modified, length(content), case when length(content) <= $2 then content end ",
            "from loopgate.entries where ",
            $filter
        )
    };
}

#[derive(Clone)]
pub(crate) struct Entry {
    modified: Modified,
    /// Nothing, for a folder.
    size: Option<u64>,
    /// Its bytes, if it is small.
    content: Option<Vec<u8>>,
}

fn modified(micros: i64) -> Modified {
    Modified(i128::from(micros) * 1000)
}

fn name_of(row: &Row) -> String {
    row.get::<_, &str>(0).rsplit('/').next().unwrap_or_default().to_owned()
}

impl Entry {
    fn of(row: &Row) -> Self {
        let size = row.get::<_, Option<i32>>(2).map(|size| size.unsigned_abs().into());
        Self { modified: modified(row.get(1)), size, content: row.get(3) }
    }
}

/// How a scope reaches the server.
pub(crate) trait Session {
    fn ask(&self, about: &RelPath, sql: &'static str, parameters: Parameters) -> Result<Vec<Row>>;

    fn entry(&self, path: &RelPath) -> Result<Option<Entry>> {
        self.fetch(path)
    }

    fn fetch(&self, path: &RelPath) -> Result<Option<Entry>> {
        Ok(self.ask(path, entries!("path = $1"), &[&path.as_str(), &SMALL])?.first().map(Entry::of))
    }

    fn names(&self, folder: &RelPath) -> Result<Vec<String>> {
        self.fetch_names(folder)
    }

    fn fetch_names(&self, folder: &RelPath) -> Result<Vec<String>> {
        const SQL: &str = "select path from loopgate.entries where folder = $1";
        Ok(self.ask(folder, SQL, &[&folder.as_str()])?.iter().map(name_of).collect())
    }

    fn index(&self, name: &str) -> Option<Vec<u8>>;

    fn load(&self, _folder: &RelPath) {}
}

/// The questions of [`Reader`], which are the same with a lock and without.
pub(crate) struct Scope<S>(S);

impl<S: Session> Scope<S> {
    fn content(&self, path: &RelPath, limit: u64) -> Result<Option<Vec<u8>>> {
        const SQL: &str = "select content from loopgate.entries where path = $1 and not is_folder";
        match self.0.entry(path)? {
            None => Ok(None),
            Some(Entry { content: Some(content), .. }) => Ok(Some(content)),
            Some(Entry { size: None, .. }) => {
                Err(StoreError::io("read", path)(std::io::ErrorKind::IsADirectory.into()))
            }
            Some(Entry { size: Some(size), .. }) if size > limit => Err(StoreError::Damaged {
                path: path.to_string(),
                cause: TextError::TooLarge.into(),
            }),
            Some(_) => Ok(self.0.ask(path, SQL, &[&path.as_str()])?.first().map(|row| row.get(0))),
        }
    }
}

impl<S: Session> Reader for Scope<S> {
    fn read(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.content(path, MAX_INPUT_BYTES)
    }

    fn read_log(&self, path: &RelPath) -> Result<Option<Vec<u8>>> {
        self.content(path, u64::MAX)
    }

    fn list(&self, folder: &RelPath) -> Result<Vec<String>> {
        self.0.names(folder)
    }

    fn modified(&self, path: &RelPath) -> Result<Option<Modified>> {
        Ok(self.0.entry(path)?.map(|entry| entry.modified))
    }

    fn size(&self, path: &RelPath) -> Result<Option<u64>> {
        Ok(self.0.entry(path)?.map(|entry| entry.size.unwrap_or(0)))
    }

    fn is_folder(&self, path: &RelPath) -> Result<bool> {
        Ok(self.0.entry(path)?.is_some_and(|entry| entry.size.is_none()))
    }

    fn cached(&self, name: &str) -> Option<Vec<u8>> {
        self.0.index(name)
    }

    fn read_ahead(&self, folder: &RelPath) {
        self.0.load(folder);
    }
}

/// Borrows a session for each question.
pub(crate) struct Unlocked {
    pool: Arc<Pool>,
    scope: RelPath,
}

impl Unlocked {
    pub(crate) fn open(pool: &Arc<Pool>, scope: &RelPath) -> Scope<Self> {
        Scope(Self { pool: pool.clone(), scope: scope.clone() })
    }
}

impl Session for Unlocked {
    fn ask(&self, about: &RelPath, sql: &'static str, parameters: Parameters) -> Result<Vec<Row>> {
        let answered = self.pool.persist(|session| session.ask(sql, parameters));
        let (rows, session) = answered.map_err(self.pool.failed("read", about))?;
        self.pool.give_back(session);
        Ok(rows)
    }

    fn index(&self, name: &str) -> Option<Vec<u8>> {
        const SQL: &str = "select content from loopgate.indexes where scope = $1 and name = $2";
        Some(self.ask(&self.scope, SQL, &[&self.scope.as_str(), &name]).ok()?.first()?.get(0))
    }
}

/// Keeps the session that has the lock. Nobody else writes meanwhile, so no question is asked twice.
pub(crate) struct Locked {
    pool: Arc<Pool>,
    scope: RelPath,
    /// Nothing, once it is lost, and the lock with it.
    session: RefCell<Option<Connection>>,
    known: RefCell<HashMap<String, Option<Entry>>>,
    /// The names in the folders that were read ahead.
    listed: RefCell<HashMap<RelPath, Vec<String>>>,
    indexes: HashMap<String, Vec<u8>>,
    new_indexes: RefCell<BTreeMap<String, Vec<u8>>>,
}

impl Locked {
    /// Waits for the lock. The server takes it back after so much `silence`, unless that is zero.
    pub(crate) fn take(
        pool: &Arc<Pool>,
        scope: &RelPath,
        patience: Duration,
        silence: Duration,
    ) -> Result<Scope<Self>> {
        let name = scope.as_str();
        let [patience_ms, silence_ms] =
            [patience, silence].map(|span| span.as_millis().min(i32::MAX as u128) as i64);
        let lock = |session: &mut Connection| {
            let (limit, sql) =
                (patience.saturating_add(ANSWER_TIME), "select loopgate.lock($1, $2, $3)");
            match session.ask_within(limit, sql, &[&name, &patience_ms, &silence_ms]) {
                Ok(rows) => rows.iter().for_each(|row| pool.set_clock(row.get(0))),
                Err(Fault::Refused(Some(SqlState::LOCK_NOT_AVAILABLE), _)) => {
                    let rows = session.ask("select loopgate.holder($1)", &[&name])?;
                    return Ok(Err(rows.first().and_then(|row| row.get::<_, Option<String>>(0))));
                }
                Err(fault) => return Err(fault),
            }
            let indexes = session
                .ask("select name, content from loopgate.indexes where scope = $1", &[&name])?;
            Ok(Ok((indexes, session.ask(entries!("folder = $1 and is_folder"), &[&name, &SMALL])?)))
        };
        let (granted, session) = pool.persist(lock).map_err(pool.failed("lock", scope))?;
        // The session of a wait that ran out is not used again, in case its lock came after all.
        let (indexes, folders) = granted.map_err(|holder| StoreError::Busy {
            path: scope.to_string(),
            holder: holder.unwrap_or_else(|| "another process".to_owned()),
        })?;
        let locked = Self {
            pool: pool.clone(),
            scope: scope.clone(),
            session: Some(session).into(),
            known: RefCell::default(),
            listed: RefCell::default(),
            indexes: indexes.iter().map(|row| (row.get(0), row.get(1))).collect(),
            new_indexes: RefCell::default(),
        };
        locked.remember(&folders);
        Ok(Scope(locked))
    }

    fn remember(&self, rows: &[Row]) {
        self.known.borrow_mut().extend(rows.iter().map(|row| (row.get(0), Some(Entry::of(row)))));
    }

    /// Whether `path`, or a folder above it, is absent from a folder that was read ahead.
    fn is_ruled_out(&self, path: &RelPath) -> bool {
        let listed = self.listed.borrow();
        [path.clone()].into_iter().chain(path.ancestors()).any(|path| {
            let names = path.parent().and_then(|folder| listed.get(&folder));
            names.is_some_and(|names| !names.iter().any(|name| name == path.file_name()))
        })
    }

    fn request(&self, sql: &'static str, parameters: Parameters) -> Result<Vec<Row>, Fault> {
        let mut session = self.session.borrow_mut();
        let lost = || Fault::Lost("the connection was lost, and its lock with it".to_owned());
        let answer = session.as_mut().ok_or_else(lost)?.ask(sql, parameters);
        session.take_if(|_| matches!(answer, Err(Fault::Lost(_))));
        answer
    }
}

impl Session for Locked {
    fn ask(&self, about: &RelPath, sql: &'static str, parameters: Parameters) -> Result<Vec<Row>> {
        self.request(sql, parameters).map_err(self.pool.failed("read", about))
    }

    fn entry(&self, path: &RelPath) -> Result<Option<Entry>> {
        let mut known = self.known.borrow_mut();
        if let Some(entry) = known.get(path.as_str()) {
            return Ok(entry.clone());
        }
        if self.is_ruled_out(path) {
            return Ok(None);
        }
        let entry = self.fetch(path)?;
        known.insert(path.as_str().to_owned(), entry.clone());
        Ok(entry)
    }

    fn names(&self, folder: &RelPath) -> Result<Vec<String>> {
        let known = self.listed.borrow().get(folder).cloned();
        let known = known.or_else(|| self.is_ruled_out(folder).then(Vec::new));
        known.map_or_else(|| self.fetch_names(folder), Ok)
    }

    fn index(&self, name: &str) -> Option<Vec<u8>> {
        self.indexes.get(name).cloned()
    }

    fn load(&self, folder: &RelPath) {
        // If this fails, so will the read that it was to save.
        if let Ok(rows) = self.request(entries!("folder = $1"), &[&folder.as_str(), &SMALL]) {
            self.remember(&rows);
            self.listed.borrow_mut().insert(folder.clone(), rows.iter().map(name_of).collect());
        }
    }
}

impl Writer for Scope<Locked> {
    fn commit(&self, changes: Changes) -> Result<()> {
        let Locked { pool, scope, known, listed, .. } = &self.0;
        let folders = changes.needed_folders();
        let is_there = |folder: &&str| {
            matches!(known.borrow().get(*folder), Some(Some(Entry { size: None, .. })))
        };
        let folders: Vec<_> =
            folders.iter().map(RelPath::as_str).filter(|it| !is_there(it)).collect();
        let (mut paths, mut contents, mut appends) = (Vec::new(), Vec::new(), Vec::new());
        for (path, change) in &changes.documents {
            paths.push(path.as_str());
            appends.push(matches!(change, Change::Append(_)));
            contents.push(match change {
                Change::Put(bytes) | Change::Append(bytes) => Some(&bytes[..]),
                Change::Delete => None,
            });
        }
        let sql = "select * from loopgate.commit($1, $2, $3, $4)";
        let touched =
            self.0.request(sql, &[&folders, &paths, &contents, &appends]).map_err(|fault| {
                match fault {
                    Fault::Lost(cause) => {
                        Fault::Lost(format!("{cause}; the change may or may not have been made"))
                    }
                    refusal => refusal,
                }
            });
        let touched = touched.map_err(pool.failed("write to", scope))?;
        listed.take();
        let mut known = known.borrow_mut();
        known.retain(|_, entry| entry.as_ref().is_some_and(|entry| entry.size.is_none()));
        let folder =
            |row: &Row| Entry { modified: modified(row.get(1)), size: None, content: None };
        known.extend(touched.iter().map(|row| (row.get(0), Some(folder(row)))));
        Ok(())
    }

    fn set_aside(&self, path: &RelPath) -> Result<RelPath> {
        let kept =
            loopgate_store::free_name(self, &self.0.scope.join("damaged"), path.file_name())?;
        self.rename_at_once(path, &kept).map(|()| kept)
    }

    fn rename_at_once(&self, from: &RelPath, to: &RelPath) -> Result<()> {
        let missing = || StoreError::io("move", from)(std::io::ErrorKind::NotFound.into());
        let content = Change::Put(self.read_log(from)?.ok_or_else(missing)?);
        let documents = [(from.clone(), Change::Delete), (to.clone(), content)].into();
        self.commit(Changes { documents, ..Changes::default() })
    }

    fn cache(&self, name: &str, bytes: &[u8]) {
        self.0.new_indexes.borrow_mut().insert(name.to_owned(), bytes.to_vec());
    }
}

/// A session that cannot give its lock back is closed, which does.
impl Drop for Locked {
    fn drop(&mut self) {
        const SQL: &str = "select loopgate.keep_indexes($1, $2, $3), pg_advisory_unlock_all(),
            set_config('idle_session_timeout', '0', false)";
        let (names, contents): (Vec<_>, Vec<_>) = self.new_indexes.take().into_iter().unzip();
        let is_free = self.request(SQL, &[&self.scope.as_str(), &names, &contents]).is_ok();
        if let Some(session) = self.session.take().filter(|_| is_free) {
            self.pool.give_back(session);
        }
    }
}
