//! The task of one active sale: it takes a batch, has it screened, and commits the rest.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    Shared,
    inbox::{Inbox, Waiter},
    local_copy::LocalCopy,
    screening::screen_batch,
};
use crate::{
    batcher::SaleTask,
    domain::{Command, Decision, SaleId},
    ledger::{Batch, Ledger, LedgerError},
    metrics::METRICS,
};

pub(super) async fn run(engine: Arc<Shared>, task: SaleTask<Inbox>) {
    let copy = task.with_state(|inbox| inbox.copy.clone());
    let mut committer =
        Committer { ledger: &*engine.ledger, sale: &task.sale, copy: &copy, commits_fail: false };
    let mut has_just_committed = false;
    loop {
        // Commands that waited through a commit go at once, so that the ledger works on them while
        // that commit's answers are being sent.
        if !std::mem::take(&mut has_just_committed) {
            // Yielding lets the requests that have already reached the node join the batch.
            tokio::task::yield_now().await;
        }
        let started = Instant::now();
        let permit = engine.batch_permits.acquire().await.expect("the semaphore is never closed");
        let mut batch = task.with_state(Inbox::take_batch);
        if !batch.is_empty() {
            drop_overdue(&mut batch);
            let remaining =
                screen_batch(&engine, &task.sale, &copy, batch, committer.commits_fail).await;
            has_just_committed = !remaining.is_empty();
            committer.commit(remaining).await;
            let time = started.elapsed();
            task.with_state(|inbox| inbox.record_batch_time(time));
            continue;
        }
        drop(permit);
        let sale_exists = copy.lock().state.is_some();
        if !task.wait_for_work(sale_exists).await {
            return;
        }
    }
}

/// Drops the commands that are past their deadline. Their callers have been told to try again.
fn drop_overdue(batch: &mut Vec<(Command, Waiter)>) {
    let now = Instant::now();
    batch.retain(|(_, waiter)| waiter.deadline > now);
}

struct Committer<'a> {
    ledger: &'a dyn Ledger,
    sale: &'a SaleId,
    copy: &'a Mutex<LocalCopy>,
    /// Whether the latest commit failed.
    commits_fail: bool,
}

impl Committer<'_> {
    async fn commit_and_count(&self, batch: Batch) -> Result<Decision, LedgerError> {
        METRICS.batch_commands.observe(u32::try_from(batch.weight()).unwrap_or(u32::MAX).into());
        let _timer = METRICS.commit_seconds.start_timer();
        self.ledger.commit(batch).await.inspect_err(|_| METRICS.commit_failures.inc())
    }

    async fn commit(&mut self, mut batch: Vec<(Command, Waiter)>) {
        loop {
            drop_overdue(&mut batch);
            let (commands, waiters): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let Some(earliest) = waiters.iter().map(|waiter| waiter.deadline).min() else { return };

            let (sale, commands) = (self.sale.clone(), Arc::new(commands));
            let attempt = Batch { sale, commands: commands.clone(), deadline: earliest.into_std() };
            match self.commit_and_count(attempt).await {
                Ok(decision) => {
                    self.commits_fail = false;
                    self.copy.lock().refresh(&decision.facts);
                    for (waiter, answer) in waiters.into_iter().zip(decision.answers) {
                        waiter.answer(Ok(answer));
                    }
                    return;
                }
                // Only the oldest command has run out of time, so the others are tried again.
                Err(LedgerError::TooSlow) if earliest <= Instant::now() => {
                    batch = Arc::unwrap_or_clone(commands).into_iter().zip(waiters).collect();
                }
                Err(error) => {
                    self.commits_fail = true;
                    for waiter in waiters {
                        waiter.answer(Err(error.clone()));
                    }
                    return;
                }
            }
        }
    }
}
