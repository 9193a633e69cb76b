//! The task that keeps this node listed as a witness, and checks the ledger whenever the fence breaks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use tokio::time::{sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{loss::Loss, roll_call::Doubts};
use crate::{
    domain::SaleId,
    ledger::{
        fault::Result,
        mysql::{Connection, Fence, NodeList, Witness},
        server::{Core, retries::FailureLog},
    },
    plumbing::Backoff,
};

const BETWEEN_BEATS: Duration = Duration::from_secs(1);
/// A beat soon after a commit shows that any dump which lacks the commit is old, however young it is.
const BETWEEN_BEATS_WITH_COMMITS: Duration = Duration::from_millis(100);
/// A witness that is silent for so long is removed. Its fence breaks if it comes back.
const MAX_SILENCE: SignedDuration = SignedDuration::from_secs(10);
/// How long the first check is tried again, since nodes that start together can conflict.
const START_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Monitor {
    pub(super) core: Arc<Core>,
    pub(super) node: Uuid,
    /// The latest heartbeat that is on disk. 0 while the node has never been listed.
    pub(super) beat: i64,
    beat_sent_at: Instant,
    list_read_at: Instant,
    /// The ledger's time, and its count of listings, when it was last known to be whole.
    pub(super) intact_at: Timestamp,
    pub(super) listings: i64,
    pub(super) doubts: Doubts,
    pub(super) losses: HashMap<SaleId, Loss>,
}

impl Monitor {
    /// Returns once the ledger is checked, and this node is listed.
    pub async fn start(core: Arc<Core>) -> Result<Self> {
        let mut monitor = Self {
            core,
            node: Uuid::new_v4(),
            beat: 0,
            beat_sent_at: Instant::now(),
            list_read_at: Instant::now(),
            intact_at: Timestamp::MAX,
            listings: 0,
            doubts: Doubts::default(),
            losses: HashMap::default(),
        };
        let (began, mut backoff) = (Instant::now(), Backoff::default());
        while let Err(fault) = monitor.check_ledger().await {
            if !(fault.is_worth_a_retry() || fault.is_conflict()) || began.elapsed() > START_TIMEOUT
            {
                return Err(fault);
            }
            backoff.wait().await;
        }
        Ok(monitor)
    }

    pub async fn run_until(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.run()).await;
        self.losses
            .iter()
            .for_each(|(sale, loss)| loss.report_abandoned(sale, "this node is stopping"));
        let _or_others_remove_it = self.leave().await;
    }

    async fn run(&mut self) {
        let log = FailureLog::of("checks of the ledger");
        let (mut backoff, mut is_first_try) = (Backoff::default(), true);
        loop {
            match self.step().await {
                Ok(()) => (backoff, is_first_try) = log.note_success((Backoff::default(), true)),
                Err(fault) => {
                    if !fault.is_conflict() {
                        log.note_failure(&fault, std::mem::take(&mut is_first_try));
                    }
                    backoff.wait().await;
                }
            }
        }
    }

    async fn step(&mut self) -> Result<()> {
        let Some(fence) = self.core.fence.if_it_holds() else {
            return self.check_ledger().await;
        };
        let heartbeat = async {
            let (core, next) = (self.core.clone(), self.list_read_at + BETWEEN_BEATS);
            while timeout_at(next.into(), core.new_commits.notified()).await.is_ok()
                && Instant::now() < next
            {
                sleep_until((self.beat_sent_at + BETWEEN_BEATS_WITH_COMMITS).into()).await;
                let mut db = core.connection_behind(&fence).await?;
                db.begin_write();
                self.commit_with_beat(&mut db, &fence, fence.time()).await?;
            }
            self.heartbeat(&fence).await
        };
        // A heartbeat may be waiting for a server that is gone.
        fence.broken.run_until_cancelled(heartbeat).await.unwrap_or_else(|| Err(Fence::fault()))?;
        self.put_back(&fence).await
    }

    /// The beat of every second, which also answers roll calls and removes silent witnesses.
    async fn heartbeat(&mut self, fence: &Arc<Fence>) -> Result<()> {
        let mut db = self.core.connection_behind(fence).await?;
        db.begin_write();
        let list = db.node_list().await?;
        let is_in_order = |own: &Witness| own.beat >= self.beat && !own.is_asked();
        let is_whole = list.is_checked() && list.listings >= self.listings;
        if !(is_whole && self.own(&list).is_some_and(is_in_order)) {
            return Err(db.break_fence().await);
        }
        for other in list.witnesses.iter().filter(|other| other.node != self.node) {
            if !other.is_asked() && list.now.duration_since(other.seen_at).abs() > MAX_SILENCE {
                db.remove_witness(other);
            }
        }
        self.commit_with_beat(&mut db, fence, list.now).await?;
        (self.intact_at, self.listings) = (list.now, list.listings);
        self.list_read_at = Instant::now();
        Ok(())
    }

    /// For long work, during which other nodes must see that this one lives.
    pub(super) async fn beat_if_due(&mut self, fence: &Arc<Fence>) -> Result<()> {
        if self.beat_sent_at.elapsed() < BETWEEN_BEATS {
            return Ok(());
        }
        let mut db = self.core.connection_behind(fence).await?;
        db.begin_write();
        let list = db.node_list().await?;
        if self.own(&list).is_none() {
            self.beat_sent_at = Instant::now();
            return db.roll_back().await;
        }
        self.commit_with_beat(&mut db, fence, list.now).await
    }

    pub(super) async fn commit_with_beat(
        &mut self,
        db: &mut Connection,
        fence: &Fence,
        now: Timestamp,
    ) -> Result<()> {
        db.add_beat(self.node, self.beat + 1);
        db.commit().await?;
        (self.beat, self.beat_sent_at) = (self.beat + 1, Instant::now());
        fence.note_beat(self.beat, now);
        Ok(())
    }

    pub(super) fn own<'a>(&self, list: &'a NodeList) -> Option<&'a Witness> {
        list.witnesses.iter().find(|witness| witness.node == self.node)
    }

    /// Removes this node's row, unless a roll call waits for it. A replica that has the removal also
    /// has all of this node's commits.
    async fn leave(&self) -> Result<()> {
        let mut db = self.core.connection().await?;
        db.begin_write();
        db.lock_node_list();
        let (list, home) = (db.node_list().await?, db.home().await?);
        if let Some(own) = self.own(&list).filter(|own| !own.is_asked() && list.is_checked()) {
            db.remove_witness(own);
            db.add_checked_server(&list.server, &home)?;
        }
        db.commit().await
    }
}
