//! Lists sales, orders and events.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, Result};

use super::{
    columns::{Micros, SaleKey},
    load::{self, AFTER_ORDER, order_from, select_order},
};
use crate::{
    domain::{Event, Order, SaleId, SaleReport, Status},
    ledger::{Page, Range},
};

pub(super) fn sales(
    db: &Connection,
    range: Range,
    now: Timestamp,
) -> Result<Page<(SaleId, SaleReport)>> {
    let mut select = db.prepare_cached(
        "SELECT id FROM stockgate_sales WHERE sale > ? AND +id IS NOT NULL ORDER BY sale",
    )?;
    let (mut entries, mut last) = (Vec::new(), range.after);
    for id in select.query_map([range.after], |row| row.get(0))? {
        if range.is_filled_by(&entries) {
            return Ok(Page { entries, next: Some(last) });
        }
        let id = id?;
        let (key, sale) = load::sale(db, &id)?.expect("it is listed in this snapshot");
        let sale = load::whole(db, key, sale)?;
        last = key.0;
        entries.push((id, sale.report(now)));
    }
    Ok(Page { entries, next: None })
}

pub(super) fn orders(
    db: &Connection,
    key: SaleKey,
    buyer_number: Option<i64>,
    status: Option<Status>,
    range: Range,
) -> Result<Page<Order>> {
    let mut select = db.prepare_cached(match (buyer_number, status) {
        (Some(_), _) => concat!(
            select_order!(
                "o",
                "FROM stockgate_orders o
                 WHERE sale = ?1 AND number = ?2 AND status = coalesce(?3, status) AND ?2 > ?4"
            ),
            " UNION ALL ",
            select_order!(
                "o",
                "FROM stockgate_orders o INDEXED BY stockgate_later_orders
                 WHERE sale = ?1 AND buyer_number = ?2 AND buyer_number <> number
                   AND status = coalesce(?3, status) AND number > ?4 ORDER BY 1"
            )
        ),
        (None, None | Some(Status::Confirmed)) => select_order!(
            "o",
            "FROM stockgate_orders o
             WHERE sale = ?1 AND status = coalesce(?3, status) AND number > ?4 ORDER BY number"
        ),
        (None, Some(_)) => select_order!(
            "o",
            "FROM stockgate_orders o INDEXED BY stockgate_unconfirmed_orders
             WHERE sale = ?1 AND status = ?3 AND status <> 'confirmed' AND number > ?4
             ORDER BY number"
        ),
    })?;
    let rows = select.query_map((key, buyer_number, status, range.after), order_from)?;
    Ok(range.page_of(rows.take(usize::from(range.limit) + 1).collect::<Result<_>>()?, |order| {
        order.number
    }))
}

/// Of `stockgate_orders o`: it has never changed, and so is its own first event.
macro_rules! is_its_own_event {
    () => {
        "NOT EXISTS (SELECT 1 FROM stockgate_events WHERE sale = o.sale AND seq = o.number)"
    };
}
pub(super) use is_its_own_event;

pub(super) fn events(db: &Connection, key: SaleKey, range: Range) -> Result<Vec<Event>> {
    let mut select = db.prepare_cached(concat!(
        select_order!(
            "e",
            ", e.seq FROM stockgate_events e CROSS JOIN stockgate_orders o
             WHERE e.sale = ?1 AND e.seq > ?2 AND e.seq <= ?2 + ?3
               AND o.sale = e.sale AND o.number = e.order_number UNION ALL "
        ),
        select_order!(
            "o",
            ", o.number FROM stockgate_orders o
             WHERE o.sale = ?1 AND o.number > ?2 AND o.number <= ?2 + ?3 AND "
        ),
        is_its_own_event!(),
        " ORDER BY 11"
    ))?;
    let events = select.query_map((key, range.after, range.limit), |row| {
        Ok(Event { seq: row.get(AFTER_ORDER)?, order: Arc::new(order_from(row)?) })
    })?;
    events.collect()
}

/// Hops from one sale's holds to the next's, so that sales with none cost nothing.
pub(super) fn sales_with_due_holds(db: &Connection, now: Timestamp) -> Result<Vec<SaleId>> {
    let mut next_sale = db.prepare_cached(
        "SELECT s.sale, s.id, o.expires_at <= ?
         FROM stockgate_orders o INDEXED BY stockgate_holds CROSS JOIN stockgate_sales s
         WHERE o.status = 'held' AND o.sale >= ? AND s.sale = o.sale AND s.id IS NOT NULL
         ORDER BY o.sale, o.expires_at LIMIT 1",
    )?;
    let (mut due, mut from) = (Vec::new(), 0);
    while let Some(row) = next_sale.query((Micros(now), from))?.next()? {
        let (SaleKey(key), id, is_due): (_, _, bool) = row.try_into()?;
        due.extend(is_due.then_some(id));
        from = key + 1;
    }
    Ok(due)
}
