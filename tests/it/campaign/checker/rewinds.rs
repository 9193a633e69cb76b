//! Checks that a sale stops if it has lost something, and only if it may have, and that no loss
//! causes a refund.

use jiff::Timestamp;

use super::{Kind, Verdict, replay::Replay};
use crate::campaign::history::{Answer, Call, Request, Rewind, Status};

pub(super) fn check(replay: &Replay<'_>, verdict: &mut Verdict) {
    let history = replay.history;
    for call in history.calls.iter().filter(|call| call.answer.shows_a_stop()) {
        let may_stop = history.effects.may_stop_from.is_some_and(|from| from <= call.span.until);
        let is_resumed = history.resume().is_some_and(|resume| resume.until < call.span.from);
        verdict.require(may_stop && !is_resumed, Kind::NeedlessStop, || format!("{call:?}"));
    }
    let Some(rewind) = history.effects.rewind else { return };
    check_stop(replay, rewind, verdict);
    for call in history.calls.iter().filter(|call| call.span.until >= rewind.switch.from) {
        verdict.require(!refunds_a_lost_order(replay, call), Kind::WrongRefund, || {
            format!(
                "{call:?} came among {:?}",
                replay.calls_about(call.request.order_id().unwrap())
            )
        });
    }
}

fn check_stop(replay: &Replay<'_>, rewind: Rewind, verdict: &mut Verdict) {
    let history = replay.history;
    let before_switch = history.calls.iter().filter(|call| call.span.until < rewind.switch.from);
    let mut told = before_switch.flat_map(|call| call.answer.orders());
    let Some(lost) = told.find(|order| {
        order.status != Status::Queued
            && replay.state_that_made(order).is_none_or(|state| replay.is_restored(state))
    }) else {
        return;
    };
    let resume = history.resume();
    verdict.require(resume.is_some(), Kind::NotStopped, || format!("it lost {lost:?}"));
    let stop = rewind.switch.until..resume.map_or(Timestamp::MAX, |resume| resume.from);
    for (state, event) in (1..).zip(replay.events) {
        let order = &event.data;
        if !stop.contains(&order.updated_at) {
            continue;
        }
        let before = replay.order_at(state - 1, &order.cart.id);
        let takes_units =
            order.status.has_units() && !before.is_some_and(|before| before.status.has_units());
        let evidence = || format!("it lost {lost:?}, and made {event:?} before any resume");
        verdict.require(!takes_units, Kind::NotStopped, evidence);
        verdict.require(!order.is_paid_too_late(), Kind::WrongRefund, evidence);
    }
}

/// Whether a payment is turned down as unknown or late, though the shop had been told otherwise.
fn refunds_a_lost_order(replay: &Replay<'_>, call: &Call) -> bool {
    let (Request::Confirm { id }, Answer::Refused(refusal)) = (&call.request, &call.answer) else {
        return false;
    };
    let earlier = replay.calls_about(id).iter().filter(|other| other.span.until < call.span.from);
    earlier.flat_map(|earlier| earlier.answer.orders()).any(|told| match &*refusal.code {
        "unknown_order" => told.status != Status::Queued,
        "hold_expired" => told.status == Status::Confirmed,
        _ => false,
    })
}
