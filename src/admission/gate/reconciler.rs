//! The task that overwrites one sale's gate from the ledger, while orders go on.
//!
//! A round reads the gate, and then the ledger. It sets the gate to the ledger's units minus the
//! units in flight. An order that commits between the two reads is counted twice until the next
//! round. The gate is then too low, which delays buyers for a moment, but lets no crowd through.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::{
    Gate, reconcile_request::ReconcileRequest, repair::Repair, segment::Segment,
    snapshot::SegmentSnapshot,
};
use crate::{
    batcher::{BATCH_LINES, BatchTask},
    domain::{Needs, SaleId},
};

/// The pause gives the orders in flight time to commit. An earlier round would find the same ones.
const PAUSE_FOR_COMMIT: Duration = Duration::from_millis(10);

pub(super) async fn serve(task: BatchTask<ReconcileRequest>, gate: Gate) {
    let segments = gate.segments(&task.sale);
    // Each line costs a few fields in every segment, so more segments get smaller batches.
    let max_lines = BATCH_LINES / segments.len().div_ceil(8);
    let rounds = async {
        while let Some(requests) = task.next_batch(max_lines, true).await {
            let in_flight = round(&gate, &task.sale, &segments, &requests).await;
            let may_come_again = requests.iter().all(|request| request.order.is_some());
            for request in requests {
                let _nobody_waits = request.done.send(());
            }
            if may_come_again && in_flight != Some(0) {
                sleep(PAUSE_FOR_COMMIT).await;
            }
        }
    };
    // A stop drops the waiting requests. They are only hints, and each may wait for a stalled
    // ledger.
    if task.stopping.run_until_cancelled(rounds).await.is_none() {
        task.abandon();
    }
}

/// Returns how many orders were in flight, or `None` if Redis or the ledger failed. Both log their
/// own failures.
async fn round(
    gate: &Gate,
    id: &SaleId,
    segments: &[Segment],
    requests: &[ReconcileRequest],
) -> Option<usize> {
    let needs = Needs {
        skus: requests.iter().flat_map(|request| request.skus.clone()).collect(),
        buyers: requests
            .iter()
            .filter_map(|request| Some(request.order.as_ref()?.buyer.clone()))
            .collect(),
        ..Needs::default()
    };
    let (redis, skus) = (gate.redis(), needs.skus.iter().cloned().collect::<Vec<_>>());
    let snapshots = segments.iter().map(|segment| SegmentSnapshot::take(redis, segment, &skus));
    let snapshots = try_join_all(snapshots).await.ok()?;
    let facts = gate.0.ledger.facts(id, needs).await.ok()?;

    let repair =
        Repair { keys: &gate.0.keys, snapshots: &snapshots, skus: &skus, requests, facts: &facts };
    let writes = segments.iter().zip(repair.writes());
    try_join_all(writes.map(|(segment, writes)| redis.ask::<()>(&segment.tag, writes)))
        .await
        .ok()?;
    Some(snapshots.iter().map(|snapshot| snapshot.in_flight.orders).sum())
}
