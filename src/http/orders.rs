//! The routes of orders.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use uuid::{Uuid, fmt::Hyphenated};

use super::{
    Api, Problem, Reply,
    answer_counts::outcome_of,
    auth::{Caller, Shop},
    body::{Json, NoFields},
    fields::{List, Notes, Quantity, Text, Whole},
    headers::{IdempotencyKey, Prefer},
    path::{self, OrderPath, SalePath},
    query::{After, Limit, Paging, Query, Switch, Wait},
    views::{self, OrderView},
    with_timeout,
};
use crate::{
    admission::NotNow,
    domain::{
        Answer, Basket, BuyerId, Command, Metadata, OrderId, OrderRequest, Outcome, Refusal,
        SaleId, Sku, Status, Units,
    },
    ledger::{OrderFilter, Page},
    notify::Interest,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "NewOrder")]
#[schemars(example = serde_json::json!({"id": "cart-81f3", "buyer": "42", "items": [{"sku": "a"}]}))]
pub(super) struct OrderBody {
    /// Unique in the sale. It makes a resend safe. With a buyer token, it must be a UUID.
    id: Option<Text<OrderId>>,
    /// Required, except with a buyer token.
    buyer: Option<Text<BuyerId>>,
    /// All of them or none. Lines with one SKU add up.
    #[schemars(length(max = Basket::MAX_ORDER_LINES))]
    items: List<LineBody>,
    metadata: Option<Notes>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "NewLine")]
pub(super) struct LineBody {
    sku: Text<Sku>,
    /// 1 if left out.
    quantity: Option<Quantity>,
}

impl OrderBody {
    fn into_request(self, caller: &Caller, key: Option<OrderId>) -> Result<OrderRequest, Problem> {
        let buyer = caller.acts_for(self.buyer.map(|buyer| buyer.0))?;
        let buyer = buyer.ok_or_else(|| Problem::invalid("missing field `buyer`"))?;
        if self.metadata.is_some() {
            caller.check_trusted_to("set metadata")?;
        }
        let id = match (self.id, key) {
            (Some(Text(id)), Some(key)) if id != key => {
                return Err(Problem::invalid("id: differs from the Idempotency-Key header"));
            }
            (Some(Text(id)), _) | (None, Some(id)) => id,
            (None, None) => Uuid::now_v7().to_string().parse().expect("a UUID is a valid id"),
        };
        let is_by_token = !caller.is_trusted();
        // A token must use a UUID, or a buyer could take the ids that the shop is about to use.
        if is_by_token && id.as_str().parse::<Hyphenated>().is_err() {
            return Err(Problem::invalid("id: must be a UUID, with hyphens, under a buyer token"));
        }
        id.check_fits_a_path().map_err(|cause| Problem::invalid(format_args!("id: {cause}")))?;
        let lines = basket_of(self.items).map_err(Problem::invalid)?;
        Ok(OrderRequest { id, buyer, lines, metadata: or_empty(self.metadata), is_by_token })
    }
}

pub(super) fn basket_of(List(lines): List<LineBody>) -> Result<Basket, String> {
    let lines =
        lines.into_iter().map(|line| (line.sku.0, line.quantity.map_or(Units(1), Whole::units)));
    Basket::of_order(lines).map_err(|cause| format!("items: {cause}"))
}

pub(super) async fn place(
    caller: Caller,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    IdempotencyKey(key): IdempotencyKey,
    Prefer(until): Prefer,
    Json(body): Json<OrderBody>,
) -> Reply {
    let order = Arc::new(body.into_request(&caller, key)?);
    let answer = api.admission.place(&sale, order.clone(), until).await;
    let answer = placing_response(&caller, &sale, answer).into_response();
    let (id, buyer) = (order.id.as_str(), order.buyer.as_str());
    tracing::debug!(%sale, id, buyer, outcome = outcome_of(&answer), "answered an order");
    Ok(answer)
}

fn placing_response(caller: &Caller, sale: &SaleId, answer: Result<Answer, NotNow>) -> Reply {
    let outcome = answer??;
    let answer = response_for(caller, sale, &outcome);
    let Outcome::Queued(queued) = outcome else { return Ok(answer) };
    let location = [(header::LOCATION, path::of_order(sale, &queued.ticket.order.id))];
    Ok((StatusCode::ACCEPTED, location, answer).into_response())
}

pub(super) fn or_empty(notes: Option<Notes>) -> Metadata {
    notes.map(|notes| notes.0).unwrap_or_default()
}

