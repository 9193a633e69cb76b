//! Accepts a rush at once, and has it decided at the ledger's pace, in order of arrival.
//!
//! `intake` gives orders their tickets, `workers` has the tickets decided, and `lookup` finds an
//! order wherever it is. New orders go to the one queue that `--queue` names. A node drains and
//! searches every queue that it can reach, so that a change of `--queue` strands no ticket.

mod intake;
mod lookup;
mod stream;
mod waiters;
mod workers;

use std::{collections::BTreeSet, num::NonZero, sync::Arc};

pub(super) use intake::{Enqueued, Intake};
pub(super) use lookup::Lookups;
pub use stream::StreamQueue;
use workers::Workers;

use crate::{
    domain::{OrderId, SaleId},
    engine::Engine,
    ledger::{
        Ledger, LedgerError, Result,
        queue::{Backlog, Queue, QueueState},
    },
    plumbing::TaskGroup,
    redis::{Keyspace, Redis},
};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub kind: Kind,
    /// The most tickets that one sale may have waiting.
    pub max_backlog: NonZero<u32>,
}

impl Settings {
    pub const DEFAULT_MAX_BACKLOG: NonZero<u32> = NonZero::new(1_000_000).unwrap();
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sql,
    Redis,
}

/// The queues that a node can reach.
pub(super) struct ReachableQueues {
    pub own: Option<Arc<dyn Queue>>,
    others: Vec<Arc<dyn Queue>>,
}

impl ReachableQueues {
    pub fn new(ledger: &Arc<dyn Ledger>, redis: Option<Redis>, own: Option<Kind>) -> Self {
        let table = ledger.clone().queue();
        let stream = redis.map(|redis| -> Arc<dyn Queue> {
            Arc::new(StreamQueue::new(redis, Keyspace::of(ledger.id())))
        });
        match own {
            None => Self { own: None, others: [table].into_iter().chain(stream).collect() },
            Some(Kind::Sql) => Self { own: Some(table), others: stream.into_iter().collect() },
            Some(Kind::Redis) => {
                Self { own: Some(stream.expect("a Redis queue has a Redis")), others: vec![table] }
            }
        }
    }

    pub fn start_workers(self, engine: &Engine, tasks: &TaskGroup) -> Queues {
        let start = |queue| Workers::start(queue, engine.clone(), tasks);
        Queues { own: self.own.map(start), others: self.others.into_iter().map(start).collect() }
    }
}

#[derive(Clone)]
pub struct Queues {
    own: Option<Workers>,
    others: Arc<[Workers]>,
}

impl Queues {
    /// The sale's backlog in all queues together.
    pub async fn backlog(&self, sale: &SaleId) -> Result<Backlog> {
        let mut all = Backlog::default();
        for workers in self.all() {
            let one = self.empty_if_down(workers, workers.queue().backlog(sale).await)?;
            all =
                Backlog { tickets: all.tickets + one.tickets, oldest: all.oldest.max(one.oldest) };
        }
        Ok(all)
    }

    pub async fn sales_with_tickets(&self) -> Result<BTreeSet<SaleId>> {
        let mut sales = BTreeSet::new();
        for workers in self.all() {
            sales.extend(self.empty_if_down(workers, workers.queue().sales_with_tickets().await)?);
        }
        Ok(sales)
    }

    /// Whether the sale has tickets outside the node's own queue, as far as its workers have seen.
    pub fn has_tickets_elsewhere(&self, sale: &SaleId) -> bool {
        self.others.iter().any(|workers| workers.are_draining(sale))
    }

    fn all(&self) -> impl Iterator<Item = &Workers> {
        self.own.iter().chain(&*self.others)
    }

    async fn find(
        &self,
        workers: &Workers,
        sale: &SaleId,
        ids: Vec<OrderId>,
    ) -> Result<QueueState> {
        self.empty_if_down(workers, workers.queue().find(sale, ids).await)
    }

    /// Treats a queue that is down as empty, unless it is the node's own. A node that keeps no
    /// queue in Redis must not fail when Redis does.
    fn empty_if_down<T: Default>(&self, workers: &Workers, result: Result<T>) -> Result<T> {
        let is_own = self.own.as_ref().is_some_and(|own| std::ptr::eq(own, workers));
        match result {
            Err(LedgerError::QueueDown) if !is_own => Ok(T::default()),
            result => result,
        }
    }
}
