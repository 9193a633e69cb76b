//! Removes the rows of deleted sales, a few at a time.

use rusqlite::{Connection, OptionalExtension, Result};

use super::id_index::IdIndex;
use crate::ledger::tables::SALE_TABLES;

const ROWS_PER_STEP: usize = 1024;

/// Each table, and the last column of its primary key.
fn tables() -> impl Iterator<Item = (&'static str, &'static str)> {
    SALE_TABLES
        .into_iter()
        .chain([("stockgate_buyers", "number"), ("stockgate_names", "fingerprint")])
}

/// Returns whether there was anything to do.
pub(super) fn step(db: &Connection, ids: &mut IdIndex) -> Result<bool> {
    let deleted = "SELECT sale FROM stockgate_sales WHERE id IS NULL LIMIT 1";
    let Some(sale) = db.query_row(deleted, (), |row| row.get(0)).optional()? else {
        return Ok(false);
    };
    for (table, key) in tables() {
        if db.execute(&delete_first_rows(table, key), [sale])? > 0 {
            return Ok(true);
        }
    }
    ids.forget(sale);
    db.execute("DELETE FROM stockgate_sales WHERE sale = ?", [sale])?;
    Ok(true)
}

/// Deletes a range of the key, since with `IN` SQLite would walk all the sale's rows for each step.
fn delete_first_rows(table: &str, key: &str) -> String {
    format!(
        "DELETE FROM {table} WHERE sale = ?1 AND {key} <= (SELECT max({key}) FROM
             (SELECT {key} FROM {table} WHERE sale = ?1 ORDER BY {key} LIMIT {ROWS_PER_STEP}))"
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
                     SELECT 1, number, '', '', number, '', 0, '', NULL, 0, NULL, '', NULL FROM stockgate_names;
                 INSERT INTO stockgate_tickets SELECT 1, number, '', 0, '' FROM stockgate_names;
                 INSERT INTO stockgate_unreadable_tickets SELECT * FROM stockgate_tickets;
                 INSERT INTO stockgate_webhook_failures
                     SELECT 1, number, 0, 0, NULL, '' FROM stockgate_names;
                 INSERT INTO stockgate_buyers SELECT 1, number, '', '' FROM stockgate_names;
                 INSERT INTO stockgate_events
                     SELECT 1, number, 0, '', NULL, 0, NULL, '', NULL FROM stockgate_names;
                 INSERT INTO stockgate_items SELECT 1, number, 0, NULL, 0, NULL, 0, 0, NULL FROM stockgate_names;"
            ))
            .unwrap();
            let with_many_rows = tables().filter(|&(_, key)| key != "sale");
            let work = with_many_rows.map(|(table, key)| {
                let mut delete = db.prepare(&delete_first_rows(table, key)).unwrap();
                assert_eq!(delete.execute([1]), Ok(ROWS_PER_STEP));
                delete.get_status(StatementStatus::VmStep)
            });
            work.collect::<Vec<_>>()
        };
        assert_eq!(work_by_table(3000), work_by_table(30_000));
    }
}
