//! `stockgate serve`

use std::{
    io::{self, Write},
    net::{SocketAddr, ToSocketAddrs},
    path,
    pin::pin,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};

use super::{
    admission_flags,
    banner::Banner,
    credentials::{self, ADMIN_KEY, SHOP_KEY, TOKEN_SECRET},
    database, logging,
    node::{self, Node},
    process, webhooks,
};
use crate::{
    http::{self, Keys, Origin},
    ledger::{
        Ledger, Location,
        server::{Guard, ServerLedger},
    },
    redis::{Address, Redis},
};

/// Enough for the `watch` gate on a Cluster of seven shards.
const REDIS_SOCKETS: u64 = 64;

#[derive(clap::Args)]
pub(super) struct Flags {
    /// The address to listen on. Port 0 takes a free one
    #[arg(long, env = "STOCKGATE_LISTEN", value_name = "HOST:PORT")]
    #[arg(default_value = "127.0.0.1:8080", value_parser = resolve)]
    listen: SocketAddr,

    #[command(flatten)]
    database: database::Flag,

    /// How this node commits beside others, on MySQL. Nodes may differ [default: pessimistic]
    #[arg(long, env = "STOCKGATE_GUARD", value_parser = guards())]
    guard: Option<Guard>,

    /// Use a MySQL that does not sync every commit. A crash can then lose orders that were told yes
    #[arg(long, env = "STOCKGATE_ALLOW_UNSYNCED_COMMITS", value_parser = BoolishValueParser::new())]
    allow_unsynced_commits: bool,

    /// Let pages of this origin call with buyer tokens. Repeat it, or put commas between
    #[arg(long, env = "STOCKGATE_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    allow_origin: Vec<Origin>,

    #[command(flatten)]
    admission: admission_flags::Flags,

    #[command(flatten)]
    webhooks: webhooks::Flags,

    #[command(flatten)]
    pub logging: logging::Flags,
}

impl Flags {
    fn location(&self) -> Result<Location> {
        let mut location = self.database.location()?;
        let needs_mysql =
            |flag| bail!("{flag} is for MySQL; add --database mysql://…, or leave it out");
        match &mut location {
            Location::Mysql(settings) => {
                settings.guard = self.guard.unwrap_or_default();
                settings.allow_unsynced_commits = self.allow_unsynced_commits;
            }
            Location::Sqlite(_) if self.guard.is_some() => return needs_mysql("--guard"),
            Location::Sqlite(_) if self.allow_unsynced_commits => {
                return needs_mysql("--allow-unsynced-commits");
            }
            Location::Sqlite(_) => {}
        }
        Ok(location)
    }
}

fn guards() -> impl TypedValueParser<Value = Guard> {
    PossibleValuesParser::new(Guard::ALL.map(Guard::as_str)).try_map(|name| name.parse())
}

fn resolve(address: &str) -> Result<SocketAddr> {
    let found = address.to_socket_addrs().ok().and_then(|mut found| found.next());
    found.context("give a known host and a port, such as 127.0.0.1:8080 or 0.0.0.0:8080")
}

pub(super) async fn run(flags: Flags) -> Result<()> {
    let location = flags.location()?;
    let redis = flags.admission.redis_address(flags.guard == Some(Guard::RedisLock))?;
    let redis_use = redis.as_ref().map(|address| flags.admission.describe(address));
    let admin_key = credentials::from_environment(ADMIN_KEY)?;
    let shop_key = credentials::from_environment(SHOP_KEY)?;
    let token_secret = credentials::token_secret()?;
    ensure!(
        flags.allow_origin.is_empty() || token_secret.is_some(),
        "--allow-origin is for buyer tokens; set {TOKEN_SECRET}, or leave it out"
    );
    let (webhooks, webhook_origin) = flags.webhooks.settings()?.unzip();
    let (data, key_file) = match &location {
        Location::Sqlite(file) => {
            let file = path::absolute(file)?;
            let key_file = admin_key.is_none().then(|| credentials::admin_key_path(&file));
            (file.display().to_string(), key_file)
        }
        Location::Mysql(settings) => {
            ensure!(
                admin_key.is_some(),
                "set {ADMIN_KEY} to a long random key, the same on every node"
            );
            (format!("{}, under the {} guard", settings.address, settings.guard.as_str()), None)
        }
    };
    let outbound = u64::from(matches!(location, Location::Mysql(_)))
        * ServerLedger::MAX_CONNECTIONS
        + u64::from(redis.is_some()) * REDIS_SOCKETS
        + webhooks.as_ref().map_or(0, |settings| settings.concurrency as u64);
    let max_connections = process::raise_file_limit(outbound)?;
    let mut stop_signal = pin!(process::stop_signal()?);
    let listener = http::listen(flags.listen)
        .with_context(|| format!("cannot listen on {}; choose another --listen", flags.listen))?;

    let (ledger, redis) = tokio::select! {
        opened = open(location, redis) => opened?,
        () = &mut stop_signal => return Ok(()),
    };
    let admin_key = match &key_file {
        Some(file) => credentials::read_or_create_file(file)?,
        None => admin_key.expect("with no file, it is from the environment"),
    };
    ensure!(shop_key.as_ref() != Some(&admin_key), "{SHOP_KEY} must differ from the admin key");

    let address = listener.local_addr()?;
    let banner = Banner {
        address,
        data,
        redis: redis_use,
        queue: flags.admission.queue(),
        key_file,
        has_shop_key: shop_key.is_some(),
        takes_tokens: token_secret.is_some(),
        webhook_origin,
    };
    let settings = node::Settings {
        admission: flags.admission.settings(redis),
        keys: Keys::new(&admin_key, shop_key.as_deref(), token_secret.as_deref()),
        origins: flags.allow_origin,
        webhooks,
        max_connections,
    };
    let node = Node::start(listener, ledger, settings)?;
    let _selling_needs_no_terminal = io::stdout().write_all(banner.text().as_bytes());

    stop_signal.await;
    tracing::info!("stopping");
    node.stop().await
}

async fn open(
    mut location: Location,
    redis: Option<Address>,
) -> Result<(Arc<dyn Ledger>, Option<Redis>)> {
    let redis = match redis {
        Some(address) => Some(Redis::connect(address).await?),
        None => None,
    };
    if let Location::Mysql(settings) = &mut location {
        settings.redis.clone_from(&redis);
    }
    Ok((location.open().await?, redis))
}
