//! Writes a decision's changes.

use foldhash::HashMap;
use rusqlite::{Connection, Error, Result, Statement};

use super::{
    columns::{Micros, SaleKey},
    load::{BuyerRow, Origin},
    names::{Name, Names},
    tickets,
};
use crate::domain::{BuyerId, Decision, Event, Order, Sale, SaleId};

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
    let key = match origin.sale {
        Some(key) if !changes.every_item => {
            db.prepare_cached(
                "UPDATE stockgate_sales SET paused = ?, last_seq = ? WHERE sale = ?",
            )?
            .execute((sale.pause, sale.last_seq, key))?;
            key
        }
        key => sale_row(db, key, id, sale)?,
    };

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
    orders_and_buyers(db, names, key, origin.buyers, decision)
}

fn orders_and_buyers(
    db: &Connection,
    names: &mut Names,
    key: SaleKey,
    mut buyers: HashMap<BuyerId, BuyerRow>,
    Decision { facts, changes, .. }: &Decision,
) -> Result<()> {
    let mut insert = db.prepare_cached(
        "INSERT INTO stockgate_orders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    buyers.reserve(changes.buyers.len());
    for event in &changes.events {
        if event.opens_its_order() {
            new_order(&mut insert, names, key, &mut buyers, &event.order)?;
        } else {
            change(db, key, event)?;
        }
        // Only in a damaged ledger does an order have no buyer.
        let buyer = buyers.get_mut(&event.order.buyer).ok_or(Error::QueryReturnedNoRows)?;
        buyer.is_stored |= buyer.number != event.order.number;
    }

    for (id, buyer) in &buyers {
        if buyer.is_stored && changes.buyers.contains(id) {
            db.prepare_cached(
                "INSERT INTO stockgate_buyers VALUES (?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET holdings = excluded.holdings",
            )?
            .execute((key, buyer.number, id, &facts.holdings[id]))?;
        }
    }
    Ok(())
}

fn sale_row(db: &Connection, key: Option<SaleKey>, id: &SaleId, sale: &Sale) -> Result<SaleKey> {
    let mut upsert = db.prepare_cached(
        "INSERT INTO stockgate_sales (sale, id, starts_at, ends_at, limit_per_buyer, hold_seconds,
                                      revision, paused, last_seq, cooldown_seconds, cooldown_since,
                                      created_at, closed_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
         ON CONFLICT (sale) DO UPDATE SET starts_at = ?3, ends_at = ?4, limit_per_buyer = ?5,
             hold_seconds = ?6, revision = ?7, paused = ?8, last_seq = ?9, cooldown_seconds = ?10,
             cooldown_since = ?11, closed_at = ?13",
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
        sale.pause,
        sale.last_seq,
        rules.cooldown.map(|cooldown| cooldown.as_secs()),
        sale.cooldown_since.0,
        Micros(sale.created_at),
        sale.closed_at.map(Micros),
    ))?;
    Ok(key.unwrap_or_else(|| SaleKey(db.last_insert_rowid())))
}

fn replace_items(db: &Connection, key: SaleKey, sale: &Sale) -> Result<()> {
    db.execute("DELETE FROM stockgate_items WHERE sale = ?", [key])?;
    let mut insert =
        db.prepare_cached("INSERT INTO stockgate_items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for ((sku, item), position) in sale.items.iter().zip(0_i64..) {
        let offer = &item.offer;
        let (name, stock, limit) = (&offer.name, offer.stock, offer.limit_per_buyer);
        insert.execute((
            key,
            sku,
            position,
            name,
            stock,
            limit,
            item.held,
            item.sold,
            item.unsold,
        ))?;
    }
    Ok(())
}

fn new_order(
    insert: &mut Statement<'_>,
    names: &mut Names,
    key: SaleKey,
    buyers: &mut HashMap<BuyerId, BuyerRow>,
    order: &Order,
) -> Result<()> {
    names.add(key, Name::Order(&order.id), order.number);
    let buyer = buyers.entry(order.buyer.clone()).or_insert_with(|| {
        names.add(key, Name::Buyer(&order.buyer), order.number);
        BuyerRow { number: order.number, is_stored: false }
    });
    insert.execute((
        key,
        order.number,
        &order.id,
        &order.buyer,
        buyer.number,
        &order.lines,
        Micros(order.created_at),
        order.status,
        &order.reason,
        Micros(order.updated_at),
        order.expires_at.map(Micros),
        &order.metadata,
    ))?;
    Ok(())
}

/// At an order's first change, its first event gets a row too.
fn change(db: &Connection, key: SaleKey, Event { seq, order }: &Event) -> Result<()> {
    db.prepare_cached(
        "INSERT INTO stockgate_events
         SELECT sale, number, number, status, reason, updated_at, expires_at, metadata
         FROM stockgate_orders WHERE sale = ? AND number = ? ON CONFLICT DO NOTHING",
    )?
    .execute((key, order.number))?;
    let (at, expires_at) = (Micros(order.updated_at), order.expires_at.map(Micros));
    let values =
        (key, seq, order.number, order.status, &order.reason, &at, &expires_at, &order.metadata);
    db.prepare_cached("INSERT INTO stockgate_events VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?
        .execute(values)?;
    db.prepare_cached(
        "UPDATE stockgate_orders
         SET status = ?4, reason = ?5, updated_at = ?6, expires_at = ?7, metadata = ?8
         WHERE sale = ?1 AND number = ?3",
    )?
    .execute(values)?;
    Ok(())
}
