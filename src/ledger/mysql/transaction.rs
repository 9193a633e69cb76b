//! How transactions begin and end. They begin in the packet of their first statements.

use std::fmt::Display;

use super::{fault::Result, link::Link, script::Script};

/// Fails on a read-only server, and so stops its packet. Else it changes nothing.
///
/// `read_only` does not stop a user with SUPER or READ ONLY ADMIN, and the next primary would not have
/// what that user writes. So this comes before each write, and again after its commit, before anyone
/// is told of it. Newer MariaDB gives the variable as a word.
pub(super) const CHECK_WRITABLE: &str =
    "SET SESSION unique_checks = IF(CONCAT(@@GLOBAL.read_only) IN ('0', 'OFF'), 'ON', 'read_only')";

/// One view of all the tables, which takes no lock.
pub(super) fn begin_snapshot() -> Script {
    Script::of(["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"])
}

pub(super) fn begin_write() -> Script {
    Script::of([CHECK_WRITABLE, "START TRANSACTION"])
}

/// MySQL would otherwise pass the snapshot's READ ONLY and isolation level on to the write.
pub(super) fn begin_write_after_snapshot() -> Script {
    Script::of(["ROLLBACK", CHECK_WRITABLE, "START TRANSACTION"])
}

pub(super) async fn commit(link: &mut Link, mut last_writes: Script) -> Result<()> {
    // The server stops at a statement that fails, but not at one that matches too few rows.
    if last_writes.has_conditions() {
        link.run(std::mem::take(&mut last_writes)).await?;
    }
    last_writes.add("COMMIT");
    last_writes.add(CHECK_WRITABLE);
    link.run(last_writes).await.map(drop)
}

/// One statement that commits by itself. Gives how many rows it matched.
pub(super) async fn write_alone(link: &mut Link, statement: impl Display) -> Result<u64> {
    let mut script = Script::of([CHECK_WRITABLE]);
    let write = script.add(statement);
    script.add(CHECK_WRITABLE);
    Ok(link.run(script).await?.matched(&write))
}

/// Ends a snapshot, or a write that is not to be stored.
pub(super) async fn roll_back(link: &mut Link) -> Result<()> {
    link.query("ROLLBACK").await.map(drop)
}
