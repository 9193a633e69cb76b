//! The routes of orders.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use uuid::Uuid;

use super::{
    Api, Problem, Reply,
    auth::Shop,
    body::{Json, NoFields},
    fields::{List, Notes, Quantity, Text, Whole},
    in_time,
    path::{OrderPath, SalePath},
    query::{After, Limit, Paging, Query},
    views::{self, OrderView},
};
use crate::{
    domain::{
        Basket, BuyerId, Command, Invalid, Metadata, Needs, OrderId, OrderRequest, Outcome,
        Refusal, Sku, Status, Units,
    },
    ledger::OrderFilter,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OrderBody {
    id: Option<Text<OrderId>>,
    buyer: Text<BuyerId>,
    items: List<LineBody>,
    metadata: Option<Notes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LineBody {
    sku: Text<Sku>,
    quantity: Option<Quantity>,
}

pub(super) async fn place(
    _: Shop,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    IdempotencyKey(key): IdempotencyKey,
    Json(body): Json<OrderBody>,
) -> Reply {
    let id = match (body.id, key) {
        (Some(Text(id)), Some(key)) if id != key => {
            return Err(Problem::invalid("id: differs from the Idempotency-Key header"));
        }
        (Some(Text(id)), _) | (None, Some(id)) => id,
        (None, None) => Uuid::now_v7().to_string().parse().expect("a UUID is a valid id"),
    };
    let lines = (body.items.0.into_iter())
        .map(|line| (line.sku.0, line.quantity.map_or(Units(1), Whole::units)));
    let lines = Basket::of_order(lines)
        .map_err(|cause| Problem::invalid(format_args!("items: {cause}")))?;
    let request =
        OrderRequest { id, buyer: body.buyer.0, lines, metadata: or_empty(body.metadata) };
    api.run(&sale, Command::Place(Arc::new(request))).await
}

fn or_empty(notes: Option<Notes>) -> Metadata {
    notes.map(|notes| notes.0).unwrap_or_default()
}

pub(super) struct IdempotencyKey(Option<OrderId>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let mut values = request.headers.get_all("idempotency-key").into_iter();
        let key = match (values.next(), values.next()) {
            (None, _) => Ok(None),
            (Some(value), None) => bare_or_quoted(value.as_bytes()).map(Some),
            (Some(_), Some(_)) => Err(Invalid("must be sent once".into())),
        };
        key.map(Self).map_err(|cause| Problem::invalid(format_args!("Idempotency-Key: {cause}")))
    }
}

/// A quoted key is a structured header's string, whose escapes `\"` and `\\` are also JSON's.
fn bare_or_quoted(value: &[u8]) -> Result<OrderId, Invalid> {
    let text = str::from_utf8(value).map_err(|_| Invalid("must be UTF-8".into()))?;
    if text.starts_with('"') {
        let unquoted = serde_json::from_str::<String>(text);
        unquoted.map_err(|cause| Invalid(format!("is badly quoted: {cause}")))?.parse()
    } else {
        text.parse()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConfirmBody {
    metadata: Option<Notes>,
}

pub(super) async fn confirm(
    _: Shop,
    State(api): State<Arc<Api>>,
    OrderPath(sale, id): OrderPath,
    Json(body): Json<ConfirmBody>,
) -> Reply {
    api.run(&sale, Command::Confirm { id, metadata: or_empty(body.metadata) }).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelQuery {
    force: Option<Switch>,
}

/// PHP's `http_build_query` writes booleans as 1 and 0.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Switch {
    #[serde(alias = "1")]
    True,
    #[serde(alias = "0")]
    False,
}

pub(super) async fn cancel(
    _: Shop,
    State(api): State<Arc<Api>>,
    OrderPath(sale, id): OrderPath,
    Query(query): Query<CancelQuery>,
    _: Json<NoFields>,
) -> Reply {
    api.run(&sale, Command::Cancel { id, force: query.force == Some(Switch::True) }).await
}

pub(super) async fn show(
    _: Shop,
    State(api): State<Arc<Api>>,
    OrderPath(sale, id): OrderPath,
) -> Reply {
    let needs = Needs { orders: vec![id.clone()], ..Needs::default() };
    let facts = in_time(api.admission.ledger().facts(&sale, needs)).await?;
    Ok(views::outcome(&sale, &Outcome::Order(facts.order(&id)?)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    status: Option<Text<Status>>,
    #[serde(default, deserialize_with = "not_empty")]
    buyer: Option<BuyerId>,
    after: Option<After>,
    limit: Option<Limit>,
}

/// A "my orders" page that has lost its buyer must not list everybody's.
fn not_empty<'de, D: Deserializer<'de>>(from: D) -> Result<Option<BuyerId>, D::Error> {
    let buyer = Option::<Text<BuyerId>>::deserialize(from)?;
    buyer.map(|buyer| Some(buyer.0)).ok_or_else(|| D::Error::custom("must not be empty"))
}

#[derive(Serialize)]
struct OrderPage<'a> {
    orders: Vec<OrderView<'a>>,
    next: Option<String>,
}

pub(super) async fn list(
    _: Shop,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    Query(ListQuery { status, buyer, after, limit }): Query<ListQuery>,
) -> Reply {
    let filter = OrderFilter { status: status.map(|status| status.0), buyer };
    let page =
        in_time(api.admission.ledger().orders(&sale, filter, Paging { after, limit }.range()));
    let page = page.await?.ok_or(Refusal::UnknownSale)?;
    let orders = page.entries.iter().map(|order| OrderView::new(&sale, order)).collect();
    Ok(views::json(
        StatusCode::OK,
        &OrderPage { orders, next: page.next.map(|next| next.to_string()) },
    ))
}
