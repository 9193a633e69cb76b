//! A SQLite ledger in a temporary folder.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rusqlite::Connection;
use stockgate::ledger::{Ledger, sqlite::SqliteLedger};
use tempfile::TempDir;

use crate::ledger::suite::Backend;

pub struct Sqlite(TempDir);

impl Default for Sqlite {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Sqlite {
    pub fn path(&self) -> PathBuf {
        self.0.path().join("ledger.db")
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.path()).unwrap()
    }

    /// Makes the file as a server left it. Outside WAL mode it would count as a backup.
    pub fn load(&self, dump: &str) {
        self.tamper(&format!("PRAGMA journal_mode = WAL; {dump}"));
    }
}

impl Backend for Sqlite {
    fn open(&self) -> Arc<dyn Ledger> {
        Arc::new(SqliteLedger::open(&self.path()).unwrap())
    }

    fn rival_of(&self, ledger: &Arc<dyn Ledger>) -> Arc<dyn Ledger> {
        ledger.clone()
    }

    fn tamper(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }
}

/// Nothing can be written to the database until the returned connection is dropped.
pub fn write_lock(database: &Path) -> Connection {
    let db = Connection::open(database).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    db
}
