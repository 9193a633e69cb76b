//! Nodes on a real Galera cluster.

use std::{sync::LazyLock, thread};

use jiff::Timestamp;
use serde_json::json;
use stockgate::ledger::{queue::Arrivals, server::Guard};

use crate::support::{
    commands::request,
    crowd,
    daemon::Daemon,
    galera::start_cluster,
    mysql::Mysql,
    rush::{rush_through, rush_through_queue},
    server::{Server, stock, with},
    shop::retry_on_503,
    sql::wait_for,
};

static CLUSTER: LazyLock<[Daemon; 2]> = LazyLock::new(start_cluster);

fn on_each_member() -> [Mysql; 2] {
    let database = Mysql::on(&CLUSTER[0]);
    [database.through(&CLUSTER[0]), database.through(&CLUSTER[1])]
}

#[test]
fn orders_on_one_galera_member_and_payments_on_another_lose_nothing() {
    for guard in Guard::ALL {
        let nodes = on_each_member().map(|database| database.node(guard));
        let front = nodes[0].sale(&with(stock(300), json!({"hold_seconds": 600})));
        let back = nodes[1].the_sale();
        let winners = crowd(320, |n| {
            let id = n.to_string();
            let has_won = retry_on_503(|| front.buy(&id, &id)).status != 409;
            has_won
                .then(|| retry_on_503(|| back.post(&format!("/orders/{id}/confirm"))).expect(200))
        });
        assert_eq!(winners.iter().flatten().count(), 300);
        assert_eq!([front.levels(), back.levels()], [[0, 0, 300]; 2]);
        assert_eq!(front.order_ids("limit=1000&status=confirmed").len(), 300);
    }
}

#[test]
fn a_rush_through_two_galera_members_sells_exactly_the_stock() {
    let plain = on_each_member().map(|database| database.node_with(""));
    rush_through(&plain.each_ref().map(Server::the_sale), || {});
    let queued = on_each_member().map(|database| database.node_with("STOCKGATE_QUEUE=sql"));
    rush_through_queue(&queued.each_ref().map(Server::the_sale), || {});
}

#[test]
fn a_galera_member_that_has_lost_gets_its_turn_before_a_quicker_one() {
    const INTERRUPT: &str = "SET row_version = row_version + 1 WHERE id";
    let members = on_each_member().map(|database| database.proxied());
    let nodes = members.each_ref().map(|(database, _)| database.node(Guard::default()));
    let (slow, quick) = (nodes[0].sale(&stock(2)), nodes[1].the_sale());
    let [to_slow, to_quick] = members.each_ref().map(|(_, proxy)| proxy);
    thread::scope(|scope| {
        let trap = to_slow.trap("COMMIT;");
        let waiting = scope.spawn(|| slow.buy("waiting", "x"));
        let losing_commit = trap.wait();
        quick.buy("first", "y").expect(201);

        let trap = to_quick.trap("COMMIT;");
        let overtaking = scope.spawn(|| quick.buy("overtaking", "z"));
        let (quick_commit, trap) = (trap.wait(), to_slow.trap("COMMIT;"));
        losing_commit.pass();
        let (slow_commit, trap) = (trap.wait(), to_quick.trap(INTERRUPT));
        quick_commit.pass();
        let next_turn = trap.wait();
        slow_commit.pass();
        waiting.join().unwrap().expect(201);
        next_turn.pass();
        overtaking.join().unwrap().refused(409, "sold_out");
    });
    assert_eq!(slow.order_ids(""), ["first", "waiting"]);
}

#[test]
fn a_commit_in_doubt_on_one_galera_member_is_settled_on_the_other() {
    for arrives_in_time in [true, false] {
        let [first, second] = on_each_member();
        let (database, proxy) = first.proxied();
        let node = database.node(Guard::default());
        let (sale, trap) = (node.sale(&stock(2)), proxy.trap("COMMIT;"));
        thread::scope(|scope| {
            let buying = scope.spawn(|| sale.buy("1", "x"));
            let commit = trap.wait();
            assert_eq!(&commit.sql[1..], "COMMIT;", "each statement travels alone");
            commit.mute();
            proxy.redirect_to(second.port);
            if arrives_in_time {
                commit.deliver();
            }
            commit.hang_up_on_node();
            buying.join().unwrap().expect(201);
            commit.deliver();
        });
        assert_eq!((sale.levels(), sale.order_ids("")), ([1, 0, 1], vec!["1".into()]));
    }
}

#[test]
fn a_galera_member_that_dies_in_mid_rush_loses_no_yes() {
    let [mut first, second] = start_cluster();
    let (database, proxy) = Mysql::on(&first).proxied();
    let nodes = Guard::ALL.map(|guard| database.node(guard));
    rush_through(&nodes.each_ref().map(Server::the_sale), || {
        proxy.redirect_to(second.port);
        first.kill();
    });
}

#[test]
fn only_one_galera_member_grants_the_sender_lease() {
    let nodes = on_each_member().map(|database| database.ledger(Guard::default()));
    let leases = crowd(2, |n| wait_for(nodes[n].outbox().acquire_sender_lease()).unwrap());
    assert_eq!(leases.iter().flatten().count(), 1);
}

/// Galera gets each statement alone, so a sale can be made between two statements of a push.
#[test]
fn a_push_that_began_before_its_sale_puts_no_ticket_behind_the_head() {
    let [database, _] = on_each_member();
    let (slow_database, proxy) = database.proxied();
    let (slow, quick) =
        (slow_database.ledger(Guard::default()), database.node_with("STOCKGATE_QUEUE=sql"));
    let (queue, trap) = (slow.queue(), proxy.trap("coalesce(t.issued, 0)"));
    let orders = vec![request("late x a")];
    let arrivals = Arrivals { orders, not_before: Timestamp::UNIX_EPOCH, max_backlog: 9 };
    thread::scope(|scope| {
        let pushing = scope.spawn(|| wait_for(queue.push(&"drop".parse().unwrap(), arrivals)));
        let read_of_ends = trap.wait();
        let (sale, trap) = (quick.sale(&stock(9)), proxy.trap("INSERT INTO stockgate_tickets"));
        read_of_ends.pass();
        let insert = trap.wait();
        sale.buy("first", "y").expect(201);
        insert.pass();
        assert!(pushing.join().unwrap().is_err());
    });
    assert_eq!(database.root().count("stockgate_tickets"), 0);
}
