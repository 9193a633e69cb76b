//! Recognises a ledger, and brings its tables up to date.

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::errors::FileError;

/// "StkG", in the file's header.
const APPLICATION_ID: i64 = 0x5374_6B47;

/// Each migration takes the tables from the format before it to its own. A released one never changes.
const MIGRATIONS: [(i64, &str); 8] = [
    (1, include_str!("migrations/1.sql")),
    (2, include_str!("migrations/2.sql")),
    (3, include_str!("migrations/3.sql")),
    (4, include_str!("migrations/4.sql")),
    (5, include_str!("migrations/5.sql")),
    (6, include_str!("migrations/6.sql")),
    (7, include_str!("migrations/7.sql")),
    (8, include_str!("migrations/8.sql")),
];
const LATEST: i64 = MIGRATIONS[MIGRATIONS.len() - 1].0;

/// The format of the tables, 0 for an empty database. Writes nothing.
pub(super) fn version(db: &Connection) -> Result<i64, FileError> {
    let header = db.query_one(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        (),
        |row| <(i64, i64, i64)>::try_from(row),
    );
    match header {
        Ok((0, 0, 0)) => Ok(0),
        Ok((APPLICATION_ID, found, _)) if found > LATEST => {
            Err(FileError::Newer { found, known: LATEST })
        }
        Ok((APPLICATION_ID, found, _)) => Ok(found),
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            Err(error.into())
        }
        _ => Err(FileError::NotOurs),
    }
}

/// All migrations run in one transaction, so an interruption leaves the old format whole.
pub(super) fn migrate(db: &mut Connection) -> Result<(), FileError> {
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let current = version(&db)?;
    for (format, sql) in MIGRATIONS.into_iter().filter(|&(format, _)| format > current) {
        db.execute_batch(sql)?;
        db.pragma_update(None, "application_id", APPLICATION_ID)?;
        db.pragma_update(None, "user_version", format)?;
    }
    db.commit()?;
    if (1..LATEST).contains(&current) {
        tracing::info!("migrated the tables to format {LATEST}");
    }
    Ok(())
}
