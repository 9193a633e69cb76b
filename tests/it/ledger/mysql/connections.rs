//! Connections that break, above all around a COMMIT.

use std::{
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use stockgate::{
    domain::Needs,
    ledger::{Batch, LedgerError, OrderFilter, REQUEST_TIMEOUT, queue::Arrivals, server::Guard},
};

use super::{ask, ask_meanwhile, assert_books_add_up};
use crate::{
    ledger::{EVERYTHING, sale},
    support::{
        commands::{commands, request},
        crowd, eventually,
        mysql::Mysql,
        sql::wait_for,
    },
};

#[derive(Debug, Clone, Copy)]
enum Cut {
    Before,
    During,
    /// The COMMIT arrives only when the node has asked what became of it.
    Overtaken,
    After,
}

/// Deciding most of these a second time would give another answer, and some a refusal.
const STORY: [[&str; 2]; 6] = [
    ["put a=2 hold=99", "new open"],
    ["buy 1 x a, buy 2 y a, buy 3 z a", "new held, new held, sold_out a held=2"],
    ["confirm 1, refund 1, buy 3 z a", "confirmed, cancelled, new held"],
    ["cancel 2, confirm 3, pause", "cancelled, confirmed, paused"],
    ["delete sold=1", "deleted"],
    ["put a=1, buy 1 x a", "new open, new confirmed"],
];

#[test]
fn a_cut_around_the_commit_changes_no_answer_and_stores_the_batch_once() {
    for guard in Guard::ALL {
        for cut in [Cut::Before, Cut::During, Cut::Overtaken, Cut::After] {
            let (database, proxy) = Mysql::default().proxied();
            let (node, mut shop) = (database.ledger(guard), database.root());
            for [batch, answers] in STORY {
                let receipts = shop.count("stockgate_receipts");
                let (trap, asking) = (proxy.trap("COMMIT;"), ask_meanwhile(&node, batch));
                let commit = trap.wait();
                commit.mute();
                match cut {
                    Cut::Before => {}
                    Cut::During => commit.deliver(),
                    Cut::Overtaken => {
                        commit.hang_up_on_node();
                        eventually(|| shop.count("stockgate_receipts") > receipts);
                        commit.deliver();
                    }
                    Cut::After => {
                        commit.deliver();
                        eventually(|| shop.count("stockgate_receipts") > receipts);
                    }
                }
                commit.hang_up_on_node();
                drop(commit);
                assert_eq!(asking.join().unwrap(), answers, "{guard:?}, cut {cut:?}: {batch}");
            }
            assert_eq!(
                shop.count("stockgate_orders JOIN stockgate_sales s USING (sale) WHERE s.id = 's'"),
                1
            );
            assert_books_add_up(&node);
        }
    }
}

#[test]
fn a_connection_that_falls_silent_is_replaced_in_time() {
    let (database, proxy) = Mysql::default().proxied();
    let node = database.ledger(Guard::default());
    ask(&node, "put a=1");
    let (trap, deadline) = (proxy.trap("COMMIT;"), Instant::now() + REQUEST_TIMEOUT);
    let batch = Batch { sale: sale("s"), commands: commands(&["buy 1 x a"]).into(), deadline };
    thread::scope(|scope| {
        let asking = scope.spawn(|| wait_for(node.commit(batch)));
        let never_delivered = trap.wait();
        never_delivered.mute();
        assert!(asking.join().unwrap().unwrap().answers[0].is_ok());
    });
    assert_books_add_up(&node);
}

#[test]
fn an_outcome_that_cannot_be_learned_is_a_failure_and_a_resend_finds_the_order() {
    let (database, proxy) = Mysql::default().proxied();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask(&node, "put a=1");
    let (trap, deadline) = (proxy.trap("COMMIT;"), Instant::now() + Duration::from_secs(5));
    let batch = Batch { sale: sale("s"), commands: commands(&["buy 1 x a"]).into(), deadline };
    thread::scope(|scope| {
        let asking = scope.spawn(|| wait_for(node.commit(batch)));
        let commit = trap.wait();
        commit.mute();
        commit.deliver();
        eventually(|| shop.count("stockgate_orders") == 1);
        shop.run("LOCK TABLES stockgate_receipts WRITE");
        commit.hang_up_on_node();
        let unknown = LedgerError::Failed("the outcome of a commit is unknown".into());
        assert_eq!(asking.join().unwrap().unwrap_err(), unknown);
    });
    shop.run("UNLOCK TABLES");
    assert_eq!(ask(&node, "buy 1 x a"), "confirmed");
}

#[test]
fn a_node_that_must_ask_twice_does_not_take_its_own_void_receipt_for_a_commit() {
    let (database, proxy) = Mysql::default().proxied();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask(&node, "put a=1");
    let receipts = shop.count("stockgate_receipts");
    let (trap, asking) = (proxy.trap("COMMIT;"), ask_meanwhile(&node, "buy 1 x a"));
    let (never_delivered, trap) = (trap.wait(), proxy.trap("INSERT INTO stockgate_receipts"));
    never_delivered.hang_up_on_node();
    drop(never_delivered);
    let question = trap.wait();
    question.mute();
    question.deliver();
    eventually(|| shop.count("stockgate_receipts") > receipts);
    question.hang_up_on_node();
    assert_eq!(asking.join().unwrap(), "new confirmed");
    assert_eq!(shop.count("stockgate_orders"), 1);
}

#[test]
fn a_read_that_is_cut_is_tried_again() {
    let (database, proxy) = Mysql::default().proxied();
    let node = database.ledger(Guard::default());
    ask(&node, "put a=1");
    let trap = proxy.trap("READ ONLY");
    thread::scope(|scope| {
        let reading = scope.spawn(|| wait_for(node.sale(&sale("s"))));
        trap.wait().hang_up_on_node();
        assert!(reading.join().unwrap().unwrap().is_some());
    });
}

/// InnoDB shows a commit before it has synced it. A receipt of the reader's own is the sync.
#[test]
fn no_order_is_told_of_before_it_is_known_to_be_on_disk() {
    let database = Mysql::default();
    let [seller, other] = [(); 2].map(|()| database.ledger(Guard::default()));
    let (id, mut shop) = (sale("s"), database.root());
    let mut syncs = |read: &dyn Fn()| {
        let before = shop.count("stockgate_receipts");
        read();
        shop.count("stockgate_receipts") - before
    };
    let look_up = |order| Needs::of(&commands(&[format!("buy {order} x a")]));
    ask(&seller, "put a=9, buy 0 x a");
    let lease =
        tokio::sync::Mutex::new(wait_for(other.outbox().acquire_sender_lease()).unwrap().unwrap());
    let read_pending_webhooks = async || lease.lock().await.pending(0).await;
    let reads: [&dyn Fn(); 5] = [
        &|| drop(wait_for(read_pending_webhooks()).unwrap()),
        &|| drop(wait_for(other.facts(&id, look_up("0"))).unwrap()),
        &|| drop(wait_for(other.orders(&id, OrderFilter::default(), EVERYTHING)).unwrap()),
        &|| drop(wait_for(other.events(&id, EVERYTHING)).unwrap()),
        &|| drop(ask(&other, "confirm 0")),
    ];
    for (read, n) in reads.into_iter().zip(1..) {
        ask(&seller, &format!("buy {n} x a"));
        assert_eq!(syncs(&|| drop(wait_for(other.facts(&id, look_up("new"))))), 0, "a loser");
        assert_eq!(syncs(&|| drop(wait_for(seller.facts(&id, look_up("0"))))), 0, "its own");
        assert_eq!([syncs(read), syncs(read)], [1, 0], "read {n}");
    }
}

#[test]
fn idle_connections_outlast_the_servers_wait_timeout() {
    let database = Mysql::default();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask(&node, "put a=99");
    crowd(32, |n| ask(&node, &format!("buy {n} x a")));
    let connections = database.connections();
    assert!((2..=20).contains(&connections.len()), "{connections:?}");
    shop.run("DO SLEEP(4)");
    assert!(database.connections().starts_with(&connections));
}

fn arrivals(order: &str) -> Arrivals {
    Arrivals { orders: vec![request(order)], not_before: Timestamp::UNIX_EPOCH, max_backlog: 9 }
}

/// As after a crash that comes between a ticket's commit and its sync.
#[test]
fn a_resend_is_not_told_of_a_ticket_that_is_lost_before_it_is_on_disk() {
    let (database, proxy) = Mysql::default().proxied();
    let node = database.ledger(Guard::default());
    ask(&node, "put a=1");
    let (queue, id) = (node.queue(), sale("s"));
    wait_for(queue.push(&id, arrivals("1 x a"))).unwrap();
    let trap = proxy.trap("INSERT INTO stockgate_receipts");
    thread::scope(|scope| {
        let resend = scope.spawn(|| wait_for(queue.push(&id, arrivals("1 x a"))));
        let sync = trap.wait();
        database.root().run("DELETE FROM stockgate_tickets");
        sync.hang_up_on_node();
        drop(sync);
        resend.join().unwrap().unwrap();
    });
    assert_eq!(database.root().count("stockgate_tickets"), 1);
}
