//! The task that checks one sale's orders against its segments, and settles their passes.

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use futures_util::future::join_all;
use tokio::{sync::oneshot, time::Instant};

use super::{
    Gate, GateAnswer, Method, Pass, lua,
    segment::{Claim, Segment, Verdict},
    watch,
};
use crate::{
    batcher::{BATCH_LINES, BatchTask, Request},
    domain::{OrderRequest, SaleId},
};

/// How often the ordered items are reconciled. A gate whose counts are too high stops no order, so
/// nothing else would trigger a repair.
const RECONCILE_INTERVAL: Duration = Duration::from_millis(500);

pub(super) enum CheckerRequest {
    Take(Claim, oneshot::Sender<GateAnswer>),
    Settle { segment: usize, id: String, lost: Option<Arc<OrderRequest>> },
}

impl Request for CheckerRequest {
    fn lines(&self) -> usize {
        match self {
            Self::Take(claim, _) => claim.lines.len(),
            Self::Settle { .. } => 1,
        }
    }
}

pub(super) async fn serve(task: BatchTask<CheckerRequest>, gate: Gate) {
    let checker = Checker { segments: gate.segments(&task.sale), sale: task.sale.clone(), gate };
    let (mut ordered_skus, mut next_reconcile) = (HashSet::<String>::default(), Instant::now());
    while let Some(requests) = task.next_batch(BATCH_LINES, true).await {
        let (mut orders, mut settled) = (Vec::new(), Vec::new());
        for request in requests {
            match request {
                CheckerRequest::Take(claim, reply) => {
                    let new = claim.lines.iter().filter(|(sku, _)| !ordered_skus.contains(sku));
                    ordered_skus.extend(new.map(|(sku, _)| sku.clone()).collect::<Vec<_>>());
                    orders.push(WaitingOrder { claim, reply });
                }
                CheckerRequest::Settle { segment, id, lost } => settled.push((segment, id, lost)),
            }
        }
        tokio::join!(checker.settle(settled), checker.admit(orders));
        if Instant::now() >= next_reconcile && !ordered_skus.is_empty() {
            let skus: Vec<_> = ordered_skus.drain().filter_map(|sku| sku.parse().ok()).collect();
            checker.gate.reconcile_items(&checker.sale, &skus);
            next_reconcile = Instant::now() + RECONCILE_INTERVAL;
        }
    }
}

struct Checker {
    gate: Gate,
    sale: SaleId,
    segments: Vec<Segment>,
}

/// An order that waits for the gate's answer. If this is dropped, the order bypasses the gate.
struct WaitingOrder {
    claim: Claim,
    reply: oneshot::Sender<GateAnswer>,
}

impl Checker {
    /// Each order tries its buyer's home segment first, and then the others one by one.
    async fn admit(&self, orders: Vec<WaitingOrder>) {
        let home = |order: &WaitingOrder| Claim::home(&order.claim.buyer, self.segments.len());
        let mut at_home: Vec<Vec<_>> = self.segments.iter().map(|_| Vec::new()).collect();
        for order in orders {
            at_home[home(&order)].push(order);
        }
        let tries = at_home.into_iter().enumerate().map(|(at, group)| self.try_segment(at, group));
        let mut short: Vec<_> = join_all(tries).await.into_iter().flatten().collect();

        for at in 0..self.segments.len() {
            let from_other_homes = short.extract_if(.., |order| home(order) != at).collect();
            short.extend(self.try_segment(at, from_other_homes).await);
        }
        for order in short {
            let _has_given_up = order.reply.send(GateAnswer::Stopped);
        }
    }

    /// Returns the orders for which the segment has too few units.
    async fn try_segment(&self, at: usize, mut orders: Vec<WaitingOrder>) -> Vec<WaitingOrder> {
        orders.retain(|order| !order.reply.is_closed());
        if orders.is_empty() {
            return orders;
        }
        let (redis, segment) = (self.gate.redis(), &self.segments[at]);
        let claims: Vec<_> = orders.iter().map(|order| &order.claim).collect();
        let verdicts = match self.gate.0.settings.method {
            Method::Lua => lua::take(redis, segment, &claims).await,
            Method::Watch => watch::take(redis, segment, &claims).await,
        };
        let Some(verdicts) = verdicts else { return Vec::new() };

        let mut short = Vec::new();
        for (order, verdict) in orders.into_iter().zip(verdicts) {
            let answer = match verdict {
                Verdict::Passed => {
                    let (gate, sale) = (self.gate.clone(), self.sale.clone());
                    GateAnswer::Passed(Pass { gate, sale, segment: at, id: order.claim.id })
                }
                Verdict::AlreadyPassed => GateAnswer::AlreadyPassed,
                Verdict::OverLimit => GateAnswer::Stopped,
                Verdict::TooFewUnits => {
                    short.push(order);
                    continue;
                }
            };
            if let Err(GateAnswer::Passed(too_late)) = order.reply.send(answer) {
                too_late.settle(None);
            }
        }
        short
    }

    /// Only the reconciler gives a loser's units back, since an order that got a 503 may have won.
    async fn settle(&self, settled: Vec<(usize, String, Option<Arc<OrderRequest>>)>) {
        let calls = self.segments.iter().enumerate().filter_map(|(at, segment)| {
            let own = || settled.iter().filter(move |(segment, ..)| *segment == at);
            let ended: Vec<_> = own().map(|(_, id, _)| id).collect();
            let lost: Vec<_> =
                own().filter(|(.., lost)| lost.is_some()).map(|(_, id, _)| id).collect();
            let mut writes = redis::pipe();
            segment.end_passes(&mut writes, &ended, &lost);
            (!writes.is_empty()).then(|| self.gate.redis().ask::<()>(&segment.tag, writes))
        });
        join_all(calls).await;
        for order in settled.into_iter().filter_map(|(.., lost)| lost) {
            self.gate.reconcile_order(&self.sale, order);
        }
    }
}
