//! The columns and queries that are the same in every database.
//!
//! The code here reaches a database through [`Sql`], inside a transaction that its caller begins and
//! ends. Only SQL that must differ for speed or for locking is in `sqlite` and `mysql`.

pub mod columns;
pub mod events;
pub mod rewind;
mod row;
pub mod sales;
pub mod tickets;
mod value;
pub mod webhooks;
pub mod write;

use jiff::Timestamp;
pub use row::{Column, Columns, Row};
pub use value::Value;

use super::{
    fault::{Fault, Result},
    loaded::SaleRow,
};

/// The tables that every database purges of a deleted sale, each with the last column of its primary key.
pub const SALE_TABLES: [(&str, &str); 9] = [
    ("stockgate_webhook_failures", "seq"),
    ("stockgate_webhook_cursors", "sale"),
    ("stockgate_tickets", "number"),
    ("stockgate_unreadable_tickets", "number"),
    ("stockgate_tails", "sale"),
    ("stockgate_heads", "sale"),
    ("stockgate_orders", "number"),
    ("stockgate_events", "seq"),
    ("stockgate_items", "sku"),
];

/// The words in which the databases differ. Queries name their indexes and the order of their
/// joins, since statistics from before a rush would suggest a scan.
pub struct Dialect {
    pub by_primary_key: &'static str,
    pub by_expiry: &'static str,
    pub by_ticket_id: &'static str,
    pub by_retry_time: &'static str,
    /// A join that reads its left table first.
    pub join: &'static str,
    /// Follows an INSERT, and comes before the assignments for a row that exists.
    pub or_update: &'static str,
    pub greatest: &'static str,
    /// The version of the row of `stockgate_sales s`.
    pub sale_version: &'static str,
    pub has_delete_limit: bool,
}

/// The values for the `?`s of a statement, in their order.
pub type Args<'a> = &'a [Value<'a>];

/// Takes what it needs from a row.
pub trait Read<T>: FnMut(&mut Row<'_>) -> Result<T> {}
impl<T, F: FnMut(&mut Row<'_>) -> Result<T>> Read<T> for F {}

/// The rows of an INSERT.
pub trait Rows<'a>: Iterator<Item: IntoIterator<Item = Value<'a>>> {}
impl<'a, I: Iterator<Item: IntoIterator<Item = Value<'a>>>> Rows<'a> for I {}

/// One connection. A server's connection holds writes back, and sends them with the next query or
/// with the commit.
pub trait Sql {
    const DIALECT: Dialect;

    fn execute(&mut self, sql: &str, args: Args) -> Result<()>;

    /// `head` is an INSERT up to its `VALUES`, and `tail` is what follows the rows.
    fn insert<'a>(&mut self, head: &str, rows: impl Rows<'a>, tail: &str) -> Result<()>;

    /// Passes on each row as it arrives, so a result need not fit in memory.
    async fn for_each(&mut self, sql: &str, args: Args<'_>, read: impl Read<()>) -> Result<()>;

    /// `sql` ends in the name of a column, which must have one of the values in `list`.
    async fn for_each_in(&mut self, sql: &str, list: Args<'_>, read: impl Read<()>) -> Result<()>;

    /// Notes that orders which were read at this version will be reported to someone. A server
    /// shows a commit before it is on disk, so the end of the read must make sure that it is there.
    fn will_report(&mut self, _: SaleRow) {}

    async fn all<T>(&mut self, sql: &str, args: Args<'_>, read: impl Read<T>) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.for_each(sql, args, push_to(&mut found, read)).await.map(|()| found)
    }

    async fn all_in<T>(&mut self, sql: &str, list: Args<'_>, read: impl Read<T>) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.for_each_in(sql, list, push_to(&mut found, read)).await.map(|()| found)
    }

    async fn one<T>(&mut self, sql: &str, args: Args<'_>, read: impl Read<T>) -> Result<T> {
        self.all(sql, args, read).await?.pop().ok_or_else(|| Fault::damaged("a row is missing"))
    }

    /// The time by the ledger's clock.
    async fn now(&mut self) -> Result<Timestamp> {
        self.one("SELECT ?", &[Value::Now], |row| row.time()).await
    }
}

fn push_to<T>(found: &mut Vec<T>, mut read: impl Read<T>) -> impl Read<()> {
    move |row: &mut Row<'_>| read(row).map(|value| found.push(value))
}
