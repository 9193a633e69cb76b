//! Lets the queries of `tables` run on a SQLite connection.

use futures_util::FutureExt;
use rusqlite::{
    Connection, Params, Statement, ToSql, params_from_iter,
    types::{Assign, Null, ValueRef},
};

use super::now;
use crate::ledger::{
    fault::{Fault, Result},
    tables::{Column, Columns, Dialect, Row, Sql, Value},
};

/// The queries of `tables` are async for the sake of servers. On SQLite they never wait.
pub(super) fn at_once<T>(queries: impl Future<Output = T>) -> T {
    queries.now_or_never().expect("no call to SQLite waits")
}

/// Returns whether the query gave a row.
pub(super) fn read_rows(
    select: &mut Statement<'_>,
    values: impl Params,
    mut read: impl FnMut(&mut Row<'_>) -> Result<()>,
) -> Result<bool> {
    let (mut rows, mut has_rows) = (select.query(values)?, false);
    while let Some(row) = rows.next()? {
        read(&mut Row::new(row))?;
        has_rows = true;
    }
    Ok(has_rows)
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

    fn execute(&mut self, statement: &str, values: &[Value<'_>]) -> Result<()> {
        self.prepare_cached(statement)?.execute(params_from_iter(values))?;
        Ok(())
    }

    fn insert<'a>(
        &mut self,
        head: &str,
        rows: impl Iterator<Item = impl IntoIterator<Item = Value<'a>>>,
        tail: &str,
    ) -> Result<()> {
        let mut rows = rows.map(Vec::from_iter).peekable();
        let Some(first) = rows.peek() else { return Ok(()) };
        let marks = vec!["?"; first.len()].join(",");
        let mut insert = self.prepare_cached(&format!("{head} VALUES ({marks}) {tail}"))?;
        for row in rows {
            insert.execute(params_from_iter(&row))?;
        }
        Ok(())
    }

    async fn for_each(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<()>,
    ) -> Result<()> {
        read_rows(&mut *self.prepare_cached(select)?, params_from_iter(values), read).map(drop)
    }

    async fn all_in<T>(
        &mut self,
        select: &str,
        values: &[Value<'_>],
        list: &[Value<'_>],
        read: impl Fn(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut select, mut found) = (self.prepare_cached(&format!("{select} = ?"))?, Vec::new());
        for listed in list {
            let values = params_from_iter(values.iter().chain([listed]));
            read_rows(&mut select, values, |row| read(row).map(|value| found.push(value)))?;
        }
        Ok(found)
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
