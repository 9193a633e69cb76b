//! The routes of sales.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode, response::IntoResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Api, Problem, Reply,
    auth::{Admin, Caller, Shop},
    body::{Json, NoFields},
    fields::Whole,
    headers::IfMatch,
    path::{NewSalePath, SalePath},
    query::{Paging, Query, Switch},
    terms::{PatchBody, TermsBody},
    views::{self, SaleView, Time},
    with_timeout,
};
use crate::{
    domain::{Command, Needs, Refusal, Terms},
    notify::Interest,
};

pub(super) async fn put(
    _: Admin,
    State(api): State<Arc<Api>>,
    NewSalePath(sale): NewSalePath,
    IfMatch(precondition): IfMatch,
    Json(body): Json<TermsBody, { Terms::MAX_KIB }>,
) -> Reply {
    let terms = Box::new(body.into_patch().map_err(Problem::invalid)?);
    api.run(&sale, Command::Put { terms, precondition }).await
}

pub(super) async fn patch(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    IfMatch(precondition): IfMatch,
    Json(body): Json<PatchBody, { Terms::MAX_KIB }>,
) -> Reply {
    let patch = Box::new(body.into_patch().map_err(Problem::invalid)?);
    api.run(&sale, Command::Patch { patch, precondition }).await
}

pub(super) async fn close(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    Ok(views::outcome(&sale, &api.admission.close(&sale).await??))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteQuery {
    /// How many units are sold, over all items. Required if any are, since their orders go too.
    sold: Option<Whole<0, { i64::MAX }>>,
}

pub(super) async fn delete(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    IfMatch(precondition): IfMatch,
    Query(DeleteQuery { sold }): Query<DeleteQuery>,
) -> Reply {
    let delivered_through = with_timeout(api.undelivered().delivered_through(&sale)).await?;
    let deleted =
        api.admission.delete(&sale, precondition, sold.map(Whole::units), delivered_through);
    Ok(views::outcome(&sale, &deleted.await??))
}

pub(super) async fn pause(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    api.run(&sale, Command::SetPaused(true)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ResumeQuery {
    /// Resume a rewound sale too. The units of any order that is not restored go on sale again.
    force: Option<Switch>,
}

pub(super) async fn resume(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    Query(ResumeQuery { force }): Query<ResumeQuery>,
    _: Json<NoFields>,
) -> Reply {
    let is_forced = force == Some(Switch::True);
    api.run(&sale, if is_forced { Command::ForceResume } else { Command::SetPaused(false) }).await
}

pub(super) async fn show(
    caller: Caller,
    State(api): State<Arc<Api>>,
    SalePath(id): SalePath,
) -> Reply {
    if caller.is_trusted() {
        let report = with_timeout(api.ledger.sale(&id)).await?.ok_or(Refusal::UnknownSale)?;
        return Ok(views::tagged_sale(StatusCode::OK, &id, &report.sale, report.state));
    }
    let facts = api.shared_reads.read(&id, Interest::Items).await?;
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
    let page = with_timeout(api.ledger.sales(paging.range())).await?;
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
    /// Only for a rewound sale. Its books may add up and still lack orders.
    #[serde(skip_serializing_if = "Option::is_none")]
    rewound: Option<bool>,
}

/// The audit has no timeout, because its time grows with the sale.
pub(super) async fn audit(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
) -> Reply {
    let problems = api.ledger.audit(&sale).await?.ok_or(Refusal::UnknownSale)?;
    let facts = with_timeout(api.ledger.facts(&sale, Needs::default())).await?;
    let rewound = facts.sale.is_some_and(|sale| sale.is_rewound).then_some(true);
    Ok(views::json(StatusCode::OK, &Audit { ok: problems.is_empty(), problems, rewound }))
}
