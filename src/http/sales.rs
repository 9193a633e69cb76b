//! The routes of sales.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{
        HeaderMap, StatusCode,
        header::{IF_MATCH, IF_NONE_MATCH},
    },
};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::json;

use super::{
    Api, Problem, Reply,
    auth::{Admin, Shop},
    body::{Json, NoFields, SALE_KIB},
    fields::{List, Moment, Quantity, Stock, Text, Whole},
    in_time,
    path::{NewSalePath, SalePath},
    query::{Paging, Query},
    views::{self, SaleView},
};
use crate::domain::{
    Command, Invalid, Offer, Outcome, Precondition, Refusal, Revision, Rules, Sku, Terms,
};

type Seconds = Whole<1, { Rules::MAX_SECONDS }>;

/// The ignored fields are those that GET adds, so that its answer can be PUT back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TermsBody {
    items: List<ItemBody>,
    starts_at: Option<Moment>,
    ends_at: Option<Moment>,
    limit_per_buyer: Option<Quantity>,
    hold_seconds: Option<Seconds>,
    cooldown_seconds: Option<Seconds>,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "state")]
    _state: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ItemBody {
    sku: Text<Sku>,
    stock: Stock,
    name: Option<Text<String>>,
    limit_per_buyer: Option<Quantity>,
    #[serde(rename = "available")]
    _available: Option<IgnoredAny>,
    #[serde(rename = "held")]
    _held: Option<IgnoredAny>,
    #[serde(rename = "sold")]
    _sold: Option<IgnoredAny>,
}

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

/// A tag that is not one of ours matches nothing.
fn precondition(headers: &HeaderMap) -> Precondition {
    if !headers.contains_key(IF_MATCH) {
        let must_be_new = headers.get(IF_NONE_MATCH).is_some_and(|tags| tags == "*");
        return if must_be_new { Precondition::Absent } else { Precondition::None };
    }
    let lines = headers.get_all(IF_MATCH).into_iter().filter_map(|line| line.to_str().ok());
    let tags: Vec<&str> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
    if tags == ["*"] {
        return Precondition::Exists;
    }
    // A proxy that compresses answers marks their tags as weak.
    let revision = |tag: &str| tag.trim_start_matches("W/").trim_matches('"').parse().ok();
    Precondition::OneOf(tags.into_iter().filter_map(revision).map(Revision).collect())
}

pub(super) async fn put(
    _: Admin,
    State(api): State<Arc<Api>>,
    NewSalePath(sale): NewSalePath,
    headers: HeaderMap,
    Json(body): Json<TermsBody, SALE_KIB>,
) -> Reply {
    let terms = Box::new(body.into_terms().map_err(Problem::invalid)?);
    api.run(&sale, Command::Put { terms, precondition: precondition(&headers) }).await
}

pub(super) async fn delete(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    headers: HeaderMap,
) -> Reply {
    Ok(views::outcome(&sale, &api.admission.delete(&sale, precondition(&headers)).await??))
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

pub(super) async fn show(_: Shop, State(api): State<Arc<Api>>, SalePath(sale): SalePath) -> Reply {
    let report = in_time(api.admission.ledger().sale(&sale)).await?.ok_or(Refusal::UnknownSale)?;
    Ok(views::outcome(&sale, &Outcome::Sale(Box::new(report))))
}

#[derive(Serialize)]
struct SalePage<'a> {
    sales: Vec<SaleView<'a>>,
    next: Option<String>,
}

pub(super) async fn list(
    _: Shop,
    State(api): State<Arc<Api>>,
    Query(paging): Query<Paging>,
) -> Reply {
    let page = in_time(api.admission.ledger().sales(paging.range())).await?;
    let sales = page.entries.iter().map(|(id, report)| SaleView::new(id, report)).collect();
    Ok(views::json(
        StatusCode::OK,
        &SalePage { sales, next: page.next.map(|next| next.to_string()) },
    ))
}

/// Takes as long as the sale is large.
pub(super) async fn audit(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
) -> Reply {
    let problems = api.admission.ledger().audit(&sale).await?.ok_or(Refusal::UnknownSale)?;
    Ok(views::json(StatusCode::OK, &json!({"ok": problems.is_empty(), "problems": problems})))
}
