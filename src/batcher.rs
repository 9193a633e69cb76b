//! Turns a sale's errands into batches, so that a crowd shares its calls to Redis, a queue or the ledger.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{domain::SaleId, ledger::LedgerError, plumbing::TaskGroup};

/// The most that waits in one line for one sale. More are shed.
pub const MAX_WAITING: usize = 16_384;
/// Redis does nothing else while it runs a batch.
pub(crate) const BATCH_LINES: usize = 1024;
const LINGER: Duration = Duration::from_secs(5);

/// It says nothing of the outcome: the caller sends the same command again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Busy {
    #[error("too many requests are waiting for this sale")]
    Overloaded,
    #[error(transparent)]
    Unavailable(#[from] LedgerError),
}

pub(crate) trait Errand: Send + 'static {
    /// Its cost, in lines of an order.
    fn lines(&self) -> usize;
}

type Trays<T> = Arc<Mutex<HashMap<SaleId, mpsc::Sender<T>>>>;

/// A sale has a desk, and a task at it, only while errands come.
pub(crate) struct Desks<T> {
    trays: Trays<T>,
    tasks: TaskGroup,
}

pub(crate) struct Desk<T> {
    pub sale: SaleId,
    pub stopping: CancellationToken,
    /// Whether it waits a while for more errands.
    pub lingers: bool,
    tray: mpsc::Receiver<T>,
    trays: Trays<T>,
}

impl<T: Errand> Desks<T> {
    pub fn new(tasks: &TaskGroup) -> Self {
        Self { trays: Trays::default(), tasks: tasks.clone() }
    }

    /// Starts `serve` if the sale has no desk. A full desk drops the errand.
    pub fn hand_in<F>(&self, sale: &SaleId, errand: T, serve: impl FnOnce(Desk<T>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut trays = self.trays.lock();
        let tray = trays.entry(sale.clone()).or_insert_with(|| {
            let (sender, tray) = mpsc::channel(MAX_WAITING);
            let (trays, stopping) = (self.trays.clone(), self.tasks.stopping.clone());
            self.tasks.tracker.spawn(serve(Desk {
                sale: sale.clone(),
                tray,
                trays,
                stopping,
                lingers: true,
            }));
            sender
        });
        let _full = tray.try_send(errand);
    }
}

/// An errand that a full desk has dropped gets no reply.
pub(crate) async fn reply_by<T>(deadline: Instant, reply: oneshot::Receiver<T>) -> Result<T, Busy> {
    let reply = timeout_at(deadline, reply).await.map_err(|_| LedgerError::TooSlow)?;
    reply.map_err(|_| Busy::Overloaded)
}

impl<T: Errand> Desk<T> {
    /// What has arrived, with no timer. After `None` the desk is gone, and its task must end.
    pub async fn next_batch(&mut self, most_lines: usize) -> Option<Vec<T>> {
        let linger = if self.lingers { LINGER } else { Duration::ZERO };
        let arrival = self.stopping.run_until_cancelled(timeout(linger, self.tray.recv())).await;
        let first = match arrival {
            Some(Ok(errand)) => errand?,
            _ => self.take_or_close()?,
        };
        // Lets the requests that have already arrived join the batch.
        tokio::task::yield_now().await;
        let (mut lines, mut batch) = (first.lines(), vec![first]);
        while lines < most_lines
            && let Ok(errand) = self.tray.try_recv()
        {
            lines += errand.lines();
            batch.push(errand);
        }
        Some(batch)
    }

    /// Under the senders' lock, so that no errand is left behind.
    fn take_or_close(&mut self) -> Option<T> {
        let mut trays = self.trays.lock();
        self.tray.try_recv().inspect_err(|_| drop(trays.remove(&self.sale))).ok()
    }
}
