//! Checks that every answer agrees with the ledger, and was true there at some moment of its request.

use std::{collections::HashSet, time::Duration};

use super::{
    Kind, Verdict,
    replay::{Counts, Replay},
};
use crate::campaign::history::{
    Answer, Call, Cart, Event, Order, Refusal, Request, Sale, Span,
    Status::{Cancelled, Confirmed, Expired, Queued, Rejected},
};

/// InnoDB shows a commit before it has synced it. No order is reported that early, but a count or a
/// fresh refusal may rest on a commit that a crash within this time has undone.
const UNSYNCED: Duration = Duration::from_millis(500);

pub(super) fn check(replay: &Replay<'_>, verdict: &mut Verdict) {
    let mut created = HashSet::new();
    for call in &replay.history.calls {
        let case = Case { replay, call };
        let mut require = |holds, kind| verdict.require(holds, kind, || case.evidence());
        match &call.answer {
            Answer::Unknown => {}
            Answer::Garbled(_) => require(false, Kind::WrongAnswer),
            Answer::Order { order, .. } if order.status == Queued => {
                require(case.ticket_is_kept(order), Kind::Lost);
            }
            Answer::Order { order, is_new } => {
                require(!is_new || created.insert(&order.cart.id), Kind::Doubled);
                let is_stored = replay.state_that_made(order).is_some();
                require(is_stored, Kind::Lost);
                require(!is_stored || case.order_was_true(order), Kind::WrongAnswer);
            }
            Answer::Events(events) => require(case.events_stand(events), Kind::Lost),
            Answer::Sale { sale, .. } => {
                require(case.stock_was_true(sale), Kind::Lost);
                require(case.counts_were_true(sale), Kind::WrongAnswer);
            }
            Answer::Refused(refusal) => require(case.refusal_was_true(refusal), Kind::WrongRefusal),
        }
    }
}

struct Case<'a> {
    replay: &'a Replay<'a>,
    call: &'a Call,
}

impl Case<'_> {
    fn evidence(&self) -> String {
        let Call { node, request, answer, span } = self.call;
        let (states, id) = (self.replay.states_during(*span), request.order_id());
        let events = self.replay.events.iter().filter(|event| Some(&*event.data.cart.id) == id);
        let events: Vec<_> = events.collect();
        format!(
            "node {node} answered {request:?} with {answer:?} in {span:?}, in states {states:?}; the order has {events:?}"
        )
    }

    /// Whether `holds` is true of any state during the call. It gets the state, and the request's
    /// order as it was then.
    fn at_some_moment(&self, holds: impl Fn(usize, Option<&Order>) -> bool) -> bool {
        let Self { replay, call } = self;
        let order_at = |state| replay.order_at(state, call.request.order_id()?);
        replay.states_during(call.span).any(|state| holds(state, order_at(state)))
    }

    fn may_rest_on_an_undone_commit(&self) -> bool {
        let mut crashes = self.replay.history.database_crashes.iter();
        crashes.any(|crash| self.call.span.overlaps(Span { from: crash.from - UNSYNCED, ..*crash }))
    }

    /// A ticket's arrival becomes its order's `created_at`, so a resend does not hide its loss.
    fn ticket_is_kept(&self, ticket: &Order) -> bool {
        let stored = self.replay.order_at(self.replay.events.len(), &ticket.cart.id);
        self.is_flushed_after(self.call)
            || stored.is_some_and(|order| order.created_at <= ticket.created_at)
    }

    fn is_flushed_after(&self, call: &Call) -> bool {
        self.replay.history.redis_flushes.iter().any(|flush| flush.until >= call.span.from)
    }

    /// An id with a ticket may yet win, so only the ticket's decision can refuse it.
    fn had_a_ticket(&self, id: &str) -> bool {
        self.replay.calls_about(id).iter().any(|earlier| {
            matches!(&earlier.answer, Answer::Order { order, .. } if order.status == Queued)
                && earlier.span.until < self.call.span.from
                && !self.is_flushed_after(earlier)
        })
    }

    fn order_was_true(&self, told: &Order) -> bool {
        let fits = match &self.call.request {
            Request::Place { cart, .. } => told.cart == *cart && told.status.has_units(),
            Request::Confirm { .. } => told.status == Confirmed,
            Request::Cancel { .. } => told.status == Cancelled,
            _ => true,
        };
        fits && self.at_some_moment(|_, order| order == Some(told))
    }

    fn events_stand(&self, told: &[Event]) -> bool {
        let Request::Follow { after } = self.call.request else { return false };
        self.replay.events.get(after..).unwrap_or_default().starts_with(told)
    }

    fn stock_was_true(&self, told: &Sale) -> bool {
        told.items.iter().all(|item| {
            self.replay.stocks_during(self.call.span, &item.sku).any(|stock| stock == item.stock)
        })
    }

    fn counts_were_true(&self, told: &Sale) -> bool {
        self.may_rest_on_an_undone_commit()
            || self.at_some_moment(|state, _| {
                told.items.iter().all(|item| {
                    self.replay.counts_at(state, &item.sku)
                        == Counts { held: item.held, sold: item.sold }
                })
            })
    }

    fn refusal_was_true(&self, refusal: &Refusal) -> bool {
        match (&self.call.request, &*refusal.code) {
            (Request::Restock { .. }, code) => {
                ["terms_changed", "stock_below_committed"].contains(&code)
            }
            (Request::Place { cart, .. }, "sold_out" | "limit_exceeded") if !refusal.rejected => {
                if self.had_a_ticket(&cart.id) {
                    return false;
                }
                self.may_rest_on_an_undone_commit()
                    || self.at_some_moment(|state, order| {
                        order.is_none() && self.has_no_room(state, cart, refusal)
                    })
            }
            (Request::Confirm { .. } | Request::Cancel { .. }, "order_queued")
            | (
                Request::Confirm { .. } | Request::Cancel { .. } | Request::Read { .. },
                "unknown_order",
            ) => self.at_some_moment(|_, order| order.is_none()),
            (request, code) => self.at_some_moment(|_, order| {
                order.and_then(|order| refusal_of(request, order)) == Some(code)
            }),
        }
    }

    fn has_no_room(&self, state: usize, cart: &Cart, refusal: &Refusal) -> bool {
        if refusal.code == "limit_exceeded" {
            return self.replay.passes_a_limit(state, cart);
        }
        cart.items.iter().filter(|line| Some(&line.sku) == refusal.sku.as_ref()).any(|line| {
            self.replay.may_be_short(state, self.call.span, line)
                && refusal.held == Some(self.replay.counts_at(state, &line.sku).held)
        })
    }
}

/// The code with which a stored order refuses this request, if it does.
fn refusal_of<'a>(request: &Request, order: &'a Order) -> Option<&'a str> {
    let reason = order.reason.as_deref();
    match (request, order.status) {
        (Request::Place { .. }, Rejected) => reason,
        (Request::Place { .. }, Expired) => Some("hold_expired"),
        (Request::Place { .. } | Request::Confirm { .. }, Cancelled) => {
            reason.or(Some("order_cancelled"))
        }
        (Request::Confirm { .. } | Request::Cancel { .. }, Rejected) => Some("order_rejected"),
        (Request::Cancel { force: false, .. }, Confirmed) => Some("order_confirmed"),
        _ => None,
    }
}
