//! The links that open the buyer's page.

use serde_json::json;

use super::link;
use crate::support::{
    browser::Browser,
    server::{Server, stock},
    tokens::{guarded, token},
};

#[test]
fn the_page_says_what_is_wrong_with_a_link_and_believes_no_forged_one() {
    let (node, browser) = (Server::start(), Browser::start("en"));
    let page = format!("http://{}/buy", node.api.address);
    let forged = link(&node, json!({"title": "Forged"})) + "x";
    for (url, words) in [
        (page.clone(), "Open this page from the shop"),
        (link(&node, json!({})), "This sale is not available"),
        (link(&node, json!({"exp": 1000})), "This link does not work"),
        (format!("{page}#token=a.b.c"), "Open this page from the shop"),
        (forged, "This link does not work"),
    ] {
        browser.open(&url);
        browser.sees(&[words, "Flash sale"]);
    }
    browser.screenshot("bad-link");
    node.sale(&stock(9));
    browser.open(&format!("{page}#token={}&lang=zh", token("me")));
    browser.sees(&["该活动暂不可用"]);
}

#[test]
fn a_page_of_an_allowed_origin_can_order_and_another_cannot() {
    let (shop, other_site) = (Server::start(), Server::start());
    let node =
        Server::start_after(&format!("export STOCKGATE_ALLOW_ORIGIN=http://{}", shop.api.address));
    let (sale, browser) = (node.sale(&guarded(9)), Browser::start("en"));
    let request = json!({
        "method": "POST",
        "headers": {"Authorization": format!("Bearer {}", token("me")), "Content-Type": "application/json"},
        "body": json!({"items": [{"sku": "a"}]}).to_string(),
    });
    for (origin, status) in [(&other_site, 0), (&shop, 201)] {
        browser.open(&format!("http://{}/healthz", origin.api.address));
        let order = format!("fetch('http://{}/v1/sales/drop/orders', {request})", node.api.address);
        assert_eq!(
            browser.eval(&format!("{order}.then((answer) => answer.status, () => 0)")),
            status
        );
        // The browser logs the refusal as a script error, so clear its log.
        browser.command("/se/log", &json!({"type": "browser"}));
    }
    assert_eq!(sale.levels(), [8, 1, 0]);
}
