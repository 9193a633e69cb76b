//! The task of one active sale.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    Shared,
    in_line::InLine,
    inbox::{Inbox, Waiting},
    local_copy::LocalCopy,
};
use crate::{
    batcher::SaleTask,
    domain::{Command, Decision, Needs, SaleId, screen},
    ledger::{Batch, Ledger, LedgerError, queue::Queue},
    metrics::METRICS,
};

pub(super) async fn run(engine: Arc<Shared>, task: SaleTask<Inbox>) {
    let copy = task.with_state(|inbox| inbox.copy.clone());
    let mut seller = Seller {
        ledger: &*engine.ledger,
        queue: engine.queue.as_deref(),
        sale: &task.sale,
        copy: &copy,
        commits_fail: false,
    };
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
            let contenders = seller.answer_losers(batch).await;
            has_just_committed = !contenders.is_empty();
            seller.commit(contenders).await;
            let time = started.elapsed();
            task.with_state(|inbox| inbox.record_batch_time(time));
            continue;
        }
        drop(turn);
        let sale_exists = copy.lock().knows_the_sale();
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
    queue: Option<&'a dyn Queue>,
    sale: &'a SaleId,
    copy: &'a Mutex<LocalCopy>,
    /// Then every order is screened, so that resends and losers still get their answer.
    commits_fail: bool,
}

impl Seller<'_> {
    /// The losers' path: one read, and no lock, for all orders that look like losers.
    /// Returns the commands that are still to be decided, in their order.
    async fn answer_losers(&self, batch: Vec<(Command, Waiting)>) -> Vec<(Command, Waiting)> {
        let commands = || batch.iter().map(|(command, _)| command);
        let losing = self.likely_losers(&batch);
        if !losing.contains(&true) {
            return batch;
        }
        let losers =
            commands().zip(&losing).filter_map(|(command, loses)| loses.then_some(command));
        let needs = Needs::of(losers);
        let in_line = InLine::among(&needs.orders, self.queue, self.sale).await;
        let snapshot = self.ledger.facts(self.sale, needs).await;
        if let Ok(facts) = &snapshot {
            self.copy.lock().learn(facts);
        }

        let mut contenders = Vec::new();
        for ((command, waiting), loses) in batch.into_iter().zip(losing) {
            let answer = match &snapshot {
                _ if !loses => None,
                Ok(facts) if in_line.awaits_decision(&command, facts) => None,
                Ok(facts) => screen(facts, &command).map(Ok),
                Err(error) => Some(Err(error.clone())),
            };
            match answer {
                Some(answer) => waiting.tell(answer),
                None => contenders.extend(waiting.pass_on().map(|waiting| (command, waiting))),
            }
        }
        contenders
    }

    fn likely_losers(&self, batch: &[(Command, Waiting)]) -> Vec<bool> {
        let copy = self.copy.lock();
        let loses = |(command, waiting): &(Command, Waiting)| {
            self.commits_fail
                || waiting.wants_only_screening()
                || matches!(command, Command::Place(request) if copy.outlook(request).may_lose())
        };
        batch.iter().map(loses).collect()
    }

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
