//! What is particular to the queue in Redis.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::{
    crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    redis::{Servers, Shape, Shard},
    server::{raw_order, stock, with},
    shop::{
        Database, Setup, Shop, assert_served_in_order, for_each_setup, outcome, queue_in,
        respond_async, retry_on_503,
    },
};

for_each_setup!([redis, cluster]:
    a_backlog_outlasts_a_crash_of_redis,
    orders_are_taken_while_the_database_is_stalled,
    the_gate_issues_about_as_many_tickets_as_there_are_units,
);
for_each_setup!([redis, sqlite_and_redis]:
    a_ticket_that_redis_loses_reads_404_and_can_be_sent_again,
    a_lost_ticket_that_is_waited_for_is_refused_only_in_its_turn,
    a_full_redis_takes_no_orders_and_is_still_drained,
);

/// A shop with a Redis of its own, whose tickets wait because orders are blocked.
fn shop_with_orders_blocked(setup: Setup, units: u64) -> (Servers, Shop) {
    let redis = Servers::start_durable(setup.redis.unwrap());
    let shop = Shop::open_with(setup.database(), &queue_in(Some(&redis)), &stock(units));
    shop.database.block_orders();
    (redis, shop)
}

fn a_backlog_outlasts_a_crash_of_redis(setup: Setup) {
    let (mut redis, shop) = shop_with_orders_blocked(setup, 20);
    let (ids, sale) = (shop.enqueue(30), shop.sale(0));
    redis.shards.iter_mut().for_each(|shard| shard.process.kill());
    eventually(|| shop.nodes[0].api.get("/readyz").status == 503);
    respond_async(&sale).buy("late", "x").refused(503, "unavailable");
    // A ticket that cannot be read must not be reported as missing.
    sale.get("/orders/o29").refused(503, "unavailable");
    eventually(|| shop.nodes[0].log().contains("taking no orders until Redis works"));

    redis.shards.iter_mut().for_each(Shard::restart);
    shop.database.unblock_orders();
    assert_served_in_order(&sale, &ids, 20);
    eventually(|| redis.keys("*queue*").is_empty());
}

fn orders_are_taken_while_the_database_is_stalled(setup: Setup) {
    let daemon = Daemon::start(&[]);
    let shop = Shop::open_with(Database::Mysql(Mysql::on(&daemon)), &setup.variables(), &stock(20));
    daemon.signal("STOP");
    // The second node has never seen the sale.
    let ids = shop.enqueue(30);
    respond_async(&shop.sale(1).under("/v1/sales/none")).buy("1", "x").expect(202);
    assert_eq!(shop.sale(1).get("/orders/o29").expect(200)["position"], 30);
    shop.nodes[0].api.get("/readyz").expect(200);

    daemon.signal("CONT");
    assert_served_in_order(&shop.sale(0), &ids, 20);
    eventually(|| shop.nodes[0].api.get("/v1/sales/none/orders/1").status == 404);
}

fn the_gate_issues_about_as_many_tickets_as_there_are_units(setup: Setup) {
    let variables = format!("{} STOCKGATE_GATE=lua STOCKGATE_SEGMENTS=4", setup.variables());
    let terms = with(stock(100), json!({"limit_per_buyer": 1}));
    let shop = Shop::open_with(setup.database(), &variables, &terms);
    let sales = [0, 1].map(|n| respond_async(&shop.sale(n)));
    let statuses = crowd(1000, |n| sales[n % 2].buy(&n.to_string(), &(n / 4).to_string()).status);
    assert!(statuses.iter().all(|status| [202, 409].contains(status)), "{statuses:?}");
    let tickets: Vec<_> = (0..1000).filter(|&n| statuses[n] == 202).collect();
    for n in &tickets {
        outcome(&sales[0], &n.to_string());
    }
    // With no gate, each buyer's other three orders would have had tickets too.
    assert!((100..250).contains(&tickets.len()), "{}", tickets.len());
    assert_eq!(sales[0].levels(), [0, 0, 100]);
}

fn a_ticket_that_redis_loses_reads_404_and_can_be_sent_again(setup: Setup) {
    let (redis, shop) = shop_with_orders_blocked(setup, 9);
    let sale = shop.sale(0);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| sale.buy("waiting", "x"));
        eventually(|| sale.get("/orders/waiting").status == 200);
        respond_async(&sale).buy("lost", "x").expect(202);
        redis.run_everywhere("FLUSHALL");
        sale.get("/orders/lost?wait=30").refused(404, "unknown_order");
        // A lost ticket is put back if its request is still waiting.
        eventually(|| sale.get("/orders/waiting").status == 200);
        shop.database.unblock_orders();
        assert!([201, 202].contains(&waiting.join().unwrap().status));
    });
    assert!([200, 201].contains(&sale.buy("lost", "x").status));
    assert_eq!(sale.levels(), [7, 0, 2]);
}

