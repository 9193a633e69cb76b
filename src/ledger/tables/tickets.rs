//! The rows of the SQL queue.
//!
//! A sale's queue has the tickets after its row in `stockgate_heads`, up to its row in
//! `stockgate_tails`. A push locks only the tail and a decision only the head, so neither waits
//! for the other. The lock on the tail makes tickets commit in the order of their numbers.

use jiff::Timestamp;

use super::{Column, Dialect, Row, Sql, Value};
use crate::{
    domain::{OrderId, SaleId, Span, Ticket},
    ledger::{
        fault::Result,
        queue::{Arrivals, Backlog, QueueState, TICKETS_PER_LEASE},
        tickets::{StoredTicket, body_of},
    },
};

const TICKETS: &str = "SELECT number, arrived_at, body FROM stockgate_tickets";

/// The two ends of a sale's queue, as they were at `now`.
#[derive(Clone, Copy)]
pub struct Ends {
    pub key: i64,
    /// The number of the first ticket. If the queue is empty, the number of the next one.
    pub head: i64,
    pub length: i64,
    now: Timestamp,
}

impl Ends {
    /// The number of the last ticket that was issued.
    fn tail(self) -> i64 {
        self.head + self.length - 1
    }
}

/// `None` if there is no such sale.
async fn ends(db: &mut impl Sql, sale: &SaleId) -> Result<Option<Ends>> {
    let select = "SELECT s.sale, coalesce(h.removed, 0), coalesce(t.issued, 0), ?
        FROM stockgate_sales s LEFT JOIN stockgate_tails t ON t.sale = s.sale
        LEFT JOIN stockgate_heads h ON h.sale = s.sale WHERE s.id = ?";
    let read = |row: &mut Row<'_>| {
        let (key, removed, issued) = (row.int()?, row.int()?, row.int()?);
        Ok(Ends { key, head: removed + 1, length: issued - removed, now: row.time()? })
    };
    db.all(select, &[Value::Now, sale.into()], read).await.map(|mut found| found.pop())
}

/// `None` if the sale has no tickets.
pub async fn waiting(db: &mut impl Sql, sale: SaleId) -> Result<Option<Ends>> {
    Ok(ends(db, &sale).await?.filter(|ends| ends.length > 0))
}

/// Safe to repeat, since an order whose ticket was stored keeps it.
pub async fn push<S: Sql>(
    db: &mut S,
    sale: SaleId,
    arrivals: Arrivals,
) -> Result<Option<QueueState>> {
    let or_update = S::DIALECT.or_update;
    let lock_tail = format!(
        "INSERT INTO stockgate_tails SELECT sale, 0 FROM stockgate_sales WHERE id = ?
         {or_update} issued = issued"
    );
    db.execute(&lock_tail, &[(&sale).into()])?;
    let Some(ends) = ends(db, &sale).await? else { return Ok(None) };
    let ids: Vec<_> = arrivals.orders.iter().map(|order| (&order.id).into()).collect();
    let mut queue = state(db, ends, &ids).await?;

    let issued = queue.admit(&arrivals, ends.now);
    let rows = issued.iter().map(|&Ticket { number, ref order, arrived_at }| {
        let (id, arrived_at) = (Value::from(&order.id), arrived_at.as_microsecond());
        [ends.key.into(), number.into(), id, arrived_at.into(), body_of(order).into()]
    });
    db.insert("INSERT INTO stockgate_tickets", rows, "")?;
    if let Some(last) = issued.last() {
        // If the sale was made just after the lock was tried, a rival may have moved the tail.
        // The NULL then fails this push.
        let raise_tail = format!(
            "INSERT INTO stockgate_tails VALUES (?, ?) {or_update} issued = CASE issued WHEN ? THEN ? END"
        );
        let values = [ends.key, last.number, ends.tail(), last.number];
        db.execute(&raise_tail, &values.map(Value::Int))?;
    }
    Ok(Some(queue))
}

pub async fn find(db: &mut impl Sql, sale: SaleId, ids: Vec<OrderId>) -> Result<QueueState> {
    let Some(ends) = waiting(db, sale).await? else { return Ok(QueueState::default()) };
    state(db, ends, &ids.iter().map(Value::from).collect::<Vec<_>>()).await
}

