//! The task that sends webhooks. Every node runs one, but only the holder of the sender lease
//! sends.
//!
//! In each round, the holder:
//!
//! 1. records its progress in the ledger: each sale's cursor, and the events that failed,
//! 2. reads the new events and the retries that are due into its buffer,
//! 3. posts them concurrently until the round ends.
//!
//! An event is recorded only after its post, so a crash can repeat an event, but cannot lose one.
//! Any error of the ledger ends the lease, and the node then competes for it again.

use std::{io, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    buffer::{Delivery, SendBuffer},
    outage::Outage,
    schedule,
    shop::{PostError, Shop},
};
use crate::{
    domain::Status,
    ledger::{
        Ledger, Range, Result,
        outbox::{Feed, SenderLease},
    },
    metrics::METRICS,
    plumbing::{IoThread, LogThrottle},
};

const ROUND_DURATION: Duration = Duration::from_millis(250);
const LEASE_RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// The most new events that a round reads, for all sales together.
const EVENTS_PER_ROUND: u16 = 1000;
/// The most retries that a round reads. A shop that refuses everything gets 400 retries a second.
const RETRIES_PER_ROUND: u16 = 100;
/// The operator's retry is stamped before its commit, so the sender may see it this much later.
/// Looking no further back keeps the search short.
const RETRY_REQUEST_LAG: Duration = Duration::from_secs(5);
/// How long a stop waits for the posts that are under way. Recording them may take as long again.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Settings {
    pub shop: Shop,
    /// Only the events that give an order one of these are sent.
    pub statuses: Vec<Status>,
    pub concurrency: usize,
}

/// The sender has its own thread, so that a backlog takes no time from the threads that sell.
pub struct Sender {
    _thread: IoThread,
    task: JoinHandle<()>,
    stop: CancellationToken,
}

impl Sender {
    pub fn start(ledger: Arc<dyn Ledger>, settings: Settings) -> io::Result<Self> {
        let (thread, stop) = (IoThread::start("webhooks")?, CancellationToken::new());
        let task = thread.run(run(ledger, Arc::new(settings), stop.clone()));
        Ok(Self { _thread: thread, task, stop })
    }

    pub async fn stop(self) {
        self.stop.cancel();
        let _or_some_are_sent_again = timeout(2 * STOP_TIMEOUT, self.task).await;
    }
}

async fn run(ledger: Arc<dyn Ledger>, settings: Arc<Settings>, stop: CancellationToken) {
    let mut log_throttle = LogThrottle::default();
    while let Some(acquired) =
        stop.run_until_cancelled(ledger.outbox().acquire_sender_lease()).await
    {
        let result = match acquired {
            Ok(Some(lease)) => Session::new(lease, settings.clone()).run_until(&stop).await,
            other => other.map(drop),
        };
        if let Err(error) = result
            && log_throttle.allow()
        {
            tracing::warn!("webhooks wait: {error}");
        }
        stop.run_until_cancelled(sleep(LEASE_RETRY_INTERVAL)).await;
    }
}

/// What the sender knows while it has the lease. All of it is dropped with the lease, since another
/// node may send next.
struct Session<'a> {
    lease: Box<dyn SenderLease + 'a>,
    settings: Arc<Settings>,
    buffer: SendBuffer,
    has_unread: bool,
    last_post_failed: bool,
    posts: JoinSet<(Delivery, Result<(), PostError>)>,
    outage: Outage,
    /// The operator's retries up to this time of the ledger need no probe, or have had one.
    retry_requests_seen: Timestamp,
    /// The ledger's time and this node's time, both taken at the latest read.
    clock: (Timestamp, Instant),
    log_throttle: LogThrottle,
}

impl<'a> Session<'a> {
    fn new(lease: Box<dyn SenderLease + 'a>, settings: Arc<Settings>) -> Self {
        Self {
            lease,
            settings,
            buffer: SendBuffer::default(),
            has_unread: false,
            last_post_failed: false,
            posts: JoinSet::new(),
            outage: Outage::default(),
            retry_requests_seen: Timestamp::default(),
            clock: (Timestamp::default(), Instant::now()),
            log_throttle: LogThrottle::default(),
        }
    }

    async fn run_until(mut self, stop: &CancellationToken) -> Result<()> {
        while !stop.is_cancelled() {
            self.record().await?;
            self.refill().await?;
            self.probe_if_requested().await?;
            stop.run_until_cancelled(self.send_for_a_round()).await;
        }
        let finish = async { while self.settle_next().await.is_some() {} };
        let _or_they_are_sent_again = timeout(STOP_TIMEOUT, finish).await;
        self.record().await
    }

