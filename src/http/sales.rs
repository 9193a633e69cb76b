//! The routes of sales.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode, response::IntoResponse};
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{
    Api, Problem, Reply,
    auth::{Admin, Caller, Shop},
    body::{Json, NoFields, SALE_KIB},
    fields::{List, Moment, Quantity, Stock, Text, Whole},
    headers::IfMatch,
    in_time,
    path::{NewSalePath, SalePath},
    query::{Paging, Query},
    views::{self, SaleView, Time},
};
use crate::{
    domain::{Command, Invalid, Offer, Refusal, Rules, Sku, Terms},
    notify::Interest,
};

type Seconds = Whole<1, { Rules::MAX_SECONDS }>;

/// The ignored fields are those that GET adds, so that its answer can be PUT back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Terms")]
#[schemars(example = serde_json::json!({"items": [{"sku": "a", "stock": 100}], "limit_per_buyer": 1, "hold_seconds": 600}))]
pub(super) struct TermsBody {
    #[schemars(length(max = Terms::MAX_ITEMS))]
    items: List<ItemBody>,
    starts_at: Option<Moment>,
    /// The first moment at which the sale is over.
    ends_at: Option<Moment>,
    /// The most units that one buyer may have, held or confirmed, of all items together.
    limit_per_buyer: Option<Quantity>,
    /// With it, an order starts held, and must be confirmed in time.
    hold_seconds: Option<Seconds>,
    /// How long a buyer must wait between attempts at one item.
    cooldown_seconds: Option<Seconds>,
    #[serde(rename = "id")]
    _id: Option<Ignored>,
    #[serde(rename = "state")]
    _state: Option<Ignored>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Offer")]
struct ItemBody {
    sku: Text<Sku>,
    /// The total on offer, never what is left.
    stock: Stock,
    name: Option<Text<String>>,
    limit_per_buyer: Option<Quantity>,
    #[serde(rename = "available")]
    _available: Option<Ignored>,
    #[serde(rename = "held")]
    _held: Option<Ignored>,
    #[serde(rename = "sold")]
    _sold: Option<Ignored>,
}

/// Ignored.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline, with = "serde_json::Value")]
struct Ignored(IgnoredAny);

impl TermsBody {
    fn into_terms(self) -> Result<Terms, Invalid> {
        let duration = |seconds: Seconds| SignedDuration::from_secs(seconds.0);
        let rules = Rules {
            starts_at: self.starts_at.map(|moment| moment.0),
            ends_at: self.ends_at.map(|moment| moment.0),
            limit_per_buyer: self.limit_per_buyer.map(Whole::units),
            hold: self.hold_seconds.map(duration),
            cooldown: self.cooldown_seconds.map(duration),
        };
        let items = self.items.0.into_iter().map(|item| {
            let offer = Offer {
                name: item.name.map(|name| name.0),
                stock: item.stock.units(),
                limit_per_buyer: item.limit_per_buyer.map(Whole::units),
            };
            (item.sku.0, offer)
        });
        Terms::new(rules, items.collect())
    }
}

pub(super) async fn put(
    _: Admin,
    State(api): State<Arc<Api>>,
    NewSalePath(sale): NewSalePath,
    IfMatch(precondition): IfMatch,
    Json(body): Json<TermsBody, SALE_KIB>,
) -> Reply {
    let terms = Box::new(body.into_terms().map_err(Problem::invalid)?);
    api.run(&sale, Command::Put { terms, precondition }).await
}

pub(super) async fn delete(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    IfMatch(precondition): IfMatch,
) -> Reply {
    let delivered_through = in_time(api.undelivered().delivered_through(&sale)).await?;
    Ok(views::outcome(&sale, &api.admission.delete(&sale, precondition, delivered_through).await??))
}

pub(super) async fn pause(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    api.run(&sale, Command::SetPaused(true)).await
}

pub(super) async fn resume(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    api.run(&sale, Command::SetPaused(false)).await
}

pub(super) async fn show(
    caller: Caller,
    State(api): State<Arc<Api>>,
    SalePath(id): SalePath,
) -> Reply {
    if caller.is_trusted() {
        let report = in_time(api.ledger.sale(&id)).await?.ok_or(Refusal::UnknownSale)?;
        return Ok(views::tagged_sale(StatusCode::OK, &id, &report.sale, report.state));
    }
    let facts = api.glances.at(&id, Interest::Items).await?;
    let sale = facts.sale.as_ref().ok_or(Refusal::UnknownSale)?;
    let clock = [("stockgate-time", Time(facts.now).to_string())];
    Ok((clock, views::tagged_sale(StatusCode::OK, &id, sale, sale.state(facts.now)))
        .into_response())
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SalePage<'a> {
    sales: Vec<SaleView<'a>>,
    next: Option<String>,
}

pub(super) async fn list(
    _: Shop,
    State(api): State<Arc<Api>>,
    Query(paging): Query<Paging>,
) -> Reply {
    let page = in_time(api.ledger.sales(paging.range())).await?;
    let sales = page
        .entries
        .iter()
        .map(|(id, report)| SaleView::new(id, &report.sale, report.state))
        .collect();
    Ok(views::json(
        StatusCode::OK,
        &SalePage { sales, next: page.next.map(|next| next.to_string()) },
    ))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Audit {
    ok: bool,
    problems: Vec<String>,
}

/// Takes as long as the sale is large.
pub(super) async fn audit(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
) -> Reply {
    let problems = api.ledger.audit(&sale).await?.ok_or(Refusal::UnknownSale)?;
    Ok(views::json(StatusCode::OK, &Audit { ok: problems.is_empty(), problems }))
}
