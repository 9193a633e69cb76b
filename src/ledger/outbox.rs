//! What the ledger remembers of webhooks: a cursor for each sale, and the events that have failed.
//!
//! The events themselves are the outbox, so selling writes nothing for it. An event is pending
//! while it is past the cursor or among the failures.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use foldhash::HashMap;
use jiff::Timestamp;

use super::{Range, Result};
use crate::domain::{Event, SaleId, SeqJumps};

/// Identifies one sale. A later sale of the same name has a different key.
pub type FeedKey = i64;

#[async_trait]
pub trait Outbox: Send + Sync {
    /// `None` while another node has the lease. Fails while the ledger takes no write, since a sender
    /// that can record nothing would post the same events for ever.
    async fn acquire_sender_lease(&self) -> Result<Option<Box<dyn SenderLease + '_>>>;

    /// The status comes with a page of the failures, in order of `seq`.
    async fn status(&self, sale: &SaleId, range: Range) -> Result<Option<WebhookStatus>>;

    /// Makes these failures due now, with their tries forgotten.
    async fn retry(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()>;

    /// Moves the cursor to the end of `seqs` at least, and forgets the failures among them.
    async fn discard(&self, feed: FeedKey, seqs: RangeInclusive<i64>) -> Result<()>;
}

/// One node's right to send. The lease ends at its first error, or after a few seconds without a call.
#[async_trait]
pub trait SenderLease: Send {
    /// Also returns the `most_due` failures that have been due the longest.
    async fn pending(&mut self, most_due: u16) -> Result<PendingWebhooks>;

    /// The time of the latest [`Outbox::retry`] since `after`, if one of its failures is still untried.
    async fn latest_retry_request(&mut self, after: Timestamp) -> Result<Option<Timestamp>>;

    async fn events(&mut self, feed: &Feed, range: Range) -> Result<Vec<Event>>;

    /// Stores all of the progress, or none of it.
    async fn record(&mut self, progress: HashMap<FeedKey, Progress>) -> Result<()>;
}

/// Every event that this names is on disk.
pub struct PendingWebhooks {
    pub now: Timestamp,
    /// The sales that have events past their cursor.
    pub backlogs: Vec<Feed>,
    pub due: Vec<(Feed, Failure, Event)>,
}

#[derive(Debug, Clone)]
pub struct Feed {
    pub key: FeedKey,
    pub sale: SaleId,
    /// `None` until a sender has seen the sale.
    pub cursor: Option<i64>,
    pub last_seq: i64,
    pub jumps: SeqJumps,
}

impl Feed {
    /// The cursor of a sale that sends no webhooks. No `seq` ever gets past it.
    pub const MUTED: i64 = 1 << 53;

    /// The number of events past the cursor.
    pub fn waiting(&self) -> i64 {
        self.cursor.map_or(0, |cursor| self.count_after(cursor))
    }

    pub fn count_after(&self, seq: i64) -> i64 {
        (self.jumps.count_through(self.last_seq) - self.jumps.count_through(seq)).max(0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub seq: i64,
    /// It is 0 only from an [`Outbox::retry`] until the next try.
    pub tries: u32,
    pub since: Timestamp,
    /// `None` once the event is given up.
    pub retry_at: Option<Timestamp>,
    /// Up to [`Failure::MAX_ERROR_CHARS`].
    pub error: String,
}

impl Failure {
    pub const MAX_ERROR_CHARS: usize = 200;
}

/// What a sender has done in one sale. It never undoes a discard that came meanwhile.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// The stored cursor never moves back.
    pub cursor: i64,
    /// The first tries that failed. Only those past the stored cursor are stored.
    pub failed: Vec<Failure>,
    /// Each replaces the stored failure, if that is still there.
    pub failed_again: Vec<Failure>,
    /// The `seq` of each failure that is now delivered.
    pub delivered: Vec<i64>,
}

pub struct WebhookStatus {
    pub feed: Feed,
    pub retrying: i64,
    pub given_up: i64,
    /// From the first failure to the last.
    pub failed_seqs: Option<RangeInclusive<i64>>,
    pub failures: Vec<(Failure, Event)>,
}
