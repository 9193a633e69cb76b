//! One connection to the server. Outside a migration, no call on it waits for ever.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use mysql_async::{Conn, consts::StatusFlags, prelude::Queryable};
use parking_lot::Mutex;
use tokio::{task::coop, time::timeout};

use super::{Fence, errors, literals::fill, script::Script};
use crate::ledger::{
    fault::{Fault, FaultKind, Result},
    loaded::SaleRow,
    tables::{Args, Column, Columns, Dialect, Read, Row, Rows, Sql},
};

/// Longer than a wait for a lock, and short enough to try a new connection within one request.
pub(super) const REPLY_TIMEOUT: Duration = Duration::from_secs(5);

/// The connections that are in no transaction, each with whether it leads to Galera.
pub(super) type Idle = Arc<Mutex<VecDeque<(Conn, bool)>>>;

/// When dropped, a connection returns to the pool. If it has failed or is in a transaction, it closes
/// instead, and the server rolls back.
pub struct Connection {
    /// `None` only during the drop.
    conn: Option<Conn>,
    idle: Idle,
    /// The statements that have not been sent yet.
    pub(super) script: Script,
    /// A Galera member that aborts a transaction in mid-packet can run the rest of the packet
    /// outside it, and report that its COMMIT worked. So on Galera each statement travels alone.
    pub(super) is_galera: bool,
    pub(super) is_reusable: bool,
    pub(super) reply_timeout: Duration,
    /// What [`Sql::will_report`] has noted.
    pub reported: Vec<SaleRow>,
    /// What each transaction checks first. Only a node's start and its check go without one.
    pub fence: Option<Arc<Fence>>,
}

impl Connection {
    pub(super) fn new((conn, is_galera): (Conn, bool), idle: Idle) -> Self {
        let (script, reported, reply_timeout) = (Script::default(), Vec::new(), REPLY_TIMEOUT);
        Self {
            conn: Some(conn),
            idle,
            script,
            is_galera,
            is_reusable: true,
            reply_timeout,
            reported,
            fence: None,
        }
    }

    /// Sends the script. Returns how many rows its writes matched, whether or not they changed them.
    pub async fn flush(&mut self) -> Result<u64> {
        self.send(|_| Ok(())).await
    }

    /// Like [`Self::flush`], and passes each row of each query to `read`.
    pub(super) async fn send(&mut self, mut read: impl Read<()>) -> Result<u64> {
        let (script, mut matched) = (std::mem::take(&mut self.script), Vec::new());
        let mut has_broken_fence = false;
        if script.fence.is_some() {
            self.check_fence()?;
        }
        for packet in script.packets(self.is_galera) {
            self.is_reusable = false;
            let read_or_fence = |statement, row: &mut Row<'_>| {
                has_broken_fence |= script.fence == Some(statement);
                if has_broken_fence { Ok(()) } else { read(row) }
            };
            let sent = self.exchange(&packet, &mut matched, read_or_fence).await;
            if has_broken_fence {
                return Err(self.break_fence().await);
            }
            if let Err(fault) = sent {
                if matches!(
                    fault.kind,
                    FaultKind::Disconnected | FaultKind::NoAnswer | FaultKind::ReadOnly
                ) {
                    // What broke this connection has likely broken them all. And after a switch of
                    // primary, only a new connection finds the server that has the latest orders.
                    self.close_idle();
                }
                return Err(if self.is_galera { errors::on_galera(fault) } else { fault });
            }
        }
        script.check_conditions(&matched)?;
        Ok(matched.iter().sum())
    }

    pub(super) fn close_idle(&self) {
        self.idle.lock().clear();
    }

    /// Passes each row to `read`, with the number of its statement.
    async fn exchange(
        &mut self,
        packet: &str,
        matched: &mut Vec<u64>,
        mut read: impl FnMut(usize, &mut Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let (conn, limit) =
            (self.conn.as_mut().expect("it is there until the drop"), self.reply_timeout);
        let mut results = within(limit, conn.query_iter(packet)).await?;
        // `is_empty` would hide the last statement's reply, and a failed statement's error.
        while results.columns().is_some() {
            matched.push(results.affected_rows());
            while let Some(row) = within(limit, results.next()).await? {
                read(matched.len() - 1, &mut Row::new(&row))?;
                // A long result must not hold up the commits that share this thread.
                coop::consume_budget().await;
            }
        }
        within(limit, results.drop_result()).await?;
        let in_transaction = StatusFlags::SERVER_STATUS_IN_TRANS;
        self.is_reusable =
            conn.last_ok_packet().is_some_and(|ok| !ok.status_flags().contains(in_transaction));
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.is_reusable && self.check_fence().is_ok() {
            self.idle.lock().extend(self.conn.take().map(|conn| (conn, self.is_galera)));
        }
    }
}

pub(super) async fn within<T>(
    limit: Duration,
    call: impl Future<Output = mysql_async::Result<T>>,
) -> Result<T> {
    let no_answer = |_| Fault::new(FaultKind::NoAnswer, "the server did not answer in time");
    Ok(timeout(limit, call).await.map_err(no_answer)??)
}

impl Sql for Connection {
    const DIALECT: Dialect = Dialect {
        by_primary_key: "FORCE INDEX (PRIMARY)",
        by_expiry: "FORCE INDEX (by_sale_expiry)",
        by_ticket_id: "FORCE INDEX (by_id)",
        by_retry_time: "FORCE INDEX (by_retry)",
        join: "STRAIGHT_JOIN",
        or_update: "ON DUPLICATE KEY UPDATE",
        greatest: "GREATEST",
        sale_version: "s.row_version",
        has_delete_limit: true,
    };

    fn execute(&mut self, sql: &str, args: Args) -> Result<()> {
        self.script.add(fill(sql, args));
        Ok(())
    }

    fn insert<'a>(&mut self, head: &str, rows: impl Rows<'a>, tail: &str) -> Result<()> {
        self.script.add_insert(head, rows, tail);
        Ok(())
    }

    async fn for_each(&mut self, sql: &str, args: Args<'_>, read: impl Read<()>) -> Result<()> {
        self.script.add(fill(sql, args));
        self.send(read).await.map(drop)
    }

    async fn for_each_in(&mut self, sql: &str, list: Args<'_>, read: impl Read<()>) -> Result<()> {
        self.script.add_in(sql, list, "");
        self.send(read).await.map(drop)
    }

    fn will_report(&mut self, row: SaleRow) {
        self.reported.push(row);
    }
}

impl Columns for mysql_async::Row {
    /// The text protocol gives every value as bytes.
    fn column(&self, at: usize) -> Column<'_> {
        match self.as_ref(at) {
            Some(mysql_async::Value::Bytes(bytes)) => Column::Bytes(bytes),
            _ => Column::Null,
        }
    }
}
