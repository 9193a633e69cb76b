//! The routes for supervisors, load balancers and Prometheus.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Api, Reply, auth::Shop, views, with_timeout};
use crate::scrape;

#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    ok: bool,
}

pub(super) async fn alive() -> Response {
    views::json(StatusCode::OK, &Health { ok: true })
}

pub(super) async fn ready(State(api): State<Arc<Api>>) -> Reply {
    with_timeout(api.admission.check_ready()).await?;
    Ok(alive().await)
}

pub(super) async fn metrics(_: Shop, State(api): State<Arc<Api>>) -> Response {
    let text = scrape::text(&*api.ledger, &api.admission, api.undelivered()).await;
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response()
}
