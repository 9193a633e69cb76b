//! Drains one queue into the engine: a task for each sale that has tickets, a turn for each batch.
//!
//! Every node tries for each turn. Whether it gets one or not, it learns how far the line has
//! come, and so whom to wake.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::waiters::Waiters;
use crate::{
    batcher::{SaleTask, SaleTasks, TaskState},
    domain::{Answer, Command, Invalid, Outcome, Refusal, SaleId, SaleState, Ticket},
    engine::Engine,
    ledger::{
        REQUEST_TIMEOUT,
        queue::{Front, LeaseOutcome, Queue, QueueLease},
        tickets::StoredTicket,
    },
    plumbing::{Backoff, TaskGroup},
};

/// Finds the tickets of a node that has died. A node's own arrivals wake its workers at once.
const BETWEEN_LOOKOUTS: Duration = Duration::from_millis(500);
/// What could pass sooner has been tried again already.
const AFTER_FAILURE: Duration = Duration::from_secs(1);
/// Finds a resume or an end, whichever node made it.
const WHILE_PAUSED: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Workers(Arc<Shared>);

struct Shared {
    queue: Arc<dyn Queue>,
    engine: Engine,
    sales: SaleTasks<WorkerState>,
}

#[derive(Default)]
struct WorkerState {
    waiters: Waiters,
    /// Whether tickets may have arrived since the worker began its latest round.
    is_woken: bool,
}

impl TaskState for WorkerState {
    fn is_idle(&self) -> bool {
        !self.is_woken && self.waiters.is_empty()
    }
}

type Worker = SaleTask<WorkerState>;

enum Round {
    Empty,
    Moved,
    Busy {
        head: i64,
    },
    /// The tickets keep their places.
    Paused,
    /// Its cause is logged where it arose.
    Failed,
}

impl Workers {
    pub fn start(queue: Arc<dyn Queue>, engine: Engine, tasks: &TaskGroup) -> Self {
        let workers = Self(Arc::new(Shared { queue, engine, sales: SaleTasks::new(tasks) }));
        tasks.spawn(workers.clone().look_out());
        workers
    }

    pub fn queue(&self) -> &dyn Queue {
        &*self.0.queue
    }

    pub fn are_draining(&self, sale: &SaleId) -> bool {
        self.0.sales.peek(sale, |_| ()).is_some()
    }

    pub fn wake(&self, sale: &SaleId) {
        self.update(sale, |state| state.is_woken = true);
    }

    /// Ends when the ticket has left the queue: with its answer, if this node decided it.
    pub fn listen(
        &self,
        sale: &SaleId,
        ticket: &Ticket,
    ) -> impl Future<Output = Option<Answer>> + use<> {
        let answer = self.update(sale, |state| state.waiters.add(ticket));
        async { answer.await.ok() }
    }

    fn update<T>(&self, sale: &SaleId, change: impl FnOnce(&mut WorkerState) -> T) -> T {
        self.0.sales.update(sale, change, |worker| self.clone().drain(worker))
    }

    async fn look_out(self) {
        loop {
            for sale in self.queue().sales_with_tickets().await.unwrap_or_default() {
                self.wake(&sale);
            }
            sleep(BETWEEN_LOOKOUTS).await;
        }
    }

    async fn drain(self, worker: Worker) {
        let (mut backoff, mut last_head, mut was_paused) = (Backoff::default(), None, false);
        while let Some(round) = self.round(&worker, was_paused).await {
            was_paused = matches!(round, Round::Paused);
            match round {
                Round::Empty if worker.end_if_idle() => return,
                Round::Empty | Round::Moved => backoff = Backoff::default(),
                Round::Paused => sleep(WHILE_PAUSED).await,
                Round::Failed => {
                    worker.stopping.run_until_cancelled(sleep(AFTER_FAILURE)).await;
                }
                Round::Busy { head } => {
                    if last_head.replace(head) != Some(head) {
                        backoff = Backoff::default();
                    }
                    backoff.wait().await;
                }
            }
        }
    }

