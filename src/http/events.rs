//! A sale's feed of events.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode};
use serde::Serialize;

use super::{
    Api, Reply,
    auth::Shop,
    in_time,
    path::SalePath,
    query::{Paging, Query},
    views::{self, EventView},
};
use crate::domain::Refusal;

#[derive(Serialize)]
struct EventPage<'a> {
    events: Vec<EventView<'a>>,
}

pub(super) async fn list(
    _: Shop,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    Query(paging): Query<Paging>,
) -> Reply {
    let events = in_time(api.admission.ledger().events(&sale, paging.range())).await?;
    let events = events.ok_or(Refusal::UnknownSale)?;
    let events = events.iter().map(|event| EventView::new(&sale, event)).collect();
    Ok(views::json(StatusCode::OK, &EventPage { events }))
}
