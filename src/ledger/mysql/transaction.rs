//! How transactions begin and end. A transaction begins in the packet of its first statements.

use super::{Connection, script::Script};
use crate::ledger::fault::Result;

/// Fails on a read-only server, and so stops its packet. Otherwise it changes nothing.
///
/// `read_only` does not stop a user with SUPER or READ ONLY ADMIN, and the next primary would not have
/// what that user writes. So this check comes before each write, and again after its commit, before
/// anyone is told of it. Newer MariaDB gives the variable as a word.
const CHECK_WRITABLE: &str =
    "SET SESSION unique_checks = IF(CONCAT(@@GLOBAL.read_only) IN ('0', 'OFF'), 'ON', 'read_only')";

impl Connection {
    /// Begins one view of all the tables, which takes no lock.
    pub fn begin_snapshot(&mut self) {
        self.script.add("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
        self.script.add("START TRANSACTION READ ONLY");
        self.add_fence();
    }

    pub fn begin_write(&mut self) {
        self.script.add(CHECK_WRITABLE);
        self.script.add("START TRANSACTION");
        self.add_fence();
    }

    /// With no ROLLBACK, MySQL would pass the snapshot's READ ONLY and isolation level on to the write.
    pub fn begin_write_after_snapshot(&mut self) {
        self.script.add("ROLLBACK");
        self.begin_write();
    }

    /// Sends the writes that have been held back, and the COMMIT.
    pub async fn commit(&mut self) -> Result<()> {
        // The server stops at a statement that fails, but not at one that matches too few rows.
        if self.script.has_conditions() {
            self.flush().await?;
        }
        self.script.add("COMMIT");
        self.script.add(CHECK_WRITABLE);
        self.flush().await.map(drop)
    }

    /// Ends a snapshot, or a write that is not to be stored.
    pub async fn roll_back(&mut self) -> Result<()> {
        self.script = Script::default();
        self.script.add("ROLLBACK");
        self.flush().await.map(drop)
    }

    pub async fn check_writable(&mut self) -> Result<()> {
        self.script.add(CHECK_WRITABLE);
        self.flush().await.map(drop)
    }

    /// Runs a statement that commits by itself. Returns how many rows it matched.
    pub(super) async fn write_alone(&mut self, statement: String) -> Result<u64> {
        self.add_writes([statement]);
        self.flush().await
    }

    /// Adds statements that each commit by themselves.
    pub(super) fn add_writes(&mut self, statements: impl IntoIterator<Item: Into<String>>) {
        self.script.add(CHECK_WRITABLE);
        statements.into_iter().for_each(|statement| self.script.add(statement));
        self.script.add(CHECK_WRITABLE);
    }
}
