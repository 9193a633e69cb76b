//! Tasks that are told to stop together, and waited for.

use tokio_util::{sync::CancellationToken, task::TaskTracker};

#[derive(Clone, Default)]
pub struct TaskGroup {
    pub tracker: TaskTracker,
    pub stopping: CancellationToken,
}

impl TaskGroup {
    /// Spawns work that a stop cancels. Spawn on `tracker` instead if the work must finish.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}
