//! Reads the rows that a batch needs. Orders and buyers are found through the index of ids.

use rusqlite::Connection;

use super::{
    id_index::{Id, IdIndex},
    now,
    sql::{read_rows, run_now},
};
use crate::{
    domain::{BuyerId, Needs, OrderId, OrderRequest, SaleId},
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
        run_now(sales::find_with_items(&mut db, sale))
    } else {
        run_now(sales::find(&mut db, sale))
    };
    let Some((row, sale)) = found? else { return Ok(loaded) };
    (loaded.row, loaded.facts.sale) = (Some(row), Some(sale));
    look_up(db, ids, row.key, needs, &mut loaded)?;
    let further = loaded.further_needs(needs);
    if further != Needs::default() {
        look_up(db, ids, row.key, &further, &mut loaded)?;
    }
    for id in further.counted_buyers {
        let most = OrderRequest::MAX_BY_TOKEN;
        let count = format!("SELECT 1 + count(*) FROM (SELECT 1 {LATER_ORDERS} LIMIT {most})");
        let args = (row.key, loaded.first_orders[&id]);
        let count: u16 = db.prepare_cached(&count)?.query_one(args, |row| row.get(0))?;
        loaded.facts.order_counts.insert(id, count.into());
    }
    Ok(loaded)
}

fn look_up(
    db: &Connection,
    ids: &IdIndex,
    key: i64,
    needs: &Needs,
    loaded: &mut Loaded,
) -> Result<()> {
    let orders = format!("SELECT {} FROM stockgate_orders o", *ORDER);
    let mut select =
        db.prepare_cached(&format!("{orders} WHERE sale = ? AND number = ? AND id = ?"))?;
    for id in needs.orders.iter().map(OrderId::as_str) {
        for number in ids.candidates(db, key, Id::Order(id))? {
            read_rows(&mut select, (key, number, id), |row| loaded.add_order(row))?;
        }
    }
    if needs.due_holds {
        select = db.prepare_cached(&format!(
            "{orders} INDEXED BY stockgate_holds WHERE sale = ? AND status = 'held' AND expires_at <= ?
             ORDER BY expires_at, number LIMIT {}",
            Needs::MAX_DUE_HOLDS
        ))?;
        let now = loaded.facts.now.as_microsecond();
        read_rows(&mut select, (key, now), |row| loaded.add_order(row))?;
    }
    select =
        db.prepare_cached(&format!("SELECT {BUYER} {BUYERS} AND o.number = ? AND o.buyer = ?"))?;
    for id in needs.buyers.iter().map(BuyerId::as_str) {
        for number in ids.candidates(db, key, Id::Buyer(id))? {
            read_rows(&mut select, (key, number, id), |row| loaded.add_buyer(row))?;
        }
    }
    select = db.prepare_cached(&format!(
        "SELECT {ITEM} FROM stockgate_items WHERE sale = ? AND sku = ?"
    ))?;
    for sku in needs.skus.iter().filter(|_| !needs.every_item) {
        read_rows(&mut select, (key, sku.as_str()), |row| loaded.add_item(row))?;
    }
    Ok(())
}