    async fn record(&mut self) -> Result<()> {
        let progress = self.buffer.take_progress();
        if progress.is_empty() { Ok(()) } else { self.lease.record(progress).await }
    }

    async fn refill(&mut self) -> Result<()> {
        // With the earlier time, a retry is never due before the shop has asked for it.
        let asked_at = Instant::now();
        let pending =
            self.lease.pending(if self.outage.is_on() { 1 } else { RETRIES_PER_ROUND }).await?;
        self.clock = (pending.now, asked_at);
        self.buffer.replace_retries(pending.due);
        self.buffer.track(&pending.backlogs);
        self.read(pending.backlogs).await
    }

    /// Cuts the wait for a probe short if the operator has asked for a retry. That request can
    /// arrive at any node, so the sender learns of it from the ledger.
    async fn probe_if_requested(&mut self) -> Result<()> {
        let (now, _) = self.clock;
        if !self.outage.is_on() {
            self.retry_requests_seen = now;
            return Ok(());
        }
        let after = self.retry_requests_seen.max(now - RETRY_REQUEST_LAG);
        if let Some(requested_at) = self.lease.latest_retry_request(after).await? {
            self.retry_requests_seen = requested_at;
            self.outage.probe_now(Instant::now());
        }
        Ok(())
    }

    /// Reads new events. The sales share one page, and a sale is read again once it has sent half
    /// of its share.
    async fn read(&mut self, mut feeds: Vec<Feed>) -> Result<()> {
        feeds.retain(|feed| self.buffer.read_position(feed).0 < feed.last_seq);
        let sales = u16::try_from(feeds.len()).unwrap_or(EVENTS_PER_ROUND).max(1);
        let limit = (EVENTS_PER_ROUND / sales).max(1);
        let mut reads_left = EVENTS_PER_ROUND;
        self.has_unread = false;
        for feed in &feeds {
            let (after, fresh) = self.buffer.read_position(feed);
            if 2 * fresh >= limit.into() || reads_left == 0 {
                self.has_unread = true;
                continue;
            }
            reads_left -= 1;
            let mut events = self.lease.events(feed, Range { after, limit }).await?;
            // Later events may not be on disk yet.
            events.retain(|event| event.seq <= feed.last_seq);
            self.has_unread |= events.len() == usize::from(limit);
            for event in events {
                let is_wanted = self.settings.statuses.contains(&event.order.status);
                self.buffer.add_fresh(feed, event, is_wanted);
            }
        }
        Ok(())
    }

    /// Ends early if the shop has accepted all that was read, and more is waiting. A shop that
    /// fails every post gets only one page a round, so that recording the failures barely slows
    /// selling.
    async fn send_for_a_round(&mut self) {
        let end = Instant::now() + ROUND_DURATION;
        loop {
            self.start_posts();
            let wants_fresh = !self.buffer.has_fresh() && self.has_unread && !self.last_post_failed;
            let wants_retries = !self.buffer.has_retries()
                && self.buffer.delivered_retries() > (RETRIES_PER_ROUND / 2).into();
            if wants_fresh || wants_retries {
                return;
            }
            tokio::select! {
                Some(()) = self.settle_next() => {}
                () = sleep_until(end) => return,
            }
        }
    }

    fn start_posts(&mut self) {
        let concurrency = self.outage.allows(self.settings.concurrency, Instant::now());
        while self.posts.len() < concurrency
            && let Some(delivery) = if self.outage.is_on() {
                self.buffer.next_probe()
            } else {
                self.buffer.next(concurrency)
            }
        {
            let settings = self.settings.clone();
            self.posts.spawn(async move {
                let posted = settings.shop.post(&delivery.sale, &delivery.event).await;
                (delivery, posted)
            });
        }
    }

    /// Waits for one post to end, and notes its result. Returns `None` if no post is under way.
    async fn settle_next(&mut self) -> Option<()> {
        let (delivery, posted) = self.posts.join_next().await?.expect("a post does not panic");
        let (error, seq, (read_at, since)) = (posted.err(), delivery.event.seq, self.clock);
        self.last_post_failed = error.is_some();
        let result = if error.is_some() { "failed" } else { "delivered" };
        METRICS.webhook_posts.with_label_values(&[result]).inc();
        self.outage.note(delivery.failure.is_none(), error.as_ref(), Instant::now());
        let failure = error.map(|error| {
            if !self.outage.is_on() && self.log_throttle.allow() {
                tracing::warn!(
                    sale = delivery.sale.as_str(),
                    seq,
                    "a webhook failed: {}",
                    error.cause
                );
            }
            schedule::after_failure(
                seq,
                delivery.failure.as_ref(),
                &error,
                read_at + since.elapsed(),
            )
        });
        self.buffer.settle(&delivery, failure);
        Some(())
    }
}
