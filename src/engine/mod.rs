//! Turns single commands into batches: one task for each active sale, one commit for each batch.
//!
//! 1. A submitted command waits in its sale's `inbox`.
//! 2. The sale's `committer` takes the commands that have arrived as one batch.
//! 3. `screening` answers the orders that would change nothing, from one read.
//! 4. The ledger decides and commits the rest. Only after that are their callers answered.
//!
//! Each read and commit refreshes the sale's `local_copy`. `expiry` submits commands of its own.

mod clock_steps;
mod committer;
mod expiry;
mod inbox;
mod local_copy;
mod screening;

use std::sync::Arc;

use inbox::{Inbox, Reply, Waiter};
use jiff::Timestamp;
use local_copy::LocalCopy;
use tokio::{
    sync::{Semaphore, oneshot},
    time::Instant,
};

use crate::{
    batcher::{Busy, SaleTasks},
    domain::{Answer, Command, Cooldown, Needs, SaleId, SaleState},
    ledger::{Ledger, LedgerError, REQUEST_TIMEOUT, queue::Queue},
    plumbing::{StallBreaker, TaskGroup},
};

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    ledger: Arc<dyn Ledger>,
    queue: Option<Arc<dyn Queue>>,
    inboxes: SaleTasks<Inbox>,
    /// Limits how many sales have a batch under way. The other sales' batches grow meanwhile.
    batch_permits: Semaphore,
    screening_stall: StallBreaker,
    tasks: TaskGroup,
}

impl Engine {
    /// Starts the engine with the expiry of holds and the watch on the clock. `queue` is where this node's orders get tickets.
    pub fn start(ledger: Arc<dyn Ledger>, queue: Option<Arc<dyn Queue>>) -> Self {
        let tasks = TaskGroup::default();
        let inboxes = SaleTasks::new(&tasks);
        let batch_permits =
            Semaphore::new(ledger.max_concurrent_sales().unwrap_or(Semaphore::MAX_PERMITS));
        let engine = Self(Arc::new(Shared {
            ledger,
            queue,
            inboxes,
            batch_permits,
            screening_stall: StallBreaker::default(),
            tasks,
        }));
        engine.0.tasks.spawn(expiry::run(engine.clone()));
        engine.0.tasks.spawn(clock_steps::run(engine.0.ledger.clone()));
        engine
    }

    pub fn ledger(&self) -> &dyn Ledger {
        &*self.0.ledger
    }

    /// Submits the command at once. The command is decided even if the caller does not await the
    /// answer.
    pub fn submit(
        &self,
        sale: &SaleId,
        command: Command,
    ) -> impl Future<Output = Result<Answer, Busy>> + use<> {
        self.submit_by(sale, command, Instant::now() + REQUEST_TIMEOUT)
    }

    /// Like [`Self::submit`], for a command that has already used some of its time.
    pub fn submit_by(
        &self,
        sale: &SaleId,
        command: Command,
        deadline: Instant,
    ) -> impl Future<Output = Result<Answer, Busy>> + use<> {
        self.push(sale, command, deadline, Reply::Decided)
    }

    /// Reads the sale's state from the ledger, since any node may have changed it. Returns `None`
    /// if the read fails or there is no such sale.
    pub fn state(&self, sale: &SaleId) -> impl Future<Output = Option<SaleState>> + use<> {
        let (ledger, sale) = (self.0.ledger.clone(), sale.clone());
        async move { ledger.facts(&sale, Needs::default()).await.ok()?.state() }
    }

    /// The ledger's time when this node last saw the sale, or 1970 if it has no local copy.
    pub fn seen_at(&self, sale: &SaleId) -> Timestamp {
        self.read_copy(sale, |copy| copy.seen_at).unwrap_or_default()
    }

    /// The sale's cooldown, as this node last saw it.
    pub fn cooldown(&self, sale: &SaleId) -> Option<Cooldown> {
        self.read_copy(sale, |copy| copy.cooldown)?
    }

    /// Returns `None` if the sale has no task, and so no local copy.
    fn read_copy<T>(&self, sale: &SaleId, read: impl FnOnce(&LocalCopy) -> T) -> Option<T> {
        self.0.inboxes.peek(sale, |inbox| read(&inbox.copy.lock()))
    }

    fn push<T>(
        &self,
        sale: &SaleId,
        command: Command,
        deadline: Instant,
        reply: fn(oneshot::Sender<Result<T, LedgerError>>) -> Reply,
    ) -> impl Future<Output = Result<T, Busy>> + use<T> {
        let (sender, answer) = oneshot::channel();
        let waiter = Waiter { reply: reply(sender), deadline };
        let push = |inbox: &mut Inbox| inbox.push(command, waiter);
        let accepted =
            self.0.inboxes.update(sale, push, |task| committer::run(self.0.clone(), task));
        async move {
            accepted?;
            match tokio::time::timeout_at(deadline, answer).await {
                Ok(Ok(answer)) => Ok(answer?),
                Ok(Err(_)) | Err(_) => Err(LedgerError::TooSlow.into()),
            }
        }
    }

    /// How many sales have a task now.
    pub fn active_sales(&self) -> usize {
        self.0.inboxes.count()
    }

    /// Decides all that has been submitted, then closes the ledger.
    pub async fn stop(&self) {
        self.0.tasks.stop().await;
        self.0.ledger.close().await;
    }
}
