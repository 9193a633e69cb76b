//! Removes the rows of deleted sales, a few at a time.

use rusqlite::{Connection, OptionalExtension, Result};

use super::{columns::SaleKey, names::Names};

const ROWS_A_STEP: usize = 1024;

/// Each table, and the column after `sale` in its primary key.
const TABLES: [(&str, &str); 8] = [
    ("stockgate_webhook_failures", "seq"),
    ("stockgate_tickets", "number"),
    ("stockgate_unreadable_tickets", "number"),
    ("stockgate_orders", "number"),
    ("stockgate_buyers", "number"),
    ("stockgate_events", "seq"),
    ("stockgate_names", "fingerprint"),
    ("stockgate_items", "sku"),
];

/// Returns whether there was anything to do.
pub(super) fn step(db: &mut Connection, names: &mut Names) -> Result<bool> {
    let deleted = "SELECT sale FROM stockgate_sales WHERE id IS NULL LIMIT 1";
    let Some(sale) = db.query_row(deleted, (), |row| row.get::<_, SaleKey>(0)).optional()? else {
        return Ok(false);
    };
    for (table, key) in TABLES {
        if db.execute(&delete_first_rows(table, key), [sale])? > 0 {
            return Ok(true);
        }
    }
    names.forget(sale);
    db.execute("DELETE FROM stockgate_webhook_cursors WHERE sale = ?", [sale])?;
    db.execute("DELETE FROM stockgate_sales WHERE sale = ?", [sale])?;
    Ok(true)
}

/// As a range of the key. With `IN`, SQLite would walk all the sale's rows for each step.
fn delete_first_rows(table: &str, key: &str) -> String {
    format!(
        "DELETE FROM {table} WHERE sale = ?1 AND {key} <= (SELECT max({key}) FROM
             (SELECT {key} FROM {table} WHERE sale = ?1 ORDER BY {key} LIMIT {ROWS_A_STEP}))"
    )
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;
    use crate::ledger::sqlite::schema;

    #[test]
    fn a_step_takes_the_same_work_however_large_the_sale() {
        let work_by_table = |rows: i64| {
            let mut db = Connection::open_in_memory().unwrap();
            schema::migrate(&mut db).unwrap();
            db.execute_batch(&format!(
                "INSERT INTO stockgate_names WITH RECURSIVE n(i) AS
                     (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows}) SELECT 1, i, i FROM n;
                 INSERT INTO stockgate_orders
                     SELECT 1, number, '', '', number, '', 0, '', NULL, 0, NULL, '' FROM stockgate_names;
                 INSERT INTO stockgate_tickets SELECT 1, number, '', 0, '' FROM stockgate_names;
                 INSERT INTO stockgate_unreadable_tickets SELECT * FROM stockgate_tickets;
                 INSERT INTO stockgate_webhook_failures
                     SELECT 1, number, 0, 0, NULL, '' FROM stockgate_names;
                 INSERT INTO stockgate_buyers SELECT 1, number, '', '' FROM stockgate_names;
                 INSERT INTO stockgate_events
                     SELECT 1, number, 0, '', NULL, 0, NULL, '' FROM stockgate_names;
                 INSERT INTO stockgate_items SELECT 1, number, 0, NULL, 0, NULL, 0, 0, NULL FROM stockgate_names;"
            ))
            .unwrap();
            TABLES.map(|(table, key)| {
                let mut delete = db.prepare(&delete_first_rows(table, key)).unwrap();
                assert_eq!(delete.execute([1]), Ok(ROWS_A_STEP));
                delete.get_status(StatementStatus::VmStep)
            })
        };
        assert_eq!(work_by_table(3000), work_by_table(30_000));
    }
}
