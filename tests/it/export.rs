//! Orders as CSV, for a spreadsheet.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use crate::support::{
    crowd,
    mysql::Mysql,
    server::{Api, Server, stock, with},
    shop::{Setup, for_each_setup},
};

for_each_setup!([sqlite, mysql]: every_order_is_exported_once_and_in_order);

fn rows(sale: &Api, query: &str) -> Vec<Vec<String>> {
    let text = sale.get(&format!("/export?{query}")).text;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn every_order_is_exported_once_and_in_order(setup: Setup) {
    let database = setup.database();
    let server = database.node("");
    let sale = server.sale(&with(stock(2000), json!({"hold_seconds": 600})));
    assert_eq!(
        (rows(&sale, "").len(), server.sale_command("export drop --json").json()),
        (0, json!({"orders": []}))
    );
    crowd(1100, |n| sale.buy(&format!("o{n}"), "x").expect(201));
    sale.post("/orders/o7/confirm").expect(200);

    let ids =
        |query| rows(&sale, query).into_iter().map(|mut row| row.remove(0)).collect::<Vec<_>>();
    assert_eq!(ids(""), sale.order_ids("limit=1000"));
    assert_eq!(ids("status=confirmed"), ["o7"]);
    let listed = Value::from(sale.pages("/orders?limit=1000", "orders"));
    assert_eq!(server.sale_command("export drop --json").json()["orders"], listed);
    assert_eq!(
        server.sale_command("export drop --status held -o held.csv").err,
        "held.csv has 1,099 rows\n"
    );
    server.sale_command("export drop -o held.xlsx").refused("name it .csv");
    symlink("held.csv", server.path("link")).unwrap();
    server.sale_command("export drop -o link").refused("not a plain file");
    assert_eq!(
        fs::read_to_string(server.path("held.csv")).unwrap(),
        sale.get("/export?status=held").text
    );
}

#[test]
fn excel_gets_its_mark_a_row_for_each_line_and_local_times() {
    let server = Server::start();
    let sale = server.sale(&json!({"items": [{"sku": "a", "stock": 9, "name": "跑鞋; \"42\""}, {"sku": "b", "stock": 9}]}));
    let order = json!({"id": "o", "buyer": "张三", "items": [{"sku": "a", "quantity": 2}, {"sku": "b"}], "metadata": {"price": "59"}});
    let placed: jiff::Timestamp =
        sale.order(&order).expect(201)["created_at"].as_str().unwrap().parse().unwrap();
    let at = (placed + jiff::SignedDuration::from_hours(8)).strftime("%F %T");

    let reply = sale.get("/export?time_zone=Asia/Shanghai");
    let rest = format!(r#""","{at}","{at}","","Asia/Shanghai","{{""price"":""59""}}""#);
    let expected = [
        "\u{FEFF}id,buyer,status,sku,name,quantity,reason,created_at,updated_at,expires_at,time_zone,metadata",
        &format!(r#""o","张三","confirmed","a","跑鞋; ""42""",2,{rest}"#),
        &format!(r#""o","张三","confirmed","b","",1,{rest}"#),
        "",
    ].join("\r\n");
    assert_eq!(reply.text, expected);
    assert_eq!(reply.header("content-disposition"), "attachment; filename=\"drop-orders.csv\"");
    sale.get("/export?time_zone=Mars").invalid("time_zone");
    server.api.get("/v1/sales/other/export").refused(404, "unknown_sale");
}

#[test]
fn what_a_spreadsheet_would_run_or_alter_stays_text() {
    let marked = [
        "=1+1",
        "+86138",
        "-2",
        "@SUM(A1)",
        "＝1",
        "'x",
        "007",
        "110101199003070000",
        "1E5",
        "3-4",
        "1/2",
        "12:30",
        "1.50",
        "MAR1",
        "1-Sept",
        "3月4日",
        "50%",
        "true",
    ];
    let plain =
        ["42", "0", "13800138000", "cart-81f3", "a=b", "E1", "market-1", "李四", "a@b.cn", "a;b"];
    let cases = (marked.map(|text| (text, format!("'{text}"))).into_iter())
        .chain(plain.map(|text| (text, text.into())))
        .chain([("a;=1+1;", "a;'=1+1;".into())]);
    let server = Server::start();
    for (at, (text, written)) in cases.enumerate() {
        let sale = server.api.under(&format!("/v1/sales/s{at}"));
        sale.put("", &json!({"items": [{"sku": text, "stock": 1, "name": text}]})).expect(201);
        sale.order(&json!({"id": text, "buyer": text, "items": [{"sku": text}]})).expect(201);
        let row = rows(&sale, "").remove(0);
        assert_eq!([&row[0], &row[1], &row[3], &row[4]], [&written; 4]);
    }
}

#[test]
fn an_export_that_breaks_off_fails_and_leaves_the_old_file() {
    let database = Mysql::default();
    let server = database.node_with("");
    let sale = server.sale(&stock(2000));
    crowd(1100, |n| sale.buy(&format!("o{n}"), "x").expect(201));
    fs::write(server.path("orders.csv"), "yesterday's").unwrap();
    let files = || fs::read_dir(&server.folder).unwrap().count();
    let files_before = files();

    let set_last = |items| {
        database
            .root()
            .run(&format!("UPDATE stockgate_orders SET items = '{items}' WHERE number = 1100"))
    };
    set_last("[]");
    let (direct, said) = (
        sale.try_send("GET", "/export", b""),
        server.sale_command("export drop --output orders.csv"),
    );
    set_last(r#"{"a":1}"#);

    assert!(direct.is_err());
    said.refused("the export broke off");
    assert_eq!(
        (fs::read_to_string(server.path("orders.csv")).unwrap().as_str(), files()),
        ("yesterday's", files_before)
    );
}
