use std::time::Instant;

use jiff::Timestamp;
use jsonwebtoken::Algorithm;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{
    crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    server::{Api, Reply, SHOP_KEY, Server, TOKEN_SECRET, raw_get, stock, with},
    shop::{Setup, Shop, for_each_setup, outcome, respond_async, retry_on_503},
    tokens::{claims, guarded, sign, sign_with, token},
};

fn order() -> Value {
    json!({"items": [{"sku": "a"}]})
}

fn place(buyer: &Api, more: Value) -> Reply {
    buyer.order(&with(order(), more))
}

#[test]
fn a_token_acts_for_one_buyer_and_never_sees_metadata() {
    let server = Server::start();
    let sale = server.sale(&with(guarded(9), json!({"limit_per_buyer": 2})));
    let (me, given, theirs) =
        (sale.with_key(&token("me")), Uuid::new_v4(), Uuid::new_v4().to_string());
    sale.buy(&theirs, "you").expect(201);
    assert_eq!(me.get("/orders").expect(200), json!({"orders": [], "next": null}));
    let noted = json!({"id": given.to_string(), "buyer": "me", "metadata": {"margin": 7}});
    place(&sale, noted).expect(201);

    let own = place(&me, json!({})).expect(201);
    let answers = [
        place(&me, json!({"id": given.to_string(), "buyer": "me"})).expect(200),
        me.get(&format!("/orders/{given}")).expect(200),
        me.get("/orders?buyer=me&status=held").expect(200)["orders"][0].take(),
        me.post(&format!("/orders/{given}/cancel?force=false")).expect(200),
        own.clone(),
    ];
    for answer in answers {
        assert_eq!((&answer["buyer"], answer.get("metadata")), (&json!("me"), None));
    }
    assert_eq!(me.order_ids("limit=1"), [&*given.to_string(), own["id"].as_str().unwrap()]);
    assert_eq!(me.levels(), [7, 2, 0]);

    me.get(&format!("/orders/{theirs}")).refused(404, "unknown_order");
    me.post(&format!("/orders/{theirs}/cancel")).refused(404, "unknown_order");
    place(&me, json!({"id": theirs})).refused(422, "id_reused");
    for id in ["cart-7", &Uuid::new_v4().simple().to_string()] {
        place(&me, json!({"id": id})).invalid("id: must be a UUID");
        me.with_header("idempotency-key", id).order(&order()).invalid("id: must be a UUID");
    }
    let paid = format!("/orders/{}", own["id"].as_str().unwrap());
    sale.post(&format!("{paid}/confirm")).expect(200);
    me.post(&format!("{paid}/cancel")).refused(409, "order_confirmed");
    for beyond in [
        me.post(&format!("{paid}/cancel?force=true")),
        place(&me, json!({"buyer": "you"})),
        place(&me, json!({"metadata": {"price": 0}})),
        me.get("/orders?buyer=you"),
        me.under("/v1/sales/other").get(""),
        me.under("/v1/sales/DROP").order(&order()),
    ] {
        beyond.refused(403, "forbidden");
    }
    assert_eq!(sale.levels(), [7, 1, 1]);
}

#[test]
fn a_bad_token_is_401_and_names_its_fault() {
    let server = Server::start();
    let (sale, now) = (server.sale(&guarded(9)), Timestamp::now().as_second());
    let changed = |more| sign(&with(claims("me"), more));
    let good = token("me");
    let payload = good.split('.').nth(1).unwrap();
    for (bad, fault) in [
        (changed(json!({"exp": now - 30})), "has expired"),
        (changed(json!({"nbf": now + 600})), "ImmatureSignature"),
        (changed(json!({"exp": null})), "an exp that is a number"),
        (changed(json!({"exp": (now + 600).to_string()})), "an exp that is a number"),
        (changed(json!({"sub": ""})), "1 to 128 characters"),
        (changed(json!({"aud": "another app"})), "must have no aud"),
        (sign(&json!({"sub": "me", "exp": now + 600})), "missing field `sale`"),
        (sign_with(Algorithm::HS256, "guess", &claims("me")), "is not signed with"),
        (sign_with(Algorithm::HS512, TOKEN_SECRET, &claims("me")), "HS256"),
        // {"alg":"none"}
        (format!("eyJhbGciOiJub25lIn0.{payload}."), "HS256"),
    ] {
        let problem = sale.with_key(&bad).order(&order()).refused(401, "unauthorized");
        assert!(problem["detail"].as_str().unwrap().contains(fault), "{problem}");
    }
    let numbered = sale.with_key(&changed(json!({"sub": 42, "title": "Any"})));
    assert_eq!(numbered.order(&order()).expect(201)["buyer"], "42");

    let keys_only = Server::start_after("unset STOCKGATE_TOKEN_SECRET");
    let problem = keys_only.the_sale().with_key(&good).get("").refused(401, "unauthorized");
    assert!(problem["detail"].as_str().unwrap().contains("STOCKGATE_TOKEN_SECRET"));
}

