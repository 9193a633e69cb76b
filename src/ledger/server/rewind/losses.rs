//! Finds the commits that this node has answered from, and that the ledger no longer has.
//!
//! A receipt proves a commit. Versions do not, since other nodes count on after a failover. But
//! receipts are purged, so for an older commit the sale's version has to do.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::journal::Entry;
use crate::{
    domain::{Order, OrderId, Sale, SaleId},
    ledger::{
        fault::Result,
        mysql::Connection,
        server::{Core, durability::Synced},
        tables::sales,
    },
};

/// What one sale has lost, as far as this node remembers it.
#[derive(Default)]
pub(super) struct Loss {
    pub created_at: Timestamp,
    /// The time of the latest lost commit.
    pub committed_at: Timestamp,
    pub terms: Option<Arc<Sale>>,
    /// Each order in the latest status that this node has seen.
    pub orders: HashMap<OrderId, Arc<Order>>,
    pub is_stopped: bool,
    pub tries: u32,
}

impl Loss {
    fn add(&mut self, Entry { created_at, receipt, orders, terms, .. }: Entry) {
        if created_at > self.created_at {
            *self = Self { created_at, ..Self::default() };
        } else if created_at < self.created_at {
            return;
        }
        self.committed_at = self.committed_at.max(receipt.issued_at);
        self.terms = terms.or(self.terms.take());
        for order in orders {
            let known = self.orders.get(&order.id).map(|known| known.status);
            if known.is_none() || order.status.may_follow(known) {
                self.orders.insert(order.id.clone(), order);
            }
        }
    }
}

/// Moves what is lost from the node's memory to `losses`, and returns whether there was any. After a fault, nothing has been moved.
pub(super) async fn find(
    core: &Core,
    db: &mut Connection,
    losses: &mut HashMap<SaleId, Loss>,
) -> Result<bool> {
    let (synced, last_receipts) = (core.synced.all(), core.journal.lock().last_receipts());
    let receipts =
        synced.values().map(|synced| synced.receipt).chain(last_receipts.values().copied());
    db.begin_snapshot();
    let missing = db.missing_receipts(receipts.collect()).await?;
    let purged_before = db.receipts_purged_before().await?;
    let is_lost = |receipt| missing.contains(receipt) && receipt.issued_at >= purged_before;

    // A sale that has lost its creation has no row, and only the journal knows its name.
    let mut lost_sales: HashSet<_> =
        last_receipts.iter().filter(|(_, last)| is_lost(last)).map(|(id, _)| id.clone()).collect();
    let mut whole_keys = HashSet::default();
    for (id, row, sale) in sales::all(db).await? {
        let Some(Synced { version, receipt }) = synced.get(&row.key) else { continue };
        // Another node may have put its own orders back already, and raised the version by that.
        let may_be_lost = sale.is_rewound && missing.contains(receipt);
        if row.version < *version || is_lost(receipt) || may_be_lost {
            lost_sales.insert(id);
        } else {
            whole_keys.insert(row.key);
        }
    }
    let receipts = core.journal.lock().receipts_of(&lost_sales);
    let missing = db.missing_receipts(receipts).await?;
    db.roll_back().await?;

    core.synced.keep_only(&whole_keys);
    for sale in &lost_sales {
        losses.entry(sale.clone()).or_default().is_stopped = false;
    }
    // An entry whose receipt was only purged comes too. To restore it changes nothing.
    let is_missing =
        |entry: &Entry| lost_sales.contains(&entry.sale) && missing.contains(&entry.receipt);
    for entry in core.journal.lock().take(is_missing) {
        losses.entry(entry.sale.clone()).or_default().add(entry);
    }
    Ok(!lost_sales.is_empty())
}
