//! Turns a sale's errands into batches, so that a crowd shares its calls to Redis.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{sync::mpsc, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{domain::SaleId, engine::INBOX_CAPACITY};

/// Redis does nothing else while it runs a batch.
pub(super) const BATCH_LINES: usize = 1024;
const LINGER: Duration = Duration::from_secs(5);

pub(super) trait Errand: Send + 'static {
    /// Its cost, in lines of an order.
    fn lines(&self) -> usize;
}

/// Owns the task of every desk.
#[derive(Clone, Default)]
pub(super) struct Crew {
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Crew {
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

type Queues<T> = Arc<Mutex<HashMap<SaleId, mpsc::Sender<T>>>>;

/// A sale has a desk, and a task at it, only while errands come.
pub(super) struct Desks<T> {
    queues: Queues<T>,
    crew: Crew,
}

pub(super) struct Desk<T> {
    pub sale: SaleId,
    pub stopping: CancellationToken,
    queue: mpsc::Receiver<T>,
    queues: Queues<T>,
}

impl<T: Errand> Desks<T> {
    pub fn new(crew: &Crew) -> Self {
        Self { queues: Queues::default(), crew: crew.clone() }
    }

    /// Starts `serve` if the sale has no desk. A full desk drops the errand, as if Redis were down.
    pub fn hand_in<F>(&self, sale: &SaleId, errand: T, serve: impl FnOnce(Desk<T>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut queues = self.queues.lock();
        let queue = queues.entry(sale.clone()).or_insert_with(|| {
            let (sender, queue) = mpsc::channel(INBOX_CAPACITY);
            let (queues, stopping) = (self.queues.clone(), self.crew.stopping.clone());
            self.crew.tasks.spawn(serve(Desk { sale: sale.clone(), queue, queues, stopping }));
            sender
        });
        let _full = queue.try_send(errand);
    }
}

impl<T: Errand> Desk<T> {
    /// What has arrived, with no timer. After `None` the desk is gone, and its task must end.
    pub async fn next_batch(&mut self, most_lines: usize) -> Option<Vec<T>> {
        let arrival = self.stopping.run_until_cancelled(timeout(LINGER, self.queue.recv())).await;
        let first = match arrival {
            Some(Ok(errand)) => errand?,
            _ => self.take_or_close()?,
        };
        // Lets the requests that have already arrived join the batch.
        tokio::task::yield_now().await;
        let (mut lines, mut batch) = (first.lines(), vec![first]);
        while lines < most_lines
            && let Ok(errand) = self.queue.try_recv()
        {
            lines += errand.lines();
            batch.push(errand);
        }
        Some(batch)
    }

    /// Under the senders' lock, so that no errand is left behind.
    fn take_or_close(&mut self) -> Option<T> {
        let mut queues = self.queues.lock();
        self.queue.try_recv().inspect_err(|_| drop(queues.remove(&self.sale))).ok()
    }
}
