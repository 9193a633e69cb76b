//! The flag that names the ledger.

use anyhow::{Result, anyhow};

use crate::ledger::Location;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flag {
    /// The ledger: sqlite://PATH for one node, or mysql://USER:PASSWORD@HOST:PORT/DATABASE for any
    /// number. For a cluster, list its hosts as HOST:PORT,HOST:PORT, and the node follows the one
    /// that can be written. For a Unix socket, add ?socket=PATH. Its tables are made if they are missing
    // The URL is checked after clap, whose errors would print a password in it.
    #[arg(long, env = "STOCKGATE_DATABASE", hide_env_values = true, value_name = "URL")]
    #[arg(default_value = "sqlite://stockgate.db")]
    database: String,
}

impl Flag {
    pub fn location(&self) -> Result<Location> {
        Location::parse(&self.database).map_err(|cause| anyhow!("--database {cause}"))
    }
}
