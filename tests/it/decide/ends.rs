//! Edits, pauses and the close, as scripts of commands and answers for one sale.

use super::tables::play;

#[test]
fn a_put_drops_no_term_by_accident() {
    play(
        "put a=5/1 b=1/1 starts=10 ends=20 limit=2 hold=9 cooldown=3 => new scheduled
         bare-put a=9/1 == term_left_out starts_at ends_at limit_per_buyer hold_seconds cooldown_seconds
         bare-put a=9/1 ends=20 limit=2 hold=9 cooldown=3           == term_left_out starts_at
         bare-put a=9 starts=10 ends=20 limit=2 hold=9 cooldown=3   == term_left_out limit_per_buyer
         bare-put a=9/none starts=none ends=none limit=2 hold=9 cooldown=none => open
         terms                       => a=9 limit=2 hold=9
         bare-put a=8 limit=2 hold=9 => open
         bare-put a=8 if=1           == terms_changed
         bare-put a=8 if=3           => open
         terms                       => a=8",
    );
}

#[test]
fn a_patch_changes_only_what_it_is_given() {
    play(
        "patch a=1                                 == unknown_sale
         put a=5/1 b=1 c=3 starts=10 limit=2 hold=9 => new scheduled
         patch                                     == scheduled
         patch d=2 a=9 b=/4 -c -z                  => scheduled
         patch d=2 a=9 b=/4 -c -z                  == scheduled
         terms                                     => a=9/1 b=1/4 d=2 starts=10 limit=2 hold=9
         patch a=/none starts=none cooldown=3      => open
         terms                                     => a=9 b=1/4 d=2 limit=2 hold=9 cooldown=3
         patch only e=1 b=                         => open
         terms                                     => e=1 b=1/4 limit=2 hold=9 cooldown=3",
    );
}

#[test]
fn a_patch_is_judged_together_with_the_terms_that_stay() {
    play(
        "put a=5 b=1 ends=20 => new open
         buy 1 x a=2         => new confirmed
         patch starts=20     == invalid
         patch c=/1          == invalid
         patch b=2 -b        == invalid
         patch -a -b         == invalid
         patch -a            == stock_below_committed
         patch a=1           == stock_below_committed
         patch a=6 if=7      == terms_changed",
    );
}

#[test]
fn a_closed_sale_takes_no_unit_again() {
    play(
        "close                == unknown_sale
         put a=5 b=2 hold=9   => new open
         buy paid x a         => new held
         buy refunded y a     => new held
         buy late z a         => new held
         confirm paid         => confirmed
         confirm refunded     => confirmed
         close                == sale_has_holds
         at 9
         expire               => 1 expired
         close                => ended
         levels a             => 3 0 2 3
         levels b             => 2 0 0 2
         confirm late         => hold_expired
         confirm late         == hold_expired
         buy new x a          == ended
         redeem ticket x a @5 => ended
         buy paid x a         == confirmed
         confirm paid         == confirmed
         refund refunded      => cancelled
         at 10
         close                == ended
         levels a             => 4 0 1 3
         put a=9 hold=9       == sale_closed
         patch ends=99        == sale_closed
         resume               == sale_closed
         pause                == ended
         delete               == sale_has_orders 1
         delete sold=1        => deleted
         put a=1              => new open",
    );
}

#[test]
fn a_ticket_waits_through_a_pause() {
    play(
        "put a=1              => new open
         pause                => paused
         redeem 1 x a / 2 y a == paused
         resume               => open
         redeem 1 x a / 2 y a => new confirmed, sold_out a held=0
         pause                => paused
         redeem 1 x a / 3 z a == confirmed",
    );
}

#[test]
fn a_sale_that_ends_in_a_pause_rejects_its_whole_line() {
    play(
        "put a=9 ends=20 => new open
         pause           => paused
         at 20
         redeem 1 x a @5 => ended
         resume          => ended
         redeem 2 x a @5 => ended
         patch ends=30   => open
         redeem 3 x a @5 => new confirmed",
    );
}

#[test]
fn a_pause_after_the_end_rejects_no_ticket_that_came_in_time() {
    play(
        "put a=9 ends=20 => new open
         at 20
         pause           => ended
         redeem 1 x a @5 => new confirmed
         patch ends=30   => paused
         redeem 2 x a @5 == paused",
    );
}
