//! Writes a decision's changes.

use foldhash::HashMap;
use rusqlite::{Connection, Error, Result};

use super::{
    columns::{Micros, SaleKey},
    load::Origin,
    names::{Name, Names},
    tickets,
};
use crate::domain::{BuyerId, Decision, Event, Sale, SaleId};

pub(super) fn decision(
    db: &Connection,
    names: &mut Names,
    id: &SaleId,
    mut origin: Origin,
    decision: &Decision,
) -> Result<()> {
    let Decision { facts, changes, .. } = decision;
    if changes.deleted {
        // Its rows are purged later, a few at a time, so that other sales do not wait.
        db.execute("UPDATE stockgate_sales SET id = NULL WHERE id = ?", [id])?;
        origin = Origin::default();
    }
    let Some(sale) = facts.sale.as_ref().filter(|_| changes.sale) else { return Ok(()) };
    let key = sale_row(db, origin.sale, id, sale)?;

    if changes.every_item {
        replace_items(db, key, sale)?;
    } else {
        let mut recount = db.prepare_cached(
            "UPDATE stockgate_items SET held = ?, sold = ? WHERE sale = ? AND sku = ?",
        )?;
        for sku in &changes.skus {
            recount.execute((sale.items[sku].held, sale.items[sku].sold, key, sku))?;
        }
    }

    for span in &changes.redeemed {
        tickets::remove(db, key, span)?;
    }
    new_orders(db, names, key, &mut origin.buyers, &changes.events)?;
    events(db, key, &changes.events)?;

    // Only in a damaged ledger does an order have no buyer.
    let numbered = |id| Ok((*origin.buyers.get(id).ok_or(Error::QueryReturnedNoRows)?, id));
    let mut buyers = changes.buyers.iter().map(numbered).collect::<Result<Vec<_>>>()?;
    buyers.sort_unstable(); // appending fills pages; inserting at random splits them
    let mut upsert = db.prepare_cached(
        "INSERT INTO stockgate_buyers VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET holdings = excluded.holdings",
    )?;
    for (number, id) in buyers {
        upsert.execute((key, number, id, &facts.holdings[id]))?;
    }
    Ok(())
}

fn sale_row(db: &Connection, key: Option<SaleKey>, id: &SaleId, sale: &Sale) -> Result<SaleKey> {
    let mut upsert = db.prepare_cached(
        "INSERT INTO stockgate_sales (sale, id, starts_at, ends_at, limit_per_buyer, hold_seconds,
                                      revision, paused, last_seq, cooldown_seconds, cooldown_since,
                                      created_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
         ON CONFLICT (sale) DO UPDATE SET starts_at = ?3, ends_at = ?4, limit_per_buyer = ?5,
             hold_seconds = ?6, revision = ?7, paused = ?8, last_seq = ?9, cooldown_seconds = ?10,
             cooldown_since = ?11",
    )?;
    let rules = sale.rules;
    upsert.execute((
        key,
        id,
        rules.starts_at.map(Micros),
        rules.ends_at.map(Micros),
        rules.limit_per_buyer,
        rules.hold.map(|hold| hold.as_secs()),
        sale.revision.0,
        sale.paused,
        sale.last_seq,
        rules.cooldown.map(|cooldown| cooldown.as_secs()),
        sale.cooldown_since.0,
        Micros(sale.created_at),
    ))?;
    Ok(key.unwrap_or_else(|| SaleKey(db.last_insert_rowid())))
}

fn replace_items(db: &Connection, key: SaleKey, sale: &Sale) -> Result<()> {
    db.execute("DELETE FROM stockgate_items WHERE sale = ?", [key])?;
    let mut insert =
        db.prepare_cached("INSERT INTO stockgate_items VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    for ((sku, item), position) in sale.items.iter().zip(0_i64..) {
        let offer = &item.offer;
        let (name, stock, limit) = (&offer.name, offer.stock, offer.limit_per_buyer);
        insert.execute((key, sku, position, name, stock, limit, item.held, item.sold))?;
    }
    Ok(())
}

fn new_orders(
    db: &Connection,
    names: &mut Names,
    key: SaleKey,
    buyers: &mut HashMap<BuyerId, i64>,
    events: &[Event],
) -> Result<()> {
    let mut insert = db.prepare_cached(
        "INSERT INTO stockgate_orders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    for Event { order, .. } in events.iter().filter(|event| event.opens_its_order()) {
        names.add(key, Name::Order(&order.id), order.number);
        let buyer_number = *buyers.entry(order.buyer.clone()).or_insert_with(|| {
            names.add(key, Name::Buyer(&order.buyer), order.number);
            order.number
        });
        insert.execute((
            key,
            order.number,
            &order.id,
            &order.buyer,
            buyer_number,
            &order.lines,
            Micros(order.created_at),
            order.status,
            &order.reason,
            Micros(order.updated_at),
            order.expires_at.map(Micros),
            &order.metadata,
        ))?;
    }
    Ok(())
}

/// Appends the events, and brings the orders that they change up to date.
fn events(db: &Connection, key: SaleKey, events: &[Event]) -> Result<()> {
    let mut append =
        db.prepare_cached("INSERT INTO stockgate_events VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut update = db.prepare_cached(
        "UPDATE stockgate_orders
         SET status = ?4, reason = ?5, updated_at = ?6, expires_at = ?7, metadata = ?8
         WHERE sale = ?1 AND number = ?3",
    )?;
    for event in events {
        let order = &event.order;
        let values = || {
            let (at, expires_at) = (Micros(order.updated_at), order.expires_at.map(Micros));
            let (status, reason) = (order.status, &order.reason);
            (key, event.seq, order.number, status, reason, at, expires_at, &order.metadata)
        };
        append.execute(values())?;
        if !event.opens_its_order() {
            update.execute(values())?;
        }
    }
    Ok(())
}
