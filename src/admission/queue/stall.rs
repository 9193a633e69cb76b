//! A queue that works while the ledger is stalled must not be held up by readings of that ledger.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::task::TaskTracker;

/// How long anyone waits for a reading that they can do without.
const BRIEFLY: Duration = Duration::from_secs(1);

/// The ledger counts as stalled for as long as a reading that was too slow is still under way.
#[derive(Default)]
pub(super) struct Stall {
    overdue: TaskTracker,
}

impl Stall {
    /// `None` if there is no answer in time. During a stall, the reading is not even started.
    pub async fn try_briefly<F>(&self, start_reading: impl FnOnce() -> F) -> Option<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        if !self.overdue.is_empty() {
            return None;
        }
        let mut reading = Box::pin(start_reading());
        let answer = timeout(BRIEFLY, &mut reading).await.ok();
        if answer.is_none() {
            self.overdue.spawn(reading);
        }
        answer
    }
}
