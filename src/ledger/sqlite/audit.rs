//! Feeds a sale's rows to the auditor, and checks what only this backend can get wrong.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use rusqlite::{Connection, Result};

use super::{
    columns::SaleKey,
    load::{self, order_from, select_buyer, select_order},
    names::{Entry, Fingerprints, Name},
    pages::is_its_own_event,
};
use crate::{domain::Sale, ledger::audit::Auditor};

pub(super) fn audit(db: &Connection, key: SaleKey, sale: Sale) -> Result<Vec<String>> {
    let mut auditor = Auditor::new(load::whole(db, key, sale)?);
    let mut names = NameCheck::new(db, key)?;

    let mut events = db.prepare(concat!(
        "SELECT seq, order_number, status FROM stockgate_events WHERE sale = ?1 UNION ALL
         SELECT number, number, status FROM stockgate_orders o WHERE sale = ?1 AND ",
        is_its_own_event!(),
        " ORDER BY 1"
    ))?;
    for event in events.query_map([key], |row| row.try_into())? {
        let (seq, order_number, status) = event?;
        auditor.event(seq, order_number, status);
    }

    let mut buyers = db.prepare(select_buyer!(""))?;
    let mut later_orders = db.prepare(select_order!(
        "o",
        "FROM stockgate_orders o INDEXED BY stockgate_later_orders
         WHERE sale = ? AND buyer_number = ? AND buyer_number <> number AND buyer = ?"
    ))?;
    let (mut buyers, mut orders_seen) = (buyers.query([key])?, 0_i64);
    while let Some(row) = buyers.next()? {
        let first = order_from(row)?;
        let (id, (_, holdings)) = (first.buyer.clone(), load::buyer_from(row, &first)?);
        names.expect(Name::Buyer(&id), first.number);
        let later = later_orders.query_map((key, first.number, &id), order_from)?;
        for order in std::iter::once(Ok(first)).chain(later) {
            let order = order?;
            names.expect(Name::Order(&order.id), order.number);
            auditor.order(&order);
            orders_seen += 1;
        }
        auditor.close_buyer(&id, &holdings);
    }

    let count = "SELECT count(*) FROM stockgate_orders WHERE sale = ?";
    let strays = db.query_one(count, [key], |row| row.get::<_, i64>(0))? - orders_seen;
    if strays > 0 {
        auditor.report(format!("{strays} orders belong to no stored buyer"));
    }
    if !names.match_the_table(db)? {
        auditor.report("the index of ids differs from the orders and buyers".into());
    }
    // No unique index guards these: the writer looks each id up before it inserts one.
    for (noun, id, rows) in [("order", "id", "TRUE"), ("buyer", "buyer", "buyer_number = number")] {
        let sql = format!(
            "SELECT {id} FROM stockgate_orders WHERE sale = ? AND {rows}
             GROUP BY {id} HAVING count(*) > 1"
        );
        for id in db.prepare(&sql)?.query_map([key], |row| row.get::<_, String>(0))? {
            auditor.report(format!("{noun} `{}` is stored more than once", id?));
        }
    }
    Ok(auditor.finish())
}

/// Compares the entries that `stockgate_names` should have with those that it has, by checksum.
struct NameCheck {
    sale: SaleKey,
    named_through: i64,
    fingerprints: Fingerprints,
    hasher: RandomState,
    sum: u64,
}

impl NameCheck {
    fn new(db: &Connection, sale: SaleKey) -> Result<Self> {
        let select = "SELECT named_through FROM stockgate_sales WHERE sale = ?";
        let named_through = db.query_one(select, [sale], |row| row.get(0))?;
        let fingerprints = Fingerprints::load(db)?;
        Ok(Self { sale, named_through, fingerprints, hasher: RandomState::default(), sum: 0 })
    }

    fn expect(&mut self, name: Name<'_>, number: i64) {
        if number <= self.named_through {
            let entry = self.fingerprints.entry(self.sale, name, number);
            self.sum = self.sum.wrapping_add(self.hasher.hash_one(entry));
        }
    }

    fn match_the_table(mut self, db: &Connection) -> Result<bool> {
        let mut select = db.prepare(
            "SELECT fingerprint, number FROM stockgate_names WHERE sale = ? AND number <= ?",
        )?;
        for row in select.query_map((self.sale, self.named_through), |row| row.try_into())? {
            let (fingerprint, number) = row?;
            let entry = Entry { sale: self.sale, fingerprint, number };
            self.sum = self.sum.wrapping_sub(self.hasher.hash_one(entry));
        }
        Ok(self.sum == 0)
    }
}
