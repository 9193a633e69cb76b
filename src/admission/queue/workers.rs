//! Drains one queue into the engine, with a worker task for each sale that has tickets.
//!
//! In each round, a worker:
//!
//! 1. takes the queue lease, which covers one batch of tickets at the front of the queue,
//! 2. has the engine decide those tickets,
//! 3. releases the lease, after which the decided tickets are gone from the queue,
//! 4. answers the requests that wait for them on this node.
//!
//! Every node competes for each lease. A worker that does not get the lease still learns the head
//! of the queue, and wakes the waiters whose tickets are before it.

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

/// Polling finds the tickets of a node that has died. A node's own orders wake its workers at once.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The pause is long, because the layers below have already retried any brief fault.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How often a worker checks whether any node has resumed or ended a paused sale.
const PAUSED_POLL_INTERVAL: Duration = Duration::from_millis(250);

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

/// How one round of a worker ended.
enum Round {
    Empty,
    Advanced,
    LeasedElsewhere {
        head: i64,
    },
    /// The sale is paused, and its tickets keep their places.
    Paused,
    /// The layer that failed has logged the cause.
    Failed,
}

impl Workers {
    pub fn start(queue: Arc<dyn Queue>, engine: Engine, tasks: &TaskGroup) -> Self {
        let workers = Self(Arc::new(Shared { queue, engine, sales: SaleTasks::new(tasks) }));
        tasks.spawn(workers.clone().poll_for_tickets());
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

    /// Waits until the ticket has left the queue. Returns its answer if this node decided it.
    pub fn wait_for_ticket(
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

    async fn poll_for_tickets(self) {
        loop {
            for sale in self.queue().sales_with_tickets().await.unwrap_or_default() {
                self.wake(&sale);
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn drain(self, worker: Worker) {
        let (mut backoff, mut last_head, mut was_paused) = (Backoff::default(), None, false);
        while let Some(round) = self.round(&worker, was_paused).await {
            was_paused = matches!(round, Round::Paused);
            match round {
                Round::Empty if worker.end_if_idle() => return,
                Round::Empty | Round::Advanced => backoff = Backoff::default(),
                Round::Paused => sleep(PAUSED_POLL_INTERVAL).await,
                Round::Failed => {
                    worker.stopping.run_until_cancelled(sleep(PAUSE_AFTER_FAILURE)).await;
                }
                Round::LeasedElsewhere { head } => {
                    if last_head.replace(head) != Some(head) {
                        backoff = Backoff::default();
                    }
                    backoff.wait().await;
                }
            }
        }
    }

    /// Returns `None` once the node is stopping. The tickets stay for its next start or another
    /// node.
    async fn round(&self, worker: &Worker, was_paused: bool) -> Option<Round> {
        let added = worker.with_state(|state| {
            state.is_woken = false;
            state.waiters.added
        });
        let release_before =
            |head| worker.with_state(|state| state.waiters.release_before(head, added));
        let Worker { sale, stopping, .. } = worker;
        if was_paused
            && let Some(head) = stopping.run_until_cancelled(self.head_if_paused(sale)).await?
        {
            release_before(head);
            return Some(Round::Paused);
        }
        // The deadline is set before the lease is taken, so that a worker that was frozen does not
        // act on an old read.
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        Some(match stopping.run_until_cancelled(self.queue().take(sale)).await? {
            Ok(Front::Empty) => {
                release_before(i64::MAX);
                Round::Empty
            }
            Ok(Front::Busy { head }) => {
                release_before(head);
                Round::LeasedElsewhere { head }
            }
            Ok(Front::Taken(stored, lease)) => {
                release_before(stored[0].number);
                match readable_front(&stored) {
                    Ok(tickets) => self.redeem(worker, tickets, lease, deadline).await,
                    Err(cause) => set_aside(sale, &stored[0], &cause, lease).await,
                }
            }
            Err(_) => Round::Failed,
        })
    }

    /// This check is far cheaper than a round, which reads a whole batch and takes the sale's lock.
    async fn head_if_paused(&self, sale: &SaleId) -> Option<i64> {
        self.0.engine.state(sale).await.filter(|&state| state == SaleState::Paused)?;
        let queue = self.queue().find(sale, Vec::new()).await.ok()?;
        (queue.length > 0).then_some(queue.head)
    }

    async fn redeem(
        &self,
        worker: &Worker,
        tickets: Arc<[Ticket]>,
        lease: Box<dyn QueueLease + '_>,
        deadline: Instant,
    ) -> Round {
        let sale = &worker.sale;
        let command = Command::Redeem {
            tickets: tickets.clone(),
            are_in_ledger: self.queue().is_in_ledger(),
        };
        let answer = self.0.engine.submit_by(sale, command, deadline).await;
        let Ok(Ok(Outcome::Redeemed(answers))) = answer else {
            let _or_it_expires = lease.release(LeaseOutcome::Undecided).await;
            return if answer == Ok(Err(Refusal::Paused)) { Round::Paused } else { Round::Failed };
        };
        // The lease is released first, so that the buyer who hears the last answer finds the queue
        // empty.
        let released = lease.release(LeaseOutcome::Decided(&tickets[..answers.len()])).await;
        let dropped = answers.iter().filter(|&answer| *answer == Err(Refusal::UnknownSale)).count();
        if dropped > 0 {
            tracing::warn!(%sale, tickets = dropped, "dropped the tickets of a sale that is not there, or was deleted");
        }
        worker.with_state(|state| {
            tickets
                .iter()
                .zip(&answers)
                .for_each(|(ticket, answer)| state.waiters.answer(ticket, answer));
        });
        released.map_or(Round::Failed, |()| Round::Advanced)
    }
}

/// Parses tickets up to the first unreadable one. Fails only if the very first is unreadable.
fn readable_front(stored: &[StoredTicket]) -> Result<Arc<[Ticket]>, Invalid> {
    let rest = stored[1..].iter().map_while(|ticket| ticket.read().ok());
    Ok(std::iter::once(stored[0].read()?).chain(rest).collect())
}

async fn set_aside(
    sale: &SaleId,
    ticket: &StoredTicket,
    cause: &Invalid,
    lease: Box<dyn QueueLease + '_>,
) -> Round {
    if lease.release(LeaseOutcome::Unreadable(ticket)).await.is_err() {
        return Round::Failed;
    }
    tracing::error!(%sale, ticket = ticket.number, cause = cause.0, "set aside a ticket that cannot be read");
    Round::Advanced
}
