//! How transactions begin and end. They begin in the packet of their first statements.

use super::{fault::Result, link::Link, script::Script};

/// One view of all the tables, which takes no lock.
pub(super) fn begin_snapshot() -> Script {
    Script::of(["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"])
}

pub(super) fn begin_write() -> Script {
    Script::of(["START TRANSACTION"])
}

/// MySQL would otherwise pass the snapshot's READ ONLY and isolation level on to the write.
pub(super) fn begin_write_after_snapshot() -> Script {
    Script::of(["ROLLBACK", "START TRANSACTION"])
}

pub(super) async fn commit(link: &mut Link, mut last_writes: Script) -> Result<()> {
    // The server stops at a statement that fails, but not at one that matches too few rows.
    if last_writes.has_conditions() {
        link.run(std::mem::take(&mut last_writes)).await?;
    }
    last_writes.add("COMMIT");
    link.run(last_writes).await.map(drop)
}

/// Ends a snapshot, or a write that is not to be stored.
pub(super) async fn roll_back(link: &mut Link) -> Result<()> {
    link.query("ROLLBACK").await.map(drop)
}
