//! Copies a ledger from one snapshot, beside a server that goes on selling, and takes such a copy into use.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::Connection;

use super::{errors::FileError, file, schema, sql::run_now};
use crate::ledger::tables::rewind::{report_stopped, rewind_all};

/// `copy` appears only once it is whole, checked and on disk, and never replaces a file.
/// Returns how many sales and orders it has.
pub fn back_up(ledger: &Path, copy: &Path) -> Result<(i64, i64)> {
    let (from, copy) = (ledger.display(), std::path::absolute(copy)?);
    ensure!(ledger.try_exists()?, "there is no ledger at {from}; give its path with --database");
    ensure!(!copy.try_exists()?, "{} exists; give the backup a new name", copy.display());
    let db = open(ledger).with_context(|| format!("cannot use {from}"))?;
    write(&db, &copy).with_context(|| format!("cannot write {}", copy.display()))
}

fn open(ledger: &Path) -> Result<Connection, FileError> {
    let ledger = ledger.canonicalize()?;
    file::check_log_is_not_alone(&ledger)?;
    file::check_log_is_its_own(&ledger)?;
    let db = file::connect(&ledger)?;
    if schema::version(&db)? == 0 { Err(FileError::NotOurs) } else { Ok(db) }
}

fn write(db: &Connection, copy: &Path) -> Result<(i64, i64)> {
    let folder = copy.parent().context("it has no folder")?;
    // The file is not hidden, since a backup that is killed leaves it behind.
    let draft = tempfile::Builder::new().prefix("unfinished-backup-").tempfile_in(folder)?;
    db.execute("VACUUM INTO ?", [draft.path().to_str().context("its path is not UTF-8")?])?;

    let written = file::connect(draft.path())?;
    let verdict: String = written.query_row("PRAGMA quick_check", (), |row| row.get(0))?;
    ensure!(verdict == "ok", "the copy is damaged: {verdict}");
    let counts = written.query_one(
        "SELECT count(*), coalesce(sum((SELECT count(*) FROM stockgate_orders o WHERE o.sale = s.sale)), 0)
         FROM stockgate_sales s WHERE id IS NOT NULL",
        (),
        |row| row.try_into(),
    )?;
    drop(written);

    draft.as_file().sync_all()?;
    draft.persist_noclobber(copy)?;
    File::open(folder)?.sync_all()?;
    Ok(counts)
}

/// Any sale may have had orders since the copy was made.
pub(super) fn rewind_every_sale(copy: &mut Connection) -> Result<(), FileError> {
    let transaction = copy.transaction()?;
    let stopped = run_now(rewind_all(&mut &*transaction, Timestamp::MAX))?;
    transaction.commit()?;
    for (sale, _) in &stopped {
        report_stopped(sale, "the ledger is a backup");
    }
    Ok(())
}
