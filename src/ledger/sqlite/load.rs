//! Reads the facts that a batch needs.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::{
    columns::{Micros, SaleKey},
    names::{Finder, Name, Names},
};
use crate::domain::{
    Basket, BuyerId, Facts, Item, Needs, Offer, Order, OrderRequest, Revision, Rules, Sale, SaleId,
    Sku,
};

/// A query whose first columns are those of [`order_from`]. `$state` has the ones that change.
macro_rules! select_order {
    ($state:literal, $rest:expr) => {
        concat!(
            "SELECT o.number, o.id, o.buyer, o.lines, o.created_at, ",
            $state,
            ".status, ",
            $state,
            ".reason, ",
            $state,
            ".updated_at, ",
            $state,
            ".expires_at, ",
            $state,
            ".metadata ",
            $rest
        )
    };
}
pub(super) use select_order;

/// The index of a column that `select_order!` is given after its own.
pub(super) const AFTER_ORDER: usize = 10;

/// The rows that some facts came from.
#[derive(Default)]
pub(super) struct Origin {
    pub sale: Option<SaleKey>,
    pub buyers: HashMap<BuyerId, BuyerRow>,
}

#[derive(Clone, Copy)]
pub(super) struct BuyerRow {
    /// Of their first order.
    pub number: i64,
    pub is_stored: bool,
}

/// Each buyer's first order, and what [`buyer_from`] reads.
macro_rules! select_buyer {
    ($rest:literal) => {
        select_order!(
            "o",
            concat!(
                ", b.holdings FROM stockgate_orders o LEFT JOIN stockgate_buyers b USING (sale, number)
                 WHERE o.sale = ? AND o.buyer_number = o.number ",
                $rest
            )
        )
    };
}
pub(super) use select_buyer;

pub(super) fn facts(
    db: &Connection,
    names: &Names,
    id: &SaleId,
    mut needs: Needs,
    now: Timestamp,
) -> Result<(Facts, Origin)> {
    let (mut facts, mut origin) = (Facts { now, ..Facts::default() }, Origin::default());
    let Some((key, mut sale)) = sale(db, id)? else { return Ok((facts, origin)) };

    let mut finder = names.finder(db, key)?;
    let mut orders = if needs.due_holds { due_holds(db, key, now)? } else { Vec::new() };
    let mut numbered = db.prepare_cached(select_order!(
        "o",
        "FROM stockgate_orders o WHERE sale = ? AND number = ? AND id = ?"
    ))?;
    for id in &needs.orders {
        let read = |number| numbered.query_row((key, number, id), order_from).optional();
        orders.extend(finder.find(Name::Order(id), read)?);
    }
    for order in orders {
        needs.add_order(&order);
        facts.orders.insert(order.id.clone(), Arc::new(order));
    }

    for id in needs.buyers {
        if let Some((row, holdings)) = buyer(db, &mut finder, &id)? {
            if needs.counted_buyers.contains(&id) {
                facts.order_counts.insert(id.clone(), order_count(db, key, row.number)?);
            }
            origin.buyers.insert(id.clone(), row);
            facts.holdings.insert(id, holdings);
        }
    }

    if needs.every_item {
        sale = whole(db, key, sale)?;
    } else {
        let mut item = db.prepare_cached(
            "SELECT sku, name, stock, limit_per_buyer, held, sold, unsold
             FROM stockgate_items WHERE sale = ? AND sku = ?",
        )?;
        for sku in &needs.skus {
            sale.items.extend(item.query_row((key, sku), item_from).optional()?);
        }
    }
    (facts.sale, origin.sale) = (Some(sale), Some(key));
    Ok((facts, origin))
}

