//! The SQL database, which alone says yes or no.
//!
//! Other nodes may write the same ledger at any moment, so a caller can keep what it has read
//! only as a hint.

mod audit;
pub mod sqlite;

use std::{sync::Arc, time::Instant};

use async_trait::async_trait;

use crate::domain::{
    BuyerId, Command, Decision, Event, Facts, Needs, Order, SaleId, SaleReport, Status,
};

pub type Result<T, E = LedgerError> = std::result::Result<T, E>;

/// Says nothing of the outcome: a commit that failed may have reached the disk.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    #[error("the ledger did not answer in time")]
    TooSlow,
    #[error("the ledger cannot be used: {0}")]
    Failed(String),
}

/// No call waits for ever on a lock or a network. A read of one sale gives `None` when there is no
/// such sale.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Reads the batch's facts, runs [`decide`](crate::domain::decide), and stores the changes,
    /// all as one step among every writer. Returns once they are on disk.
    async fn commit(&self, batch: Batch) -> Result<Decision>;

    /// One snapshot, with no lock and no write.
    async fn facts(&self, sale: &SaleId, needs: Needs) -> Result<Facts>;

    async fn sale(&self, sale: &SaleId) -> Result<Option<SaleReport>>;

    /// Oldest first. A page ends early once it holds as many items as one sale may have.
    async fn sales(&self, range: Range) -> Result<Page<(SaleId, SaleReport)>>;

    /// Oldest first.
    async fn orders(
        &self,
        sale: &SaleId,
        filter: OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>>;

    /// In order of `seq`, which is also the cursor.
    async fn events(&self, sale: &SaleId, range: Range) -> Result<Option<Vec<Event>>>;

    async fn sales_with_due_holds(&self) -> Result<Vec<SaleId>>;

    /// Recounts a sale from one snapshot, without holding up its orders. Gives what is wrong.
    async fn audit(&self, sale: &SaleId) -> Result<Option<Vec<String>>>;

    /// Whether a commit could succeed now.
    async fn check_ready(&self) -> Result<()>;

    /// Finishes the work in hand and lets go of the database.
    async fn close(&self);
}

pub struct Batch {
    pub sale: SaleId,
    /// Shared, so that the sender can try them again.
    pub commands: Arc<Vec<Command>>,
    /// No transaction starts after this: the commit fails with [`LedgerError::TooSlow`].
    pub deadline: Instant,
}

/// Up to `limit` entries past the cursor `after`. Cursors start above 0.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    pub after: i64,
    pub limit: u16,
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

/// Where the ledger is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    Sqlite(std::path::PathBuf),
}

impl Location {
    /// The error never repeats the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        match url.strip_prefix("sqlite://") {
            None | Some("") => Err("must be sqlite://PATH, such as sqlite://stockgate.db"),
            Some(":memory:") => Err("must be a file: orders kept in memory would be lost"),
            Some(path) if path.contains('?') => Err("takes a path and no ?options"),
            Some(path) => Ok(Self::Sqlite(path.into())),
        }
    }

    /// Makes or migrates the tables.
    pub fn open(&self) -> anyhow::Result<Arc<dyn Ledger>> {
        match self {
            Self::Sqlite(path) => Ok(Arc::new(sqlite::SqliteLedger::open(path)?)),
        }
    }
}
