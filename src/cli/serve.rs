//! `stockgate serve`

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::{self, Path},
};

use anyhow::{Context, Result, anyhow, ensure};

use super::{
    credentials::{self, ADMIN_KEY, SHOP_KEY},
    node::Node,
    process,
};
use crate::{
    http::{self, Keys},
    ledger::Location,
};

#[derive(clap::Args)]
pub(super) struct Flags {
    /// The address to listen on. Port 0 takes a free one
    #[arg(long, env = "STOCKGATE_LISTEN", value_name = "HOST:PORT")]
    #[arg(default_value = "127.0.0.1:8080", value_parser = resolve)]
    listen: SocketAddr,

    /// The ledger: sqlite://PATH. It is made if it is missing
    // Checked after clap, whose errors would repeat a password in it.
    #[arg(long, env = "STOCKGATE_DATABASE", hide_env_values = true, value_name = "URL")]
    #[arg(default_value = "sqlite://stockgate.db")]
    database: String,
}

fn resolve(address: &str) -> Result<SocketAddr> {
    let found = address.to_socket_addrs().ok().and_then(|mut found| found.next());
    found.context("give a known host and a port, such as 127.0.0.1:8080 or 0.0.0.0:8080")
}

pub(super) async fn run(flags: Flags) -> Result<()> {
    let location =
        Location::parse(&flags.database).map_err(|cause| anyhow!("--database {cause}"))?;
    let admin_key = credentials::from_environment(ADMIN_KEY)?;
    let shop_key = credentials::from_environment(SHOP_KEY)?;
    let max_connections = process::make_room_for_sockets()?;
    let stop_signal = process::stop_signal()?;
    let listener = http::listen(flags.listen)
        .with_context(|| format!("cannot listen on {}; choose another --listen", flags.listen))?;

    let ledger = location.open()?;
    let Location::Sqlite(database) = location;
    let database = path::absolute(database)?;
    let key_file = credentials::admin_key_path(&database);
    let (admin_key, key_file) = match admin_key {
        Some(key) => (key, None),
        None => (credentials::from_file(&key_file)?, Some(key_file.as_path())),
    };
    ensure!(shop_key.as_ref() != Some(&admin_key), "{SHOP_KEY} must differ from the admin key");

    let welcome = welcome(listener.local_addr()?, &database, key_file, shop_key.is_some());
    let keys = Keys::new(&admin_key, shop_key.as_deref());
    let node = Node::start(listener, ledger, keys, max_connections);
    let _selling_needs_no_terminal = io::stdout().write_all(welcome.as_bytes());

    stop_signal.await;
    tracing::info!("stopping");
    node.stop().await
}

fn welcome(address: SocketAddr, database: &Path, key_file: Option<&Path>, shop: bool) -> String {
    let (admin_source, admin_in_shell) = match key_file {
        Some(file) => {
            let file = file.display().to_string();
            (format!("in {file}"), format!("$(cat '{}')", file.replace('\'', r"'\''")))
        }
        None => (format!("from {ADMIN_KEY}"), format!("${ADMIN_KEY}")),
    };
    let shop_source = if shop { "from" } else { "none; to give your shop one, set" };
    let mut reachable = address;
    if address.ip().is_unspecified() {
        reachable.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!(
        r#"stockgate {version} is listening on http://{address}
  data       {database}
  admin key  {admin_source}
  shop key   {shop_source} {SHOP_KEY}

Put 100 units on sale:

  curl -X PUT http://{reachable}/v1/sales/first-drop \
    -H "Authorization: Bearer {admin_in_shell}" \
    -d '{{"items": [{{"sku": "runner-42", "stock": 100}}], "limit_per_buyer": 1}}'

"#,
        version = env!("CARGO_PKG_VERSION"),
        database = database.display(),
    )
}
