//! Real nodes on a Redis that is killed, frozen, full, flushed or out of date.

use std::{thread, time::Duration};

use serde_json::json;

use crate::support::{
    crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    redis::{Servers, Shape, Shard, slow_proxy},
    rush::rush_through,
    server::{Server, stock, with},
};

pub const DOWN: &str = "selling without Redis";
pub const UP: &str = "Redis works again";

fn nodes_on(redis: &Servers) -> [Server; 2] {
    nodes_on_url(&redis.url())
}

/// Two nodes that use all that Redis offers, one for each gate.
pub fn nodes_on_url(url: &str) -> [Server; 2] {
    let database = Mysql::default();
    ["lua STOCKGATE_SEGMENTS=8", "watch"].map(|gate| {
        database.node_with(&format!(
            "STOCKGATE_REDIS={url} STOCKGATE_GUARD=redis-lock STOCKGATE_GATE={gate}"
        ))
    })
}

fn assert_gate_is_in_use(node: &Server, redis: &Servers) {
    let name = format!("after{}", node.api.address.port());
    let (sale, mut orders) = (node.api.under(&format!("/v1/sales/{name}")), 0..);
    sale.put("", &stock(9999)).expect(201);
    eventually(|| {
        sale.buy(&orders.next().unwrap().to_string(), "x").expect(201);
        redis.totals(&format!("*:{name}:*:counts")).contains_key("taken:a")
    });
}

/// Runs on one server and on a Cluster. The rush ends before `cure` is called.
fn rush_through_an_outage(fault: fn(&mut Servers), cure: fn(&mut Servers), cause: &str) {
    for shape in Shape::BOTH {
        let mut redis = Servers::start(shape);
        let nodes = nodes_on(&redis);
        rush_through(&nodes.each_ref().map(Server::the_sale), || fault(&mut redis));
        for node in &nodes {
            eventually(|| node.log().contains(DOWN));
            node.api.get("/readyz").expect(200);
        }
        cure(&mut redis);
        for node in &nodes {
            assert_gate_is_in_use(node, &redis);
            eventually(|| node.log().contains(UP));
            let log = node.log();
            let lines: Vec<_> = log
                .lines()
                .filter(|line| !line.contains("migrat") && !line.contains("put a sale"))
                .collect();
            let cause = cause.replace("PORT", &redis.shards[0].port.to_string());
            assert!(matches!(lines[..], [down, _] if down.contains(&cause)), "{log}");
        }
    }
}

#[test]
fn a_shard_killed_in_mid_rush_costs_no_sale_and_is_logged_once() {
    rush_through_an_outage(
        |redis| redis.shards[0].process.kill(),
        |redis| redis.shards[0].restart(),
        // A server that is still dying takes a connection, and then breaks it.
        "127.0.0.1:PORT: ",
    );
}

#[test]
fn a_frozen_redis_costs_no_sale_and_is_logged_once() {
    rush_through_an_outage(
        |redis| redis.shards[0].process.signal("STOP"),
        |redis| redis.shards[0].process.signal("CONT"),
        "127.0.0.1:PORT: it did not answer in time",
    );
}

#[test]
fn a_redis_that_is_slow_short_of_an_outage_fails_no_order() {
    let redis = slow_proxy(Duration::from_millis(170));
    let node = Server::start_after(&format!(
        "export STOCKGATE_REDIS={redis} STOCKGATE_GATE=lua STOCKGATE_SEGMENTS=64"
    ));
    // To try every segment would take longer than a request may.
    let order = json!({"buyer": "x", "items": [{"sku": "a", "quantity": 64}]});
    node.sale(&stock(64)).order(&order).expect(201);
}

#[test]
fn a_full_redis_costs_no_sale_and_is_logged_once() {
    rush_through_an_outage(
        |redis| redis.run_everywhere("CONFIG SET maxmemory 1"),
        |redis| redis.run_everywhere("CONFIG SET maxmemory 0"),
        "OOM",
    );
}

