//! Winning, losing and waiting.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{link, open_page};
use crate::support::{
    browser::Browser,
    eventually,
    process::free_port,
    server::{SHOP_KEY, Server, with},
    shop::{Setup, Shop},
    tokens::guarded,
};

fn runners(units: u64) -> Value {
    with(guarded(0), json!({"items": [{"sku": "a", "name": "Runner, size 42", "stock": units}]}))
}

fn in_seconds(seconds: i64) -> String {
    (Timestamp::now() + SignedDuration::from_secs(seconds)).to_string()
}

#[test]
fn the_page_counts_down_on_the_servers_clock_and_two_presses_and_a_reload_are_one_order() {
    let node = Server::start();
    let terms = with(runners(100), json!({"limit_per_buyer": 2}));
    let sale = node.sale(&with(terms.clone(), json!({"starts_at": in_seconds(86_400 + 1800)})));
    let browser = Browser::start("en-GB");
    let wrong_clock = json!({"source": "{ const now = Date.now; Date.now = () => now() + 1e9; }"});
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", &wrong_clock);
    browser.open(&link(&node, json!({})));
    browser.sees(&[
        "New Year drop",
        "Your link runs out before the start",
        "Opens in",
        "1d 00:2",
        "Runner, size 42",
        "100 left",
    ]);
    browser.screenshot("scheduled");
    browser.click("#buy");
    assert_eq!(browser.eval("location.hash"), "");

    sale.put("", &with(terms, json!({"starts_at": in_seconds(3), "ends_at": in_seconds(7200)})))
        .expect(200);
    browser.reload();
    browser.sees(&["On sale now", "Ends in", "01:5"]);
    browser.screenshot("open");
    browser.eval("[1, 2].map(() => document.getElementById('buy').click())");
    browser.reload();
    browser.sees(&["You got it!", "Time left to pay", "09:", "Runner, size 42 × 1"]);
    browser.screenshot("held");
    let [id] = &sale.order_ids("")[..] else { panic!("not one order") };
    let checkout = browser.eval("document.getElementById('checkout').href");
    assert_eq!(checkout, format!("https://shop.example/pay?from=a%20b&sale=drop&order={id}"));

    sale.post(&format!("/orders/{id}/confirm")).expect(200);
    browser.sees(&["It is yours", "99 left"]);
    browser.screenshot("paid");
    let fetched =
        "performance.getEntriesByType('resource').map((entry) => new URL(entry.name).host)";
    assert_eq!(
        browser.eval(&format!("[...new Set({fetched})]")),
        json!([node.api.address.to_string()])
    );
}

#[test]
fn the_page_tells_a_loser_whether_units_may_come_back() {
    let node = Server::start();
    let sale = node.sale(&runners(1));
    let browser = open_page(&node);
    browser.sees(&["1 left"]);
    // The rival orders between the page's last read and the click.
    let rival = json!({"id": "1", "buyer": "rival", "items": [{"sku": "a"}]});
    let headers = json!({"Authorization": format!("Bearer {}", SHOP_KEY)});
    browser.eval(&format!(
        "(() => {{ const real = fetch; window.fetch = async (url, request) => {{
            if (request.method === 'POST') await real(url, {{method: 'POST', headers: {headers}, body: JSON.stringify({rival})}});
            return real(url, request);
        }}; }})()"
    ));
    browser.click("#buy");
    browser.sees(&[
        "Sorry, others were quicker",
        "All held, for now",
        "Waiting for one to come back",
    ]);
    browser.screenshot("all-held");

    sale.post("/orders/1/cancel").expect(200);
    browser.sees(&["On sale now", "1 left"]);
    sale.buy("2", "rival").expect(201);
    sale.post("/orders/2/confirm").expect(200);
    browser.sees(&["Sold out", "Gone"]);
    browser.screenshot("gone");
    sale.post("/pause").expect(200);
    browser.sees(&["The sale is paused"]);
    sale.put("", &with(runners(1), json!({"ends_at": in_seconds(-1)}))).expect(200);
    browser.sees(&["The sale has ended"]);
    browser.screenshot("ended");
    assert_eq!(sale.order_ids("buyer=me"), [""; 0]);
}

