//! Which server to call, and with which key.

use anyhow::{Context, Result, bail, ensure};
use url::{Host, Url};

use super::{
    credentials::{self, ADMIN_KEY},
    database,
};
use crate::{client::Target, ledger::Location, plumbing::web_url};

pub(super) const DEFAULT_URL: &str = "http://127.0.0.1:8080";
pub(super) const DATABASE_HELP: &str =
    "The server's SQLite ledger, beside which it keeps its admin key";

pub(super) fn find(url: &str, database: &database::Flag) -> Result<Target> {
    let url = web_url(url).context("--url must start with http:// or https://")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "--url takes no login; set {ADMIN_KEY}"
    );
    let key = credentials::from_environment(ADMIN_KEY)?
        .map_or_else(|| local_admin_key(&url, database), Ok)?;
    Ok(Target { url, key })
}

/// Reads the admin key that a local server keeps. That key must never be sent to another host.
fn local_admin_key(url: &Url, database: &database::Flag) -> Result<String> {
    let (true, Location::Sqlite(ledger)) = (is_this_machine(url), database.location()?) else {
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

fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
        host => host == Some(Host::Domain("localhost")),
    }
}
