//! Recognises a ledger among a shop's tables, and brings it up to date.

use super::{
    fault::{Fault, Result},
    link::Link,
    named_lock::lock_name,
    rows::Cells,
    transaction::CHECK_WRITABLE,
};

/// Each takes the tables from the format before it to its own. A released one never changes.
const MIGRATIONS: [(u32, &str); 5] = [
    (1, include_str!("migrations/1.sql")),
    (2, include_str!("migrations/2.sql")),
    (3, include_str!("migrations/3.sql")),
    (4, include_str!("migrations/4.sql")),
    (5, include_str!("migrations/5.sql")),
];

/// Made before any other table, so that it marks them all as ours.
const FORMATS: &str = "CREATE TABLE IF NOT EXISTS stockgate_formats (format INT PRIMARY KEY)
    ENGINE = InnoDB";

/// It rewrites no row, since the new value comes last.
const ALLOW_REJECTED: &str = "ALTER TABLE stockgate_orders MODIFY status \
    ENUM('held', 'confirmed', 'cancelled', 'expired', 'rejected') NOT NULL";

/// Needs no right to make tables once they are up to date.
pub(super) async fn migrate(mut link: Link) -> Result<()> {
    if pending(&mut link).await?.next().is_none() {
        return Ok(());
    }
    let migrated = migrate_alone(&mut link).await;
    // The lock goes with the connection.
    link.close();
    migrated
}

/// Apart from the migrations, since a shop with no queue need not grant the right for it.
pub(super) async fn allow_rejected_orders(mut link: Link) -> Result<()> {
    let mut column = link.query("SHOW COLUMNS FROM stockgate_orders LIKE 'status'").await?.row()?;
    let (_name, kind): (String, String) = (column.value()?, column.value()?);
    if kind.contains("'rejected'") {
        return Ok(());
    }
    link.query(ALLOW_REJECTED).await.map(drop).map_err(|fault| {
        let remedy = if fault.may_pass() { "start again" } else { "grant ALTER for one start" };
        Fault::Unfit(format!(
            "a queue needs one change to its tables: {fault}; {remedy}, or run: {ALLOW_REJECTED}"
        ))
    })
}

/// The database's name is part of it, so that a copy beside the original is another ledger.
pub(super) async fn ledger_id(mut link: Link) -> Result<String> {
    link.query("SELECT CONCAT(token, DATABASE()) FROM stockgate_ledger").await?.row()?.value()
}

async fn migrate_alone(link: &mut Link) -> Result<()> {
    let (lock, mut waited) = (lock_name(""), false);
    while link.query(format!("SELECT GET_LOCK({lock}, 1)")).await?.row()?.value::<u8>()? != 1 {
        if !std::mem::replace(&mut waited, true) {
            tracing::info!("waiting for another node to migrate the tables");
        }
    }
    link.query(CHECK_WRITABLE).await?;
    for (format, statements) in pending(link).await? {
        // The lock does not hold across the members of a Galera cluster.
        let done = format!(
            "INSERT INTO stockgate_formats VALUES ({format}) ON DUPLICATE KEY UPDATE format = format"
        );
        for step in [FORMATS, statements.trim_end(), &done] {
            link.query(step).await.map_err(|fault| {
                Fault::Unfit(format!("cannot migrate its tables to format {format}: {fault}"))
            })?;
        }
        tracing::info!("migrated the tables to format {format}");
    }
    Ok(())
}

async fn pending(link: &mut Link) -> Result<impl Iterator<Item = (u32, &'static str)> + use<>> {
    let (current, [.., (known, _)]) = (format(link).await?, MIGRATIONS);
    if current > known {
        return Err(Fault::Unfit(format!(
            "a newer stockgate wrote it (format {current}, and this one knows {known})"
        )));
    }
    Ok(MIGRATIONS.into_iter().filter(move |&(format, _)| format > current))
}

/// 0 until the first migration is whole. Writes nothing.
async fn format(link: &mut Link) -> Result<u32> {
    let tables = link.query(r"SHOW TABLES LIKE 'stockgate\_%'").await?;
    let tables: Vec<String> = tables.read(Cells::value)?;
    if tables.iter().any(|table| table == "stockgate_formats") {
        let mut latest = link.query("SELECT MAX(format) FROM stockgate_formats").await?.row()?;
        return Ok(latest.optional()?.unwrap_or(0));
    }
    let is_needed = |table: &&String| {
        MIGRATIONS.iter().any(|(_, statements)| statements.contains(&format!(" {table} (")))
    };
    match tables.iter().find(is_needed) {
        Some(table) => Err(Fault::Unfit(format!(
            "it has a table {table} but no stockgate_formats, so it is not a stockgate ledger"
        ))),
        None => Ok(0),
    }
}
