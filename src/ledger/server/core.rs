//! What all the work on the ledger's thread shares.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, sleep_until},
};

use super::{
    Guard,
    connection_limit::ConnectionLimit,
    durability::SyncedVersions,
    known_ids::KnownIdsBySale,
    load::SaleKeys,
    retries::FailureLog,
    rewind::{CurrentFence, Journal, Monitor},
};
use crate::ledger::{
    fault::Result,
    mysql::{Connection, Pool},
};

/// Well within the time for which the server keeps a silent connection.
const BETWEEN_MAINTENANCE: Duration = Duration::from_secs(1);
/// Leaves the server to the sales that are live.
const BETWEEN_PURGE_STEPS: Duration = Duration::from_millis(20);

pub(super) struct Core {
    pub pool: Pool,
    pub guard: Guard,
    pub sale_keys: SaleKeys,
    pub known_ids: KnownIdsBySale,
    pub synced: SyncedVersions,
    pub journal: Mutex<Journal>,
    pub fence: CurrentFence,
    /// Wakes the heartbeat after a commit.
    pub new_commits: Notify,
    pub commits: ConnectionLimit,
    pub lookups: ConnectionLimit,
    pub lists: ConnectionLimit,
    pub audits: ConnectionLimit,
    pub polls: ConnectionLimit,
    pub ready_checks: ConnectionLimit,
    pub pushes: ConnectionLimit,
    pub queue_leases: ConnectionLimit,
    pub shared_commit_log: FailureLog,
    pub shared_lookup_log: FailureLog,
}

/// The transaction in which some queries run.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    /// None: each statement stands alone.
    Statements,
    Snapshot,
    Write,
}

/// Queries that can be tried again on another connection.
pub(super) trait Queries<T>:
    FnOnce(&mut Connection) -> BoxFuture<'_, Result<T>> + Clone + Send + Sync + 'static
{
}

impl<T, F: FnOnce(&mut Connection) -> BoxFuture<'_, Result<T>> + Clone + Send + Sync + 'static>
    Queries<T> for F
{
}

impl Core {
    pub fn new(pool: Pool, guard: Guard) -> Self {
        let log = |work| Arc::new(FailureLog::of(work));
        let reads = log("reads from the database");
        Self {
            pool,
            guard,
            sale_keys: SaleKeys::default(),
            known_ids: KnownIdsBySale::default(),
            synced: SyncedVersions::default(),
            journal: Mutex::default(),
            fence: CurrentFence::default(),
            new_commits: Notify::new(),
            commits: ConnectionLimit::new(8, log("commits to the database")),
            lookups: ConnectionLimit::new(6, reads.clone()),
            lists: ConnectionLimit::new(2, reads.clone()),
            audits: ConnectionLimit::new(1, reads.clone()),
            polls: ConnectionLimit::new(1, reads),
            ready_checks: ConnectionLimit::new(1, log("readiness checks")),
            pushes: ConnectionLimit::new(4, log("writes to the queue")),
            queue_leases: ConnectionLimit::new(4, log("leases of the queue")),
            shared_commit_log: FailureLog::of("commits that sales share"),
            shared_lookup_log: FailureLog::of("reads that sales share"),
        }
    }

    /// Migrates and checks the database. Returns the ledger's id, and the monitor that is to go on checking.
    pub async fn start(self: Arc<Self>) -> Result<(String, Monitor)> {
        self.pool.migrate().await?;
        let mut db = self.pool.connection().await?;
        db.check_ready().await?;
        let id = db.ledger_id().await?;
        drop(db);
        let monitor = Monitor::start(self.clone()).await?;
        tokio::spawn(self.maintain());
        Ok((id, monitor))
    }

    pub async fn run_in<T>(
        &self,
        scope: Scope,
        db: &mut Connection,
        queries: impl Queries<T>,
    ) -> Result<T> {
        match scope {
            Scope::Statements => {}
            Scope::Snapshot => db.begin_snapshot(),
            Scope::Write => db.begin_write(),
        }
        let value = queries(db).await?;
        match scope {
            Scope::Statements => {}
            Scope::Snapshot => self.end_read(db).await?,
            Scope::Write => db.commit().await?,
        }
        Ok(value)
    }

    /// The work that nobody waits for. Every node does it.
    async fn maintain(self: Arc<Self>) {
        let log = FailureLog::of("purges of old rows");
        loop {
            self.known_ids.forget_idle();
            self.pool.ping_idle().await;
            let next_round = Instant::now() + BETWEEN_MAINTENANCE;
            let purge = || async { self.connection().await?.purge_step().await };
            while Instant::now() < next_round && log.retry(next_round, purge).await == Ok(true) {
                sleep(BETWEEN_PURGE_STEPS).await;
            }
            sleep_until(next_round.into()).await;
        }
    }
}
