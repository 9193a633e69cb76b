//! What can be asked of a sale, and what it answers.

use std::sync::Arc;

use super::{Basket, BuyerId, Metadata, Order, OrderId, Refusal, Revision, SaleReport, Terms};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// Shared, since it may be screened several times before it is decided.
    Place(Arc<OrderRequest>),
    Confirm {
        id: OrderId,
        metadata: Metadata,
    },
    Cancel {
        id: OrderId,
        force: bool,
    },
    ExpireHolds,
    Put {
        terms: Box<Terms>,
        precondition: Precondition,
    },
    SetPaused(bool),
    Delete(Precondition),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OrderRequest {
    pub id: OrderId,
    pub buyer: BuyerId,
    pub lines: Basket,
    pub metadata: Metadata,
}

/// What an editor believes about the sale that it is about to replace.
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
    NewSale(Box<SaleReport>),
    Sale(Box<SaleReport>),
    HoldsExpired(usize),
    Deleted,
}
