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
        verdict.require(event.seq == state, Kind::Miscounted, || {
            format!("event {state} is {event:?}")
        });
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
        verdict.require(is_repeat || self.is_legal(), Kind::IllegalChange, evidence);
        let has_cause =
            order.status == Expired || calls.iter().any(|call| self.may_come_from(call));
        verdict.require(is_repeat || has_cause, Kind::Phantom, evidence);
        verdict.require(self.has_its_reason(), Kind::WrongRefusal, evidence);

        if order.status.has_units() && !before.is_some_and(|before| before.status.has_units()) {
            verdict.require(
                !replay.passes_a_limit(state - 1, &order.cart),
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

    fn may_come_from(&self, Call { request, answer, span, .. }: &Call) -> bool {
        let Self { before, order, .. } = *self;
        let is_paid_too_late = order.status == Cancelled && order.reason.is_some();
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
            _ => false,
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
        let replayed = replay.order_at(replay.events.len(), &order.cart.id);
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
