//! Claims the database file for this process, and opens connections to it.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io,
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};

use super::{backup, errors::FileError, schema};

/// How long to wait for a lock that another program holds, such as the `sqlite3` shell.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// The path of a file that belongs with the database, such as `stockgate.db-wal`.
pub fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// While this lives, no other stockgate can claim the file. Drop it after its connections: closing
/// any handle to a file releases all the locks that SQLite has on it in this process.
pub(super) struct LedgerFile {
    path: PathBuf,
    /// The paths that a restart will read, each with the inode that is there now.
    inodes: Vec<(PathBuf, u64)>,
    lock: File,
}

impl LedgerFile {
    /// Makes the file if it is missing, and migrates it. A file that is refused is left as it was.
    /// Also returns the connection that writes.
    pub fn claim(path: &Path) -> Result<(Self, Connection), FileError> {
        check_log_is_not_alone(path)?;
        let database = open_private(path)?;
        let path = path.canonicalize()?;
        let lock = lock(database, &path)?;
        check_log_is_not_alone(&path)?; // behind a link, the log is beside the real file
        check_log_is_its_own(&path)?;

        let log = beside(&path, "-wal");
        let has_log = log.try_exists()?;
        let mut db = connect(&path)?;
        // Closing would otherwise fold a log that is not ours into its file.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
        let is_a_copy = schema::version(&db)? > 0 && is_outside_wal_mode(&db)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

        // This comes before the change to WAL mode, so that a crash in between does it again.
        if is_a_copy {
            schema::migrate(&mut db)?;
            backup::rewind_every_sale(&mut db)?;
        }

        db.execute_batch(
            "PRAGMA page_size = 8192; -- an order with 1 KiB of metadata needs no overflow page
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON; -- macOS: a plain fsync stops at the drive's cache
             PRAGMA cache_size = -65536; -- KiB
             PRAGMA wal_autocheckpoint = 6144; -- pages; with many sales, each commit writes one for each
             PRAGMA journal_size_limit = 67108864;",
        )?;
        schema::migrate(&mut db)?;
        // A killed server may have written a commit and not synced it. A resend would find it.
        File::open(&log)?.sync_all()?;

        let inode = |path: PathBuf| fs::metadata(&path).map(|file| (path, file.ino()));
        let inodes = vec![inode(path.clone())?, inode(log)?];
        Ok((Self { path, inodes, lock }, db))
    }

    pub fn reader(&self) -> Result<Connection, FileError> {
        let db = connect(&self.path)?;
        db.pragma_update(None, "query_only", true)?;
        Ok(db)
    }

    /// A commit to a file that has lost its name would succeed, and be gone at the next start.
    pub fn check_in_place(&self) -> Result<(), FileError> {
        let is_there = |(path, inode): &(PathBuf, u64)| {
            fs::metadata(path).is_ok_and(|file| file.ino() == *inode)
        };
        if self.inodes.iter().all(is_there) { Ok(()) } else { Err(FileError::Moved) }
    }
}

impl Drop for LedgerFile {
    /// Closing is not enough while a child process that is just starting shares the handle.
    fn drop(&mut self) {
        let _released_at_exit_anyway = self.lock.unlock();
    }
}

/// A ledger that a server has used is in WAL mode for good. A backup or a loaded dump is not.
fn is_outside_wal_mode(db: &Connection) -> rusqlite::Result<bool> {
    Ok(db.pragma_query_one::<String>(None, "journal_mode")? != "wal")
}

fn is_empty(path: &Path) -> bool {
    fs::metadata(path).map_or(true, |file| file.len() == 0)
}

/// SQLite would write a lost ledger's log into the backup that has taken its place.
pub(super) fn check_log_is_its_own(path: &Path) -> Result<(), FileError> {
    let mut header = [0; 19];
    File::open(path)?.read_at(&mut header, 0)?;
    // This byte is 2 from the moment that a database takes up a log.
    let never_had_one = header.starts_with(b"SQLite format 3") && header[18] == 1;
    if never_had_one && !is_empty(&beside(path, "-wal")) {
        Err(FileError::StrangeLog)
    } else {
        Ok(())
    }
}

/// SQLite would delete the log of a database that it finds empty.
pub(super) fn check_log_is_not_alone(path: &Path) -> Result<(), FileError> {
    if is_empty(path) && !is_empty(&beside(path, "-wal")) {
        Err(FileError::OnlyLog)
    } else {
        Ok(())
    }
}

/// SQLite would let every user read a file that it made, and gives its other files the same mode.
fn open_private(path: &Path) -> Result<File, FileError> {
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    file.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => FileError::NoFolder,
        _ => error.into(),
    })
}

/// A lock on the database itself holds under any of its names, and cannot be tidied away. Only on
/// Linux does such a lock leave SQLite's own locks alone.
fn lock(database: File, path: &Path) -> Result<File, FileError> {
    let file =
        if cfg!(target_os = "linux") { database } else { open_private(&beside(path, "-lock"))? };
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(FileError::InUse),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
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
        let (_file, db) = LedgerFile::claim(&folder.path().join("a.db")).unwrap();
        let mode: String = db.pragma_query_one(None, "journal_mode").unwrap();
        let synchronous: i64 = db.pragma_query_one(None, "synchronous").unwrap();
        assert_eq!((mode.as_str(), synchronous), ("wal", 2));
    }
}
