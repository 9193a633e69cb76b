//! Galera, where nodes may write through different members at once.
//!
//! A lock holds only on its own member. Galera instead aborts the later of two transactions that
//! write one row, and every change of a sale writes the sale's row. Three more things keep that safe:
//!
//! - Each statement travels alone. After an abort in mid-packet, a member can go on with the rest of
//!   the packet outside any transaction, and report that its COMMIT worked.
//! - Each transaction first waits until its member has applied what the others have committed.
//! - A commit in doubt is settled by a write, as `receipts` does on every server.
//!
//! The quicker of two transactions wins, so one member's small batches could starve another's large
//! one. To take turns, a batch that has lost calls [`give_way`], and then [`interrupt`].

use std::{sync::LazyLock, time::Duration};

use parking_lot::Mutex;

use super::{fault::Result, link::Link, literals::Text, transaction::write_alone};
use crate::{domain::SaleId, metrics::METRICS, plumbing::LogThrottle};

/// The bits of `wsrep_sync_wait` for reads, updates, inserts and SHOW.
const EVERY_STATEMENT: u8 = 15;
/// Time enough for another member to commit a full batch.
const LONGEST_TURN: Duration = Duration::from_millis(100);

pub(super) async fn prepare(link: &mut Link) -> Result<()> {
    link.adapt_to_galera();
    link.query(format!("SET SESSION wsrep_sync_wait = {EVERY_STATEMENT}")).await.map(drop)
}

/// For a random time, so that two members do not interrupt each other for ever.
pub(super) async fn give_way() {
    METRICS.guard_conflicts.inc();
    note_conflict();
    tokio::time::sleep(LONGEST_TURN.mul_f32(fastrand::f32())).await;
}

/// Aborts the other members' open writes to a sale, with one that is too short to lose to them.
pub(super) async fn interrupt(link: &mut Link, sale: &SaleId) -> Result<()> {
    let id = Text(sale.as_str());
    let raise = format!("UPDATE stockgate_sales SET version = version + 1 WHERE id = {id}");
    write_alone(link, raise).await.map(drop)
}

/// The work is tried again, so a conflict is no failure.
pub(super) fn note_conflict() {
    static WARNINGS: LazyLock<Mutex<LogThrottle>> = LazyLock::new(Mutex::default);
    if WARNINGS.lock().allow() {
        tracing::warn!(
            "nodes write through different members of a Galera cluster, which is safe but slow; \
             point them all at one member"
        );
    }
}
