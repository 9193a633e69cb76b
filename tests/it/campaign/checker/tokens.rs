//! Checks that a buyer token acts for its buyer alone, sees no metadata, and makes at most ten orders.

use super::{Kind, Verdict, replay::Replay};
use crate::campaign::history::{Answer, Request};

const MOST_ORDERS: usize = 10;

pub(super) fn check(replay: &Replay<'_>, verdict: &mut Verdict) {
    for call in &replay.history.calls {
        let Some(buyer) = &call.token else { continue };
        let is_unknown = match &call.answer {
            Answer::Unknown => true,
            Answer::Refused(refusal) => refusal.code == "unknown_order",
            _ => false,
        };
        let shows_anothers = call.answer.orders().iter().any(|order| order.cart.buyer != *buyer)
            || (replay.is_about_another_buyer(call) && !is_unknown);
        verdict.require(!shows_anothers && !call.shows_metadata, Kind::TokenTrusted, || {
            format!("{call:?}")
        });
    }
    for (state, event) in (1..).zip(replay.events) {
        let cart = &event.data.cart;
        let is_new = replay.order_at(state - 1, &cart.id).is_none() && !replay.is_restored(state);
        let is_past_limit = is_new
            && is_only_ordered_by_token(replay, &cart.id)
            && is_spent(replay, state - 1, &cart.buyer);
        verdict.require(!is_past_limit, Kind::PastLimit, || {
            format!("a token made {event:?} after {MOST_ORDERS} orders")
        });
    }
}

fn is_only_ordered_by_token(replay: &Replay<'_>, id: &str) -> bool {
    let calls = replay.calls_about(id).iter();
    let mut orders = calls.filter(|call| matches!(call.request, Request::Place { .. })).peekable();
    orders.peek().is_some() && orders.all(|call| call.token.is_some())
}

/// Whether the buyer's tokens may order no more.
pub(super) fn is_spent(replay: &Replay<'_>, state: usize, buyer: &str) -> bool {
    replay.orders_of(state, buyer).count() >= MOST_ORDERS
}
