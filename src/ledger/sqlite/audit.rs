//! Feeds a sale's orders to the auditor, and checks what only SQLite's tables can get wrong.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use rusqlite::Connection;

use super::{
    id_index::{Fingerprints, Id, IndexEntry},
    load::{BUYERS, LATER_ORDERS},
    sql::read_rows,
};
use crate::{
    domain::{Order, SaleId},
    ledger::{
        auditor::Auditor,
        fault::Result,
        tables::{
            columns::{BUYER, ORDER},
            events,
        },
    },
};

pub(super) async fn audit(mut db: &Connection, sale: &SaleId) -> Result<Option<Vec<String>>> {
    let Some((key, mut auditor)) = events::begin_audit(&mut db, sale).await? else {
        return Ok(None);
    };
    let (order, mut index, mut orders_seen) = (&*ORDER, IndexCheck::new(db, key)?, 0);
    let mut later_orders = db.prepare(&format!("SELECT {order} {LATER_ORDERS} AND buyer = ?3"))?;
    read_rows(&mut db.prepare(&format!("SELECT {order}, {BUYER} {BUYERS}"))?, [key], |row| {
        let (first, (buyer, number, holdings)) = (row.order()?, row.buyer()?);
        index.expect(Id::Buyer(buyer.as_str()), number);
        auditor.begin_buyer(buyer, holdings);
        let mut count = |order: &Order| {
            index.expect(Id::Order(order.id.as_str()), order.number);
            auditor.order(order);
            orders_seen += 1;
        };
        count(&first);
        let values = (key, number, first.buyer.as_str());
        read_rows(&mut later_orders, values, |row| row.order().map(|order| count(&order)))
    })?;

    let count = "SELECT count(*) FROM stockgate_orders WHERE sale = ?";
    let unseen = db.query_one(count, [key], |row| row.get::<_, i64>(0))? - orders_seen;
    if unseen > 0 {
        auditor.report(format!("{unseen} orders belong to no stored buyer"));
    }
    if !index.matches_the_table(db)? {
        auditor.report("the index of ids differs from the orders and buyers".into());
    }
    report_repeated_ids(db, key, &mut auditor)?;
    Ok(Some(auditor.finish()))
}

/// No unique index guards the ids. The writer looks each one up before it inserts a row.
fn report_repeated_ids(db: &Connection, key: i64, auditor: &mut Auditor) -> Result<()> {
    for (noun, id, rows) in [("order", "id", "TRUE"), ("buyer", "buyer", "buyer_number = number")] {
        let select = format!(
            "SELECT {id} FROM stockgate_orders WHERE sale = ? AND {rows}
             GROUP BY {id} HAVING count(*) > 1"
        );
        for id in db.prepare(&select)?.query_map([key], |row| row.get::<_, String>(0))? {
            auditor.report(format!("{noun} `{}` is stored more than once", id?));
        }
    }
    Ok(())
}

/// Compares the entries that `stockgate_names` should have with those that it has, by checksum.
struct IndexCheck {
    sale: i64,
    named_through: i64,
    fingerprints: Fingerprints,
    hasher: RandomState,
    sum: u64,
}

impl IndexCheck {
    fn new(db: &Connection, sale: i64) -> Result<Self> {
        let select = "SELECT named_through FROM stockgate_sales WHERE sale = ?";
        let named_through = db.query_one(select, [sale], |row| row.get(0))?;
        let fingerprints = Fingerprints::load(db)?;
        Ok(Self { sale, named_through, fingerprints, hasher: RandomState::default(), sum: 0 })
    }

    fn expect(&mut self, id: Id<'_>, number: i64) {
        if number <= self.named_through {
            let entry = self.fingerprints.entry(self.sale, id, number);
            self.sum = self.sum.wrapping_add(self.hasher.hash_one(entry));
        }
    }

    fn matches_the_table(mut self, db: &Connection) -> Result<bool> {
        let mut select = db.prepare(
            "SELECT fingerprint, number FROM stockgate_names WHERE sale = ? AND number <= ?",
        )?;
        for row in select.query_map((self.sale, self.named_through), |row| row.try_into())? {
            let (fingerprint, number) = row?;
            let entry = IndexEntry { sale: self.sale, fingerprint, number };
            self.sum = self.sum.wrapping_sub(self.hasher.hash_one(entry));
        }
        Ok(self.sum == 0)
    }
}
