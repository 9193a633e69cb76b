//! Reads the rows that a batch needs. Orders and buyers are found through the index of ids.

use std::sync::LazyLock;

use rusqlite::Connection;

use super::{
    id_index::{Id, IdIndex},
    now,
    sql::{at_once, read_rows},
};
use crate::{
    domain::{Needs, OrderRequest, SaleId},
    ledger::{
        fault::Result,
        loaded::Loaded,
        tables::{
            columns::{BUYER, ITEM, ORDER},
            sales,
        },
    },
};

/// Each buyer's first order in a sale, with the buyer's row if there is one.
pub(super) const BUYERS: &str =
    "FROM stockgate_orders o LEFT JOIN stockgate_buyers b USING (sale, number)
    WHERE o.sale = ? AND o.buyer_number = o.number";
/// The other orders of one buyer.
pub(super) const LATER_ORDERS: &str = "FROM stockgate_orders o INDEXED BY stockgate_later_orders
    WHERE sale = ?1 AND buyer_number = ?2 AND buyer_number <> number";

pub(super) fn load(
    mut db: &Connection,
    ids: &IdIndex,
    sale: &SaleId,
    needs: &Needs,
) -> Result<Loaded> {
    let mut loaded = Loaded::default();
    loaded.facts.now = now();
    let found = if needs.every_item {
        at_once(sales::find_with_items(&mut db, sale))
    } else {
        at_once(sales::find(&mut db, sale))
    };
    let Some((row, sale)) = found? else { return Ok(loaded) };
    (loaded.row, loaded.facts.sale) = (Some(row), Some(sale));
    look_up(db, ids, row.key, needs, &mut loaded)?;
    look_up(db, ids, row.key, &loaded.further_needs(needs), &mut loaded)?;
    Ok(loaded)
}

fn look_up(
    db: &Connection,
    ids: &IdIndex,
    key: i64,
    needs: &Needs,
    loaded: &mut Loaded,
) -> Result<()> {
    static SELECTS: LazyLock<[String; 5]> = LazyLock::new(|| {
        let (order, most_due, most_counted) =
            (&*ORDER, Needs::MAX_DUE_HOLDS, OrderRequest::MAX_BY_TOKEN);
        [
            format!(
                "SELECT {order} FROM stockgate_orders o WHERE sale = ? AND number = ? AND id = ?"
            ),
            format!(
                "SELECT {order} FROM stockgate_orders o INDEXED BY stockgate_holds
                 WHERE sale = ? AND status = 'held' AND expires_at <= ?
                 ORDER BY expires_at, number LIMIT {most_due}"
            ),
            format!("SELECT {BUYER} {BUYERS} AND o.number = ? AND o.buyer = ?"),
            format!("SELECT 1 + count(*) FROM (SELECT 1 {LATER_ORDERS} LIMIT {most_counted})"),
            format!("SELECT {ITEM} FROM stockgate_items WHERE sale = ? AND sku = ?"),
        ]
    });
    let [order, due_holds, buyer, order_count, item] = &*SELECTS;

    let mut finder = ids.finder(db, key)?;
    let mut select = db.prepare_cached(order)?;
    for id in &needs.orders {
        let read = |number| {
            read_rows(&mut select, (key, number, id.as_str()), |row| loaded.add_order(row))
        };
        finder.find(Id::Order(id.as_str()), read)?;
    }
    if needs.due_holds {
        let values = (key, loaded.facts.now.as_microsecond());
        read_rows(&mut *db.prepare_cached(due_holds)?, values, |row| loaded.add_order(row))?;
    }
    let mut select = db.prepare_cached(buyer)?;
    for id in &needs.buyers {
        let read = |number| {
            read_rows(&mut select, (key, number, id.as_str()), |row| loaded.add_buyer(row))
        };
        finder.find(Id::Buyer(id.as_str()), read)?;
    }
    // A buyer who is found only now is counted among the further needs.
    for id in needs.counted_buyers.difference(&needs.buyers) {
        let values = (key, loaded.first_orders[id]);
        let count: u16 = db.prepare_cached(order_count)?.query_one(values, |row| row.get(0))?;
        loaded.facts.order_counts.insert(id.clone(), count.into());
    }
    for sku in needs.skus.iter().filter(|_| !needs.every_item) {
        read_rows(&mut *db.prepare_cached(item)?, (key, sku.as_str()), |row| loaded.add_item(row))?;
    }
    Ok(())
}
