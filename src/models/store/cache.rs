//! Replies by call key, in an SQLite file that several processes may share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, OptionalExtension, TransactionBehavior};

use super::StoreError;
use super::call_locks::CallLocks;
use crate::record::{CallKey, Reply};

const WHAT: &str = "call cache";
const FILE_NAME: &str = "calls.sqlite";
const VERSION: u32 = 1;
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
/// SQLite waits for a lock by blocking its thread, so longer waits are made of many of these.
const LOCK_POLL: Duration = Duration::from_millis(5);
/// A checkpoint syncs the disk and stalls every call, so they are rarer than SQLite's default.
const CHECKPOINT_PAGES: u32 = 32_768;
const PAGE_BYTES: u32 = 1024;
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS batches (tag TEXT PRIMARY KEY, batch TEXT NOT NULL);";

pub struct Cache {
    pub call_locks: CallLocks,
    path: PathBuf,
    connection: Mutex<Connection>,
    is_writable: bool,
    /// The last row of replies that it had when it was opened.
    last_old_row: i64,
    /// Another cache, which is only read, for the replies that this one lacks.
    fallback: Option<Box<Cache>>,
}

impl Cache {
    /// A cache that cannot be written is opened for reading.
    pub fn open(directory: &Path) -> Result<Self, StoreError> {
        std::fs::create_dir_all(directory).map_err(|error| StoreError::Unusable {
            what: WHAT,
            path: directory.into(),
            reason: error.to_string(),
        })?;
        let path = directory.join(FILE_NAME);
        let opened = match retry_while_locked(|| connect(&path)) {
            Err(error) if is_read_only(&error) && path.is_file() => connect_to_read(&path),
            opened => opened,
        };
        Self::of(path, opened, CallLocks::open(directory))
    }

    /// For a command that has no directory of its own.
    pub fn in_memory() -> Result<Self, StoreError> {
        let path = PathBuf::from(":memory:");
        let opened = connect(&path);
        Self::of(path, opened, CallLocks::none())
    }

    /// Writes nothing, not even a lock, so that many hosts can read one cache. `None` if there is
    /// no cache yet.
    pub fn open_to_read(directory: &Path) -> Result<Option<Self>, StoreError> {
        let path = directory.join(FILE_NAME);
        if !path.is_file() {
            return Ok(None);
        }
        let opened = retry_while_locked(|| connect_to_read(&path));
        // A file of version 0 is being made by another process, and has no tables yet.
        if matches!(opened, Ok((_, 0))) {
            return Ok(None);
        }
        Self::of(path, opened, CallLocks::none()).map(Some)
    }

    fn of(
        path: PathBuf,
        opened: rusqlite::Result<(Connection, u32)>,
        call_locks: CallLocks,
    ) -> Result<Self, StoreError> {
        let (connection, found) = opened.map_err(|error| store_error(&path, &error))?;
        if found > VERSION {
            return Err(StoreError::Newer { what: WHAT, path, found, known: VERSION });
        }
        let is_writable = connection.is_readonly(MAIN_DB) == Ok(false);
        let last_row = connection.query_row("SELECT max(rowid) FROM replies", [], |row| row.get(0));
        // An empty table has none, and any other fault shows when a reply is looked up.
        let last_old_row = last_row.unwrap_or(0);
        let connection = Mutex::new(connection);
        Ok(Self { call_locks, path, connection, is_writable, last_old_row, fallback: None })
    }

    pub fn backed_by(self, fallback: Option<Self>) -> Self {
        Self { fallback: fallback.map(Box::new), ..self }
    }

    /// Fails if a reply could not be stored. To be called before one is paid for.
    pub fn check_writable(&self) -> Result<(), StoreError> {
        if self.is_writable {
            return Ok(());
        }
        let reason = "it is read-only, so it can be used only with `--offline`";
        Err(StoreError::Unusable { what: WHAT, path: self.path.clone(), reason: reason.into() })
    }

    /// For commands that only look: creates nothing if there is no cache yet.
    pub fn open_existing(directory: &Path) -> Result<Option<Self>, StoreError> {
        if !directory.join(FILE_NAME).is_file() {
            return Ok(None);
        }
        Self::open(directory).map(Some)
    }

    /// Moves the log into the database, as closing it would. A run has this done while it writes
    /// its report, and so need not wait for the disk at the end.
    pub fn settle(&self) {
        self.with(|connection| connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")).ok();
    }

    /// Whether it has gained a reply under `key` since it was opened.
    pub fn is_new(&self, key: &CallKey) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM replies WHERE key = ? AND rowid > ?";
        self.with(|connection| connection.prepare_cached(query)?.exists((key.0, self.last_old_row)))
    }

