//! The routes of orders.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    extract::{FromRequestParts, State},
    http::{StatusCode, header, request::Parts},
    response::IntoResponse,
};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use uuid::Uuid;

use super::{
    Api, Problem, Reply,
    auth::Shop,
    body::{Json, NoFields},
    fields::{List, Notes, Quantity, Text, Whole},
    in_time,
    path::{self, OrderPath, SalePath},
    query::{After, Limit, Paging, Query},
    views::{self, OrderView},
};
use crate::{
    admission::Until,
    domain::{
        Basket, BuyerId, Command, Invalid, Metadata, OrderId, OrderRequest, Outcome, Refusal, Sku,
        Status, Units,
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
    Prefer(until): Prefer,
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
    let outcome = api.admission.place(&sale, Arc::new(request), until).await??;
    let answer = views::outcome(&sale, &outcome);
    let Outcome::Queued(queued) = outcome else { return Ok(answer) };
    let location = [(header::LOCATION, path::of_order(&sale, &queued.ticket.order.id))];
    Ok((StatusCode::ACCEPTED, location, answer).into_response())
}

fn or_empty(notes: Option<Notes>) -> Metadata {
    notes.map(|notes| notes.0).unwrap_or_default()
}

/// RFC 7240. Preferences that a server does not know are ignored.
pub(super) struct Prefer(Until);

impl<S: Sync> FromRequestParts<S> for Prefer {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let lines = request.headers.get_all("prefer").into_iter();
        let preferences = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b','));
        let mut names =
            preferences.filter_map(|words| words.split(|byte| b";=".contains(byte)).next());
        let is_async = names.any(|name| name.trim_ascii().eq_ignore_ascii_case(b"respond-async"));
        Ok(Self(if is_async { Until::Ticket } else { Until::Outcome }))
    }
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

#[derive(Deserialize)]
pub(super) struct ShowQuery {
    wait: Option<Whole<0, 30>>,
}

pub(super) async fn show(
    _: Shop,
    State(api): State<Arc<Api>>,
    OrderPath(sale, id): OrderPath,
    Query(ShowQuery { wait }): Query<ShowQuery>,
) -> Reply {
    let wait = Duration::from_secs(wait.map_or(0, |seconds| seconds.0.unsigned_abs()));
    Ok(views::outcome(&sale, &api.admission.find(&sale, &id, wait).await??))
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
