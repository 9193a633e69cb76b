//! Metrics, a sale's activity, and the log.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{
    assert_succeeds, crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    process::installed,
    receiver::Receiver,
    redis::{Servers, Shape},
    server::{SHOP_KEY, Server, stock, with},
    shop::{Setup, Shop, for_each_setup},
    tokens::token,
};

for_each_setup!([sqlite, mysql]: answers_and_stock_are_counted, undelivered_webhooks_are_counted, no_label_grows_without_bound);
for_each_setup!([sqlite, mysql, redis, cluster]: a_backlog_shows_its_depth_and_age);

/// The node's metrics by series, without the prefix `stockgate_`.
fn metrics(node: &Server) -> BTreeMap<String, String> {
    let text = node.api.with_key(SHOP_KEY).get("/metrics").text;
    let samples = text.lines().filter_map(|line| line.strip_prefix("stockgate_")?.rsplit_once(' '));
    samples.map(|(series, value)| (series.replace('"', ""), value.into())).collect()
}

/// Waits for these samples. Each is a series, a space and its value.
#[track_caller]
fn wait_for_samples(node: &Server, samples: &[&str]) {
    eventually(|| {
        let found = metrics(node);
        samples
            .iter()
            .map(|sample| sample.split_once(' ').unwrap())
            .all(|(series, value)| found.get(series).is_some_and(|found| found == value))
    });
}

fn value(node: &Server, series: &str) -> f64 {
    metrics(node)[series].parse().unwrap()
}

fn answers_and_stock_are_counted(setup: Setup) {
    let database = setup.database();
    let node = database.node("");
    let items = json!([{"sku": "a", "stock": 3}, {"sku": "b", "stock": 10}]);
    let sale = node.sale(&json!({"items": items, "hold_seconds": 600}));
    for id in ["o1", "o2", "o3", "o3", "o4", "o5"] {
        sale.buy(id, id);
    }
    sale.without_key().buy("o6", "x");
    sale.post("/orders/o1/confirm").expect(200);
    node.api
        .put("/v1/sales/past", &with(stock(1), json!({"ends_at": "2020-01-01T00:00:00Z"})))
        .expect(201);
    node.api
        .put("/v1/sales/next", &with(stock(1), json!({"starts_at": "2097-01-01T00:00:00Z"})))
        .expect(201);

    wait_for_samples(
        &node,
        &[
            "order_answers_total{outcome=won} 3",
            "order_answers_total{outcome=resent} 1",
            "order_answers_total{outcome=sold_out} 2",
            "order_answers_total{outcome=unauthorized} 1",
            "order_duration_seconds_count 7",
            "batch_commands_sum 7",
            "commit_duration_seconds_count 7",
            "units{sale=drop,state=available} 10",
            "units{sale=drop,state=held} 2",
            "units{sale=drop,state=sold} 1",
            "sale_open{sale=drop} 1",
            "sale_open{sale=next} 0",
            "webhooks_undelivered{state=waiting} 0",
            "ledger_up 1",
        ],
    );
    assert!(!metrics(&node).keys().any(|series| series.contains("past") || series == "redis_up"));

    let activity = sale.get("/activity").expect(200);
    assert_eq!(
        ["stock", "available", "held", "sold"].map(|count| activity[count].as_u64().unwrap()),
        [13, 10, 2, 1]
    );
    let seconds = activity["answers"].as_array().unwrap();
    let total = |outcome: &str| {
        seconds.iter().filter_map(|second| second["outcomes"][outcome].as_u64()).sum::<u64>()
    };
    assert_eq!(
        (["won", "resent", "sold_out", "unauthorized"].map(total), &activity["queue"]),
        ([3, 1, 2, 1], &Value::Null)
    );
    assert_eq!(node.api.get("/v1/sales/next/activity").expect(200)["answers"], json!([]));
    eventually(|| sale.get("/activity?seconds=1").expect(200)["answers"] == json!([]));
}

fn no_label_grows_without_bound(setup: Setup) {
    let database = setup.database();
    let node = database.node("");
    for n in 0..110 {
        node.api.put(&format!("/v1/sales/s{n}"), &stock(1)).expect(201);
    }
    let before = metrics(&node);
    crowd(50, |n| {
        node.api.under(&format!("/v1/sales/made-up-{n}")).buy("o", &n.to_string()).expect(404)
    });
    assert!(metrics(&node).keys().eq(before.keys()));
    assert_eq!(before.keys().filter(|series| series.starts_with("sale_open")).count(), 100);
    assert!(
        before.contains_key("sale_open{sale=s109}") && !before.contains_key("sale_open{sale=s9}")
    );
}

fn a_backlog_shows_its_depth_and_age(setup: Setup) {
    let shop = Shop::open(setup, &stock(10));
    shop.database.block_orders();
    shop.enqueue(3);
    let node = &shop.nodes[0];
    wait_for_samples(node, &["queue_tickets{sale=drop} 3"]);
    let age = value(node, "queue_oldest_seconds{sale=drop}");
    let queue = shop.sale(1).get("/activity").expect(200)["queue"].take();
    assert!(
        queue["tickets"] == 3
            && 0. < age
            && age < queue["oldest_seconds"].as_f64().unwrap()
            && age < 600.,
        "{age} {queue}"
    );
    eventually(|| shop.nodes.iter().any(|node| value(node, "commit_failures_total") > 0.));

    shop.database.unblock_orders();
    wait_for_samples(node, &["queue_tickets{sale=drop} 0", "queue_oldest_seconds{sale=drop} 0"]);
}

