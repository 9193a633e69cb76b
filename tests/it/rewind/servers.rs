//! A database server that crashes, or that another one replaces.

use std::thread;

use super::{assert_only_the_rest_sells, assert_sells_nothing, is_rewound, last_seq, sell, terms};
use crate::support::{
    daemon::Daemon, eventually, mysql::Mysql, proxy::Proxy, server::Server, shop::retry_on_503,
};

/// Two nodes that reach their ledger through a proxy, and a second server to move it to.
struct Move {
    nodes: [Server; 2],
    old: Mysql,
    new: Mysql,
    proxy: Proxy,
    servers: [Daemon; 2],
}

impl Move {
    fn prepare() -> Self {
        let servers = ["--server-id=1", "--server-id=2"].map(|id| Daemon::start(&[id]));
        let old = Mysql::on(&servers[0]);
        let (new, (proxied, proxy)) = (Mysql::named(&old.name, &servers[1]), old.proxied());
        let nodes = [(); 2].map(|()| proxied.node_with(""));
        nodes[0].sale(&terms());
        sell(&nodes, "early", 10);
        Self { nodes, old, new, proxy, servers }
    }

    /// Gives the new server all that the old one has now.
    fn replicate(&self) {
        self.new.load(&self.old.dump());
    }

    fn fail_over(&mut self) {
        self.servers[0].kill();
        self.proxy.redirect_to(self.servers[1].port);
    }
}

#[test]
fn a_crash_of_the_database_and_of_every_node_stops_no_sale() {
    let mut daemon = Daemon::start(&[]);
    let database = Mysql::on(&daemon);
    let mut nodes = [(); 2].map(|()| database.node_with(""));
    nodes[0].sale(&terms());
    for killed in 0..=2 {
        sell(&nodes, &format!("before{killed}-"), 10);
        nodes[..killed].iter_mut().for_each(Server::kill);
        daemon.restart();
        nodes[..killed].iter_mut().for_each(Server::restart);
    }
    sell(&nodes, "after", 10);
    assert_eq!(last_seq(&nodes[0].the_sale()), 40);
}

#[test]
fn a_failover_that_the_nodes_see_to_have_lost_nothing_stops_no_sale() {
    let mut shop = Move::prepare();
    shop.replicate();
    // Only heartbeats are lost.
    let beats = |database: &Mysql| database.root().run("SELECT beat FROM stockgate_beats");
    eventually(|| beats(&shop.old) != beats(&shop.new));
    shop.fail_over();
    sell(&shop.nodes, "after", 10);
    assert_eq!(last_seq(&shop.nodes[0].the_sale()), 20);
}

#[test]
fn a_failover_that_no_node_has_seen_stops_every_sale() {
    let mut shop = Move::prepare();
    for node in &mut shop.nodes {
        node.signal("TERM");
        node.exit_status();
    }
    shop.replicate();
    shop.fail_over();
    shop.nodes.iter_mut().for_each(Server::restart);
    assert_sells_nothing(&shop.nodes);
    assert_only_the_rest_sells(&shop.nodes, 10, 10);
}

#[test]
fn the_node_that_lost_nothing_sells_nothing_before_the_other_has_looked() {
    let mut shop = Move::prepare();
    shop.replicate();
    sell(&shop.nodes[1..], "later", 80);
    shop.nodes[1].signal("STOP");
    shop.fail_over();
    let sale = shop.nodes[0].the_sale();
    thread::scope(|scope| {
        let order = scope.spawn(|| retry_on_503(|| sale.buy("new", "new")));
        eventually(|| shop.new.root().count("stockgate_witnesses WHERE asked_at IS NOT NULL") == 1);
        shop.nodes[1].signal("CONT");
        order.join().unwrap().refused(409, "paused");
    });
    assert!(shop.nodes[1].log().contains("put back 80 lost orders and payments, which is all"));
    let metrics = shop.nodes[1].api.get("/metrics").text;
    assert!(
        metrics.contains("orders_put_back_total 80\n") && metrics.contains("rewinds_total 1\n")
    );
    assert_only_the_rest_sells(&shop.nodes, 90, 90);
}

#[test]
fn a_node_that_comes_late_still_puts_its_orders_back() {
    let mut shop = Move::prepare();
    shop.replicate();
    sell(&shop.nodes[1..], "later", 3);
    shop.nodes[1].signal("STOP");
    shop.fail_over();
    assert_sells_nothing(&shop.nodes[..1]);
    // The sale's version now passes the one that the late node knows.
    shop.nodes[0].the_sale().post("/resume?force=true").expect(200);
    (0..5).for_each(|n| sell(&shop.nodes[..1], &format!("meanwhile{n}-"), 1));
    shop.nodes[1].signal("CONT");
    eventually(|| is_rewound(&shop.nodes[0].the_sale()));
    assert_only_the_rest_sells(&shop.nodes, 18, 13);
}

