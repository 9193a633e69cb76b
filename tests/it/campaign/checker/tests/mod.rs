//! Tests of the checker: it passes a correct history, and names what is wrong with each broken one.

mod builder;
mod events;
mod rewinds;
mod tokens;

use self::builder::{HistoryBuilder, place, refusal, shown};
use super::Kind;
use crate::campaign::history::{
    Answer, Event, Request,
    Status::{Cancelled, Expired, Held, Rejected},
};

#[test]
fn an_honest_history_passes() {
    let mut builder = HistoryBuilder::new();
    builder.change(place("x1"), Held).call(place("x2"), refusal("limit_exceeded"));
    builder.store("x1", Expired);
    builder.pay("x1").sell("y1").call(place("z1"), refusal("sold_out"));
    builder.store("z2", Rejected);
    builder.queue("z2").refund("y1").ask_for_stock(3, Answer::Unknown).item().stock = 3;
    builder.store("z1", Held);
    builder.call(place("z1"), Answer::Unknown).pay("z1").sell("w1").breaks(&[]);
}

#[test]
fn a_unit_too_many_is_oversold_even_if_it_comes_back() {
    HistoryBuilder::sold_out().sell("z1").refund("z1").breaks(&[Kind::Oversold]);
}

#[test]
fn a_later_restock_excuses_no_overselling() {
    let mut builder = HistoryBuilder::sold_out();
    builder.item().stock = 3;
    builder.sell("z1").ask_for_stock(3, Answer::Unknown).breaks(&[Kind::Oversold]);
}

#[test]
fn a_second_unit_for_one_buyer_is_past_the_limit() {
    HistoryBuilder::new().sell("x1").sell("x2").breaks(&[Kind::PastLimit]);
}

#[test]
fn a_yes_that_the_ledger_lacks_is_lost() {
    let cancel = Request::Cancel { id: "x1".into(), force: true };
    for (request, status) in [(place("z1"), Held), (cancel, Cancelled)] {
        let mut builder = HistoryBuilder::sold_out();
        let order = builder.order(request.order_id().unwrap(), status);
        builder.call(request, shown(order)).breaks(&[Kind::Lost]);
    }
}

#[test]
fn an_acknowledged_restock_that_the_ledger_lacks_is_lost() {
    let mut builder = HistoryBuilder::sold_out();
    let mut sale = builder.ledger.sale.clone();
    sale.items[0].stock = 3;
    builder.ask_for_stock(3, Answer::Sale { sale, tag: String::new() }).breaks(&[Kind::Lost]);
}

#[test]
fn an_event_that_was_shown_and_is_gone_is_lost() {
    let mut builder = HistoryBuilder::sold_out();
    let event = Event { seq: 5, data: builder.order("x1", Cancelled) };
    builder
        .call(Request::Follow { after: 4 }, Answer::Events(vec![event]))
        .breaks(&[Kind::Lost, Kind::MissedEvent]);
}

#[test]
fn an_undecided_ticket_is_lost_unless_redis_was_flushed_since() {
    let mut builder = HistoryBuilder::sold_out();
    builder.history.effects.redis_flushes.push(builder.around_now());
    builder.second += 10;
    builder.queue("z1").breaks(&[Kind::Lost]);
    builder.store("z1", Rejected);
    builder.queue("z1").breaks(&[Kind::Lost]);
    builder.history.effects.redis_flushes.push(builder.around_now());
    builder.breaks(&[]);
}

#[test]
fn a_second_201_order_or_return_is_doubled() {
    let mut told_twice = HistoryBuilder::sold_out();
    let order = told_twice.ledger.orders[0].clone();
    told_twice.call(place("x1"), Answer::Order { order, is_new: true }).breaks(&[Kind::Doubled]);

    let mut listed_twice = HistoryBuilder::sold_out();
    listed_twice.ledger.orders.extend_from_within(..1);
    listed_twice.breaks(&[Kind::Doubled]);

    HistoryBuilder::sold_out().refund("x1").refund("x1").sell("z1").breaks(&[Kind::Doubled]);
}

