//! A queue that works while the ledger is stalled must not be held up by readings of that ledger.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

/// How long anyone waits for a reading that they can do without.
const BRIEFLY: Duration = Duration::from_secs(1);
/// How long nobody waits for one, once one has been too slow.
const ASSUME_STALLED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Stall {
    until: Mutex<Option<Instant>>,
}

impl Stall {
    /// `None` if there is no answer in time.
    pub async fn try_briefly<T>(&self, read: impl Future<Output = T>) -> Option<T> {
        let now = Instant::now();
        if *self.until.lock() > Some(now) {
            return None;
        }
        let answer = timeout_at(now + BRIEFLY, read).await.ok();
        if answer.is_none() {
            *self.until.lock() = Some(Instant::now() + ASSUME_STALLED);
        }
        answer
    }
}
