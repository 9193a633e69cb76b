//! The importer behind `POST /v1/stock-files`.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{table, workbook};
use crate::support::server::{ADMIN_KEY, SHOP_KEY, Server};

#[test]
fn an_upload_gives_items_that_can_be_put_and_stores_nothing() {
    let server = Server::start();
    let book = workbook(
        &table(&[&["货号", "名称", "库存"], &["007", "跑鞋", "5"], &["", "海报", "1"]]),
        |_| {},
    );
    let file = server.api.send("POST", "/v1/stock-files", &book).expect(200);
    let expected = json!({
        "items": [{"sku": "007", "stock": 5, "name": "跑鞋"}], "units": 5, "columns": ["货号", "名称", "库存"],
        "sku_column": "货号", "stock_column": "库存", "name_column": "名称", "encoding": null, "sheet": "Sheet1",
        "notes": ["row 3: skipped, for having no SKU"],
    });
    assert_eq!(file, expected);
    assert_eq!(server.api.get("/v1/sales").expect(200)["sales"], json!([]));
    assert_eq!(server.sale(&json!({"items": file["items"]})).levels(), [5, 0, 0]);
    server.api.with_key(SHOP_KEY).send("POST", "/v1/stock-files", &book).refused(403, "forbidden");
}

#[test]
fn a_refusal_names_the_parameter_that_settles_it() {
    let server = Server::start();
    let upload = |query| {
        server.api.send("POST", &format!("/v1/stock-files?{query}"), "Code,Stock\na,1\na,2\n")
    };
    let problem = upload("").refused(422, "bad_stock_file");
    assert_eq!(
        [&problem["option"], &problem["choices"]],
        [&json!("sku_column"), &json!(["Code", "Stock"])]
    );
    assert_eq!(
        upload("sku_column=Code").refused(422, "bad_stock_file")["option"],
        "sum_duplicates"
    );
    assert_eq!(upload("sku_column=Code&sum_duplicates=true").expect(200)["units"], 3);
    upload("sku=Code").invalid("unknown field");
}

#[test]
fn an_oversized_upload_is_refused_before_it_is_sent() {
    let server = Server::start();
    let head = format!(
        "POST /v1/stock-files HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 33554433\r\n\r\n"
    );
    let status = BufReader::new(server.send_raw(&head)).lines().next().unwrap().unwrap();
    assert_eq!(status, "HTTP/1.1 413 Payload Too Large");
}
