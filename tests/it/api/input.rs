use serde_json::{Value, json};

use crate::support::server::{Server, stock, with};

fn order() -> Value {
    json!({"buyer": "x", "items": [{"sku": "a"}]})
}

#[test]
fn php_style_values_are_understood() {
    let server = Server::start();
    let items = json!([{"sku": 7, "stock": "5", "name": 501, "limit_per_buyer": null}]);
    let sale = server.sale(&json!({"items": items, "hold_seconds": 600.0, "ends_at": null}));
    let body = r#"{"id": 123456789012345678901234567890, "buyer": -42, "metadata": [],
                   "items": [{"sku": 7, "quantity": "2"}, {"sku": "\u0037", "quantity": null}]}"#;
    let form = sale.with_header("content-type", "application/x-www-form-urlencoded");
    let placed = form.send("POST", "/orders", body).expect(201);
    let read = json!({
        "id": "123456789012345678901234567890", "buyer": "-42", "metadata": {},
        "items": [{"sku": "7", "quantity": 3}],
    });
    assert_eq!(with(placed.clone(), read), placed);
    for empty in ["", "[]", "{}", "null", " \n", r#"{"metadata": null}"#] {
        sale.send("POST", "/orders/123456789012345678901234567890/confirm", empty).expect(200);
    }
}

