//! Buyer tokens.

use super::{HistoryBuilder, Kind, place, refusal, shown};
use crate::campaign::history::{Request, Status::Held};

#[test]
fn a_token_is_shown_only_its_buyers_orders_and_no_metadata() {
    let read_by = |buyer| {
        let mut builder = HistoryBuilder::sold_out();
        let order = builder.ledger.orders[0].clone();
        builder.call(Request::Read { id: "x1".into() }, shown(order)).by_token(buyer);
        builder
    };
    read_by("y").breaks(&[Kind::TokenTrusted]);
    let mut own = read_by("x");
    own.breaks(&[]);
    own.history.calls.last_mut().unwrap().shows_metadata = true;
    own.breaks(&[Kind::TokenTrusted]);
}

#[test]
fn another_buyers_order_is_unknown_to_a_token() {
    for (buyer, code, kinds) in [
        ("y", "unknown_order", &[][..]),
        ("y", "order_confirmed", &[Kind::TokenTrusted]),
        ("x", "unknown_order", &[Kind::WrongRefusal]),
    ] {
        let cancel = Request::Cancel { id: "x1".into(), force: false };
        HistoryBuilder::sold_out().call(cancel, refusal(code)).by_token(buyer).breaks(kinds);
    }
}

#[test]
fn a_token_is_refused_after_ten_orders_and_no_sooner() {
    let after = |orders| {
        let mut builder = HistoryBuilder::new();
        for id in (0..orders).map(|n| format!("z{n}")) {
            builder.change(place(&id), Held).by_token("z").refund(&id);
        }
        builder.call(place("z99"), refusal("limit_exceeded")).by_token("z").sell("x1").sell("y1");
        builder
    };
    after(9).breaks(&[Kind::WrongRefusal]);
    after(10).breaks(&[]);
    after(11).breaks(&[Kind::PastLimit]);
}
