//! Loads the facts of any number of sales. A crowd of new buyers takes one round trip.
//!
//! 1. The first trip reads each sale's row. Under the key that the sale had last time, it also reads
//!    the items, the orders and buyers among the known ids, and the ids of the latest orders.
//! 2. A second trip repeats those lookups, if a key was not known or has changed.
//! 3. A third looks up the ids that the known ids have not been able to rule out.
//! 4. A fourth reads the buyers and items of the orders that were found.
//!
//! A trip that has nothing to read is not made.

use std::time::Instant;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    Core,
    durability::Synced,
    sharing::{LARGE_JOB, Outcomes, Shareable},
};
use crate::{
    domain::{Facts, Needs, SaleId},
    ledger::{
        self,
        fault::Result,
        loaded::Loaded,
        mysql::{Connection, Lock, SaleRead},
        tables::Sql,
    },
};

/// For fewer orders than this, looking all of them up costs no more than keeping the known ids.
const CROWD: usize = 16;
/// Past this many sales, all keys are forgotten, which costs each sale one round trip.
const MAX_SALE_KEYS: usize = 65_536;

/// The key that each sale had when this node last read it.
pub(super) type SaleKeys = Mutex<HashMap<SaleId, i64>>;

impl Core {
    /// Reads in the transaction that the caller has begun. Each sale may be named only once.
    pub async fn load(
        &self,
        db: &mut Connection,
        lock: Lock,
        wanted: &[(&SaleId, &Needs)],
    ) -> Result<Vec<Loaded>> {
        let is_crowd = wanted.iter().map(|(_, needs)| needs.orders.len()).sum::<usize>() >= CROWD;
        let (mut reads, mut filters) = (Vec::new(), Vec::new());
        for &(id, needs) in wanted {
            // Borrow before the snapshot. Ids that are newer than it would look like lost commits.
            let known =
                (is_crowd && !needs.orders.is_empty()).then(|| self.known_ids.borrow(id)).flatten();
            let mut needs = Needs { counted_buyers: <_>::default(), ..needs.clone() };
            let order_numbers = known.as_ref().map(|known| known.numbers_to_read(&needs));
            filters.push(
                known
                    .zip(order_numbers.clone())
                    .map(|(known, numbers)| (known.take_unknown(&mut needs), numbers, known)),
            );
            let key = self.sale_keys.lock().get(id).copied();
            reads.push(SaleRead {
                id,
                key,
                needs,
                order_numbers,
                order_ids: Vec::new(),
                loaded: Loaded::default(),
            });
        }
        // Before the snapshot too, since the snapshot need not have a later commit.
        let synced: Vec<_> =
            reads.iter().map(|read| Some((read.key?, self.synced.get(read.key?)?))).collect();
        db.read_sales(lock, &mut reads).await?;
        let has_gone_back = |(read, synced): (&SaleRead<'_>, Option<(i64, Synced)>)| {
            read.loaded
                .row
                .zip(synced)
                .is_some_and(|(row, (key, synced))| row.key == key && row.version < synced.version)
        };
        if reads.iter().zip(synced).any(has_gone_back) {
            return Err(db.break_fence().await);
        }
        db.look_up(&mut reads).await?;

        for (read, filter) in reads.iter_mut().zip(filters) {
            self.remember_key(read);
            let Some((mut unknown, numbers, mut known)) = filter else { continue };
            if known.catch_up(&read.loaded, *numbers.end(), std::mem::take(&mut read.order_ids)) {
                known.take_unknown(&mut unknown);
            }
            read.needs = unknown;
            self.known_ids.give_back(read.id, known);
        }
        db.look_up(&mut reads).await?;

        for (read, (_, needs)) in reads.iter_mut().zip(wanted) {
            read.needs = read.loaded.further_needs(needs);
        }
        db.look_up(&mut reads).await?;
        Ok(reads.into_iter().map(|read| read.loaded).collect())
    }

    pub async fn load_one(
        &self,
        db: &mut Connection,
        lock: Lock,
        sale: &SaleId,
        needs: &Needs,
    ) -> Result<Loaded> {
        Ok(self.load(db, lock, &[(sale, needs)]).await?.swap_remove(0))
    }

    fn remember_key(&self, read: &SaleRead<'_>) {
        let mut keys = self.sale_keys.lock();
        if keys.len() >= MAX_SALE_KEYS {
            keys.clear();
        }
        keys.extend(read.key.map(|key| (read.id.clone(), key)));
    }
}

/// A read of one sale's facts, from a snapshot that other sales may share.
pub(super) struct FactsRead {
    pub sale: SaleId,
    pub needs: Needs,
    pub deadline: Instant,
}

impl Shareable for FactsRead {
    type Outcome = Facts;

    fn sale(&self) -> &SaleId {
        &self.sale
    }

    fn is_small(&self) -> bool {
        let Needs { orders, buyers, skus, every_item, .. } = &self.needs;
        !every_item && orders.len().max(buyers.len()).max(skus.len()) < LARGE_JOB
    }

    async fn alone(&self, core: &Core) -> ledger::Result<Facts> {
        let (_permit, reads) = (core.lookups.acquire(self.deadline).await?, [self]);
        Ok(core.lookups.log.retry(self.deadline, || read_facts(core, &reads)).await?.swap_remove(0))
    }

    async fn together(reads: &[&Self], core: &Core) -> Option<Outcomes<Facts>> {
        let _permit = core.lookups.acquire(reads[0].deadline).await.ok()?;
        let facts = read_facts(core, reads).await;
        let facts =
            facts.inspect_err(|fault| core.shared_lookup_log.note_failure(fault, true)).ok()?;
        Some(
            core.shared_lookup_log
                .note_success(facts)
                .into_iter()
                .map(|facts| Some(Ok(facts)))
                .collect(),
        )
    }
}

async fn read_facts(core: &Core, reads: &[&FactsRead]) -> Result<Vec<Facts>> {
    let wanted: Vec<_> = reads.iter().map(|read| (&read.sale, &read.needs)).collect();
    let mut db = core.connection().await?;
    db.begin_snapshot();
    let loaded = core.load(&mut db, Lock::None, &wanted).await?;
    let with_orders = loaded.iter().filter(|loaded| !loaded.facts.orders.is_empty());
    with_orders.filter_map(|loaded| loaded.row).for_each(|row| db.will_report(row));
    core.end_read(&mut db).await?;
    for (read, loaded) in reads.iter().zip(&loaded) {
        core.note_read(&read.sale, loaded.row, &loaded.facts);
    }
    Ok(loaded.into_iter().map(|loaded| loaded.facts).collect())
}
