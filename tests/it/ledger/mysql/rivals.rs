//! What each guard does when another node writes between its read and its write.

use std::{collections::BTreeMap, thread};

use proptest::test_runner::TestRunner;
use stockgate::{
    domain::{Needs, Status},
    ledger::server::Guard,
};

use super::{ask, ask_meanwhile, assert_books_add_up};
use crate::{
    ledger::{EVERYTHING, sale},
    support::{
        eventually,
        mysql::Mysql,
        random::{batches, seeded},
        sql::wait_for,
    },
};

const WRITE: &str = "UPDATE stockgate_sales";
const READ: &str = "START TRANSACTION READ ONLY";
const LOCK: &str = "FOR UPDATE";
const EDITS: [&str; 4] = ["put", "patch", "close", "delete"];

/// The history, our batch, the rival's that overtakes it, and our answers.
const RACES: &[[&str; 4]] = &[
    ["put a=1", "buy 1 x a", "buy 2 y a", "sold_out a held=0"],
    ["put a=9", "buy 1 x a", "buy 1 x a", "confirmed"],
    ["put a=9", "buy 1 x a", "buy 1 y a", "id_reused"],
    ["put a=9 limit=1", "buy 1 x a", "buy 2 x a", "limit_exceeded"],
    ["put a=9 limit=2, buy 1 x a", "buy 2 x a", "buy 3 x a", "limit_exceeded"],
    ["put a=9 limit=3, buy 1 x a, buy 2 x a", "buy 3 x a", "buy 4 x a", "limit_exceeded"],
    ["put a=9, buy 1 x a", "buy 2 x a", "refund 1", "new confirmed"],
    ["put a=9", "buy 1 x a", "pause", "paused"],
    ["put a=9", "buy 1 x a", "put a=9 hold=99", "new held"],
    ["put a=9", "buy 1 x a", "put b=9", "unknown_sku"],
    ["put a=9, buy 1 x a, pause", "refund 1", "delete sold=1", "unknown_sale"],
    ["put a=9, buy 1 x a, pause", "refund 1", "delete sold=1, put a=9, pause", "unknown_order"],
    ["put a=9 hold=99, buy 1 x a, buy 2 y a", "confirm 1", "cancel 1", "order_cancelled"],
    ["put a=9 hold=99, buy 1 x a, buy 2 y a", "cancel 1", "confirm 1", "order_confirmed"],
    ["put a=9 hold=99, buy 1 x a, buy 2 y a", "confirm 1", "confirm 1", "confirmed"],
    ["put a=9 hold=0, buy 1 x a", "expire", "expire", "0 expired"],
    // A unit that is given back later in the batch must still be there when it is taken.
    ["put a=2, buy 1 x a", "buy 2 y a, refund 1", "buy 3 z a", "sold_out a held=0, cancelled"],
    // No buyer and no payment is turned away by a count that has since risen.
    ["put a=2, buy 1 x a", "buy 2 y a, buy 3 z a", "refund 1", "new confirmed, new confirmed"],
    ["put a=1 hold=0, buy 1 x a, expire, buy 2 y a", "confirm 1", "cancel 2", "confirmed"],
    ["put a=1 hold=0, buy 1 x a, expire", "confirm 1", "buy 2 y a", "hold_expired"],
    ["put a=1 hold=0, buy 1 x a, expire", "confirm 1", "close", "hold_expired"],
    ["put a=9", "buy 1 x a", "close", "ended"],
    ["put a=9 hold=99", "close", "buy 1 x a", "sale_has_holds"],
    ["put a=9 hold=0, buy 1 x a, expire, pause", "delete", "confirm 1", "sale_has_orders 1"],
    ["put a=2", "put a=1", "buy 1 x a=2", "stock_below_committed"],
];

#[test]
fn a_batch_that_is_overtaken_is_decided_as_if_it_came_second() {
    for guard in [Guard::Conditional, Guard::Optimistic] {
        for [history, ours, theirs, answers] in RACES {
            let database = Mysql::default();
            let (slow_way, proxy) = database.proxied();
            let (node, rival) = (slow_way.ledger(guard), database.ledger(Guard::Pessimistic));
            ask(&rival, history);
            let (trap, asking) = (proxy.trap(WRITE), ask_meanwhile(&node, ours));
            let write = trap.wait();
            ask(&rival, theirs);
            write.pass();
            assert_eq!(asking.join().unwrap(), *answers, "{guard:?}: {ours} after {theirs}");
            // Makes the sale again, if it was deleted.
            ask(&rival, "put a=99 b=99");
            assert_books_add_up(&node);
        }
    }
}

#[test]
fn another_nodes_sale_is_a_conflict_to_the_optimistic_guard_and_none_to_the_conditional() {
    for (guard, conflicts) in [(Guard::Conditional, false), (Guard::Optimistic, true)] {
        let database = Mysql::default();
        let (slow_way, proxy) = database.proxied();
        let (node, rival) = (slow_way.ledger(guard), database.ledger(guard));
        ask(&rival, "put a=9 limit=1");
        let (lock, trap) = (proxy.trap(LOCK), proxy.trap(WRITE));
        let asking = ask_meanwhile(&node, "buy ours x a, refund ours");
        let write = trap.wait();
        ask(&rival, "buy theirs y a");
        let second_read = proxy.trap(READ);
        write.pass();
        if conflicts {
            second_read.wait().pass();
        }
        assert_eq!(asking.join().unwrap(), "new confirmed, cancelled");
        assert!(second_read.try_take().is_none() && lock.try_take().is_none());
        drop(second_read);

        let events = wait_for(node.events(&sale("s"), EVERYTHING)).unwrap().unwrap();
        let events: Vec<_> =
            events.iter().map(|e| (e.seq, e.order.id.as_str(), e.order.number)).collect();
        assert_eq!(events, [(1, "theirs", 1), (2, "ours", 2), (3, "ours", 2)]);
        assert_books_add_up(&node);
    }
}

