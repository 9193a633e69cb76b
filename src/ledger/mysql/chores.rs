//! The work that nobody waits for. Any node removes old receipts and the rows of deleted sales.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::time::{sleep, sleep_until};

use super::{Database, fault::Result, link::Link, receipts, transaction::write_alone};

const ROWS_A_STEP: u64 = 1000;
/// Leaves the server to the sales that are live.
const BETWEEN_STEPS: Duration = Duration::from_millis(20);
/// Well within the server's patience with a silent connection.
const ROUND: Duration = Duration::from_secs(1);

/// Each table, and the last column of its primary key.
const TABLES: [(&str, &str); 15] = [
    ("stockgate_webhook_failures", "seq"),
    ("stockgate_webhook_cursors", "sale"),
    ("stockgate_tickets", "number"),
    ("stockgate_unreadable_tickets", "number"),
    ("stockgate_tails", "sale"),
    ("stockgate_heads", "sale"),
    ("stockgate_reasons", "number"),
    ("stockgate_orders", "number"),
    ("stockgate_buyers", "id"),
    ("stockgate_events", "seq"),
    ("stockgate_items", "sku"),
    ("stockgate_cooldowns", "sale"),
    ("stockgate_origins", "sale"),
    ("stockgate_unsold", "sku"),
    ("stockgate_closings", "sale"),
];

pub(super) async fn run(database: Arc<Database>) {
    loop {
        database.rolls.forget_idle();
        database.pool.keep_spares_awake().await;
        let next_round = Instant::now() + ROUND;
        let purge = || database.pool.persist(database.chores.try_until(next_round), purge_step);
        while Instant::now() < next_round && purge().await == Ok(true) {
            sleep(BETWEEN_STEPS).await;
        }
        sleep_until(next_round.into()).await;
    }
}

/// Returns whether there may be more to do.
async fn purge_step(mut link: Link) -> Result<bool> {
    if write_alone(&mut link, receipts::delete_old(ROWS_A_STEP)).await? == ROWS_A_STEP {
        return Ok(true);
    }
    let deleted = "SELECT MIN(sale) FROM stockgate_sales WHERE id IS NULL";
    let Some(key) = link.query(deleted).await?.row()?.optional::<i64>()? else { return Ok(false) };
    for (table, column) in TABLES {
        let delete =
            format!("DELETE FROM {table} WHERE sale = {key} ORDER BY {column} LIMIT {ROWS_A_STEP}");
        if write_alone(&mut link, delete).await? > 0 {
            return Ok(true);
        }
    }
    write_alone(&mut link, format!("DELETE FROM stockgate_sales WHERE sale = {key}")).await?;
    Ok(true)
}
