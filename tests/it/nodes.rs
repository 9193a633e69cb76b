//! Several real processes on one MySQL.

use std::thread;

use serde_json::json;
use stockgate::ledger::server::Guard;

use crate::support::{
    crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    rush::rush_through,
    server::{Server, stock, with},
};

#[test]
fn nodes_under_every_guard_sell_exactly_the_stock_though_one_is_killed() {
    let database = Mysql::default();
    let mut nodes = crowd(6, |n| database.node(Guard::ALL[n % 4]));
    let sales: Vec<_> = nodes.iter().map(Server::the_sale).collect();
    rush_through(&sales, || nodes[5].kill());
}

#[test]
fn a_database_that_is_killed_in_mid_rush_loses_no_yes_and_sells_no_unit_twice() {
    let mut daemon = Daemon::start(&[]);
    let database = Mysql::on(&daemon);
    let nodes = Guard::ALL.map(|guard| database.node(guard));
    rush_through(&nodes.each_ref().map(Server::the_sale), || daemon.restart());
}

#[test]
fn every_node_knows_every_order_pause_and_restock_at_once() {
    let database = Mysql::default();
    let nodes = [Guard::Conditional, Guard::Optimistic].map(|guard| database.node(guard));
    let (here, there) = (nodes[0].sale(&stock(1)), nodes[1].the_sale());
    let order = here.buy("1", "x").expect(201);
    assert_eq!(there.get("/orders/1").expect(200), order);
    assert_eq!(there.buy("1", "x").expect(200), order);
    there.buy("2", "y").refused(409, "sold_out");
    here.put("", &stock(3)).expect(200);
    there.buy("2", "y").expect(201);
    here.post("/pause").expect(200);
    there.buy("3", "z").refused(409, "paused");
    here.post("/resume").expect(200);
    there.buy("3", "z").expect(201);
    here.post("/orders/3/cancel?force=true").expect(200);
    there.buy("4", "z").expect(201);
}

#[test]
fn the_holds_of_a_dead_node_expire() {
    let database = Mysql::default();
    let mut dead = database.node(Guard::default());
    dead.sale(&with(stock(1), json!({"hold_seconds": 1}))).buy("1", "x").expect(201);
    dead.kill();
    let alive = database.node(Guard::default());
    eventually(|| alive.the_sale().levels() == [1, 0, 0]);
}

#[test]
fn a_node_that_freezes_with_the_lock_fails_no_other_nodes_buyer() {
    let long_timeouts =
        ["--loose-idle-transaction-timeout=600", "--loose-idle-write-transaction-timeout=600"];
    let daemon = Daemon::start(&long_timeouts);
    crowd(Guard::ALL.len(), |n| {
        let database = Mysql::on(&daemon);
        let (slow_proxy, proxy) = database.proxied();
        let (frozen, other) = (slow_proxy.node(Guard::ALL[n]), database.node(Guard::ALL[n]));
        let (here, there, trap) = (frozen.sale(&stock(1)), other.the_sale(), proxy.trap("COMMIT;"));
        thread::scope(|scope| {
            let first = scope.spawn(|| here.buy("1", "x"));
            let commit = trap.wait();
            frozen.signal("STOP");
            there.buy("2", "y").expect(201);
            frozen.signal("CONT");
            commit.pass();
            first.join().unwrap().refused(409, "sold_out");
        });
    });
}

#[test]
fn a_node_that_freezes_before_its_write_sells_nothing_on_what_it_read() {
    crowd(2, |n| {
        let database = Mysql::default();
        let (slow_proxy, proxy) = database.proxied();
        let frozen = slow_proxy.node([Guard::Conditional, Guard::Optimistic][n]);
        let ends_at = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3);
        let sale = frozen.sale(&with(stock(1), json!({"ends_at": ends_at.to_string()})));
        let trap = proxy.trap("UPDATE stockgate_sales");
        thread::scope(|scope| {
            let buying = scope.spawn(|| sale.buy("1", "x"));
            let write = trap.wait();
            frozen.signal("STOP");
            eventually(|| database.connections().is_empty());
            frozen.signal("CONT");
            write.pass();
            buying.join().unwrap().refused(409, "ended");
        });
    });
}

