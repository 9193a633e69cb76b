//! Claims the database file for this process, and opens connections to it.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};

use super::schema;

/// How long to wait for a lock that another program holds, such as the `sqlite3` shell.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("it is not a stockgate ledger; give --database another path")]
    NotOurs,
    #[error("a newer stockgate wrote it (format {found}, and this one knows {known}); upgrade")]
    Newer { found: i64, known: i64 },
    #[error("another stockgate is running on it, and SQLite serves one node")]
    InUse,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

/// The path of a file that belongs with the database: `stockgate.db` and `-lock`, say.
pub fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// While this lives, no other stockgate can claim the file.
pub(super) struct LedgerFile {
    path: PathBuf,
    _lock: File,
}

impl LedgerFile {
    /// Makes the file if it is missing. One that is refused is left as it was.
    pub fn claim(path: &Path) -> Result<Self, Cause> {
        if !path.try_exists()? {
            // SQLite would let every user read it, and gives its other files the same mode.
            open_private(path)?;
        }
        // Links are resolved, so that every name of the file leads to one lock.
        let path = path.canonicalize()?;
        let log = beside(&path, "-wal");
        let has_log = log.try_exists()?;
        let db = connect(&path)?;
        // Closing would otherwise fold a log that is not ours into its file.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
        schema::version(&db)?;

        // A file of its own: on some systems, a lock on the database would block SQLite's locks.
        let lock = open_private(&beside(&path, "-lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Cause::InUse,
            TryLockError::Error(error) => error.into(),
        })?;
        if has_log {
            // A killed server may have written a commit and not synced it. A resend would find it.
            File::open(log)?.sync_all()?;
        }
        Ok(Self { path, _lock: lock })
    }

    /// The connection that writes, with the tables made or migrated.
    pub fn writer(&self) -> Result<Connection, Cause> {
        let mut db = connect(&self.path)?;
        db.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON; -- macOS: a plain fsync stops at the drive's cache
             PRAGMA cache_size = -65536; -- KiB
             PRAGMA wal_autocheckpoint = 4096; -- pages
             PRAGMA journal_size_limit = 67108864;",
        )?;
        schema::migrate(&mut db)?;
        Ok(db)
    }

    pub fn reader(&self) -> Result<Connection, Cause> {
        let db = connect(&self.path)?;
        db.pragma_update(None, "query_only", true)?;
        Ok(db)
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No kill test can tell FULL from NORMAL: only a power cut can.
    #[test]
    fn every_commit_is_synced() {
        let folder = tempfile::tempdir().unwrap();
        let db = LedgerFile::claim(&folder.path().join("a.db")).unwrap().writer().unwrap();
        let mode: String = db.pragma_query_one(None, "journal_mode").unwrap();
        let synchronous: i64 = db.pragma_query_one(None, "synchronous").unwrap();
        assert_eq!((mode.as_str(), synchronous), ("wal", 2));
    }
}