/// A sale without its items.
pub(super) fn sale(db: &Connection, id: &SaleId) -> Result<Option<(SaleKey, Sale)>> {
    let mut select = db.prepare_cached(
        "SELECT sale, starts_at, ends_at, limit_per_buyer, hold_seconds, cooldown_seconds,
                cooldown_since, revision, paused, last_seq, created_at, closed_at
         FROM stockgate_sales WHERE id = ?",
    )?;
    let sale_from = |row: &Row<'_>| {
        let rules = Rules {
            starts_at: time(row, 1)?,
            ends_at: time(row, 2)?,
            limit_per_buyer: row.get(3)?,
            hold: seconds(row, 4)?,
            cooldown: seconds(row, 5)?,
        };
        let sale = Sale {
            rules,
            cooldown_since: Revision(row.get(6)?),
            revision: Revision(row.get(7)?),
            pause: row.get(8)?,
            last_seq: row.get(9)?,
            created_at: row.get::<_, Micros>(10)?.0,
            closed_at: time(row, 11)?,
            ..Sale::default()
        };
        Ok((row.get(0)?, sale))
    };
    select.query_row([id], sale_from).optional()
}

/// The sale with every item, in the shop's order.
pub(super) fn whole(db: &Connection, key: SaleKey, mut sale: Sale) -> Result<Sale> {
    let mut select = db.prepare_cached(
        "SELECT sku, name, stock, limit_per_buyer, held, sold, unsold
         FROM stockgate_items WHERE sale = ? ORDER BY position",
    )?;
    sale.items = select.query_map([key], item_from)?.collect::<Result<_>>()?;
    Ok(sale)
}

/// With their holdings.
pub(super) fn buyer(
    db: &Connection,
    finder: &mut Finder<'_>,
    id: &BuyerId,
) -> Result<Option<(BuyerRow, Basket)>> {
    let key = finder.sale;
    finder.find(Name::Buyer(id), |number| {
        db.prepare_cached(select_buyer!("AND o.number = ? AND o.buyer = ?"))?
            .query_row((key, number, id), |row| buyer_from(row, &order_from(row)?))
            .optional()
    })
}

pub(super) fn buyer_from(row: &Row<'_>, first_order: &Order) -> Result<(BuyerRow, Basket)> {
    let stored: Option<Basket> = row.get(AFTER_ORDER)?;
    let buyer = BuyerRow { number: first_order.number, is_stored: stored.is_some() };
    let implied = || first_order.status.has_units().then(|| first_order.lines.clone());
    Ok((buyer, stored.or_else(implied).unwrap_or_default()))
}

fn order_count(db: &Connection, key: SaleKey, buyer_number: i64) -> Result<usize> {
    let mut select = db.prepare_cached(
        "SELECT 1 UNION ALL SELECT 1 FROM stockgate_orders INDEXED BY stockgate_later_orders
         WHERE sale = ? AND buyer_number = ? AND buyer_number <> number",
    )?;
    let orders = select.query_map((key, buyer_number), |_| Ok(1))?;
    orders.take(OrderRequest::MAX_BY_TOKEN).sum()
}

fn due_holds(db: &Connection, key: SaleKey, now: Timestamp) -> Result<Vec<Order>> {
    let mut select = db.prepare_cached(select_order!(
        "o",
        "FROM stockgate_orders o INDEXED BY stockgate_holds
         WHERE sale = ? AND status = 'held' AND expires_at <= ? ORDER BY expires_at, number"
    ))?;
    select.query_map((key, Micros(now)), order_from)?.take(Needs::MAX_DUE_HOLDS).collect()
}

pub(super) fn order_from(row: &Row<'_>) -> Result<Order> {
    Ok(Order {
        number: row.get(0)?,
        id: row.get(1)?,
        buyer: row.get(2)?,
        lines: row.get(3)?,
        created_at: row.get::<_, Micros>(4)?.0,
        status: row.get(5)?,
        reason: row.get(6)?,
        updated_at: row.get::<_, Micros>(7)?.0,
        expires_at: time(row, 8)?,
        metadata: row.get(9)?,
    })
}

fn item_from(row: &Row<'_>) -> Result<(Sku, Item)> {
    let (sku, name, stock, limit_per_buyer, held, sold, unsold) = row.try_into()?;
    Ok((sku, Item { offer: Offer { name, stock, limit_per_buyer }, held, sold, unsold }))
}

pub(super) fn time(row: &Row<'_>, column: usize) -> Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<Micros>>(column)?.map(|micros| micros.0))
}

fn seconds(row: &Row<'_>, column: usize) -> Result<Option<SignedDuration>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(SignedDuration::from_secs))
}
