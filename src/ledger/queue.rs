//! Where tickets wait to be decided: in one of the ledger's tables, or anywhere else behind [`Queue`].
//!
//! A ticket stays in its queue until its decision is on disk, and a worker always takes the front.
//! So a worker that dies or stalls can neither lose a ticket nor change their order.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use foldhash::HashMap;
use jiff::Timestamp;

use super::{Result, tickets::StoredTicket};
use crate::domain::{OrderId, OrderRequest, Queued, SaleId, Ticket};

pub const TICKETS_PER_LEASE: usize = 1024;

/// Keeps each sale's tickets apart, in the order of their arrival.
#[async_trait]
pub trait Queue: Send + Sync {
    /// Returns once the tickets are stored. `None` if the queue knows that there is no such sale.
    async fn push(&self, sale: &SaleId, arrivals: Arrivals) -> Result<Option<QueueState>>;

    /// Returns the queue's state, with the tickets of these orders.
    async fn find(&self, sale: &SaleId, ids: Vec<OrderId>) -> Result<QueueState>;

    async fn backlog(&self, sale: &SaleId) -> Result<Backlog>;

    /// Reads the tickets at the front, unless another worker has their lease.
    async fn take(&self, sale: &SaleId) -> Result<Front<Box<dyn QueueLease + '_>>>;

    async fn sales_with_tickets(&self) -> Result<Vec<SaleId>>;

    /// Whether the transaction that decides a ticket also removes it.
    fn is_in_ledger(&self) -> bool;
}

#[derive(Clone)]
pub struct Arrivals {
    /// No two orders have the same id. An id that is already queued keeps its ticket.
    pub orders: Vec<Arc<OrderRequest>>,
    /// A time from the ledger's clock, so that a slower clock cannot date orders before the start.
    pub not_before: Timestamp,
    /// An order that would make the queue longer than this gets no ticket.
    pub max_backlog: u32,
}

#[derive(Debug, Default)]
pub struct QueueState {
    /// The number of the first ticket. If the queue is empty, the number of the next one.
    pub head: i64,
    pub length: i64,
    pub places: HashMap<OrderId, Queued>,
}

impl QueueState {
    pub fn new(head: i64, length: i64, tickets: impl IntoIterator<Item = StoredTicket>) -> Self {
        let mut state = Self { head, length, places: HashMap::default() };
        for ticket in tickets.into_iter().filter_map(|stored| stored.read().ok()) {
            state.note(ticket, false);
        }
        state
    }

    /// Puts the orders that have no place at the back, while there is room. Returns their tickets.
    pub fn admit(&mut self, arrivals: &Arrivals, now: Timestamp) -> Vec<Ticket> {
        let (mut issued, arrived_at) = (Vec::new(), now.max(arrivals.not_before));
        for order in &arrivals.orders {
            if self.length < arrivals.max_backlog.into() && !self.places.contains_key(&order.id) {
                let number = self.head + self.length;
                let ticket = Ticket { number, order: order.clone(), arrived_at };
                self.length += 1;
                self.note(ticket.clone(), true);
                issued.push(ticket);
            }
        }
        issued
    }

    fn note(&mut self, ticket: Ticket, is_new: bool) {
        let position = (ticket.number - self.head).max(0) + 1;
        self.places.insert(ticket.order.id.clone(), Queued { ticket, position, is_new });
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Backlog {
    pub tickets: i64,
    /// How long the ticket at the front has waited, by the queue's clock.
    pub oldest: Duration,
}

impl Backlog {
    /// The times are microseconds since 1970. A ticket that cannot be read may have none.
    pub fn new(tickets: i64, front_arrived_at: Option<i64>, now: i64) -> Self {
        let waited = front_arrived_at.and_then(|at| now.checked_sub(at)?.try_into().ok());
        Self { tickets, oldest: Duration::from_micros(waited.unwrap_or(0)) }
    }
}

pub enum Front<T> {
    Empty,
    /// Another worker has the lease. No ticket before `head` is left.
    Busy {
        head: i64,
    },
    /// At least one ticket, and the lease. The tickets stay in the queue.
    Taken(Vec<StoredTicket>, T),
}

/// Keeps other workers away for a few seconds at most. It saves work, and safety does not need it.
#[async_trait]
pub trait QueueLease: Send {
    async fn release(self: Box<Self>, outcome: LeaseOutcome<'_>) -> Result<()>;
}

#[derive(Clone, Copy)]
pub enum LeaseOutcome<'a> {
    /// The decisions of these tickets, the first of those that were taken, are on disk.
    Decided(&'a [Ticket]),
    /// The very first ticket cannot be read, and is to be set aside.
    Unreadable(&'a StoredTicket),
    Undecided,
}
