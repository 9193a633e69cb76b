//! Tells one server, one run of it, and one copy of the tables from another. `stockgate_servers` has
//! those on which the ledger was last checked.

use jiff::Timestamp;

use super::Connection;
use crate::ledger::{
    fault::Result,
    tables::{Row, Sql, Value},
};

/// The high bits of `UUID_SHORT()` are the second at which the server started. They also rise after
/// 16 million calls, which costs one needless check. The database is part of a run, since a copy beside
/// the original can have tables of the same second.
pub(super) const SERVER_RUN: &str =
    "CONCAT_WS('-', @@server_id, UUID_SHORT() >> 24, CRC32(DATABASE()))";

/// No migration alters this table, so only a new copy of it has a new time.
const TABLES_MADE_AT: &str = "(SELECT create_time FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_name = 'stockgate_formats')";

/// One run of a server, with the tables that it has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerRun {
    pub run: String,
    /// To the second. A crash keeps it, a loaded dump changes it, and replicas may differ in it.
    pub tables_made_at: Timestamp,
}

/// Where the ledger lives. A replica, or another database of the same server, is another home.
pub struct Home {
    pub name: String,
    /// Every member of a Galera cluster or a replication group has every commit, so they share a home.
    pub is_cluster: bool,
}

pub struct CheckedServer {
    pub server: ServerRun,
    pub home: String,
    pub checked_at: Timestamp,
}

fn server_run(row: &mut Row<'_>) -> Result<ServerRun> {
    Ok(ServerRun { run: row.text()?, tables_made_at: row.optional_time()?.unwrap_or_default() })
}

impl Connection {
    pub(super) async fn server_run(&mut self) -> Result<(ServerRun, Timestamp)> {
        let select = format!("SELECT {SERVER_RUN}, {TABLES_MADE_AT}, UTC_TIMESTAMP(6)");
        self.one(&select, &[], |row| Ok((server_run(row)?, row.time()?))).await
    }

    pub async fn home(&mut self) -> Result<Home> {
        let mut cluster = self.values_of("VARIABLES", "'group_replication_group_name'").await?;
        if self.is_galera {
            cluster = self.values_of("STATUS", "'wsrep_cluster_state_uuid'").await?;
        }
        let is_cluster = !cluster.is_empty();
        let place = if is_cluster {
            cluster
        } else {
            self.values_of("VARIABLES", "'server_id', 'server_uuid'").await?
        };
        let database: String = self.one("SELECT DATABASE()", &[], |row| row.text()).await?;
        Ok(Home { name: format!("{place}/{database}"), is_cluster })
    }

    /// Joins the values of those of `names` that the server has.
    async fn values_of(&mut self, kind: &str, names: &str) -> Result<String> {
        let show = format!("SHOW GLOBAL {kind} WHERE Variable_name IN ({names})");
        let value = |row: &mut Row<'_>| {
            row.column();
            Ok(row.optional_str()?.unwrap_or_default().to_owned())
        };
        Ok(self.all(&show, &[], value).await?.join(" "))
    }

    pub(super) async fn checked_servers(&mut self) -> Result<Vec<CheckedServer>> {
        let select = "SELECT run, tables_made_at, home, checked_at FROM stockgate_servers";
        let read = |row: &mut Row<'_>| {
            Ok(CheckedServer {
                server: server_run(row)?,
                home: row.text()?,
                checked_at: row.time()?,
            })
        };
        self.all(select, &[], read).await
    }

    /// Records that the ledger is whole on this server. Only the members of its cluster stay beside it.
    pub fn add_checked_server(&mut self, server: &ServerRun, home: &Home) -> Result<()> {
        let (run, name) = (Value::from(&*server.run), Value::from(&*home.name));
        let delete = "DELETE FROM stockgate_servers
            WHERE NOT ? OR run = ? OR home <> ? OR checked_at < UTC_TIMESTAMP(6) - INTERVAL 30 DAY";
        self.execute(delete, &[i64::from(home.is_cluster).into(), run.clone(), name.clone()])?;
        let row = [run, name, server.tables_made_at.into(), Value::Now];
        self.execute("INSERT INTO stockgate_servers VALUES (?, ?, ?, ?)", &row)
    }
}
