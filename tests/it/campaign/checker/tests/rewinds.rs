//! Ledgers that go back in time.

use super::{HistoryBuilder, Kind, place, refusal};
use crate::campaign::history::{
    Answer, NotRestored, Order, Request,
    Status::{Cancelled, Expired, Held},
};

/// `x1` is sold. `y1` was sold, shown in the feed, and lost. Returns `y1` as held and as paid.
fn with_a_loss() -> (HistoryBuilder, [Order; 2]) {
    let mut builder = HistoryBuilder::new();
    let lost = builder.sell("x1").rewind(|lost| {
        lost.sell("y1").follow(0);
    });
    (builder, [0, 1].map(|n| lost[n].data.clone()))
}

fn confirm(id: &str) -> Request {
    Request::Confirm { id: id.into() }
}

#[test]
fn a_sale_that_stops_and_gets_its_orders_back_passes() {
    let (mut builder, [_, paid]) = with_a_loss();
    builder.call(place("z1"), refusal("paused")).call(confirm("y1"), Answer::Unknown).restore(paid);
    builder.resume().refund("y1").sell("z1").breaks(&[]);
}

#[test]
fn an_order_or_a_payment_that_is_not_put_back_is_lost() {
    let (mut no_order, _) = with_a_loss();
    no_order.resume().sell("z1").breaks(&[Kind::Lost, Kind::MissedEvent]);

    let (mut no_payment, [held, _]) = with_a_loss();
    no_payment.restore(held);
    no_payment.store("y1", Expired);
    no_payment.resume().sell("z1").breaks(&[Kind::Lost]);
}

#[test]
fn a_lost_payment_that_a_cancel_undoes_must_be_named_by_the_restore() {
    let (mut builder, [held, _]) = with_a_loss();
    builder.restore(held);
    builder.change(Request::Cancel { id: "y1".into(), force: false }, Cancelled);
    builder.resume().sell("z1").breaks(&[Kind::Lost]);
    for (id, kinds) in [("y1", &[][..]), ("x1", &[Kind::Lost])] {
        let failed = vec![NotRestored { id: id.into(), code: "order_cancelled".into() }];
        builder
            .call(Request::Restore { orders: Vec::new() }, Answer::Restored(failed))
            .breaks(kinds);
    }
}

#[test]
fn a_restored_order_that_nobody_sent_is_a_phantom() {
    let (mut builder, [_, paid]) = with_a_loss();
    let mut stranger = Order { status: Cancelled, ..paid.clone() };
    stranger.cart.id = "y2".into();
    builder.restore(paid);
    builder.restore(stranger);
    builder.resume().breaks(&[Kind::Phantom]);
}

#[test]
fn a_lost_unit_that_is_sold_again_is_oversold() {
    let (mut builder, [_, paid]) = with_a_loss();
    builder.sell("z1").restore(paid);
    builder.resume().breaks(&[Kind::Oversold, Kind::NotStopped]);
}

#[test]
fn a_seq_of_the_lost_history_is_not_used_again() {
    let (mut builder, _) = with_a_loss();
    builder.jump = 0;
    builder.sell("z1").breaks(&[Kind::Lost, Kind::MissedEvent, Kind::WrongEvent, Kind::NotStopped]);
}

#[test]
fn a_404_to_the_payment_of_a_lost_order_is_a_wrong_refund() {
    let (mut builder, [_, paid]) = with_a_loss();
    builder.call(confirm("y1"), refusal("unknown_order")).restore(paid);
    builder.resume().breaks(&[Kind::WrongRefund]);
}

#[test]
fn no_payment_is_too_late_while_the_sale_is_stopped() {
    let mut builder = HistoryBuilder::new();
    builder.change(place("z1"), Held).store("z1", Expired);
    let lost = builder.sell("x1").rewind(|lost| {
        lost.sell("y1");
    });
    builder.restore(lost[1].data.clone());
    let reason = Some("hold_expired".into());
    builder.restore(Order { reason, ..builder.order("z1", Cancelled) });
    builder.call(confirm("z1"), refusal("hold_expired")).resume().breaks(&[Kind::WrongRefund]);
}

#[test]
fn a_stop_with_no_cause_or_after_the_resume_is_needless() {
    let mut crashed = HistoryBuilder::sold_out();
    crashed.history.effects.database_crashes.push(crashed.around_now());
    crashed.call(place("z1"), refusal("paused")).breaks(&[Kind::NeedlessStop]);

    let (mut resumed, [_, paid]) = with_a_loss();
    resumed.restore(paid);
    resumed.resume().call(place("z1"), refusal("paused")).breaks(&[Kind::NeedlessStop]);
}

#[test]
fn a_rewind_excuses_a_lost_ticket_only_if_the_queue_is_in_the_ledger() {
    let mut builder = HistoryBuilder::sold_out();
    builder.rewind(|lost| {
        lost.queue("z1");
    });
    builder.breaks(&[Kind::Lost]);
    builder.history.effects.rewind.as_mut().unwrap().takes_tickets = true;
    builder.breaks(&[]);
    builder.queue("z2").breaks(&[Kind::Lost]);
}
