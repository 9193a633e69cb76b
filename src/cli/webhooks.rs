//! The flags of webhooks.

use anyhow::{Context, Result, ensure};
use clap::value_parser;

use super::credentials;
use crate::{
    domain::Status,
    http,
    notify::webhooks::{Settings, Shop},
    plumbing::web_url,
};

const CONCURRENCY: u16 = 16;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Post each event here, signed with STOCKGATE_WEBHOOK_SECRET
    // The URL is checked after clap, whose errors would print a password in it.
    #[arg(long = "webhook-url", env = "STOCKGATE_WEBHOOK_URL", hide_env_values = true)]
    url: Option<String>,

    /// Which events are posted, with commas between: order.held, order.confirmed, order.cancelled,
    /// order.expired, order.rejected [default: all but order.rejected]
    #[arg(long = "webhook-events", env = "STOCKGATE_WEBHOOK_EVENTS", value_name = "TYPES")]
    #[arg(value_delimiter = ',', value_parser = status_of)]
    statuses: Vec<Status>,

    /// How many posts may be under way at once [default: 16]
    #[arg(long = "webhook-concurrency", env = "STOCKGATE_WEBHOOK_CONCURRENCY", value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(1..=256))]
    concurrency: Option<u16>,
}

fn status_of(event_type: &str) -> Result<Status, String> {
    let found = Status::ALL.into_iter().find(|status| status.event_type() == event_type.trim());
    found.ok_or_else(|| format!("choose among {}", Status::ALL.map(Status::event_type).join(", ")))
}

impl Flags {
    /// Returns the settings and the URL's origin. Print only the origin: the rest of the URL may be
    /// secret.
    pub fn settings(&self) -> Result<Option<(Settings, String)>> {
        let Some(url) = &self.url else {
            ensure!(
                self.statuses.is_empty() && self.concurrency.is_none(),
                "--webhook-events and --webhook-concurrency need --webhook-url; add it, or leave them out"
            );
            return Ok(None);
        };
        let url = web_url(url)
            .context("--webhook-url must be a URL that starts with http:// or https://")?;
        let origin = url.origin().ascii_serialization();
        let mut statuses = self.statuses.clone();
        if statuses.is_empty() {
            statuses.extend(Status::ALL.into_iter().filter(|&status| status != Status::Rejected));
        }
        let shop = Shop::new(url, credentials::webhook_signer()?, http::event_json)?;
        let concurrency = self.concurrency.unwrap_or(CONCURRENCY).into();
        Ok(Some((Settings { shop, statuses, concurrency }, origin)))
    }
}
