//! Reads a sale's events: the rows of `stockgate_events`, and the orders that have never changed,
//! each of which is its own first event.

use std::sync::Arc;

use super::{
    Dialect, Row, Sql,
    columns::{ORDER, order_with},
    sales,
};
use crate::{
    domain::{Event, SaleId, SeqJumps},
    ledger::{Range, auditor::Auditor, fault::Result},
};

const EVENTS_PER_AUDIT_PAGE: u16 = 4096;

/// `None` if there is no such sale.
pub async fn list(db: &mut impl Sql, sale: SaleId, range: Range) -> Result<Option<Vec<Event>>> {
    let Some((row, sale)) = sales::find(db, &sale).await? else { return Ok(None) };
    let events = page(db, row.key, &sale.jumps, range).await?;
    if !events.is_empty() {
        db.will_report(row);
    }
    Ok(Some(events))
}

pub async fn page<S: Sql>(
    db: &mut S,
    key: i64,
    jumps: &SeqJumps,
    range: Range,
) -> Result<Vec<Event>> {
    let Dialect { by_primary_key, join, .. } = S::DIALECT;
    let stored = format!(
        "{} FROM stockgate_events e {by_primary_key} {join} stockgate_orders o {by_primary_key}
         ON o.sale = e.sale AND o.number = e.order_number",
        order_with(|column| format!("e.{column}"))
    );
    let orders = read_both(db, key, jumps, range, [&ORDER, &stored], |row| row.order()).await?;
    Ok(orders.into_iter().map(|(seq, order)| Event { seq, order: Arc::new(order) }).collect())
}

/// Begins the audit of a sale, with its items and all its events.
pub async fn begin_audit<S: Sql>(db: &mut S, id: &SaleId) -> Result<Option<(i64, Auditor)>> {
    let Some((row, sale)) = sales::find_with_items(db, id).await? else { return Ok(None) };
    let jumps = sale.jumps.clone();
    let (mut auditor, mut range) =
        (Auditor::new(sale), Range { after: 0, limit: EVENTS_PER_AUDIT_PAGE });
    // With no join, so that an event whose order is missing is seen too.
    let stored =
        format!("e.order_number, e.status FROM stockgate_events e {}", S::DIALECT.by_primary_key);
    loop {
        let read = |row: &mut Row<'_>| Ok((row.int()?, row.text()?));
        let page =
            read_both(db, row.key, &jumps, range, ["o.number, o.status", &stored], read).await?;
        let Some(&(last, _)) = page.last() else { return Ok(Some((row.key, auditor))) };
        range.after = last;
        for (seq, (order_number, status)) in page {
            auditor.event(seq, order_number, status);
        }
    }
}

/// Reads `of_order` for each unchanged order, and `of_event`, with its FROM, for each stored event.
async fn read_both<S: Sql, T>(
    db: &mut S,
    key: i64,
    jumps: &SeqJumps,
    range: Range,
    [of_order, of_event]: [&str; 2],
    read: fn(&mut Row<'_>) -> Result<T>,
) -> Result<Vec<(i64, T)>> {
    let by_primary_key = S::DIALECT.by_primary_key;
    let select = format!(
        "SELECT o.number, {of_order} FROM stockgate_orders o {by_primary_key}
         LEFT JOIN stockgate_events e {by_primary_key} ON e.sale = o.sale AND e.seq = o.number
         WHERE o.sale = ? AND o.number > ? AND o.number <= ? AND e.seq IS NULL
         UNION ALL SELECT e.seq, {of_event} WHERE e.sale = ? AND e.seq > ? AND e.seq <= ?"
    );
    let (after, last) = (range.after, jumps.advance(range.after, range.limit.into()));
    let values = [key, after, last, key, after, last].map(Into::into);
    let mut found = db.all(&select, &values, |row| Ok((row.int()?, read(row)?))).await?;
    // Sorted here, since a server would sort in a temporary table on disk.
    found.sort_by_key(|&(seq, _)| seq);
    Ok(found)
}