#[test]
fn a_redis_that_is_flushed_or_goes_back_in_time_costs_no_sale() {
    let go_back = |redis: &mut Servers| {
        redis.run_everywhere("SAVE");
        thread::scope(|scope| {
            for shard in &mut redis.shards {
                scope.spawn(|| shard.restart());
            }
        });
    };
    for shape in Shape::BOTH {
        let mut redis = Servers::start(shape);
        let nodes = nodes_on(&redis);
        let sales =
            |name: &str| nodes.each_ref().map(|node| node.api.under(&format!("/v1/sales/{name}")));
        rush_through(&sales("flushed"), || redis.run_everywhere("FLUSHALL"));
        rush_through(&sales("restored"), || go_back(&mut redis));
        // The snapshot has units that are sold by now.
        redis.shards.iter_mut().for_each(Shard::restart);
        for (node, sale) in nodes.iter().zip(sales("restored")) {
            assert_gate_is_in_use(node, &redis);
            sale.buy("late", "late").refused(409, "sold_out");
        }
    }
}

#[test]
fn nodes_follow_a_failover_though_the_host_in_their_url_stays_dead() {
    let mut redis = Servers::start(Shape::Cluster);
    redis.add_replica();
    let nodes = nodes_on(&redis);
    rush_through(&nodes.each_ref().map(Server::the_sale), || redis.shards[0].process.kill());
    for node in &nodes {
        eventually(|| node.log().contains(UP));
        assert_gate_is_in_use(node, &redis);
    }
}

#[test]
fn a_node_starts_without_its_redis_and_keeps_its_own_cooldowns_through_an_outage() {
    for shape in Shape::BOTH {
        let mut redis = Servers::start(shape);
        redis.shards[0].process.kill();
        let node = Server::start_after(&format!(
            "export STOCKGATE_REDIS={} STOCKGATE_GATE=lua",
            redis.url()
        ));
        let sale = node.sale(&with(stock(9), json!({"cooldown_seconds": 600})));
        sale.buy("1", "x").expect(201);
        sale.buy("2", "x").refused(429, "rate_limited");
        eventually(|| node.log().contains("Connection refused"));

        redis.shards[0].restart();
        assert_gate_is_in_use(&node, &redis);
        sale.buy("2", "x").refused(429, "rate_limited");
        sale.buy("3", "y").expect(201);
        redis.shards.iter_mut().for_each(|shard| shard.process.kill());
        sale.buy("4", "y").refused(429, "rate_limited");
    }
}

#[test]
fn a_redis_that_comes_back_with_another_password_is_logged_as_that() {
    let redis = Servers::start(Shape::Single);
    let node = Server::start_after(&format!("export STOCKGATE_REDIS={}", redis.url()));
    redis.run_everywhere("CONFIG SET requirepass hunter2");
    redis.shards[0].process.signal("STOP");
    eventually(|| node.log().contains("did not answer in time"));
    redis.shards[0].process.signal("CONT");
    eventually(|| node.log().contains("give it as redis://:PASSWORD@"));
}

#[test]
fn a_stop_does_not_wait_for_the_gates_repairs_on_a_stalled_database() {
    let daemon = Daemon::start(&[]);
    let redis = Shape::Single.shared().url();
    let mut node =
        Mysql::on(&daemon).node_with(&format!("STOCKGATE_REDIS={redis} STOCKGATE_GATE=lua"));
    let each = |line: fn(usize) -> serde_json::Value| (0..100).map(line).collect::<Vec<_>>();
    let sale = node.sale(&json!({"items": each(|n| json!({"sku": n, "stock": 999}))}));
    let cart = |n: usize| json!({"buyer": n, "items": each(|n| json!({"sku": n}))});

    daemon.signal("STOP");
    // Repairing the gate for these orders would take 10 s for every ten of them.
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| crowd(32, |n| sale.order(&cart(n)).refused(503, "unavailable")));
        }
    });
    node.signal("TERM");
    assert!(node.exit_status().success());
    daemon.signal("CONT");
}
