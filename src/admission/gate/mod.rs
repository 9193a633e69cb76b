//! Stock counted down in Redis, so that about as many orders as there are units go on to be written.
//!
//! It is a hint. `entrance` only ever takes from it, and `reconciler` alone gives, by what the ledger
//! says. So a cancel, an expiry, a crash and a lost Redis all need the same repair.

mod doubt;
mod entrance;
mod lua;
mod reading;
mod reconciler;
mod repair;
mod segment;
mod shares;
mod watch;

use std::{num::NonZero, sync::Arc, time::Duration};

use doubt::Doubt;
use entrance::Call;
use segment::{Claim, Segment};
use tokio::{sync::oneshot, time::timeout};

use crate::{
    batcher::Batcher,
    domain::{OrderRequest, SaleId, Sku},
    ledger::Ledger,
    plumbing::TaskGroup,
    redis::{Keyspace, Redis},
};

/// So that a large sale is loaded in many short rounds.
const SKUS_A_DOUBT: usize = 128;

#[derive(Clone)]
pub struct Settings {
    pub redis: Redis,
    pub method: Method,
    pub segments: NonZero<u8>,
    /// The longest that a request waits for the gate before it goes on without.
    pub patience: Duration,
}

impl Settings {
    pub const MAX_SEGMENTS: u8 = 64;
    pub const PATIENCE: Duration = Duration::from_secs(1);
}

/// How a segment checks and deducts as one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Lua,
    Watch,
}

pub(super) enum Entry {
    /// There is no gate just now.
    Open,
    Passed(Pass),
    /// This id has passed before.
    Known,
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
    entrances: Batcher<Call>,
    reconcilers: Batcher<Doubt>,
}

impl Gate {
    pub fn new(
        settings: Settings,
        keys: Keyspace,
        ledger: Arc<dyn Ledger>,
        tasks: &TaskGroup,
    ) -> Self {
        let (entrances, reconcilers) = (Batcher::new(tasks), Batcher::new(tasks));
        Self(Arc::new(Parts { settings, keys, ledger, entrances, reconcilers }))
    }

    pub fn patience(&self) -> Duration {
        self.0.settings.patience
    }

    pub async fn enter(&self, sale: &SaleId, order: &OrderRequest) -> Entry {
        if !self.redis().is_up() {
            return Entry::Open;
        }
        let (entry, entered) = oneshot::channel();
        self.call(sale, Call::Enter(Claim::of(&self.0.keys, order), entry));
        entered.await.unwrap_or(Entry::Open)
    }

    /// Has the counts that this order needs overwritten from the ledger. Ends early if that fails.
    pub async fn recheck(&self, sale: &SaleId, order: &Arc<OrderRequest>) {
        let _failed = self.doubt_order(sale, order.clone()).await;
    }

    /// Loads these items from the ledger, or removes the gate of a sale that is gone.
    pub async fn preheat(&self, sale: &SaleId, skus: Vec<Sku>) {
        let _goes_on_loading = timeout(self.patience(), self.doubt_items(sale, &skus)).await;
    }

    fn call(&self, sale: &SaleId, call: Call) {
        self.0.entrances.submit(sale, call, |task| entrance::serve(task, self.clone()));
    }

    /// Tells when the last of them is done.
    fn doubt_items(&self, sale: &SaleId, skus: &[Sku]) -> oneshot::Receiver<()> {
        let parts = skus.chunks(SKUS_A_DOUBT).map(|skus| self.doubt(sale, skus.to_vec(), None));
        parts.reduce(|_, last| last).unwrap_or_else(|| self.doubt(sale, Vec::new(), None))
    }

    fn doubt_order(&self, sale: &SaleId, order: Arc<OrderRequest>) -> oneshot::Receiver<()> {
        let skus = order.lines.iter().map(|(sku, _)| sku.clone()).collect();
        self.doubt(sale, skus, Some(order))
    }

    fn doubt(
        &self,
        sale: &SaleId,
        skus: Vec<Sku>,
        order: Option<Arc<OrderRequest>>,
    ) -> oneshot::Receiver<()> {
        let (done, is_done) = oneshot::channel();
        let serve = |task| reconciler::serve(task, self.clone());
        self.0.reconcilers.submit(sale, Doubt { skus, order, done }, serve);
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
    /// `lost` is the order, unless it has its units. A pass that is never settled is abandoned.
    pub fn settle(self, lost: Option<Arc<OrderRequest>>) {
        let Self { gate, sale, segment, id } = self;
        gate.call(&sale, Call::Settle { segment, id, lost });
    }
}
