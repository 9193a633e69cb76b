//! Finds the commits that this node has answered from, and that the ledger no longer has.
//!
//! A receipt proves a commit. Versions do not, since other nodes count on after a failover. But
//! receipts are purged, so for an older commit the sale's version has to do.

use foldhash::HashSet;
use jiff::Timestamp;

use super::{Monitor, journal::JournalEntry};
use crate::ledger::{
    fault::Result,
    mysql::{Connection, Receipt},
    server::durability::Synced,
    tables::sales,
};

impl Monitor {
    /// Moves what is lost from the journal to `losses`, and returns whether there was any. After a
    /// fault, nothing has been moved.
    ///
    /// The ledger has had no commit since `last_written_at`, so no purge either.
    pub(super) async fn find_losses(
        &mut self,
        db: &mut Connection,
        last_written_at: Timestamp,
    ) -> Result<bool> {
        let core = &self.core;
        let (synced, last_receipts) = (core.synced.all(), core.journal.lock().last_receipts());
        let last_dropped = core.journal.lock().last_dropped();
        let of_sales =
            synced.values().map(|synced| synced.receipt).chain(last_receipts.values().copied());
        db.begin_snapshot();
        let missing = db.missing_receipts(of_sales.chain(last_dropped).collect()).await?;
        let purged_before = db.receipts_purged_before(last_written_at).await?;
        let is_lost =
            |receipt: &Receipt| missing.contains(receipt) && receipt.issued_at >= purged_before;

        // A sale that has lost its creation has no row, and only the journal knows its name.
        let mut lost_sales: HashSet<_> = last_receipts
            .iter()
            .filter(|(_, last)| is_lost(last))
            .map(|(id, _)| id.clone())
            .collect();
        let mut whole_keys = HashSet::default();
        for (id, row, sale) in sales::all(db).await? {
            let Some(Synced { version, receipt }) = synced.get(&row.key) else { continue };
            // Another node has then put its own orders back, and raised the version by that.
            let is_just_rewound = sale.jumps.has_jumped_since(self.intact_at);
            if row.version < *version
                || is_lost(receipt)
                || (is_just_rewound && missing.contains(receipt))
            {
                lost_sales.insert(id);
            } else {
                whole_keys.insert(row.key);
            }
        }
        let may_be_larger = last_dropped.is_some_and(|receipt| is_lost(&receipt));
        let receipts = core.journal.lock().receipts_of(&lost_sales);
        let missing = db.missing_receipts(receipts).await?;
        db.roll_back().await?;

        core.synced.keep_only(&whole_keys);
        for sale in &lost_sales {
            let loss = self.losses.entry(sale.clone()).or_default();
            loss.is_stopped = false;
            loss.may_be_larger |= may_be_larger;
        }
        // An entry whose receipt was only purged comes too. To restore it changes nothing.
        let is_missing = |entry: &JournalEntry| {
            lost_sales.contains(&entry.sale) && missing.contains(&entry.receipt)
        };
        for entry in core.journal.lock().take(is_missing) {
            self.losses.entry(entry.sale.clone()).or_default().add(entry);
        }
        Ok(!lost_sales.is_empty())
    }
}
