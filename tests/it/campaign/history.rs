//! What the clients saw and what the ledger ended with, as plain data.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub struct History {
    /// The terms with which the sale was made.
    pub terms: Sale,
    pub calls: Vec<Call>,
    pub faults_injected: usize,
    pub redis_flushes: Vec<Span>,
    pub database_crashes: Vec<Span>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub node: usize,
    pub request: Request,
    pub answer: Answer,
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
        after: usize,
    },
}

impl Request {
    pub fn order_id(&self) -> Option<&str> {
        match self {
            Self::Place { cart: Cart { id, .. }, .. }
            | Self::Confirm { id }
            | Self::Cancel { id, .. }
            | Self::Read { id } => Some(id),
            Self::ReadSale | Self::Restock { .. } | Self::Follow { .. } => None,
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
    Refused(Refusal),
    /// An answer that the API does not define.
    Garbled(#[expect(dead_code, reason = "it is printed")] String),
}

impl Answer {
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

/// The ledger at one moment, after all faults ended and the remaining stock was offered to fresh
/// buyers.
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
}

impl Sale {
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

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Order {
    #[serde(flatten)]
    pub cart: Cart,
    pub status: Status,
    pub reason: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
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
    pub fn has_units(self) -> bool {
        matches!(self, Self::Held | Self::Confirmed)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Event {
    pub seq: usize,
    pub data: Order,
}
