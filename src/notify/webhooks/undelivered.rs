//! What the operator can do about the events that the shop has not accepted. Any node can do it.

use std::ops::RangeInclusive;

use crate::{
    domain::SaleId,
    ledger::{
        Range, Result,
        outbox::{Feed, Outbox, WebhookStatus},
        overview::WebhookCounts,
    },
};

/// The most failures that one transaction changes, so that orders do not wait long behind it.
const FAILURES_PER_STEP: u16 = 4096;

/// Each method that takes a sale returns `None` if there is no such sale.
pub struct Undelivered<'a> {
    pub outbox: &'a dyn Outbox,
    /// Whether this node has a webhook URL.
    pub is_sent_here: bool,
}

impl Undelivered<'_> {
    /// The status has no cursor if the sale's events are sent nowhere.
    pub async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>> {
        let mut status = self.outbox.status(sale, range).await?;
        if let Some(status) = &mut status {
            status.feed.cursor = status.feed.cursor.or(self.is_sent_here.then_some(0));
        }
        Ok(status)
    }

    /// How many events wait in the whole ledger. Sales that no sender has seen count only if this
    /// node sends webhooks.
    pub fn waiting(&self, counts: &WebhookCounts) -> i64 {
        counts.waiting + if self.is_sent_here { counts.unseen } else { 0 }
    }

    /// The event up to which all are delivered. Also `None` if the events are sent nowhere.
    pub async fn delivered_through(&self, sale: &SaleId) -> Result<Option<i64>> {
        let Some(WebhookStatus { feed, failed_seqs, .. }) = self.counts(sale).await? else {
            return Ok(None);
        };
        Ok(feed
            .cursor
            .map(|cursor| failed_seqs.map_or(cursor, |seqs| cursor.min(seqs.start() - 1))))
    }

    /// Makes every failure due now, and returns how many there are.
    pub async fn retry(&self, sale: &SaleId) -> Result<Option<i64>> {
        let Some(status) = self.counts(sale).await? else { return Ok(None) };
        for seqs in status.failed_seqs.into_iter().flat_map(|seqs| steps(&status.feed, seqs)) {
            self.outbox.retry(status.feed.key, seqs).await?;
        }
        Ok(Some(status.retrying + status.given_up))
    }

    pub async fn discard(&self, sale: &SaleId) -> Result<Option<()>> {
        let Some(WebhookStatus { feed, .. }) = self.counts(sale).await? else { return Ok(None) };
        // The cursor moves first, so that the sender cannot add a failure after they are counted.
        self.outbox.discard(feed.key, feed.last_seq..=feed.last_seq).await?;
        let failed = self.counts(sale).await?.and_then(|status| status.failed_seqs);
        let so_far = failed.map(|seqs| *seqs.start()..=feed.last_seq.min(*seqs.end()));
        for seqs in so_far.into_iter().flat_map(|seqs| steps(&feed, seqs)) {
            self.outbox.discard(feed.key, seqs).await?;
        }
        Ok(Some(()))
    }

    /// Discards the undelivered events, and all future events.
    pub async fn mute(&self, sale: &SaleId) -> Result<Option<()>> {
        let Some(WebhookStatus { feed, .. }) = self.counts(sale).await? else { return Ok(None) };
        self.outbox.discard(feed.key, Feed::MUTED..=Feed::MUTED).await?;
        self.discard(sale).await
    }

    async fn counts(&self, sale: &SaleId) -> Result<Option<WebhookStatus>> {
        self.status(sale, Range { after: 0, limit: 0 }).await
    }
}

fn steps(feed: &Feed, seqs: RangeInclusive<i64>) -> impl Iterator<Item = RangeInclusive<i64>> {
    let (first, last) = seqs.into_inner();
    let next = |seq| feed.jumps.advance(seq, FAILURES_PER_STEP.into());
    std::iter::successors(Some(first), move |&start| Some(next(start)))
        .take_while(move |&start| start <= last)
        .map(move |start| start..=last.min(next(start) - 1))
}
