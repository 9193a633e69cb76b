//! The columns and queries that are the same in every database.
//!
//! The code here reaches a database through [`Sql`], inside a transaction that its caller begins and
//! ends. Only SQL that must differ for speed or for locking is in `sqlite` and `mysql`.

pub mod columns;
pub mod events;
mod row;
pub mod sales;
pub mod tickets;
mod value;
pub mod webhooks;
pub mod write;

pub use row::{Column, Columns, Row};
pub use value::Value;

use super::{fault::Result, loaded::SaleRow};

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

/// One connection. Each `?` in a statement stands for the next of its `values`.
///
/// A server's connection holds writes back, and sends them with the next query or the commit.
pub trait Sql {
    const DIALECT: Dialect;

    fn execute(&mut self, statement: &str, values: &[Value<'_>]) -> Result<()>;

    /// `head` is an INSERT up to its `VALUES`, and `tail` is what follows the rows.
    fn insert<'a>(
        &mut self,
        head: &str,
        rows: impl Iterator<Item = impl IntoIterator<Item = Value<'a>>>,
        tail: &str,
    ) -> Result<()>;

    /// Passes on each row as it arrives, so a result need not fit in memory.
    async fn for_each(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<()>,
    ) -> Result<()>;

    /// `select` ends in the name of a column, which must have one of the values in `list`.
    async fn all_in<T>(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        list: &[Value<'_>],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>>;

    /// Notes that orders which were read at this version will be reported to someone. A server
    /// shows a commit before it is on disk, so the end of the read must make sure that it is.
    fn will_report(&mut self, _: SaleRow) {}

    async fn all<T>(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.for_each(select, values, |row| read(row).map(|value| found.push(value))).await?;
        Ok(found)
    }

    /// For a query that gives one row at most.
    async fn optional<T>(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(select, values, read).await?.pop())
    }

    async fn one<T>(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<T> {
        let found = self.optional(select, values, read).await?;
        found.ok_or_else(|| super::fault::Fault::damaged("a row is missing"))
    }
}
