//! Adds up the newest sales, and all undelivered webhooks.

use jiff::Timestamp;
use rusqlite::{Connection, Result};

use super::{columns::Micros, load};
use crate::{
    domain::Levels,
    ledger::overview::{Overview, WebhookCounts},
};

pub(super) fn read(db: &Connection, now: Timestamp) -> Result<Overview> {
    let mut newest = db.prepare_cached(
        "SELECT id FROM stockgate_sales
         WHERE +id IS NOT NULL AND closed_at IS NULL AND (ends_at IS NULL OR ends_at > ?)
         ORDER BY sale DESC",
    )?;
    let mut totals = db.prepare_cached(
        "SELECT sum(stock - held - sold), sum(held), sum(sold) FROM stockgate_items WHERE sale = ?",
    )?;
    let mut sales = Vec::new();
    for id in newest.query_map([Micros(now)], |row| row.get(0))?.take(Overview::MAX_SALES) {
        let id = id?;
        let (key, sale) = load::sale(db, &id)?.expect("it is listed in this snapshot");
        let (available, held, sold) = totals.query_one([key], |row| row.try_into())?;
        sales.push((id, sale.state(now), Levels { available, held, sold }));
    }
    let (waiting, unseen, retrying, given_up) =
        db.query_one(WebhookCounts::SELECT, (), |row| row.try_into())?;
    Ok(Overview { sales, webhooks: WebhookCounts { waiting, unseen, retrying, given_up } })
}