async fn state<S: Sql>(db: &mut S, ends: Ends, ids: &[Value<'_>]) -> Result<QueueState> {
    let select = format!("{TICKETS} {} WHERE sale = {} AND id", S::DIALECT.by_ticket_id, ends.key);
    let may_find = ends.length > 0 && !ids.is_empty();
    let tickets = if may_find { db.all_in(&select, ids, stored_ticket).await? } else { Vec::new() };
    Ok(QueueState::new(ends.head, ends.length, tickets))
}

pub async fn backlog(db: &mut impl Sql, sale: SaleId) -> Result<Backlog> {
    let Some(ends) = waiting(db, sale).await? else { return Ok(Backlog::default()) };
    let select = "SELECT arrived_at FROM stockgate_tickets WHERE sale = ? AND number = ?";
    let arrived_at =
        db.all(select, &[ends.key.into(), ends.head.into()], |row| row.int()).await?.pop();
    Ok(Backlog::new(ends.length, arrived_at, ends.now.as_microsecond()))
}

/// The scan starts at the head, since deleted rows linger before it.
pub async fn front<S: Sql>(db: &mut S, ends: Ends) -> Result<Vec<StoredTicket>> {
    let select = format!(
        "{TICKETS} {} WHERE sale = ? AND number >= ? ORDER BY number LIMIT {TICKETS_PER_LEASE}",
        S::DIALECT.by_primary_key
    );
    db.all(&select, &[ends.key.into(), ends.head.into()], stored_ticket).await
}

/// For a queue whose `front` was empty, as when someone has deleted its tickets by hand.
pub fn skip_missing(db: &mut impl Sql, ends: Ends) -> Result<()> {
    raise_head(db, "VALUES (?, ?)", &[ends.key, ends.tail(), ends.tail()].map(Value::Int))
}

pub fn remove<S: Sql>(
    db: &mut S,
    key: i64,
    &Span { first, last, arrived_by }: &Span,
) -> Result<()> {
    // A ticket whose time is too late to be read must still be set aside.
    let by = if arrived_by == Timestamp::MAX { i64::MAX } else { arrived_by.as_microsecond() };
    let tickets = "FROM stockgate_tickets WHERE sale = ? AND arrived_at <= ? AND number";
    let values = [key, by, last, last].map(Value::Int);
    raise_head(db, &format!("SELECT sale, number {tickets} = ?"), &values)?;

    // The limit ends the scan before the next ticket, which a push may still have locked.
    let limit =
        S::DIALECT.has_delete_limit.then(|| format!("ORDER BY number LIMIT {}", last - first + 1));
    let delete = format!("DELETE {tickets} BETWEEN ? AND ? {}", limit.unwrap_or_default());
    db.execute(&delete, &[key, by, first, last].map(Value::Int))
}

/// The last of `values` is the number that `row` has.
fn raise_head<S: Sql>(db: &mut S, row: &str, values: &[Value<'_>]) -> Result<()> {
    let Dialect { or_update, greatest, .. } = S::DIALECT;
    db.execute(
        &format!("INSERT INTO stockgate_heads {row} {or_update} removed = {greatest}(removed, ?)"),
        values,
    )
}

pub fn set_aside(db: &mut impl Sql, key: i64, number: i64) -> Result<()> {
    let copy = "REPLACE INTO stockgate_unreadable_tickets
        SELECT * FROM stockgate_tickets WHERE sale = ? AND number = ?";
    db.execute(copy, &[key.into(), number.into()])?;
    remove(db, key, &Span { first: number, last: number, arrived_by: Timestamp::MAX })
}

pub async fn sales(db: &mut impl Sql) -> Result<Vec<SaleId>> {
    let select = "SELECT s.id FROM stockgate_tails t LEFT JOIN stockgate_heads h ON h.sale = t.sale
        CROSS JOIN stockgate_sales s ON s.sale = t.sale
        WHERE t.issued > coalesce(h.removed, 0) AND s.id IS NOT NULL";
    db.all(select, &[], |row| row.text()).await
}

fn stored_ticket(row: &mut Row<'_>) -> Result<StoredTicket> {
    let (number, arrived_at) = (row.int()?, row.optional_int()?);
    let body = if let Column::Bytes(body) = row.column() { body.into() } else { Vec::new() };
    Ok(StoredTicket { number, arrived_at, body })
}
