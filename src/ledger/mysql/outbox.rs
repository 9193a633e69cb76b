//! The outbox on MySQL. A shift is a named lock, and does all its work on that lock's connection.
//! So a sender that has lost the lock, or whose server has changed, can record nothing.

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;
use foldhash::HashMap;

use super::{
    Database, MysqlLedger, events, fault, named_lock::NamedLock, receipts, transaction, webhooks,
};
use crate::{
    domain::{Event, SaleId},
    ledger::{
        LedgerError, Range, Result,
        outbox::{FeedKey, Outbox, PendingWebhooks, Progress, SenderLease, WebhookStatus},
    },
};

#[async_trait]
impl Outbox for MysqlLedger {
    async fn acquire_sender_lease(&self) -> Result<Option<Box<dyn SenderLease + '_>>> {
        let lock = self.read(&self.watch, |_, link| NamedLock::try_acquire(link, "/webhooks"));
        let Some(lock) = lock.await? else { return Ok(None) };
        let mut shift = LockedShift { ledger: self, lock: Some(lock) };
        shift
            .run(|_, mut lock| async move { Ok((receipts::sync(&mut lock.link).await?, lock)) })
            .await?;
        Ok(Some(Box::new(shift)))
    }

    async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>> {
        let sale = sale.clone();
        self.read(&self.lists, move |db, link| async move { db.status(link, &sale, range).await })
            .await
    }

    async fn retry(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.read(&self.lists, move |_, link| webhooks::retry(link, feed, seqs)).await
    }

    async fn discard(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.read(&self.lists, move |_, link| webhooks::discard(link, feed, seqs)).await
    }
}

struct LockedShift<'a> {
    ledger: &'a MysqlLedger,
    /// Gone after a failure.
    lock: Option<NamedLock>,
}

impl LockedShift<'_> {
    async fn run<T, F>(&mut self, work: impl FnOnce(Arc<Database>, NamedLock) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = fault::Result<(T, NamedLock)>> + Send + 'static,
    {
        let lock = self.lock.take().ok_or_else(LedgerError::closed)?;
        let work = self.ledger.thread.run(work(self.ledger.database.clone(), lock));
        let done = work.await.map_err(|_| LedgerError::closed())?;
        // The error goes to the log alone, so it may have the server's words.
        let (value, lock) = done.map_err(|fault| LedgerError::Failed(fault.to_string()))?;
        self.lock = Some(lock);
        Ok(value)
    }
}

#[async_trait]
impl SenderLease for LockedShift<'_> {
    async fn pending(&mut self, most_due: u16) -> Result<PendingWebhooks> {
        self.run(|db, mut lock| async move {
            Ok((webhooks::owed(&mut lock.link, &db.synced, most_due).await?, lock))
        })
        .await
    }

    async fn events(&mut self, feed: FeedKey, range: Range) -> Result<Vec<Event>> {
        self.run(|_, mut lock| async move {
            lock.link.run(transaction::begin_snapshot()).await?;
            let events = events::page(&mut lock.link, feed, range).await?;
            transaction::roll_back(&mut lock.link).await?;
            Ok((events, lock))
        })
        .await
    }

    async fn record(&mut self, news: HashMap<FeedKey, Progress>) -> Result<()> {
        self.run(
            |_, mut lock| async move { Ok((webhooks::record(&mut lock.link, &news).await?, lock)) },
        )
        .await
    }
}
