//! The outbox on a server.
//!
//! The sender renews its lease as it works, and in each transaction that records its progress. So a
//! sender that has lost the lease can record nothing. It keeps one connection, and stops at the first
//! fault, since a new connection could lead to a server that lacks the events that it has read.

use std::{ops::RangeInclusive, time::Instant};

use async_trait::async_trait;
use foldhash::HashMap;
use futures_util::FutureExt;
use jiff::Timestamp;

use super::{Queries, Scope, ServerLedger};
use crate::{
    domain::{Event, SaleId},
    ledger::{
        LedgerError, Range, Result,
        fault::{self, Fault, FaultKind},
        mysql::{Connection, Lease},
        outbox::{Feed, FeedKey, Outbox, PendingWebhooks, Progress, SenderLease, WebhookStatus},
        tables::{events, webhooks},
    },
};

#[async_trait]
impl Outbox for ServerLedger {
    async fn acquire_sender_lease(&self) -> Result<Option<Box<dyn SenderLease + '_>>> {
        let (core, lease, renewed_at) =
            (self.core.clone(), self.sender_lease.clone(), Instant::now());
        let acquire = self.thread.run(async move {
            let mut db = core.connection().await?;
            match db.acquire_lease(&lease).await {
                Err(Fault { kind: FaultKind::ClusterConflict, .. }) => Ok(None),
                is_ours => is_ours.map(|is_ours| is_ours.then_some(db)),
            }
        });
        let Some(db) = acquire.await.map_err(|_| LedgerError::closed())?? else { return Ok(None) };
        Ok(Some(Box::new(HeldSenderLease { ledger: self, db: Some(db), renewed_at })))
    }

    async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>> {
        let sale = sale.clone();
        self.list(move |db| webhooks::status(db, sale, range).boxed()).await
    }

    async fn retry(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.write(&self.core.lists, move |db| webhooks::retry(db, feed, &seqs)).await
    }

    async fn discard(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()> {
        self.write(&self.core.lists, move |db| webhooks::discard(db, feed, &seqs)).await
    }
}

struct HeldSenderLease<'a> {
    ledger: &'a ServerLedger,
    /// `None` after a fault.
    db: Option<Connection>,
    renewed_at: Instant,
}

impl HeldSenderLease<'_> {
    /// The error goes only to the log, so it may have the server's words.
    async fn run<T: Send + 'static>(
        &mut self,
        scope: Scope,
        queries: impl Queries<T>,
    ) -> Result<T> {
        let (core, mut db) =
            (self.ledger.core.clone(), self.db.take().ok_or_else(LedgerError::closed)?);
        let work = async move {
            fault::Result::<_>::Ok((core.run_in(scope, &mut db, queries).await?, db))
        };
        match self.ledger.thread.run(work).await.map_err(|_| LedgerError::closed())? {
            Ok((value, db)) => {
                self.db = Some(db);
                Ok(value)
            }
            Err(Fault { kind: FaultKind::RowsChanged, .. }) => {
                Err(LedgerError::Failed("another node has taken over".into()))
            }
            Err(fault) => {
                // Another node may not have this fault.
                self.ledger.release(self.ledger.sender_lease.clone()).await;
                Err(fault.into())
            }
        }
    }

    async fn read<T: Send + 'static>(&mut self, queries: impl Queries<T>) -> Result<T> {
        if self.renewed_at.elapsed() >= Lease::RENEW_AFTER {
            self.record(HashMap::default()).await?;
        }
        self.run(Scope::Snapshot, queries).await
    }
}

#[async_trait]
impl SenderLease for HeldSenderLease<'_> {
    async fn pending(&mut self, most_due: u16) -> Result<PendingWebhooks> {
        self.read(move |db| webhooks::pending(db, most_due).boxed()).await
    }

    async fn latest_retry_request(&mut self, after: Timestamp) -> Result<Option<Timestamp>> {
        self.read(move |db| webhooks::latest_retry_request(db, after).boxed()).await
    }

    async fn events(&mut self, feed: &Feed, range: Range) -> Result<Vec<Event>> {
        let Feed { key, jumps, .. } = feed.clone();
        self.read(move |db| async move { events::page(db, key, &jumps, range).await }.boxed()).await
    }

    async fn record(&mut self, progress: HashMap<FeedKey, Progress>) -> Result<()> {
        let lease = self.ledger.sender_lease.clone();
        self.renewed_at = Instant::now();
        let renew_and_record = self.run(Scope::Write, move |db| {
            db.renew_lease(&lease);
            webhooks::record(db, progress).boxed()
        });
        renew_and_record.await
    }
}
