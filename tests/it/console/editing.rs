//! The form of a sale's terms.

use serde_json::{Value, json};

use super::{Console, ENTER, offers};
use crate::support::{
    browser::Browser,
    relay::Relay,
    server::{Server, stock, with},
};

fn fill_new_sale(console: &Console) {
    console.fill("#name", "drop");
    console.click_when_enabled("#add-item");
    console.fill("[name=sku]", "cap");
    console.fill("[name=stock]", "1,200");
}

fn exact_terms() -> Value {
    json!({"items": [{"sku": "a", "stock": 5, "name": " Cap ", "limit_per_buyer": 1}, {"sku": "b", "stock": 6}],
        "starts_at": "2020-10-25T00:30:07.123456Z", "ends_at": "2099-01-01T00:00:00.000001Z",
        "limit_per_buyer": 3, "hold_seconds": 90, "cooldown_seconds": 7200})
}

#[test]
fn a_new_sale_needs_a_deliberate_start_at_one_real_moment() {
    let node = Server::start();
    let browser = Browser::desktop();
    browser.devtools("Emulation.setTimezoneOverride", &json!({"timezoneId": "Europe/Berlin"}));
    let console = Console::sign_in(browser, &format!("http://{}/console#/new", node.api.address));
    assert_eq!(console.property("#zone", "value"), "Europe/Berlin");
    fill_new_sale(&console);
    for (time, refusal) in [
        ("", "Give a time, or choose Now"),
        ("2020-01-01T10:00", "already passed"),
        ("2099-03-29T02:30", "does not exist in Europe/Berlin"),
        ("2099-10-25T02:30", "comes twice in Europe/Berlin"),
    ] {
        console.set_time("#starts", time);
        console.click_when_enabled("#save");
        console.reads("footer .notice", refusal);
    }
    console.set_time("#starts", "2099-10-25T03:00");
    console.property("#ends", "focus()");
    console.press(&['1', '1']);
    console.click_when_enabled("#save");
    console.reads("footer .notice", "End: Give a whole date and time");
    console.set_time("#ends", "2099-10-25T01:59");
    console.click_when_enabled("#save");
    console.reads("footer .notice", "must be after the start");
    console.set_time("#ends", "2099-10-26T00:00");
    console.fill("[name=name]", "Cap");
    console.fill("[name=limit]", "two");
    console.click_when_enabled("#save");
    console.reads("footer .notice", "Limit per buyer of cap: Give a whole number");
    console.fill("[name=limit]", "2");
    console.fill("#cooldown", &format!("10{ENTER}"));
    node.the_sale().get("").refused(404, "unknown_sale");

    console.save();
    let sale = node.the_sale().get("").expect(200);
    assert_eq!(offers(&sale), json!([["cap", 1200, "Cap", 2]]));
    assert_eq!(sale["starts_at"], "2099-10-25T02:00:00.000000Z");
    assert_eq!(sale["ends_at"], "2099-10-25T23:00:00.000000Z");
    assert_eq!(sale["cooldown_seconds"], 10);
}

#[test]
fn a_new_sale_never_replaces_one_and_survives_a_lost_answer() {
    let node = Server::start();
    let (sale, relay) = (node.sale(&stock(5)), Relay::to(&node));
    let console = Console::sign_in(Browser::desktop(), &relay.console("#/new"));
    fill_new_sale(&console);
    console.click("#start-now");
    console.click_when_enabled("#save");
    console.sees(&["There is already a sale called drop"]);
    assert_eq!(sale.levels(), [5, 0, 0]);

    console.fill("#name", "second");
    relay.lose_next_change();
    console.click_when_enabled("#save");
    console.sees(&["may or may not be saved"]);
    console.fill("[name=stock]", "7");
    console.click_when_enabled("#save");
    console.sees(&["Your earlier try has probably made second"]);
    console.fill("[name=stock]", "1200");
    console.save();
    assert_eq!(node.api.under("/v1/sales/second").levels(), [1200, 0, 0]);
}

#[test]
fn an_edit_keeps_every_term_that_was_not_touched() {
    let node = Server::start();
    let sale = node.sale(&exact_terms());
    let before = sale.get("").expect(200);
    let console = Console::at(&node, "#/sales/drop/edit");
    // In Berlin the start is a time that came twice, when the clocks went back.
    console.choose("#zone", "Europe/Berlin");
    assert_eq!(console.property("#starts", "value"), "2020-10-25T02:30:07");
    console.fill("#limit", "");
    console.click_when_enabled("#tab-orders");
    console.sees(&["No orders yet"]);
    console.command("/back", &json!({}));
    console.sees(&["To save: Limit per buyer"]);
    let may_leave = || console.eval("dispatchEvent(new Event('beforeunload', {cancelable: true}))");
    assert_eq!(may_leave(), false);
    console.save();
    assert_eq!(may_leave(), true);
    assert_eq!(sale.get("").expect(200), with(before, json!({"limit_per_buyer": null})));
}

#[test]
fn an_edit_that_meets_another_loses_neither() {
    let node = Server::start();
    let sale = node.sale(&exact_terms());
    let console = Console::at(&node, "#/sales/drop/edit");
    console.wait_for("#limit");
    console.fill("#limit", "4");
    console.fill("[name=name]", "Red cap");
    let items = json!([{"sku": "a", "stock": 50, "name": " Cap ", "limit_per_buyer": null}, {"sku": "c", "stock": 1}]);
    let theirs = with(exact_terms(), json!({"items": items, "hold_seconds": 120}));
    let theirs = sale.put("", &theirs).expect(200);
    console.click_when_enabled("#save");
    console.sees(&["changed meanwhile, in: Time to pay · Items (1 added, 1 changed, 1 removed)"]);
    assert_eq!(sale.get("").expect(200), theirs);

    console.save();
    let saved = sale.get("").expect(200);
    assert_eq!(offers(&saved), json!([["a", 50, "Red cap", null], ["c", 1, null, null]]));
    assert_eq!(saved, with(theirs, json!({"items": saved["items"], "limit_per_buyer": 4})));
}

#[test]
fn an_edit_that_would_open_an_ended_sale_says_so() {
    let node = Server::start();
    node.sale(&with(stock(1), json!({"ends_at": "2020-01-01T00:00:00Z"})));
    let console = Console::at(&node, "#/sales/drop/edit");
    console.reads("#save", "Save changes");
    console.set_time("#ends", "2099-01-01T00:00");
    console.reads("#save", "Save and open now");
}
