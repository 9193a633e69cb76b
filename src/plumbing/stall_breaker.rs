//! Skips optional reads while the server that answers them is stalled.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::task::TaskTracker;

/// How long a caller waits for a read that it can do without.
const READ_TIMEOUT: Duration = Duration::from_secs(1);

/// The server counts as stalled for as long as a read that has timed out is still running.
#[derive(Default)]
pub struct StallBreaker {
    overdue: TaskTracker,
}

impl StallBreaker {
    /// Returns `None` if the read times out. During a stall, the read is not even started.
    pub async fn try_briefly<F>(&self, start_read: impl FnOnce() -> F) -> Option<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        if !self.overdue.is_empty() {
            return None;
        }
        let mut read = Box::pin(start_read());
        let answer = timeout(READ_TIMEOUT, &mut read).await.ok();
        if answer.is_none() {
            self.overdue.spawn(read);
        }
        answer
    }
}
