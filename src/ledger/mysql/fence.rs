//! The check with which every transaction begins: is this still the ledger that the node has checked?
//!
//! A connection can outlive its ledger. A dump can be loaded under it, and a proxy can keep it open
//! through a failover.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Connection, identity::SERVER_RUN, literals::append_list, witnesses::WITNESSES};
use crate::ledger::{
    fault::{Fault, FaultKind, Result},
    tables::Value,
};

/// A fence holds while the server is one of the checked ones, has the node's latest heartbeat, and is
/// not loading a dump. Once it is broken it stays so, and the node makes a new one after its check.
pub struct Fence {
    node: Uuid,
    /// As a list in SQL.
    server_runs: String,
    /// The latest heartbeat that is on disk, and the ledger's time then.
    last_beat: Mutex<(i64, Timestamp)>,
    pub broken: CancellationToken,
}

impl Fence {
    pub fn new(node: Uuid, server_runs: &[&str], beat: i64, now: Timestamp) -> Arc<Self> {
        let mut list = String::new();
        append_list(&mut list, server_runs.iter().copied().map(Value::from));
        let (last_beat, broken) = (Mutex::new((beat, now)), CancellationToken::new());
        Arc::new(Self { node, server_runs: list, last_beat, broken })
    }

    pub fn note_beat(&self, beat: i64, now: Timestamp) {
        *self.last_beat.lock() = (beat, now);
    }

    /// The ledger's time, to within a heartbeat.
    pub fn time(&self) -> Timestamp {
        self.last_beat.lock().1
    }

    pub fn holds(&self) -> bool {
        !self.broken.is_cancelled()
    }

    /// The fault of any work that a broken fence stops.
    pub fn fault() -> Fault {
        Fault::new(FaultKind::Unchecked, "the node is checking that the ledger has lost nothing")
    }

    /// Gives a row only if the fence no longer holds. A node that is not listed yet has no heartbeat to
    /// miss, and its own check deals with a dump that is being loaded.
    fn query(&self) -> String {
        let (runs, node, beat) = (&self.server_runs, self.node.simple(), self.last_beat.lock().0);
        format!(
            "SELECT 1 FROM DUAL WHERE {SERVER_RUN} NOT IN {runs} OR {beat} > 0 AND NOT (
                 SELECT COALESCE(MAX(node = x'{node}' AND b.beat >= {beat}) > MAX(w.beat > b.beat), 0)
                 FROM {WITNESSES})"
        )
    }
}

impl Connection {
    pub(super) fn add_fence(&mut self) {
        if let Some(fence) = &self.fence {
            self.script.add_fence(fence.query());
        }
    }

    /// Fails if any connection has broken the fence. What this one has seen may then be lost.
    pub fn check_fence(&self) -> Result<()> {
        self.fence.as_ref().is_none_or(|fence| fence.holds()).then_some(()).ok_or_else(Fence::fault)
    }

    /// Ends the transaction, and leaves this connection as the only one in the pool. So the node's
    /// check meets the same server, even behind a load balancer.
    pub async fn break_fence(&mut self) -> Fault {
        let fence = self.fence.take();
        let _or_it_closes = Box::pin(self.roll_back()).await;
        self.close_idle();
        fence.inspect(|fence| fence.broken.cancel());
        Fence::fault()
    }
}
