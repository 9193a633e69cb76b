//! Removes old receipts and leases, and the rows of deleted sales, a few at a time.

use super::Connection;
use crate::ledger::{
    fault::Result,
    tables::{SALE_TABLES, Sql},
};

const ROWS_PER_STEP: u64 = 1000;

const OLD_ROWS: [&str; 2] = [
    // `receipts_purged_before` relies on this age and this order.
    "stockgate_receipts WHERE issued_at < UTC_TIMESTAMP(6) - INTERVAL 5 MINUTE ORDER BY issued_at",
    "stockgate_leases WHERE expires_at < UTC_TIMESTAMP(6) - INTERVAL 10 SECOND ORDER BY name",
];

impl Connection {
    /// Returns whether there may be more to do.
    pub async fn purge_step(&mut self) -> Result<bool> {
        // Receipts are the evidence for a node's check, so none goes from a server that is unchecked.
        self.add_fence();
        self.flush().await?;
        for rows in OLD_ROWS {
            if self.delete_some(rows).await? == ROWS_PER_STEP {
                return Ok(true);
            }
        }
        let deleted = "SELECT sale FROM stockgate_sales WHERE id IS NULL LIMIT 1";
        let Some(key) = self.all(deleted, &[], |row| row.int()).await?.pop() else {
            return Ok(false);
        };
        let tables = [("stockgate_buyers", "id"), ("stockgate_sales", "sale")];
        for (table, column) in SALE_TABLES.into_iter().chain(tables) {
            if self.delete_some(&format!("{table} WHERE sale = {key} ORDER BY {column}")).await? > 0
            {
                break;
            }
        }
        Ok(true)
    }

    async fn delete_some(&mut self, rows: &str) -> Result<u64> {
        self.write_alone(format!("DELETE FROM {rows} LIMIT {ROWS_PER_STEP}")).await
    }
}