    /// `None` once the node is stopping. The tickets stay, for its next start or for another node.
    async fn round(&self, worker: &Worker, was_paused: bool) -> Option<Round> {
        let so_far = worker.with_state(|state| {
            state.is_woken = false;
            state.waiters.so_far
        });
        let release_before =
            |head| worker.with_state(|state| state.waiters.release_before(head, so_far));
        let Worker { sale, stopping, .. } = worker;
        if was_paused
            && let Some(head) = stopping.run_until_cancelled(self.head_if_paused(sale)).await?
        {
            release_before(head);
            return Some(Round::Paused);
        }
        // From before the taking, so that a worker that was frozen does not act on an old reading.
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        Some(match stopping.run_until_cancelled(self.queue().take(sale)).await? {
            Ok(Front::Empty) => {
                release_before(i64::MAX);
                Round::Empty
            }
            Ok(Front::Busy { head }) => {
                release_before(head);
                Round::Busy { head }
            }
            Ok(Front::Taken(entries, turn)) => {
                release_before(entries[0].number);
                match readable_front(&entries) {
                    Ok(tickets) => self.redeem(worker, tickets, turn, deadline).await,
                    Err(cause) => set_aside(sale, &entries[0], &cause, turn).await,
                }
            }
            Err(_) => Round::Failed,
        })
    }

    /// Costs far less than a turn, which reads a whole batch and takes the sale's lock.
    async fn head_if_paused(&self, sale: &SaleId) -> Option<i64> {
        self.0.engine.state(sale).await.filter(|&state| state == SaleState::Paused)?;
        let line = self.queue().find(sale, Vec::new()).await.ok()?;
        (line.length > 0).then_some(line.head)
    }

    async fn redeem(
        &self,
        worker: &Worker,
        tickets: Arc<[Ticket]>,
        turn: Box<dyn QueueLease + '_>,
        deadline: Instant,
    ) -> Round {
        let sale = &worker.sale;
        let command = Command::Redeem {
            tickets: tickets.clone(),
            are_in_ledger: self.queue().is_in_ledger(),
        };
        let answer = self.0.engine.submit_by(sale, command, deadline).await;
        let Ok(Ok(Outcome::Redeemed(answers))) = answer else {
            let _or_it_lapses = turn.release(LeaseOutcome::Undecided).await;
            return if answer == Ok(Err(Refusal::Paused)) { Round::Paused } else { Round::Failed };
        };
        // First, so that whoever hears the last answer finds the queue empty.
        let ended = turn.release(LeaseOutcome::Decided(&tickets[..answers.len()])).await;
        let dropped = answers.iter().filter(|&answer| *answer == Err(Refusal::UnknownSale)).count();
        if dropped > 0 {
            tracing::warn!(%sale, tickets = dropped, "dropped the tickets of a sale that is not there, or was deleted");
        }
        worker.with_state(|state| {
            tickets
                .iter()
                .zip(&answers)
                .for_each(|(ticket, answer)| state.waiters.tell(ticket, answer));
        });
        ended.map_or(Round::Failed, |()| Round::Moved)
    }
}

/// Up to the first that cannot be read. The error is for the very first.
fn readable_front(entries: &[StoredTicket]) -> Result<Arc<[Ticket]>, Invalid> {
    let rest = entries[1..].iter().map_while(|entry| entry.read().ok());
    Ok(std::iter::once(entries[0].read()?).chain(rest).collect())
}

async fn set_aside(
    sale: &SaleId,
    entry: &StoredTicket,
    cause: &Invalid,
    turn: Box<dyn QueueLease + '_>,
) -> Round {
    if turn.release(LeaseOutcome::Unreadable(entry)).await.is_err() {
        return Round::Failed;
    }
    tracing::error!(%sale, ticket = entry.number, cause = cause.0, "set aside a ticket that cannot be read");
    Round::Moved
}
