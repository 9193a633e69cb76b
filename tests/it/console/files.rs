//! Stock files, and their preview.

use std::fmt::Write;

use serde_json::json;

use super::{Console, offers};
use crate::support::server::Server;

#[test]
fn a_refused_file_offers_its_remedy_and_the_columns_can_be_changed() {
    let node = Server::start();
    let console = Console::at(&node, "#/new");
    console.give_file(&node, "odd.csv", b"sku,Shelf,Store,name\na,1,10,Caf\xe9\na,2,20,Caf\xe9\n");
    console.wait_for("#stock_column[aria-invalid=true]");
    console.screenshot("console-remedy");
    console.choose("#stock_column", "Shelf");
    console.click_when_enabled("#sum_duplicates");
    console.sees(&["1 item, 3 units", "is a guess"]);
    console.choose("#encoding", "windows-1251");
    console.wait_for("[name=name][value='Cafй']");
    console.choose("#stock_column", "Store");
    console.sees(&["1 item, 30 units"]);
    console.fill("#name", "drop");
    console.click("#start-now");
    console.save();
    assert_eq!(offers(&node.the_sale().get("").expect(200)), json!([["a", 30, "Cafй", null]]));
}

#[test]
fn a_file_for_a_sale_shows_what_will_change_and_keeps_names_and_limits() {
    let node = Server::start();
    let sale = node.sale(&json!({"items": [
        {"sku": "a", "stock": 5},
        {"sku": "b", "stock": 5, "name": "Cap", "limit_per_buyer": 1},
        {"sku": "c", "stock": 5},
    ]}));
    sale.buy("one", "ann").expect(201);
    let console = Console::at(&node, "#/sales/drop/edit");
    console.give_file(&node, "more.csv", "sku,stock\nb,9\nc,5\nd,2\n");
    console.sees(&["1 added, 1 changed, 1 removed", "Total 5 → 9", "it cannot be removed"]);
    console.screenshot("console-changes");
    console.click_when_enabled("#save");
    console.wait_for("footer .notice:not(:empty)");
    console.click_when_enabled("#keep-others");
    console.sees(&["1 added, 1 changed, 0 removed"]);
    console.save();
    assert_eq!(
        offers(&sale.get("").expect(200)),
        json!([
            ["a", 5, null, null],
            ["b", 9, "Cap", 1],
            ["c", 5, null, null],
            ["d", 2, null, null]
        ])
    );
}

#[test]
fn ten_thousand_items_are_paged_and_filtered_and_hide_no_later_sale() {
    let node = Server::start();
    let mut file = String::from("sku,stock\n");
    for n in 0..10_000 {
        writeln!(file, "item-{n:04},2").unwrap();
    }
    let console = Console::at(&node, "#/new");
    console.give_file(&node, "large.csv", file);
    console.sees(&["10,000 items, 20,000 units", "1–8 of 10,000"]);
    console.fill("#name", "drop");
    console.click("#start-now");
    console.save();
    console.click_when_enabled(".next");
    console.sees(&["26–50 of 10,000"]);
    console.fill(".filter", "ITEM-9999");
    console.sees(&["item-9999"]);
    assert_eq!(console.property("tbody", "rows.length"), 1);

    node.api.put("/v1/sales/later", &json!({"items": [{"sku": "a", "stock": 1}]})).expect(201);
    assert!(node.api.get("/v1/sales").expect(200)["next"].is_string());
    console.go("#/");
    console.sees(&["later", "10,000 items"]);
}

#[test]
fn what_is_typed_outlasts_another_reading_and_a_refused_file_is_not_passed_over() {
    let node = Server::start();
    let sale = node.sale(
        &json!({"items": [{"sku": "a", "stock": 5, "name": "Old"}, {"sku": "z", "stock": 1}]}),
    );
    let console = Console::at(&node, "#/sales/drop/edit");
    console.give_file(&node, "first.csv", "sku,name,stock\na,New,15\nb,Mug,2\n");
    console.sees(&["2 items, 17 units"]);
    console.fill("[aria-label='Total stock of a']", "3");
    console.fill("[aria-label='Limit per buyer of b']", "1");
    console.click_when_enabled("#keep-others");
    console.give_file(&node, "bad.csv", "sku,stock\na,1.5\n");
    console.sees(&["is a fraction"]);
    console.click_when_enabled("#save");
    console.reads("footer .notice", "Mend it, or remove it");
    console.give_file(&node, "mended.csv", "sku,name,stock\na,New,15\nb,Mug,4\n");
    console.sees(&["2 items, 19 units"]);
    console.save();
    let expected = json!([["a", 3, "New", null], ["z", 1, null, null], ["b", 4, "Mug", 1]]);
    assert_eq!(offers(&sale.get("").expect(200)), expected);

    console.click_when_enabled("#tab-edit");
    console.give_file(&node, "other.csv", "sku,stock\nq,1\n");
    console.sees(&["1 added, 0 changed, 3 removed"]);
    console.screenshot("console-file");
    console.click_when_enabled("#remove-file");
    console.sees(&["No changes yet", "Drop a spreadsheet here"]);
}

#[test]
fn a_fresh_export_lowers_no_total_in_mid_sale_without_a_yes() {
    let node = Server::start();
    let sale = node.sale(&json!({"items": [{"sku": "a", "stock": 8}, {"sku": "b", "stock": 1}]}));
    let console = Console::at(&node, "#/sales/drop/edit");
    console.give_file(&node, "export.csv", "sku,stock\nb,1\na,5\n");
    console.sees(&["Total 8 → 5, which leaves 5 to sell"]);
    sale.order(&json!({"buyer": "x", "items": [{"sku": "a", "quantity": 3}]})).expect(201);
    console.click_when_enabled("#save");
    console.reads("dialog", "Total 8 → 5, which leaves 2 to sell");
    console.screenshot("console-lower");
    console.click_when_enabled("#no");
    console.click_when_enabled("#save");
    assert_eq!(sale.levels(), [5, 0, 3]);
    console.agree();
    console.wait_for("#stock-chart");
    assert_eq!(
        offers(&sale.get("").expect(200)),
        json!([["b", 1, null, null], ["a", 5, null, null]])
    );
}
