//! Knowing what is on disk, so that nobody is told of an order that a crash could still undo.
//!
//! **A COMMIT that gets no answer may have worked.** So each transaction stores a receipt. A node in
//! doubt tries to store the same receipt itself, marked as void. The primary key lets only one of the
//! two succeed, also across the members of a cluster. If the node succeeds, the transaction can never
//! commit, and its batch can be decided again.
//!
//! **A commit is visible before it is on disk.** So before a node reports an order that it has only
//! read, it has the server sync, unless it knows that version of the sale to be on disk.

use std::time::Instant;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Core;
use crate::ledger::{
    self, LedgerError, REQUEST_TIMEOUT,
    fault::Result,
    loaded::SaleRow,
    mysql::{Connection, Receipt},
};

/// Past this many sales, all are forgotten, which costs each of them one sync.
const MAX_SALES: usize = 65_536;

/// The latest version of each sale that this node knows to be on disk.
#[derive(Default)]
pub(super) struct SyncedVersions(Mutex<HashMap<i64, i64>>);

impl SyncedVersions {
    pub fn note(&self, SaleRow { key, version }: SaleRow) {
        let mut versions = self.0.lock();
        if versions.len() >= MAX_SALES {
            versions.clear();
        }
        let known = versions.entry(key).or_default();
        *known = version.max(*known);
    }

    fn covers(&self, row: &SaleRow) -> bool {
        self.0.lock().get(&row.key).is_some_and(|&known| known >= row.version)
    }
}

impl Core {
    /// Ends a transaction that has only read, and makes sure that what it will report is on disk.
    pub async fn end_read(&self, db: &mut Connection) -> Result<()> {
        db.roll_back().await?;
        let reported = std::mem::take(&mut db.reported);
        if !reported.iter().all(|row| self.synced.covers(row)) {
            db.sync().await?;
            for row in reported {
                self.synced.note(row);
            }
        }
        Ok(())
    }

    /// Whether the receipt's transaction has committed. If it has not, then after this it never can.
    ///
    /// The error is never `TooSlow`, which would tell the engine that nothing was stored.
    pub async fn has_committed(&self, receipt: Receipt) -> ledger::Result<bool> {
        let ask = || async {
            let mut db = self.pool.connection().await?;
            // An earlier try of this same question may have stored the void receipt.
            if db.void_receipt(receipt).await? || db.is_void(receipt).await? {
                return Ok(false);
            }
            db.sync().await.map(|()| true)
        };
        let answer = self.lookups.log.retry(Instant::now() + REQUEST_TIMEOUT, ask).await;
        answer.map_err(|_| LedgerError::Failed("the outcome of a commit is unknown".into()))
    }
}
