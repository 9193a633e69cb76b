//! Checks that every answer agrees with the ledger, and was true there at some moment of its request.

use std::{collections::HashSet, time::Duration};

use super::{
    Kind, Verdict,
    replay::{Counts, Replay},
    tokens,
};
use crate::campaign::history::{
    Answer, Call, Cart, Event, NotRestored, Order, Refusal, Request, Sale, Span,
    Status::{Cancelled, Confirmed, Expired, Held, Queued, Rejected},
};

/// InnoDB shows a commit before it has synced it. No order is reported that early, but a count or a
/// fresh refusal may rest on a commit that a crash within this time has undone.
const UNSYNCED: Duration = Duration::from_millis(500);

pub(super) fn check(replay: &Replay<'_>, verdict: &mut Verdict) {
    let mut created = HashSet::new();
    for call in &replay.history.calls {
        let case = Case { replay, call };
        let mut require = |holds, kind| verdict.require(holds, kind, || case.evidence());
        let may_be_lost = replay.may_be_from_lost_history(call);
        match &call.answer {
            Answer::Unknown => {}
            Answer::Restored(failed) => {
                require(
                    failed.iter().all(|order| case.is_named_for_a_refund(&order.id)),
                    Kind::Lost,
                );
            }
            Answer::Garbled(_) => require(false, Kind::WrongAnswer),
            Answer::Order { order, .. } if order.status == Queued => {
                require(case.ticket_is_kept(order), Kind::Lost);
            }
            Answer::Order { order, is_new } => {
                require(!is_new || created.insert(&order.cart.id), Kind::Doubled);
                let is_stored = replay.state_that_made(order).is_some();
                require(if may_be_lost { case.is_kept(order) } else { is_stored }, Kind::Lost);
                let was_true =
                    may_be_lost || !is_stored || case.at_some_moment(|_, at| at == Some(order));
                require(case.fits_the_request(order) && was_true, Kind::WrongAnswer);
            }
            Answer::Events(events) if may_be_lost => {
                require(events.iter().all(|event| case.is_kept(&event.data)), Kind::Lost);
                let is_unique = |told: &Event| replay.event(told.seq).is_none_or(|at| at == told);
                require(events.iter().all(is_unique), Kind::WrongEvent);
            }
            Answer::Events(events) => require(case.events_stand(events), Kind::Lost),
            Answer::Sale { sale, .. } => {
                require(case.stock_was_true(sale), Kind::Lost);
                require(may_be_lost || case.counts_were_true(sale), Kind::WrongAnswer);
            }
            // `rewinds` and `tokens` judge these.
            Answer::Refused(_)
                if may_be_lost
                    || call.answer.shows_a_stop()
                    || replay.is_about_another_buyer(call) => {}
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
        let Call { node, token, request, answer, span, .. } = self.call;
        let (states, id) = (self.replay.states_during(*span), request.order_id());
        let events = self.replay.events.iter().filter(|event| Some(&*event.data.cart.id) == id);
        let events: Vec<_> = events.collect();
        format!(
            "node {node} answered {request:?}, under the token {token:?}, with {answer:?} in {span:?}, in states {states:?}; the order has {events:?}"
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
        let mut crashes = self.replay.history.effects.database_crashes.iter();
        crashes.any(|crash| self.call.span.overlaps(Span { from: crash.from - UNSYNCED, ..*crash }))
    }

    /// A ticket's arrival becomes its order's `created_at`, so a resend does not hide its loss.
    fn ticket_is_kept(&self, ticket: &Order) -> bool {
        let stored = self.replay.final_order(&ticket.cart.id);
        self.may_lose_its_ticket(self.call)
            || stored.is_some_and(|order| order.created_at <= ticket.created_at)
    }

    fn may_lose_its_ticket(&self, call: &Call) -> bool {
        let (replay, effects) = (self.replay, &self.replay.history.effects);
        let is_rewound = effects.rewind.is_some_and(|rewind| {
            if rewind.takes_tickets {
                replay.may_be_from_lost_history(call)
            } else {
                // Redis has given the ticket up, and only a node that has died knew its decision.
                !rewind.is_witnessed && call.span.from <= rewind.switch.until
            }
        });
        // The shop may be the one who reads a token's ticket.
        let calls_about_it = call.request.order_id().map_or(&[][..], |id| replay.calls_about(id));
        let is_placed_by_a_spent_token = |call: &&Call| {
            matches!(call.request, Request::Place { .. })
                && self.token_is_spent(replay.events.len(), call)
        };
        is_rewound
            || effects.redis_flushes.iter().any(|flush| flush.until >= call.span.from)
            || calls_about_it.iter().any(is_placed_by_a_spent_token)
    }

    fn token_is_spent(&self, state: usize, call: &Call) -> bool {
        call.token.as_ref().is_some_and(|buyer| tokens::is_spent(self.replay, state, buyer))
    }

    /// A hold whose payment is lost can be cancelled before the operator's restore, which must say so.
    fn is_named_for_a_refund(&self, id: &str) -> bool {
        let history = self.replay.history;
        let is_cancelled = self.replay.calls_about(id).iter().any(|call| {
            matches!(call.request, Request::Cancel { force: false, .. })
                && !matches!(call.answer, Answer::Refused(_))
        });
        let was_held = (1..=self.replay.events.len()).any(|state| {
            let status_at = |state| self.replay.order_at(state, id).map(|order| order.status);
            (status_at(state - 1), status_at(state)) == (Some(Held), Some(Cancelled))
        });
        let names_it = |order: &NotRestored| order.id == id && order.code == "order_cancelled";
        is_cancelled
            && was_held
            && history.calls.iter().any(
                |call| matches!(&call.answer, Answer::Restored(failed) if failed.iter().any(names_it)),
            )
    }

    /// Whether an order of the lost history ends as it was told, or as it may have become since.
    fn is_kept(&self, told: &Order) -> bool {
        let Some(last) = self.replay.final_order(&told.cart.id) else { return false };
        let is_refunded = self.replay.calls_about(&told.cart.id).iter().any(|call| {
            matches!(call.request, Request::Cancel { force: true, .. })
                && !matches!(call.answer, Answer::Refused(_))
        });
        let has_moved_on = told.status.may_become(last.status)
            && (told.status != Confirmed
                || (is_refunded && !last.is_paid_too_late())
                || self.is_named_for_a_refund(&told.cart.id));
        (&last.cart, last.created_at) == (&told.cart, told.created_at)
            && (last.status == told.status || has_moved_on)
    }

    /// An id with a ticket may yet win, so only the ticket's decision can refuse it.
    fn had_a_ticket(&self, id: &str) -> bool {
        self.replay.calls_about(id).iter().any(|earlier| {
            matches!(&earlier.answer, Answer::Order { order, .. } if order.status == Queued)
                && earlier.span.until < self.call.span.from
                && !self.may_lose_its_ticket(earlier)
        })
    }

    fn fits_the_request(&self, told: &Order) -> bool {
        match &self.call.request {
            Request::Place { cart, .. } => told.cart == *cart && told.status.has_units(),
            Request::Confirm { .. } => told.status == Confirmed,
            Request::Cancel { .. } => told.status == Cancelled,
            _ => true,
        }
    }

    fn events_stand(&self, told: &[Event]) -> bool {
        let Request::Follow { after } = self.call.request else { return false };
        self.replay.events_after(after).starts_with(told)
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
            return self.replay.passes_a_limit(state, cart)
                || self.token_is_spent(state, self.call);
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
        (Request::Place { .. }, Rejected) => reason.or(Some("order_rejected")),
        (Request::Place { .. }, Expired) => Some("hold_expired"),
        (Request::Place { .. } | Request::Confirm { .. }, Cancelled) => {
            reason.or(Some("order_cancelled"))
        }
        (Request::Confirm { .. } | Request::Cancel { .. }, Rejected) => Some("order_rejected"),
        (Request::Cancel { force: false, .. }, Confirmed) => Some("order_confirmed"),
        _ => None,
    }
}
