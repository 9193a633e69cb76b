//! What the clients saw and what the ledger ended with, as plain data.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub struct History {
    /// The terms with which the sale was made.
    pub terms: Sale,
    pub calls: Vec<Call>,
    pub sent_types: Vec<Status>,
    /// The posts that the shop has accepted.
    pub webhooks: Vec<Event>,
    pub effects: Effects,
}

impl History {
    pub fn may_be_lost(&self, span: Span) -> bool {
        self.effects.rewind.is_some_and(|rewind| rewind.lost_period().overlaps(span))
    }

    /// The span within which the operator resumed the sale, if it had stopped.
    pub fn resume(&self) -> Option<Span> {
        let resumes = self.calls.iter().filter(|call| matches!(call.request, Request::Resume));
        resumes.map(|call| call.span).reduce(|first, last| Span { until: last.until, ..first })
    }
}

#[derive(Clone, Default)]
pub struct Effects {
    pub faults_injected: usize,
    pub redis_flushes: Vec<Span>,
    pub database_crashes: Vec<Span>,
    /// From this time, the ledger has lost something or nobody can tell.
    pub may_stop_from: Option<Timestamp>,
    pub rewind: Option<Rewind>,
}

/// An earlier copy took the ledger's place.
#[derive(Clone, Copy)]
pub struct Rewind {
    /// The copy has all that was answered before this time.
    pub copied_at: Timestamp,
    pub switch: Span,
    /// Every node that answered from the lost history has lived on.
    pub is_witnessed: bool,
    /// The queue is in the ledger.
    pub takes_tickets: bool,
}

impl Rewind {
    /// A call that overlaps this span may have been answered from the lost history.
    pub fn lost_period(self) -> Span {
        Span { from: self.copied_at, until: self.switch.until }
    }
}

#[derive(Debug, Clone)]
pub struct Call {
    pub node: usize,
    /// The buyer whose token was sent in place of a key.
    pub token: Option<String>,
    pub request: Request,
    pub answer: Answer,
    pub shows_metadata: bool,
    /// From before it was sent, until the answer came or the client gave up.
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Span {
    pub fn overlaps(self, other: Self) -> bool {
        self.from <= other.until && other.from <= self.until
    }
}

#[derive(Debug, Clone)]
pub enum Request {
    Place {
        cart: Cart,
        is_async: bool,
    },
    Confirm {
        id: String,
    },
    Cancel {
        id: String,
        force: bool,
    },
    Read {
        id: String,
    },
    ReadSale,
    /// A PUT with `If-Match: tag`.
    Restock {
        terms: Sale,
        tag: String,
    },
    Follow {
        after: u64,
    },
    Restore {
        orders: Vec<Order>,
    },
    /// With `force`.
    Resume,
}

impl Request {
    pub fn order_id(&self) -> Option<&str> {
        match self {
            Self::Place { cart: Cart { id, .. }, .. }
            | Self::Confirm { id }
            | Self::Cancel { id, .. }
            | Self::Read { id } => Some(id),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Answer {
    /// No answer came, or it was 429 or 503. The request may yet take effect, at any later time.
    Unknown,
    /// `is_new` means that the status was 201.
    Order {
        order: Order,
        is_new: bool,
    },
    Sale {
        sale: Sale,
        tag: String,
    },
    Events(Vec<Event>),
    Restored(Vec<NotRestored>),
    Refused(Refusal),
    /// An answer that the API does not define.
    Garbled(#[expect(dead_code, reason = "it is printed")] String),
}

impl Answer {
    /// Nobody pauses a sale of the campaign, so a paused one is rewound.
    pub fn shows_a_stop(&self) -> bool {
        match self {
            Self::Sale { sale, .. } => sale.rewound,
            Self::Refused(refusal) => refusal.code == "paused",
            _ => false,
        }
    }

    /// The orders in the answer, each as it was after one change.
    pub fn orders(&self) -> Vec<&Order> {
        match self {
            Self::Order { order, .. } => vec![order],
            Self::Events(events) => events.iter().map(|event| &event.data).collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Refusal {
    pub code: String,
    pub sku: Option<String>,
    pub held: Option<i64>,
    /// A queue has stored the order as rejected.
    #[serde(default)]
    pub rejected: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub struct NotRestored {
    pub id: String,
    pub code: String,
}

/// The ledger at one moment, after all faults ended and the remaining stock was offered to fresh
/// buyers.
#[derive(Clone)]
pub struct Ledger {
    pub sale: Sale,
    pub orders: Vec<Order>,
    pub events: Vec<Event>,
    pub tickets: i64,
    pub audit_problems: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sale {
    pub items: Vec<Item>,
    pub limit_per_buyer: Option<i64>,
    pub hold_seconds: Option<i64>,
    pub cooldown_seconds: Option<i64>,
    #[serde(default, skip_serializing)]
    pub rewound: bool,
}

impl Sale {
    pub fn allows_tokens(&self) -> bool {
        self.hold_seconds.is_some() && self.limit_per_buyer.is_some()
    }

    pub fn item(&self, sku: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.sku == sku)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub sku: String,
    pub stock: i64,
    pub limit_per_buyer: Option<i64>,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cart {
    pub id: String,
    pub buyer: String,
    /// Sorted by SKU.
    pub items: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub sku: String,
    pub quantity: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    #[serde(flatten)]
    pub cart: Cart,
    pub status: Status,
    pub reason: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

impl Order {
    pub fn is_paid_too_late(&self) -> bool {
        self.status == Status::Cancelled && self.reason.is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Held,
    Confirmed,
    Cancelled,
    Expired,
    Rejected,
}

impl Status {
    /// Whether one change, or several, can lead from this status to `later`.
    pub fn may_become(self, later: Self) -> bool {
        match self {
            Self::Queued => later != Self::Queued,
            Self::Held => matches!(later, Self::Expired | Self::Confirmed | Self::Cancelled),
            Self::Expired => matches!(later, Self::Confirmed | Self::Cancelled),
            Self::Confirmed => later == Self::Cancelled,
            Self::Cancelled | Self::Rejected => false,
        }
    }

    pub fn has_units(self) -> bool {
        matches!(self, Self::Held | Self::Confirmed)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Event {
    pub seq: u64,
    pub data: Order,
}
