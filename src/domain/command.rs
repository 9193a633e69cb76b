//! What can be asked of a sale, and what it answers.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Basket, BuyerId, LostOrder, Metadata, Order, OrderId, Patch, Queued, Refusal, Revision, Sale,
    SaleReport, Ticket, Units,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// The request is shared, because it may be screened several times before it is decided.
    Place(Arc<OrderRequest>),
    /// Decides the front of a queue. Losers are stored too, so a ticket that comes again changes
    /// nothing. While the sale is paused, its tickets wait.
    Redeem {
        tickets: Arc<[Ticket]>,
        /// The tickets are rows of the ledger, and are removed in the commit that decides them.
        are_in_ledger: bool,
    },
    Confirm {
        id: OrderId,
        metadata: Metadata,
    },
    Cancel {
        id: OrderId,
        force: bool,
    },
    ExpireHolds,
    /// Makes the sale, or replaces all its terms.
    Put {
        terms: Box<Patch>,
        precondition: Precondition,
    },
    Patch {
        patch: Box<Patch>,
        precondition: Precondition,
    },
    SetPaused(bool),
    /// Resumes the sale even if it is rewound. The operator has restored all that can be.
    ForceResume,
    /// Stops a sale that may have lost orders since `intact_at`.
    Rewind {
        intact_at: Timestamp,
    },
    Restore(Arc<[LostOrder]>),
    /// Repeats a lost edit, given the sale as that edit left it.
    RestoreTerms(Arc<Sale>),
    Close {
        has_tickets: bool,
    },
    Delete {
        precondition: Precondition,
        /// The number of sold units whose orders the operator agrees to lose.
        sold: Option<Units>,
        has_tickets: bool,
        /// The `seq` up to which the shop has had its webhooks. `None` if no webhooks are sent.
        delivered_through: Option<i64>,
    },
}

impl Command {
    /// Whether the command is about the sale itself, and not its orders.
    pub fn is_an_edit(&self) -> bool {
        matches!(
            self,
            Self::Put { .. }
                | Self::Patch { .. }
                | Self::SetPaused(_)
                | Self::ForceResume
                | Self::Rewind { .. }
                | Self::RestoreTerms(_)
                | Self::Close { .. }
                | Self::Delete { .. }
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OrderRequest {
    pub id: OrderId,
    pub buyer: BuyerId,
    pub lines: Basket,
    pub metadata: Metadata,
    /// The order comes from the buyer's own browser, which is not trusted.
    pub is_by_token: bool,
}

impl OrderRequest {
    /// A buyer who has this many orders, of any status, cannot place another with a token.
    pub const MAX_BY_TOKEN: usize = 10;

    /// Checks that this request repeats the buyer and lines of the order that already has its id.
    pub fn check_repeats(&self, buyer: &BuyerId, lines: &Basket) -> Result<(), Refusal> {
        if (&self.buyer, &self.lines) == (buyer, lines) { Ok(()) } else { Err(Refusal::IdReused) }
    }
}

/// What an editor believes about the sale that it is about to change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Precondition {
    None,
    Absent,
    Exists,
    OneOf(Vec<Revision>),
}

impl Precondition {
    pub(super) fn check(&self, current: Option<Revision>) -> Result<(), Refusal> {
        let holds = match self {
            Self::None => true,
            Self::Absent => current.is_none(),
            Self::Exists => current.is_some(),
            Self::OneOf(known) => current.is_some_and(|revision| known.contains(&revision)),
        };
        if holds { Ok(()) } else { Err(Refusal::TermsChanged) }
    }
}

pub type Answer = Result<Outcome, Refusal>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    NewOrder(Arc<Order>),
    Order(Arc<Order>),
    /// Nothing is decided yet.
    Queued(Queued),
    /// One answer for each ticket. A paused sale answers only the leading tickets that were already
    /// decided.
    Redeemed(Vec<Answer>),
    NewSale(Box<SaleReport>),
    Sale(Box<SaleReport>),
    HoldsExpired(usize),
    Restored {
        failed: Vec<(OrderId, Refusal)>,
    },
    Deleted,
}
