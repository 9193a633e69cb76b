//! The ledger in MySQL or MariaDB, for any number of nodes.
//!
//! `guards` has the four ways to commit, and `commit` what surrounds them all. `sharing` joins small batches.

mod address;
mod audit;
mod chores;
mod commit;
mod counts;
mod events;
mod fault;
mod galera;
mod guards;
mod lane;
mod link;
mod literals;
mod load;
mod named_lock;
mod outbox;
mod overview;
mod pages;
mod pool;
mod queue;
mod reads;
mod receipts;
mod roll;
mod rows;
mod save;
mod save_orders;
mod schema;
mod script;
mod server;
mod session;
mod sharing;
mod tickets;
mod transaction;
mod tries;
mod webhooks;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

pub use address::Address;
use anyhow::Context;
use async_trait::async_trait;
pub use guards::Guard;
use guards::RedisLocks;
use lane::Lane;
use link::Link;
use pool::Pool;
use receipts::Synced;
use roll::Rolls;
use sharing::{Commit, Read, Shuttle};
use tokio::time::timeout;
use tries::Health;

use super::{
    Batch, Ledger, LedgerError, OrderFilter, Page, REQUEST_TIMEOUT, Range, Result, outbox::Outbox,
    overview::Overview, queue::Queue,
};
use crate::{
    domain::{Decision, Event, Facts, Needs, Order, SaleId, SaleReport},
    plumbing::IoThread,
    redis::{Keyspace, Redis},
};

/// A load balancer wants to hear soon. This leaves time to replace a stale connection.
const PROBE_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Settings {
    pub address: Address,
    pub guard: Guard,
    pub allow_unsynced_commits: bool,
    /// Of either kind. Then the tables must take rejected orders.
    pub has_queue: bool,
    /// For [`Guard::RedisLock`].
    pub redis: Option<Redis>,
}

pub struct MysqlLedger {
    id: String,
    locks: Option<RedisLocks>,
    database: Arc<Database>,
    thread: IoThread,
    commits: Shuttle<Commit>,
    lookups: Shuttle<Read>,
    lists: Lane,
    audits: Lane,
    watch: Lane,
    probes: Lane,
    pushes: Lane,
    turns: Lane,
}

/// What the work on the ledger's thread shares.
struct Database {
    pool: Pool,
    guard: Guard,
    rolls: Rolls,
    synced: Synced,
    commit_lane: Lane,
    lookup_lane: Lane,
    commits: Health,
    reads: Health,
    shared_commits: Health,
    shared_reads: Health,
    probes: Health,
    chores: Health,
    pushes: Health,
    turns: Health,
}

impl MysqlLedger {
    /// Its lanes, one for the chores, and one while it sends webhooks. The SQL queue has 8 of them.
    pub const MAX_CONNECTIONS: u64 = 29;

    pub async fn open(settings: Settings) -> anyhow::Result<Self> {
        let (address, thread) = (settings.address.clone(), IoThread::start("ledger")?);
        let redis = (settings.guard == Guard::RedisLock)
            .then(|| settings.redis.clone().context("the redis-lock guard needs Redis"))
            .transpose()?;
        let has_queue = settings.has_queue;
        let database = Arc::new(Database {
            guard: settings.guard,
            pool: Pool::new(settings),
            rolls: Rolls::default(),
            synced: Synced::default(),
            commit_lane: Lane::new(8),
            lookup_lane: Lane::new(6),
            commits: Health::of("commits to the database"),
            reads: Health::of("reads from the database"),
            shared_commits: Health::of("commits that sales share"),
            shared_reads: Health::of("reads that sales share"),
            probes: Health::of("readiness checks"),
            chores: Health::of("purges of old rows"),
            pushes: Health::of("writes to the queue"),
            turns: Health::of("turns at the queue"),
        });
        let shared = database.clone();
        let prepare = thread.run(async move {
            schema::migrate(shared.pool.link().await?).await?;
            session::check_writable(shared.pool.link().await?).await?;
            if has_queue {
                schema::allow_rejected_orders(shared.pool.link().await?).await?;
            }
            // Only a real write shows a binary log that cannot take ours.
            receipts::sync(&mut shared.pool.link().await?).await?;
            let id = schema::ledger_id(shared.pool.link().await?).await?;
            tokio::spawn(chores::run(shared));
            fault::Result::<_>::Ok(id)
        });
        let prepared = prepare.await?.map_err(|fault| anyhow::anyhow!(fault.with_advice()));
        let id = prepared.with_context(|| format!("cannot use {address}"))?;
        Ok(Self {
            locks: redis.map(|redis| RedisLocks { redis, keys: Keyspace::of(&id) }),
            id,
            commits: Shuttle::start(&thread, &database),
            lookups: Shuttle::start(&thread, &database),
            database,
            thread,
            lists: Lane::new(2),
            audits: Lane::new(1),
            watch: Lane::new(1),
            probes: Lane::new(1),
            pushes: Lane::new(4),
            turns: Lane::new(4),
        })
    }

