use serde_json::{Value, json};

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
fn a_tag_that_a_compressing_proxy_has_marked_still_matches() {
    let server = Server::start();
    let sale = server.sale(&stock(5));
    let revision = sale.get("").header("etag").replace('"', "");
    let edit = |tag: String| sale.with_header("if-match", &tag).patch(&stock(5));
    for mark in ["-gzip", "-br", "-zstd", "--gzip", ";gzip"] {
        edit(format!("\"{revision}{mark}\"")).expect(200);
        edit(format!("W/\"{revision}{mark}\"")).expect(200);
        edit(format!("\"{revision}1{mark}\"")).refused(412, "terms_changed");
    }
}

#[test]
fn a_put_names_the_term_that_it_would_drop() {
    let server = Server::start();
    let item = json!({"sku": "a", "stock": 5, "name": "Cap"});
    let sale = server.sale(&json!({"items": [item], "starts_at": "2999-01-01T00:00:00Z"}));
    let before = sale.get("");
    let detail = |problem: &Value| problem["detail"].as_str().unwrap().to_owned();

    let of_sale = sale.put("", &stock(9)).refused(409, "term_left_out");
    assert!(detail(&of_sale).contains("leaves out starts_at, which the sale has"), "{of_sale}");
    let of_item =
        sale.put("", &with(stock(9), json!({"starts_at": null}))).refused(409, "term_left_out");
    assert!(of_item["sku"] == "a" && detail(&of_item).contains("leaves out name"), "{of_item}");
    assert_eq!(sale.get("").text, before.text);

    let replaced =
        sale.with_header("if-match", before.header("etag")).put("", &stock(9)).expect(200);
    assert_eq!((&replaced["state"], &replaced["items"][0]["name"]), (&json!("open"), &Value::Null));
}

#[test]
fn a_patch_merges_items_by_sku_and_names_what_is_wrong() {
    let server = Server::start();
    let item = |sku| json!({"sku": sku, "stock": 1, "name": "Cap", "limit_per_buyer": 1});
    let sale = server.sale(
        &json!({"items": [item("a"), item("b"), item("7")], "ends_at": "2999-01-01T00:00:00Z"}),
    );
    let mut expected = sale.get("").expect(200);
    assert_eq!(sale.patch(&expected).expect(200), expected);
    for (patch, cause) in [
        (json!({"items": [{"sku": "c"}]}), "items[0].stock: the sale has no `c` yet"),
        (json!({"items": [{"sku": "a", "stock": null}]}), "items[0].stock: cannot be null"),
        (json!({"items": [{"sku": "a"}, {"sku": "a"}]}), "items[1].sku: `a` is also items[0]"),
        (json!({"items": [{"sku": "a"}], "remove_items": ["a"]}), "`a` is also in remove_items"),
        (json!({"remove_other_items": true}), "items: must have 1 to 10000"),
        (json!({"starts_at": "3000-01-01T00:00:00Z"}), "ends_at: must be after starts_at"),
        (json!({"limit": 1}), "unknown field `limit`"),
    ] {
        sale.patch(&patch).invalid(cause);
    }

    let items = json!([{"sku": "b", "name": null}, {"sku": "a", "stock": "9"}]);
    let patched = sale.patch(&json!({"items": items, "remove_items": [7], "hold_seconds": 60}));
    expected["hold_seconds"] = json!(60);
    expected["items"] = json!([
        with(expected["items"][0].take(), json!({"stock": 9, "available": 9})),
        with(expected["items"][1].take(), json!({"name": null})),
    ]);
    assert_eq!(patched.expect(200), expected);
}

#[test]
fn patches_cannot_grow_a_sale_past_its_limit() {
    let server = Server::start();
    let sale = server.sale(&stock(1));
    let add = |sku| {
        sale.patch(&json!({"items": [{"sku": sku, "stock": 1, "name": "x".repeat(3 << 20)}]}))
    };
    add("b").expect(200);
    add("c").invalid("more than 4096 KiB");
}

#[test]
fn a_close_is_final_also_after_a_crash() {
    let mut server = Server::start();
    let sale = server.sale(&with(stock(5), json!({"hold_seconds": 600})));
    sale.buy("paid", "x").expect(201);
    sale.post("/close").refused(409, "sale_has_holds");
    sale.post("/orders/paid/confirm").expect(200);
    let closed = sale.post("/close").expect(200);
    assert_eq!((&closed["state"], &closed["items"][0]["unsold"]), (&json!("ended"), &json!(4)));
    sale.post("/orders/paid/cancel?force=true").expect(200);

    server.restart();
    let (sale, again) = (server.the_sale(), server.the_sale().post("/close").expect(200));
    assert!(again["closed_at"].is_string() && again["closed_at"] == closed["closed_at"]);
    assert_eq!([&again["items"][0]["unsold"], &again["items"][0]["available"]], [4, 5]);
    sale.buy("new", "y").refused(409, "ended");
    for refused in [sale.put("", &again), sale.patch(&stock(9)), sale.post("/resume")] {
        refused.refused(409, "sale_closed");
    }
    sale.with_header("if-none-match", "*").put("", &again).refused(412, "terms_changed");
    assert_eq!(sale.under("/v1/sales/next").put("", &again).expect(201)["state"], "open");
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
        (json!({"starts_at": null, "ends_at": "2020-01-01T00:00:00Z"}), "ended", "ended"),
    ] {
        assert_eq!(sale.put("", &with(stock(9), window)).expect(200)["state"], state);
        sale.buy("1", "x").refused(409, code);
    }
    sale.patch(&json!({"ends_at": null})).expect(200);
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
    for query in ["", "?sold=", "?sold=0", "?sold=2"] {
        assert_eq!(sale.send("DELETE", query, "").refused(409, "sale_has_orders")["sold"], 1);
    }
    sale.send("DELETE", "?sold=all", "").invalid("sold: must be a whole number");
    sale.delete(1).expect(204);

    for path in ["", "/audit", "/events", "/orders", "/orders?buyer=x", "/orders/1"] {
        sale.get(path).refused(404, "unknown_sale");
    }
    for path in ["/pause", "/resume", "/close", "/orders/1/confirm", "/orders/1/cancel"] {
        sale.post(path).refused(404, "unknown_sale");
    }
    sale.patch(&stock(1)).refused(404, "unknown_sale");
    sale.buy("1", "x").refused(404, "unknown_sale");
    sale.send("DELETE", "", "").refused(404, "unknown_sale");
}

#[test]
fn sales_are_listed_oldest_first() {
    let server = Server::start();
    let made = ["c", "A.1", "b_-"].map(|id| server.api.put(&format!("/v1/sales/{id}"), &stock(1)));
    assert_eq!(server.api.pages("/v1/sales?limit=2", "sales"), made.map(|sale| sale.expect(201)));
}
