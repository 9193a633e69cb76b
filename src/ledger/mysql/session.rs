//! What stockgate asks of a server, and of each connection to it.

use super::{
    fault::{Fault, Result},
    galera,
    link::Link,
    script::Script,
    server::Server,
    transaction::CHECK_WRITABLE,
};

/// The server drops a connection that is silent for this long, which frees a stalled node's locks.
/// MySQL has no such limit for transactions alone, so the pool keeps its spares awake.
const STALL_SECONDS: u32 = 3;
const LOCK_WAIT_SECONDS: u32 = 2;
/// The default of MariaDB. The largest row, an item's name in hexadecimal, takes 12 MiB.
const MIN_PACKET_BYTES: u64 = 16 << 20;

/// Leaves nothing to the server's defaults, which the shop chose for its own code.
///
/// Checked on every new connection, since a restart or a failover can bring another server.
pub(super) async fn prepare(link: &mut Link, allow_unsynced_commits: bool) -> Result<()> {
    let server = Server::behind(link).await?;
    server.check_is_supported()?;
    if server.is_galera() {
        galera::prepare(link).await?;
    }
    let other_timeouts = if server.is_mariadb() {
        // In a transaction, any of these would take the place of wait_timeout.
        "idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0,
         idle_write_transaction_timeout = 0, max_statement_time = 0"
    } else {
        "max_execution_time = 0"
    };

    let mut script = Script::default();
    script.add("SET NAMES utf8mb4");
    // Under REPEATABLE READ, gap locks would let different sales deadlock.
    script.add("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    script.add(format_args!(
        "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1,
             completion_type = 'NO_CHAIN', unique_checks = 1, sql_safe_updates = 0,
             sql_big_selects = 1, sql_select_limit = {},
             innodb_lock_wait_timeout = {LOCK_WAIT_SECONDS}, lock_wait_timeout = {LOCK_WAIT_SECONDS},
             wait_timeout = {STALL_SECONDS}, net_read_timeout = {STALL_SECONDS},
             net_write_timeout = {STALL_SECONDS}, {other_timeouts}",
        i64::MAX
    ));
    let settings = script.add(
        "SELECT @@max_allowed_packet, @@innodb_flush_log_at_trx_commit, @@log_bin, @@sync_binlog",
    );
    let mut settings = link.run(script).await?.row(settings)?;
    if settings.value::<u64>()? < MIN_PACKET_BYTES {
        let least = MIN_PACKET_BYTES >> 20;
        return Err(Fault::Unfit(format!("set its max_allowed_packet to {least}M or more")));
    }
    if allow_unsynced_commits {
        return Ok(());
    }
    check_durability(settings.value()?, settings.value::<u8>()? != 0, settings.value()?)
}

/// It costs no sync, and fails all the same on a read-only server or for a missing privilege.
pub(super) async fn check_writable(mut link: Link) -> Result<()> {
    let no_changes = [
        CHECK_WRITABLE,
        "UPDATE stockgate_sales SET version = version WHERE FALSE",
        "DELETE FROM stockgate_receipts WHERE FALSE",
    ];
    link.run(Script::of(no_changes)).await.map(drop)
}

fn check_durability(flush_log: u8, has_binlog: bool, sync_binlog: u32) -> Result<()> {
    // MariaDB's 3 syncs more often still.
    let (setting, value) = if !matches!(flush_log, 1 | 3) {
        ("innodb_flush_log_at_trx_commit", flush_log.into())
    } else if has_binlog && sync_binlog != 1 {
        // Recovery rolls back what the binary log lacks.
        ("sync_binlog", sync_binlog)
    } else {
        return Ok(());
    };
    Err(Fault::Unfit(format!(
        "its {setting} is {value}, so a crash could lose orders that were told yes; \
         set {setting} = 1, or accept that with --allow-unsynced-commits"
    )))
}
