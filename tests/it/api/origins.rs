use serde_json::json;

use crate::support::{
    server::Server,
    tokens::{guarded, token},
};

#[test]
fn only_the_allowed_origins_are_let_in_and_they_can_read_errors_too() {
    let server = Server::start_after(
        "export STOCKGATE_ALLOW_ORIGIN='HTTPS://Shop.Example:443/, http://localhost:3000'",
    );
    let sale = server.sale(&guarded(1));
    let order = json!({"items": [{"sku": "a"}]});
    let preflight = |origin| {
        let asking = sale.without_key().with_header("access-control-request-method", "POST");
        asking.with_header("origin", origin).send("OPTIONS", "/orders", "")
    };
    for (origin, status) in [("https://shop.example", 201), ("http://localhost:3000", 409)] {
        let page = sale.with_key(&token("me")).with_header("origin", origin);
        let replies =
            [preflight(origin), page.order(&order), page.get(""), page.with_key("x").get("")];
        assert_eq!(replies.each_ref().map(|reply| reply.status), [204, status, 200, 401]);
        assert!(replies[0].header("access-control-allow-headers").contains("Authorization"));
        for reply in replies {
            assert_eq!(
                [reply.header("access-control-allow-origin"), reply.header("vary")],
                [origin, "Origin"]
            );
        }
    }
    for other_site in
        ["http://shop.example", "https://shop.example.test", "http://localhost", "null"]
    {
        preflight(other_site).refused(403, "forbidden");
        let read = sale.with_key(&token("me")).with_header("origin", other_site).get("");
        assert!(!read.headers.contains_key("access-control-allow-origin"));
    }
}
