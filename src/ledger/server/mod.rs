//! The ledger on a database server, for any number of nodes. This module is the protocol among them.
//! It has no SQL text and does not know the driver: both are in `mysql`.
//!
//! A batch goes through these files:
//!
//! 1. `sharing` puts it in one transaction with other sales' small batches, or sends it alone.
//! 2. `commit` runs that transaction, and runs it again after a conflict or a fault.
//! 3. One of the `guards` has `load` read the facts, calls `decide`, and has the write plan stored.
//! 4. `durability` finds out what happened if the COMMIT gets no answer.
//!
//! Beside that, `rewind` makes sure that the ledger still has all that was committed.
//!
//! All of this runs on a thread of its own, so that the server's replies do not queue behind a
//! crowd's sockets.

mod cluster;
mod commit;
mod connection_limit;
mod core;
mod durability;
mod guards;
mod known_ids;
mod load;
mod outbox;
mod queue;
mod retries;
mod rewind;
mod sharing;

use std::{
    future::ready,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use async_trait::async_trait;
use commit::Commit;
use connection_limit::ConnectionLimit;
use futures_util::FutureExt;
pub use guards::Guard;
use guards::RedisLocks;
use jiff::Timestamp;
use load::FactsRead;
use sharing::SharedTransactions;
use tokio::time::timeout;
use uuid::Uuid;

use self::core::{Core, Queries, Scope};
use super::{
    Batch, Ledger, LedgerError, OrderFilter, Page, REQUEST_TIMEOUT, Range, Result, fault,
    mysql::{Address, Connection, Lease, Lock, Pool},
    outbox::Outbox,
    overview::Overview,
    queue::Queue,
    tables::{Sql, events, sales},
};
use crate::{
    domain::{Decision, Event, Facts, Needs, Order, SaleId, SaleReport},
    plumbing::{IoThread, TaskGroup, certificate_advice},
    redis::{Keyspace, Redis},
};

/// A load balancer wants to hear soon. This still leaves time to replace a stale connection.
const READY_TIMEOUT: Duration = Duration::from_secs(1);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Settings {
    pub address: Address,
    pub guard: Guard,
    pub allow_unsynced_commits: bool,
    /// For [`Guard::RedisLock`].
    pub redis: Option<Redis>,
}

pub struct ServerLedger {
    id: String,
    core: Arc<Core>,
    thread: IoThread,
    monitor: TaskGroup,
    locks: Option<RedisLocks>,
    sender_lease: Lease,
    commits: SharedTransactions<Commit>,
    lookups: SharedTransactions<FactsRead>,
}

impl ServerLedger {
    /// The limits in `Core::new`, one for the purge, one for the heartbeat, and one while this node sends webhooks.
    pub const MAX_CONNECTIONS: u64 = 30;

    pub async fn open(settings: Settings) -> anyhow::Result<Self> {
        let Settings { address, guard, allow_unsynced_commits, redis } = settings;
        let redis = (guard == Guard::RedisLock)
            .then(|| redis.context("the redis-lock guard needs Redis"))
            .transpose()?;
        let thread = IoThread::start("ledger")?;
        let core = Arc::new(Core::new(Pool::new(address.clone(), allow_unsynced_commits), guard));
        let (id, monitor) = (thread.run(core.clone().start()).await?)
            .map_err(|fault| anyhow!("{fault}{}", certificate_advice(&fault.message)))
            .with_context(|| format!("cannot use {address}"))?;
        let task = TaskGroup::default();
        thread.run(task.tracker.track_future(monitor.run_until(task.stopping.clone())));
        Ok(Self {
            monitor: task,
            locks: redis.map(|redis| RedisLocks { redis, keys: Keyspace::of(&id) }),
            sender_lease: Lease { name: "webhooks".into(), holder: Uuid::new_v4() },
            commits: SharedTransactions::start(&thread, &core),
            lookups: SharedTransactions::start(&thread, &core),
            id,
            core,
            thread,
        })
    }

    /// Runs reads, or writes that are safe to repeat, until they work or the request is too old.
    async fn run<T: Send + 'static>(
        &self,
        limit: &ConnectionLimit,
        scope: Scope,
        queries: impl Queries<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        let (core, permit) = (self.core.clone(), limit.acquire(deadline).await?);
        let log = limit.log.clone();
        let work = self.thread.run(async move {
            let _permit = permit;
            let attempt = || async {
                core.run_in(scope, &mut core.connection().await?, queries.clone()).await
            };
            log.retry(deadline, attempt).await
        });
        work.await.map_err(|_| LedgerError::closed())?
    }

    async fn list<T: Send + 'static>(&self, queries: impl Queries<T>) -> Result<T> {
        self.run(&self.core.lists, Scope::Snapshot, queries).await
    }

    /// Tries once, and briefly, since a lease soon expires by itself.
    async fn release(&self, lease: Lease) {
        let core = self.core.clone();
        let release = async move { core.pool.connection().await?.release_lease(lease).await };
        let _or_it_expires = timeout(RELEASE_TIMEOUT, self.thread.run(release)).await;
    }

    /// Commits statements that read nothing.
    async fn write(
        &self,
        limit: &ConnectionLimit,
        add: impl FnOnce(&mut Connection) -> fault::Result<()> + Clone + Send + Sync + 'static,
    ) -> Result<()> {
        self.run(limit, Scope::Write, |db| ready(add(db)).boxed()).await
    }
}

