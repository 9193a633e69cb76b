//! A `mysqldump` that is loaded, while the nodes are down and while they run.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use serde_json::json;

use super::{assert_only_the_rest_sells, assert_sells_nothing, is_rewound, last_seq, sell, terms};
use crate::support::{
    eventually,
    mysql::Mysql,
    server::{Server, stock, with},
};

fn two_nodes(database: &Mysql) -> [Server; 2] {
    ["pessimistic", "conditional"]
        .map(|guard| database.node_with(&format!("STOCKGATE_GUARD={guard}")))
}

fn stop(node: &mut Server) {
    node.signal("TERM");
    assert!(node.exit_status().success());
}

/// A server dates its tables to the second, and a node beats once a second.
fn let_a_second_pass() {
    thread::sleep(Duration::from_millis(1100));
}

#[test]
fn a_loaded_dump_stops_every_sale_that_is_not_closed_at_the_first_start() {
    let (database, other) = (Mysql::default(), Mysql::default());
    let mut nodes = [database.node_with("")];
    nodes[0].sale(&terms());
    let closed = nodes[0].api.under("/v1/sales/closed");
    closed.put("", &stock(1)).expect(201);
    closed.post("/close").expect(200);
    sell(&nodes, "early", 10);
    stop(&mut nodes[0]);
    let dump = database.dump();
    let_a_second_pass();
    nodes[0].restart();
    sell(&nodes, "later", 5);
    stop(&mut nodes[0]);

    for database in [other, database] {
        database.load(&dump);
        let nodes = two_nodes(&database);
        assert_sells_nothing(&nodes);
        assert!(
            nodes[0].log().contains("rewound and stopped: the ledger has been restored or moved")
        );
        assert!(!is_rewound(&nodes[1].api.under("/v1/sales/closed")));
        assert_only_the_rest_sells(&nodes, 10, 15);
    }
}

#[test]
fn nodes_that_run_sell_nothing_while_a_dump_is_loaded_and_put_back_what_it_lacks() {
    let database = Mysql::default();
    let nodes = two_nodes(&database);
    let (sale, quiet) = (nodes[0].sale(&terms()), nodes[0].api.under("/v1/sales/quiet"));
    quiet.put("", &stock(1)).expect(201);
    sell(&nodes, "early", 10);
    let dump = database.dump();
    sell(&nodes, "later", 90);
    let seen_seq = last_seq(&sale);

    // The load pauses after each table, as a large one does.
    let slow_dump = dump.replace("\nUNLOCK TABLES;", "\nUNLOCK TABLES; DO SLEEP(0.3);");
    let is_loaded = AtomicBool::new(false);
    thread::scope(|scope| {
        for node in &nodes {
            scope.spawn(|| {
                while !is_loaded.load(Ordering::SeqCst) {
                    let (order, payment) = (
                        node.the_sale().buy("new", "new"),
                        node.the_sale().post("/orders/later7/confirm"),
                    );
                    assert!([409, 503].contains(&order.status), "{}", order.text);
                    assert!([200, 503].contains(&payment.status), "{}", payment.text);
                }
            });
        }
        database.load(&slow_dump);
        is_loaded.store(true, Ordering::SeqCst);
    });
    assert_sells_nothing(&nodes);
    assert!(!is_rewound(&quiet));
    sale.post("/orders/later7/cancel?force=true").expect(200);
    assert_only_the_rest_sells(&nodes, 99, seen_seq);
    let events = sale.get("/events?limit=1000").expect(200)["events"].take();
    let seq = |n: usize| events[n]["seq"].as_u64().unwrap();
    assert_eq!((seq(9), seq(101) - seq(10)), (10, 91), "one jump, though two nodes noticed");
}

#[test]
fn what_one_node_puts_back_may_need_the_sale_the_stock_and_the_refunds_of_another() {
    let database = Mysql::default();
    let nodes = two_nodes(&database);
    let closed = nodes[0].api.under("/v1/sales/closed");
    closed.put("", &stock(1)).expect(201);
    closed.buy("refunded", "x").expect(201);
    closed.post("/close").expect(200);
    let dump = database.dump();

    closed.post("/orders/refunded/cancel?force=true").expect(200);
    let (operator, shop) =
        (nodes[0].sale(&with(stock(1), json!({"hold_seconds": 600}))), nodes[1].the_sale());
    shop.buy("gone", "x").expect(201);
    operator.post("/orders/gone/cancel").expect(200);
    shop.buy("paid", "y").expect(201);
    operator.post("/orders/paid/confirm").expect(200);
    operator.patch(&stock(2)).expect(200);
    shop.buy("held", "z").expect(201);
    let orders = || {
        let mut orders = shop.pages("/orders?", "orders");
        orders.sort_by_key(|order| order["id"].to_string());
        orders
    };
    let before = orders();
    let_a_second_pass();

    database.load(&dump);
    eventually(|| shop.get("").status == 200 && is_rewound(&shop) && orders() == before);
    assert_eq!((shop.levels(), closed.levels()), ([0, 1, 1], [1, 0, 0]));
    assert!(!is_rewound(&closed) && last_seq(&closed) > 2);
    operator.post("/resume?force=true").expect(200);
}

#[test]
fn a_node_that_cannot_say_what_it_lost_stops_every_sale_and_its_resent_orders_come_back() {
    let database = Mysql::default();
    let mut nodes = two_nodes(&database);
    let (sale, quiet) = (nodes[0].sale(&terms()), nodes[0].api.under("/v1/sales/quiet"));
    quiet.put("", &stock(1)).expect(201);
    let dump = database.dump();
    sell(&nodes[1..], "later", 5);
    sale.buy("later3", "later3").expect(200);
    let_a_second_pass();
    nodes[1].kill();

    database.load(&dump);
    assert_sells_nothing(&nodes[..1]);
    assert!(is_rewound(&quiet));
    assert_eq!(sale.order_ids(""), ["later3"]);
    quiet.post("/resume?force=true").expect(200);
    assert_only_the_rest_sells(&nodes[..1], 1, 5);
}

