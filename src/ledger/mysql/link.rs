//! One connection. No call on it waits for ever.

use std::{collections::VecDeque, fmt::Display, sync::Arc, time::Duration};

use mysql_async::{Conn, Opts, consts::StatusFlags, prelude::Queryable};
use parking_lot::Mutex;
use tokio::{task::coop, time::timeout};

use super::{
    fault::{Fault, Result},
    rows::Cells,
    script::{Replies, Reply, Script},
};

/// Longer than a wait for a lock, and short enough to try a new connection within one request.
const SILENCE: Duration = Duration::from_secs(5);

/// Connections that are in no transaction, the longest idle first.
pub(super) type Spares = Arc<Mutex<VecDeque<Connection>>>;

pub(super) struct Connection {
    pub conn: Conn,
    is_to_galera: bool,
}

/// When dropped it joins the spares, unless it has failed or is in a transaction. Then it closes,
/// and the server rolls back.
pub(super) struct Link {
    connection: Option<Connection>,
    spares: Spares,
    reusable: bool,
    /// It may hold a named lock, which only closing it is sure to free.
    pub may_hold_lock: bool,
}

enum Part {
    Row(Cells),
    End { matched: u64 },
}

impl Link {
    pub async fn connect(opts: Opts, spares: Spares) -> Result<Self> {
        Ok(Self {
            connection: Some(Connection {
                conn: in_time(Conn::new(opts)).await?,
                is_to_galera: false,
            }),
            spares,
            reusable: false,
            may_hold_lock: false,
        })
    }

    pub fn spare(
        spares: &Spares,
        pick: fn(&mut VecDeque<Connection>) -> Option<Connection>,
    ) -> Option<Self> {
        let connection = pick(&mut spares.lock())?;
        Some(Self {
            connection: Some(connection),
            spares: spares.clone(),
            reusable: true,
            may_hold_lock: false,
        })
    }

    /// For a connection whose session is unlike the others'.
    pub fn close(mut self) {
        self.reusable = false;
    }

    /// From now on each statement travels alone. `galera` says why.
    pub fn adapt_to_galera(&mut self) {
        self.connection.as_mut().expect("it is there until the drop").is_to_galera = true;
    }

    pub async fn run(&mut self, script: Script) -> Result<Replies> {
        let (mut replies, mut rows) = (Replies::default(), Vec::new());
        let is_to_galera = self.connection.as_ref().is_some_and(|it| it.is_to_galera);
        for packet in if is_to_galera { script.statements() } else { script.packets() } {
            let collect = |part| {
                match part {
                    Part::Row(row) => rows.push(row),
                    Part::End { matched } => {
                        replies.0.push(Reply { rows: std::mem::take(&mut rows), matched });
                    }
                }
                Ok(())
            };
            self.exchange(packet, collect).await?;
        }
        script.check(&replies)?;
        Ok(replies)
    }

    pub async fn query(&mut self, statement: impl Display) -> Result<Reply> {
        Ok(self.run(Script::of([statement])).await?.0.pop().unwrap_or_default())
    }

    /// For more rows than should be in memory at once.
    pub async fn stream(
        &mut self,
        query: &str,
        mut take: impl FnMut(Cells) -> Result<()>,
    ) -> Result<()> {
        self.exchange(query, |part| if let Part::Row(row) = part { take(row) } else { Ok(()) })
            .await
    }

    async fn exchange(
        &mut self,
        statements: &str,
        mut take: impl FnMut(Part) -> Result<()>,
    ) -> Result<()> {
        self.reusable = false;
        let Connection { conn, is_to_galera } =
            self.connection.as_mut().expect("it is there until the drop");
        let exchange = async {
            let mut results = in_time(conn.query_iter(statements)).await?;
            // `is_empty` would hide the last statement's reply, and a failed statement's error.
            while results.columns().is_some() {
                let matched = results.affected_rows();
                while let Some(row) = in_time(results.next()).await? {
                    take(Part::Row(row.into()))?;
                    // A long result must not hold up the commits that share this thread.
                    coop::consume_budget().await;
                }
                take(Part::End { matched })?;
            }
            in_time(results.drop_result()).await
        };
        let mut outcome: Result<()> = exchange.await;
        if *is_to_galera {
            outcome = outcome.map_err(Fault::on_galera);
        }
        if outcome.as_ref().is_err_and(|fault| fault.is_lost_connection() || fault.is_read_only()) {
            // What broke this one has likely broken them all. And after a switch of primary, only a
            // new connection finds the server that has the latest orders.
            self.spares.lock().clear();
        }
        let in_transaction = StatusFlags::SERVER_STATUS_IN_TRANS;
        self.reusable = outcome.is_ok()
            && conn.last_ok_packet().is_some_and(|ok| !ok.status_flags().contains(in_transaction));
        outcome
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.reusable && !self.may_hold_lock {
            self.spares.lock().extend(self.connection.take());
        }
    }
}

async fn in_time<T>(call: impl Future<Output = mysql_async::Result<T>>) -> Result<T> {
    Ok(timeout(SILENCE, call).await.map_err(|_| Fault::Silence)??)
}
