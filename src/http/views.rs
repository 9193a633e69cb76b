//! What sales, orders and events look like on the wire.

use std::fmt;

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Value, json, value::RawValue};

use super::restore;
use crate::domain::{
    Basket, Event, Order, Outcome, Queued, Sale, SaleId, SaleReport, SaleState, Status, Ticket,
};

const QUEUED: &str = "queued";

pub(super) fn json(status: StatusCode, view: &impl Serialize) -> Response {
    json_as("application/json", status, view)
}

pub(super) fn json_as(kind: &'static str, status: StatusCode, view: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(512); // an order or a refusal, without growing
    serde_json::to_writer(&mut bytes, view).expect("a view has only string keys");
    bytes.push(b'\n'); // for people at a terminal
    let mut response = Response::new(Body::from(bytes));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

pub(super) fn outcome(sale: &SaleId, outcome: &Outcome) -> Response {
    outcome_with_metadata(sale, outcome, true)
}

pub(super) fn outcome_with_metadata(sale: &SaleId, outcome: &Outcome, is_shown: bool) -> Response {
    let of_order = |status, view: OrderView<'_>| json(status, &view.with_metadata(is_shown));
    let of_sale =
        |status, report: &SaleReport| tagged_sale(status, sale, &report.sale, report.state);
    match outcome {
        Outcome::NewOrder(order) => of_order(StatusCode::CREATED, OrderView::new(sale, order)),
        Outcome::Order(order) => of_order(StatusCode::OK, OrderView::new(sale, order)),
        Outcome::Queued(queued) => of_order(StatusCode::OK, OrderView::queued(sale, queued)),
        Outcome::NewSale(report) => of_sale(StatusCode::CREATED, report),
        Outcome::Sale(report) => of_sale(StatusCode::OK, report),
        Outcome::Restored { failed } => restore::response(failed),
        Outcome::Deleted | Outcome::HoldsExpired(_) | Outcome::Redeemed(_) => {
            StatusCode::NO_CONTENT.into_response()
        }
    }
}

pub(super) fn tagged_sale(
    status: StatusCode,
    id: &SaleId,
    sale: &Sale,
    state: SaleState,
) -> Response {
    let tag = format!("\"{}\"", sale.revision.0);
    // The tag does not cover the counts, so a cache that trusted it would show old ones.
    let headers = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-store")];
    (headers, json(status, &SaleView::new(id, sale, state))).into_response()
}

/// An event as one line of JSON.
pub fn event_json(sale: &SaleId, event: &Event) -> String {
    serde_json::to_string(&EventView::new(sale, event)).expect("a view has only string keys")
}

/// A time with exactly six decimals, so that times sort as text and fit one `DateTime` format in PHP.
pub(super) struct Time(pub Timestamp);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sale")]
pub(super) struct SaleView<'a> {
    id: &'a str,
    #[schemars(extend("enum" = SaleState::ALL.map(SaleState::as_str)))]
    state: &'a str,
    starts_at: Option<Time>,
    ends_at: Option<Time>,
    limit_per_buyer: Option<i64>,
    hold_seconds: Option<i64>,
    cooldown_seconds: Option<i64>,
    /// Only once the sale is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    closed_at: Option<Time>,
    /// Only while the sale is stopped because its ledger has gone back in time.
    #[serde(skip_serializing_if = "Option::is_none")]
    rewound: Option<bool>,
    items: Vec<ItemView<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Item")]
struct ItemView<'a> {
    sku: &'a str,
    name: Option<&'a str>,
    stock: i64,
    limit_per_buyer: Option<i64>,
    available: i64,
    held: i64,
    sold: i64,
    /// Only once the sale is closed: the units to give back to the shop. A refund does not change it.
    #[serde(skip_serializing_if = "Option::is_none")]
    unsold: Option<i64>,
}

