//! A sale from its file to its export, and what the operator does on the way.

use serde_json::json;

use super::{Console, ENTER, offers};
use crate::support::{
    browser::Browser,
    crowd, eventually,
    receiver::Receiver,
    relay::Relay,
    server::{Server, stock, with},
};

#[test]
fn a_whole_drop_runs_from_upload_to_export_under_a_prefix() {
    let node = Server::start();
    let (relay, sale) = (Relay::to(&node), node.the_sale());
    let console = Console::sign_in(Browser::desktop(), &relay.console(""));
    console.click_when_enabled(".empty a");
    console.give_file(&node, "stock.csv", "SKU,Name,Stock\na,Runner,10\n007,Cap,3\n,Photo,1\n");
    console.sees(&["2 items, 13 units", "no SKU"]);
    console.fill("#name", "drop");
    console.fill("#limit", "1");
    console.fill("#hold", "10");
    console.choose("#zone", "Asia/Shanghai");
    console.set_time("#starts", "2099-01-01T10:00");
    console.screenshot("console-new");
    console.save();
    console.sees(&["Scheduled", "Opens in", "1 Jan 2099, 10:00 (Asia/Shanghai)"]);
    let made = sale.get("").expect(200);
    assert_eq!(offers(&made), json!([["a", 10, "Runner", null], ["007", 3, "Cap", null]]));
    assert_eq!(made["starts_at"], "2099-01-01T02:00:00.000000Z");
    assert_eq!([&made["limit_per_buyer"], &made["hold_seconds"]], [1, 600]);
    sale.buy("early", "early").refused(409, "not_started");

    console.click_when_enabled("#tab-edit");
    console.wait_for("#starts");
    console.click("#start-now");
    console.reads("#save", "Save and open now");
    console.save();
    crowd(40, |n| sale.buy(&format!("o{n}"), &format!("b{n}")));
    let winners = sale.order_ids("");
    for id in &winners[..4] {
        sale.post(&format!("/orders/{id}/confirm")).expect(200);
    }
    console.reads("#stock-chart .legend", "Sold 4 Held 6 Available 3");
    console.reads("#answers-chart .legend", "Won 10 Sold out 30 Not open 1");
    console.screenshot("console-live");

    console.click_when_enabled("#pause");
    console.reads("#state", "Paused");
    sale.buy("late", "late").refused(409, "paused");
    console.click_when_enabled(".restock");
    console.wait_for("#amount");
    console.fill("#amount", "5");
    console.agree();
    console.click_when_enabled("#pause");
    console.reads("#state", "Open");
    sale.buy("late", "=1+1").expect(201);

    console.click_when_enabled("#tab-orders");
    console.wait_for("#find");
    console.fill("#find", &format!("{}{ENTER}", winners[0]));
    eventually(|| console.property("tbody", "rows.length") == 1);
    console.click_when_enabled(".cancel");
    console.reads("dialog", "Cancel a confirmed order?");
    assert_eq!(sale.levels(), [4, 7, 4]);
    console.agree();
    assert_eq!(sale.levels(), [5, 7, 3]);

    console.click_when_enabled("#end");
    console.agree();
    console.reads("#state", "Ended");
    sale.buy("last", "last").refused(409, "ended");
    console.click_when_enabled("#close");
    console.reads("dialog", "Still held 7");
    console.click_when_enabled("#yes");
    console.reads("dialog", "The sale has held orders");
    for id in sale.order_ids("status=held") {
        sale.post(&format!("/orders/{id}/cancel")).expect(200);
    }
    console.reads("dialog", "Sold 3 Still held 0 Unsold 15");
    console.screenshot("console-close");
    console.agree();
    console.reads("#state", "Closed");
    console.reads("table", "Unsold at the close");
    console.reads("tbody", "Runner a 15 3 12");
    console.screenshot("console-closed");
    console.click_when_enabled("#tab-edit");
    console.sees(&["This sale is closed"]);
    console.click_when_enabled("#tab-records");
    console.click_when_enabled("#audit");
    console.sees(&["Everything adds up"]);
    console.click_when_enabled("#export");
    let file = console.downloaded("drop-orders.csv");
    assert_eq!(file, sale.get("/export?time_zone=Asia/Shanghai").text);
    assert!(file.lines().count() == 12 && file.contains("'=1+1"), "{file}");
}

#[test]
fn a_restock_adds_once_after_a_double_click_a_lost_answer_or_a_rival() {
    let node = Server::start();
    let terms = |units: u64| {
        json!({"items": [{"sku": "a", "stock": units, "name": "Cap", "limit_per_buyer": 2}],
            "starts_at": "2020-01-01T00:00:00.123456Z", "cooldown_seconds": 61})
    };
    let (sale, relay) = (node.sale(&terms(100)), Relay::to(&node));
    let mut expected = sale.get("").expect(200);
    let console = Console::sign_in(Browser::desktop(), &relay.console("#/sales/drop"));
    let begin = |units: &str| {
        console.click_when_enabled(".restock");
        console.wait_for("#amount");
        console.fill("#amount", units);
    };
    begin("50");
    console.reads("dialog", "100 → 150");
    console.double_click("#yes");
    console.sees(&["is now 150"]);
    expected["items"][0] =
        with(expected["items"][0].take(), json!({"stock": 150, "available": 150}));
    assert_eq!(sale.get("").expect(200), expected);

    begin("50");
    relay.lose_next_change();
    console.click_when_enabled("#yes");
    console.reads("dialog", "may or may not be saved");
    console.agree();
    assert_eq!(sale.levels(), [200, 0, 0]);

    begin("50");
    sale.put("", &terms(250)).expect(200);
    console.click_when_enabled("#yes");
    console.reads("dialog", "nothing was saved");
    assert_eq!(sale.levels(), [250, 0, 0]);
    console.agree();
    assert_eq!(sale.levels(), [300, 0, 0]);

    sale.buy("one", "one").expect(201);
    begin("0");
    console.click("#set");
    console.reads("#yes", "Set the total to 0");
    console.click_when_enabled("#yes");
    console.wait_for("dialog .notice:not(:empty)");
    console.fill("#amount", "7");
    console.agree();
    assert_eq!(sale.levels(), [6, 0, 1]);
}

