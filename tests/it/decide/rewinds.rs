//! A rewound sale, and the orders that it is given back.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use stockgate::domain::{Command, Facts, LostOrder, Sale, SaleState, Status, decide};

use super::tables::play;
use crate::support::{
    commands::{commands, summary},
    random::{batches, seeded},
};

#[test]
fn a_rewound_sale_sells_nothing_until_it_is_resumed_by_force() {
    play(
        "put a=5 ends=20       => new open
         restore 1 x held a    == not_rewound
         buy 1 x a             => new confirmed
         rewind                => paused
         buy 1 x a             == confirmed
         buy 2 y a             == paused
         redeem 2 y a          == paused
         resume                == sale_rewound
         close                 == sale_rewound
         patch a=6             => paused
         force-resume          => open
         buy 2 y a             => new confirmed
         at 20
         rewind                => paused
         redeem 3 z a @5       == paused
         force-resume          => ended
         redeem 3 z a @5       => new confirmed
         close                 => ended
         rewind                => ended
         restore 4 x confirmed a == not_rewound",
    );
}

#[test]
fn no_answer_of_a_rewound_sale_causes_a_refund() {
    play(
        "put a=2 hold=5 => new open
         buy 1 x a      => new held
         at 4
         buy 2 y a      => new held
         at 5
         expire         => 1 expired
         rewind         => paused
         confirm 1      == unavailable
         confirm 9      == unavailable
         refund 9       == unavailable
         cancel 1       == unavailable
         confirm 2      => confirmed
         force-resume   => open
         confirm 9      == unknown_order
         confirm 1      => confirmed",
    );
}

#[test]
fn a_restore_ignores_the_window_and_the_limits_but_never_the_stock() {
    play(
        "put a=4/1 limit=1 starts=50 hold=9 => new scheduled
         rewind                             => paused
         restore 1 x held a=2 / 2 x confirmed a=2 / 3 y confirmed a => restored, 1 sold_out
         levels a                           => 1 0 3
         restore 4 y confirmed b / 2 y confirmed a=2 == restored, 4 unknown_sku, 2 id_reused
         restore 1 x held a=2 / 3 y cancelled a      => restored
         levels a                           => 0 2 2
         restore 5 y cancelled b=9 / 6 y expired a=9 / 7 y rejected a => restored
         restore 7 y held a                 == restored, 7 order_rejected
         patch hold=none a=9                => paused
         restore 8 y held a                 == restored, 8 invalid",
    );
}

#[test]
fn a_restore_undoes_no_later_change() {
    play(
        "put a=1 hold=5          => new open
         rewind                  => paused
         restore 1 x held a      => restored
         restore 1 x held a      == restored
         at 5
         expire                  => 1 expired
         restore 1 x held a      == restored
         restore 1 x confirmed a => restored
         restore 1 x expired a   == restored
         refund 1                => cancelled
         restore 1 x confirmed a == restored
         levels a                => 1 0 0
         restore 2 x held a      => restored
         cancel 2                => cancelled
         restore 2 x held a      == restored
         restore 2 x confirmed a == restored, 2 order_cancelled",
    );
}

fn after(mut facts: Facts, second: i64, batch: &[&str]) -> Facts {
    facts.now = Timestamp::from_second(second).unwrap();
    decide(facts, &commands(batch)).facts
}

#[test]
fn seq_jumps_once_for_a_rewind_and_past_an_earlier_jump_that_was_lost() {
    let backup = after(Facts::default(), 1, &["put a=9", "buy 1 x a"]);
    let last_seq = |facts: &Facts| facts.sale.as_ref().unwrap().last_seq;
    let lost = after(backup.clone(), 2, &["rewind", "rewind", "restore 2 x confirmed a"]);
    assert_eq!(last_seq(&lost), 2_000_002);

    let other_node = Command::Rewind { intact_at: Timestamp::from_second(1).unwrap() };
    let lost = after(decide(lost, &[other_node]).facts, 3, &["force-resume", "buy 3 x a"]);
    assert_eq!(last_seq(&lost), 2_000_003);
    assert_eq!(last_seq(&after(backup, 4, &["rewind", "force-resume", "buy 4 x a"])), 4_000_001);
}

