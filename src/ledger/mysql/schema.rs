//! Recognises a ledger among a shop's tables, and brings it up to date.
//!
//! A migration is a file of steps, with an empty line after each step's last `;`. MySQL commits each
//! change of a table by itself, so a migration that is cut off starts again from its first step:
//!
//! - Every step is safe to repeat. An ALTER that has already been applied counts as done.
//! - A step with a LIMIT is repeated until it matches no row.
//! - A step has no time limit, and it waits for as long as the shop's queries lock its table.
//!
//! A lease keeps other nodes waiting meanwhile. It saves work, and safety does not depend on it.

use std::time::Duration;

use tokio::time::sleep;
use uuid::Uuid;

use super::{Connection, Lease, Pool, leases};
use crate::{
    ledger::{
        fault::{Fault, FaultKind, Result},
        tables::Sql,
    },
    plumbing::LogThrottle,
};

/// Each migration takes the tables from the format before it to its own. A released one never changes.
const MIGRATIONS: [(i64, &str); 7] = [
    (1, include_str!("migrations/1.sql")),
    (2, include_str!("migrations/2.sql")),
    (3, include_str!("migrations/3.sql")),
    (4, include_str!("migrations/4.sql")),
    (5, include_str!("migrations/5.sql")),
    (6, include_str!("migrations/6.sql")),
    (7, include_str!("migrations/7.sql")),
];
const LATEST: i64 = MIGRATIONS[MIGRATIONS.len() - 1].0;

/// Made before any other table, so that it marks them all as ours.
const FORMATS: &str = "CREATE TABLE IF NOT EXISTS stockgate_formats (format INT PRIMARY KEY)
    ENGINE = InnoDB";
const ALTERED_TABLES: [&str; 4] =
    ["stockgate_sales", "stockgate_items", "stockgate_orders", "stockgate_events"];
/// Format 6 has emptied these. They stay if the user may not DROP.
const DROP_UNUSED: &str = "DROP TABLE IF EXISTS
    stockgate_cooldowns, stockgate_origins, stockgate_closings, stockgate_unsold, stockgate_reasons";

const COMMAND_DENIED: u16 = 1142;
/// An old column or key is gone, or a new one is there.
const ALREADY_ALTERED: [u16; 4] = [1054, 1060, 1061, 1091];
const BETWEEN_TRIES: Duration = Duration::from_millis(100);

impl Pool {
    /// Needs no right to make or alter tables once they are up to date.
    pub async fn migrate(&self) -> Result<()> {
        let mut db = self.connection().await?;
        if db.format().await? == LATEST {
            return Ok(());
        }
        db.reply_timeout = Duration::MAX;
        db.check_may_alter().await?;
        let lease = Lease { name: "migration".into(), holder: Uuid::new_v4() };
        db.wait_for_migration_lease(&lease).await?;
        let renew = async {
            loop {
                sleep(Lease::RENEW_AFTER).await;
                let _or_next_time =
                    async { self.connection().await?.acquire_lease(&lease).await }.await;
            }
        };
        let migrated = tokio::select! {
            migrated = db.run_migrations() => migrated,
            never = renew => never,
        };
        let _or_it_expires = db.release_lease(lease).await;
        migrated
    }
}

impl Connection {
    async fn run_migrations(&mut self) -> Result<()> {
        let current = self.format().await?;
        for (format, steps) in MIGRATIONS.into_iter().filter(|&(format, _)| format > current) {
            tracing::info!("migrating the tables to format {format}");
            let done = format!(
                "INSERT INTO stockgate_formats VALUES ({format}) ON DUPLICATE KEY UPDATE format = format"
            );
            for step in steps.trim_end().split_terminator(";\n\n").chain([&*done]) {
                let Err(fault) = self.run_step(step).await else { continue };
                // A node that has outlived its lease may find that another one has finished.
                if self.format().await.is_ok_and(|found| found >= format) {
                    break;
                }
                let cause = format!("cannot migrate its tables to format {format}: {fault}");
                return Err(Fault::permanent(cause));
            }
            tracing::info!("migrated the tables to format {format}");
        }
        let _or_they_stay_empty = self.write_alone(DROP_UNUSED.into()).await;
        Ok(())
    }

    /// The database's name is part of the id, so that a copy beside the original is another ledger.
    pub async fn ledger_id(&mut self) -> Result<String> {
        self.one("SELECT CONCAT(token, DATABASE()) FROM stockgate_ledger", &[], |row| row.text())
            .await
    }

    /// 0 until the first migration is whole. Writes nothing.
    async fn format(&mut self) -> Result<i64> {
        let tables: Vec<String> =
            self.all(r"SHOW TABLES LIKE 'stockgate\_%'", &[], |row| row.text()).await?;
        let is_needed = |table: &&String| {
            MIGRATIONS.iter().any(|(_, steps)| steps.contains(&format!(" {table} (")))
        };
        let cause = if tables.iter().any(|table| table == "stockgate_formats") {
            let select = "SELECT COALESCE(MAX(format), 0) FROM stockgate_formats";
            match self.one(select, &[], |row| row.int()).await? {
                found @ ..=LATEST => return Ok(found),
                found => format!(
                    "a newer stockgate wrote it (format {found}, and this one knows {LATEST})"
                ),
            }
        } else if let Some(table) = tables.iter().find(is_needed) {
            format!(
                "it has a table {table} but no stockgate_formats, so it is not a stockgate ledger"
            )
        } else {
            return Ok(0);
        };
        Err(Fault::permanent(cause))
    }

    /// Tries a change that cannot succeed. The server checks the right to make it first.
    async fn check_may_alter(&mut self) -> Result<()> {
        self.check_writable().await?;
        for table in ALTERED_TABLES {
            if let Err(fault) =
                self.write_alone(format!("ALTER TABLE {table} DROP KEY no_such_key")).await
                && fault.code == Some(COMMAND_DENIED)
            {
                return Err(Fault::permanent(format!(
                    "bringing its tables to format {LATEST} needs the rights CREATE and ALTER, and nothing \
                     has been changed; grant them for one start: {fault}"
                )));
            }
        }
        Ok(())
    }

    async fn wait_for_migration_lease(&mut self, lease: &Lease) -> Result<()> {
        self.run_step(FORMATS).await?;
        self.run_step(leases::TABLE).await?;
        let mut throttle = LogThrottle::default();
        loop {
            match self.acquire_lease(lease).await {
                Ok(true) => return Ok(()),
                Err(fault) if !is_passing(&fault) => return Err(fault),
                _ if throttle.allow() => {
                    tracing::info!("waiting for another node to migrate the tables");
                }
                _ => sleep(BETWEEN_TRIES).await,
            }
        }
    }

    async fn run_step(&mut self, step: &str) -> Result<()> {
        let mut throttle = LogThrottle::default();
        loop {
            self.add_writes(step.trim_end_matches(';').split(";\n"));
            match self.flush().await {
                Ok(1..) if step.contains(" LIMIT ") => {}
                Err(Fault { code: Some(code), .. })
                    if step.contains("ALTER TABLE") && ALREADY_ALTERED.contains(&code) =>
                {
                    return Ok(());
                }
                Err(fault) if is_passing(&fault) => {
                    if throttle.allow() {
                        tracing::warn!("the migration waits, and will try again: {fault}");
                    }
                    // The pause lets the queries run that have queued behind the step's lock.
                    sleep(Lease::RENEW_AFTER).await;
                }
                outcome => return outcome.map(drop),
            }
        }
    }
}

/// Whether the same connection can try again.
fn is_passing(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::Temporary | FaultKind::ClusterConflict)
}
