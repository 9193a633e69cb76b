//! What sales, orders and events look like on the wire.

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::domain::{Basket, Event, Order, Outcome, Queued, Refusal, SaleId, SaleReport, Ticket};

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
    match outcome {
        Outcome::NewOrder(order) => json(StatusCode::CREATED, &OrderView::new(sale, order)),
        Outcome::Order(order) => json(StatusCode::OK, &OrderView::new(sale, order)),
        Outcome::Queued(queued) => json(StatusCode::OK, &OrderView::queued(sale, queued)),
        Outcome::NewSale(report) => tagged_sale(StatusCode::CREATED, sale, report),
        Outcome::Sale(report) => tagged_sale(StatusCode::OK, sale, report),
        Outcome::Deleted | Outcome::HoldsExpired(_) | Outcome::Redeemed(_) => {
            StatusCode::NO_CONTENT.into_response()
        }
    }
}

fn tagged_sale(status: StatusCode, id: &SaleId, report: &SaleReport) -> Response {
    let tag = format!("\"{}\"", report.sale.revision.0);
    // The tag does not cover the counts, so a cache that trusted it would show old ones.
    let headers = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-store")];
    (headers, json(status, &SaleView::new(id, report))).into_response()
}

/// Always with six decimals, so that times sort as text and fit one `DateTime` format in PHP.
struct Time(Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{:.6}", self.0))
    }
}

#[derive(Serialize)]
pub(super) struct SaleView<'a> {
    id: &'a str,
    state: &'a str,
    starts_at: Option<Time>,
    ends_at: Option<Time>,
    limit_per_buyer: Option<i64>,
    hold_seconds: Option<i64>,
    cooldown_seconds: Option<i64>,
    items: Vec<ItemView<'a>>,
}

#[derive(Serialize)]
struct ItemView<'a> {
    sku: &'a str,
    name: Option<&'a str>,
    stock: i64,
    limit_per_buyer: Option<i64>,
    available: i64,
    held: i64,
    sold: i64,
}

impl<'a> SaleView<'a> {
    pub fn new(id: &'a SaleId, SaleReport { sale, state }: &'a SaleReport) -> Self {
        let items = sale.items.iter().map(|(sku, item)| ItemView {
            sku: sku.as_str(),
            name: item.offer.name.as_deref(),
            stock: item.offer.stock.0,
            limit_per_buyer: item.offer.limit_per_buyer.map(|limit| limit.0),
            available: item.available().0,
            held: item.held.0,
            sold: item.sold.0,
        });
        Self {
            id: id.as_str(),
            state: state.as_str(),
            starts_at: sale.rules.starts_at.map(Time),
            ends_at: sale.rules.ends_at.map(Time),
            limit_per_buyer: sale.rules.limit_per_buyer.map(|limit| limit.0),
            hold_seconds: sale.rules.hold.map(|hold| hold.as_secs()),
            cooldown_seconds: sale.rules.cooldown.map(|cooldown| cooldown.as_secs()),
            items: items.collect(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct OrderView<'a> {
    id: &'a str,
    sale: &'a str,
    buyer: &'a str,
    items: Vec<LineView<'a>>,
    status: &'a str,
    reason: Option<&'a str>,
    metadata: &'a RawValue,
    created_at: Time,
    updated_at: Time,
    expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i64>,
}

#[derive(Serialize)]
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
            reason: order.reason.as_ref().map(Refusal::code),
            metadata: order.metadata.as_raw(),
            created_at: Time(order.created_at),
            updated_at: Time(order.updated_at),
            expires_at: order.expires_at.map(Time),
            position: None,
        }
    }

    fn queued(sale: &'a SaleId, queued: &'a Queued) -> Self {
        let Ticket { order, arrived_at, .. } = &queued.ticket;
        Self {
            id: order.id.as_str(),
            sale: sale.as_str(),
            buyer: order.buyer.as_str(),
            items: LineView::of(&order.lines),
            status: "queued",
            reason: None,
            metadata: order.metadata.as_raw(),
            created_at: Time(*arrived_at),
            updated_at: Time(*arrived_at),
            expires_at: None,
            position: Some(queued.position),
        }
    }
}

#[derive(Serialize)]
pub(super) struct EventView<'a> {
    seq: i64,
    r#type: String,
    timestamp: Time,
    data: OrderView<'a>,
}

impl<'a> EventView<'a> {
    pub fn new(sale: &'a SaleId, Event { seq, order }: &'a Event) -> Self {
        Self {
            seq: *seq,
            r#type: format!("order.{}", order.status.as_str()),
            timestamp: Time(order.updated_at),
            data: OrderView::new(sale, order),
        }
    }
}