    /// For reads, and writes that are safe to repeat. Each try gets a connection, and a copy of `ask`.
    async fn read<T, F>(
        &self,
        lane: &Lane,
        ask: impl FnOnce(Arc<Database>, Link) -> F + Clone + Send + Sync + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = fault::Result<T>> + Send,
    {
        let (database, deadline) = (self.database.clone(), Instant::now() + REQUEST_TIMEOUT);
        let work = async move {
            let attempt = |link| ask.clone()(database.clone(), link);
            database.pool.persist(database.reads.try_until(deadline), attempt).await
        };
        lane.run(&self.thread, deadline, work).await
    }
}

#[async_trait]
impl Ledger for MysqlLedger {
    fn id(&self) -> &str {
        &self.id
    }

    async fn commit(&self, batch: Batch) -> Result<Decision> {
        self.commits.run(&self.thread, Commit { batch, locks: self.locks.clone() }).await
    }

    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts> {
        let read = Read { sale: sale.clone(), needs, deadline: Instant::now() + REQUEST_TIMEOUT };
        self.lookups.run(&self.thread, read).await
    }

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>> {
        let sale = sale.clone();
        let read = |db: Arc<Database>, link| async move {
            db.facts(link, &sale, &Needs::whole_sale()).await
        };
        let facts = self.read(&self.lists, read).await?;
        Ok(facts.sale.map(|sale| sale.report(facts.now)))
    }

    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
        self.read(&self.lists, move |db, link| async move { db.sales(link, range).await }).await
    }

    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        let sale = sale.clone();
        self.read(&self.lists, move |db, link| async move {
            db.orders(link, &sale, &filter, range).await
        })
        .await
    }

    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>> {
        let sale = sale.clone();
        self.read(&self.lists, move |db, link| async move { db.events(link, &sale, range).await })
            .await
    }

    async fn overview(&self) -> Result<Overview> {
        self.read(&self.lists, |_, link| overview::read(link)).await
    }

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>> {
        self.read(&self.watch, |_, link| pages::sales_with_due_holds(link)).await
    }

    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>> {
        let sale = sale.clone();
        self.read(&self.audits, |db, link| async move { db.audit(link, &sale).await }).await
    }

    fn queue(self: Arc<Self>) -> Arc<dyn Queue> {
        self
    }

    fn outbox(&self) -> &dyn Outbox {
        self
    }

    async fn check_ready(&self) -> Result<()> {
        let (database, deadline) = (self.database.clone(), Instant::now() + PROBE_PATIENCE);
        let work = async move {
            database
                .pool
                .persist(database.probes.try_until(deadline), session::check_writable)
                .await
        };
        let answer = self.probes.run(&self.thread, deadline, work);
        timeout(PROBE_PATIENCE, answer).await.unwrap_or(Err(LedgerError::TooSlow))
    }

    async fn close(&self) {
        self.database.commit_lane.close().await;
        let database = self.database.clone();
        let _already_closed = self.thread.run(async move { database.pool.close().await }).await;
        self.thread.stop();
    }
}
