//! The task that overwrites one sale's gate from the ledger, while orders go on.
//!
//! A round reads the gate, then the ledger, and leaves in the gate what the ledger has, less what was
//! in flight. An order that lands between the two readings is counted twice, until the next round.
//! That errs low, which holds buyers up for a moment and lets no crowd through.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::{Gate, doubt::Doubt, reading::Reading, repair::Repair, segment::Segment};
use crate::{
    batcher::{BATCH_LINES, BatchTask},
    domain::{Needs, SaleId},
};

/// Between rounds that can only find the same orders in flight: time for a commit.
const PAUSE: Duration = Duration::from_millis(10);

pub(super) async fn serve(task: BatchTask<Doubt>, gate: Gate) {
    let segments = gate.segments(&task.sale);
    // Each line is a few fields in every segment.
    let max_lines = BATCH_LINES / segments.len().div_ceil(8);
    let rounds = async {
        while let Some(doubts) = task.next_batch(max_lines, true).await {
            let in_flight = round(&gate, &task.sale, &segments, &doubts).await;
            let may_come_again = doubts.iter().all(|doubt| doubt.order.is_some());
            for doubt in doubts {
                let _nobody_waits = doubt.done.send(());
            }
            if may_come_again && in_flight != Some(0) {
                sleep(PAUSE).await;
            }
        }
    };
    // A stop does not wait for a backlog of hints, each of which may wait for a stalled ledger.
    if task.stopping.run_until_cancelled(rounds).await.is_none() {
        task.abandon();
    }
}

/// Gives how many orders were in flight. `None` if Redis or the ledger fails: each logs that itself.
async fn round(gate: &Gate, id: &SaleId, segments: &[Segment], doubts: &[Doubt]) -> Option<usize> {
    let needs = Needs {
        skus: doubts.iter().flat_map(|doubt| doubt.skus.clone()).collect(),
        buyers: doubts
            .iter()
            .filter_map(|doubt| Some(doubt.order.as_ref()?.buyer.clone()))
            .collect(),
        ..Needs::default()
    };
    let (redis, skus) = (gate.redis(), needs.skus.iter().cloned().collect::<Vec<_>>());
    let readings = segments.iter().map(|segment| Reading::take(redis, segment, &skus));
    let readings = try_join_all(readings).await.ok()?;
    let facts = gate.0.ledger.facts(id, needs).await.ok()?;

    let repair =
        Repair { keys: &gate.0.keys, readings: &readings, skus: &skus, doubts, facts: &facts };
    let writes = segments.iter().zip(repair.writes());
    try_join_all(writes.map(|(segment, writes)| redis.ask::<()>(&segment.tag, writes)))
        .await
        .ok()?;
    Some(readings.iter().map(|reading| reading.in_flight.orders).sum())
}
