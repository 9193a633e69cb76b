//! The rows of the SQL queue.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result, Row};

use super::{
    columns::{Micros, SaleKey},
    load,
};
use crate::{
    domain::{OrderId, SaleId, Span, Ticket},
    ledger::{
        queue::{Arrivals, Backlog, QueueState, TICKETS_PER_LEASE},
        tickets::{StoredTicket, body_of},
    },
};

pub(super) fn push(
    db: &Connection,
    sale: &SaleId,
    arrivals: &Arrivals,
    now: Timestamp,
) -> Result<Option<QueueState>> {
    let Some((key, _)) = load::sale(db, sale)? else { return Ok(None) };
    let mut line = line(db, key, arrivals.orders.iter().map(|order| &order.id), now)?;
    let mut insert = db.prepare_cached("INSERT INTO stockgate_tickets VALUES (?, ?, ?, ?, ?)")?;
    for Ticket { number, order, arrived_at } in line.admit(arrivals, now) {
        insert.execute((key, number, &order.id, Micros(arrived_at), body_of(&order)))?;
    }
    Ok(Some(line))
}

pub(super) fn look(
    db: &Connection,
    sale: &SaleId,
    ids: &[OrderId],
    now: Timestamp,
) -> Result<QueueState> {
    load::sale(db, sale)?
        .map_or(Ok(QueueState::default()), |(key, _)| line(db, key, ids.iter(), now))
}

fn line<'a>(
    db: &Connection,
    key: SaleKey,
    ids: impl Iterator<Item = &'a OrderId>,
    now: Timestamp,
) -> Result<QueueState> {
    let mut ends = db.prepare_cached(
        "SELECT (SELECT min(number) FROM stockgate_tickets WHERE sale = ?1),
                (SELECT max(number) FROM stockgate_tickets WHERE sale = ?1)",
    )?;
    let (Some::<i64>(head), Some::<i64>(tail)) = ends.query_one([key], |row| row.try_into())?
    else {
        // A new line is numbered from the clock, so that it goes on from the last one.
        return Ok(QueueState::new(now.as_microsecond(), 0, []));
    };
    let mut by_id = db.prepare_cached(
        "SELECT number, arrived_at, CAST(body AS BLOB)
         FROM stockgate_tickets INDEXED BY stockgate_tickets_by_id
         WHERE sale = ? AND id = ? ORDER BY number DESC",
    )?;
    let entries =
        ids.filter_map(|id| by_id.query_row((key, id), entry_from).optional().transpose());
    Ok(QueueState::new(head, tail - head + 1, entries.collect::<Result<Vec<_>>>()?))
}

pub(super) fn backlog(db: &Connection, key: SaleKey, now: Timestamp) -> Result<Backlog> {
    let QueueState { head, length, .. } = line(db, key, std::iter::empty(), now)?;
    let select = "SELECT arrived_at FROM stockgate_tickets WHERE sale = ? AND number = ?";
    let arrived_at = db.query_one(select, (key, head), |row| row.get(0)).optional()?;
    Ok(Backlog::new(length, arrived_at, now.as_microsecond()))
}

pub(super) fn front(
    db: &Connection,
    sale: &SaleId,
) -> Result<Option<(SaleKey, Vec<StoredTicket>)>> {
    let Some((key, _)) = load::sale(db, sale)? else { return Ok(None) };
    let mut select = db.prepare_cached(
        "SELECT number, arrived_at, CAST(body AS BLOB) FROM stockgate_tickets
         WHERE sale = ? ORDER BY number",
    )?;
    let entries: Vec<_> =
        select.query_map([key], entry_from)?.take(TICKETS_PER_LEASE).collect::<Result<_>>()?;
    Ok((!entries.is_empty()).then_some((key, entries)))
}

pub(super) fn remove(db: &Connection, key: SaleKey, span: &Span) -> Result<()> {
    let mut delete = db.prepare_cached(
        "DELETE FROM stockgate_tickets WHERE sale = ? AND number BETWEEN ? AND ? AND arrived_at <= ?",
    )?;
    delete.execute((key, span.first, span.last, Micros(span.arrived_by))).map(drop)
}

pub(super) fn set_aside(db: &Connection, key: SaleKey, number: i64) -> Result<()> {
    for verb in ["REPLACE INTO stockgate_unreadable_tickets SELECT *", "DELETE"] {
        let statement = format!("{verb} FROM stockgate_tickets WHERE sale = ? AND number = ?");
        db.execute(&statement, (key, number))?;
    }
    Ok(())
}

/// Hops from one sale's tickets to the next's, so that a long line costs no more than a short one.
pub(super) fn sales(db: &Connection) -> Result<Vec<SaleId>> {
    let mut next_sale = db.prepare_cached(
        "SELECT sale, id FROM stockgate_sales
         WHERE sale = (SELECT min(sale) FROM stockgate_tickets WHERE sale > ?)",
    )?;
    let (mut sales, mut after) = (Vec::new(), SaleKey(0));
    while let Some(row) = next_sale.query([after])?.next()? {
        after = row.get(0)?;
        sales.extend(row.get::<_, Option<SaleId>>(1)?);
    }
    Ok(sales)
}

fn entry_from(row: &Row<'_>) -> Result<StoredTicket> {
    let (number, arrived_at, body) = row.try_into()?;
    Ok(StoredTicket { number, arrived_at, body })
}
