//! Asking a host whether it can be written.

use foldhash::HashMap;
use mysql_async::{Conn, Result, prelude::Queryable};

/// Aurora's readers set only `innodb_read_only`.
const VARIABLES: &str =
    "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only', 'wsrep_on')";
const GALERA_STATUS: &str = "SHOW GLOBAL STATUS
    WHERE Variable_name IN ('wsrep_ready', 'wsrep_cluster_status', 'wsrep_cluster_state_uuid')";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum HostState {
    Writable {
        /// The id of the host's Galera cluster.
        cluster: Option<String>,
    },
    ReadOnly,
    /// Holds the cause.
    Unusable(String),
}

impl HostState {
    pub async fn behind(conn: &mut Conn) -> Result<Self> {
        let variables = show(conn, VARIABLES).await?;
        let is_on = |name| variables.get(name).is_some_and(|value| value != "OFF");
        if is_on("read_only") || is_on("innodb_read_only") {
            return Ok(Self::ReadOnly);
        }
        if !is_on("wsrep_on") {
            return Ok(Self::Writable { cluster: None });
        }
        let mut status = show(conn, GALERA_STATUS).await?;
        let has = |name, wanted| status.get(name).is_some_and(|value| value == wanted);
        Ok(if !has("wsrep_cluster_status", "Primary") {
            Self::Unusable("it is not in its Galera cluster's primary component".into())
        } else if !has("wsrep_ready", "ON") {
            Self::Unusable("it is a Galera member that is not ready".into())
        } else {
            Self::Writable { cluster: status.remove("wsrep_cluster_state_uuid") }
        })
    }

    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Writable { .. })
    }

    /// Whether both hosts take writes, and neither would see the other's.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let is_one_cluster = self == other && matches!(self, Self::Writable { cluster: Some(_) });
        self.is_writable() && other.is_writable() && !is_one_cluster
    }
}

async fn show(conn: &mut Conn, statement: &str) -> Result<HashMap<String, String>> {
    let rows: Vec<mysql_async::Row> = conn.query(statement).await?;
    // `get_opt`, because the driver's other conversions panic.
    let pair = |row: &mysql_async::Row| Some((row.get_opt(0)?.ok()?, row.get_opt(1)?.ok()?));
    Ok(rows.iter().filter_map(pair).collect())
}