#[test]
fn a_lasting_failure_of_commits_is_logged_once() {
    let database = Mysql::default();
    let node = database.node(Guard::default());
    let sale = node.sale(&stock(9));
    database.root().run("ALTER TABLE stockgate_orders ADD CONSTRAINT broken CHECK (number < 0)");
    for id in ["1", "2", "3"] {
        assert!(!sale.buy(id, "x").refused(503, "unavailable").to_string().contains("broken"));
    }
    assert_eq!((node.log().matches("broken").count(), node.log().contains("again")), (1, false));
}

#[test]
fn a_database_that_is_away_gives_503_and_is_logged_once() {
    let mut daemon = Daemon::start(&[]);
    let database = Mysql::on(&daemon);
    let [node, mut stopping] = [(); 2].map(|()| database.node(Guard::default()));
    let sale = node.sale(&stock(1));
    let is_not_ready = || {
        let detail = node.api.without_key().get("/readyz").refused(503, "unavailable").to_string();
        assert!(!detail.contains(&database.name) && !detail.contains("127.0.0.1"), "{detail}");
        node.api.get("/healthz").expect(200);
    };

    daemon.root().run("SET GLOBAL read_only = ON");
    is_not_ready();
    daemon.signal("STOP");
    is_not_ready();
    daemon.kill();
    is_not_ready();
    crowd(20, |n| sale.buy(&n.to_string(), "x").refused(503, "unavailable"));
    stopping.signal("TERM");
    assert!(stopping.exit_status().success());

    daemon.restart();
    sale.buy("1", "x").expect(201);
    node.api.get("/readyz").expect(200);
    eventually(|| node.log().contains("reads from the database work again"));
    let log = node.log();
    assert_eq!(log.matches("reads from the database fail: Connection refused").count(), 1, "{log}");
    assert!(!log.contains("hunter2"));
}

#[test]
fn a_shops_own_server_settings_change_nothing() {
    let daemon = Daemon::start(&[
        "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES",
        "--transaction-isolation=SERIALIZABLE",
        "--autocommit=0",
        "--completion-type=RELEASE",
        "--default-time-zone=+08:00",
        "--default-storage-engine=MyISAM",
        "--character-set-server=gbk",
        "--loose-innodb-snapshot-isolation=ON",
        "--log-bin",
        "--sync-binlog=1",
    ]);
    let mut root = daemon.root();
    root.run("SET GLOBAL sql_safe_updates = ON, GLOBAL auto_increment_increment = 7");
    let database = Mysql::on(&daemon);
    root.run("SET GLOBAL sql_select_limit = 1");
    let nodes = Guard::ALL.map(|guard| database.node(guard));
    rush_through(&nodes.each_ref().map(Server::the_sale), || ());

    let (sale, name) = (nodes[0].api.under("/v1/sales/odd"), "縗\\' \"); DROP TABLE x; -- 👟");
    let item = json!({"sku": name, "stock": 1, "name": format!("\0{name}")});
    sale.put("", &json!({"items": [item], "ends_at": "9999-01-01T00:00:00Z"})).expect(201);
    let order =
        json!({"id": name, "buyer": name, "items": [{"sku": name}], "metadata": {name: name}});
    let placed = sale.order(&order).expect(201);
    let age = jiff::Timestamp::now()
        .duration_since(placed["created_at"].as_str().unwrap().parse().unwrap());
    assert_eq!(age.as_hours(), 0);
    let elsewhere = nodes[1].api.under("/v1/sales/odd");
    assert_eq!(elsewhere.order(&order).expect(200), placed);
    assert_eq!(elsewhere.get("").expect(200)["items"][0]["name"], item["name"]);
}
