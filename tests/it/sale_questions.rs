//! What `stockgate sale` does only after the operator agrees.

use std::fs;

use serde_json::json;

use crate::support::{
    server::{Server, stock},
    shop::{Setup, Shop, assert_served_in_order, retry_on_503},
};

#[test]
fn a_sale_with_paid_orders_is_deleted_only_on_purpose() {
    let server = Server::start();
    let sale = server.the_sale();
    let sell_two = || {
        server
            .sale(&stock(5))
            .order(&json!({"buyer": "x", "items": [{"sku": "a", "quantity": 2}]}))
            .expect(201);
        sale.post("/close").expect(200);
    };
    sell_two();
    for flags in ["", "--sold 1"] {
        let said = server.sale_cli(&format!("delete drop {flags}")).run_with(b"y\ndrop\n");
        said.refused("drop has sold 2 units, so nothing was deleted");
    }
    server.sale_cli("delete drop").run_at_terminal("y\n").refused("nothing was deleted");
    server.sale_cli("delete drop").run_at_terminal("drop\n").text();
    sell_two();
    server.sale_command("delete drop --sold 2").text();
    server.sale(&stock(5)).post("/pause").expect(200);
    server.sale_command("delete drop").text();
    sale.get("").refused(404, "unknown_sale");
}

#[test]
fn a_file_lowers_no_total_in_mid_sale_without_a_yes() {
    let server = Server::start();
    let sale = server.sale(&json!({"items": [{"sku": "a", "stock": 9}, {"sku": "b", "stock": 2}]}));
    let put = |csv: &str, flags: &str| {
        fs::write(server.path("stock.csv"), format!("SKU,Stock\n{csv}")).unwrap();
        server.sale_cli(&format!("put drop --stock-file stock.csv {flags}"))
    };
    put("a,8\nb,2\n", "").run().text();
    sale.order(&json!({"buyer": "x", "items": [{"sku": "a", "quantity": 3}]})).expect(201);

    let changes = "Changed SKU  Old total  New total  Held or sold  Left to sell\n\
                   a                    8          5             3             2\n\
                   c                    -          4             0             4\n";
    let (fresh_export, doubt) =
        ("c,4\na,5\nb,2\n", "the file would lower or remove 1 total in mid-sale");
    let dry = put(fresh_export, "--dry-run").run();
    assert!(dry.text().contains(changes) && dry.err.contains(doubt), "{dry:?}");
    for said in [put(fresh_export, "").run(), put(fresh_export, "").run_at_terminal("\n")] {
        said.refused(doubt);
        said.refused(changes);
    }
    put("a,8\n", "").run().refused(doubt);
    let too_low = put("a,2\nb,2\n", "--dry-run").run();
    too_low.refused("3 of `a` are held or sold");
    assert!(too_low.out.contains("1 short"), "{too_low:?}");
    assert_eq!(sale.levels(), [5, 0, 3]);

    put("a,9\nb,1\n", "--item b=0").run().text();
    put("a,7\nb,0\n", "").run_at_terminal("y\n").text();
    assert_eq!(sale.levels(), [4, 0, 3]);
    put("a,5\nb,0\n", "--yes").run().text();
    assert_eq!(sale.levels(), [2, 0, 3]);
}

#[test]
fn an_end_that_rejects_a_paused_queue_and_an_early_close_are_asked_about() {
    let shop = Shop::open(Setup::sqlite(), &stock(9));
    shop.database.block_orders();
    let (ids, server, sale) = (shop.enqueue(2), &shop.nodes[0], shop.sale(0));
    retry_on_503(|| sale.post("/pause")).expect(200);
    shop.database.unblock_orders();
    assert_eq!(server.sale_command("show drop").err, "drop has 2 orders in its queue\n");
    server.sale_command("put drop --ends-at now").refused("would reject 2 orders in the queue");
    server.sale_command("resume drop").text();
    assert_served_in_order(&sale, &ids, 2);

    server.sale_cli("close drop").run_at_terminal("\n").refused("It has not ended");
    assert_eq!(sale.get("").expect(200)["state"], "open");
    assert!(server.sale_cli("close drop").run_at_terminal("y\n").text().contains("drop is closed"));
}