#[test]
fn a_double_click_on_pause_does_not_resume() {
    let node = Server::start();
    let sale = node.sale(&stock(1));
    let console = Console::at(&node, "#/sales/drop");
    console.wait_for("#pause");
    console.double_click("#pause");
    console.wait_for("#pause:not([aria-disabled])");
    assert_eq!(sale.get("").expect(200)["state"], "paused");
}

#[test]
fn an_order_that_is_paid_while_the_dialog_is_open_is_not_cancelled() {
    let node = Server::start();
    let sale = node.sale(&with(stock(5), json!({"hold_seconds": 600})));
    for (id, buyer) in [("one", "ann"), ("two", "bob"), ("ann", "cy")] {
        sale.buy(id, buyer).expect(201);
    }
    let metadata = json!({"metadata": {"payment": 1_876_543_210_987_654_321_u64}});
    sale.send("POST", "/orders/one/confirm", metadata.to_string()).expect(200);
    let console = Console::at(&node, "#/sales/drop/orders?find=ann");
    console.reads("tbody", "1876543210987654321");
    console.reads("tbody", "ann cy");
    assert!(!console.text().contains("bob"));
    console.click_when_enabled(".cancel");
    console.wait_for("dialog");
    sale.post("/orders/ann/confirm").expect(200);
    console.click_when_enabled("#yes");
    console.reads("dialog", "It has just been paid");
    assert_eq!(sale.levels(), [2, 1, 2]);
}

#[test]
fn a_sale_that_has_not_started_can_be_ended_and_deleted_but_only_on_a_yes() {
    let node = Server::start();
    let sale = node.sale(&with(stock(1), json!({"starts_at": "2099-01-01T00:00:00Z"})));
    let console = Console::at(&node, "#/sales/drop");
    for button in ["#end", "#delete"] {
        console.click_when_enabled(button);
        console.wait_for("dialog");
        // The focus starts on the button that cancels.
        console.press(&[ENTER]);
        eventually(|| console.property("dialog", "open").is_null());
    }
    assert_eq!(sale.get("").expect(200)["state"], "scheduled");
    console.click_when_enabled("#end");
    console.agree();
    assert_eq!(sale.get("").expect(200)["state"], "ended");
    console.click_when_enabled("#delete");
    console.agree();
    console.sees(&["No sales yet"]);
    sale.get("").refused(404, "unknown_sale");
    console.command("/back", &json!({}));
    console.sees(&["There is no such sale"]);
}

#[test]
fn a_delete_shows_what_is_sold_now_offers_the_export_and_wants_the_name() {
    let node = Server::start();
    let (sale, relay) =
        (node.sale(&with(stock(5), json!({"hold_seconds": 600}))), Relay::to(&node));
    for id in ["1", "2", "3"] {
        sale.buy(id, id).expect(201);
    }
    sale.post("/pause").expect(200);
    let console = Console::sign_in(Browser::desktop(), &relay.console("#/sales/drop"));
    console.click_when_enabled("#delete");
    console.reads("#loss", "0 units sold");
    sale.post("/orders/1/confirm").expect(200);
    console.reads("#loss", "1 unit sold");
    console.click_when_enabled("#yes");
    console.reads("dialog", "Type the sale's name");
    console.screenshot("console-delete");
    console.click_when_enabled("#export-first");
    assert_eq!(console.downloaded("drop-orders.csv").lines().count(), 4);

    let payer = sale.clone();
    relay.before_next_edit(move || {
        for id in ["2", "3"] {
            payer.post(&format!("/orders/{id}/confirm")).expect(200);
        }
    });
    console.fill("#typed-name", &format!("drop{ENTER}"));
    console.reads("dialog", "nothing was deleted");
    console.reads("#loss", "3 units sold");
    assert_eq!((sale.levels(), console.property("#typed-name", "value")), ([2, 0, 3], json!("")));
    console.fill("#typed-name", "drop");
    console.agree();
    sale.get("").refused(404, "unknown_sale");
}

#[test]
fn failed_webhooks_are_listed_retried_and_discarded() {
    let shop = Receiver::answering(|_| 500);
    let node = Server::start_after(&format!("export {}", shop.variable()));
    let sale = node.sale(&stock(5));
    sale.buy("first", "ann").expect(201);
    let console = Console::at(&node, "#/sales/drop/webhooks");
    console.sees(&["1 failing", "order.confirmed", "first", "it answered 500"]);
    console.screenshot("console-webhooks");
    console.click_when_enabled("#retry");
    console.sees(&["Sending them again"]);
    console.click_when_enabled("#discard");
    console.wait_for("dialog");
    assert_eq!(sale.get("/webhooks").expect(200)["retrying"], 1);
    console.agree();
    console.sees(&["No failed webhooks"]);
    assert_eq!(sale.get("/webhooks").expect(200)["failures"], json!([]));
}

#[test]
fn a_lost_answer_to_pause_leaves_no_failure_beside_resume() {
    let node = Server::start();
    node.sale(&stock(1));
    let relay = Relay::to(&node);
    let console = Console::sign_in(Browser::desktop(), &relay.console("#/sales/drop"));
    relay.lose_next_change();
    console.click_when_enabled("#pause");
    console.reads("#pause:not([aria-disabled])", "Resume");
    assert!(!console.text().contains("504"));
}
