//! Turns single commands into batches: one task for each active sale, one commit for each batch.

mod expiry;
mod inbox;
mod local_copy;
mod screening;
mod seller;

use std::sync::Arc;

use inbox::{Inbox, Reply, Waiting};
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
    plumbing::{StallGuard, TaskGroup},
};

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    ledger: Arc<dyn Ledger>,
    queue: Option<Arc<dyn Queue>>,
    inboxes: SaleTasks<Inbox>,
    /// A sale needs one for each batch.
    turns: Semaphore,
    screening_stall: StallGuard,
    tasks: TaskGroup,
}

impl Engine {
    /// Also starts to expire holds, whichever node made them. `queue` is where this node's orders wait.
    pub fn start(ledger: Arc<dyn Ledger>, queue: Option<Arc<dyn Queue>>) -> Self {
        let tasks = TaskGroup::default();
        let inboxes = SaleTasks::new(&tasks);
        let turns = Semaphore::new(ledger.sales_at_once().unwrap_or(Semaphore::MAX_PERMITS));
        let engine = Self(Arc::new(Shared {
            ledger,
            queue,
            inboxes,
            turns,
            screening_stall: StallGuard::default(),
            tasks,
        }));
        engine.0.tasks.spawn(expiry::run(engine.clone()));
        engine
    }

    pub fn ledger(&self) -> &dyn Ledger {
        &*self.0.ledger
    }

    /// Takes the command at once. It is decided whether or not the caller awaits the answer, which
    /// comes only after the commit.
    pub fn submit(
        &self,
        sale: &SaleId,
        command: Command,
    ) -> impl Future<Output = Result<Answer, Busy>> + use<> {
        self.submit_by(sale, command, Instant::now() + REQUEST_TIMEOUT)
    }

    /// For a command that has spent some of its time elsewhere.
    pub fn submit_by(
        &self,
        sale: &SaleId,
        command: Command,
        deadline: Instant,
    ) -> impl Future<Output = Result<Answer, Busy>> + use<> {
        self.push(sale, command, deadline, Reply::Decided)
    }

    /// From the ledger, since any node may have changed it. `None` if the ledger cannot say, or has
    /// no such sale.
    pub fn state(&self, sale: &SaleId) -> impl Future<Output = Option<SaleState>> + use<> {
        let (ledger, sale) = (self.0.ledger.clone(), sale.clone());
        async move { ledger.facts(&sale, Needs::default()).await.ok()?.state() }
    }

    /// The ledger's time at this node's latest answer in the sale. 1970 if there was none.
    pub fn seen_at(&self, sale: &SaleId) -> Timestamp {
        self.read_copy(sale, |copy| copy.seen_at).unwrap_or_default()
    }

    /// As of this node's latest answer in the sale.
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
        let waiting = Waiting { reply: reply(sender), deadline };
        let push = |inbox: &mut Inbox| inbox.push(command, waiting);
        let taken = self.0.inboxes.update(sale, push, |task| seller::run(self.0.clone(), task));
        async move {
            taken?;
            match tokio::time::timeout_at(deadline, answer).await {
                Ok(Ok(answer)) => Ok(answer?),
                Ok(Err(_)) | Err(_) => Err(LedgerError::TooSlow.into()),
            }
        }
    }

    /// The sales that have a task and an inbox now.
    pub fn active_sales(&self) -> usize {
        self.0.inboxes.count()
    }

    /// Decides all that has been submitted, then closes the ledger.
    pub async fn stop(&self) {
        self.0.tasks.stop().await;
        self.0.ledger.close().await;
    }
}
