use serde_json::json;

use crate::support::server::{Server, stock, with};

#[test]
fn what_get_returns_can_be_put_back() {
    let server = Server::start();
    let sale = server.sale(&json!({
        "items": [{"sku": "z", "stock": 3, "name": "跑鞋 <b>", "limit_per_buyer": 1}, {"sku": "a", "stock": 2}],
        "starts_at": "2020-01-01T10:00:00.1234567+08:00", "limit_per_buyer": 2, "hold_seconds": 600,
        "cooldown_seconds": 10,
    }));
    sale.buy("1", "x").expect(201);
    let expected = json!({
        "id": "drop", "state": "open", "starts_at": "2020-01-01T02:00:00.123456Z", "ends_at": null,
        "limit_per_buyer": 2, "hold_seconds": 600, "cooldown_seconds": 10,
        "items": [
            {"sku": "z", "name": "跑鞋 <b>", "stock": 3, "limit_per_buyer": 1, "available": 3, "held": 0, "sold": 0},
            {"sku": "a", "name": null, "stock": 2, "limit_per_buyer": null, "available": 1, "held": 1, "sold": 0},
        ],
    });
    let (got, put) = (sale.get(""), sale.put("", &expected));
    assert_eq!((got.expect(200), put.expect(200)), (expected.clone(), expected));
    assert_eq!(got.header("etag"), put.header("etag"));
}

#[test]
fn if_match_stops_a_lost_edit_and_ignores_the_counts() {
    let server = Server::start();
    let sale = server.sale(&stock(5));
    let first = sale.get("").header("etag").to_owned();
    sale.buy("1", "x").expect(201);
    sale.post("/pause").expect(200);
    let second = sale.with_header("if-match", &first).put("", &stock(6));
    assert_eq!(second.expect(200)["state"], "paused");

    for stale in [&first, "\"junk\"", ""] {
        sale.with_header("if-match", stale).put("", &stock(7)).refused(412, "terms_changed");
    }
    sale.with_header("if-match", &first).send("DELETE", "", "").refused(412, "terms_changed");
    let only_new = sale.with_header("if-none-match", "*");
    only_new.put("", &stock(7)).refused(412, "terms_changed");
    only_new.under("/v1/sales/new").put("", &stock(7)).expect(201);
    for current in ["*", &format!("{first}, W/{}", second.header("etag"))] {
        sale.with_header("if-match", current).put("", &stock(6)).expect(200);
    }
    assert_eq!(sale.levels(), [5, 0, 1]);
}

#[test]
fn stock_cannot_drop_below_what_is_out() {
    let server = Server::start();
    let sale = server.sale(&stock(1));
    sale.buy("1", "x").expect(201);
    assert_eq!(sale.put("", &stock(0)).refused(409, "stock_below_committed")["sku"], "a");
    sale.buy("2", "y").refused(409, "sold_out");
    sale.put("", &stock(2)).expect(200);
    sale.buy("2", "y").expect(201);
}

#[test]
fn the_window_and_the_pause_show_in_the_state_and_the_refusal() {
    let server = Server::start();
    let sale = server.sale(&stock(9));
    for (window, state, code) in [
        (json!({"starts_at": "2999-01-01T00:00:00Z"}), "scheduled", "not_started"),
        (json!({"ends_at": "2020-01-01T00:00:00Z"}), "ended", "ended"),
    ] {
        assert_eq!(sale.put("", &with(stock(9), window)).expect(200)["state"], state);
        sale.buy("1", "x").refused(409, code);
    }
    sale.put("", &stock(9)).expect(200);
    assert_eq!(sale.post("/pause").expect(200)["state"], "paused");
    sale.buy("1", "x").refused(409, "paused");
    assert_eq!(sale.post("/resume").expect(200)["state"], "open");
    sale.buy("1", "x").expect(201);
}

#[test]
fn a_deleted_sale_is_gone_from_every_route() {
    let server = Server::start();
    let sale = server.sale(&with(stock(1), json!({"hold_seconds": 600})));
    sale.buy("1", "x").expect(201);
    sale.send("DELETE", "", "").refused(409, "sale_open");
    sale.post("/pause").expect(200);
    sale.send("DELETE", "", "").refused(409, "sale_has_holds");
    sale.post("/orders/1/confirm").expect(200);
    sale.send("DELETE", "", "").expect(204);

    for path in ["", "/audit", "/events", "/orders", "/orders?buyer=x", "/orders/1"] {
        sale.get(path).refused(404, "unknown_sale");
    }
    for path in ["/pause", "/resume", "/orders/1/confirm", "/orders/1/cancel"] {
        sale.post(path).refused(404, "unknown_sale");
    }
    sale.buy("1", "x").refused(404, "unknown_sale");
    sale.send("DELETE", "", "").refused(404, "unknown_sale");
}

#[test]
fn sales_are_listed_oldest_first() {
    let server = Server::start();
    let made = ["c", "A.1", "b_-"].map(|id| server.api.put(&format!("/v1/sales/{id}"), &stock(1)));
    assert_eq!(server.api.pages("/v1/sales?limit=2", "sales"), made.map(|sale| sale.expect(201)));
}
