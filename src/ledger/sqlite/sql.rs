//! Lets the queries of `tables` run on a SQLite connection.

use futures_util::FutureExt;
use rusqlite::{
    Connection, Params, Statement, ToSql, params_from_iter,
    types::{Assign, Null, ValueRef},
};

use super::now;
use crate::ledger::{
    fault::{Fault, Result},
    tables::{Args, Column, Columns, Dialect, Read, Row, Rows, Sql, Value},
};

/// The queries of `tables` are async for the sake of servers. On SQLite they never wait.
pub(super) fn run_now<T>(queries: impl Future<Output = T>) -> T {
    queries.now_or_never().expect("no call to SQLite waits")
}

pub(super) fn read_rows(
    select: &mut Statement,
    args: impl Params,
    mut read: impl Read<()>,
) -> Result<()> {
    let mut rows = select.query(args)?;
    while let Some(row) = rows.next()? {
        read(&mut Row::new(row))?;
    }
    Ok(())
}

impl Sql for &Connection {
    const DIALECT: Dialect = Dialect {
        by_primary_key: "NOT INDEXED",
        by_expiry: "INDEXED BY stockgate_holds",
        by_ticket_id: "INDEXED BY stockgate_tickets_by_id",
        by_retry_time: "INDEXED BY stockgate_webhook_retries",
        join: "CROSS JOIN",
        or_update: "ON CONFLICT DO UPDATE SET",
        greatest: "max",
        sale_version: "0",
        has_delete_limit: false,
    };

    fn execute(&mut self, sql: &str, args: Args) -> Result<()> {
        self.prepare_cached(sql)?.execute(params_from_iter(args))?;
        Ok(())
    }

    fn insert<'a>(&mut self, head: &str, mut rows: impl Rows<'a>, tail: &str) -> Result<()> {
        let Some(first) = rows.next().map(Vec::from_iter) else { return Ok(()) };
        let marks = vec!["?"; first.len()].join(",");
        let mut insert = self.prepare_cached(&format!("{head} VALUES ({marks}) {tail}"))?;
        insert.execute(params_from_iter(first))?;
        for row in rows {
            insert.execute(params_from_iter(row))?;
        }
        Ok(())
    }

    async fn for_each(&mut self, sql: &str, args: Args<'_>, read: impl Read<()>) -> Result<()> {
        read_rows(&mut *self.prepare_cached(sql)?, params_from_iter(args), read)
    }

    async fn for_each_in(
        &mut self,
        sql: &str,
        list: Args<'_>,
        mut read: impl Read<()>,
    ) -> Result<()> {
        // Not cached, since `sql` may differ for each sale, and would evict the statements of commits.
        let mut select = self.prepare(&format!("{sql} = ?"))?;
        list.iter().try_for_each(|value| read_rows(&mut select, [value], &mut read))
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(slot),
            Self::Int(number) => number.to_sql(slot),
            Self::Text(text) => text.to_sql(slot),
            Self::Time(time) => time.as_microsecond().to_sql(slot),
            Self::Now => now().as_microsecond().to_sql(slot),
        }
    }
}

impl Columns for rusqlite::Row<'_> {
    fn column(&self, at: usize) -> Column<'_> {
        match self.get_ref_unwrap(at) {
            ValueRef::Integer(number) => Column::Int(number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Column::Bytes(bytes),
            // No column of a STRICT table holds a real number.
            ValueRef::Null | ValueRef::Real(_) => Column::Null,
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::permanent(error)
    }
}