#[test]
fn a_node_that_came_and_went_since_the_dump_stops_every_sale() {
    let database = Mysql::default();
    let nodes = [database.node_with("")];
    nodes[0].sale(&terms());
    let dump = database.dump();
    let mut visitor = [database.node_with("")];
    sell(&visitor, "later", 5);
    stop(&mut visitor[0]);
    let beat = || database.root().run("SELECT beat FROM stockgate_beats");
    for _ in 0..2 {
        let before = beat();
        eventually(|| beat() != before);
    }

    database.load(&dump);
    assert_sells_nothing(&nodes);
    assert_only_the_rest_sells(&nodes, 0, 5);
}

#[test]
fn a_dump_of_a_moment_ago_is_noticed_before_any_heartbeat_shows_it() {
    let database = Mysql::default();
    let nodes = [database.node_with("")];
    nodes[0].sale(&terms());
    sell(&nodes, "early", 10);
    let roll_back = snapshot(&database, &["sales", "items", "orders", "receipts"]);
    sell(&nodes, "later", 5);
    nodes[0].signal("STOP");
    roll_back();
    nodes[0].signal("CONT");
    assert_sells_nothing(&nodes);
    assert_only_the_rest_sells(&nodes, 15, 15);
}

#[test]
fn a_lost_sale_whose_maker_is_gone_comes_back_stopped_and_waits_for_its_terms() {
    let database = Mysql::default();
    let mut nodes = two_nodes(&database);
    let dump = database.dump();
    nodes[1].sale(&terms());
    sell(&nodes[..1], "later", 5);
    let_a_second_pass();
    nodes[1].kill();

    database.load(&dump);
    let sale = nodes[0].the_sale();
    eventually(|| nodes[0].log().contains("cannot put back 5 lost orders yet"));
    sale.post("/orders/later3/confirm").refused(503, "unavailable");
    sale.put("", &terms()).expect(200);
    assert_sells_nothing(&nodes[..1]);
    assert_only_the_rest_sells(&nodes[..1], 5, 5);
}

#[test]
fn orders_that_a_node_must_give_up_are_in_its_log_as_a_restore_takes_them() {
    let database = Mysql::default();
    let node = database.node_with("");
    let sale = node.sale(&stock(1));
    sale.post("/close").expect(200);
    let dump = database.dump();
    sale.delete(0).expect(204);
    node.sale(&stock(1)).buy("real", "x").expect(201);
    let_a_second_pass();

    database.load(&dump);
    eventually(|| node.log().contains("an order is lost"));
    sale.delete(0).expect(204);
    node.sale(&stock(1)).post("/rewind").expect(200);
    let log = node.log();
    let order = log.split_once(" order=").unwrap().1.lines().next().unwrap();
    sale.send("POST", "/restore", format!(r#"{{"orders": [{order}]}}"#)).expect(200);
    sale.post("/resume?force=true").expect(200);
    sale.buy("real", "x").expect(200);
}

/// Returns what gives these tables the rows that they have now, as a snapshot of the disk would.
fn snapshot<'a>(database: &'a Mysql, tables: &'a [&str]) -> impl FnOnce() + 'a {
    let for_each_table = move |sql: &str| {
        let statements: String = tables.iter().map(|table| sql.replace("{}", table)).collect();
        database.root().run(&format!("BEGIN; {statements} COMMIT"));
    };
    for_each_table("CREATE TABLE old_{} AS SELECT * FROM stockgate_{};");
    move || {
        for_each_table("DELETE FROM stockgate_{}; INSERT INTO stockgate_{} SELECT * FROM old_{};");
    }
}

#[test]
fn a_node_that_starts_during_a_roll_call_does_not_end_another_nodes_doubt() {
    let database = Mysql::default();
    let mut nodes = two_nodes(&database);
    nodes[0].sale(&terms());
    let tables = ["sales", "items", "orders", "receipts", "witnesses", "beats"];
    let signal = |name| nodes.iter().for_each(|node| node.signal(name));
    signal("STOP");
    let roll_back = snapshot(&database, &tables);
    signal("CONT");
    sell(&nodes[1..], "later", 5);
    let_a_second_pass();
    let_a_second_pass();
    nodes[1].kill();

    roll_back();
    eventually(|| database.root().count("stockgate_witnesses WHERE asked_at IS NOT NULL") == 1);
    nodes[1].restart();
    assert_sells_nothing(&nodes);
    assert_only_the_rest_sells(&nodes, 0, 5);
}

#[test]
fn a_node_that_starts_while_a_dump_is_loaded_sells_nothing_from_it() {
    let database = Mysql::default();
    let mut nodes = [database.node_with("")];
    nodes[0].sale(&terms());
    let dump = database.dump();
    sell(&nodes, "later", 5);
    let_a_second_pass();
    nodes[0].kill();

    let (first_half, second_half) =
        dump.split_at(dump.find("DROP TABLE IF EXISTS `stockgate_sales`").unwrap());
    database.load(first_half);
    nodes[0].restart();
    assert_sells_nothing(&nodes);
    let header = &dump[..dump.find("DROP TABLE").unwrap()];
    database.load(&format!("{header}{second_half}"));
    assert_sells_nothing(&nodes);
    assert_only_the_rest_sells(&nodes, 0, 5);
}
