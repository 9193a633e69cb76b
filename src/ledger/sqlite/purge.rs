//! Removes the rows of deleted sales, a few at a time.

use rusqlite::{Connection, OptionalExtension, Result};

use super::{columns::SaleKey, names::Names};

const ROWS_A_STEP: usize = 2048;

/// Each table, and its primary key after `sale`.
const TABLES: [(&str, &str); 5] = [
    ("stockgate_orders", "number"),
    ("stockgate_buyers", "number"),
    ("stockgate_events", "seq"),
    ("stockgate_names", "fingerprint, number"),
    ("stockgate_items", "sku"),
];

/// Returns whether there was anything to do.
pub(super) fn step(db: &mut Connection, names: &mut Names) -> Result<bool> {
    let deleted = "SELECT sale FROM stockgate_sales WHERE id IS NULL LIMIT 1";
    let Some(sale) = db.query_row(deleted, (), |row| row.get::<_, SaleKey>(0)).optional()? else {
        return Ok(false);
    };
    for (table, key) in TABLES {
        let delete = format!(
            "DELETE FROM {table} WHERE (sale, {key}) IN
                 (SELECT sale, {key} FROM {table} WHERE sale = ? ORDER BY {key} LIMIT {ROWS_A_STEP})"
        );
        if db.execute(&delete, [sale])? > 0 {
            return Ok(true);
        }
    }
    names.forget(sale);
    db.execute("DELETE FROM stockgate_sales WHERE sale = ?", [sale])?;
    Ok(true)
}
