//! Signing in to the console, and its accessibility.

use serde_json::json;

use super::{Console, ENTER};
use crate::support::{
    browser::Browser,
    server::{ADMIN_KEY, SHOP_KEY, Server, stock},
};

#[test]
fn only_the_admin_key_signs_in_and_it_stays_in_the_tab() {
    let node = Server::start();
    node.sale(&stock(5));
    let browser = Browser::desktop();
    browser.open(&format!("http://{}/console#/sales/drop/orders", node.api.address));
    browser.sees(&["stockgate.db-admin-key", "STOCKGATE_ADMIN_KEY"]);
    browser.screenshot("console-sign-in");
    let wrong = "not this server's admin key";
    for (key, words) in [("guess", wrong), (SHOP_KEY, "That is the shop key"), ("密钥", wrong)] {
        browser.fill("#key", &format!("{key}{ENTER}"));
        browser.sees(&[words]);
        assert_eq!(browser.eval("sessionStorage.length"), 0);
    }
    browser.fill("#key", &format!(" {ADMIN_KEY} {ENTER}"));
    browser.sees(&["No orders yet"]);
    browser.reload();
    browser.sees(&["No orders yet"]);
    assert_eq!(browser.eval("[localStorage.length, document.cookie]"), json!([0, ""]));
    let urls = browser.eval("performance.getEntries().map((entry) => entry.name)").to_string();
    assert!(urls.contains("v1/sales/drop") && !urls.contains(ADMIN_KEY), "{urls}");

    browser.click("#sign-out");
    browser.sees(&["Where is my key?"]);
    assert_eq!(browser.eval("sessionStorage.length"), 0);
}

#[test]
fn a_key_that_stops_working_leads_back_to_the_sign_in() {
    let node = Server::start();
    let console = Console::at(&node, "");
    console.eval("sessionStorage.setItem('stockgate admin key', 'an-earlier-key')");
    console.sees(&["no longer takes that key"]);
    assert_eq!(console.eval("sessionStorage.length"), 0);
}

#[test]
fn every_view_shows_html_as_text_labels_its_controls_and_fits_a_phone() {
    const HTML: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp;\"'</bdi>/?#%";
    const UNLABELLED: &str = "[...document.querySelectorAll('input, select, button')].filter((one) =>
        one.checkVisibility() && !one.labels.length && !one.ariaLabel && !one.matches('button:not(:empty)'))";
    let node = Server::start();
    let sale = node.sale(&json!({"items": [{"sku": HTML, "name": HTML.repeat(2), "stock": 5}]}));
    let order =
        json!({"id": HTML, "buyer": HTML, "items": [{"sku": HTML}], "metadata": {"<b>": HTML}});
    sale.order(&order).expect(201);
    let url = format!("http://{}/console", node.api.address);
    let console = Console::sign_in(Browser::start("en"), &url);
    let check = |name: &str, words: &str| {
        console.sees(&[words]);
        console.screenshot(&format!("console-phone-{name}"));
        assert_eq!(console.eval("document.querySelectorAll('body :is(img, script, b)').length"), 0);
        assert_eq!(console.eval("document.documentElement.scrollWidth"), 390, "{name}");
        assert_eq!(console.eval(UNLABELLED), json!([]), "{name}");
    };
    check("sales", "1 item");
    console.go("#/sales/drop");
    check("live", &HTML.repeat(2));
    console.click_when_enabled(".restock");
    check("restock", "Units to add");
    console.click_when_enabled("#no");

    console.click_when_enabled("#tab-orders");
    console.wait_for("#find");
    console.fill("#find", &format!("{HTML}{ENTER}"));
    console.reload();
    check("orders", &format!("{HTML} × 1"));
    console.click_when_enabled(".cancel");
    check("cancel", &format!("Order {HTML} of the buyer {HTML}"));
    console.agree();
    assert_eq!(sale.levels(), [5, 0, 0]);

    console.click_when_enabled("#tab-edit");
    console.give_file(&node, "<b>.csv", "sku,stock\n<b>,<img src=x>\n");
    check("refused", "<img src=x>");
    console.give_file(&node, "<b>.csv", "sku,stock,name,<img src=x>\n<b>,1,<script>,\n");
    check("edit", "1 added, 0 changed, 1 removed");
    console.go("#/sales/drop/records");
    check("records", "Download CSV");
    console.go("#/sales/<b>");
    check("astray", "no such page");
}
