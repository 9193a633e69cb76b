//! An order's place in a queue.

use std::sync::Arc;

use jiff::Timestamp;

use super::OrderRequest;

/// A ticket promises that its order is decided in order of arrival. It promises no units.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ticket {
    /// One more than the number of the ticket ahead.
    pub number: i64,
    pub order: Arc<OrderRequest>,
    /// The time by the queue's clock. It becomes the order's `created_at`.
    pub arrived_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Queued {
    pub ticket: Ticket,
    /// 1 at the front.
    pub position: i64,
    /// False for a resend, which gets the ticket that its id already has.
    pub is_new: bool,
}

/// A range of consecutive tickets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub first: i64,
    pub last: i64,
    /// The latest arrival in the range. A database that has lost commits gives the same numbers to
    /// later tickets, and this time tells them apart.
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
