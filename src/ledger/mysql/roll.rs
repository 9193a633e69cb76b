//! Spares a crowd's batch the lookup of ids and buyers that the sale has never seen.
//!
//! A roll has a fingerprint of each order id and buyer of a sale, up to some order. A sale's orders
//! are only ever appended to, so each reading brings the roll up to date from its own snapshot. A
//! name that is then missing from the roll is missing from that snapshot.

use std::{
    hash::BuildHasher,
    time::{Duration, Instant},
};

use foldhash::{HashMap, HashSet, quality::RandomState};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    fault::Result,
    rows::{Cells, SaleRow},
};
use crate::domain::{BuyerId, Decision, Needs, Order, OrderId, SaleId};

/// For a transaction of fewer orders than this, the lookups cost no more than keeping rolls.
pub(super) const CROWD: usize = 16;
/// Reading an order costs about a fifth of looking one up. A roll that is further behind than
/// this many for each order of the batch catches up over several batches.
const CATCH_UP: usize = 4;
/// What fits in 40 MiB. A larger sale goes back to looking everything up.
const MAX_FINGERPRINTS: usize = 7_000_000;
const KEPT: Duration = Duration::from_secs(30);

/// The columns of an [`Entry`], of `stockgate_orders o`.
pub(super) const ENTRY: &str = "o.number, o.id, o.buyer, o.created_at";

#[derive(Default)]
pub(super) struct Roll {
    /// Keyed at random, so that nobody can choose names that collide.
    hasher: RandomState,
    fingerprints: HashSet<u32>,
    last: Option<Entry>,
    /// The latest reading, if it left no order out.
    whole_at: Option<(SaleRow, Timestamp)>,
}

#[derive(PartialEq)]
struct Entry {
    number: i64,
    id: OrderId,
    buyer: BuyerId,
    created_at: Timestamp,
}

impl Roll {
    pub fn may_have(&self, name: &str) -> bool {
        self.fingerprints.contains(&self.fingerprint(name))
    }

    /// The number of the first order to read for [`Self::catch_up`], and how many to read.
    pub fn tail(&self, needs: &Needs) -> (i64, usize) {
        (self.last_number(), CATCH_UP * needs.orders.len())
    }

    fn last_number(&self) -> i64 {
        self.last.as_ref().map_or(0, |last| last.number)
    }

    /// Returns whether the roll now has every order of this reading: if `tail` fell short of its `limit`.
    pub fn catch_up(
        &mut self,
        reading: (SaleRow, Timestamp),
        tail: impl Iterator<Item = Cells>,
        limit: usize,
    ) -> Result<bool> {
        let mut read = 0;
        let mut entries = tail.inspect(|_| read += 1).map(Entry::read);
        // The tail starts with our last order, unless the sale was made again or the database lost
        // its latest commits. No two histories share an order down to its microsecond.
        if self.last.is_some() && entries.next().transpose()? != self.last {
            *self = Self::default();
            return Ok(false);
        }
        for entry in entries {
            self.add(entry?);
        }
        self.whole_at = (read < limit).then_some(reading);
        Ok(self.whole_at.is_some())
    }

    fn add(&mut self, entry: Entry) {
        let names = [entry.id.as_str(), entry.buyer.as_str()];
        self.fingerprints.extend(names.map(|name| self.fingerprint(name)));
        self.last = Some(entry);
    }

    #[expect(clippy::cast_possible_truncation, reason = "a collision costs one lookup")]
    fn fingerprint(&self, name: &str) -> u32 {
        self.hasher.hash_one(name) as u32
    }
}

impl Entry {
    fn read(mut row: Cells) -> Result<Self> {
        Ok(Self {
            number: row.value()?,
            id: row.value()?,
            buyer: row.value()?,
            created_at: row.time()?,
        })
    }

    fn of(&Order { number, ref id, ref buyer, created_at, .. }: &Order) -> Self {
        Self { number, id: id.clone(), buyer: buyer.clone(), created_at }
    }
}

/// The rolls of the sales that have a crowd.
#[derive(Default)]
pub(super) struct Rolls(Mutex<HashMap<SaleId, (Roll, Instant)>>);

impl Rolls {
    /// `None` if the sale is too large for one. One that is never given back is made again.
    pub fn borrow(&self, sale: &SaleId) -> Option<Roll> {
        let mut rolls = self.0.lock();
        if let Some((roll, used_at)) = rolls.get_mut(sale)
            && roll.fingerprints.len() >= MAX_FINGERPRINTS
        {
            *used_at = Instant::now();
            return None;
        }
        Some(rolls.remove(sale).map(|(roll, _)| roll).unwrap_or_default())
    }

    /// Whoever borrowed meanwhile began a new one, so the roll that is further on is kept.
    pub fn give_back(&self, sale: &SaleId, roll: Roll) {
        let mut rolls = self.0.lock();
        if rolls.get(sale).is_none_or(|(other, _)| other.last_number() <= roll.last_number()) {
            rolls.insert(sale.clone(), (roll, Instant::now()));
        }
    }

    /// Saves reading a commit's orders back, if nothing came between its reading and it.
    pub fn note_commit(
        &self,
        sale: &SaleId,
        row: SaleRow,
        Decision { facts, changes, .. }: &Decision,
    ) {
        let reading = (SaleRow { version: row.version - 1, ..row }, facts.now);
        if let Some((roll, _)) = self.0.lock().get_mut(sale)
            && roll.whole_at == Some(reading)
        {
            let opening = changes.events.iter().filter(|event| event.opens_its_order());
            opening.for_each(|event| roll.add(Entry::of(&event.order)));
        }
    }

    pub fn forget_idle(&self) {
        self.0.lock().retain(|_, (_, used_at)| used_at.elapsed() < KEPT);
    }
}
