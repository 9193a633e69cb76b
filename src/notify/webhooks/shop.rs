//! Sends one post to the shop, signed as the Standard Webhooks specification says.

use std::time::{Duration, SystemTime};

use anyhow::Context;
use jiff::Timestamp;
use reqwest::{Client, Response, header::CONTENT_TYPE};
use sha2::{Digest, Sha256};
use standardwebhooks::{
    HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook,
};
use url::Url;

use super::retry_after::retry_after;
use crate::{
    domain::{Event, SaleId},
    plumbing::{cause_of, http_client_for},
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
/// This is less than Apache's 5 s, so that no post uses a connection that the shop is closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_ANSWER_BYTES: usize = 64 * 1024;

pub struct Shop {
    client: Client,
    url: Url,
    signer: Webhook,
    render: fn(&SaleId, &Event) -> String,
}

pub(super) struct PostError {
    pub blame: Blame,
    /// The text leaves out the URL, which may hold a password.
    pub cause: String,
    /// How long the shop has asked us to wait. It is zero if the shop has not asked.
    pub retry_after: Duration,
}

/// What may have caused a post to fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    /// The shop's own code has answered.
    Event,
    /// A timeout, a broken connection, or a status that usually comes from a server in front of the
    /// shop's code. An outage or one bad event can cause these.
    Either,
    /// No connection was made.
    Shop,
}

impl Shop {
    pub fn new(
        url: Url,
        signer: Webhook,
        render: fn(&SaleId, &Event) -> String,
    ) -> anyhow::Result<Self> {
        let client = http_client_for(&url).timeout(ANSWER_TIMEOUT).pool_idle_timeout(IDLE_TIMEOUT);
        Ok(Self { client: client.build().context("cannot set up webhooks")?, url, signer, render })
    }

    pub(super) async fn post(&self, sale: &SaleId, event: &Event) -> Result<(), PostError> {
        let (id, body) = (message_id(sale, event), (self.render)(sale, event));
        let sent_at = Timestamp::now().as_second();
        let signature = self.signer.sign(&id, sent_at, body.as_bytes()).expect("it is UTF-8");
        let request = (self.client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_ID, id)
            .header(HEADER_WEBHOOK_TIMESTAMP, sent_at)
            .header(HEADER_WEBHOOK_SIGNATURE, signature)
            .body(body);
        let mut answer = request.send().await?;
        // A connection can be reused only if the answer was read to its end.
        let mut read = 0;
        while read < MAX_ANSWER_BYTES
            && let Ok(Some(chunk)) = answer.chunk().await
        {
            read += chunk.len();
        }
        if answer.status().is_success() { Ok(()) } else { Err(answer.into()) }
    }
}

/// The id includes the time, since a sale that is created again or restored repeats its numbers.
fn message_id(sale: &SaleId, Event { seq, order }: &Event) -> String {
    let digest = Sha256::digest(format!("{sale} {seq} {}", order.updated_at.as_microsecond()));
    format!("evt_{}", hex::encode(&digest[..16]))
}

impl From<Response> for PostError {
    fn from(answer: Response) -> Self {
        let status = answer.status();
        let blame = match status.as_u16() {
            // Shared hosting answers 508 at an account's limit, and Cloudflare answers 520 to 530.
            410 | 429 | 502..=504 | 508 | 520..=530 => Blame::Either,
            _ => Blame::Event,
        };
        let advice = if status.is_redirection() { ", and redirects are not followed" } else { "" };
        Self {
            blame,
            cause: format!("it answered {}{advice}", status.as_u16()),
            retry_after: retry_after(answer.headers(), SystemTime::now()),
        }
    }
}

impl From<reqwest::Error> for PostError {
    fn from(error: reqwest::Error) -> Self {
        let blame = if error.is_connect() { Blame::Shop } else { Blame::Either };
        Self { blame, cause: cause_of(error), retry_after: Duration::ZERO }
    }
}
