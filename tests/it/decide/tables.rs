//! Each rule, as a script of commands and answers for one sale.

use jiff::Timestamp;
use stockgate::domain::{Changes, Facts, Metadata, Sku, decide};

use crate::support::commands::{command, summary};

/// Each line is `COMMAND => ANSWER`, `at SECONDS`, `levels SKU => AVAILABLE HELD SOLD`
/// (then `UNSOLD`, in a closed sale), or `terms => ITEMS AND RULES`, in the words of a put.
/// A command that changes nothing has `==` in place of `=>`.
#[track_caller]
pub(super) fn play(script: &str) {
    let mut facts = Facts::default();
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(seconds) = line.strip_prefix("at ") {
            facts.now = Timestamp::from_second(seconds.parse().unwrap()).unwrap();
            continue;
        }
        let (said, expected) = line.split_once(" => ").or(line.split_once(" == ")).unwrap();
        if let Some(sku) = said.trim().strip_prefix("levels ") {
            let item = &facts.sale.as_ref().unwrap().items[&sku.parse::<Sku>().unwrap()];
            let unsold = item.unsold.map(|units| format!(" {units}")).unwrap_or_default();
            assert_eq!(
                format!("{} {} {}{unsold}", item.available(), item.held, item.sold),
                expected,
                "{line}"
            );
            continue;
        }
        if said.trim() == "terms" {
            let fresh = decide(Facts::default(), &[command(&format!("put {expected}"))]).facts;
            let [had, wanted] = [&facts, &fresh].map(|facts| facts.sale.as_ref().unwrap().terms());
            assert!(had == wanted && had.offers.keys().eq(wanted.offers.keys()), "{line}: {had:?}");
            continue;
        }
        let decision = decide(facts.clone(), &[command(said)]);
        assert_eq!(summary(&decision.answers[0]), expected, "{line}");
        let unchanged = decision.facts == facts && decision.changes == Changes::default();
        assert_eq!(unchanged, line.contains(" == "), "{line}");
        facts = decision.facts;
    }
}

#[test]
fn the_last_unit_sells_once() {
    play(
        "put a=2        => new open
         buy 1 x a=3    == sold_out a held=0
         buy 1 x a      => new confirmed
         buy 2 y a      => new confirmed
         buy 3 z a      == sold_out a held=0
         levels a       => 0 0 2",
    );
}

#[test]
fn a_cart_is_all_or_nothing() {
    play(
        "put a=5 b=1    => new open
         buy 1 x a b=2  == sold_out b held=0
         buy 1 x a c    == unknown_sku
         buy 1 x a b a  => new confirmed
         levels a       => 3 0 2
         levels b       => 0 0 1",
    );
}

#[test]
fn a_refusal_names_the_line_that_cannot_come_back() {
    play(
        "put a=1 b=1 hold=9 => new open
         buy 1 x a          => new held
         buy 2 x b          => new held
         buy 3 y a b        == sold_out a held=1
         confirm 2          => confirmed
         buy 3 y a b        == sold_out b held=0",
    );
}

#[test]
fn refusals_keep_their_precedence() {
    play(
        "buy 1 x a=2                        == unknown_sale
         put a=0 limit=1 starts=10 ends=20  => new scheduled
         pause                              => paused
         at 20
         buy 1 x b                          == unknown_sku
         buy 1 x a=2                        == ended
         at 9
         buy 1 x a=2                        == paused
         resume                             => scheduled
         buy 1 x a=2                        == not_started
         at 10
         buy 1 x a=2                        == limit_exceeded
         at 19
         buy 1 x a                          == sold_out a held=0",
    );
}

#[test]
fn limits_count_held_and_confirmed_units_whenever_placed() {
    play(
        "put a=9 b=9 hold=9             => new open
         buy 1 x a                      => new held
         put a=9/1 b=9 limit=3          => open
         buy 2 x a                      == limit_exceeded
         buy 2 x b=3                    == limit_exceeded
         buy 2 x b=2                    => new confirmed
         buy 3 x b                      == limit_exceeded
         buy 3 y a b=2                  => new confirmed
         cancel 1                       => cancelled
         buy 4 x a                      => new confirmed
         put a=9/1 b=9 limit=1          => open
         levels b                       => 5 0 4",
    );
}

