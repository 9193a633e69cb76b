//! A sale on the wire.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The body of a PUT.
#[derive(Default, Serialize, Deserialize)]
pub struct Terms<I = Offer> {
    pub items: Vec<I>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_per_buyer: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold_seconds: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cooldown_seconds: Option<i64>,
    /// Those of a newer server, which a PUT from here must not drop.
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Offer {
    pub sku: String,
    pub stock: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_per_buyer: Option<i64>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct Sale {
    pub id: String,
    pub state: String,
    #[serde(flatten)]
    pub terms: Terms<Item>,
}

#[derive(Deserialize)]
pub struct Item {
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    #[serde(flatten)]
    pub offer: Offer,
}

impl Sale {
    pub fn into_terms(self) -> Terms {
        let Terms {
            items,
            starts_at,
            ends_at,
            limit_per_buyer,
            hold_seconds,
            cooldown_seconds,
            others,
        } = self.terms;
        let items = items.into_iter().map(|item| item.offer).collect();
        Terms { items, starts_at, ends_at, limit_per_buyer, hold_seconds, cooldown_seconds, others }
    }
}
