//! How a sale is going, in an answer that is small enough to poll.

use std::{collections::BTreeMap, sync::Arc};

use axum::{extract::State, http::StatusCode};
use futures_util::future::try_join;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Api, Reply,
    answer_counts::{Count, SECONDS_KEPT},
    auth::Admin,
    fields::Whole,
    path::SalePath,
    query::Query,
    views::{self, Time},
    with_timeout,
};
use crate::domain::{Levels, Refusal, SaleState};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ActivityQuery {
    /// How far back `answers` goes. As far as it can, if left out.
    seconds: Option<Whole<1, SECONDS_KEPT>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Activity<'a> {
    /// By this node's clock.
    time: Time,
    #[schemars(extend("enum" = SaleState::ALL.map(SaleState::as_str)))]
    state: &'a str,
    /// Only while the sale is stopped because its ledger has gone back in time.
    #[serde(skip_serializing_if = "Option::is_none")]
    rewound: Option<bool>,
    /// This and the next three are sums over the items.
    stock: i64,
    available: i64,
    held: i64,
    sold: i64,
    /// `null` if this node has no queue, and the sale no tickets.
    queue: Option<QueueView>,
    /// New at each start of a node.
    node: &'a str,
    /// What this node alone has answered to new orders, oldest first.
    answers: Vec<Second>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct QueueView {
    tickets: i64,
    oldest_seconds: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Second {
    /// Since 1970.
    second: i64,
    /// `won`, `resent`, `queued`, or a problem's `code`.
    outcomes: BTreeMap<&'static str, u32>,
}

pub(super) async fn show(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(id): SalePath,
    Query(ActivityQuery { seconds }): Query<ActivityQuery>,
) -> Reply {
    let reads = try_join(api.ledger.sale(&id), api.admission.queues().backlog(&id));
    let (report, backlog) = with_timeout(reads).await?;
    let (report, now) = (report.ok_or(Refusal::UnknownSale)?, Timestamp::now());
    let Levels { available, held, sold } = report.sale.levels();

    let since = now.as_second() + 1 - seconds.map_or(SECONDS_KEPT, |seconds| seconds.0);
    // Earlier counts belong to a deleted sale of the same name.
    let counts = api.answers.since(id.as_str(), since.max(report.sale.created_at.as_second()));
    let second = |counts: &[Count]| Second {
        second: counts[0].second,
        outcomes: counts.iter().map(|count| (count.outcome, count.answers)).collect(),
    };
    let queue =
        QueueView { tickets: backlog.tickets, oldest_seconds: backlog.oldest.as_secs_f64() };
    let activity = Activity {
        time: Time(now),
        state: report.state.as_str(),
        rewound: report.sale.is_rewound.then_some(true),
        stock: (available + held + sold).0,
        available: available.0,
        held: held.0,
        sold: sold.0,
        queue: (api.admission.has_queue() || backlog.tickets > 0).then_some(queue),
        node: &api.answers.node,
        answers: counts.chunk_by(|one, next| one.second == next.second).map(second).collect(),
    };
    Ok(views::json(StatusCode::OK, &activity))
}
