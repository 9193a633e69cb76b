//! Finds an order or a buyer by its id, through an index that is written later.
//!
//! Shops' ids are random, so an ordinary index costs a page write or two for every order. Here new
//! entries wait in memory and reach `stockgate_names` in sorted sweeps, many to a page. A crash
//! loses none: each sale records how far the table is complete, and the entries past that are
//! rebuilt at start from the orders themselves.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::Hasher,
    time::{Duration, Instant},
};

use rusqlite::{Connection, Result};
use siphasher::sip::SipHasher13;
use smallvec::SmallVec;

use super::bloom_filter::BloomFilter;

/// A sweep starts at this many waiting entries, which bounds memory and the work at start.
const SWEEP_AT: usize = 1 << 17;
/// A sweep also starts once an entry has waited this long, so an idle sale keeps nothing in memory.
const SWEEP_AFTER: Duration = Duration::from_secs(30);
/// The least that one step writes. Buyers wait for a step, so it is a few milliseconds' work.
const STEP: usize = 4096;

#[derive(Clone, Copy)]
pub(super) enum Id<'a> {
    Order(&'a str),
    Buyer(&'a str),
}

/// Says that the order with this number may have an id, or a buyer, with this fingerprint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct IndexEntry {
    pub sale: i64,
    pub fingerprint: i32,
    pub number: i64,
}

/// The fingerprints are part of the file format, so a change here needs a migration.
pub(super) struct Fingerprints(SipHasher13);

impl Fingerprints {
    pub fn load(db: &Connection) -> Result<Self> {
        let salt = db.query_one("SELECT salt FROM stockgate_ledger", (), |row| row.get(0))?;
        Ok(Self(SipHasher13::new_with_key(&salt)))
    }

    pub fn entry(&self, sale: i64, id: Id<'_>, number: i64) -> IndexEntry {
        let (kind, text) = match id {
            Id::Order(id) => (b'o', id),
            Id::Buyer(id) => (b'b', id),
        };
        let mut hasher = self.0;
        hasher.write(&[kind]);
        hasher.write(text.as_bytes());
        #[expect(clippy::cast_possible_truncation, reason = "a collision costs only a row read")]
        IndexEntry { sale, fingerprint: hasher.finish() as i32, number }
    }
}

pub(super) struct IdIndex {
    fingerprints: Fingerprints,
    waiting: BTreeSet<IndexEntry>,
    filter: BloomFilter,
    /// The sales that had been swept before the start, whose older ids the filter lacks.
    unfiltered: BTreeSet<i64>,
    /// The entries of `waiting` that the open transaction added.
    uncommitted: Vec<IndexEntry>,
    added_since_step: usize,
    sweep: Option<Sweep>,
    waiting_since: Instant,
}

/// One pass over the waiting entries, in order, while more are added.
struct Sweep {
    next: IndexEntry,
    /// Each sale's highest number when the sweep began. The sweep writes all entries up to there.
    through: BTreeMap<i64, i64>,
}

impl IdIndex {
    pub fn load(db: &Connection) -> Result<Self> {
        let mut swept = db.prepare("SELECT sale FROM stockgate_sales WHERE named_through > 0")?;
        let mut index = Self {
            fingerprints: Fingerprints::load(db)?,
            waiting: BTreeSet::new(),
            filter: BloomFilter::default(),
            unfiltered: swept.query_map((), |row| row.get(0))?.collect::<Result<_>>()?,
            uncommitted: Vec::new(),
            added_since_step: 0,
            sweep: None,
            waiting_since: Instant::now(),
        };
        let mut unswept = db.prepare(
            "SELECT o.sale, o.id, o.buyer, o.number, o.buyer_number
             FROM stockgate_sales s CROSS JOIN stockgate_orders o
             WHERE s.id IS NOT NULL AND o.sale = s.sale AND o.number > s.named_through",
        )?;
        for row in unswept.query_map((), |row| row.try_into())? {
            let (sale, id, buyer, number, first_order): (_, String, String, _, _) = row?;
            index.add_order(sale, &id, &buyer, number, first_order);
        }
        index.commit();
        Ok(index)
    }

    /// The numbers of the orders that may have this id, or that may be this buyer's first.
    pub fn candidates(&self, db: &Connection, sale: i64, id: Id<'_>) -> Result<SmallVec<[i64; 2]>> {
        let first @ IndexEntry { fingerprint, .. } = self.fingerprints.entry(sale, id, 0);
        if !self.filter.may_have(sale, fingerprint) && !self.unfiltered.contains(&sale) {
            return Ok(SmallVec::new());
        }
        let waiting = self.waiting.range(first..IndexEntry { number: i64::MAX, ..first });
        let select = "SELECT number FROM stockgate_names WHERE sale = ? AND fingerprint = ?";
        let mut select = db.prepare_cached(select)?;
        let written = select.query_map((sale, fingerprint), |row| row.get(0))?;
        waiting.map(|entry| Ok(entry.number)).chain(written).collect()
    }

