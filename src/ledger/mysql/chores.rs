//! Removes old receipts and the rows of deleted sales, a few at a time. Any node may.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{Database, fault::Result, link::Link, receipts};

const ROWS_A_STEP: u64 = 1000;
/// Leaves the server to the sales that are live.
const BETWEEN_STEPS: Duration = Duration::from_millis(20);
const BETWEEN_ROUNDS: Duration = Duration::from_secs(2);

/// Each table, and the column after `sale` in its primary key.
const TABLES: [(&str, &str); 4] = [
    ("stockgate_orders", "number"),
    ("stockgate_buyers", "id"),
    ("stockgate_events", "seq"),
    ("stockgate_items", "sku"),
];

pub(super) async fn run(database: Arc<Database>) {
    loop {
        database.rolls.forget_idle();
        let tries = database.chores.try_for(BETWEEN_ROUNDS);
        let was_busy = database.pool.persist(tries, step).await == Ok(true);
        sleep(if was_busy { BETWEEN_STEPS } else { BETWEEN_ROUNDS }).await;
    }
}

/// Returns whether there may be more to do.
async fn step(mut link: Link) -> Result<bool> {
    if link.query(receipts::delete_old(ROWS_A_STEP)).await?.matched == ROWS_A_STEP {
        return Ok(true);
    }
    let deleted = "SELECT MIN(sale) FROM stockgate_sales WHERE id IS NULL";
    let Some(key) = link.query(deleted).await?.row()?.optional::<i64>()? else { return Ok(false) };
    for (table, column) in TABLES {
        let delete =
            format!("DELETE FROM {table} WHERE sale = {key} ORDER BY {column} LIMIT {ROWS_A_STEP}");
        if link.query(delete).await?.matched > 0 {
            return Ok(true);
        }
    }
    link.query(format!("DELETE FROM stockgate_sales WHERE sale = {key}")).await?;
    Ok(true)
}
