//! What holds for any run of commands.

use jiff::SignedDuration;
use proptest::prelude::*;
use stockgate::domain::{
    Basket, Changes, Command, Decision, Facts, Order, Outcome, Status, Units, decide, screen,
};

use crate::support::{
    commands::commands,
    random::{batches, batches_with_rewinds, seeded},
};

/// Decides the commands one by one, and moves the clock a second after each batch. `check` gets the
/// facts before each command, the command, and its decision.
fn one_by_one(batches: &[Vec<String>], mut check: impl FnMut(&Facts, &Command, &Decision)) {
    let mut facts = Facts::default();
    for batch in batches {
        for command in commands(batch) {
            let decision = decide(facts.clone(), std::slice::from_ref(&command));
            check(&facts, &command, &decision);
            facts = decision.facts;
        }
        facts.now += SignedDuration::from_secs(1);
    }
}

fn units_in(facts: &Facts, counts: impl Fn(&Order) -> bool) -> Basket {
    let orders = facts.orders.values().filter(|order| counts(order));
    orders.flat_map(|order| order.lines.iter().map(|(sku, units)| (sku.clone(), units))).collect()
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn units_are_conserved(batches in prop_oneof![batches(), batches_with_rewinds()]) {
        one_by_one(&batches, |_, _, Decision { facts, .. }| {
            let items = || facts.sale.iter().flat_map(|sale| &sale.items);
            let held: Basket = items().map(|(sku, item)| (sku.clone(), item.held)).collect();
            let sold: Basket = items().map(|(sku, item)| (sku.clone(), item.sold)).collect();
            assert_eq!(held, units_in(facts, |order| order.status == Status::Held));
            assert_eq!(sold, units_in(facts, |order| order.status == Status::Confirmed));
            assert!(items().all(|(_, item)| item.available() >= Units::ZERO));
            for (buyer, has) in &facts.holdings {
                assert_eq!(*has, units_in(facts, |o| o.buyer == *buyer && o.status.has_units()));
            }
        });
    }

    #[test]
    fn nobody_gains_units_past_a_limit(batches in batches()) {
        one_by_one(&batches, |before, _, Decision { facts, .. }| {
            for buyer in facts.orders.values().map(|order| &order.buyer) {
                let owned = |order: &Order| order.buyer == *buyer && order.status.has_units();
                let (had, has) = (units_in(before, owned), units_in(facts, owned));
                let sale = facts.sale.as_ref().unwrap();
                let within = |had, has, limit: Option<_>| has <= had || limit.is_none_or(|l| has <= l);
                assert!(within(had.total(), has.total(), sale.rules.limit_per_buyer));
                for (sku, units) in has.iter() {
                    assert!(within(had.get(sku), units, sale.items[sku].offer.limit_per_buyer));
                }
            }
        });
    }

    #[test]
    fn what_a_close_gives_back_is_never_sold(batches in prop_oneof![batches(), batches_with_rewinds()]) {
        one_by_one(&batches, |before, _, Decision { facts, .. }| {
            let closed = before.sale.as_ref().filter(|sale| sale.closed_at.is_some());
            let Some((old, new)) = closed.zip(facts.sale.as_ref()) else { return };
            assert_eq!((old.closed_at, old.terms()), (new.closed_at, new.terms()));
            for (old, new) in old.items.values().zip(new.items.values()) {
                assert!(new.held == Units::ZERO && new.sold <= old.sold && new.unsold == old.unsold);
                assert!(new.sold + new.unsold.unwrap() <= new.offer.stock);
            }
        });
    }

    #[test]
    fn a_yes_means_that_the_order_has_its_units(batches in batches()) {
        one_by_one(&batches, |_, command, Decision { facts, answers, .. }| {
            if let (Command::Place(_) | Command::Confirm { .. }, Ok(outcome)) = (command, &answers[0]) {
                let (Outcome::NewOrder(order) | Outcome::Order(order)) = outcome else {
                    panic!("not an order: {outcome:?}");
                };
                assert!(order.status.has_units());
                assert_eq!(facts.orders[&order.id], *order);
            }
        });
    }

    #[test]
    fn screening_answers_as_decide_would(batches in batches()) {
        one_by_one(&batches, |before, command, Decision { answers, changes, .. }| {
            let is_answerable = matches!(command, Command::Place(_)) && *changes == Changes::default();
            assert_eq!(screen(before, command).as_ref(), is_answerable.then_some(&answers[0]));
        });
    }

    #[test]
    fn a_batch_equals_its_commands_one_by_one(batches in batches()) {
        let (mut answers, mut events, mut last) = (Vec::new(), Vec::new(), Facts::default());
        let log = |events: &mut Vec<_>, changes: &Changes| {
            if changes.deleted {
                events.clear();
            }
            events.extend(changes.events.iter().cloned());
        };
        one_by_one(&batches, |_, _, decision| {
            answers.extend(decision.answers.iter().cloned());
            log(&mut events, &decision.changes);
            last = decision.facts.clone();
        });

        let (mut batch_answers, mut batch_events, mut facts) = (vec![], vec![], Facts::default());
        for batch in &batches {
            let decision = decide(facts, &commands(batch));
            batch_answers.extend(decision.answers);
            log(&mut batch_events, &decision.changes);
            facts = decision.facts;
            facts.now += SignedDuration::from_secs(1);
        }
        assert_eq!((&batch_answers, &batch_events), (&answers, &events));
        assert_eq!(Facts { now: last.now, ..facts }, last);
        assert!(events.iter().map(|event| event.seq).eq((1..).take(events.len())));
    }
}