    pub fn get(&self, key: &CallKey) -> Result<Option<Reply>, StoreError> {
        let stored: Option<String> = self.with(|connection| {
            let mut select =
                connection.prepare_cached("SELECT reply FROM replies WHERE key = ?")?;
            select.query_row([key.0], |row| row.get(0)).optional()
        })?;
        match (stored, &self.fallback) {
            (Some(json), _) => {
                serde_json::from_str(&json).map(Some).map_err(|error| self.damaged(&error))
            }
            (None, Some(fallback)) => fallback.get(key),
            (None, None) => Ok(None),
        }
    }

    /// Commits a reply and returns the one stored. The first writer wins, so concurrent runs agree.
    /// Gives `None` at once while another process holds the lock.
    pub fn try_put(&self, key: &CallKey, reply: &Reply) -> Result<Option<Reply>, StoreError> {
        let json = serde_json::to_string(reply).map_err(|error| self.damaged(&error))?;
        let inserted = insert(&self.connection.lock(), key, &json);
        match inserted {
            Ok(1) => Ok(Some(reply.clone())),
            Ok(_) => self.get(key),
            Err(error) if is_busy(&error) => Ok(None),
            Err(error) => Err(store_error(&self.path, &error)),
        }
    }

    /// Adds the replies that it lacks.
    pub fn put_all(
        &self,
        replies: impl Iterator<Item = (CallKey, Arc<Reply>)>,
    ) -> Result<(), StoreError> {
        /// Other runs wait while a transaction is open.
        const PER_TRANSACTION: usize = 1024;
        let mut rows = replies.map(|(key, reply)| (key, serde_json::json!(reply).to_string()));
        loop {
            let some: Vec<_> = rows.by_ref().take(PER_TRANSACTION).collect();
            if some.is_empty() {
                return Ok(());
            }
            self.with(|connection| {
                let transaction = connection.unchecked_transaction()?;
                for (key, json) in &some {
                    insert(&transaction, key, json)?;
                }
                transaction.commit()
            })?;
        }
    }

    /// Commits a reply in place of one that no longer holds.
    pub fn replace(&self, key: &CallKey, reply: &Reply) -> Result<(), StoreError> {
        let json = serde_json::to_string(reply).map_err(|error| self.damaged(&error))?;
        let replace = "REPLACE INTO replies (key, reply) VALUES (?, ?)";
        self.with(|connection| connection.prepare_cached(replace)?.execute((key.0, &json)))
            .map(drop)
    }

    pub(super) fn with<T>(
        &self,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        retry_while_locked(|| work(&self.connection.lock()))
            .map_err(|error| store_error(&self.path, &error))
    }

    pub(super) fn damaged(&self, error: &serde_json::Error) -> StoreError {
        StoreError::Damaged { what: WHAT, path: self.path.clone(), reason: error.to_string() }
    }
}

fn insert(connection: &Connection, key: &CallKey, json: &str) -> rusqlite::Result<usize> {
    let insert = "INSERT OR IGNORE INTO replies (key, reply) VALUES (?, ?)";
    connection.prepare_cached(insert)?.execute((key.0, json))
}

/// Opens the file and gives its version. A newer file is left untouched.
fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_POLL)?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > VERSION {
        return Ok((connection, version));
    }
    // Each reply is committed alone, and rewrites whole pages.
    connection.pragma_update(None, "page_size", PAGE_BYTES)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_PAGES)?;
    if version == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(TABLES)?;
        transaction.pragma_update(None, "user_version", VERSION)?;
        transaction.commit()?;
    }
    Ok((connection, VERSION))
}

/// SQLite makes files beside a database even to read it, unless told that nobody changes it.
fn connect_to_read(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let escaped = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02X}"));
    // An immutable database is read without its log, which would hide the replies that are there.
    let has_log = path.with_extension("sqlite-wal").metadata().is_ok_and(|log| log.len() > 0);
    let uri = format!("file:{}?immutable={}", escaped.collect::<String>(), !has_log);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(uri, flags)?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((connection, version))
}

fn retry_while_locked<T>(work: impl Fn() -> rusqlite::Result<T>) -> rusqlite::Result<T> {
    let started = Instant::now();
    loop {
        match work() {
            Err(error) if is_busy(&error) && started.elapsed() < LOCK_TIMEOUT => {
                std::thread::sleep(LOCK_POLL);
            }
            result => return result,
        }
    }
}

fn is_read_only(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
}

fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
}

fn store_error(path: &Path, error: &rusqlite::Error) -> StoreError {
    let path = path.into();
    let reason = error.to_string();
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Damaged { what: WHAT, path, reason }
        }
        _ => StoreError::Unusable { what: WHAT, path, reason },
    }
}
