//! What a shop sees of a queue.

use std::thread;

use serde_json::{Value, json};

use crate::support::{
    crowd, eventually,
    rush::rush_through_queue,
    server::{raw_get, stock, with},
    shop::{
        Setup, Shop, assert_served_in_order, for_each_setup, outcome, respond_async, retry_on_503,
    },
};

for_each_setup!([sqlite, mysql, redis, cluster, sqlite_and_redis]:
    first_come_is_first_served_through_failed_batches,
    a_rush_that_waits_hears_every_outcome,
);
for_each_setup!([sqlite, mysql, redis]:
    a_ticket_reads_as_its_order_will,
    a_rejected_order_is_kept_with_its_whole_refusal,
    an_id_has_one_ticket_and_is_never_refused_while_it_waits,
    a_resend_that_waits_does_not_wait_for_the_backlog,
    a_likely_loser_is_answered_at_once_and_not_stored,
    a_ticket_that_came_in_time_wins_after_the_end,
    a_pause_keeps_the_line_and_gives_no_ticket_on_any_node,
    a_sale_that_ends_in_a_pause_rejects_its_line_and_can_then_be_closed,
    a_full_queue_answers_503_and_loses_nothing,
    a_ticket_is_an_attempt_and_its_resend_is_not,
    a_rejected_ticket_is_an_attempt_and_its_resend_is_not,
);
for_each_setup!([sqlite, redis]: a_stop_answers_those_who_wait_and_keeps_their_tickets);

fn first_come_is_first_served_through_failed_batches(setup: Setup) {
    let shop = Shop::open(setup, &stock(20));
    shop.database.block_orders();
    let ids = shop.enqueue(50);
    assert_eq!(shop.sale(0).get("/orders/o49").expect(200)["position"], 50);
    assert_eq!(shop.sale(0).get("/events").expect(200), json!({"events": []}));
    assert_eq!(shop.sale(0).levels(), [20, 0, 0]);

    let statuses = thread::scope(|scope| {
        let waiting =
            scope.spawn(|| crowd(50, |n| outcome(&shop.sale(n), &ids[n])["status"].take()));
        shop.database.unblock_orders();
        waiting.join().unwrap()
    });
    assert_eq!(statuses, [vec!["confirmed"; 20], vec!["rejected"; 30]].concat());
    assert_served_in_order(&shop.sale(1), &ids, 20);
    assert_eq!(shop.database.count("stockgate_tickets"), 0);
}

fn a_rush_that_waits_hears_every_outcome(setup: Setup) {
    let shop = Shop::open(setup, &stock(100));
    let sales = [shop.sale(0), shop.sale(1)];
    // Each id goes to both nodes at once.
    let statuses = crowd(600, |n| sales[n % 2].buy(&(n / 2).to_string(), "x").status);
    let count = |pair: [u16; 2]| statuses.chunks(2).filter(|&found| found == pair).count();
    assert_eq!((count([200, 201]) + count([201, 200]), count([409, 409])), (100, 200));

    rush_through_queue(&sales.map(|sale| sale.under("/v1/sales/next")), || {});
}

