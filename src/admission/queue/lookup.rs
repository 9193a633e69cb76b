//! Finds orders by id, in the ledger or in a queue. Lookups that arrive together share the reads.
//!
//! A lookup reads the ledger, then the queues, then the ledger again. A ticket leaves its queue
//! only after the ledger has its order, so a lookup cannot miss an order that moves meanwhile.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{Queues, workers::Workers};
use crate::{
    batcher::{BATCH_LINES, BatchTask, Batcher, Busy, Request, reply_by},
    domain::{Answer, Facts, Needs, Order, OrderId, Outcome, Queued, Refusal, SaleId},
    ledger::{self, Ledger, REQUEST_TIMEOUT},
    plumbing::{StallBreaker, TaskGroup},
};

pub(in crate::admission) struct Lookups {
    finder: OrderFinder,
    batcher: Batcher<Lookup>,
    /// Cancelling this ends every wait, since a wait may be longer than a stop allows.
    pub winding_down: CancellationToken,
}

enum Found {
    Decided(Result<Arc<Order>, Refusal>),
    Queued(Queued, Workers),
}

struct Lookup {
    id: OrderId,
    found: oneshot::Sender<ledger::Result<Found>>,
}

impl Request for Lookup {}

impl Lookups {
    pub fn new(ledger: Arc<dyn Ledger>, queues: Queues, tasks: &TaskGroup) -> Self {
        let finder = OrderFinder { ledger, queues, tasks: tasks.clone() };
        Self { finder, batcher: Batcher::new(tasks), winding_down: CancellationToken::new() }
    }

    /// Finds an order in any status. If it is queued, waits up to `wait` for its decision.
    pub async fn find(&self, sale: &SaleId, id: &OrderId, wait: Duration) -> Result<Answer, Busy> {
        let until = Instant::now() + wait;
        loop {
            let (queued, workers) = match self.find_now(sale, id.clone()).await? {
                Found::Decided(order) => return Ok(order.map(Outcome::Order)),
                Found::Queued(queued, workers) => (queued, workers),
            };
            if Instant::now() >= until || self.winding_down.is_cancelled() {
                return Ok(Ok(Outcome::Queued(queued)));
            }
            let decided = timeout_at(until, workers.wait_for_ticket(sale, &queued.ticket));
            self.winding_down.run_until_cancelled(decided).await;
        }
    }

    async fn find_now(&self, sale: &SaleId, id: OrderId) -> Result<Found, Busy> {
        let (found, answer) = oneshot::channel();
        self.batcher.submit(sale, Lookup { id, found }, |task| self.finder.clone().serve(task));
        Ok(reply_by(Instant::now() + REQUEST_TIMEOUT, answer).await??)
    }
}

#[derive(Clone)]
struct OrderFinder {
    ledger: Arc<dyn Ledger>,
    queues: Queues,
    tasks: TaskGroup,
}

impl OrderFinder {
    async fn serve(self, task: BatchTask<Lookup>) {
        let (stall, mut lingers) = (StallBreaker::default(), true);
        while let Some(mut lookups) = task.next_batch(BATCH_LINES, lingers).await {
            lookups.retain(|lookup| !lookup.found.is_closed());
            if let Some(Ok(facts)) = stall.try_briefly(|| self.facts(&task.sale, &lookups)).await {
                lingers = facts.sale.is_some();
                answer_some(&mut lookups, |id| {
                    facts.order(id).ok().map(|order| Ok(Found::Decided(Ok(order))))
                });
            }
            if !lookups.is_empty() {
                self.tasks.spawn(self.clone().search_queues(task.sale.clone(), lookups));
            }
        }
    }

    /// Searches the queues, and then the ledger again, for the orders that the first read missed.
    async fn search_queues(self, sale: SaleId, mut lookups: Vec<Lookup>) {
        let mut failure = None;
        for workers in self.queues.all() {
            match self.queues.find(workers, &sale, ids(&lookups)).await {
                Ok(queue) => answer_some(&mut lookups, |id| {
                    Some(Ok(Found::Queued(queue.places.get(id)?.clone(), workers.clone())))
                }),
                Err(error) => failure = Some(error),
            }
            if lookups.is_empty() {
                return;
            }
        }
        let facts = self.facts(&sale, &lookups).await;
        answer_some(&mut lookups, |id| {
            Some(match (facts.as_ref().map(|facts| facts.order(id)), &failure) {
                (Err(error), _) | (Ok(Err(Refusal::UnknownOrder)), Some(error)) => {
                    Err(error.clone())
                }
                (Ok(order), _) => Ok(Found::Decided(order)),
            })
        });
    }

    fn facts(
        &self,
        sale: &SaleId,
        lookups: &[Lookup],
    ) -> impl Future<Output = ledger::Result<Facts>> + use<> {
        let (ledger, sale, orders) = (self.ledger.clone(), sale.clone(), ids(lookups));
        async move { ledger.facts(&sale, Needs { orders, ..Needs::default() }).await }
    }
}

fn ids(lookups: &[Lookup]) -> Vec<OrderId> {
    lookups.iter().map(|lookup| lookup.id.clone()).collect()
}

/// Answers and removes each lookup for which `answer` has an answer.
fn answer_some(
    lookups: &mut Vec<Lookup>,
    answer: impl Fn(&OrderId) -> Option<ledger::Result<Found>>,
) {
    for lookup in std::mem::take(lookups) {
        match answer(&lookup.id) {
            Some(found) => drop(lookup.found.send(found)),
            None => lookups.push(lookup),
        }
    }
}