#[test]
fn lost_terms_come_back_in_any_order_and_a_lost_close_becomes_an_end() {
    let made = after(Facts::default(), 1, &["put a=1"]);
    let restocked = after(made.clone(), 2, &["patch a=5"]);
    let closed = after(restocked.clone(), 3, &["close"]);
    let restore = |facts: Facts, from: &Facts| {
        let terms = Command::RestoreTerms(Arc::new(from.sale.clone().unwrap()));
        decide(Facts { now: Timestamp::from_second(9).unwrap(), ..facts }, &[terms])
    };
    let state_after_resume = |facts| after(facts, 9, &["force-resume"]).state();
    for [first, second] in [[&made, &restocked], [&restocked, &made]] {
        let sale = restore(restore(Facts::default(), first).facts, second).facts.sale;
        let (sale, whole) = (sale.unwrap(), restocked.sale.clone().unwrap());
        assert_eq!(sale, Sale { is_rewound: true, jumps: sale.jumps.clone(), ..whole });
    }
    assert_eq!(summary(&restore(made.clone(), &restocked).answers[0]), "not_rewound");
    assert_eq!(
        state_after_resume(restore(after(made, 4, &["rewind"]), &closed).facts),
        Some(SaleState::Ended)
    );

    // An edit that only undoes an earlier one must still keep that one out.
    let undone = after(restocked.clone(), 3, &["patch a=1"]);
    let stored = restore(after(after(Facts::default(), 1, &["put a=1"]), 4, &["rewind"]), &undone);
    assert!(stored.changes.every_item && restore(stored.facts, &restocked).changes.is_empty());

    let namesake = after(Facts::default(), 0, &["put b=1", "rewind"]);
    assert_eq!(summary(&restore(namesake, &restocked).answers[0]), "terms_changed");
}

proptest! {
    #![proptest_config(seeded(256))]

    /// Each order is remembered in every status that it has had, as by several nodes.
    #[test]
    fn restoring_what_was_lost_gives_the_same_orders_in_any_order(batches in batches(), seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut past, mut remembered) = (vec![Facts::default()], Vec::new());
        for text in batches.concat().iter().filter(|text| !text.starts_with("delete") && *text != "close") {
            let now = past[past.len() - 1].now + SignedDuration::from_millis(300);
            let decision = decide(Facts { now, ..past[past.len() - 1].clone() }, &commands(&[text]));
            remembered.extend(decision.changes.events.iter().map(|event| LostOrder::from(&*event.order)));
            past.push(decision.facts);
        }
        let whole = decide(past[past.len() - 1].clone(), &[Command::ExpireHolds]).facts;
        let mut facts = Facts { now: whole.now, ..past.swap_remove(rng.usize(..past.len())) };
        let terms = Command::RestoreTerms(Arc::new(whole.sale.clone().unwrap()));
        rng.shuffle(&mut remembered);
        for _try in 0..3 {
            let mut batch = vec![Command::Rewind { intact_at: Timestamp::MIN }, terms.clone()];
            batch.extend(remembered.chunks(3).map(|orders| Command::Restore(orders.into())));
            facts = decide(facts, &batch).facts;
        }
        let statuses = |facts: &Facts| -> BTreeMap<String, (Status, Timestamp)> {
            facts.orders.values().map(|order| (order.id.to_string(), (order.status, order.created_at))).collect()
        };
        assert_eq!(statuses(&facts), statuses(&whole));
        let items = |facts: Facts| facts.sale.map(|sale: Sale| sale.items);
        assert_eq!(items(facts), items(whole));
    }
}
