//! What the operator can do about the events that the shop has not taken. Any node will do.

use std::ops::RangeInclusive;

use crate::{
    domain::SaleId,
    ledger::{
        Range, Result,
        outbox::{Feed, Outbox, WebhookStatus},
        overview::WebhookCounts,
    },
};

/// The failures that one transaction changes at most, so that orders do not wait behind it.
const STEP: u16 = 4096;

/// Each call gives `None` if there is no such sale.
pub struct Undelivered<'a> {
    pub outbox: &'a dyn Outbox,
    /// Whether this node has a webhook URL.
    pub is_sent_here: bool,
}

impl Undelivered<'_> {
    /// Its cursor is `None` if the sale's events are sent nowhere.
    pub async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>> {
        let mut standing = self.outbox.status(sale, range).await?;
        if let Some(standing) = &mut standing {
            standing.feed.cursor = standing.feed.cursor.or(self.is_sent_here.then_some(0));
        }
        Ok(standing)
    }

    /// The same for the whole ledger.
    pub fn waiting(&self, counts: &WebhookCounts) -> i64 {
        counts.waiting + if self.is_sent_here { counts.unseen } else { 0 }
    }

    /// Also `None` if its events are sent nowhere.
    pub async fn delivered_through(&self, sale: &SaleId) -> Result<Option<i64>> {
        let Some(WebhookStatus { feed, failed_seqs, .. }) = self.counts(sale).await? else {
            return Ok(None);
        };
        Ok(feed
            .cursor
            .map(|cursor| failed_seqs.map_or(cursor, |seqs| cursor.min(seqs.start() - 1))))
    }

    /// Gives the number of failures that are now due.
    pub async fn retry(&self, sale: &SaleId) -> Result<Option<i64>> {
        let Some(standing) = self.counts(sale).await? else { return Ok(None) };
        for seqs in standing.failed_seqs.into_iter().flat_map(steps) {
            self.outbox.retry(standing.feed.key, seqs).await?;
        }
        Ok(Some(standing.retrying + standing.given_up))
    }

    pub async fn discard(&self, sale: &SaleId) -> Result<Option<()>> {
        let Some(WebhookStatus { feed, .. }) = self.counts(sale).await? else { return Ok(None) };
        // The cursor goes first, so that the sender can add no failure after they are counted.
        self.outbox.discard(feed.key, feed.last_seq..=feed.last_seq).await?;
        let failed = self.counts(sale).await?.and_then(|standing| standing.failed_seqs);
        let so_far = failed.map(|seqs| *seqs.start()..=feed.last_seq.min(*seqs.end()));
        for seqs in so_far.into_iter().flat_map(steps) {
            self.outbox.discard(feed.key, seqs).await?;
        }
        Ok(Some(()))
    }

    /// Discards what is undelivered, and all that is to come.
    pub async fn mute(&self, sale: &SaleId) -> Result<Option<()>> {
        let Some(WebhookStatus { feed, .. }) = self.counts(sale).await? else { return Ok(None) };
        self.outbox.discard(feed.key, Feed::MUTED..=Feed::MUTED).await?;
        self.discard(sale).await
    }

    async fn counts(&self, sale: &SaleId) -> Result<Option<WebhookStatus>> {
        self.status(sale, Range { after: 0, limit: 0 }).await
    }
}

fn steps(seqs: RangeInclusive<i64>) -> impl Iterator<Item = RangeInclusive<i64>> {
    let last = *seqs.end();
    seqs.step_by(STEP.into()).map(move |start| start..=last.min(start + i64::from(STEP) - 1))
}
