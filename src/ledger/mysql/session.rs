//! What stockgate asks of a server, and of each connection to it.

use super::{
    fault::{Fault, Result},
    link::Link,
    script::Script,
};

/// A node that stalls this long in a write is dropped by the server, which frees its locks.
const STALL_SECONDS: u32 = 3;
const LOCK_WAIT_SECONDS: u32 = 2;
/// The default of MariaDB. The largest row, an item's name in hexadecimal, takes 12 MiB.
const MIN_PACKET_BYTES: u64 = 16 << 20;

/// Leaves nothing to the server's defaults, which the shop chose for its own code.
///
/// Checked on every new connection, since a restart or a failover can bring another server.
pub(super) async fn prepare(link: &mut Link, allow_unsynced_commits: bool) -> Result<()> {
    let mut server = link.query("SELECT VERSION()").await?.row()?;
    check_version(&server.value::<String>()?)?;

    let mut script = Script::default();
    script.add("SET NAMES utf8mb4");
    // Under REPEATABLE READ, gap locks would let different sales deadlock.
    script.add("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    script.add(format_args!(
        "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1,
             completion_type = 'NO_CHAIN', unique_checks = 1, sql_safe_updates = 0,
             sql_big_selects = 1, sql_select_limit = {},
             innodb_lock_wait_timeout = {LOCK_WAIT_SECONDS}, lock_wait_timeout = {LOCK_WAIT_SECONDS},
             net_read_timeout = {STALL_SECONDS}, net_write_timeout = {STALL_SECONDS}",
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

fn check_version(version: &str) -> Result<()> {
    let oldest = if version.contains("MariaDB") { [10, 6, 0] } else { [8, 0, 16] };
    let numbers = version.split(['.', '-']).take(3).map_while(|number| number.parse::<u32>().ok());
    if numbers.ge(oldest) {
        return Ok(());
    }
    Err(Fault::Unfit(format!(
        "its version is {version}, and stockgate needs MariaDB 10.6 or MySQL 8.0.16, or later"
    )))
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

/// Begins one view of all the tables, which takes no lock.
pub(super) fn begin_snapshot() -> Script {
    Script::of(["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"])
}

pub(super) async fn end_snapshot(link: &mut Link) -> Result<()> {
    link.query("ROLLBACK").await.map(drop)
}

/// Ends any snapshot first. MySQL would pass its READ ONLY and its isolation level on.
pub(super) fn begin_write() -> Script {
    Script::of(["ROLLBACK", &limit_stalls(), "START TRANSACTION"])
}

/// MySQL has no timeout for idle transactions alone, so whoever takes locks borrows the connection's.
pub(super) fn limit_stalls() -> String {
    format!("SET SESSION wait_timeout = {STALL_SECONDS}")
}

pub(super) async fn commit(link: &mut Link, last_writes: Script) -> Result<()> {
    end(link, last_writes, "COMMIT").await
}

/// Ends a write, or a snapshot that might have led to one.
pub(super) async fn roll_back(link: &mut Link) -> Result<()> {
    end(link, Script::default(), "ROLLBACK").await
}

async fn end(link: &mut Link, mut script: Script, ending: &str) -> Result<()> {
    // The server stops at a statement that fails, but not at one that matches too few rows.
    if script.has_conditions() {
        link.run(std::mem::take(&mut script)).await?;
    }
    script.add("SET SESSION wait_timeout = DEFAULT");
    script.add(ending);
    link.run(script).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_that_are_too_old_are_refused() {
        for (version, is_fit) in [
            ("10.6.0-MariaDB", true),
            ("10.11.19-MariaDB-0+deb12u1-log", true),
            ("11.4.2-MariaDB", true),
            ("10.5.27-MariaDB", false),
            ("8.0.16", true),
            ("8.0.36-28", true),
            ("8.4.0-commercial", true),
            ("9.6.0", true),
            ("8.0.9-rc-log", false),
            ("8.0.15", false),
            ("5.7.44-log", false),
            ("unknown", false),
        ] {
            assert_eq!(check_version(version).is_ok(), is_fit, "{version}");
        }
    }
}