#[test]
fn metadata_comes_back_as_it_was_sent_but_compact() {
    let server = Server::start();
    let sale = server.sale(&stock(9));
    let place = |id, metadata: &str| {
        let order = format!(
            r#"{{"id": {id}, "buyer": 1, "items": [{{"sku": "a"}}], "metadata": {metadata}}}"#
        );
        sale.send("POST", "/orders", order)
    };
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let kept = |json: &str| (json.to_owned(), json.to_owned());
    for (id, (sent, stored)) in (0..).zip([
        kept(r#"{"z":59.10,"big":123456789012345678901234567890,"a":[{"鞋":null},[],1e400]}"#),
        kept(r#"{"a":{"$serde_json::private::Number":"1"}}"#),
        kept(&format!(r#"{{"deep":{}}}"#, nested(31))),
        (r#"{ "\u978b" : [ "a\/ \"b" , 1 ] }"#.into(), r#"{"鞋":["a/ \"b",1]}"#.into()),
    ]) {
        let placed = place(id, &sent);
        assert_eq!(placed.status, 201, "{}", placed.text);
        assert!(sale.get(&format!("/orders/{id}")).text.contains(&stored), "{sent}");
    }
    for depth in [32, 30_000] {
        place(9, &format!(r#"{{"deep":{}}}"#, nested(depth))).invalid("nested more than 32 deep");
    }
    for unreadable in [
        r#"{"half a pair":"\ud800"}"#,
        r#"{"$serde_json::private::RawValue":"[]"}"#,
        r#"{"a":{"$serde_json::private::RawValue":"[]"}}"#,
        r#"{"a":{"\u0024serde_json::private::RawValue":"[]"}}"#,
    ] {
        place(9, unreadable).invalid("metadata");
    }
    // serde_json reserves this key only when it comes first in an object.
    assert_eq!(place(9, r#"{"a":1,"$serde_json::private::RawValue":"["}"#).status, 201);
}

#[test]
fn a_body_saved_on_windows_reads_as_a_clean_one() {
    let server = Server::start();
    let text = "{\r\n\t\"items\": [{\"sku\": \"鞋\", \"stock\": 1}]\r\n}\r\n";
    let sale = server.sale(&serde_json::from_str(text).unwrap());
    let (clean, marked) = (sale.get("").expect(200), format!("\u{feff}{text}"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [marked.as_bytes(), &utf16] {
        assert_eq!(sale.send("PUT", "", saved).expect(200), clean);
    }
    let gbk = b"{\"items\": [{\"sku\": \"\xd0\xac\xd7\xd3\", \"stock\": 1}]}";
    assert_eq!(
        sale.send("PUT", "", gbk).refused(400, "malformed")["detail"],
        "the body is not UTF-8"
    );
}

#[test]
fn a_bad_order_names_its_field_and_takes_nothing() {
    let server = Server::start();
    let sale = server.sale(&stock(500));
    for quantity in
        ["0", "-1", "1.5", "\"1.000\"", "\"many\"", "true", "[1]", "1000000001", "1e400"]
    {
        let body =
            format!(r#"{{"buyer": "x", "items": [{{"sku": "a", "quantity": {quantity}}}]}}"#);
        sale.send("POST", "/orders", body).invalid("items[0].quantity: must be a whole number");
    }
    for name in ["", " x", "x\u{3000}", "x\n", "a\u{0}b", "a\u{85}b", &"x".repeat(129)] {
        sale.order(&with(order(), json!({"buyer": name}))).invalid("buyer: must");
        sale.order(&with(order(), json!({"id": name}))).invalid("id: must");
    }
    let most = json!({"sku": "a", "quantity": 1_000_000_000});
    for (change, cause) in [
        (json!({"buyer": null}), "missing field `buyer`"),
        (json!({"buyer": 1.5}), "buyer: must be a string"),
        (json!({"buyer": 1e25}), "buyer: must be a string"),
        (json!({"byer": "x"}), "unknown field `byer`"),
        (json!({"items": []}), "items: must have 1 to 100 lines"),
        (json!({"items": vec![json!({"sku": "a"}); 101]}), "items: must have 1 to 100 lines"),
        (json!({"items": [most, most]}), "items: the quantities of `a` add up to more than"),
        (json!({"items": {"1": {"sku": "a"}}}), "use array_values"),
        (json!({"items": [["a", 1]]}), "items[0]: invalid type"),
        (json!({"items": [{"sku": "a", "qty": 2}]}), "items[0].qty: unknown field"),
        (json!({"metadata": [1]}), "metadata: invalid type"),
        (json!({"metadata": 1.5}), "metadata: invalid type"),
        (json!({"metadata": {"k": "x".repeat(1017)}}), "metadata: would take 1025 bytes"),
    ] {
        sale.order(&with(order(), change)).invalid(cause);
    }
    sale.send("POST", "/orders", "").refused(400, "malformed");
    sale.send("POST", "/orders", "{}").invalid("missing field `items`");
    sale.order(&json!({"items": [{"sku": "a"}]})).invalid("missing field `buyer`");
    sale.send("POST", "/orders", r#"{"buyer": "x", "buyer": "y"}"#)
        .invalid("duplicate field `buyer`");
    let stray = with(order(), json!({"items": [{"sku": "a"}, {"sku": "A"}]}));
    assert_eq!(sale.order(&stray).refused(422, "unknown_sku")["sku"], "A");
    assert_eq!(sale.levels(), [500, 0, 0]);

    let longest = json!({"buyer": "👟".repeat(128), "items": vec![json!({"sku": "a"}); 100]});
    sale.order(&longest).expect(201);
}

#[test]
fn bad_terms_name_their_field_and_change_nothing() {
    let server = Server::start();
    let sale = server.sale(&stock(5));
    let items = |count| -> Vec<_> { (0..count).map(|n| json!({"sku": n, "stock": 1})).collect() };
    let noon = "2027-01-01T12:00:00Z";
    for (change, cause) in [
        (json!({"limit_per_user": 1}), "unknown field `limit_per_user`"),
        (json!({"cooldown_seconds": 0}), "cooldown_seconds: must be"),
        (json!({"cooldown_seconds": 367 * 86_400}), "cooldown_seconds: must be"),
        (json!({"limit_per_buyer": 0}), "limit_per_buyer: must be"),
        (json!({"hold_seconds": 0}), "hold_seconds: must be"),
        (json!({"hold_seconds": 367 * 86_400}), "hold_seconds: must be"),
        (
            json!({"starts_at": "2027-01-01T10:00:00"}),
            "starts_at: must be an RFC 3339 time with an offset",
        ),
        (json!({"starts_at": 1_798_761_600}), "starts_at: must be an RFC 3339 time"),
        (json!({"ends_at": "0001-01-01T00:00:00Z"}), "from 1970 to 9999-12-30"),
        (json!({"starts_at": noon, "ends_at": noon}), "ends_at: must be after starts_at"),
        (json!({"items": []}), "items: must have 1 to 10000"),
        (json!({"items": items(10_001)}), "items: must have 1 to 10000"),
        (json!({"items": [{"sku": "a"}]}), "items[0]: missing field `stock`"),
        (json!({"items": [{"sku": "a", "stock": -1}]}), "items[0].stock: must be"),
        (
            json!({"items": [{"sku": 7, "stock": 1}, {"sku": "7", "stock": 2}]}),
            "items[1].sku: `7` is also items[0]",
        ),
    ] {
        sale.put("", &with(stock(9), change)).invalid(cause);
    }
    for name in ["-a", "a%20b", "%E9%9E%8B", "%FF", &"a".repeat(65)] {
        server.api.put(&format!("/v1/sales/{name}"), &stock(1)).invalid("the sale's name must");
    }
    assert_eq!(sale.levels(), [5, 0, 0]);
    sale.put("", &json!({"items": items(10_000)})).expect(200);
}

#[test]
fn a_mistaken_parameter_is_not_ignored() {
    let server = Server::start();
    let sale = server.sale(&stock(1));
    for (path, cause) in [
        ("/orders?byer=x", "unknown field `byer`"),
        ("/orders?buyer=", "buyer: must not be empty"),
        ("/orders?buyer=x&buyer=y", "buyer: must be given once"),
        ("/orders?status=paid", "status: must be one of held, confirmed, cancelled, expired"),
        ("/orders?limit=1001", "limit: must be a whole number from 1 to 1000"),
        ("/events?after=-1", "after: must be"),
        ("/events?since=1", "unknown field `since`"),
    ] {
        sale.get(path).invalid(cause);
    }
    sale.post("/orders/o/cancel?force=yes").invalid("force");
    sale.send("POST", "/orders/o/cancel", r#"{"force": true}"#).invalid("unknown field `force`");
}

#[test]
fn the_framework_s_own_errors_are_problems_too() {
    let server = Server::start();
    let sale = server.sale(&stock(1));
    for broken in [r#"{"buyer":"#, r#"{"buyer": 1.5, "#, "buyer=x", "{} {}", &"[".repeat(60_000)] {
        sale.send("POST", "/orders", broken).refused(400, "malformed");
    }
    server.api.get("/v1/nope").refused(404, "not_found");
    let patch = sale.send("PATCH", "/orders", "");
    patch.refused(405, "method_not_allowed");
    assert_eq!(patch.header("allow"), "GET,HEAD,POST");

    for (method, path, body, limit) in
        [("POST", "/orders", order(), 64), ("PUT", "", stock(1), 4096)]
    {
        let body = body.to_string();
        let padded = |bytes: usize| " ".repeat(bytes - body.len()) + &body;
        sale.send(method, path, padded(limit * 1024 + 1)).refused(413, "too_large");
        assert!(sale.send(method, path, padded(limit * 1024)).status < 300);
    }
}