#[test]
fn a_commit_that_the_old_server_answers_after_the_move_is_decided_again() {
    let shop = Move::prepare();
    let (sale, trap) = (shop.nodes[0].the_sale(), shop.proxy.trap("INSERT INTO stockgate_orders"));
    shop.replicate();
    thread::scope(|scope| {
        let order = scope.spawn(|| retry_on_503(|| sale.buy("slow", "slow")));
        let commit = trap.wait();
        shop.proxy.redirect_to(shop.servers[1].port);
        let mut root = shop.old.root();
        let in_commit = root.run("SELECT trx_mysql_thread_id FROM information_schema.innodb_trx");
        for id in shop.old.connections().iter().filter(|id| !in_commit.contains(id)) {
            let _or_it_has_gone = root.try_run(&format!("KILL {id}"));
        }
        let checked = || shop.new.root().run("SELECT run FROM stockgate_servers");
        let before = root.run("SELECT run FROM stockgate_servers");
        eventually(|| checked() != before);
        commit.pass();
        assert!(order.join().unwrap().status < 300);
    });
    assert_eq!(shop.new.root().count("stockgate_orders WHERE id = 'slow'"), 1);
}

#[test]
fn a_step_of_the_ledgers_clock_is_logged_and_counted() {
    let daemon = Daemon::start(&[]);
    let database = Mysql::on(&daemon);
    let (node, mut root) = (database.node_with(""), daemon.root());
    eventually(|| database.root().count("stockgate_beats WHERE beat > 2") == 1);
    assert!(!node.log().contains("clock"));
    root.run("SET GLOBAL init_connect = 'SET timestamp = UNIX_TIMESTAMP() + 3600'");
    for id in database.connections() {
        let _or_it_has_gone = root.try_run(&format!("KILL {id}"));
    }
    eventually(|| node.log().contains("the ledger's clock has stepped forward by 3"));
    let metrics = node.api.get("/metrics").text;
    let steps = metrics
        .lines()
        .find_map(|line| line.split_once(r#"clock_steps_total{direction="forward"} "#));
    assert_ne!(steps.unwrap().1, "0");
}

/// Receipts age by the ledger's clock, so the test begins with that an hour behind.
#[test]
fn receipts_that_are_long_purged_neither_stop_a_sale_nor_hide_a_lost_one() {
    let mut daemon = Daemon::start(&[]);
    let database = Mysql::on(&daemon);
    daemon.root().run("SET GLOBAL init_connect = 'SET timestamp = UNIX_TIMESTAMP() - 3600'");
    let mut nodes = [(); 2].map(|()| database.node_with(""));
    let [old, live, lost] =
        ["old", "live", "drop"].map(|name| nodes[0].api.under(&format!("/v1/sales/{name}")));
    for sale in [&old, &live] {
        sale.put("", &terms()).expect(201);
        sale.buy("1", "x").expect(201);
    }
    old.post("/rewind").expect(200);
    let dump = format!("{}; DELETE FROM stockgate_receipts;", database.dump());
    daemon.root().run("SET GLOBAL init_connect = 'SET timestamp = UNIX_TIMESTAMP() - 1800'");
    let reconnect = |daemon: &Daemon| {
        for id in database.connections() {
            let _or_it_has_gone = daemon.root().try_run(&format!("KILL {id}"));
        }
    };
    reconnect(&daemon);
    retry_on_503(|| lost.put("", &terms()));
    sell(&nodes[..1], "later", 5);
    daemon.root().run("SET GLOBAL init_connect = ''");
    reconnect(&daemon);
    let is_current = "stockgate_witnesses WHERE seen_at > UTC_TIMESTAMP() - INTERVAL 9 SECOND";
    eventually(|| {
        database.root().count("stockgate_receipts") == 0 && database.root().count(is_current) == 2
    });

    nodes[1].kill();
    daemon.restart();
    assert!(!is_rewound(&live) && !is_rewound(&lost));

    database.load(&dump);
    eventually(|| lost.get("").status == 200);
    assert_only_the_rest_sells(&nodes[..1], 5, 5);
    for sale in [old, live] {
        sale.post("/resume?force=true").expect(200);
    }
}
