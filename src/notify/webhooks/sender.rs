//! The task that sends. Every node has one, and one at a time has the shift.

use std::{io, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    outage::Outage,
    schedule,
    shop::{Miss, Shop},
    tray::{Parcel, Tray},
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

const ROUND: Duration = Duration::from_millis(250);
const BETWEEN_BIDS: Duration = Duration::from_millis(500);
/// The events that a round reads, of all sales together.
const PAGE: u16 = 1000;
/// The retries that a round reads. So a shop that refuses everything gets 400 of them a second.
const MOST_DUE: u16 = 100;
/// For the posts that are under way at a stop, and as long again to record them.
const GRACE: Duration = Duration::from_secs(2);

pub struct Settings {
    pub shop: Shop,
    /// Only the events that give an order one of these are sent.
    pub statuses: Vec<Status>,
    pub concurrency: usize,
}

/// It has a thread of its own, so that a backlog takes no time from the thread that sells.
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
        let _or_some_are_sent_again = timeout(2 * GRACE, self.task).await;
    }
}

async fn run(ledger: Arc<dyn Ledger>, settings: Arc<Settings>, stop: CancellationToken) {
    let mut complaints = LogThrottle::default();
    while let Some(bid) = stop.run_until_cancelled(ledger.outbox().acquire_sender_lease()).await {
        let worked = match bid {
            Ok(Some(shift)) => Work::new(shift, settings.clone()).until(&stop).await,
            other => other.map(drop),
        };
        if let Err(error) = worked
            && complaints.allow()
        {
            tracing::warn!("webhooks wait: {error}");
        }
        stop.run_until_cancelled(sleep(BETWEEN_BIDS)).await;
    }
}

/// All that it knows goes with the shift, since another node may have the next.
struct Work<'a> {
    shift: Box<dyn SenderLease + 'a>,
    settings: Arc<Settings>,
    tray: Tray,
    has_unread: bool,
    last_post_failed: bool,
    posts: JoinSet<(Parcel, Result<(), Miss>)>,
    outage: Outage,
    /// The ledger's time at the latest look, and this node's.
    clock: (Timestamp, Instant),
    complaints: LogThrottle,
}

impl<'a> Work<'a> {
    fn new(shift: Box<dyn SenderLease + 'a>, settings: Arc<Settings>) -> Self {
        Self {
            shift,
            settings,
            tray: Tray::default(),
            has_unread: false,
            last_post_failed: false,
            posts: JoinSet::new(),
            outage: Outage::default(),
            clock: (Timestamp::default(), Instant::now()),
            complaints: LogThrottle::default(),
        }
    }

    async fn until(mut self, stop: &CancellationToken) -> Result<()> {
        while !stop.is_cancelled() {
            self.record().await?;
            self.refill().await?;
            stop.run_until_cancelled(self.send_for_a_round()).await;
        }
        let finish = async { while self.settle_next().await.is_some() {} };
        let _or_they_are_sent_again = timeout(GRACE, finish).await;
        self.record().await
    }

    async fn record(&mut self) -> Result<()> {
        let news = self.tray.take_news();
        if news.is_empty() { Ok(()) } else { self.shift.record(news).await }
    }

    async fn refill(&mut self) -> Result<()> {
        let owed = self.shift.pending(if self.outage.is_on() { 1 } else { MOST_DUE }).await?;
        self.clock = (owed.now, Instant::now());
        self.tray.replace_retries(owed.due);
        self.tray.follow(&owed.backlogs);
        self.read(owed.backlogs).await
    }

    /// The sales share a page. Each is read again once it has used half of its share.
    async fn read(&mut self, mut feeds: Vec<Feed>) -> Result<()> {
        feeds.retain(|feed| self.tray.reading_of(feed).0 < feed.last_seq);
        let limit = (PAGE / u16::try_from(feeds.len()).unwrap_or(PAGE).max(1)).max(1);
        let mut reads_left = PAGE;
        self.has_unread = false;
        for feed in &feeds {
            let (after, fresh) = self.tray.reading_of(feed);
            if 2 * fresh >= limit.into() || reads_left == 0 {
                self.has_unread = true;
                continue;
            }
            reads_left -= 1;
            let mut events = self.shift.events(feed.key, Range { after, limit }).await?;
            // Later ones may not be on disk yet.
            events.retain(|event| event.seq <= feed.last_seq);
            self.has_unread |= events.len() == usize::from(limit);
            for event in events {
                let is_wanted = self.settings.statuses.contains(&event.order.status);
                self.tray.add_fresh(feed, event, is_wanted);
            }
        }
        Ok(())
    }

    /// Ends early if the shop has taken all that was read, and more is waiting. One that fails
    /// everything gets a page a round, so that recording its failures costs the selling little.
    async fn send_for_a_round(&mut self) {
        let end = Instant::now() + ROUND;
        loop {
            self.start_posts();
            let wants_fresh = !self.tray.has_fresh() && self.has_unread && !self.last_post_failed;
            let wants_retries =
                !self.tray.has_retries() && self.tray.delivered() > (MOST_DUE / 2).into();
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
        let seats = self.outage.allows(self.settings.concurrency, Instant::now());
        while self.posts.len() < seats
            && let Some(parcel) =
                if self.outage.is_on() { self.tray.next_probe() } else { self.tray.next(seats) }
        {
            let settings = self.settings.clone();
            self.posts.spawn(async move {
                let posted = settings.shop.post(&parcel.sale, &parcel.event).await;
                (parcel, posted)
            });
        }
    }

    /// `None` if no post is under way.
    async fn settle_next(&mut self) -> Option<()> {
        let (parcel, posted) = self.posts.join_next().await?.expect("a post does not panic");
        let (miss, seq, (looked_at, since)) = (posted.err(), parcel.event.seq, self.clock);
        self.last_post_failed = miss.is_some();
        let result = if miss.is_some() { "failed" } else { "delivered" };
        METRICS.webhook_posts.with_label_values(&[result]).inc();
        self.outage.note(parcel.failure.is_none(), miss.as_ref(), Instant::now());
        let failure = miss.map(|Miss { cause, .. }| {
            if !self.outage.is_on() && self.complaints.allow() {
                tracing::warn!(sale = parcel.sale.as_str(), seq, "a webhook failed: {cause}");
            }
            schedule::after_failure(
                seq,
                parcel.failure.as_ref(),
                &cause,
                looked_at + since.elapsed(),
            )
        });
        self.tray.settle(&parcel, failure);
        Some(())
    }
}
