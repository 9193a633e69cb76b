//! The outbox on SQLite. There is only one node, so that node always has the sender lease.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use foldhash::HashMap;
use jiff::Timestamp;

use super::SqliteLedger;
use crate::{
    domain::{Event, SaleId},
    ledger::{
        Ledger, Range, Result,
        outbox::{Feed, FeedKey, Outbox, PendingWebhooks, Progress, SenderLease, WebhookStatus},
        tables::{events, webhooks},
    },
};

#[async_trait]
impl Outbox for SqliteLedger {
    async fn acquire_sender_lease(&self) -> Result<Option<Box<dyn SenderLease + '_>>> {
        self.check_ready().await?;
        Ok(Some(Box::new(self)))
    }

    async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>> {
        let sale = sale.clone();
        self.lists.read(async move |db| webhooks::status(db, sale, range).await).await
    }

    async fn retry(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.writer.write(async move |db| webhooks::retry(db, feed, &seqs)).await
    }

    async fn discard(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.writer.write(async move |db| webhooks::discard(db, feed, &seqs)).await
    }
}

#[async_trait]
impl SenderLease for &SqliteLedger {
    async fn pending(&mut self, most_due: u16) -> Result<PendingWebhooks> {
        self.polls.read(async move |db| webhooks::pending(db, most_due).await).await
    }

    async fn latest_retry_request(&mut self, after: Timestamp) -> Result<Option<Timestamp>> {
        self.polls.read(async move |db| webhooks::latest_retry_request(db, after).await).await
    }

    async fn events(&mut self, feed: &Feed, range: Range) -> Result<Vec<Event>> {
        let Feed { key, jumps, .. } = feed.clone();
        self.polls.read(async move |db| events::page(db, key, &jumps, range).await).await
    }

    async fn record(&mut self, progress: HashMap<FeedKey, Progress>) -> Result<()> {
        self.writer.write(async move |db| webhooks::record(db, progress).await).await
    }
}
