//! Spares a crowd's batch the lookup of order ids and buyers that the sale has never seen.
//!
//! A node keeps a fingerprint of each order id and buyer of a busy sale, up to some order. Orders are
//! only ever appended, so each load brings the fingerprints up to date from its own snapshot. An id
//! that has no fingerprint after that is not in the snapshot.

use std::{
    hash::BuildHasher,
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use foldhash::{HashMap, HashSet, quality::RandomState};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    domain::{Decision, Needs, Order, SaleId},
    ledger::{
        loaded::{Loaded, SaleRow},
        mysql::OrderIds,
    },
};

/// Reading an order's ids costs about a fifth of looking one up. So a load reads on by this many
/// events for each of its orders, and a node that is further behind catches up over several loads.
const EVENTS_PER_ORDER: usize = 4;
const EVENTS_PER_LOAD: usize = 64;
/// What fits in 40 MiB. A larger sale goes back to looking everything up.
const MAX_FINGERPRINTS: usize = 7_000_000;
const KEPT_WHILE_IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct KnownIds {
    /// Keyed at random, so that nobody can choose ids that collide.
    hasher: RandomState,
    fingerprints: HashSet<u32>,
    last_order: Option<OrderIds>,
    /// The `seq` up to which every order is known.
    known_through: i64,
    /// The row and the time of the latest load, if that left no order out.
    complete_at: Option<(SaleRow, Timestamp)>,
}

impl KnownIds {
    /// Moves the orders and buyers that have no fingerprint out of `needs`.
    pub fn take_unknown(&self, needs: &mut Needs) -> Needs {
        let is_unknown = |id: &str| !self.fingerprints.contains(&self.fingerprint(id));
        Needs {
            orders: needs.orders.extract_if(.., |id| is_unknown(id.as_str())).collect(),
            buyers: needs.buyers.extract_if(|id| is_unknown(id.as_str())).collect(),
            ..Needs::default()
        }
    }

    /// The orders to read for [`Self::catch_up`]. They begin with the last known order.
    pub fn numbers_to_read(&self, needs: &Needs) -> RangeInclusive<i64> {
        let events = EVENTS_PER_LOAD + EVENTS_PER_ORDER * needs.orders.len();
        let first = self.last_order.as_ref().map_or(0, |last| last.number);
        first..=self.known_through.saturating_add_unsigned(events as u64)
    }

    /// Adds the orders that were read, up to the number `read_through`. Returns whether every order
    /// in the snapshot of `loaded` is known now.
    pub fn catch_up(&mut self, loaded: &Loaded, read_through: i64, orders: Vec<OrderIds>) -> bool {
        let Some((row, sale)) = loaded.row.zip(loaded.facts.sale.as_ref()) else { return false };
        let mut orders = orders.into_iter();
        // The last known order is gone if the sale was made again, or if the database has lost its
        // latest commits. The ids and the time of creation show whether it is still the same order.
        if self.last_order.is_some() && orders.next() != self.last_order {
            *self = Self::default();
            return false;
        }
        orders.for_each(|order| self.add(order));
        // The numbers that the sale has jumped over need no reading.
        self.known_through = (sale.jumps.advance(read_through, 1) - 1).min(sale.last_seq);
        self.complete_at = (read_through >= sale.last_seq).then_some((row, loaded.facts.now));
        self.complete_at.is_some()
    }

    fn add(&mut self, order: OrderIds) {
        let ids = [order.id.as_str(), order.buyer.as_str()];
        self.fingerprints.extend(ids.map(|id| self.fingerprint(id)));
        self.last_order = Some(order);
    }

    #[expect(clippy::cast_possible_truncation, reason = "a collision costs one lookup")]
    fn fingerprint(&self, id: &str) -> u32 {
        self.hasher.hash_one(id) as u32
    }
}

/// The known ids of each sale that has a crowd, with the time of their last use.
#[derive(Default)]
pub(super) struct KnownIdsBySale(Mutex<HashMap<SaleId, (KnownIds, Instant)>>);

impl KnownIdsBySale {
    /// `None` if the sale has too many orders. Ids that are never given back are read again.
    pub fn borrow(&self, sale: &SaleId) -> Option<KnownIds> {
        let mut sales = self.0.lock();
        if let Some((known, used_at)) = sales.get_mut(sale)
            && known.fingerprints.len() >= MAX_FINGERPRINTS
        {
            *used_at = Instant::now();
            return None;
        }
        Some(sales.remove(sale).map(|(known, _)| known).unwrap_or_default())
    }

    /// Another load may have begun afresh meanwhile. Then the ids that reach further are kept.
    pub fn give_back(&self, sale: &SaleId, known: KnownIds) {
        let mut sales = self.0.lock();
        let is_in_use = known.complete_at.is_some() || known.known_through > 0;
        if is_in_use
            && sales.get(sale).is_none_or(|(other, _)| other.known_through <= known.known_through)
        {
            sales.insert(sale.clone(), (known, Instant::now()));
        }
    }

    /// Saves reading a commit's orders back, if no other write came between its load and itself.
    pub fn note_commit(
        &self,
        sale: &SaleId,
        row: SaleRow,
        Decision { facts, changes, .. }: &Decision,
    ) {
        let loaded_at = (SaleRow { version: row.version - 1, ..row }, facts.now);
        if let Some((known, _)) = self.0.lock().get_mut(sale)
            && known.complete_at == Some(loaded_at)
        {
            for event in &changes.events {
                known.known_through = event.seq;
                if event.opens_its_order() {
                    let Order { number, ref id, ref buyer, created_at, .. } = *event.order;
                    known.add(OrderIds {
                        number,
                        id: id.clone(),
                        buyer: buyer.clone(),
                        created_at,
                    });
                }
            }
        }
    }

    pub fn forget_idle(&self) {
        self.0.lock().retain(|_, (_, used_at)| used_at.elapsed() < KEPT_WHILE_IDLE);
    }
}
