//! The task that takes one sale's orders through its segments, and ends their passes.

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use futures_util::future::join_all;
use tokio::{sync::oneshot, time::Instant};

use super::{
    Entry, Gate, Method, Pass, lua,
    segment::{Claim, Segment, Verdict},
    watch,
};
use crate::{
    batcher::{BATCH_LINES, BatchTask, Request},
    domain::{OrderRequest, SaleId},
};

/// A gate that is too high stops nobody, and so raises no doubt by itself.
const BETWEEN_CHECKS: Duration = Duration::from_millis(500);

pub(super) enum Call {
    Enter(Claim, oneshot::Sender<Entry>),
    Settle { segment: usize, id: String, lost: Option<Arc<OrderRequest>> },
}

impl Request for Call {
    fn lines(&self) -> usize {
        match self {
            Self::Enter(claim, _) => claim.lines.len(),
            Self::Settle { .. } => 1,
        }
    }
}

pub(super) async fn serve(task: BatchTask<Call>, gate: Gate) {
    let entrance = Entrance { segments: gate.segments(&task.sale), sale: task.sale.clone(), gate };
    let (mut wanted, mut next_check) = (HashSet::<String>::default(), Instant::now());
    while let Some(calls) = task.next_batch(BATCH_LINES, true).await {
        let (mut arrivals, mut settled) = (Vec::new(), Vec::new());
        for call in calls {
            match call {
                Call::Enter(claim, entry) => {
                    let new = claim.lines.iter().filter(|(sku, _)| !wanted.contains(sku));
                    wanted.extend(new.map(|(sku, _)| sku.clone()).collect::<Vec<_>>());
                    arrivals.push(Arrival { claim, entry });
                }
                Call::Settle { segment, id, lost } => settled.push((segment, id, lost)),
            }
        }
        tokio::join!(entrance.settle(settled), entrance.admit(arrivals));
        if Instant::now() >= next_check && !wanted.is_empty() {
            let skus: Vec<_> = wanted.drain().filter_map(|sku| sku.parse().ok()).collect();
            entrance.gate.doubt_items(&entrance.sale, &skus);
            next_check = Instant::now() + BETWEEN_CHECKS;
        }
    }
}

struct Entrance {
    gate: Gate,
    sale: SaleId,
    segments: Vec<Segment>,
}

/// Dropping it lets the order go on with no gate.
struct Arrival {
    claim: Claim,
    entry: oneshot::Sender<Entry>,
}

impl Entrance {
    /// Each order tries its buyer's own segment, and then the others in turn.
    async fn admit(&self, arrivals: Vec<Arrival>) {
        let home = |arrival: &Arrival| Claim::home(&arrival.claim.buyer, self.segments.len());
        let mut at_home: Vec<Vec<_>> = self.segments.iter().map(|_| Vec::new()).collect();
        for arrival in arrivals {
            at_home[home(&arrival)].push(arrival);
        }
        let tries = at_home.into_iter().enumerate().map(|(at, group)| self.try_segment(at, group));
        let mut short: Vec<_> = join_all(tries).await.into_iter().flatten().collect();

        for at in 0..self.segments.len() {
            let strangers = short.extract_if(.., |arrival| home(arrival) != at).collect();
            short.extend(self.try_segment(at, strangers).await);
        }
        for arrival in short {
            let _has_given_up = arrival.entry.send(Entry::Stopped);
        }
    }

    /// Gives back those that it has too few units for.
    async fn try_segment(&self, at: usize, mut arrivals: Vec<Arrival>) -> Vec<Arrival> {
        arrivals.retain(|arrival| !arrival.entry.is_closed());
        if arrivals.is_empty() {
            return arrivals;
        }
        let (redis, segment) = (self.gate.redis(), &self.segments[at]);
        let claims: Vec<_> = arrivals.iter().map(|arrival| &arrival.claim).collect();
        let verdicts = match self.gate.0.settings.method {
            Method::Lua => lua::take(redis, segment, &claims).await,
            Method::Watch => watch::take(redis, segment, &claims).await,
        };
        let Some(verdicts) = verdicts else { return Vec::new() };

        let mut short = Vec::new();
        for (arrival, verdict) in arrivals.into_iter().zip(verdicts) {
            let entry = match verdict {
                Verdict::Passed => {
                    let (gate, sale) = (self.gate.clone(), self.sale.clone());
                    Entry::Passed(Pass { gate, sale, segment: at, id: arrival.claim.id })
                }
                Verdict::Known => Entry::Known,
                Verdict::OverLimit => Entry::Stopped,
                Verdict::Short => {
                    short.push(arrival);
                    continue;
                }
            };
            if let Err(Entry::Passed(too_late)) = arrival.entry.send(entry) {
                too_late.settle(None);
            }
        }
        short
    }

    /// A loser's units come back through the reconciler, since a 503 may yet have won.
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
            self.gate.doubt_order(&self.sale, order);
        }
    }
}
