//! An order, and the events that tell its story.

use std::{str::FromStr, sync::Arc};

use jiff::Timestamp;

use super::{Basket, BuyerId, Invalid, Metadata, OrderId, Refusal};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Order {
    /// The `seq` of its first event: unique in the sale, and rising with age.
    pub number: i64,
    pub id: OrderId,
    pub buyer: BuyerId,
    pub lines: Basket,
    pub status: Status,
    /// Why the order has no units, unless the shop itself cancelled it. A cancel with no force in a
    /// rewound sale leaves `OrderCancelled`, so that a restore of a lost payment is not taken for a repeat.
    pub reason: Option<Refusal>,
    pub metadata: Metadata,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Set while the order is held or expired.
    pub expires_at: Option<Timestamp>,
}

impl Order {
    /// The reason as users see it.
    pub fn reason_code(&self) -> Option<&'static str> {
        self.reason.as_ref().filter(|&reason| *reason != Refusal::OrderCancelled).map(Refusal::code)
    }
}

/// One change of an order. Its type is the order's status, and its time `updated_at`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    pub seq: i64,
    pub order: Arc<Order>,
}

impl Event {
    pub fn opens_its_order(&self) -> bool {
        self.seq == self.order.number
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Held,
    Confirmed,
    Cancelled,
    Expired,
    /// The order lost in a queue.
    Rejected,
}

/// The two counts that take units from an item's stock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Held,
    Sold,
}

impl Status {
    pub const ALL: [Self; 5] =
        [Self::Held, Self::Confirmed, Self::Cancelled, Self::Expired, Self::Rejected];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Confirmed => "confirmed",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
            Self::Rejected => "rejected",
        }
    }

    /// The type of the event that gives an order this status.
    pub fn event_type(self) -> String {
        format!("order.{}", self.as_str())
    }

    /// Which of its items' counts includes an order with this status, if any does.
    pub fn counted_in(self) -> Option<Count> {
        match self {
            Self::Held => Some(Count::Held),
            Self::Confirmed => Some(Count::Sold),
            Self::Cancelled | Self::Expired | Self::Rejected => None,
        }
    }

    pub fn has_units(self) -> bool {
        self.counted_in().is_some()
    }

    /// Whether an order may take this status after `before`, which is `None` for a new one.
    pub fn may_follow(self, before: Option<Self>) -> bool {
        match self {
            Self::Held | Self::Rejected => before.is_none(),
            Self::Confirmed => matches!(before, None | Some(Self::Held | Self::Expired)),
            Self::Cancelled => matches!(before, Some(Self::Held | Self::Confirmed | Self::Expired)),
            Self::Expired => before == Some(Self::Held),
        }
    }
}

impl FromStr for Status {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let known = Self::ALL.into_iter().find(|status| status.as_str() == text);
        known.ok_or_else(|| {
            Invalid(format!("must be one of {}", Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}
