//! Checks that every event keeps the rules and has a cause, and that the final ledger follows from
//! its events.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{
    Kind, Verdict,
    replay::{Counts, Replay},
};
use crate::campaign::history::{
    Answer, Call, Item, Ledger, Order, Request, Span,
    Status::{Cancelled, Confirmed, Expired, Held, Rejected},
};

pub(super) fn check(replay: &Replay<'_>, ledger: &Ledger, verdict: &mut Verdict) {
    for (state, event) in (1..).zip(replay.events) {
        let before = replay.order_at(state - 1, &event.data.cart.id);
        Change { replay, state, before, order: &event.data }.check(verdict);
    }
    check_orders(replay, &ledger.orders, verdict);
    ledger.sale.items.iter().for_each(|item| check_item(replay, item, verdict));
    verdict.require(ledger.tickets == 0, Kind::Stranded, || {
        format!("{} tickets wait", ledger.tickets)
    });
    let problems = &ledger.audit_problems;
    verdict.require(problems.is_empty(), Kind::FailedAudit, || problems.join(" "));
}

struct Change<'a> {
    replay: &'a Replay<'a>,
    state: usize,
    before: Option<&'a Order>,
    order: &'a Order,
}

impl Change<'_> {
    fn check(&self, verdict: &mut Verdict) {
        let Self { replay, state, before, order } = *self;
        let calls = replay.calls_about(&order.cart.id);
        let evidence = || format!("event {state} made {order:?} of {before:?}, after {calls:?}");
        let is_repeat = before.is_some_and(|before| {
            before.status == order.status || before.created_at != order.created_at
        });
        verdict.require(!is_repeat, Kind::Doubled, evidence);
        // A restored event may skip statuses, and its reason and its limits were those of the lost history.
        let is_restored = replay.is_restored(state);
        let (is_legal, has_cause) = if is_restored {
            (self.is_a_step_forward(), self.was_asked_for(calls))
        } else {
            let is_asked_for = calls.iter().any(|call| self.may_come_from(call));
            (self.is_legal(), order.status == Expired || is_asked_for)
        };
        verdict.require(is_repeat || is_legal, Kind::IllegalChange, evidence);
        verdict.require(is_repeat || has_cause, Kind::Phantom, evidence);
        verdict.require(is_restored || self.has_its_reason(), Kind::WrongRefusal, evidence);

        if order.status.has_units() && !before.is_some_and(|before| before.status.has_units()) {
            verdict.require(
                is_restored || !replay.passes_a_limit(state - 1, &order.cart),
                Kind::PastLimit,
                evidence,
            );
            for line in &order.cart.items {
                let taken = replay.counts_at(state, &line.sku).taken();
                let stock = replay.stocks_during(replay.commit_of(state), &line.sku).max();
                verdict.require(Some(taken) <= stock, Kind::Oversold, || {
                    format!("{taken} of {stock:?} were taken when {}", evidence())
                });
            }
        }
    }

    fn is_legal(&self) -> bool {
        let Some(before) = self.before else {
            let start =
                if self.replay.history.terms.hold_seconds.is_some() { Held } else { Confirmed };
            return [start, Rejected].contains(&self.order.status);
        };
        before.cart == self.order.cart
            && match (before.status, self.order.status) {
                (Held, Expired) => {
                    before.expires_at.is_some_and(|due| due <= self.order.updated_at)
                }
                (Held | Expired, Confirmed | Cancelled) | (Confirmed, Cancelled) => true,
                _ => false,
            }
    }

    fn is_a_step_forward(&self) -> bool {
        let Self { replay, state, before, order } = *self;
        let is_due = order.expires_at.is_some_and(|due| due <= replay.commit_of(state).until);
        (order.status != Expired || is_due)
            && before.is_none_or(|before| {
                before.cart == order.cart && before.status.may_become(order.status)
            })
    }

    /// Whether a restored order was placed, and had the request that leads to its status.
    fn was_asked_for(&self, calls: &[&Call]) -> bool {
        let Self { replay, order, .. } = *self;
        let mut requests = calls.iter().map(|call| &call.request);
        let needs_a_payment = order.is_paid_too_late()
            || (order.status == Confirmed && replay.history.terms.hold_seconds.is_some());
        let is_placed = requests
            .clone()
            .any(|request| matches!(request, Request::Place { cart, .. } if *cart == order.cart));
        is_placed
            && if needs_a_payment {
                requests.any(|request| matches!(request, Request::Confirm { .. }))
            } else {
                order.status != Cancelled
                    || requests.any(|request| matches!(request, Request::Cancel { .. }))
            }
    }

    fn may_come_from(&self, call: &Call) -> bool {
        let (&Self { before, order, .. }, Call { request, answer, span, .. }) = (self, call);
        let is_paid_too_late = order.is_paid_too_late();
        let asks_for_it = match (request, before) {
            (Request::Place { cart, .. }, None) => *cart == order.cart,
            (Request::Confirm { .. }, Some(_)) => order.status == Confirmed || is_paid_too_late,
            (Request::Cancel { force, .. }, Some(before)) => {
                order.status == Cancelled
                    && !is_paid_too_late
                    && (*force || before.status != Confirmed)
            }
            _ => false,
        };
        let took_nothing = match answer {
            // These refusals report a stored order, which the same request may have stored.
            Answer::Refused(refusal) => {
                !refusal.rejected && !["hold_expired", "order_cancelled"].contains(&&*refusal.code)
            }
            _ => self.replay.is_about_another_buyer(call),
        };
        asks_for_it && !took_nothing && span.from <= self.replay.commit_of(self.state).until
    }

    /// Whether the stored reason was true, for a ticket that lost or a payment that came too late.
    fn has_its_reason(&self) -> bool {
        let Self { replay, state, order: Order { cart, reason, status, .. }, .. } = *self;
        let is_past_limit = || replay.passes_a_limit(state - 1, cart);
        let is_short = || {
            cart.items
                .iter()
                .any(|line| replay.may_be_short(state - 1, replay.commit_of(state), line))
        };
        match (status, reason.as_deref()) {
            (Rejected, Some("limit_exceeded")) => is_past_limit(),
            (Rejected, Some("sold_out")) => is_short(),
            (Cancelled, Some("hold_expired")) => {
                self.before.is_some_and(|before| before.status == Expired)
                    && (is_past_limit() || is_short())
            }
            (Rejected, _) | (_, Some(_)) => false,
            (_, None) => true,
        }
    }
}

