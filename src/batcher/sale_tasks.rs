//! One task for each sale that has work, and the state through which callers give it that work.
//!
//! A sale has an entry in the map exactly as long as it has a task. The first caller makes both,
//! and the task removes the entry when it is idle. One lock covers adding work and removing the
//! entry, so no work is left behind when a task ends.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{domain::SaleId, plumbing::TaskGroup};

/// How long an idle task waits for more work, so that it keeps what it has learned of its sale.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) trait TaskState: Default {
    /// Whether the task has no work, and so may end.
    fn is_idle(&self) -> bool;
}

/// Each sale's state, and the signal that wakes its task.
type States<S> = Arc<Mutex<HashMap<SaleId, (S, Arc<Notify>)>>>;

/// The callers' side.
pub(crate) struct SaleTasks<S> {
    states: States<S>,
    group: TaskGroup,
}

/// The side of one sale's task.
pub(crate) struct SaleTask<S> {
    pub sale: SaleId,
    pub stopping: CancellationToken,
    wake: Arc<Notify>,
    states: States<S>,
}

impl<S: TaskState> SaleTasks<S> {
    /// A stop of `group` waits for the tasks, and does not cancel them.
    pub fn new(group: &TaskGroup) -> Self {
        Self { states: States::default(), group: group.clone() }
    }

    /// Changes the sale's state and wakes its task. Spawns `run` if the sale has no task.
    pub fn update<T, F: Future<Output = ()> + Send + 'static>(
        &self,
        sale: &SaleId,
        change: impl FnOnce(&mut S) -> T,
        run: impl FnOnce(SaleTask<S>) -> F,
    ) -> T {
        let mut states = self.states.lock();
        let (state, wake) = states.entry(sale.clone()).or_insert_with(|| {
            let wake = Arc::new(Notify::new());
            self.group.tracker.spawn(run(SaleTask {
                sale: sale.clone(),
                stopping: self.group.stopping.clone(),
                wake: wake.clone(),
                states: self.states.clone(),
            }));
            (S::default(), wake)
        });
        if state.is_idle() {
            wake.notify_one();
        }
        change(state)
    }

    /// Reads the sale's state, and starts no task. Returns `None` if the sale has no task.
    pub fn peek<T>(&self, sale: &SaleId, read: impl FnOnce(&S) -> T) -> Option<T> {
        self.states.lock().get(sale).map(|(state, _)| read(state))
    }

    pub fn count(&self) -> usize {
        self.states.lock().len()
    }
}

impl<S: TaskState> SaleTask<S> {
    /// `act` holds the lock of all sales, so keep it short.
    pub fn with_state<T>(&self, act: impl FnOnce(&mut S) -> T) -> T {
        act(&mut self.states.lock().get_mut(&self.sale).expect("a running task has a state").0)
    }

    /// Returns `false` if no work has come. The entry is then removed, and the task must return.
    ///
    /// A task should linger only for a sale that exists, so that made-up names cannot fill the map.
    pub async fn wait_for_work(&self, mut lingers: bool) -> bool {
        while lingers && self.with_state(|state| state.is_idle()) {
            let woken = timeout(LINGER, self.wake.notified());
            lingers = self.stopping.run_until_cancelled(woken).await == Some(Ok(()));
        }
        !self.end_if_idle()
    }

    /// Returns `true` if it has removed the entry. The task must then return.
    pub fn end_if_idle(&self) -> bool {
        let mut states = self.states.lock();
        states[&self.sale].0.is_idle() && states.remove(&self.sale).is_some()
    }

    /// Removes the entry, and drops any work that is in it.
    pub fn abandon(self) {
        self.states.lock().remove(&self.sale);
    }
}