#[async_trait]
impl Ledger for ServerLedger {
    fn id(&self) -> &str {
        &self.id
    }

    async fn commit(&self, batch: Batch) -> Result<Decision> {
        self.commits.run(&self.thread, Commit { batch, locks: self.locks.clone() }).await
    }

    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts> {
        let read =
            FactsRead { sale: sale.clone(), needs, deadline: Instant::now() + REQUEST_TIMEOUT };
        self.lookups.run(&self.thread, read).await
    }

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>> {
        let (core, sale) = (self.core.clone(), sale.clone());
        let loaded = self.list(|db| {
            async move { core.load_one(db, Lock::None, &sale, &Needs::whole_sale()).await }.boxed()
        });
        let facts = loaded.await?.facts;
        Ok(facts.sale.map(|sale| sale.report(facts.now)))
    }

    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
        self.list(move |db| sales::list(db, range).boxed()).await
    }

    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        let sale = sale.clone();
        self.list(move |db| db.orders(sale, filter, range).boxed()).await
    }

    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>> {
        let sale = sale.clone();
        self.list(move |db| events::list(db, sale, range).boxed()).await
    }

    async fn now(&self) -> Result<Timestamp> {
        self.run(&self.core.polls, Scope::Statements, |db| db.now().boxed()).await
    }

    async fn overview(&self) -> Result<Overview> {
        self.list(|db| sales::overview(db).boxed()).await
    }

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>> {
        self.run(&self.core.polls, Scope::Statements, |db| sales::with_due_holds(db).boxed()).await
    }

    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>> {
        let sale = sale.clone();
        self.run(&self.core.audits, Scope::Snapshot, |db| db.audit(sale).boxed()).await
    }

    fn queue(self: Arc<Self>) -> Arc<dyn Queue> {
        self
    }

    fn outbox(&self) -> &dyn Outbox {
        self
    }

    async fn check_ready(&self) -> Result<()> {
        let limit = &self.core.ready_checks;
        let check = self.run(limit, Scope::Statements, |db| db.check_ready().boxed());
        timeout(READY_TIMEOUT, check).await.unwrap_or(Err(LedgerError::TooSlow))
    }

    async fn close(&self) {
        self.core.commits.close().await;
        self.release(self.sender_lease.clone()).await;
        let _or_it_stays_listed = timeout(RELEASE_TIMEOUT, self.monitor.stop()).await;
        let core = self.core.clone();
        let _already_closed = self.thread.run(async move { core.pool.close().await }).await;
        self.thread.stop();
    }
}