#[test]
fn a_resent_id_is_the_same_order_whatever_the_sale_does() {
    play(
        "put a=2 b=1 ends=10 => new open
         buy 1 x a=2 b       => new confirmed
         buy 1 x b a a       == confirmed
         buy 1 y a=2 b       == id_reused
         buy 1 x a b         == id_reused
         pause               => paused
         buy 1 x a=2 b       == confirmed
         at 10
         buy 1 x a=2 b       == confirmed
         refund 1            => cancelled
         buy 1 x a=2 b       == order_cancelled",
    );
}

#[test]
fn a_hold_expires_on_the_second_and_once() {
    play(
        "put a=1 hold=10 limit=1 => new open
         buy 1 x a               => new held
         at 9
         expire                  == 0 expired
         at 10
         expire                  => 1 expired
         expire                  == 0 expired
         buy 1 x a               == hold_expired
         buy 2 x a               => new held
         cancel 1                => cancelled
         levels a                => 0 1 0
         confirm 1               == order_cancelled",
    );
}

#[test]
fn a_payment_counts_when_the_sale_is_paused_or_over() {
    play(
        "put a=2 hold=10 ends=5 => new open
         buy 1 x a              => new held
         buy 2 y a              => new held
         pause                  => paused
         confirm 1              => confirmed
         confirm 1              == confirmed
         confirm 3              == unknown_order
         at 10
         expire                 => 1 expired
         confirm 2              => confirmed
         levels a               => 0 0 2",
    );
}

#[test]
fn a_late_payment_never_oversells_and_stays_refused() {
    play(
        "put a=1 hold=0 => new open
         buy 1 x a      => new held
         expire         => 1 expired
         buy 2 y a      => new held
         confirm 1      => hold_expired
         cancel 2       => cancelled
         confirm 1      == hold_expired
         cancel 1       == cancelled
         buy 1 x a      == hold_expired
         levels a       => 1 0 0",
    );
}

#[test]
fn a_late_payment_needs_the_allowance_and_the_item() {
    play(
        "put a=9 b=9 hold=0 limit=2 => new open
         buy 1 x a                  => new held
         buy 2 x b                  => new held
         expire                     => 2 expired
         put a=9 limit=2            => open
         confirm 2                  => hold_expired
         buy 3 x a=2                => new confirmed
         confirm 1                  => hold_expired",
    );
}

#[test]
fn only_force_cancels_a_paid_order_and_units_come_back_once() {
    play(
        "put a=1   => new open
         buy 1 x a => new confirmed
         cancel 1  == order_confirmed
         refund 1  => cancelled
         refund 1  == cancelled
         cancel 1  == cancelled
         levels a  => 1 0 0",
    );
}

#[test]
fn an_edit_keeps_what_is_out_and_does_not_resume() {
    play(
        "put a=3 b=1 hold=9 => new open
         buy 1 x a          => new held
         buy 2 x a          => new held
         confirm 2          => confirmed
         put a=3 b=1 hold=9 == open
         put a=1 b=5        == stock_below_committed
         put b=5            == stock_below_committed
         pause              => paused
         pause              == paused
         put a=2            => paused
         levels a           => 0 1 1",
    );
}

#[test]
fn an_edit_from_stale_terms_is_refused() {
    play(
        "put a=1 if=* == terms_changed
         put a=1      => new open
         buy 1 x a    => new confirmed
         put a=2 if=1 => open
         put a=3 if=1 == terms_changed
         put a=3 if=* => open",
    );
}

#[test]
fn a_sale_is_deleted_only_when_nobody_depends_on_it() {
    play(
        "delete         == unknown_sale
         put a=1 hold=9 => new open
         buy 1 x a      => new held
         delete         == sale_open
         pause          => paused
         delete         == sale_has_holds
         confirm 1      => confirmed
         delete         == sale_has_orders 1
         delete sold=0  == sale_has_orders 1
         delete sold=2  == sale_has_orders 1
         delete sold=1  => deleted
         put a=1        => new open
         buy 1 y a      => new confirmed",
    );
}

