//! The cooldown and `--max-rate`, as a shop sees them.

use serde_json::{Value, json};

use crate::support::{
    crowd, eventually,
    mysql::Mysql,
    redis::Shape,
    server::{Api, Server, with},
    sqlite::write_lock,
};

fn terms(units: u64, cooldown_seconds: u64) -> Value {
    let items = ["a", "b", "c"].map(|sku| json!({"sku": sku, "stock": units}));
    json!({"items": items, "cooldown_seconds": cooldown_seconds})
}

fn cart(id: &str, buyer: &str, skus: &[&str]) -> Value {
    let items: Vec<_> = skus.iter().map(|sku| json!({"sku": sku})).collect();
    json!({"id": id, "buyer": buyer, "items": items})
}

/// Runs `check` on one node with no Redis, on two that share a Redis server, and on two that share
/// a Cluster.
fn on_every_setup(terms: &Value, check: impl Fn(&Api, &Api)) {
    let alone = Server::start();
    check(&alone.sale(terms), &alone.the_sale());
    for (shape, gate) in [(Shape::Single, "none"), (Shape::Cluster, "lua")] {
        let (database, redis) = (Mysql::default(), shape.shared().url());
        let nodes = [(); 2].map(|()| {
            database.node_with(&format!("STOCKGATE_REDIS={redis} STOCKGATE_GATE={gate}"))
        });
        check(&nodes[0].sale(terms), &nodes[1].the_sale());
    }
}

#[test]
fn a_cooldown_covers_one_buyer_and_one_item_on_every_node() {
    on_every_setup(&terms(9, 600), |here, there| {
        here.buy("1", "x").expect(201);
        let again = there.buy("2", "x");
        assert_eq!(again.refused(429, "rate_limited")["limit"], "cooldown");
        assert!((500..=600).contains(&again.header("retry-after").parse::<u32>().unwrap()));
        there.buy("1", "x").expect(200);
        there.buy("1", "y").refused(422, "id_reused");
        there.buy("3", "y").expect(201);
        // A cart that gets 429 starts no cooldown for its other item.
        here.order(&cart("4", "x", &["a", "b"])).refused(429, "rate_limited");
        there.order(&cart("5", "x", &["b", "c"])).expect(201);
        here.order(&cart("6", "x", &["c"])).refused(429, "rate_limited");
        assert_eq!(here.levels(), [7, 0, 2]);
    });
}

#[test]
fn of_one_buyers_clicks_at_once_only_one_is_an_attempt() {
    on_every_setup(&terms(99, 600), |here, there| {
        let mut statuses = crowd(32, |n| [here, there][n % 2].buy(&n.to_string(), "x").status);
        statuses.sort_unstable();
        assert_eq!(statuses, [&[201][..], &[429; 31]].concat());
        let copies = crowd(32, |n| [here, there][n % 2].buy("once", "y").status);
        assert!(copies.iter().all(|status| [200, 201].contains(status)), "{copies:?}");
        there.buy("twice", "y").refused(429, "rate_limited");
    });
}

#[test]
fn a_refusal_starts_a_cooldown_that_covers_its_own_id() {
    on_every_setup(&with(terms(1, 600), json!({"limit_per_buyer": 1})), |here, there| {
        here.buy("1", "x").expect(201);
        there.buy("2", "y").refused(409, "sold_out");
        here.buy("2", "y").refused(429, "rate_limited");
        here.order(&cart("3", "x", &["b"])).refused(409, "limit_exceeded");
        there.order(&cart("3", "x", &["b"])).refused(429, "rate_limited");
    });
}

#[test]
fn what_is_no_attempt_starts_no_cooldown() {
    let later = with(terms(9, 600), json!({"starts_at": "2999-01-01T00:00:00Z"}));
    on_every_setup(&later, |here, there| {
        there.buy("1", "x").refused(409, "not_started");
        here.patch(&json!({"starts_at": null})).expect(200);
        there.order(&cart("2", "x", &["a", "nope"])).refused(422, "unknown_sku");
        // The other node learns of the pause only as it commits.
        here.post("/pause").expect(200);
        there.buy("3", "x").refused(409, "paused");
        here.post("/resume").expect(200);
        here.buy("4", "x").expect(201);
    });
}

#[test]
fn a_503_starts_no_cooldown() {
    let server = Server::start();
    let (sale, lock) = (server.sale(&terms(9, 600)), write_lock(&server.path("stockgate.db")));
    sale.buy("1", "x").refused(503, "unavailable");
    drop(lock);
    sale.buy("2", "x").expect(201);
}

#[test]
fn a_cooldown_ends_and_an_older_winner_is_still_a_resend() {
    on_every_setup(&terms(9, 1), |here, there| {
        here.buy("1", "x").expect(201);
        eventually(|| there.buy("2", "x").status == 201);
        here.put("", &terms(9, 600)).expect(200);
        here.buy("1", "x").expect(200);
        here.buy("3", "x").expect(201);
        there.buy("1", "x").expect(200);
        there.post("/orders/2/cancel?force=true").expect(200);
        here.buy("2", "x").refused(409, "order_cancelled");
        there.buy("4", "x").refused(429, "rate_limited");
    });
}

#[test]
fn a_restock_keeps_the_running_cooldowns_and_a_new_length_or_sale_ends_them() {
    on_every_setup(&terms(9, 600), |here, there| {
        there.buy("1", "x").expect(201);
        here.put("", &terms(99, 600)).expect(200);
        there.buy("2", "x").refused(429, "rate_limited");
        here.put("", &terms(99, 500)).expect(200);
        there.buy("2", "x").expect(201);
        here.post("/pause").expect(200);
        here.delete(2).expect(204);
        here.put("", &terms(99, 500)).expect(201);
        there.buy("3", "x").expect(201);
        here.patch(&json!({"cooldown_seconds": null})).expect(200);
        there.buy("4", "x").expect(201);
        // The other node learns of these terms only as it commits.
        here.put("", &terms(99, 500)).expect(200);
        there.buy("5", "x").expect(201);
        here.buy("6", "x").refused(429, "rate_limited");
    });
}

#[test]
fn resends_and_clicks_in_a_cooldown_use_up_none_of_the_max_rate() {
    let server = Server::start_after("export STOCKGATE_MAX_RATE=3");
    let sale = server.sale(&terms(9, 600));
    sale.buy("1", "x").expect(201);
    for _ in 0..20 {
        sale.buy("1", "x").expect(200);
        sale.buy("2", "x").refused(429, "rate_limited");
    }
    sale.buy("3", "y").expect(201);
}

#[test]
fn orders_past_the_max_rate_wait_and_nothing_else_does() {
    let server = Server::start_after("export STOCKGATE_MAX_RATE=1");
    let sale = server.sale(&with(terms(999, 600), json!({"hold_seconds": 600})));
    sale.buy("first", "x").expect(201);
    let replies = crowd(100, |n| (n.to_string(), sale.buy(&n.to_string(), &n.to_string())));
    let (late, refusal) = replies.iter().find(|(_, reply)| reply.status != 201).unwrap();
    assert_eq!(refusal.refused(429, "rate_limited")["limit"], "max_rate");
    assert_eq!(refusal.header("retry-after"), "1");
    sale.post("/orders/first/confirm").expect(200);
    sale.get(&format!("/orders/{late}")).refused(404, "unknown_order");
    eventually(|| sale.buy("another id", late).status == 201);
}
