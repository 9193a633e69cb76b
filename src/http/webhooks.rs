//! The routes of a sale's undelivered webhooks.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode, response::IntoResponse};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Api, Reply,
    auth::Admin,
    body::{Json, NoFields},
    path::SalePath,
    query::{Paging, Query},
    views::{self, EventView, Time},
    with_timeout,
};
use crate::{
    domain::Refusal,
    ledger::{
        Range,
        outbox::{Feed, WebhookStatus},
    },
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Webhooks")]
pub(super) struct WebhookStatusView<'a> {
    /// The sale sends no webhooks.
    muted: bool,
    /// The events that the sender has not got past yet.
    waiting: i64,
    /// Failures that will be tried again.
    retrying: i64,
    /// Failures that were given up after three days.
    failed: i64,
    /// Of both kinds, in order of `seq`.
    failures: Vec<FailureView<'a>>,
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "WebhookFailure")]
struct FailureView<'a> {
    tries: u32,
    failing_since: Time,
    /// `null` once it is given up.
    retry_at: Option<Time>,
    error: &'a str,
    event: EventView<'a>,
}

pub(super) async fn show(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    Query(paging): Query<Paging>,
) -> Reply {
    let range = paging.range();
    let one_more = Range { limit: range.limit + 1, ..range };
    let status = with_timeout(api.undelivered().status(&sale, one_more)).await?;
    let WebhookStatus { feed, retrying, given_up, failures, .. } =
        status.ok_or(Refusal::UnknownSale)?;
    let page = range.page_of(failures, |(failure, _)| failure.seq);
    let failures = page.entries.iter().map(|(failure, event)| FailureView {
        tries: failure.tries,
        failing_since: Time(failure.since),
        retry_at: failure.retry_at.map(Time),
        error: &failure.error,
        event: EventView::new(&sale, event),
    });
    let view = WebhookStatusView {
        muted: feed.cursor == Some(Feed::MUTED),
        waiting: feed.waiting(),
        retrying,
        failed: given_up,
        failures: failures.collect(),
        next: page.next.map(|next| next.to_string()),
    };
    Ok(views::json(StatusCode::OK, &view))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Retried {
    /// How many failures are now due.
    retrying: i64,
}

pub(super) async fn retry(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    let retrying = api.undelivered().retry(&sale).await?.ok_or(Refusal::UnknownSale)?;
    Ok(views::json(StatusCode::OK, &Retried { retrying }))
}

pub(super) async fn discard(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
) -> Reply {
    api.undelivered().discard(&sale).await?.ok_or(Refusal::UnknownSale)?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn mute(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    api.undelivered().mute(&sale).await?.ok_or(Refusal::UnknownSale)?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