#[test]
fn a_payment_adds_to_the_metadata_up_to_its_limit() {
    let (fits, too_long) = ("x".repeat(1016), "x".repeat(1017));
    assert!(format!(r#"{{"k":"{too_long}"}}"#).parse::<Metadata>().is_err());
    let full: Metadata = format!(r#"{{"k":"{fits}"}}"#).parse().unwrap();
    assert!(full.with(&r#"{"l":1}"#.parse().unwrap()).is_err());
    assert_eq!(
        full.with(&r#"{"k":1,"l":2}"#.parse().unwrap()).unwrap().as_json(),
        r#"{"k":1,"l":2}"#
    );
}

#[test]
fn a_ticket_is_decided_once_and_its_refusal_is_kept_whole() {
    play(
        "redeem 1 x a                     == unknown_sale
         put a=1 hold=9 limit=1           => new open
         redeem 1 x a / 2 y a / 3 x a     => new held, sold_out a held=1, limit_exceeded
         cancel 1                         => cancelled
         redeem 1 x a / 2 y a / 3 x a     == order_cancelled, sold_out a held=1, limit_exceeded
         buy 2 y a                        == sold_out a held=1
         redeem 2 z a                     == id_reused
         confirm 2                        == order_rejected
         refund 2                         == order_rejected
         levels a                         => 1 0 0
         redeem 5 y b                     => unknown_sku
         redeem 5 y b / 6 y a / 6 y a     => unknown_sku, new held, held",
    );
}

#[test]
fn a_ticket_meets_the_window_as_it_arrived_and_its_hold_runs_from_its_decision() {
    play(
        "put a=9 starts=10 ends=20 hold=5 => new scheduled
         at 9
         redeem early x a @10             => not_started
         at 30
         redeem 1 x a @9 / 2 x a @10      => not_started, new held
         redeem 3 x a @19 / 4 x a @20     => new held, ended
         at 34
         expire                           == 0 expired
         at 35
         expire                           => 2 expired",
    );
}

#[test]
fn a_ticket_for_a_deleted_sale_wins_nothing_in_its_successor() {
    play(
        "put a=9                          => new open
         at 10
         pause                            => paused
         delete                           => deleted
         put a=9                          => new open
         at 20
         put a=8                          => open
         redeem 1 x a @9                  == unknown_sale
         redeem 2 x a @10                 => new confirmed",
    );
}

#[test]
fn a_sale_is_not_deleted_before_its_last_event_is_delivered() {
    play(
        "put a=2            => new open
         buy 1 x a          => new confirmed
         pause              => paused
         delete delivered=0 == sale_has_webhooks
         refund 1           => cancelled
         delete delivered=1 == sale_has_webhooks
         delete delivered=2 => deleted",
    );
}

#[test]
fn a_token_orders_only_under_a_hold_and_a_sale_wide_limit() {
    play(
        "put a=9 hold=60         => new open
         buy 1 x! a              == forbidden
         put a=9/1 hold=60       => open
         buy 1 x! a              == forbidden
         put a=9 limit=1         => open
         buy 1 x! a              == forbidden
         redeem 1 x! a           == forbidden
         put a=9 limit=1 hold=60 => open
         buy 1 x! a              => new held
         put a=9                 => open
         buy 1 x! a              == held",
    );
}

#[test]
fn a_token_brings_its_buyer_to_ten_orders_of_any_status_and_no_further() {
    let cancelled = (1..=8).map(|n| format!("buy {n} x! a => new held\ncancel {n} => cancelled\n"));
    play(&format!(
        "put a=9 limit=1 hold=60 => new open
         {}
         redeem 9 x! a=2 => limit_exceeded
         buy 10 x a      => new held
         cancel 10       => cancelled
         buy 11 x! a     == limit_exceeded
         redeem 11 x! a  == limit_exceeded
         buy 1 x! a      == order_cancelled
         buy 11 y! a     => new held
         buy 12 x a      => new held",
        cancelled.collect::<String>()
    ));
}
