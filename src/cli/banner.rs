//! What `serve` prints once it is ready.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use super::credentials::{ADMIN_KEY, SHOP_KEY, TOKEN_SECRET};
use crate::admission::queue::{self, Kind};

pub(super) struct Banner {
    pub address: SocketAddr,
    pub data: String,
    pub redis: Option<String>,
    pub queue: Option<queue::Settings>,
    /// Where the admin key is, unless it came from the environment.
    pub key_file: Option<PathBuf>,
    pub has_shop_key: bool,
    pub takes_tokens: bool,
    pub webhook_origin: Option<String>,
}

impl Banner {
    pub fn text(self) -> String {
        let Self {
            address,
            data,
            redis,
            queue,
            key_file,
            has_shop_key,
            takes_tokens,
            webhook_origin,
        } = self;
        let (admin_source, admin_in_shell) = match key_file {
            Some(file) => {
                let file = file.display().to_string();
                (format!("in {file}"), format!("$(cat '{}')", file.replace('\'', r"'\''")))
            }
            None => (format!("from {ADMIN_KEY}"), format!("${ADMIN_KEY}")),
        };
        let shop_source = if has_shop_key { "from" } else { "none; to give your shop one, set" };
        let token_source =
            if takes_tokens { "signed with" } else { "none; for the buyer's page, set" };
        // A token orders only in a sale with holds.
        let hold = if takes_tokens { r#", "hold_seconds": 600"# } else { "" };
        let webhooks =
            webhook_origin.map(|to| format!("\n  webhooks   to {to}")).unwrap_or_default();
        let redis = redis.map(|redis| format!("\n  redis      {redis}")).unwrap_or_default();
        let queue = queue.map(|queue::Settings { kind, max_backlog }| {
            let place = if kind == Kind::Sql { "the ledger" } else { "Redis" };
            format!("\n  queue      in {place}, up to {max_backlog} tickets for each sale")
        });
        let queue = queue.unwrap_or_default();
        let mut reachable = address;
        if address.ip().is_unspecified() {
            reachable.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!(
            r#"stockgate {version} is listening on http://{address}
  data       {data}{redis}{queue}{webhooks}
  admin key  {admin_source}
  shop key   {shop_source} {SHOP_KEY}
  tokens     {token_source} {TOKEN_SECRET}
  console    http://{reachable}/console
  API docs   http://{reachable}/docs

Put 100 units on sale:

  curl -X PUT http://{reachable}/v1/sales/first-drop \
    -H "Authorization: Bearer {admin_in_shell}" \
    -d '{{"items": [{{"sku": "runner-42", "stock": 100}}], "limit_per_buyer": 1{hold}}}'

"#,
            version = env!("CARGO_PKG_VERSION"),
        )
    }
}
