//! The SQL database, which alone says yes or no.
//!
//! A commit loads a batch's facts (`loaded`), calls `decide`, works out the rows to write
//! (`write_plan`), and stores them. Those steps, and the queries in `tables`, serve every database.
//! `sqlite` runs them on one thread. `server` runs them beside other nodes, through `mysql`.
//!
//! Other nodes may write the same ledger at any moment, so a caller can keep what it has read
//! only as a hint.

#![expect(
    clippy::redundant_closure_for_method_calls,
    reason = "`Row::int` fixes the row's lifetime"
)]

mod auditor;
mod fault;
pub mod loaded;
mod location;
pub mod mysql;
pub mod outbox;
pub mod overview;
pub mod queue;
pub mod server;
pub mod sqlite;
mod tables;
pub(crate) mod tickets;
pub mod write_plan;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use jiff::Timestamp;
pub use location::Location;
use outbox::Outbox;
use overview::Overview;
use queue::Queue;

use crate::domain::{
    BuyerId, Command, Decision, Event, Facts, Needs, Order, SaleId, SaleReport, Status,
};

/// How long a request waits for the ledger. No transaction starts for an older one.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub type Result<T, E = LedgerError> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    /// A commit that fails in this way has stored nothing.
    #[error("the ledger did not answer in time")]
    TooSlow,
    /// The outcome is unknown: a commit that failed may have reached the disk.
    #[error("the ledger cannot be used: {0}")]
    Failed(String),
    /// A queue outside the ledger has failed. The outcome is unknown here too.
    #[error("the queue cannot be used")]
    QueueDown,
}

impl LedgerError {
    fn closed() -> Self {
        Self::Failed("it is closed".into())
    }
}

/// No call waits for ever on a lock or a network. A read of one sale gives `None` when there is no
/// such sale.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// The id is random, secret, and the same for all nodes. It keeps two ledgers apart in one Redis.
    fn id(&self) -> &str;

    /// Reads the batch's facts, runs [`decide`](crate::domain::decide), and stores the changes,
    /// all as one step among every writer. Returns once they are on disk.
    async fn commit(&self, batch: Batch) -> Result<Decision>;

    /// How many sales should have a batch under way, if all sales wait for each other anyway. The
    /// batches of the other sales grow meanwhile.
    fn max_concurrent_sales(&self) -> Option<usize> {
        None
    }

    /// Reads one snapshot, and changes no sale. SQLite looks ids up between two commits.
    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts>;

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>>;

    /// Lists the oldest sales first. A page ends early once it holds as many items as one sale may have.
    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>>;

    /// Lists the oldest orders first.
    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>>;

    /// Lists events in order of `seq`, which is also the cursor.
    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>>;

    /// The time by the ledger's clock.
    async fn now(&self) -> Result<Timestamp>;

    async fn overview(&self) -> Result<Overview>;

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>>;

    /// Recounts a sale from one snapshot, without holding up its orders. Returns what is wrong.
    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>>;

    /// The queue that is kept in the ledger's own tables.
    fn queue(self: Arc<Self>) -> Arc<dyn Queue>;

    fn outbox(&self) -> &dyn Outbox;

    /// Whether a commit could succeed now.
    async fn check_ready(&self) -> Result<()>;

    /// Finishes the work that is under way, and disconnects.
    async fn close(&self);
}

pub struct Batch {
    pub sale: SaleId,
    /// The commands are shared, so that the caller can try them again.
    pub commands: Arc<Vec<Command>>,
    /// No transaction starts after this: the commit fails with [`LedgerError::TooSlow`].
    pub deadline: Instant,
}

impl Batch {
    /// The number of commands, with each ticket or restored order counted as one.
    pub fn weight(&self) -> usize {
        let weight = |command: &Command| match command {
            Command::Redeem { tickets, .. } => tickets.len(),
            Command::Restore(orders) => orders.len(),
            _ => 1,
        };
        self.commands.iter().map(weight).sum()
    }
}

/// Up to `limit` entries past the cursor `after`. Cursors start above 0.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub after: i64,
    pub limit: u16,
}

impl Range {
    /// One more than the limit, since the extra row shows that there is a next page.
    fn rows_to_read(self) -> u32 {
        u32::from(self.limit) + 1
    }

    /// `entries` has one more than the limit, if there are as many.
    pub fn page_of<T>(self, mut entries: Vec<T>, cursor: fn(&T) -> i64) -> Page<T> {
        let has_more = entries.len() > self.limit.into();
        entries.truncate(self.limit.into());
        Page { next: entries.last().filter(|_| has_more).map(cursor), entries }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Page<T> {
    pub entries: Vec<T>,
    /// The `after` of the next page, if there is one.
    pub next: Option<i64>,
}

#[derive(Debug, Clone, Default)]
pub struct OrderFilter {
    pub status: Option<Status>,
    pub buyer: Option<BuyerId>,
}