impl<'a> SaleView<'a> {
    pub fn new(id: &'a SaleId, sale: &'a Sale, state: SaleState) -> Self {
        let items = sale.items.iter().map(|(sku, item)| ItemView {
            sku: sku.as_str(),
            name: item.offer.name.as_deref(),
            stock: item.offer.stock.0,
            limit_per_buyer: item.offer.limit_per_buyer.map(|limit| limit.0),
            available: item.available().0,
            held: item.held.0,
            sold: item.sold.0,
            unsold: item.unsold.map(|units| units.0),
        });
        Self {
            id: id.as_str(),
            state: state.as_str(),
            starts_at: sale.rules.starts_at.map(Time),
            ends_at: sale.rules.ends_at.map(Time),
            limit_per_buyer: sale.rules.limit_per_buyer.map(|limit| limit.0),
            hold_seconds: sale.rules.hold.map(|hold| hold.as_secs()),
            cooldown_seconds: sale.rules.cooldown.map(|cooldown| cooldown.as_secs()),
            closed_at: sale.closed_at.map(Time),
            rewound: sale.is_rewound.then_some(true),
            items: items.collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Order", example = example_order("held"))]
pub(super) struct OrderView<'a> {
    id: &'a str,
    sale: &'a str,
    buyer: &'a str,
    items: Vec<LineView<'a>>,
    #[schemars(extend("enum" = [&[QUEUED][..], &Status::ALL.map(Status::as_str)].concat()))]
    status: &'a str,
    /// Why a queue rejected it, or `hold_expired` if it was paid too late.
    reason: Option<&'a str>,
    /// Not shown to a buyer token.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    metadata: Option<&'a RawValue>,
    created_at: Time,
    updated_at: Time,
    /// Set while it is held or expired.
    expires_at: Option<Time>,
    /// While it is queued: 1 at the front of the line.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i64>,
}

pub(super) fn example_order(status: &str) -> Value {
    let at = "2027-01-01T02:00:00.013579Z";
    let mut order = json!({
        "id": "cart-81f3", "sale": "first-drop", "buyer": "42", "items": [{"sku": "a", "quantity": 1}],
        "status": status, "reason": null, "metadata": {}, "created_at": at, "updated_at": at,
        "expires_at": (status == "held").then_some("2027-01-01T02:10:00.013579Z"),
    });
    if status == "queued" {
        order["position"] = 3.into();
    }
    order
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Line")]
struct LineView<'a> {
    sku: &'a str,
    quantity: i64,
}

impl<'a> LineView<'a> {
    fn of(lines: &'a Basket) -> Vec<Self> {
        lines.iter().map(|(sku, units)| Self { sku: sku.as_str(), quantity: units.0 }).collect()
    }
}

impl<'a> OrderView<'a> {
    pub fn new(sale: &'a SaleId, order: &'a Order) -> Self {
        Self {
            id: order.id.as_str(),
            sale: sale.as_str(),
            buyer: order.buyer.as_str(),
            items: LineView::of(&order.lines),
            status: order.status.as_str(),
            reason: order.reason_code(),
            metadata: Some(order.metadata.as_raw()),
            created_at: Time(order.created_at),
            updated_at: Time(order.updated_at),
            expires_at: order.expires_at.map(Time),
            position: None,
        }
    }

    pub fn with_metadata(self, is_shown: bool) -> Self {
        Self { metadata: self.metadata.filter(|_| is_shown), ..self }
    }

    fn queued(sale: &'a SaleId, queued: &'a Queued) -> Self {
        let Ticket { order, arrived_at, .. } = &queued.ticket;
        Self {
            id: order.id.as_str(),
            sale: sale.as_str(),
            buyer: order.buyer.as_str(),
            items: LineView::of(&order.lines),
            status: QUEUED,
            reason: None,
            metadata: Some(order.metadata.as_raw()),
            created_at: Time(*arrived_at),
            updated_at: Time(*arrived_at),
            expires_at: None,
            position: Some(queued.position),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Event")]
pub(super) struct EventView<'a> {
    /// 1, 2, 3… within a sale, with no gap. After a rewind it jumps to a number of 16 digits.
    seq: i64,
    #[schemars(extend("enum" = Status::ALL.map(Status::event_type)))]
    r#type: String,
    timestamp: Time,
    data: OrderView<'a>,
}

impl<'a> EventView<'a> {
    pub fn new(sale: &'a SaleId, Event { seq, order }: &'a Event) -> Self {
        Self {
            seq: *seq,
            r#type: order.status.event_type(),
            timestamp: Time(order.updated_at),
            data: OrderView::new(sale, order),
        }
    }
}
