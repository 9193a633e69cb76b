//! Stops the sales that have losses, and restores them with the commands that an operator would use.
//!
//! An order may need units that another node has yet to give back, or a restock that the operator has
//! yet to repeat. So what fails is tried again at each heartbeat, until the sale is resumed.

use std::{sync::Arc, time::Instant};

use super::{Monitor, losses::Loss};
use crate::{
    domain::{Command, Decision, LostOrder, Order, OrderId, Outcome, SaleId, Status},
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
/// About an hour. After that, a sale of the same name would be another sale.
const TRIES_FOR_A_MISSING_SALE: u32 = 3600;
const IDS_IN_REPORT: usize = 20;

impl Monitor {
    pub(super) async fn put_back(&mut self, fence: &Arc<Fence>) -> Result<()> {
        for sale in self.losses.keys().cloned().collect::<Vec<_>>() {
            let mut loss = self.losses.remove(&sale).expect("it was just listed");
            let may_go_on = self.put_back_one(fence, &sale, &mut loss).await;
            let may_go_on = may_go_on.or_else(|fault| pass_over_damage(&sale, &loss, fault));
            loss.tries += u32::from(may_go_on.is_ok());
            let is_over = matches!(may_go_on, Ok(false));
            if is_over || (may_go_on.is_ok() && loss.tries == TRIES_BEFORE_REPORT) {
                report_remaining(&sale, &loss, is_over);
            }
            if !is_over && loss.has_work() {
                self.losses.insert(sale, loss);
            }
            may_go_on?;
        }
        Ok(())
    }

    /// Takes from `loss` what it has stored. Returns whether the rest may yet be stored.
    async fn put_back_one(
        &mut self,
        fence: &Arc<Fence>,
        id: &SaleId,
        loss: &mut Loss,
    ) -> Result<bool> {
        if !loss.is_stopped || loss.terms.is_some() {
            let terms = loss.terms.clone().map(Command::RestoreTerms);
            let whole_at = self.whole_at.max(loss.committed_at);
            let stop = (!loss.is_stopped).then_some(Command::Rewind { whole_at });
            let decision = self.commit(fence, id, terms.into_iter().chain(stop).collect()).await?;
            let Some(sale) = decision.facts.sale else {
                return Ok(!loss.is_stopped && loss.tries < TRIES_FOR_A_MISSING_SALE);
            };
            if !std::mem::replace(&mut loss.is_stopped, true) && sale.is_rewound {
                report_stopped(
                    std::slice::from_ref(id),
                    "the ledger has lost commits of this node",
                );
            }
            loss.terms.take_if(|_| decision.answers[0].is_ok());
            if sale.created_at < loss.created_at {
                return Ok(false); // an earlier sale of this name has come back
            }
            if sale.closed_at.is_some() {
                return self.repeat_refunds(fence, id, loss).await.map(|()| false);
            }
        }
        self.restore_orders(fence, id, loss).await
    }

    async fn restore_orders(
        &mut self,
        fence: &Arc<Fence>,
        id: &SaleId,
        loss: &mut Loss,
    ) -> Result<bool> {
        let mut orders: Vec<Arc<Order>> = loss.orders.values().cloned().collect();
        orders.sort_unstable_by_key(|order| (order.status.restore_priority(), order.number));
        for orders in orders.chunks(LostOrder::MAX_PER_COMMAND) {
            let restore = Command::Restore(orders.iter().map(|order| (&**order).into()).collect());
            let decision = self.commit(fence, id, vec![restore]).await?;
            let Ok(Outcome::Restored { failed }) = &decision.answers[0] else { return Ok(false) };
            let has_failed = |id: &OrderId| failed.iter().any(|(failed, _)| failed == id);
            for order in orders.iter().filter(|order| !has_failed(&order.id)) {
                loss.orders.remove(&order.id);
            }
            let stored = decision.changes.events.len();
            if stored > 0 {
                METRICS.orders_put_back.inc_by(stored as u64);
                tracing::warn!(sale = id.as_str(), "put back {stored} lost orders and payments");
            }
        }
        Ok(true)
    }

    /// A closed sale can have lost nothing else.
    async fn repeat_refunds(
        &mut self,
        fence: &Arc<Fence>,
        id: &SaleId,
        loss: &mut Loss,
    ) -> Result<()> {
        let cancelled = loss.orders.values().filter(|order| order.status == Status::Cancelled);
        let cancels: Vec<_> =
            cancelled.map(|order| Command::Cancel { id: order.id.clone(), force: true }).collect();
        for cancels in cancels.chunks(LostOrder::MAX_PER_COMMAND) {
            self.commit(fence, id, cancels.to_vec()).await?;
        }
        loss.orders.clear();
        Ok(())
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

impl Loss {
    fn has_work(&self) -> bool {
        !self.is_stopped || self.terms.is_some() || !self.orders.is_empty()
    }
}

/// Under a sale's lock, only damaged tables give a duplicate key. A sale that has stopped does no
/// harm, so it must not keep the node from its other sales.
fn pass_over_damage(sale: &SaleId, loss: &Loss, fault: Fault) -> Result<bool> {
    if !(fault.kind == FaultKind::DuplicateKey && loss.is_stopped) {
        return Err(fault);
    }
    if loss.tries == 0 {
        tracing::error!(%sale, "cannot put back lost orders, since the sale's rows are damaged: {fault}");
    }
    Ok(true)
}

pub(super) fn report_remaining(sale: &SaleId, loss: &Loss, is_over: bool) {
    if loss.orders.is_empty() {
        return;
    }
    let ids: Vec<_> = loss.orders.keys().take(IDS_IN_REPORT).map(OrderId::as_str).collect();
    let next = match (is_over, loss.is_stopped) {
        (true, _) => "this node has given up on them",
        (false, true) => "repeat any restock or new item that was lost, and this node tries again",
        (false, false) => "the sale itself is lost; make it again, and this node tries again",
    };
    let count = loss.orders.len();
    tracing::error!(%sale, ?ids, "cannot put back {count} lost orders: {next}");
}
