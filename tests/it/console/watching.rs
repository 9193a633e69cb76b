//! The live figures.

use serde_json::json;

use super::Console;
use crate::support::{
    browser::Browser,
    eventually,
    relay::Relay,
    server::{Server, stock, with},
    shop::{Setup, Shop},
};

const LEFT: char = '\u{e012}';

#[test]
fn a_lost_connection_is_shown_and_mends_itself_without_touching_what_is_typed() {
    let mut node = Server::start();
    let items: Vec<_> =
        ["a", "b", "c", "d", "e", "f"].map(|sku| json!({"sku": sku, "stock": 3})).into();
    node.sale(&json!({"items": items})).buy("one", "ann").expect(201);
    let relay = Relay::to(&node);
    let console = Console::sign_in(Browser::desktop(), &relay.console("#/sales/drop"));
    console.reads("#answers-chart .legend", "Won 1");
    console.wait_for(".filter");
    console.fill(".filter", "a");

    relay.redirect_to(None);
    console.sees(&["No connection to the server", "stale"]);
    console.screenshot("console-stale");
    assert_eq!(console.eval("getComputedStyle(document.querySelector('.tile')).opacity"), "0.5");
    node.restart();
    node.the_sale().buy("two", "bob").expect(201);
    relay.redirect_to(Some(&node));
    // The answers of the two processes add up.
    console.reads("#answers-chart .legend", "Won 2");
    console.reads("tbody", "a 3 1 0 2");
    eventually(|| !console.text().contains("No connection"));
    assert_eq!(console.eval("document.activeElement.value"), "a");
}

#[test]
fn the_stock_history_outlasts_other_views_and_a_reload_and_keys_read_it() {
    let node = Server::start();
    let sale = node.sale(&stock(7));
    let console = Console::at(&node, "#/sales/drop");
    console.reads("#stock-chart .legend", "Available 7");
    sale.buy("one", "ann").expect(201);
    console.go("#/");
    console.sees(&["All sales"]);
    console.reload();
    console.click_when_enabled("tbody a");
    console.reads("#stock-chart .legend", "Available 6");
    console.click("[name=range][value='900']");
    console.property("#stock-chart .plot", "focus()");
    eventually(|| {
        console.press(&[LEFT]);
        console.property(".readout", "textContent.includes('Available7')") == true
    });
}

#[test]
fn the_countdown_goes_by_the_servers_clock() {
    let node = Server::start();
    let start = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(60);
    node.sale(&with(stock(1), json!({"starts_at": start.to_string()})));
    let browser = Browser::desktop();
    let source = "{ const now = Date.now; Date.now = () => now() + 5 * 86_400_000; }";
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", &json!({"source": source}));
    let console = Console::sign_in(browser, &format!("http://{}/console", node.api.address));
    console.reads("tbody", "Opens in 2d ");
    console.click_when_enabled("tbody a");
    console.reads(".title + p", "Opens in 2d ");
}

#[test]
fn the_queues_depth_is_shown() {
    let shop = Shop::open(Setup::sqlite(), &stock(5));
    shop.database.block_orders();
    let console = Console::at(&shop.nodes[0], "#/sales/drop");
    shop.enqueue(3);
    console.reads(".tiles", "Queue 3 The oldest has waited");
    console.reads("#answers-chart .legend", "Queued 3");
    shop.database.unblock_orders();
    console.reads(".tiles", "Queue 0 Nobody is in line");
}
