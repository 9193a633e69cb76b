//! The task of one active sale.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    Shared,
    inbox::{Inbox, Waiting},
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
    let mut seller =
        Seller { ledger: &*engine.ledger, sale: &task.sale, copy: &copy, commits_fail: false };
    let mut has_just_committed = false;
    loop {
        // Those who waited through a commit go at once, so that the ledger works on them while
        // its answers are being sent.
        if !std::mem::take(&mut has_just_committed) {
            // Lets the requests that have already arrived join the batch. It waits for no others.
            tokio::task::yield_now().await;
        }
        let started = Instant::now();
        let turn = engine.turns.acquire().await.expect("it is never closed");
        let mut batch = task.with_state(Inbox::take_batch);
        if !batch.is_empty() {
            drop_the_late(&mut batch);
            let contenders =
                screen_batch(&engine, &task.sale, &copy, batch, seller.commits_fail).await;
            has_just_committed = !contenders.is_empty();
            seller.commit(contenders).await;
            let time = started.elapsed();
            task.with_state(|inbox| inbox.record_batch_time(time));
            continue;
        }
        drop(turn);
        let sale_exists = copy.lock().state.is_some();
        if !task.wait_for_work(sale_exists).await {
            return;
        }
    }
}

/// They have been told to try again.
fn drop_the_late(batch: &mut Vec<(Command, Waiting)>) {
    let now = Instant::now();
    batch.retain(|(_, waiting)| waiting.deadline > now);
}

struct Seller<'a> {
    ledger: &'a dyn Ledger,
    sale: &'a SaleId,
    copy: &'a Mutex<LocalCopy>,
    /// Whether the latest commit failed.
    commits_fail: bool,
}

impl Seller<'_> {
    async fn commit_and_count(&self, batch: Batch) -> Result<Decision, LedgerError> {
        METRICS.batch_commands.observe(u32::try_from(batch.weight()).unwrap_or(u32::MAX).into());
        let _timer = METRICS.commit_seconds.start_timer();
        self.ledger.commit(batch).await.inspect_err(|_| METRICS.commit_failures.inc())
    }

    async fn commit(&mut self, mut batch: Vec<(Command, Waiting)>) {
        loop {
            drop_the_late(&mut batch);
            let (commands, waiting): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let Some(first) = waiting.iter().map(|waiting| waiting.deadline).min() else { return };

            let (sale, commands) = (self.sale.clone(), Arc::new(commands));
            let attempt = Batch { sale, commands: commands.clone(), deadline: first.into_std() };
            match self.commit_and_count(attempt).await {
                Ok(decision) => {
                    self.commits_fail = false;
                    self.copy.lock().learn(&decision.facts);
                    for (waiting, answer) in waiting.into_iter().zip(decision.answers) {
                        waiting.tell(Ok(answer));
                    }
                    return;
                }
                // The oldest ran out of time, and the others still have theirs.
                Err(LedgerError::TooSlow) if first <= Instant::now() => {
                    batch = Arc::unwrap_or_clone(commands).into_iter().zip(waiting).collect();
                }
                Err(error) => {
                    self.commits_fail = true;
                    for waiting in waiting {
                        waiting.tell(Err(error.clone()));
                    }
                    return;
                }
            }
        }
    }
}
