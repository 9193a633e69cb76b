//! Which server to call, and with which key.

use anyhow::{Context, Result, bail, ensure};
use url::{Host, Url};

use crate::{
    cli::{
        credentials::{self, ADMIN_KEY},
        database,
    },
    client::Operator,
    ledger::Location,
    plumbing::web_url,
};

pub(super) const HEADING: &str = "For every sale command";

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("database", |flag| {
    flag.global(true).help_heading(HEADING).help("The server's SQLite ledger, beside which it keeps its admin key")
}))]
pub(super) struct Flags {
    /// The server
    // Checked after clap, whose errors would repeat a password in it.
    #[arg(long, env = "STOCKGATE_URL", hide_env_values = true, global = true, help_heading = HEADING)]
    #[arg(default_value = "http://127.0.0.1:8080")]
    url: String,

    #[command(flatten)]
    database: database::Flag,
}

impl Flags {
    pub fn operator(&self) -> Result<Operator> {
        let url = web_url(&self.url).context("--url must start with http:// or https://")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "--url takes no login; set {ADMIN_KEY}"
        );
        let key =
            credentials::from_environment(ADMIN_KEY)?.map_or_else(|| self.kept_key(&url), Ok)?;
        Operator::new(url, key)
    }

    /// It is this machine's, and must not travel to another.
    fn kept_key(&self, url: &Url) -> Result<String> {
        let (true, Location::Sqlite(ledger)) = (is_this_machine(url), self.database.location()?)
        else {
            bail!("set {ADMIN_KEY} to the server's admin key");
        };
        let file = credentials::admin_key_path(&ledger);
        credentials::from_file(&file)?.with_context(|| {
            format!(
                "there is no {}; set {ADMIN_KEY}, or give the server's ledger with --database",
                file.display()
            )
        })
    }
}

fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
        host => host == Some(Host::Domain("localhost")),
    }
}