fn response_for(caller: &Caller, sale: &SaleId, outcome: &Outcome) -> Response {
    views::outcome_with_metadata(sale, outcome, caller.is_trusted())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Confirmation", example = serde_json::json!({"metadata": {"payment": "pay-7"}}))]
pub(super) struct ConfirmBody {
    /// Its keys are added to the order's.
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelQuery {
    /// Cancel a confirmed order too.
    force: Option<Switch>,
}

pub(super) async fn cancel(
    caller: Caller,
    State(api): State<Arc<Api>>,
    OrderPath(sale, id): OrderPath,
    Query(query): Query<CancelQuery>,
    _: Json<NoFields>,
) -> Reply {
    let force = query.force == Some(Switch::True);
    if force {
        caller.check_trusted_to("force a cancel")?;
    }
    if let Caller::Buyer(buyer) = &caller {
        find_own(&api, &sale, &id, buyer, Duration::ZERO).await??;
    }
    Ok(response_for(
        &caller,
        &sale,
        &api.admission.submit(&sale, Command::Cancel { id, force }).await??,
    ))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ShowQuery {
    /// Hold the answer for up to so many seconds while the order is queued.
    wait: Option<Wait>,
}

pub(super) async fn show(
    caller: Caller,
    State(api): State<Arc<Api>>,
    OrderPath(sale, id): OrderPath,
    Query(ShowQuery { wait }): Query<ShowQuery>,
) -> Reply {
    let wait = wait.map_or(Duration::ZERO, Wait::duration);
    let found = match &caller {
        Caller::Trusted => api.admission.find(&sale, &id, wait).await?,
        Caller::Buyer(buyer) => find_own(&api, &sale, &id, buyer, wait).await?,
    };
    Ok(response_for(&caller, &sale, &found?))
}

/// Finds a buyer's own order. Another buyer's order counts as unknown.
async fn find_own(
    api: &Api,
    sale: &SaleId,
    id: &OrderId,
    buyer: &BuyerId,
    wait: Duration,
) -> Result<Answer, Problem> {
    // The shared read also releases its waiters together, so they share the reads of a queue too.
    let stored =
        api.shared_reads.read(sale, Interest::Order(id.clone())).await.map(|facts| facts.order(id));
    let found = match stored {
        Ok(Ok(order)) => Ok(Outcome::Order(order)),
        _ => api.admission.find(sale, id, wait).await?,
    };
    Ok(found.and_then(|outcome| match &outcome {
        Outcome::Order(order) if order.buyer == *buyer => Ok(outcome),
        Outcome::Queued(queued) if queued.ticket.order.buyer == *buyer => Ok(outcome),
        _ => Err(Refusal::UnknownOrder),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    status: Option<Text<Status>>,
    /// A buyer token lists only its own.
    #[serde(default, deserialize_with = "not_empty")]
    #[schemars(with = "Text<BuyerId>")]
    buyer: Option<BuyerId>,
    /// The `next` of the page before.
    after: Option<After>,
    /// 100 if left out.
    limit: Option<Limit>,
}

/// A "my orders" page that has lost its buyer must not list everybody's.
fn not_empty<'de, D: Deserializer<'de>>(from: D) -> Result<Option<BuyerId>, D::Error> {
    let buyer = Option::<Text<BuyerId>>::deserialize(from)?;
    buyer.map(|buyer| Some(buyer.0)).ok_or_else(|| D::Error::custom("must not be empty"))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OrderPage<'a> {
    orders: Vec<OrderView<'a>>,
    next: Option<String>,
}

pub(super) async fn list(
    caller: Caller,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    Query(ListQuery { status, buyer, after, limit }): Query<ListQuery>,
) -> Reply {
    let filter =
        OrderFilter { status: status.map(|status| status.0), buyer: caller.acts_for(buyer)? };
    let page = if has_no_orders(&api, &sale, &caller).await? {
        Page { entries: Vec::new(), next: None }
    } else {
        let range = Paging { after, limit }.range();
        let page = with_timeout(api.ledger.orders(&sale, filter, range)).await?;
        page.ok_or(Refusal::UnknownSale)?
    };
    let view = |order| OrderView::new(&sale, order).with_metadata(caller.is_trusted());
    let (orders, next) =
        (page.entries.iter().map(view).collect(), page.next.map(|next| next.to_string()));
    Ok(views::json(StatusCode::OK, &OrderPage { orders, next }))
}

/// Most buyers in a rush have no order, and one shared read tells them all so.
async fn has_no_orders(api: &Api, sale: &SaleId, caller: &Caller) -> Result<bool, Problem> {
    let Caller::Buyer(buyer) = caller else { return Ok(false) };
    let facts = api.shared_reads.read(sale, Interest::Buyer(buyer.clone())).await?;
    Ok(facts.sale.is_some() && !facts.holdings.contains_key(buyer))
}
