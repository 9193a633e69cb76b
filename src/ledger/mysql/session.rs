//! What stockgate asks of a server, and of each connection to it.

use super::{Connection, product::Product};
use crate::ledger::{
    fault::{Fault, Result},
    tables::{Row, Sql},
};

/// The server drops a connection that is silent for this long, which frees a stalled node's locks.
/// MySQL has no such limit for transactions alone, so the pool pings its idle connections.
const STALL_SECONDS: u32 = 3;
const LOCK_WAIT_SECONDS: u32 = 2;
/// The default of MariaDB. The largest row, an item's name in hexadecimal, takes 12 MiB.
const MIN_PACKET_BYTES: i64 = 16 << 20;

impl Connection {
    /// Leaves nothing to the server's defaults, which the shop chose for its own code.
    ///
    /// Every new connection checks the server, since a restart or a failover can bring another one.
    pub(super) async fn prepare_session(&mut self, allow_unsynced_commits: bool) -> Result<()> {
        let product = Product::behind(self).await?;
        product.check_is_supported()?;
        self.is_galera = product.is_galera();
        if self.is_galera {
            // Every kind of statement first waits until this member has applied the others' commits.
            self.script.add("SET SESSION wsrep_sync_wait = 15");
        }
        if product.answers_early_after_failover() {
            self.script
                .add("SET SESSION group_replication_consistency = 'BEFORE_ON_PRIMARY_FAILOVER'");
        }
        let other_timeouts = if product.is_mariadb() {
            // In a transaction, any of these would take the place of wait_timeout.
            "idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0,
             idle_write_transaction_timeout = 0, max_statement_time = 0"
        } else {
            "max_execution_time = 0"
        };
        self.script.add("SET NAMES utf8mb4");
        // Under REPEATABLE READ, gap locks would let different sales deadlock.
        self.script.add("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
        self.script.add(format!(
            "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1,
                 time_zone = '+00:00',
                 completion_type = 'NO_CHAIN', unique_checks = 1, sql_safe_updates = 0,
                 sql_big_selects = 1,
                 innodb_lock_wait_timeout = {LOCK_WAIT_SECONDS}, lock_wait_timeout = {LOCK_WAIT_SECONDS},
                 wait_timeout = {STALL_SECONDS}, net_read_timeout = {STALL_SECONDS},
                 net_write_timeout = {STALL_SECONDS}, {other_timeouts}"
        ));

        let select = "SELECT @@max_allowed_packet, @@innodb_flush_log_at_trx_commit, @@log_bin, @@sync_binlog";
        let read = |row: &mut Row<'_>| Ok([row.int()?, row.int()?, row.int()?, row.int()?]);
        let [max_packet, flush_log, log_bin, sync_binlog] = self.one(select, &[], read).await?;
        if max_packet < MIN_PACKET_BYTES {
            let least = MIN_PACKET_BYTES >> 20;
            return Err(Fault::permanent(format!(
                "set its max_allowed_packet to {least}M or more"
            )));
        }
        if allow_unsynced_commits {
            Ok(())
        } else {
            check_durability(flush_log, log_bin != 0, sync_binlog)
        }
    }

    /// Fails on a read-only server or for a missing privilege, and costs no sync.
    pub async fn check_ready(&mut self) -> Result<()> {
        self.add_fence();
        self.add_writes([
            "UPDATE stockgate_sales SET row_version = row_version WHERE FALSE",
            "DELETE FROM stockgate_receipts WHERE FALSE",
        ]);
        self.flush().await.map(drop)
    }
}

fn check_durability(flush_log: i64, has_binlog: bool, sync_binlog: i64) -> Result<()> {
    // MariaDB's 3 syncs more often still.
    let (setting, value) = if !matches!(flush_log, 1 | 3) {
        ("innodb_flush_log_at_trx_commit", flush_log)
    } else if has_binlog && sync_binlog != 1 {
        // Recovery rolls back what the binary log lacks.
        ("sync_binlog", sync_binlog)
    } else {
        return Ok(());
    };
    Err(Fault::permanent(format!(
        "its {setting} is {value}, so a crash could lose orders that were told yes; \
         set {setting} = 1, or accept that with --allow-unsynced-commits"
    )))
}