fn check_orders(replay: &Replay<'_>, orders: &[Order], verdict: &mut Verdict) {
    let mut listed = HashSet::new();
    for order in orders {
        verdict.require(listed.insert(&order.cart.id), Kind::Doubled, || {
            format!("listed again: {order:?}")
        });
        let replayed = replay.final_order(&order.cart.id);
        verdict.require(replayed == Some(order), Kind::Miscounted, || {
            format!("{order:?} is listed, and its events lead to {replayed:?}")
        });
    }
    for event in replay.events {
        verdict.require(listed.contains(&event.data.cart.id), Kind::Lost, || {
            format!("not listed: {event:?}")
        });
    }
}

fn check_item(replay: &Replay<'_>, item: &Item, verdict: &mut Verdict) {
    let Item { sku, stock, available, held, sold, .. } = item;
    let replayed = replay.counts_at(replay.events.len(), sku);
    let at_the_end = Span { from: Timestamp::MAX, until: Timestamp::MAX };
    let stocks: Vec<_> = replay.stocks_during(at_the_end, sku).collect();
    let evidence =
        || format!("{item:?} ended with {replayed:?} by its events, and a stock among {stocks:?}");

    let adds_up =
        replayed == Counts { held: *held, sold: *sold } && available + held + sold == *stock;
    verdict.require(adds_up, Kind::Miscounted, evidence);
    verdict.require(stocks.contains(stock), Kind::Lost, evidence);
    verdict.require(replayed.taken() <= *stock, Kind::Oversold, evidence);
    verdict.require(replayed.sold >= *stock, Kind::Stranded, evidence);
}