fn undelivered_webhooks_are_counted(setup: Setup) {
    let (database, receiver) = (setup.database(), Receiver::closed());
    let node = database.node(&receiver.variable());
    let sale = node.sale(&stock(9));
    for id in ["good", "bad", "fine"] {
        sale.buy(id, id).expect(201);
    }
    eventually(|| value(&node, "webhook_posts_total{result=failed}") > 0.);
    let states =
        ["waiting", "retrying"].map(|state| format!("webhooks_undelivered{{state={state}}}"));
    eventually(|| {
        let found = metrics(&node);
        states.iter().map(|series| found[series].parse::<u32>().unwrap()).sum::<u32>() == 3
    });
    receiver.answer(|post| if post.order() == "bad" { 500 } else { 204 });
    receiver.open();
    wait_for_samples(
        &node,
        &[
            &format!("{} 0", states[0]),
            &format!("{} 1", states[1]),
            "webhook_posts_total{result=delivered} 2",
        ],
    );
}

#[test]
fn redis_and_its_gate_are_watched_and_promtool_accepts_it_all() {
    let mut redis = Servers::start(Shape::Single);
    let node =
        Server::start_after(&format!("export STOCKGATE_REDIS={} STOCKGATE_GATE=lua", redis.url()));
    let sale = node.sale(&stock(5));
    wait_for_samples(&node, &["redis_up 1", "gate_drift_units_total{direction=low} 0"]);
    for (units, sample) in [
        (8, "gate_drift_units_total{direction=low} 3"),
        (6, "gate_drift_units_total{direction=high} 2"),
    ] {
        sale.put("", &stock(units)).expect(200);
        wait_for_samples(&node, &[sample]);
    }
    assert!(
        value(&node, "redis_call_duration_seconds_count") > 0. && value(&node, "connections") >= 1.
    );

    fs::write(node.path("metrics"), node.api.get("/metrics").text).unwrap();
    let mut check = Command::new(installed("promtool"));
    assert_eq!(
        assert_succeeds(
            check.args(["check", "metrics"]).stdin(File::open(node.path("metrics")).unwrap())
        ),
        ""
    );

    let known = metrics(&node);
    let rules = fs::read_to_string("deploy/prometheus/alerts.yml").unwrap();
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    for name in words.filter_map(|word| word.strip_prefix("stockgate_")) {
        assert!(
            known.keys().any(|series| series.split('{').next() == Some(name)),
            "the alerts use {name}"
        );
    }

    redis.shards[0].process.kill();
    wait_for_samples(&node, &["redis_up 0", "redis_outages_total 1"]);
}

#[test]
fn a_lost_race_is_counted() {
    let database = Mysql::default();
    let (behind_proxy, proxy) = database.proxied();
    let (slow, fast) =
        (behind_proxy.node_with("STOCKGATE_GUARD=optimistic"), database.node_with(""));
    fast.sale(&stock(9));
    let trap = proxy.trap("UPDATE stockgate_sales");
    std::thread::scope(|scope| {
        scope.spawn(|| slow.the_sale().buy("o1", "x").expect(201));
        let caught = trap.wait();
        fast.the_sale().buy("o2", "y").expect(201);
        caught.pass();
    });
    wait_for_samples(&slow, &["guard_conflicts_total 1"]);
}

#[test]
fn a_scrape_is_answered_while_the_ledger_is_frozen() {
    let daemon = Daemon::start(&[]);
    let node = Mysql::on(&daemon).node_with("");
    node.sale(&stock(1)).buy("o", "x").expect(201);
    daemon.signal("STOP");
    let found = metrics(&node);
    daemon.signal("CONT");
    assert_eq!((&*found["ledger_up"], &*found["order_answers_total{outcome=won}"]), ("0", "1"));
    assert!(!found.keys().any(|series| series.starts_with("units")));
    wait_for_samples(&node, &["ledger_up 1", "units{sale=drop,state=sold} 1"]);
}

#[test]
fn metrics_need_a_key() {
    let node = Server::start();
    node.api.without_key().get("/metrics").refused(401, "unauthorized");
    node.api.with_key(&token("x")).get("/metrics").refused(403, "forbidden");
}

#[test]
fn the_log_has_the_operators_changes_and_orders_only_on_request() {
    let lines = |level| {
        let node = Server::start_after(&format!(
            "export STOCKGATE_LOG_FORMAT=json STOCKGATE_LOG_LEVEL={level}"
        ));
        let sale = node.sale(&stock(1));
        sale.buy("o", "x\" y").expect(201);
        sale.post("/pause").expect(200);
        let without_time = |line| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            line.as_object_mut().unwrap().remove("timestamp").unwrap();
            line
        };
        node.log().lines().map(without_time).collect::<Vec<_>>()
    };
    let [put, paused] = ["put a sale", "paused a sale"]
        .map(|message| json!({"level": "INFO", "message": message, "sale": "drop"}));
    let order = json!({"level": "DEBUG", "message": "answered an order", "sale": "drop", "id": "o", "buyer": "x\" y", "outcome": "won"});
    assert_eq!(lines(""), [put.clone(), paused.clone()]);
    assert_eq!(lines("debug"), [put, order, paused]);
}
