//! A rush on two nodes, in which a real database cluster loses its primary.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::json;

use crate::support::{
    cluster::Cluster,
    crowd, eventually,
    server::{Api, Reply, Server, stock, with},
    shop::retry_on_503,
};

const STOCK: usize = 900;
const ORDERS: usize = 1200;

/// What the buyers of a rush were told.
#[derive(Default)]
struct Told {
    /// The status that each winner heard last.
    statuses: BTreeMap<String, &'static str>,
    /// When each new order was told yes, in order.
    yeses: Vec<Instant>,
}

/// `fail_over` comes in mid-rush, and gets the sale on each node. Prints the pause in selling.
fn sell_through_failover(
    name: &str,
    mut cluster: Cluster,
    fail_over: impl FnOnce(&mut Cluster, &[Api]),
) {
    let nodes = [cluster.node(), cluster.node()];
    nodes[0].sale(&with(stock(STOCK as u64), json!({"hold_seconds": 3600})));
    let (sales, told) = (nodes.each_ref().map(Server::the_sale), Mutex::new(Told::default()));
    thread::scope(|scope| {
        scope.spawn(|| crowd(ORDERS, |n| order_and_pay(&sales, n, &told)));
        eventually(|| told.lock().yeses.len() >= STOCK / 6);
        fail_over(&mut cluster, &sales);
    });
    let Told { statuses, yeses } = told.into_inner();
    let pause: Duration = yeses.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    println!("{name}: selling paused for {pause:.1?}");

    assert_eq!(statuses.len(), STOCK, "as many yeses as units");
    let paid = statuses.values().filter(|&&status| status == "confirmed").count();
    for sale in &sales {
        for status in ["held", "confirmed"] {
            let stored = sale.order_ids(&format!("limit=1000&status={status}"));
            let promised = statuses.iter().filter(|(_, told)| **told == status).map(|(id, _)| id);
            assert_eq!(stored.iter().collect::<BTreeSet<_>>(), promised.collect());
        }
        assert_eq!(sale.levels(), [0, STOCK - paid, paid].map(|units| units as u64));
        assert_eq!(sale.get("/audit").expect(200), json!({"ok": true, "problems": []}));
    }
    let last_move = |node: &Server| {
        let log = node.log();
        let (_, host) = log.rsplit_once("now uses the database host ").expect("a move");
        host.lines().next().unwrap().to_owned()
    };
    assert_eq!(last_move(&nodes[0]), last_move(&nodes[1]));
}

/// Two of three winners pay, on the other node.
fn order_and_pay(sales: &[Api], n: usize, told: &Mutex<Told>) {
    let id = n.to_string();
    let answer = final_answer(sales, n, |sale| sale.buy(&id, &id));
    if answer.status >= 300 {
        answer.refused(409, "sold_out");
        return;
    }
    told.lock().yeses.push(Instant::now());
    let pays = !n.is_multiple_of(3);
    if pays {
        final_answer(sales, n + 1, |sale| sale.post(&format!("/orders/{id}/confirm"))).expect(200);
    }
    told.lock().statuses.insert(id, if pays { "confirmed" } else { "held" });
}

/// Resends to the next node while the nodes cannot answer, or the sale is paused.
fn final_answer(sales: &[Api], first: usize, send: impl Fn(&Api) -> Reply) -> Reply {
    let (mut nodes, mut last) = (sales.iter().cycle().skip(first), None);
    eventually(|| {
        let reply = last.insert(send(nodes.next().unwrap()));
        reply.status != 503 && !(reply.status == 409 && reply.expect(409)["code"] == "paused")
    });
    last.unwrap()
}

#[test]
fn a_switchover_to_an_asynchronous_replica_loses_no_yes() {
    sell_through_failover("a switchover", Cluster::with_replica(), |cluster, _| {
        cluster.demote_primary();
        cluster.kill_primary();
        cluster.promote_replica();
    });
}

#[test]
fn a_failover_to_an_asynchronous_replica_that_is_behind_loses_no_yes() {
    sell_through_failover("a replica that is behind", Cluster::with_replica(), |cluster, sales| {
        cluster.hold_replica_behind();
        let behind = cluster.orders_on(0);
        eventually(|| cluster.orders_on(0) >= behind + STOCK / 6);
        cluster.kill_primary();
        cluster.promote_replica();
        // A node answers only once both have put their orders back.
        eventually(|| retry_on_503(|| sales[0].get("")).expect(200)["rewound"] == true);
        assert!(cluster.orders_on(1) > behind);
        retry_on_503(|| sales[0].post("/resume?force=true")).expect(200);
    });
}

#[test]
fn a_failover_to_a_semi_synchronous_replica_loses_no_yes() {
    let cluster = Cluster::with_replica();
    cluster.make_semi_synchronous();
    sell_through_failover("a semi-synchronous replica", cluster, |cluster, _| {
        cluster.kill_primary();
        cluster.promote_replica();
    });
}

#[test]
fn a_failover_of_galera_loses_no_yes() {
    sell_through_failover("Galera", Cluster::galera(), |cluster, _| cluster.kill_primary());
}

#[test]
fn a_galera_member_that_dies_with_the_only_node_stops_no_sale() {
    let mut cluster = Cluster::galera();
    let mut node = cluster.node();
    node.sale(&stock(2)).buy("1", "x").expect(201);
    // Only rows that are newer than the tables show that the tables are no loaded dump.
    eventually(|| cluster.database.root().count("stockgate_beats WHERE beat > 3") == 1);
    node.kill();
    cluster.kill_primary();
    eventually(|| node.try_restart().is_ok());
    retry_on_503(|| node.the_sale().buy("2", "y")).expect(201);
}

#[test]
#[ignore = "it is slow and needs MySQL: run scripts/test --clusters"]
fn a_failover_of_group_replication_loses_no_yes() {
    let cluster = Cluster::group_replication();
    sell_through_failover("Group Replication", cluster, |cluster, _| cluster.kill_primary());
}
