//! The bodies and the answer of a restore.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::domain::{LostOrder, Refusal};

/// The server takes more, but this also fits the default limit of nginx.
const MAX_BYTES: usize = 1_000_000;

/// As many orders as one request takes.
pub struct RestoreBody {
    pub(super) json: String,
    pub orders: usize,
}

#[derive(Serialize, Deserialize)]
pub struct NotRestored {
    pub id: String,
    pub code: String,
    pub detail: String,
}

#[derive(Serialize)]
struct OrderBody<'a> {
    id: &'a str,
    buyer: &'a str,
    items: Vec<LineBody<'a>>,
    status: &'a str,
    reason: Option<&'a str>,
    metadata: &'a RawValue,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    expires_at: Option<Timestamp>,
}

#[derive(Serialize)]
struct LineBody<'a> {
    sku: &'a str,
    quantity: i64,
}

impl RestoreBody {
    /// Takes the first of `orders`, up to the limits on count and on bytes. No single order comes near
    /// the limit on bytes.
    pub fn of_first<'a>(orders: impl Iterator<Item = &'a LostOrder>) -> Self {
        let mut bytes = 0;
        let fitting =
            orders.take(LostOrder::MAX_PER_COMMAND).map(Self::order_json).take_while(|json| {
                bytes += json.len() + ",".len();
                bytes <= MAX_BYTES
            });
        let fitting: Vec<_> = fitting.collect();
        Self { json: format!(r#"{{"orders":[{}]}}"#, fitting.join(",")), orders: fitting.len() }
    }

    pub fn order_json(order: &LostOrder) -> String {
        let items = order
            .lines
            .iter()
            .map(|(sku, units)| LineBody { sku: sku.as_str(), quantity: units.0 });
        let body = OrderBody {
            id: order.id.as_str(),
            buyer: order.buyer.as_str(),
            items: items.collect(),
            status: order.status.as_str(),
            reason: order.reason.as_ref().map(Refusal::code),
            metadata: order.metadata.as_raw(),
            created_at: order.created_at,
            updated_at: order.updated_at,
            expires_at: order.expires_at,
        };
        serde_json::to_string(&body).expect("an order is JSON")
    }
}
