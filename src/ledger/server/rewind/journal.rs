//! The orders and terms that this node has most recently answered with, kept in memory.

use std::{collections::VecDeque, sync::Arc};

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use crate::{
    domain::{Decision, Facts, Order, Sale, SaleId},
    ledger::mysql::Receipt,
};

/// An item of an edit counts as an order.
const MAX_ORDERS: usize = 200_000;
/// An order that is only read is kept if it has changed this recently.
const RECENT: SignedDuration = SignedDuration::from_mins(2);

/// What one transaction has shown of one sale.
pub(super) struct JournalEntry {
    pub sale: SaleId,
    /// Tells the sale from others that have had its name.
    pub created_at: Timestamp,
    /// A ledger that has this receipt has all of the entry.
    pub receipt: Receipt,
    pub orders: Vec<Arc<Order>>,
    /// The sale, if the transaction changed its terms.
    pub terms: Option<Arc<Sale>>,
}

impl JournalEntry {
    fn weight(&self) -> usize {
        (self.orders.len() + self.terms.as_ref().map_or(0, |sale| sale.items.len())).max(1)
    }
}

/// Reads have a ring of their own, so that a crowd that polls cannot push the commits out.
#[derive(Default)]
pub struct Journal {
    commits: Ring,
    reads: Ring,
}

#[derive(Default)]
struct Ring {
    /// The oldest is first.
    entries: VecDeque<JournalEntry>,
    weight: usize,
    /// The receipt of the latest entry that there was no more room for.
    last_dropped: Option<Receipt>,
}

impl Ring {
    fn push(&mut self, entry: JournalEntry) {
        self.weight += entry.weight();
        self.entries.push_back(entry);
        while let Some(oldest) =
            self.entries.pop_front_if(|old| self.weight - old.weight() >= MAX_ORDERS)
        {
            self.weight -= oldest.weight();
            self.last_dropped = Some(oldest.receipt);
        }
    }

    fn take(&mut self, is_wanted: impl Fn(&JournalEntry) -> bool) -> VecDeque<JournalEntry> {
        let taken: VecDeque<_>;
        (taken, self.entries) = self.entries.drain(..).partition(is_wanted);
        self.weight -= taken.iter().map(JournalEntry::weight).sum::<usize>();
        taken
    }
}

impl Journal {
    pub fn note_commit(&mut self, id: &SaleId, decision: &Decision, receipt: Receipt) {
        let Decision { facts, changes, .. } = decision;
        if changes.deleted {
            self.take(|entry| entry.sale == *id);
        }
        let Some(sale) = &facts.sale else { return };
        self.commits.push(JournalEntry {
            sale: id.clone(),
            created_at: sale.created_at,
            receipt,
            orders: facts.orders.values().cloned().collect(),
            terms: changes.every_item.then(|| Arc::new(sale.clone())),
        });
    }

    /// A resend or a lookup says yes too, and the node that stored the order may be gone.
    pub fn note_read(&mut self, id: &SaleId, facts: &Facts, receipt: Receipt) {
        let recent = facts.orders.values().filter(|order| order.updated_at > facts.now - RECENT);
        let orders: Vec<_> = recent.cloned().collect();
        if let Some(Sale { created_at, .. }) = facts.sale
            && !orders.is_empty()
        {
            self.reads.push(JournalEntry {
                sale: id.clone(),
                created_at,
                receipt,
                orders,
                terms: None,
            });
        }
    }

    /// The receipt of each sale's latest commit.
    pub(super) fn last_receipts(&self) -> HashMap<SaleId, Receipt> {
        self.commits.entries.iter().map(|entry| (entry.sale.clone(), entry.receipt)).collect()
    }

    pub(super) fn last_dropped(&self) -> Option<Receipt> {
        self.commits.last_dropped
    }

    pub(super) fn receipts_of(&self, sales: &HashSet<SaleId>) -> HashSet<Receipt> {
        let entries = self.commits.entries.iter().chain(&self.reads.entries);
        entries.filter(|entry| sales.contains(&entry.sale)).map(|entry| entry.receipt).collect()
    }

    pub(super) fn take(&mut self, is_wanted: impl Fn(&JournalEntry) -> bool) -> Vec<JournalEntry> {
        self.commits.take(&is_wanted).into_iter().chain(self.reads.take(&is_wanted)).collect()
    }
}
