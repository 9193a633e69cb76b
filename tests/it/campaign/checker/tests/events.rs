//! The feed and the webhooks.

use super::{HistoryBuilder, Kind};
use crate::campaign::history::Status::{Cancelled, Confirmed, Held};

fn with_webhooks() -> HistoryBuilder {
    let mut builder = HistoryBuilder::sold_out();
    builder.history.sent_types = vec![Held, Confirmed];
    builder.history.webhooks = builder.ledger.events.clone();
    builder
}

#[test]
fn webhooks_may_come_twice_and_out_of_order() {
    let mut builder = with_webhooks();
    builder.history.webhooks.reverse();
    builder.history.webhooks.extend_from_within(..);
    builder.breaks(&[]);
}

#[test]
fn an_event_that_is_never_posted_or_followed_is_missed() {
    let mut unposted = with_webhooks();
    unposted.history.webhooks.remove(0);
    unposted.breaks(&[Kind::MissedEvent]);

    let mut unfollowed = HistoryBuilder::sold_out();
    unfollowed.follows_to_the_end = false;
    unfollowed.follow(1).breaks(&[Kind::MissedEvent]);
}

#[test]
fn a_post_that_differs_from_the_feed_or_is_of_another_type_is_wrong() {
    let mut altered = with_webhooks();
    altered.history.webhooks[0].data.cart.buyer = "z".into();
    altered.breaks(&[Kind::WrongEvent]);

    let mut unwanted = with_webhooks();
    unwanted.history.sent_types = vec![Confirmed, Cancelled];
    unwanted.breaks(&[Kind::WrongEvent]);
}

#[test]
fn seq_jumps_once_and_only_in_a_sale_that_has_stopped() {
    let mut builder = HistoryBuilder::new();
    builder.sell("x1").jump = 1000;
    builder.sell("y1").breaks(&[Kind::Miscounted]);
    builder.resume().breaks(&[]);
    builder.jump = 1000;
    builder.refund("x1").sell("z1").breaks(&[Kind::Miscounted]);
}
