use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{
    crowd, eventually,
    server::{Reply, Server, stock, with},
};

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn a_rush_sells_exactly_the_stock() {
    let server = Server::start();
    let sale = server.sale(&with(stock(100), json!({"limit_per_buyer": 1})));
    let replies = crowd(1000, |n| sale.buy(&n.to_string(), &format!("b{}", n / 2)));
    let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 201);
    let winners = |field| -> BTreeSet<String> {
        won.iter().map(|reply| reply.expect(201)[field].as_str().unwrap().into()).collect()
    };
    assert_eq!((won.len(), winners("buyer").len()), (100, 100));
    assert_eq!(winners("id"), sale.order_ids("limit=7").into_iter().collect());
    assert!(lost.iter().all(|reply| reply.status == 409));
    assert_eq!(sale.levels(), [0, 0, 100]);
}

#[test]
fn an_order_and_its_events_tell_one_story() {
    let server = Server::start();
    let sale = server.sale(&with(stock(3), json!({"hold_seconds": 600})));
    let items = json!([{"sku": "a", "quantity": 2}, {"sku": "a"}]);
    let held =
        sale.order(&json!({"id": "o", "buyer": "x", "items": items, "metadata": {"price": 59}}));
    let held = held.expect(201);
    let placed = &held["created_at"];
    let expected = json!({
        "id": "o", "sale": "drop", "buyer": "x", "items": [{"sku": "a", "quantity": 3}],
        "status": "held", "reason": null, "metadata": {"price": 59},
        "created_at": placed, "updated_at": placed, "expires_at": held["expires_at"],
    });
    assert_eq!(held, expected);
    assert_eq!(time(&held["expires_at"]), time(placed) + SignedDuration::from_secs(600));
    let refusal = sale.buy("p", "y").refused(409, "sold_out");
    assert_eq!((&refusal["sku"], &refusal["held"]), (&json!("a"), &json!(3)));

    let paid =
        sale.send("POST", "/orders/o/confirm", r#"{"metadata": {"payment": "p1"}}"#).expect(200);
    let changed = json!({
        "status": "confirmed", "metadata": {"price": 59, "payment": "p1"},
        "updated_at": paid["updated_at"], "expires_at": null,
    });
    assert_eq!(paid, with(expected, changed));
    sale.post("/orders/o/cancel?force=false").refused(409, "order_confirmed");
    let refunded = sale.post("/orders/o/cancel?force=true").expect(200);
    assert_eq!(sale.get("/orders/o").expect(200), refunded);

    let story = [("held", held), ("confirmed", paid), ("cancelled", refunded)];
    let events: Vec<_> = (story.iter().zip(1..))
        .map(|((status, order), seq)| {
            let (kind, at) = (format!("order.{status}"), &order["updated_at"]);
            json!({"seq": seq, "type": kind, "timestamp": at, "data": order})
        })
        .collect();
    assert_eq!(sale.get("/events").expect(200), json!({"events": events}));
    assert_eq!(sale.get("/events?after=1&limit=1").expect(200), json!({"events": [events[1]]}));
    assert_eq!(sale.get("/events?after=3").expect(200), json!({"events": []}));
}

#[test]
fn one_id_is_one_order_however_it_is_sent() {
    let server = Server::start();
    let sale = server.sale(&stock(9));
    let statuses = crowd(32, |_| sale.buy("k\"1", "x").status);
    assert_eq!(statuses.iter().filter(|&&status| status == 201).count(), 1);
    assert_eq!(statuses.iter().filter(|&&status| status == 200).count(), 31);

    let order = json!({"buyer": "x", "items": [{"sku": "a"}]});
    for key in ["k\"1", r#""k\"1""#] {
        let keyed = sale.with_header("idempotency-key", key);
        keyed.order(&order).expect(200);
        keyed.buy("k\"1", "x").expect(200);
        keyed.buy("other", "x").invalid("Idempotency-Key");
    }
    for key in ["", "\"open", "\"\""] {
        sale.with_header("idempotency-key", key).order(&order).invalid("Idempotency-Key");
    }
    sale.buy("k\"1", "y").refused(422, "id_reused");

    let made = [(); 2].map(|()| sale.order(&order).expect(201)["id"].as_str().unwrap().to_owned());
    assert!(made.iter().all(|id| uuid::Uuid::parse_str(id).unwrap().get_version_num() == 7));
    assert_eq!(sale.order_ids(""), ["k\"1", &made[0], &made[1]]);
}

#[test]
fn a_hold_expires_by_itself_and_a_late_payment_takes_only_what_is_left() {
    let server = Server::start();
    let sale = server.sale(&with(stock(2), json!({"hold_seconds": 1})));
    let due = ["late", "too-late"].map(|id| time(&sale.buy(id, id).expect(201)["expires_at"]));
    eventually(|| sale.levels() == [2, 0, 0]);
    assert!(time(&sale.get("/orders/late").expect(200)["updated_at"]) >= due[0]);

    sale.patch(&json!({"hold_seconds": null})).expect(200);
    sale.buy("next", "y").expect(201);
    assert_eq!(sale.post("/orders/late/confirm").expect(200)["status"], "confirmed");
    let says_refund =
        |reply: Reply| reply.refused(409, "hold_expired").to_string().contains("refund");
    assert!(!says_refund(sale.buy("too-late", "too-late")), "a payment might still succeed");
    assert!(says_refund(sale.post("/orders/too-late/confirm")));
    let order = sale.get("/orders/too-late").expect(200);
    assert_eq!((&order["status"], &order["reason"]), (&json!("cancelled"), &json!("hold_expired")));
}

#[test]
fn a_payment_whose_metadata_does_not_fit_changes_nothing() {
    let server = Server::start();
    let sale = server.sale(&with(stock(1), json!({"hold_seconds": 600})));
    let half = "x".repeat(600);
    let order = json!({"id": "o", "buyer": "x", "items": [{"sku": "a"}], "metadata": {"a": half}});
    let held = sale.order(&order).expect(201);
    let more = json!({"metadata": {"b": half}}).to_string();
    sale.send("POST", "/orders/o/confirm", more).invalid("metadata: would take 1215 bytes");
    assert_eq!(sale.get("/orders/o").expect(200), held);
}

#[test]
fn any_id_can_be_named_in_a_path_and_any_buyer_in_a_query() {
    let server = Server::start();
    let sale = server.sale(&stock(9));
    sale.buy("a/b c?+鞋%", "李 &+雷").expect(201);
    sale.buy("confirm", "other").expect(201);
    let path = "/orders/a%2Fb%20c%3F+%E9%9E%8B%25";
    assert_eq!(
        sale.post(&format!("{path}/cancel?force=1")).expect(200),
        sale.get(path).expect(200)
    );
    assert_eq!(sale.order_ids("buyer=%E6%9D%8E+%26%2B%E9%9B%B7"), ["a/b c?+鞋%"]);
    assert_eq!(sale.order_ids("status=confirmed"), ["confirm"]);
    assert_eq!(sale.order_ids("status=&limit=").len(), 2);
    for missing in ["/orders/nope", "/orders/%FF", "/orders/%20"] {
        sale.get(missing).refused(404, "unknown_order");
    }
}

#[test]
fn an_id_that_a_path_would_lose_is_refused() {
    let server = Server::start();
    let sale = server.sale(&stock(9));
    for id in [".", "..", "../../x", "a/./b", "a/.."] {
        sale.buy(id, "x").invalid("id: must not be `.` or `..`");
    }
    for id in ["...", "a.b/c", "..a"] {
        sale.buy(id, "x").expect(201);
    }
}
