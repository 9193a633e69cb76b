//! Finds an order or a buyer by its id, through an index that is written behind.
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

use rusqlite::{CachedStatement, Connection, Result};
use siphasher::sip::SipHasher13;

use super::{columns::SaleKey, sieve::Sieve};
use crate::domain::{BuyerId, OrderId};

/// A sweep starts at this many waiting entries, which bounds memory and the work at start.
const SWEEP_AT: usize = 1 << 17;
/// A sweep also starts once an entry has waited this long, so an idle sale keeps nothing in memory.
const SWEEP_AFTER: Duration = Duration::from_secs(30);
/// The least that one step writes. Buyers wait for a step, so it is a few milliseconds' work.
const STEP: usize = 4096;

#[derive(Clone, Copy)]
pub(super) enum Name<'a> {
    Order(&'a OrderId),
    Buyer(&'a BuyerId),
}

/// Says that the row with this number may have a name with this fingerprint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Entry {
    pub sale: SaleKey,
    pub fingerprint: i32,
    pub number: i64,
}

/// Part of the file format: a change here needs a migration.
pub(super) struct Fingerprints(SipHasher13);

impl Fingerprints {
    pub fn load(db: &Connection) -> Result<Self> {
        let salt = db.query_one("SELECT salt FROM stockgate_ledger", (), |row| row.get(0))?;
        Ok(Self(SipHasher13::new_with_key(&salt)))
    }

    pub fn entry(&self, sale: SaleKey, name: Name<'_>, number: i64) -> Entry {
        let (kind, text) = match name {
            Name::Order(id) => (b'o', id.as_str()),
            Name::Buyer(id) => (b'b', id.as_str()),
        };
        let mut hasher = self.0;
        hasher.write(&[kind]);
        hasher.write(text.as_bytes());
        #[expect(clippy::cast_possible_truncation, reason = "a collision costs only a row read")]
        Entry { sale, fingerprint: hasher.finish() as i32, number }
    }
}

pub(super) struct Names {
    fingerprints: Fingerprints,
    waiting: BTreeSet<Entry>,
    sieve: Sieve,
    /// The sales that had been swept before the start, whose older names the sieve lacks.
    unsieved: BTreeSet<SaleKey>,
    /// Those of `waiting` that the open transaction added.
    uncommitted: Vec<Entry>,
    added_since_step: usize,
    sweep: Option<Sweep>,
    waiting_since: Instant,
}

/// One pass over the waiting entries, in order, while more are added.
struct Sweep {
    next: Entry,
    /// Each sale's highest number at the start. All up to there is written by the end.
    through: BTreeMap<SaleKey, i64>,
}

impl Names {
    pub fn load(db: &Connection) -> Result<Self> {
        let fingerprints = Fingerprints::load(db)?;
        let mut waiting = BTreeSet::new();
        let mut unnamed = db.prepare(
            "SELECT o.sale, o.number, o.id, o.buyer, o.buyer_number
             FROM stockgate_sales s CROSS JOIN stockgate_orders o
             WHERE s.id IS NOT NULL AND o.sale = s.sale AND o.number > s.named_through",
        )?;
        for row in unnamed.query_map((), |row| row.try_into())? {
            let (sale, number, id, buyer, buyer_number): (_, _, _, _, i64) = row?;
            waiting.insert(fingerprints.entry(sale, Name::Order(&id), number));
            if buyer_number == number {
                waiting.insert(fingerprints.entry(sale, Name::Buyer(&buyer), number));
            }
        }
        let mut sieve = Sieve::default();
        for entry in &waiting {
            sieve.add(entry.sale, entry.fingerprint);
        }
        let mut named = db.prepare("SELECT sale FROM stockgate_sales WHERE named_through > 0")?;
        let (uncommitted, waiting_since) = (Vec::new(), Instant::now());
        Ok(Self {
            fingerprints,
            waiting,
            sieve,
            unsieved: named.query_map((), |row| row.get(0))?.collect::<Result<_>>()?,
            uncommitted,
            added_since_step: 0,
            sweep: None,
            waiting_since,
        })
    }

    pub fn finder<'a>(&'a self, db: &'a Connection, sale: SaleKey) -> Result<Finder<'a>> {
        let select = "SELECT number FROM stockgate_names WHERE sale = ? AND fingerprint = ?";
        let sieve = (!self.unsieved.contains(&sale)).then_some(&self.sieve);
        Ok(Finder { names: self, sale, sieve, written: db.prepare_cached(select)? })
    }

    pub fn add(&mut self, sale: SaleKey, name: Name<'_>, number: i64) {
        let entry = self.fingerprints.entry(sale, name, number);
        if self.waiting.is_empty() {
            self.waiting_since = Instant::now();
        }
        self.waiting.insert(entry);
        self.sieve.add(sale, entry.fingerprint);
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
    pub fn forget(&mut self, sale: SaleKey) {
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
        // Outpaces selling, however large the transactions between two steps.
        let count = STEP.max(2 * self.added_since_step);
        let mut ahead = self.waiting.range(sweep.next..).copied();
        let step: Vec<Entry> = ahead.by_ref().take(count).collect();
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

/// Looks up the names of one sale.
pub(super) struct Finder<'a> {
    names: &'a Names,
    pub sale: SaleKey,
    sieve: Option<&'a Sieve>,
    written: CachedStatement<'a>,
}

impl Finder<'_> {
    /// Gives each number under which `name` may be to `read`, until that finds it.
    pub fn find<T>(
        &mut self,
        name: Name<'_>,
        mut read: impl FnMut(i64) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let first = self.names.fingerprints.entry(self.sale, name, 0);
        if self.sieve.is_some_and(|sieve| !sieve.may_have(self.sale, first.fingerprint)) {
            return Ok(None);
        }
        let key = (first.sale, first.fingerprint);
        let waiting = (self.names.waiting.range(first..))
            .take_while(|entry| (entry.sale, entry.fingerprint) == key)
            .map(|entry| Ok(entry.number));
        for number in waiting.chain(self.written.query_map(key, |row| row.get(0))?) {
            if let Some(found) = read(number?)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

fn highest_numbers(entries: &BTreeSet<Entry>) -> BTreeMap<SaleKey, i64> {
    let mut highest = BTreeMap::new();
    for entry in entries {
        let number = highest.entry(entry.sale).or_insert(0);
        *number = entry.number.max(*number);
    }
    highest
}

fn write_entries(db: &Connection, entries: &[Entry]) -> Result<()> {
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
        let (mut names, id) = (Names::load(&db).unwrap(), "o".parse().unwrap());
        names.add(SaleKey(1), Name::Order(&id), 1);
        names.add(SaleKey(2), Name::Order(&id), 1);
        names.commit();
        names.add(SaleKey(1), Name::Order(&id), 2);
        names.roll_back();
        names.forget(SaleKey(2));
        names.sweep_step(&mut db).unwrap();

        let written =
            "SELECT named_through, (SELECT count(*) FROM stockgate_names) FROM stockgate_sales";
        assert_eq!(db.query_one(written, (), |row| row.try_into()), Ok((1, 1)));
    }
}
