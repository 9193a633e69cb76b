//! Batches a sale's requests, so that a crowd shares its calls to Redis, a queue or the ledger.
//!
//! A caller submits a request, which carries a channel for the reply. The sale's task takes the
//! requests that have arrived as one batch, serves them, and takes the next batch. No timer fills
//! a batch, so a lone request is served at once, and batches grow only under load.
//!
//! `sale_tasks` starts and ends the tasks. The engine and the queue workers use it directly.

mod sale_tasks;

use std::collections::VecDeque;

pub(crate) use sale_tasks::{SaleTask, SaleTasks, TaskState};
use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};

use crate::{domain::SaleId, ledger::LedgerError, plumbing::TaskGroup};

/// The most requests of one kind that may wait for one sale. Further requests are shed.
pub const MAX_WAITING: usize = 16_384;
/// The order lines in a batch. Redis does nothing else while it runs one, so a batch must be short.
pub(crate) const BATCH_LINES: usize = 1024;

/// A failure that says nothing about the outcome. The caller should send the same command again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Busy {
    #[error("too many requests are waiting for this sale")]
    Overloaded,
    #[error(transparent)]
    Unavailable(#[from] LedgerError),
}

pub(crate) trait Request {
    /// The request's share of a batch, counted in order lines.
    fn lines(&self) -> usize {
        1
    }
}

pub(crate) struct Batcher<R>(SaleTasks<VecDeque<R>>);

/// The task that serves one sale's requests.
pub(crate) type BatchTask<R> = SaleTask<VecDeque<R>>;

impl<R> TaskState for VecDeque<R> {
    fn is_idle(&self) -> bool {
        self.is_empty()
    }
}

impl<R: Request> Batcher<R> {
    pub fn new(tasks: &TaskGroup) -> Self {
        Self(SaleTasks::new(tasks))
    }

    /// Spawns `serve` if the sale has no task. Drops the request if too many are waiting.
    pub fn submit<F>(&self, sale: &SaleId, request: R, serve: impl FnOnce(BatchTask<R>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let push = |waiting: &mut VecDeque<R>| {
            if waiting.len() < MAX_WAITING {
                waiting.push_back(request);
            }
        };
        self.0.update(sale, push, serve);
    }
}

impl<R: Request> BatchTask<R> {
    /// The task must return after `None`. See [`SaleTask::wait_for_work`] for `lingers`.
    pub async fn next_batch(&self, max_lines: usize, lingers: bool) -> Option<Vec<R>> {
        self.wait_for_work(lingers).await.then_some(())?;
        // Yielding lets the requests that have already reached the node join the batch.
        tokio::task::yield_now().await;
        self.with_state(|waiting| {
            let (mut count, mut lines) = (0, 0);
            while count < waiting.len() && lines < max_lines {
                lines += waiting[count].lines();
                count += 1;
            }
            Some(waiting.drain(..count).collect())
        })
    }
}

/// Waits for the reply to a request. A closed channel means that the request was shed.
pub(crate) async fn reply_by<T>(deadline: Instant, reply: oneshot::Receiver<T>) -> Result<T, Busy> {
    let reply = timeout_at(deadline, reply).await.map_err(|_| LedgerError::TooSlow)?;
    reply.map_err(|_| Busy::Overloaded)
}