#[test]
fn an_order_that_nobody_sent_or_that_was_refused_is_a_phantom() {
    for id in ["z1", "w1"] {
        let mut builder = HistoryBuilder::sold_out();
        builder.call(place("z1"), refusal("sold_out")).refund("x1").store(id, Held);
        builder.pay(id).breaks(&[Kind::Phantom]);
    }
}

#[test]
fn a_confirmed_order_that_is_cancelled_without_force_is_a_phantom() {
    let cancel = Request::Cancel { id: "x1".into(), force: false };
    HistoryBuilder::sold_out().change(cancel, Cancelled).sell("z1").breaks(&[Kind::Phantom]);
}

#[test]
fn a_refusal_that_was_true_only_before_or_after_its_request_is_wrong() {
    for (id, code) in [("z1", "sold_out"), ("x2", "limit_exceeded"), ("x1", "unknown_order")] {
        let request = if id == "x1" { Request::Read { id: id.into() } } else { place(id) };
        let mut builder = HistoryBuilder::sold_out();
        builder.refund("x1").call(request, refusal(code)).sell("x3").breaks(&[Kind::WrongRefusal]);
    }
}

#[test]
fn a_ticket_that_is_rejected_while_units_are_left_is_a_wrong_refusal() {
    let mut builder = HistoryBuilder::new();
    builder.store("z1", Rejected);
    builder.queue("z1").sell("x1").sell("y1").breaks(&[Kind::WrongRefusal]);
}

#[test]
fn a_fresh_refusal_of_an_id_that_has_a_ticket_is_wrong() {
    let mut builder = HistoryBuilder::sold_out();
    let created_at = builder.now();
    builder.queue("z1").call(place("z1"), refusal("sold_out")).store("z1", Rejected);
    builder.ledger.orders[2].created_at = created_at;
    builder.ledger.events[4].data.created_at = created_at;
    builder.breaks(&[Kind::WrongRefusal]);
}

#[test]
fn a_yes_for_units_that_have_gone_is_a_wrong_answer() {
    let mut builder = HistoryBuilder::sold_out();
    let stale = builder.ledger.orders[0].clone();
    builder.refund("x1").sell("z1").call(place("x1"), shown(stale)).breaks(&[Kind::WrongAnswer]);
}

#[test]
fn a_cancelled_order_that_revives_is_an_illegal_change() {
    HistoryBuilder::sold_out().refund("x1").pay("x1").breaks(&[Kind::IllegalChange]);
}

#[test]
fn a_gap_in_the_events_or_a_wrong_count_is_miscounted() {
    let (mut gap, mut wrong) = (HistoryBuilder::sold_out(), HistoryBuilder::sold_out());
    gap.ledger.events[3].seq += 1;
    gap.breaks(&[Kind::Miscounted]);
    (wrong.item().sold, wrong.item().available) = (1, 1);
    wrong.breaks(&[Kind::Miscounted]);
}

#[test]
fn a_unit_a_hold_or_a_ticket_that_is_left_is_stranded() {
    HistoryBuilder::new().sell("x1").breaks(&[Kind::Stranded]);
    HistoryBuilder::new().sell("x1").change(place("y1"), Held).breaks(&[Kind::Stranded]);
    let mut builder = HistoryBuilder::sold_out();
    builder.ledger.tickets = 1;
    builder.breaks(&[Kind::Stranded]);
}

#[test]
fn a_problem_in_the_products_own_audit_counts_too() {
    let mut builder = HistoryBuilder::sold_out();
    builder.ledger.audit_problems.push("a buyer's total is wrong".into());
    builder.breaks(&[Kind::FailedAudit]);
}

#[test]
fn a_seed_with_no_fault_does_not_pass() {
    let mut calm = HistoryBuilder::sold_out();
    calm.history.effects.faults_injected = 0;
    calm.breaks(&[Kind::NoFault]);
}
