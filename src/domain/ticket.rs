//! An order's place in a queue.

use std::sync::Arc;

use jiff::Timestamp;

use super::OrderRequest;

/// It promises a decision in its turn, and no units.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ticket {
    /// One more than that of the ticket ahead.
    pub number: i64,
    pub order: Arc<OrderRequest>,
    /// By the queue's clock. It becomes the order's `created_at`.
    pub arrived_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Queued {
    pub ticket: Ticket,
    /// 1 at the front.
    pub position: i64,
    /// Not to a resend, which is given the ticket that its id has.
    pub is_new: bool,
}

/// Neighbouring tickets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub first: i64,
    pub last: i64,
    /// Tells them from later tickets, which a database that lost commits gives the same numbers.
    pub arrived_by: Timestamp,
}

impl Span {
    pub(super) fn of(tickets: &[Ticket]) -> Option<Self> {
        Some(Self {
            first: tickets.first()?.number,
            last: tickets.last()?.number,
            arrived_by: tickets.iter().map(|ticket| ticket.arrived_at).max()?,
        })
    }
}
