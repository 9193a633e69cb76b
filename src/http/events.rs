//! A sale's feed of events: as a page, a long poll or a stream.

use std::{fmt::Write, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Api, Problem, Reply,
    auth::Shop,
    headers::Framing,
    path::SalePath,
    query::{After, Limit, Paging, Query, Wait},
    views::{self, EventView},
    with_timeout,
};
use crate::{
    domain::{Event, Refusal, SaleId},
    ledger::Range,
    notify::Follower,
};

/// A heartbeat shows proxies that a quiet stream is alive, and shows the server when its reader has
/// gone.
const HEARTBEAT: Duration = Duration::from_secs(5);
const STREAM_PAGE: u16 = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FeedQuery {
    /// The last `seq` that you have handled.
    after: Option<After>,
    /// 100 if left out.
    limit: Option<Limit>,
    /// Hold the answer for up to so many seconds while there is no event.
    wait: Option<Wait>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct EventPage<'a> {
    events: Vec<EventView<'a>>,
}

pub(super) async fn list(
    _: Shop,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    framing: Framing,
    Query(FeedQuery { after, limit, wait }): Query<FeedQuery>,
) -> Reply {
    let range = Paging { after, limit }.range();
    if let Framing::Stream { last_event_id } = framing {
        // A client that connects again repeats its first URL.
        let range = Range { after: last_event_id.unwrap_or(range.after), limit: STREAM_PAGE };
        return Ok(stream_of(follow(&api, &sale, range).await?, sale));
    }
    let mut events = with_timeout(api.ledger.events(&sale, range)).await?;
    if let (Some([]), Some(wait)) = (events.as_deref(), wait) {
        events = follow(&api, &sale, range).await?.next(wait.duration()).await?;
    }
    let events = events.ok_or(Refusal::UnknownSale)?;
    let events = events.iter().map(|event| EventView::new(&sale, event)).collect();
    Ok(views::json(StatusCode::OK, &EventPage { events }))
}

async fn follow(api: &Api, sale: &SaleId, range: Range) -> Result<Follower, Problem> {
    Ok(Follower::of(api.shared_reads.clone(), sale.clone(), range)
        .await?
        .ok_or(Refusal::UnknownSale)?)
}

/// The stream ends when the sale is deleted, the ledger fails or the node stops. The client's next
/// request tells it which.
fn stream_of(follower: Follower, sale: SaleId) -> Response {
    // The first frame waits for no event, because some clients and proxies hold the headers back
    // until it comes.
    let frames =
        stream::unfold((follower, sale, Duration::ZERO), async |(mut follower, sale, wait)| {
            let events = follower.next(wait).await.ok()??;
            let frame = Ok::<_, std::convert::Infallible>(frame(&sale, &events));
            (!follower.is_winding_down()).then_some((frame, (follower, sale, HEARTBEAT)))
        });
    let headers =
        [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
    (headers, [("x-accel-buffering", "no")], Body::from_stream(frames)).into_response()
}

fn frame(sale: &SaleId, events: &[Event]) -> String {
    let mut text = String::from(if events.is_empty() { ":\n\n" } else { "" });
    for event in events {
        let (kind, json) = (event.order.status.event_type(), views::event_json(sale, event));
        write!(text, "id: {}\nevent: {kind}\ndata: {json}\n\n", event.seq)
            .expect("a string takes any text");
    }
    text
}
