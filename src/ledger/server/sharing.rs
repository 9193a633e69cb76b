//! Lets the small commits or reads of different sales share a transaction.
//!
//! A crowd that is spread over many sales makes small batches, and a transaction costs the server as
//! much as fifty orders do. So only two shared transactions are under way at once, and all the jobs
//! that wait go in the next one.
//!
//! A shared transaction never waits for one sale's lock while it holds the others'. It skips that
//! sale, whose job is tried with the other skipped jobs for a short time, and then goes alone.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashSet;
use futures_util::future::{join, join_all};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::timeout,
};

use super::Core;
use crate::{
    domain::SaleId,
    ledger::{LedgerError, Result},
    plumbing::{Backoff, IoThread},
};

/// A job of this many orders fills a transaction well enough by itself.
pub(super) const LARGE_JOB: usize = 64;
/// While one transaction waits for a sync or a reply, the server works on the other.
const CONCURRENT_TRANSACTIONS: usize = 2;
/// A transaction that takes longer may be waiting for a lock, so the next one starts beside it.
const SLOW_TRANSACTION: Duration = Duration::from_millis(50);
const MAX_JOBS_PER_TRANSACTION: usize = 256;

/// One for each job. A job that was skipped has none.
pub(super) type Outcomes<T> = Vec<Option<Result<T>>>;

pub(super) trait Shareable: Sized + Send + Sync + 'static {
    type Outcome: Send;

    fn sale(&self) -> &SaleId;

    fn is_small(&self) -> bool;

    /// Does the job in a transaction of its own, with retries.
    fn alone(&self, core: &Core) -> impl Future<Output = Result<Self::Outcome>> + Send;

    /// Does jobs of different sales in one transaction. `None` if that failed, and stored nothing.
    fn together(
        jobs: &[&Self],
        core: &Core,
    ) -> impl Future<Output = Option<Outcomes<Self::Outcome>>> + Send;
}

type Request<J> = (J, oneshot::Sender<Result<<J as Shareable>::Outcome>>);

pub(super) struct SharedTransactions<J: Shareable> {
    core: Arc<Core>,
    /// The channel needs no bound, since each sender waits for its reply.
    requests: mpsc::UnboundedSender<Request<J>>,
}

impl<J: Shareable> SharedTransactions<J> {
    pub fn start(thread: &IoThread, core: &Arc<Core>) -> Self {
        let (requests, waiting) = mpsc::unbounded_channel();
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..CONCURRENT_TRANSACTIONS {
            let (core, waiting) = (core.clone(), waiting.clone());
            thread.run(async move {
                let mut group = Vec::new();
                while waiting.lock().await.recv_many(&mut group, MAX_JOBS_PER_TRANSACTION).await > 0
                {
                    let work = tokio::spawn(run_group(std::mem::take(&mut group), core.clone()));
                    let _timed_out = timeout(SLOW_TRANSACTION, work).await;
                }
            });
        }
        Self { core: core.clone(), requests }
    }

    pub async fn run(&self, thread: &IoThread, job: J) -> Result<J::Outcome> {
        let (reply, outcome) = oneshot::channel();
        if job.is_small() {
            self.requests.send((job, reply)).map_err(|_| LedgerError::closed())?;
        } else {
            thread.run(run_group(vec![(job, reply)], self.core.clone()));
        }
        outcome.await.map_err(|_| LedgerError::closed())?
    }
}

async fn run_group<J: Shareable>(mut group: Vec<Request<J>>, core: Arc<Core>) {
    let mut sales = HashSet::default();
    let same_sale_again =
        group.extract_if(.., |(job, _)| !sales.insert(job.sale().clone())).collect();
    let share = async { run_each_alone(run_together(group, &core).await, &core).await };
    join(share, run_each_alone(same_sale_again, &core)).await;
}

/// Returns the requests that have not been answered.
async fn run_together<J: Shareable>(mut group: Vec<Request<J>>, core: &Core) -> Vec<Request<J>> {
    let (began, mut backoff) = (Instant::now(), Backoff::default());
    while group.len() > 1 && began.elapsed() < SLOW_TRANSACTION {
        let jobs: Vec<_> = group.iter().map(|(job, _)| job).collect();
        let Some(outcomes) = J::together(&jobs, core).await else { break };
        for ((job, reply), outcome) in std::mem::take(&mut group).into_iter().zip(outcomes) {
            match outcome {
                Some(outcome) => drop(reply.send(outcome)),
                None => group.push((job, reply)),
            }
        }
        if group.len() > 1 {
            backoff.wait().await;
        }
    }
    group
}

async fn run_each_alone<J: Shareable>(requests: Vec<Request<J>>, core: &Core) {
    join_all(
        requests
            .into_iter()
            .map(|(job, reply)| async move { reply.send(job.alone(core).await).is_ok() }),
    )
    .await;
}
