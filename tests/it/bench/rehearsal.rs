//! A rehearsal on a running deployment.

use std::thread;

use serde_json::{Value, json};

use crate::support::{
    eventually,
    process::free_port,
    receiver::Receiver,
    relay::Relay,
    server::{SHOP_KEY, Server, stock},
    shop::{Setup, Shop, for_each_setup},
};

for_each_setup!([sqlite, mysql, cluster]: a_rehearsal_sells_the_stock_tells_the_shop_nothing_and_leaves_nothing);

fn sales(node: &Server) -> Vec<Value> {
    node.api.pages("/v1/sales?", "sales")
}

fn wait_for_a_winner(node: &Server) {
    eventually(|| sales(node).first().is_some_and(|sale| sale["items"][0]["sold"] != 0));
}

fn a_rehearsal_sells_the_stock_tells_the_shop_nothing_and_leaves_nothing(setup: Setup) {
    let receiver = Receiver::answering(|_| 204);
    let variables = format!("{} {}", setup.variables(), receiver.variable());
    let shop = Shop::open_with(setup.database(), &variables, &stock(1));
    let urls: Vec<_> = shop.nodes.iter().map(Server::url).collect();
    let bench = format!("bench --url {} --buyers 900 --connections 50", urls.join(","));
    let figures = shop.nodes[0].cli(&format!("{bench} --stock 40 --sales 3 --json")).run().json();
    assert_eq!(figures["outcomes"], json!({"sold_out": 780, "won": 120}));
    assert_eq!((&figures["ok"], &figures["sold"]), (&json!(true), &json!(120)));

    shop.sale(0).buy("real", "x").expect(201);
    receiver.wait_for("real");
    assert_eq!((receiver.orders().len(), sales(&shop.nodes[0]).len()), (1, 1));
}

#[test]
fn a_ledger_that_gets_one_unit_wrong_fails_the_rehearsal() {
    let on_order = "AFTER INSERT ON stockgate_orders WHEN new.number = 7";
    let on_count = "AFTER UPDATE ON stockgate_items WHEN new.sold = 7 AND old.sold = 6";
    for (when, damage, finding) in [
        (on_order, "DELETE FROM stockgate_orders WHERE number = 7", "lost: order"),
        (
            on_order,
            "UPDATE stockgate_orders SET (id, buyer) =
                 (SELECT id, buyer FROM stockgate_orders WHERE number = 1) WHERE number = 7",
            "doubled: order",
        ),
        (on_count, "UPDATE stockgate_items SET sold = 8", "stranded: of 20 units, 19 are sold"),
        (on_count, "UPDATE stockgate_items SET stock = 21", "oversold: of 20 units, 21 are sold"),
    ] {
        let database = Setup::sqlite().database();
        let node = database.node("");
        database.run(&format!("CREATE TRIGGER damage {when} BEGIN {damage}; END"));
        let said = node.cli("bench --buyers 30 --stock 20 --connections 1").run();
        said.refused(finding);
        assert!(!said.out.contains("clean") && sales(&node).is_empty(), "{said:?}");
    }
}

/// The crowd's one connection is stuck behind the first buyer, so all the others are sent late.
#[test]
fn at_a_fixed_rate_a_wait_counts_from_the_schedule() {
    let node = Server::start();
    let bench = node.cli("bench --buyers 100 --rate 50 --connections 1 --json");
    let figures = thread::scope(|scope| {
        let running = scope.spawn(|| bench.run().json());
        wait_for_a_winner(&node);
        node.signal("STOP");
        thread::sleep(std::time::Duration::from_secs(3));
        node.signal("CONT");
        running.join().unwrap()
    });
    assert!(figures["latency_ms"]["median"].as_f64() > Some(1000.0), "{figures}");
}

#[test]
fn buyers_who_are_shed_are_counted_apart() {
    let node = Server::start_after("export STOCKGATE_MAX_RATE=1");
    let figures = node.cli("bench --buyers 200 --connections 10 --json").run().json();
    let [won, shed] = ["won", "rate_limited"].map(|it| figures["outcomes"][it].as_u64().unwrap());
    assert_eq!((won + shed, &figures["sold"]), (200, &json!(won)));
    assert!(figures["undecided_latency_ms"].is_object());
    let said = node.cli("bench --buyers 200 --connections 10").run();
    assert!(said.out.contains(" buyers heard neither yes nor no: median"), "{said:?}");
}

#[test]
fn a_rehearsal_goes_on_through_a_crash_of_its_node() {
    let mut node = Server::start_after(&format!("STOCKGATE_LISTEN=127.0.0.1:{}", free_port()));
    let bench = node.cli("bench --buyers 2000 --stock 1500 --rate 1000 --connections 50 --json");
    let running = thread::spawn(|| bench.run().json());
    wait_for_a_winner(&node);
    node.restart();
    assert_eq!(running.join().unwrap()["outcomes"], json!({"sold_out": 500, "won": 1500}));
}

#[test]
fn an_interrupted_rehearsal_is_removed() {
    let node = Server::start();
    node.cli("bench --rate 100 --connections 5").interrupt_after(|| wait_for_a_winner(&node));
    assert_eq!(sales(&node), [json!(null); 0]);
}

#[test]
fn a_rehearsal_is_removed_through_a_node_that_is_left() {
    let database = Setup::mysql().database();
    let [mut first, second] = [(); 2].map(|()| database.node(""));
    let urls = format!("{},{}", first.url(), second.url());
    second.cli(&format!("bench --rate 100 --connections 4 --url {urls}")).interrupt_after(|| {
        wait_for_a_winner(&second);
        first.kill();
    });
    assert_eq!(sales(&second), [json!(null); 0]);
}

#[test]
fn a_rehearsal_follows_a_proxys_path_and_its_hang_ups() {
    let node = Server::start();
    let bench = format!("bench --url {} --buyers 20 --stock 3", Relay::to(&node).url());
    assert!(node.cli(&bench).run().text().contains("winners   3\nsold_out  17\n"));
}

#[test]
fn a_rehearsal_that_cannot_work_names_the_cause_and_makes_no_sale() {
    let (node, other) = (Server::start(), Server::start());
    node.cli("bench").env("STOCKGATE_ADMIN_KEY", SHOP_KEY).run().refused("needs the admin key");
    for (flags, cause) in [
        (format!("--url http://127.0.0.1:{}", free_port()), "no answer from"),
        (format!("--url {},{} --buyers 9 --rate 99", node.url(), other.url()), "unknown_sale"),
        ("--url shop.example".into(), "--url must start with http://"),
        ("--rate 0".into(), "--rate"),
        ("--buyers 0".into(), "--buyers"),
    ] {
        node.cli(&format!("bench {flags}")).run().refused(cause);
        assert_eq!(sales(&node), [json!(null); 0]);
    }
}