#[test]
fn a_token_reads_the_sale_afresh_with_the_ledgers_clock() {
    let server = Server::start();
    let me = server.the_sale().with_key(&token("me"));
    for path in ["", "/orders", "/orders/1"] {
        me.get(path).refused(404, "unknown_sale");
    }
    let sale = server.sale(&guarded(9));
    for n in 0..3 {
        let order = sale.buy(&n.to_string(), &n.to_string()).expect(201);
        let read = me.get("");
        assert_eq!(read.expect(200), sale.get("").expect(200));
        assert!(read.header("stockgate-time") > order["created_at"].as_str().unwrap());
    }
}

#[test]
fn a_crowd_of_pages_shares_its_reads() {
    const CROWD: usize = 600;
    let daemon = Daemon::start(&["--general-log", "--log-output=TABLE"]);
    let database = Mysql::on(&daemon);
    let node = database.node_with("");
    node.sale(&guarded(9)).buy("held", "0").expect(201);
    let started = Instant::now();
    let ask = |n: usize| {
        let (path, buyer) = [("", n), ("/orders", n), ("/orders/held", 0)][n % 3];
        node.send_raw(&raw_get(path).replace(SHOP_KEY, &token(&buyer.to_string())))
    };
    database.root().run("TRUNCATE mysql.general_log");
    for answer in (0..CROWD).map(ask).collect::<Vec<_>>() {
        assert!(std::io::read_to_string(answer).unwrap().starts_with("HTTP/1.1 200"));
    }
    let most = 1 + started.elapsed().as_millis() / 100;
    let count = |words| {
        database.root().count(&format!(
            "mysql.general_log WHERE argument LIKE '%{words}%' AND argument NOT LIKE '%general_log%'"
        ))
    };
    // A shared read makes one query for the items, and another for the orders and buyers.
    let (all, of_items) = (count("id IN (''drop'')"), count("ORDER BY position"));
    for reads in [of_items, all - of_items] {
        assert!((1..=most).contains(&(reads as u128)), "{reads} in {most} intervals");
    }
}

#[test]
fn one_token_cannot_use_up_the_nodes_rate() {
    let server = Server::start_after("export STOCKGATE_MAX_RATE=40");
    let sale = server.sale(&guarded(9));
    let me = sale.with_key(&token("me"));
    me.order(&order()).expect(201);
    crowd(400, |_| me.order(&order()).refused(409, "limit_exceeded"));
    sale.with_key(&token("you")).order(&order()).expect(201);
}

for_each_setup!([sqlite, mysql, redis]: a_queue_lets_no_token_past_its_limits);

fn a_queue_lets_no_token_past_its_limits(setup: Setup) {
    let shop = Shop::open(setup, &stock(99));
    let (sale, me) = (shop.sale(0), respond_async(&shop.sale(1).with_key(&token("me"))));
    sale.buy("warm", "other").expect(201);
    me.order(&order()).refused(403, "forbidden");
    sale.put("", &guarded(99)).expect(200);

    shop.database.block_orders();
    let (started, flood) = (Instant::now(), crowd(100, |_| me.order(&order())));
    let (queued, paced): (Vec<_>, Vec<_>) = flood.iter().partition(|reply| reply.status == 202);
    assert!(queued.len() as u64 <= 10 * (2 + started.elapsed().as_secs()));
    assert!(paced.iter().all(|reply| reply.refused(429, "rate_limited")["limit"] == "token"));
    eventually(|| me.order(&order()).status == 202);
    let ticket = queued[0].expect(202);
    let path = format!("/orders/{}", ticket["id"].as_str().unwrap());
    assert_eq!(
        (&me.get(&path).expect(200)["status"], ticket.get("metadata")),
        (&json!("queued"), None)
    );
    sale.with_key(&token("you")).get(&path).refused(404, "unknown_order");
    retry_on_503(|| me.post(&format!("{path}/cancel"))).refused(409, "order_queued");
    respond_async(&sale).buy("last", "last").expect(202);
    shop.database.unblock_orders();

    outcome(&sale, "last");
    assert_eq!((me.order_ids("").len(), me.order_ids("status=held").len()), (10, 1));
    sale.post(&format!("/orders/{}/cancel", me.order_ids("")[0])).expect(200);
    me.order(&order()).refused(409, "limit_exceeded");
}
