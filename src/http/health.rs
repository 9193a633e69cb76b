//! Probes for supervisors and load balancers. They need no key.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode, response::Response};
use serde_json::json;

use super::{Api, Reply, in_time, views};

pub(super) async fn alive() -> Response {
    views::json(StatusCode::OK, &json!({"ok": true}))
}

pub(super) async fn ready(State(api): State<Arc<Api>>) -> Reply {
    in_time(api.admission.check_ready()).await?;
    Ok(alive().await)
}