    /// Adds the order's id, and its buyer's if this is the buyer's first order.
    pub fn add_order(&mut self, sale: i64, id: &str, buyer: &str, number: i64, first_order: i64) {
        self.add(sale, Id::Order(id), number);
        if number == first_order {
            self.add(sale, Id::Buyer(buyer), number);
        }
    }

    fn add(&mut self, sale: i64, id: Id<'_>, number: i64) {
        let entry = self.fingerprints.entry(sale, id, number);
        if self.waiting.is_empty() {
            self.waiting_since = Instant::now();
        }
        self.waiting.insert(entry);
        self.filter.add(sale, entry.fingerprint);
        self.uncommitted.push(entry);
    }

    pub fn commit(&mut self) {
        self.added_since_step += self.uncommitted.len();
        self.uncommitted.clear();
    }

    pub fn roll_back(&mut self) {
        for entry in self.uncommitted.drain(..) {
            self.waiting.remove(&entry);
        }
    }

    /// Drops the entries of a deleted sale.
    pub fn forget(&mut self, sale: i64) {
        self.waiting.retain(|entry| entry.sale != sale);
    }

    pub fn sweep_is_due(&self) -> bool {
        self.sweep.is_some()
            || self.waiting.len() >= SWEEP_AT
            || (!self.waiting.is_empty() && self.waiting_since.elapsed() >= SWEEP_AFTER)
    }

    /// Writes the next entries, in a transaction of its own. After a failure, call it again.
    pub fn sweep_step(&mut self, db: &mut Connection) -> Result<()> {
        let Some(&first) = self.waiting.first() else {
            self.sweep = None;
            return Ok(());
        };
        let sweep = self.sweep.get_or_insert_with(|| {
            self.added_since_step = 0;
            Sweep { next: first, through: highest_numbers(&self.waiting) }
        });
        // A sweep must outpace selling, however large the transactions between two steps are.
        let count = STEP.max(2 * self.added_since_step);
        let mut ahead = self.waiting.range(sweep.next..).copied();
        let step: Vec<IndexEntry> = ahead.by_ref().take(count).collect();
        let next = ahead.next();

        let transaction = db.transaction()?;
        write_entries(&transaction, &step)?;
        if next.is_none() {
            for (sale, number) in &sweep.through {
                transaction
                    .prepare_cached("UPDATE stockgate_sales SET named_through = ? WHERE sale = ?")?
                    .execute((number, sale))?;
            }
        }
        transaction.commit()?;

        for entry in &step {
            self.waiting.remove(entry);
        }
        self.added_since_step = 0;
        match next {
            Some(next) => sweep.next = next,
            None => (self.sweep, self.waiting_since) = (None, Instant::now()),
        }
        Ok(())
    }
}

fn highest_numbers(entries: &BTreeSet<IndexEntry>) -> BTreeMap<i64, i64> {
    let mut highest = BTreeMap::new();
    for entry in entries {
        let number = highest.entry(entry.sale).or_insert(0);
        *number = entry.number.max(*number);
    }
    highest
}

fn write_entries(db: &Connection, entries: &[IndexEntry]) -> Result<()> {
    // A sweep that a crash cut short has written some already.
    let mut insert =
        db.prepare_cached("INSERT INTO stockgate_names VALUES (?, ?, ?) ON CONFLICT DO NOTHING")?;
    for entry in entries {
        insert.execute((entry.sale, entry.fingerprint, entry.number))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::sqlite::file::LedgerFile;

    /// A number that was rolled back is used again. If a sweep had counted it as written, its next
    /// owner would not be rebuilt after a crash.
    #[test]
    fn a_sweep_covers_only_what_was_committed_and_still_exists() {
        let folder = tempfile::tempdir().unwrap();
        let (_file, mut db) = LedgerFile::claim(&folder.path().join("a.db")).unwrap();
        let sale = "INSERT INTO stockgate_sales (revision, paused, last_seq) VALUES (1, 0, 1)";
        db.execute(sale, ()).unwrap();
        let (mut ids, id) = (IdIndex::load(&db).unwrap(), "o");
        ids.add(1, Id::Order(id), 1);
        ids.add(2, Id::Order(id), 1);
        ids.commit();
        ids.add(1, Id::Order(id), 2);
        ids.roll_back();
        ids.forget(2);
        ids.sweep_step(&mut db).unwrap();

        let written =
            "SELECT named_through, (SELECT count(*) FROM stockgate_names) FROM stockgate_sales";
        assert_eq!(db.query_one(written, (), |row| row.try_into()), Ok((1, 1)));
    }
}
