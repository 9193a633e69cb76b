//! Counts stock down in Redis, so that only about as many orders as there are units reach a commit.
//!
//! 1. An order takes its units from the gate, and gets a pass. `checker` does this in batches.
//! 2. The pass is settled when the ledger has decided the order.
//! 3. `reconciler` overwrites the counts from the ledger when an order is stopped or loses, when
//!    the sale changes, and twice a second while orders arrive.
//!
//! Orders only take units, and only the reconciler gives units back. So a cancel, an expiry, a
//! crash and a lost Redis all need the same repair. The gate is only a hint: an order that it stops
//! is screened against the ledger, and orders bypass a gate that is down or slow.

mod checker;
mod lua;
mod reconcile_request;
mod reconciler;
mod repair;
mod segment;
mod shares;
mod snapshot;
mod watch;

use std::{num::NonZero, sync::Arc, time::Duration};

use checker::CheckerRequest;
use reconcile_request::ReconcileRequest;
use segment::{Claim, Segment};
use tokio::{sync::oneshot, time::timeout};

use crate::{
    batcher::Batcher,
    domain::{OrderRequest, SaleId, Sku},
    ledger::Ledger,
    plumbing::TaskGroup,
    redis::{Keyspace, Redis},
};

/// A request names at most this many items, so that a large sale is loaded in many short rounds.
const SKUS_PER_REQUEST: usize = 128;

#[derive(Clone)]
pub struct Settings {
    pub redis: Redis,
    pub method: Method,
    pub segments: NonZero<u8>,
    /// How long an order waits for the gate before it bypasses the gate.
    pub timeout: Duration,
}

impl Settings {
    pub const MAX_SEGMENTS: u8 = 64;
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
}

/// How a segment checks and deducts as one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Lua,
    Watch,
}

pub(super) enum GateAnswer {
    /// The gate cannot be used now, so the order goes on without a pass.
    Bypassed,
    Passed(Pass),
    AlreadyPassed,
    Stopped,
}

/// The units that an order has taken from the gate, until the ledger has decided it.
pub(super) struct Pass {
    gate: Gate,
    sale: SaleId,
    segment: usize,
    id: String,
}

#[derive(Clone)]
pub(super) struct Gate(Arc<Parts>);

struct Parts {
    settings: Settings,
    keys: Keyspace,
    ledger: Arc<dyn Ledger>,
    checkers: Batcher<CheckerRequest>,
    reconcilers: Batcher<ReconcileRequest>,
}

impl Gate {
    pub fn new(
        settings: Settings,
        keys: Keyspace,
        ledger: Arc<dyn Ledger>,
        tasks: &TaskGroup,
    ) -> Self {
        let (checkers, reconcilers) = (Batcher::new(tasks), Batcher::new(tasks));
        Self(Arc::new(Parts { settings, keys, ledger, checkers, reconcilers }))
    }

    pub fn timeout(&self) -> Duration {
        self.0.settings.timeout
    }

    pub async fn take(&self, sale: &SaleId, order: &OrderRequest) -> GateAnswer {
        if !self.redis().is_up() {
            return GateAnswer::Bypassed;
        }
        let (reply, answer) = oneshot::channel();
        self.submit(sale, CheckerRequest::Take(Claim::of(&self.0.keys, order), reply));
        answer.await.unwrap_or(GateAnswer::Bypassed)
    }

    /// Overwrites the counts that this order needs from the ledger. Returns early if that fails.
    pub async fn recheck(&self, sale: &SaleId, order: &Arc<OrderRequest>) {
        let _failed = self.reconcile_order(sale, order.clone()).await;
    }

    /// Loads these items from the ledger, or removes the gate of a sale that is gone.
    pub async fn preheat(&self, sale: &SaleId, skus: Vec<Sku>) {
        let _goes_on_loading = timeout(self.timeout(), self.reconcile_items(sale, &skus)).await;
    }

    fn submit(&self, sale: &SaleId, request: CheckerRequest) {
        self.0.checkers.submit(sale, request, |task| checker::serve(task, self.clone()));
    }

    /// Returns a channel that signals when the last of the items is reconciled.
    fn reconcile_items(&self, sale: &SaleId, skus: &[Sku]) -> oneshot::Receiver<()> {
        let parts =
            skus.chunks(SKUS_PER_REQUEST).map(|skus| self.reconcile(sale, skus.to_vec(), None));
        parts.reduce(|_, last| last).unwrap_or_else(|| self.reconcile(sale, Vec::new(), None))
    }

    fn reconcile_order(&self, sale: &SaleId, order: Arc<OrderRequest>) -> oneshot::Receiver<()> {
        let skus = order.lines.iter().map(|(sku, _)| sku.clone()).collect();
        self.reconcile(sale, skus, Some(order))
    }

    fn reconcile(
        &self,
        sale: &SaleId,
        skus: Vec<Sku>,
        order: Option<Arc<OrderRequest>>,
    ) -> oneshot::Receiver<()> {
        let (done, is_done) = oneshot::channel();
        let serve = |task| reconciler::serve(task, self.clone());
        self.0.reconcilers.submit(sale, ReconcileRequest { skus, order, done }, serve);
        is_done
    }

    fn segments(&self, sale: &SaleId) -> Vec<Segment> {
        let tags = self.0.keys.spread_tags(sale, "gate", self.0.settings.segments.get());
        tags.into_iter().map(Segment::new).collect()
    }

    fn redis(&self) -> &Redis {
        &self.0.settings.redis
    }
}

impl Pass {
    /// `lost` is the order if it did not get its units. The reconciler removes a pass that is never
    /// settled.
    pub fn settle(self, lost: Option<Arc<OrderRequest>>) {
        let Self { gate, sale, segment, id } = self;
        gate.submit(&sale, CheckerRequest::Settle { segment, id, lost });
    }
}
