//! Galera, where nodes may write through different members at once.
//!
//! A lock holds only on its own member. Galera instead aborts the later of two transactions that
//! write one row, and every change of a sale writes the sale's row. Three more things keep that safe:
//!
//! - Each statement travels alone. After an abort in mid-packet, a member can go on with the rest of
//!   the packet outside any transaction, and report that its COMMIT worked.
//! - Each transaction first waits until its member has applied what the others have committed.
//! - A commit in doubt is settled by a write, as `receipts` does on every server.

use std::sync::LazyLock;

use parking_lot::Mutex;

use super::{fault::Result, link::Link};
use crate::plumbing::Complaints;

/// The bits of `wsrep_sync_wait` for reads, updates, inserts and SHOW.
const EVERY_STATEMENT: u8 = 15;

pub(super) async fn prepare(link: &mut Link) -> Result<()> {
    link.adapt_to_galera();
    link.query(format!("SET SESSION wsrep_sync_wait = {EVERY_STATEMENT}")).await.map(drop)
}

/// The work is tried again, so a conflict is no failure.
pub(super) fn note_conflict() {
    static WARNINGS: LazyLock<Mutex<Complaints>> = LazyLock::new(Mutex::default);
    if WARNINGS.lock().allow() {
        tracing::warn!(
            "nodes write through different members of a Galera cluster, which is safe but slow; \
             point them all at one member"
        );
    }
}
