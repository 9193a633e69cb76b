//! Knowing what is on disk, so that nobody is told of an order that a crash could still undo.
//!
//! **A COMMIT that gets no answer may have worked.** So each transaction stores a receipt. A node in
//! doubt tries to store the same receipt itself, marked as void. The primary key lets only one of the
//! two succeed, also across the members of a cluster. If the node succeeds, the transaction can never
//! commit, and its batch can be decided again.
//!
//! **A commit is visible before it is on disk.** So before a node reports an order that it has only
//! read, it has the server sync, unless it knows that version of the sale to be on disk.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::Core;
use crate::domain::{Facts, SaleId};
use crate::ledger::{
    self, LedgerError, REQUEST_TIMEOUT,
    fault::Result,
    loaded::SaleRow,
    mysql::{Connection, Fence, Receipt},
};

/// Past this many sales, all are forgotten, which costs each of them one sync.
const MAX_SALES: usize = 65_536;

/// A version of a sale that this node has answered from, and a receipt that was stored no earlier.
#[derive(Clone, Copy)]
pub(super) struct Synced {
    pub version: i64,
    pub receipt: Receipt,
}

/// The latest version of each sale that this node knows to be on disk, by the sale's key.
#[derive(Default)]
pub(super) struct SyncedVersions {
    sales: Mutex<HashMap<i64, Synced>>,
    has_forgotten: AtomicBool,
}

impl SyncedVersions {
    pub fn note(&self, SaleRow { key, version }: SaleRow, receipt: Receipt) {
        let mut sales = self.sales.lock();
        if sales.len() >= MAX_SALES {
            sales.clear();
            self.has_forgotten.store(true, Relaxed);
        }
        if sales.get(&key).is_none_or(|known| known.version < version) {
            sales.insert(key, Synced { version, receipt });
        }
    }

    pub fn get(&self, key: i64) -> Option<Synced> {
        self.sales.lock().get(&key).copied()
    }

    pub fn all(&self) -> HashMap<i64, Synced> {
        self.sales.lock().clone()
    }

    pub fn keep_only(&self, keys: &HashSet<i64>) {
        self.sales.lock().retain(|key, _| keys.contains(key));
    }

    pub fn has_forgotten(&self) -> bool {
        self.has_forgotten.load(Relaxed)
    }

    fn covers(&self, row: &SaleRow) -> bool {
        self.get(row.key).is_some_and(|known| known.version >= row.version)
    }
}

impl Core {
    /// Ends a transaction that has only read, and makes sure that what it will report is on disk.
    pub async fn end_read(&self, db: &mut Connection) -> Result<()> {
        db.roll_back().await?;
        let reported = std::mem::take(&mut db.reported);
        let is_on_disk = reported.iter().all(|row| self.synced.covers(row));
        let receipt = if is_on_disk { None } else { Some(db.sync().await?) };
        db.check_fence()?;
        if let Some(receipt) = receipt {
            for row in reported {
                self.synced.note(row, receipt);
            }
        }
        Ok(())
    }

    /// Call this right after [`Self::end_read`], for the orders that will be reported.
    pub fn note_read(&self, sale: &SaleId, row: Option<SaleRow>, facts: &Facts) {
        if let Some(synced) = row.and_then(|row| self.synced.get(row.key)) {
            self.journal.lock().note_read(sale, facts, synced.receipt);
        }
    }

    /// Whether the receipt's transaction has committed. If it has not, then after this it never can.
    ///
    /// The error is never `TooSlow`, which would tell the engine that nothing was stored.
    pub async fn has_committed(
        &self,
        receipt: Receipt,
        fence: Option<Arc<Fence>>,
    ) -> ledger::Result<bool> {
        let ask = || async {
            // A node's check commits behind its own fence, and must not wait for itself.
            let mut db = match fence.as_ref().filter(|fence| fence.holds()) {
                Some(fence) => self.connection_behind(fence).await?,
                None => self.connection().await?,
            };
            // An earlier try of this same question may have stored the void receipt.
            if db.void_receipt(receipt).await? || db.is_void(receipt).await? {
                return Ok(false);
            }
            db.sync().await?;
            db.check_fence().map(|()| true)
        };
        let answer = self.lookups.log.retry(Instant::now() + REQUEST_TIMEOUT, ask).await;
        answer.map_err(|_| LedgerError::Failed("the outcome of a commit is unknown".into()))
    }
}