/// Otherwise a worker that took the ticket before its loss could let a refused order win.
fn a_lost_ticket_that_is_waited_for_is_refused_only_in_its_turn(setup: Setup) {
    let (redis, shop) = shop_with_orders_blocked(setup, 9);
    let sale = shop.sale(0);
    let is_known = || sale.get("/orders/waiting").status == 200;
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| sale.buy("waiting", "x"));
        eventually(is_known);
        retry_on_503(|| sale.post("/pause")).expect(200);
        redis.run_everywhere("FLUSHALL");
        eventually(|| is_known() || waiting.is_finished());
        shop.database.unblock_orders();
        retry_on_503(|| sale.post("/resume")).expect(200);
        let reply = waiting.join().unwrap();
        assert!([201, 202].contains(&reply.status), "{reply:?}");
    });
}

fn a_full_redis_takes_no_orders_and_is_still_drained(setup: Setup) {
    let (redis, mut shop) = shop_with_orders_blocked(setup, 2);
    let ids = shop.enqueue(3);
    redis.run_everywhere("CONFIG SET maxmemory 1");
    shop.nodes[0].restart();
    let sale = shop.sale(0);
    respond_async(&sale).buy("late", "x").refused(503, "unavailable");
    shop.database.unblock_orders();
    assert_served_in_order(&sale, &ids, 2);
    eventually(|| redis.keys("*queue*").is_empty());
    assert_eq!(shop.nodes[0].log().matches("Redis is full").count(), 1);

    redis.run_everywhere("CONFIG SET maxmemory 0");
    sale.put("", &stock(3)).expect(200);
    retry_on_503(|| sale.buy("late", "x")).expect(201);
}

#[test]
fn a_resend_that_joins_a_decided_ticket_hears_of_a_cancel_since() {
    let database = Mysql::default();
    let (proxied, proxy) = database.proxied();
    let (slow, other) = (proxied.node_with(&Setup::redis().variables()), database.node_with(""));
    let sale = respond_async(&slow.sale(&stock(9)));
    let trap = proxy.trap("INSERT INTO stockgate_orders");
    sale.buy("1", "1").expect(202);
    let commit = trap.wait();
    commit.mute();
    commit.deliver();
    eventually(|| other.the_sale().post("/orders/1/cancel?force=true").status == 200);

    let resend = slow.send_raw(&raw_order("1"));
    // This order comes later, so the resend is waiting by the time that it is answered.
    sale.buy("2", "2").expect(202);
    commit.hang_up_on_node();
    drop(commit);
    let status = BufReader::new(resend).lines().next().unwrap().unwrap();
    assert_eq!(status, "HTTP/1.1 409 Conflict");
}

#[test]
fn a_click_before_the_start_gets_no_ticket_even_while_the_database_is_stalled() {
    let (daemon, terms) =
        (Daemon::start(&[]), with(stock(9), json!({"starts_at": "9000-01-01T00:00:00Z"})));
    let shop =
        Shop::open_with(Database::Mysql(Mysql::on(&daemon)), &Setup::redis().variables(), &terms);
    let sale = respond_async(&shop.sale(0));
    sale.buy("early", "x").refused(409, "not_started");
    daemon.signal("STOP");
    sale.buy("early", "x").refused(503, "unavailable");
    daemon.signal("CONT");
    retry_on_503(|| sale.patch(&json!({"starts_at": null}))).expect(200);
    shop.sale(0).buy("early", "x").expect(201);
}

#[test]
fn another_buyers_ticket_costs_no_owner_their_order_while_the_database_is_stalled() {
    let daemon = Daemon::start(&[]);
    let shop = Shop::open_with(
        Database::Mysql(Mysql::on(&daemon)),
        &Setup::redis().variables(),
        &stock(9),
    );
    let sale = shop.sale(0);
    sale.buy("1", "owner").expect(201);
    daemon.signal("STOP");
    respond_async(&sale).buy("1", "stranger").expect(202);
    sale.buy("1", "owner").refused(503, "unavailable");
    daemon.signal("CONT");
    assert_eq!(retry_on_503(|| sale.buy("1", "owner")).expect(200)["buyer"], "owner");
}

#[test]
fn tickets_that_were_left_behind_win_nothing_in_a_new_sale_of_that_name() {
    let setup = Setup::redis();
    let mut shop = Shop::open(setup, &stock(9));
    shop.database.block_orders();
    shop.enqueue(2);
    shop.nodes.clear();
    shop.database.unblock_orders();
    let blind = shop.database.node("");
    blind.the_sale().post("/pause").expect(200);
    blind.the_sale().send("DELETE", "", "").expect(204);
    blind.sale(&stock(9));

    let node = shop.database.node(&setup.variables());
    node.the_sale().buy("new", "x").expect(201);
    assert_eq!(node.the_sale().order_ids(""), ["new"]);
    assert!(node.log().contains("dropped the tickets of a sale"), "{}", node.log());
}

#[test]
fn a_node_with_no_queue_in_redis_does_not_fail_with_it() {
    let mut redis = Servers::start(Shape::Single);
    let variables = format!("STOCKGATE_QUEUE=sql STOCKGATE_REDIS={}", redis.url());
    let shop = Shop::open_with(Setup::sqlite().database(), &variables, &stock(9));
    redis.shards[0].process.kill();
    let sale = shop.sale(0);
    sale.buy("1", "x").expect(201);
    sale.get("/orders/2").refused(404, "unknown_order");
    sale.post("/pause").expect(200);
    sale.delete(1).expect(204);
}
