//! A node's connections.

use super::{Address, Connection, connection::Idle, hosts::Hosts};
use crate::ledger::fault::Result;

/// Opens as many connections as are asked for at once, and keeps them. Its callers set the bound.
pub struct Pool {
    hosts: Hosts,
    allow_unsynced_commits: bool,
    /// The longest idle connection is first.
    idle: Idle,
}

impl Pool {
    pub fn new(address: Address, allow_unsynced_commits: bool) -> Self {
        Self { hosts: Hosts::new(address), allow_unsynced_commits, idle: Idle::default() }
    }

    pub async fn connection(&self) -> Result<Connection> {
        self.idle.lock().retain(|(conn, ..)| self.hosts.is_current(conn));
        if let Some(idle) = self.idle.lock().pop_back() {
            return Ok(Connection::new(idle, self.idle.clone()));
        }
        let conn = self.hosts.connect().await?;
        let mut db = Connection::new((conn, false), self.idle.clone());
        let prepared = db.prepare_session(self.allow_unsynced_commits).await;
        db.is_reusable &= prepared.is_ok();
        prepared.map(|()| db)
    }

    /// The server drops silent connections, and may have no room for new ones when a rush comes.
    pub async fn ping_idle(&self) {
        let count = self.idle.lock().len();
        for _ in 0..count {
            let Some(idle) = self.idle.lock().pop_front() else { return };
            let mut db = Connection::new(idle, self.idle.clone());
            db.script.add("DO 0");
            let _closed_if_it_fails = db.flush().await;
        }
    }

    /// Disconnects in good order, so that the server logs no aborted connections.
    pub async fn close(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        for (conn, _) in idle {
            let _already_gone = conn.disconnect().await;
        }
    }
}
