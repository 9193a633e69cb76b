//! A sale whose ledger has gone back in time.

use serde_json::{Value, json};

use super::{Console, ENTER};
use crate::support::{
    eventually,
    receiver::Receiver,
    server::{Server, stock, with},
};

#[test]
fn a_rewound_sale_is_plain_and_is_resumed_only_by_typing_its_name() {
    let node = Server::start();
    let sale = node.sale(&stock(5));
    node.api.put("/v1/sales/newer", &stock(1)).expect(201);
    sale.buy("kept", "ann").expect(201);
    let console = Console::at(&node, "#/");
    console.reads("tbody tr", "newer");
    sale.post("/rewind").expect(200);
    console.reads("tbody tr", "Rewound Stopped: it may have lost orders");
    console.screenshot("console-rewound-list");

    console.go("#/sales/drop/records");
    console.reads("#state", "Rewound");
    console.reads("#rewound", "stockgate sale restore drop FILE");
    console.click_when_enabled("#audit");
    console.reads(".result .notice.bad", "The stored orders add up, but some may be missing.");
    console.screenshot("console-rewound");

    console.click_when_enabled("#pause");
    console.reads("#risk", "4 units");
    console.click_when_enabled("#yes");
    console.reads("dialog", "Type the sale's name to resume it");
    console.screenshot("console-rewound-resume");
    assert_eq!(sale.get("").expect(200)["rewound"], true);
    console.fill("#typed-name", &format!("drop{ENTER}"));
    console.reads("#state", "Open");
    assert_eq!(console.property("#rewound", "id"), Value::Null);
    sale.buy("next", "bob").expect(201);
}

#[test]
fn an_edit_of_a_rewound_sale_does_not_open_it_or_say_that_it_will() {
    let node = Server::start();
    let sale = node.sale(&with(stock(5), json!({"starts_at": "2999-01-01T00:00:00Z"})));
    sale.post("/rewind").expect(200);
    let console = Console::at(&node, "#/sales/drop/edit");
    console.click_when_enabled("#start-now");
    console.sees(&["Stays stopped until you resume it"]);
    console.reads("#save", "Save changes");
    console.save();
    let saved = sale.get("").expect(200);
    assert_eq!([&saved["starts_at"], &saved["rewound"]], [&Value::Null, &json!(true)]);
    sale.post("/resume?force=true").expect(200);
}

#[test]
fn numbers_of_16_digits_are_shown_whole_and_page_the_orders() {
    let shop = Receiver::answering(|_| 500);
    let node = Server::start_after(&format!("export {}", shop.variable()));
    let sale = node.sale(&stock(600));
    sale.post("/rewind").expect(200);
    let order = |n| json!({"id": format!("o{n}"), "buyer": "x", "items": [{"sku": "a"}], "status": "confirmed"});
    let orders: Vec<_> = (0..502).map(order).collect();
    sale.send("POST", "/restore", json!({"orders": orders}).to_string()).expect(200);
    sale.post("/resume?force=true").expect(200);

    let console = Console::at(&node, "#/sales/drop/webhooks");
    let first_failure = || sale.get("/webhooks").expect(200)["failures"][0]["event"]["seq"].take();
    eventually(|| first_failure().is_u64());
    let seq = first_failure().to_string();
    assert_eq!(seq.len(), 16);
    console.reads("tbody", &format!("{seq} · order.confirmed"));

    console.go("#/sales/drop/orders");
    console.click_when_enabled("#more");
    console.sees(&["of 502"]);
    assert_eq!(console.property("#more", "hidden"), true);
}