#[test]
fn the_page_keeps_its_place_in_line_through_a_reload_and_then_tells_the_outcome() {
    for (units, outcome) in [(3, "You got it!"), (2, "Sorry, others were quicker")] {
        let shop = Shop::open(Setup::sqlite(), &runners(units));
        shop.database.block_orders();
        shop.enqueue(2);
        let browser = open_page(&shop.nodes[0]);
        browser.sees(&["On sale now"]);
        browser.click("#buy");
        browser.sees(&["You are in line", "Your place\n3"]);
        browser.screenshot("queued");
        browser.reload();
        browser.sees(&["You are in line", "Your place\n3"]);
        browser.click("#buy");
        assert!(!browser.text().contains("checkout"));
        shop.database.unblock_orders();
        browser.sees(&[outcome]);
        assert_eq!(shop.sale(0).order_ids("buyer=me").len(), 1);
    }
}

#[test]
fn the_page_follows_a_hold_that_runs_out_is_paid_late_or_is_given_up_and_obeys_a_cooldown() {
    let node = Server::start();
    let sale = node.sale(&with(runners(1), json!({"hold_seconds": 1})));
    let browser = open_page(&node);
    browser.sees(&["On sale now"]);
    browser.click("#buy");
    browser.sees(&["Your hold ran out", "1 left"]);
    browser.screenshot("expired");
    assert!(!browser.text().contains("checkout"));
    let late = format!("/orders/{}", sale.order_ids("")[0]);
    sale.post(&format!("{late}/confirm")).expect(200);
    browser.sees(&["It is yours"]);
    sale.post(&format!("{late}/cancel?force=true")).expect(200);
    browser.sees(&["Your order was cancelled", "1 left"]);

    let two = json!([{"sku": "a", "stock": 1, "name": null}, {"sku": "b", "stock": 7}]);
    sale.put("", &with(runners(1), json!({"items": two, "cooldown_seconds": 3600}))).expect(200);
    browser.sees(&["7 left"]);
    browser.click(".item");
    browser.click("#buy");
    browser.sees(&["You got it!"]);
    browser.click("#release");
    browser.command("/alert/accept", &json!({}));
    browser.sees(&["Your order was cancelled", "1 left"]);
    browser.click("#buy");
    browser.sees(&["Try again in 59:"]);
    browser.screenshot("cooling");
    browser.click(".item + .item");
    browser.click("#buy");
    browser.sees(&["b × 1"]);
    let statuses =
        sale.pages("/orders?", "orders").into_iter().map(|mut order| order["status"].take());
    assert_eq!(statuses.collect::<Vec<_>>(), ["cancelled", "cancelled", "held"]);
}

#[test]
fn the_page_resends_one_id_until_the_server_is_back() {
    let mut node = Server::start_after(&format!("STOCKGATE_LISTEN=127.0.0.1:{}", free_port()));
    node.sale(&with(runners(9), json!({"limit_per_buyer": 9})));
    let browser = open_page(&node);
    browser.sees(&["On sale now"]);
    // The first order that gets through loses its answer.
    browser.eval(
        "(() => { const real = fetch; window.fetch = async (url, request) => {
            const answer = await real(url, request);
            if (answer.status === 201) throw new TypeError('lost');
            return answer;
        }; })()",
    );
    node.kill();
    browser.sees(&["No connection"]);
    browser.click("#buy");
    browser.sees(&["Placing your order", "Still trying"]);
    browser.screenshot("delayed");
    node.restart();
    browser.sees(&["You got it!"]);
    assert_eq!(node.the_sale().levels(), [8, 1, 0]);
}

#[test]
fn a_second_window_follows_the_first_and_a_press_orders_only_what_was_chosen() {
    let node = Server::start();
    let items = json!([{"sku": "a", "stock": 5}, {"sku": "b", "stock": 7}]);
    let sale = node.sale(&with(guarded(0), json!({"items": items, "limit_per_buyer": 2})));
    let browser = open_page(&node);
    browser.sees(&["7 left"]);
    browser.eval(&format!("void (window.other = open('{}', '', 'popup'))", link(&node, json!({}))));
    let other_sees = |words: &str| {
        eventually(|| {
            browser.eval(&format!("other.document.body?.innerText.includes('{words}')")) == true
        });
    };
    other_sees("7 left");
    browser.click(".item + .item");
    // A tab that was closed before its order got through leaves this entry.
    let lost = json!({"attempt": {"id": "0b5e7a0e-0000-4000-8000-000000000000", "sku": "a", "quantity": 1, "at": 0}});
    browser.eval(&format!("[localStorage.setItem('stockgate drop me', '{lost}'), document.getElementById('buy').click()]"));
    browser.sees(&["b × 1"]);
    other_sees("b × 1");
    assert_eq!((sale.order_ids("").len(), sale.levels()), (1, [5, 0, 0]));
}
