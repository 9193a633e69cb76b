//! Stops the sales that have losses, and restores them with the commands that an operator would use.
//!
//! An order may need units that another node has yet to give back, or a restock that the operator has
//! yet to repeat. So what fails is tried again at each heartbeat, until the sale is resumed.

use std::{collections::HashSet, sync::Arc, time::Instant};

use super::{Monitor, loss::Loss};
use crate::{
    domain::{Command, Decision, LostOrder, Order, OrderId, Outcome, Refusal, SaleId, Status},
    ledger::{
        Batch, REQUEST_TIMEOUT,
        fault::{Fault, FaultKind, Result},
        mysql::Fence,
        server::{Guard, commit::transact},
        tables::rewind::report_stopped,
    },
    metrics::METRICS,
};

/// By this try, every other node has put its orders back.
const TRIES_BEFORE_REPORT: u32 = 3;

/// What to do with the part of a loss that is not stored yet.
enum Rest {
    Retry,
    GiveUp(&'static str),
}

impl Monitor {
    pub(super) async fn put_back(&mut self, fence: &Arc<Fence>) -> Result<()> {
        for sale in self.losses.keys().cloned().collect::<Vec<_>>() {
            // The loss stays in its place meanwhile, since a fault or a stop may end this at any point.
            let rest = match self.put_back_one(fence, &sale).await {
                // One sale's damaged rows must not keep the node from its other sales.
                Err(fault)
                    if self.loss(&sale).is_stopped && fault.kind == FaultKind::DuplicateKey =>
                {
                    Rest::GiveUp("the sale's rows are damaged")
                }
                rest => rest?,
            };
            let loss = self.loss(&sale);
            loss.tries += 1;
            match rest {
                Rest::Retry if loss.has_work() => {
                    if loss.tries == TRIES_BEFORE_REPORT {
                        loss.report_delay(&sale);
                    }
                    continue;
                }
                Rest::Retry => loss.report_done(&sale),
                Rest::GiveUp(cause) => loss.report_abandoned(&sale, cause),
            }
            self.losses.remove(&sale);
        }
        Ok(())
    }

    async fn put_back_one(&mut self, fence: &Arc<Fence>, id: &SaleId) -> Result<Rest> {
        const RESUMED: Rest = Rest::GiveUp("the sale has been resumed or deleted");
        if !self.loss(id).is_stopped {
            let intact_at = self.intact_at.max(self.loss(id).committed_at);
            let mut decision = self.commit(fence, id, vec![Command::Rewind { intact_at }]).await?;
            if let (None, Some(sale)) = (&decision.facts.sale, self.loss(id).sale_to_make()) {
                decision = self.commit(fence, id, vec![Command::RestoreTerms(sale)]).await?;
            }
            self.loss(id).is_stopped = true;
            let Some(sale) = decision.facts.sale else { return Ok(RESUMED) };
            if sale.is_rewound {
                report_stopped(id, "the ledger lacks commits of this node");
            }
            if sale.created_at < self.loss(id).created_at {
                return Ok(Rest::GiveUp("an earlier sale of the same name has come back"));
            }
            self.loss(id).is_closed = sale.closed_at.is_some();
        }
        if self.loss(id).is_closed {
            return self.repeat_refunds(fence, id).await.map(|()| Rest::Retry);
        }
        if let Some(terms) = self.loss(id).terms.clone() {
            match self.commit(fence, id, vec![Command::RestoreTerms(terms)]).await?.answers[0] {
                Ok(_) => self.loss(id).terms = None,
                Err(Refusal::NotRewound) => return Ok(RESUMED),
                Err(_) => {}
            }
        }
        let mut orders: Vec<Arc<Order>> = self.loss(id).orders.values().cloned().collect();
        orders.sort_unstable_by_key(|order| (order.status.restore_priority(), order.number));
        for orders in orders.chunks(LostOrder::MAX_PER_COMMAND) {
            let restore = Command::Restore(orders.iter().map(|order| (&**order).into()).collect());
            let decision = self.commit(fence, id, vec![restore]).await?;
            let Ok(Outcome::Restored { failed }) = &decision.answers[0] else { return Ok(RESUMED) };
            let (loss, stored) = (self.loss(id), decision.changes.events.len());
            let failed: HashSet<&OrderId> = failed.iter().map(|(id, _)| id).collect();
            for order in orders.iter().filter(|order| !failed.contains(&order.id)) {
                loss.orders.remove(&order.id);
            }
            loss.stored += stored;
            METRICS.orders_put_back.inc_by(stored as u64);
        }
        Ok(Rest::Retry)
    }

    /// A closed sale can have lost nothing else.
    async fn repeat_refunds(&mut self, fence: &Arc<Fence>, id: &SaleId) -> Result<()> {
        let cancelled =
            self.loss(id).orders.values().filter(|order| order.status == Status::Cancelled);
        let cancels: Vec<_> =
            cancelled.map(|order| Command::Cancel { id: order.id.clone(), force: true }).collect();
        for cancels in cancels.chunks(LostOrder::MAX_PER_COMMAND) {
            let decision = self.commit(fence, id, cancels.to_vec()).await?;
            self.loss(id).stored += decision.changes.events.len();
        }
        let loss = self.loss(id);
        (loss.orders, loss.terms) = <_>::default();
        Ok(())
    }

    fn loss(&mut self, sale: &SaleId) -> &mut Loss {
        self.losses.get_mut(sale).expect("only `put_back` removes a loss")
    }

    /// Other nodes wait for this one only while its heartbeat goes on.
    async fn commit(
        &mut self,
        fence: &Arc<Fence>,
        sale: &SaleId,
        commands: Vec<Command>,
    ) -> Result<Decision> {
        self.beat_if_due(fence).await?;
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        let batch = Batch { sale: sale.clone(), commands: Arc::new(commands), deadline };
        let db = self.core.connection_behind(fence).await?;
        let outcome =
            transact(&self.core, db, Guard::Pessimistic, &[&batch]).await?.pop().flatten();
        let outcome = outcome.expect("a lone batch waits for its lock");
        outcome.map_err(|unknown| Fault::new(FaultKind::Temporary, unknown))
    }
}
