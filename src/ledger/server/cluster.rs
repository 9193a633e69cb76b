//! Clusters such as Galera, where nodes may write through different members at once.
//!
//! A lock holds only on its own member. The cluster instead aborts the later of two transactions that
//! write one row, and every change of a sale writes the sale's row. So that is an ordinary conflict.
//!
//! The quicker transaction wins, so one member's small batches could starve another's large one.
//! To take turns, a batch that has lost first calls [`give_way`]. Then it raises the sale's version in
//! a commit that is too short to lose, which aborts its rival. The rival then gives way too.

use std::{sync::LazyLock, time::Duration};

use parking_lot::Mutex;

use crate::{metrics::METRICS, plumbing::LogThrottle};

/// Time enough for another member to commit a full batch.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Waits for a random time, so that two members do not abort each other for ever.
pub(super) async fn give_way() {
    METRICS.guard_conflicts.inc();
    warn_of_conflicts();
    tokio::time::sleep(LONGEST_WAIT.mul_f32(fastrand::f32())).await;
}

pub(super) fn warn_of_conflicts() {
    static THROTTLE: LazyLock<Mutex<LogThrottle>> = LazyLock::new(Mutex::default);
    if THROTTLE.lock().allow() {
        tracing::warn!(
            "nodes write through different members of a Galera cluster, which is safe but slow; \
             point them all at one member"
        );
    }
}