#[test]
fn rivals_wait_for_the_pessimistic_guard_and_reads_do_not() {
    let database = Mysql::default();
    let (slow_way, proxy) = database.proxied();
    let node = slow_way.ledger(Guard::Pessimistic);
    ask(&node, "put a=1");
    let (trap, asking) = (proxy.trap(WRITE), ask_meanwhile(&node, "buy 1 x a"));
    let write = trap.wait();
    assert!(database.root().try_run("SELECT 1 FROM stockgate_sales FOR UPDATE NOWAIT").is_err());
    assert!(wait_for(node.facts(&sale("s"), Needs::whole_sale())).unwrap().sale.is_some());
    write.pass();
    assert_eq!(asking.join().unwrap(), "new confirmed");
}

#[test]
fn a_batch_that_loses_every_race_takes_the_lock() {
    for guard in [Guard::Conditional, Guard::Optimistic] {
        let database = Mysql::default();
        let (slow_way, proxy) = database.proxied();
        let (node, rival) = (slow_way.ledger(guard), database.ledger(guard));
        ask(&rival, "put a=9");
        let (writes, lock) = ([proxy.trap(WRITE), proxy.trap(WRITE)], proxy.trap(LOCK));
        let asking = ask_meanwhile(&node, "buy ours x a");
        for (trap, id) in writes.iter().zip(1..) {
            let write = trap.wait();
            ask(&rival, &format!("buy {id} x a"));
            write.pass();
        }
        lock.wait().pass();
        assert_eq!(asking.join().unwrap(), "new confirmed");
        assert_books_add_up(&node);
    }
}

#[test]
fn of_two_nodes_that_make_one_sale_the_second_finds_it_made() {
    for guard in Guard::ALL {
        let database = Mysql::default();
        let (slow_way, proxy) = database.proxied();
        let (node, rival) = (slow_way.ledger(guard), database.ledger(guard));
        let trap = proxy.trap("INSERT INTO stockgate_sales");
        let asking = ask_meanwhile(&node, "put a=2");
        let insert = trap.wait();
        assert_eq!(ask(&rival, "put a=1, buy 1 x a"), "new open, new confirmed");
        insert.pass();
        assert_eq!(asking.join().unwrap(), "open");
        assert_books_add_up(&node);
    }
}

#[test]
fn a_deadlock_or_a_lock_timeout_is_tried_again() {
    let database = Mysql::default();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask(&node, "put a=9");
    let mut watcher = database.root();
    let mut updates_waiting = || {
        watcher.run(&format!(
            "SELECT id FROM information_schema.processlist
             WHERE user = '{}' AND info LIKE 'UPDATE stockgate_items%'",
            database.name
        ))
    };
    // The heavier transaction survives a deadlock.
    shop.run("CREATE TABLE carts (n INT)");
    shop.run(&format!("START TRANSACTION; INSERT INTO carts VALUES (0){}", ",(0)".repeat(99)));
    shop.run("SELECT 1 FROM stockgate_items FOR UPDATE");
    let asking = ask_meanwhile(&node, "buy 1 x a");
    let mut first_try = Vec::new();
    eventually(|| {
        first_try = updates_waiting();
        !first_try.is_empty()
    });
    eventually(|| updates_waiting().iter().any(|id| !first_try.contains(id)));
    shop.run("SELECT 1 FROM stockgate_sales FOR UPDATE");
    shop.run("ROLLBACK");
    assert_eq!(asking.join().unwrap(), "new confirmed");
    assert_books_add_up(&node);
}

/// The terms stay the same, so that the events can be held against them.
#[test]
fn all_guards_at_once_keep_the_stock_and_the_limit_at_every_event() {
    let verdict = TestRunner::new(seeded(12)).run(&[batches(), batches(), batches()], |work| {
        let database = Mysql::default();
        let nodes = Guard::ALL.map(|guard| database.ledger(guard));
        ask(&nodes[0], "put a=5 b=3 limit=3 hold=0");
        thread::scope(|scope| {
            for (node, batches) in nodes.iter().zip(work) {
                let commands = batches.concat().into_iter();
                let commands: Vec<_> = commands
                    .filter(|text| !EDITS.iter().any(|edit| text.starts_with(edit)))
                    .collect();
                scope.spawn(move || {
                    commands.chunks(2).for_each(|two| drop(ask(node, &two.join(", "))));
                });
            }
        });
        assert_books_add_up(&nodes[0]);

        let mut orders = BTreeMap::new();
        for event in wait_for(nodes[0].events(&sale("s"), EVERYTHING)).unwrap().unwrap() {
            orders.insert(event.order.number, event.order);
            let mut out = BTreeMap::<&str, i64>::new();
            for order in orders.values().filter(|order| Status::has_units(order.status)) {
                for (sku, units) in order.lines.iter() {
                    *out.entry(sku.as_str()).or_default() += units.0;
                    *out.entry(order.buyer.as_str()).or_default() += units.0;
                }
            }
            let most = |name| if name == "a" { 5 } else { 3 };
            assert!(
                out.iter().all(|(&name, &units)| units <= most(name)),
                "{}: {out:?}",
                event.seq
            );
        }
        Ok(())
    });
    verdict.unwrap();
}
