//! The outbox on SQLite. With one node, it is always that node's shift.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use foldhash::HashMap;

use super::{SqliteLedger, columns::SaleKey, now, pages, webhooks};
use crate::{
    domain::{Event, SaleId},
    ledger::{
        Ledger, Range, Result,
        outbox::{FeedKey, Outbox, PendingWebhooks, Progress, SenderLease, WebhookStatus},
    },
};

#[async_trait]
impl Outbox for SqliteLedger {
    async fn acquire_sender_lease(&self) -> Result<Option<Box<dyn SenderLease + '_>>> {
        self.check_ready().await?;
        Ok(Some(Box::new(OnlyShift(self))))
    }

    async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>> {
        self.readers.read_sale(sale, move |db, key, _| webhooks::standing(db, key.0, range)).await
    }

    async fn retry(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.writer.write(move |db| webhooks::retry(db, feed, &seqs, now())).await
    }

    async fn discard(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.writer.write(move |db| webhooks::discard(db, feed, &seqs)).await
    }
}

struct OnlyShift<'a>(&'a SqliteLedger);

#[async_trait]
impl SenderLease for OnlyShift<'_> {
    async fn pending(&mut self, most_due: u16) -> Result<PendingWebhooks> {
        self.0.watcher.read(move |db| webhooks::owed(db, most_due, now())).await
    }

    async fn events(&mut self, feed: FeedKey, range: Range) -> Result<Vec<Event>> {
        self.0.watcher.read(move |db| pages::events(db, SaleKey(feed), range)).await
    }

    async fn record(&mut self, news: HashMap<FeedKey, Progress>) -> Result<()> {
        self.0
            .writer
            .write(move |db| {
                news.iter().try_for_each(|(&key, progress)| webhooks::record(db, key, progress))
            })
            .await
    }
}
