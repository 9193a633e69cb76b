use crate::support::{
    server::{SHOP_KEY, Server, stock},
    tokens::token,
};

#[test]
fn each_route_takes_its_roles_and_no_others() {
    let server = Server::start();
    let sale = server.sale(&stock(9));
    let order = r#"{"id": "o", "buyer": "x", "items": [{"sku": "a"}]}"#;
    for (method, path, body, shop_may) in [
        ("GET", "", "", true),
        ("GET", "/drop", "", true),
        ("POST", "/drop/orders", order, true),
        ("GET", "/drop/orders", "", true),
        ("GET", "/drop/orders/o", "", true),
        ("POST", "/drop/orders/o/confirm", "", true),
        ("POST", "/drop/orders/o/cancel?force=true", "", true),
        ("GET", "/drop/events", "", true),
        ("GET", "/drop/audit", "", false),
        ("GET", "/drop/activity", "", false),
        ("GET", "/drop/export", "", false),
        ("GET", "/drop/webhooks", "", false),
        ("POST", "/drop/webhooks/retry", "", false),
        ("DELETE", "/drop/webhooks", "", false),
        ("PUT", "/drop", &stock(9).to_string(), false),
        ("PATCH", "/drop", "{}", false),
        ("POST", "/drop/resume", "", false),
        ("POST", "/drop/pause", "", false),
        ("POST", "/drop/close", "", false),
        ("DELETE", "/drop", "", false),
    ] {
        let admin = sale.under("/v1/sales");
        let basic = admin.with_header("authorization", &format!("Basic {SHOP_KEY}"));
        for wrong_key in
            [admin.without_key(), admin.with_key(&SHOP_KEY[1..]), admin.with_key(""), basic]
        {
            let reply = wrong_key.send(method, path, body);
            reply.refused(401, "unauthorized");
            assert_eq!(reply.header("www-authenticate"), "Bearer");
        }
        let buyer = admin.with_key(&token("x")).send(method, path, body);
        if method == "GET" && ["/drop", "/drop/orders", "/drop/orders/o"].contains(&path) {
            buyer.expect(200);
        } else if body != order {
            buyer.refused(403, "forbidden");
        }
        let shop = admin.with_key(SHOP_KEY).send(method, path, body);
        if shop_may {
            assert!(shop.status < 300, "{method} {path}: {shop:?}");
        } else {
            shop.refused(403, "forbidden");
        }
        assert!(admin.send(method, path, body).status < 300, "{method} {path}");
    }
}

#[test]
fn health_needs_no_key() {
    let server = Server::start();
    for path in ["/healthz", "/readyz"] {
        server.api.without_key().get(path).expect(200);
    }
}