fn a_ticket_reads_as_its_order_will(setup: Setup) {
    let shop = Shop::open(setup, &with(stock(9), json!({"hold_seconds": 600})));
    shop.database.block_orders();
    let order = r#"{"id": "a/b ?'鞋\\", "buyer": "\"x", "items": [{"sku": "a", "quantity": 2}],
        "metadata": {"z": 1.10, "a": "\u0000'"}}"#;
    let sale = shop.sale(0).with_header("prefer", "wait=5, Respond-Async; x");
    let reply = sale.send("POST", "/orders", order);
    let location = reply.header("location");
    assert_eq!(location, "/v1/sales/drop/orders/a%2Fb%20%3F%27%E9%9E%8B%5C");
    let (mut queued, elsewhere) = (reply.expect(202), shop.sale(1).under(location));
    assert_eq!((&queued["status"], &queued["expires_at"]), (&json!("queued"), &Value::Null));
    assert_eq!(elsewhere.get("?wait=1").text, reply.text);
    elsewhere.get("?wait=31").invalid("wait: must be a whole number from 0 to 30");
    for change in ["/confirm", "/cancel"] {
        retry_on_503(|| elsewhere.post(change)).refused(409, "order_queued");
    }
    shop.sale(1).get("/orders/nobody?wait=30").refused(404, "unknown_order");

    shop.database.unblock_orders();
    let held = outcome(&shop.sale(1), location.rsplit('/').next().unwrap());
    assert!(elsewhere.get("").text.contains(r#"{"z":1.10,"a":"\u0000'"}"#));
    assert_eq!(queued.as_object_mut().unwrap().shift_remove("position"), Some(json!(1)));
    let decided = json!({"status": "held", "updated_at": held["updated_at"], "expires_at": held["expires_at"]});
    assert_eq!(held, with(queued, decided));
    assert_eq!(elsewhere.post("/confirm").expect(200)["status"], "confirmed");
}

fn a_rejected_order_is_kept_with_its_whole_refusal(setup: Setup) {
    let sku = format!("{} '", "👟".repeat(126));
    let terms = |stock| json!({"items": [{"sku": sku, "stock": stock}], "hold_seconds": 600});
    let order = |id| json!({"id": id, "buyer": id, "items": [{"sku": sku}]});
    let shop = Shop::open(setup, &terms(1));
    shop.database.block_orders();
    for id in ["winner", "loser"] {
        respond_async(&shop.sale(0)).order(&order(id)).expect(202);
    }
    shop.database.unblock_orders();
    let (sale, rejected) = (shop.sale(1), outcome(&shop.sale(1), "loser"));
    assert_eq!([&rejected["status"], &rejected["reason"]], ["rejected", "sold_out"]);
    let event = &sale.get("/events?after=1").expect(200)["events"][0];
    assert_eq!((&event["type"], &event["data"]), (&json!("order.rejected"), &rejected));

    sale.post("/orders/winner/cancel").expect(200);
    sale.put("", &terms(5)).expect(200);
    let refusal = sale.order(&order("loser")).refused(409, "sold_out");
    assert_eq!((&refusal["sku"], &refusal["held"]), (&json!(sku), &json!(1)));
    assert!(refusal["rejected"] == true && refusal["detail"].to_string().contains("a new id"));
    for change in ["confirm", "cancel?force=true"] {
        sale.post(&format!("/orders/loser/{change}")).refused(409, "order_rejected");
    }
    sale.order(&with(order("loser"), json!({"id": "again"}))).expect(201);
}

fn an_id_has_one_ticket_and_is_never_refused_while_it_waits(setup: Setup) {
    let shop = Shop::open(setup, &stock(9));
    shop.database.block_orders();
    let (ids, sale) = (shop.enqueue(2), respond_async(&shop.sale(1)));
    sale.buy("o0", "another").refused(422, "id_reused");
    retry_on_503(|| sale.post("/pause")).expect(200);
    sale.buy("new", "x").refused(409, "paused");
    assert_eq!(sale.buy("o1", "o1").expect(202)["position"], 2);
    retry_on_503(|| sale.send("DELETE", "", "")).refused(409, "sale_has_tickets");

    retry_on_503(|| sale.post("/resume")).expect(200);
    shop.database.unblock_orders();
    assert_served_in_order(&sale, &ids, 2);
    shop.sale(0).buy("o1", "o1").expect(200);
    sale.post("/pause").expect(200);
    eventually(|| sale.delete(2).status == 204);
}

fn a_resend_that_waits_does_not_wait_for_the_backlog(setup: Setup) {
    let variables = format!("{} STOCKGATE_MAX_BACKLOG=3", setup.variables());
    let shop = Shop::open_with(setup.database(), &variables, &stock(9));
    let sale = shop.sale(0);
    for id in ["1", "2", "3"] {
        sale.buy(id, "x").expect(201);
    }
    shop.database.block_orders();
    shop.enqueue(1);
    sale.buy("1", "x").expect(200);
    sale.buy("2", "stranger").refused(422, "id_reused");
    // Another buyer's ticket now has this id, and the queue is full.
    sale.buy("2", "x").expect(200);
    retry_on_503(|| sale.buy("3", "x")).expect(200);
}

fn a_likely_loser_is_answered_at_once_and_not_stored(setup: Setup) {
    let shop = Shop::open(setup, &stock(1));
    let sale = shop.sale(0);
    sale.order(&json!({"buyer": "x", "items": [{"sku": "b"}]})).refused(422, "unknown_sku");
    sale.under("/v1/sales/none").buy("1", "x").refused(404, "unknown_sale");
    sale.buy("1", "x").expect(201);
    sale.buy("2", "y").refused(409, "sold_out");
    assert_eq!(respond_async(&sale).buy("3", "y").refused(409, "sold_out").get("rejected"), None);
    sale.post("/orders/1/cancel?force=true").expect(200);
    shop.sale(1).buy("2", "y").expect(201);
    assert_eq!(sale.order_ids("limit=9&status=confirmed"), ["2"]);
    sale.get("/orders/3").refused(404, "unknown_order");
}

fn a_ticket_that_came_in_time_wins_after_the_end(setup: Setup) {
    let shop = Shop::open(setup, &stock(9));
    shop.database.block_orders();
    let (ids, sale) = (shop.enqueue(2), shop.sale(0));
    let last = sale.get("/orders/o1").expect(200);
    let ended =
        retry_on_503(|| sale.put("", &with(stock(9), json!({"ends_at": last["created_at"]}))));
    assert_eq!(ended.expect(200)["state"], "ended");
    shop.database.unblock_orders();
    assert_served_in_order(&sale, &ids, 1);
    sale.buy("o1", "o1").refused(409, "ended");
}

fn a_pause_keeps_the_line_and_gives_no_ticket_on_any_node(setup: Setup) {
    let mut shop = Shop::open(setup, &stock(20));
    shop.database.block_orders();
    let ids = shop.enqueue(30);
    retry_on_503(|| shop.sale(0).post("/pause")).expect(200);
    for sale in [respond_async(&shop.sale(1)), shop.sale(1), shop.sale(0)] {
        assert_eq!(sale.buy("late", "x").refused(409, "paused").get("rejected"), None);
    }
    shop.database.unblock_orders();
    shop.nodes[0].restart();
    assert_eq!(shop.sale(0).get("/orders/o0?wait=2").expect(200)["position"], 1);
    assert_eq!(respond_async(&shop.sale(1)).buy("o29", "o29").expect(202)["position"], 30);
    shop.sale(0).post("/close").refused(409, "sale_has_tickets");

    shop.sale(1).post("/resume").expect(200);
    assert_served_in_order(&shop.sale(0), &ids, 20);
}

fn a_sale_that_ends_in_a_pause_rejects_its_line_and_can_then_be_closed(setup: Setup) {
    let shop = Shop::open(setup, &stock(9));
    shop.database.block_orders();
    let (ids, sale) = (shop.enqueue(3), shop.sale(0));
    retry_on_503(|| sale.post("/pause")).expect(200);
    shop.database.unblock_orders();
    let now = sale.get("/activity").expect(200)["time"].take();
    sale.patch(&json!({"ends_at": now})).expect(200);
    assert_served_in_order(&sale, &ids, 0);
    assert_eq!(outcome(&sale, "o0")["reason"], "ended");
    eventually(|| sale.post("/close").status == 200);
    assert_eq!(
        respond_async(&shop.sale(1)).buy("late", "x").refused(409, "ended").get("rejected"),
        None
    );
}

fn a_full_queue_answers_503_and_loses_nothing(setup: Setup) {
    let variables = format!("{} STOCKGATE_MAX_BACKLOG=5", setup.variables());
    let shop = Shop::open_with(setup.database(), &variables, &stock(9));
    shop.database.block_orders();
    let (ids, sale) = (shop.enqueue(5), respond_async(&shop.sale(0)));
    let full = sale.buy("late", "x");
    full.refused(503, "overloaded");
    assert_eq!(full.header("retry-after"), "1");
    sale.buy("o4", "o4").expect(202);
    shop.database.unblock_orders();
    assert_served_in_order(&sale, &ids, 5);
    shop.sale(0).buy("late", "x").expect(201);
}

fn a_ticket_is_an_attempt_and_its_resend_is_not(setup: Setup) {
    let shop = Shop::open(setup, &with(stock(9), json!({"cooldown_seconds": 600})));
    let sale = respond_async(&shop.sale(0));
    shop.database.block_orders();
    sale.buy("1", "x").expect(202);
    sale.buy("2", "x").refused(429, "rate_limited");
    sale.buy("1", "x").expect(202);
    shop.database.unblock_orders();
    assert_eq!(outcome(&sale, "1")["status"], "confirmed");
    shop.sale(0).buy("1", "x").expect(200);
    sale.get("/orders/2").refused(404, "unknown_order");
}

fn a_rejected_ticket_is_an_attempt_and_its_resend_is_not(setup: Setup) {
    // Each new length ends the running cooldowns.
    let terms =
        |seconds| with(stock(9), json!({"cooldown_seconds": seconds, "limit_per_buyer": 1}));
    let shop = Shop::open(setup, &terms(600));
    let sale = shop.sale(0);
    shop.database.block_orders();
    respond_async(&sale).buy("rival", "x").expect(202);
    retry_on_503(|| sale.put("", &terms(601))).expect(200);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| sale.buy("loser", "x"));
        eventually(|| sale.get("/orders/loser").status == 200);
        shop.database.unblock_orders();
        waiting.join().unwrap().refused(409, "limit_exceeded");
    });
    sale.buy("loser", "x").refused(409, "limit_exceeded");
    sale.buy("next", "x").refused(429, "rate_limited");

    sale.put("", &terms(602)).expect(200);
    sale.buy("loser", "x").refused(409, "limit_exceeded");
    sale.post("/orders/rival/cancel?force=true").expect(200);
    sale.buy("next", "x").expect(201);
}

fn a_stop_answers_those_who_wait_and_keeps_their_tickets(setup: Setup) {
    let mut shop = Shop::open(setup, &stock(9));
    shop.database.block_orders();
    let ids = shop.enqueue(3);
    let mut waiting = shop.nodes[0].send_raw(&raw_get("/orders/o2?wait=30"));
    // This order waits for its outcome until the timeout. By then the node has long read the other
    // request.
    assert_eq!(shop.sale(0).buy("o2", "o2").expect(202)["status"], "queued");
    shop.nodes[0].signal("TERM");
    let answer = std::io::read_to_string(&mut waiting).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200") && answer.contains(r#""queued""#), "{answer}");
    assert!(shop.nodes[0].exit_status().success());

    shop.nodes[0].restart();
    shop.database.unblock_orders();
    assert_served_in_order(&shop.sale(0), &ids, 3);
}
