//! `stockgate sale restore`, `rewind` and `resume --force`, against a real server.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::support::{
    cli::{Cli, CommandOutput},
    relay::Relay,
    server::{Api, Server, stock, with},
    shop::{Setup, for_each_setup},
};

for_each_setup!([sqlite, mysql]: an_export_restores_every_order_as_it_was);

fn rewound(server: &Server, units: u64) -> Api {
    let sale = server.sale(&with(stock(units), json!({"hold_seconds": 600})));
    sale.post("/rewind").expect(200);
    sale
}

fn order(id: &str, status: &str) -> Value {
    json!({"id": id, "buyer": "x", "items": [{"sku": "a"}], "status": status})
}

fn write(server: &Server, orders: impl IntoIterator<Item = Value>) {
    let lines: Vec<_> = orders.into_iter().map(|order| order.to_string()).collect();
    fs::write(server.path("orders.jsonl"), lines.join("\n")).unwrap();
}

fn restore(server: &Server) -> CommandOutput {
    server.sale_command("restore drop orders.jsonl")
}

/// The teardown expects no sale to be rewound.
fn resume(server: &Server) {
    server.sale_command("resume drop --force").text();
}

fn orders_by_id(sale: &Api) -> Vec<Value> {
    let mut orders = sale.pages("/orders?limit=1000", "orders");
    orders.sort_by_key(|order| order["id"].to_string());
    orders
}

fn an_export_restores_every_order_as_it_was(setup: Setup) {
    let texts = [
        "007",
        "=1+1",
        "'x",
        "a;=1",
        "a;'=1",
        "1.83E+18",
        "1834567890123450000",
        "3-4",
        "李,\"四\"",
        "??",
    ];
    let items: Vec<_> = texts.iter().map(|sku| json!({"sku": sku, "stock": 99})).collect();
    let terms = json!({"items": items, "hold_seconds": 600});
    let old = Server::start();
    let sale = old.sale(&terms);
    for text in texts {
        let items = json!([{"sku": text, "quantity": 2}, {"sku": "007"}]);
        sale.order(&json!({"id": text, "buyer": text, "items": items, "metadata": {"k": text, "l": "x;", "-": 1}})).expect(201);
    }
    sale.post("/orders/007/confirm").expect(200);
    sale.post("/orders/3-4/cancel").expect(200);

    for (export, is_csv) in
        [("export drop --time-zone America/St_Johns", true), ("export drop --json", false)]
    {
        let database = setup.database();
        let new = database.node("");
        new.sale(&terms).post("/rewind").expect(200);
        let file = old.sale_command(export).out;
        for _safe_to_repeat in 0..2 {
            let said = new.sale_cli("restore drop -").run_with(file.as_bytes());
            assert_eq!(said.text(), "drop has 10 of the file's 10 orders\n");
        }
        resume(&new);

        let mut expected = orders_by_id(&sale);
        let fields = expected.iter_mut().flat_map(|order| order.as_object_mut().unwrap());
        for (_, time) in
            fields.filter(|(name, time)| is_csv && name.ends_with("_at") && time.is_string())
        {
            *time = format!("{}.000000Z", time.as_str().unwrap().split_once('.').unwrap().0).into();
        }
        assert_eq!(orders_by_id(&new.the_sale()), expected);
    }
}

#[test]
fn units_come_back_first_and_those_who_paid_go_before_holds_across_the_whole_file() {
    let server = Server::start();
    let sale = server.sale(&with(stock(2500), json!({"hold_seconds": 600})));
    sale.buy("refunded", "x").expect(201);
    sale.post("/orders/refunded/confirm").expect(200);
    sale.post("/rewind").expect(200);
    let paid = (0..2500).map(|n| order(&format!("o{n}"), "confirmed"));
    let ended = [
        json!({"id": "refunded", "status": "cancelled"}),
        json!({"id": 404, "status": "expired"}),
        order("left", "held"),
        json!({"id": "left", "status": "cancelled", "items": []}),
    ];
    write(&server, [order("unpaid", "held")].into_iter().chain(paid).chain(ended));

    let said = restore(&server);

    said.refused("1 order could not be restored");
    assert!(said.err.contains("skipping 1 ended order"), "{}", said.err);
    let (failure, summary) = said.out.split_once('\n').unwrap();
    assert!(
        failure.starts_with("line 1: held order `unpaid` of buyer `x`: ")
            && failure.ends_with("(sold_out)"),
        "{failure}"
    );
    assert_eq!(summary, "drop has 2,503 of the file's 2,504 orders\n");
    assert_eq!(sale.levels(), [0, 0, 2500]);
    assert_eq!(sale.order_ids("status=cancelled"), ["refunded", "left"]);
    let report: Value =
        serde_json::from_str(&server.sale_command("restore drop orders.jsonl --json").out).unwrap();
    assert_eq!([&report["failed"][0]["id"], &report["failed"][0]["code"]], ["unpaid", "sold_out"]);

    server.sale_command("put drop --item a=2501").text();
    restore(&server).text();
    assert_eq!(sale.levels(), [0, 1, 2500]);
    resume(&server);
}

#[test]
fn large_orders_are_split_by_their_bytes() {
    let server = Server::start();
    let sale = rewound(&server, 1);
    let items: Vec<_> =
        (0..20).map(|n| json!({"sku": format!("{}{n}", "鞋".repeat(120))})).collect();
    write(
        &server,
        (0..700).map(|n| with(order(&n.to_string(), "cancelled"), json!({"items": items}))),
    );
    assert!(fs::metadata(server.path("orders.jsonl")).unwrap().len() > 4 << 20);
    restore(&server).text();
    assert_eq!(sale.order_ids("limit=100").len(), 700);
    resume(&server);
}

#[test]
fn a_fault_on_the_last_line_sends_nothing_and_a_dry_run_needs_no_server() {
    let server = Server::start();
    let sale = rewound(&server, 2000);
    let good = || (0..1500).map(|n| order(&n.to_string(), "confirmed"));
    write(&server, good().chain([order("last", "\u{1b}[2Jpaid")]));
    let said = restore(&server);
    said.refused("orders.jsonl: line 1501: status");
    assert!(!said.err.contains('\u{1b}'));
    write(&server, [with(order("o", "confirmed"), json!({"sale": "other"}))]);
    restore(&server).refused("line 1: this order is of the sale `other`");
    write(&server, []);
    restore(&server).refused("has no orders");

    write(&server, good());
    let dry_run = ["sale", "restore", "drop", "orders.jsonl", "--dry-run"];
    assert_eq!(
        Cli::in_folder(server.folder.path(), &dry_run).run().text(),
        "the file has 1,500 orders, 1,500 confirmed; nothing was sent\n"
    );
    assert_eq!(sale.levels(), [2000, 0, 0]);
    resume(&server);
}

#[test]
fn a_restore_goes_on_after_a_503_and_after_a_lost_answer() {
    let server = Server::start_after("trap '' XFSZ");
    let (sale, relay) = (rewound(&server, 5), Relay::to(&server));
    write(&server, [order("first", "confirmed")]);
    server.limit_file_size(0);
    let mut command = server.sale_cli("restore drop orders.jsonl").0;
    let mut running = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(running.stderr.take().unwrap()).lines();
    let note = notes.next().unwrap().unwrap();
    server.limit_file_size(rlimit::INFINITY);
    assert!(running.wait().unwrap().success());
    assert!(note.starts_with("trying again") && note.ends_with("(unavailable)"), "{note}");

    write(&server, [order("second", "confirmed")]);
    relay.lose_next_change();
    let said =
        server.sale_cli("restore drop orders.jsonl").env("STOCKGATE_URL", &relay.url()).run();
    assert!(said.has_succeeded && said.err.contains("504"), "{said:?}");
    assert_eq!(sale.order_ids("limit=9"), ["first", "second"]);
    resume(&server);
}

#[test]
fn every_command_says_that_a_sale_is_rewound_and_what_to_do() {
    let server = Server::start();
    let sale = server.sale(&stock(5));
    write(&server, [order("o", "confirmed")]);
    restore(&server).refused("first run: stockgate sale rewind drop");
    server.sale_cli("rewind drop").run_at_terminal("n\n").refused("nothing was changed");
    assert_eq!(sale.get("").expect(200)["state"], "open");

    for words in ["rewind drop", "show drop", "audit drop", "pause drop"] {
        let said = server.sale_command(words);
        assert!(
            said.text().contains("drop is rewound") && said.out.contains("sale restore drop FILE"),
            "{said:?}"
        );
    }
    assert!(server.sale_command("list").text().contains("drop  rewound"));
    assert_eq!(server.sale_command("audit drop --json").json(), sale.get("/audit").expect(200));
    for words in ["resume drop", "close drop"] {
        server.sale_command(words).refused("stockgate sale resume drop --force");
    }

    assert_eq!(
        server.sale_command("resume drop --force").text(),
        "drop is open: 5 available, 0 held, 0 sold\n"
    );
    server.sale_command("close drop").text();
    restore(&server).refused("drop is closed");
}

#[test]
fn a_lost_sale_is_made_again_as_the_manual_says_and_sells_nothing_meanwhile() {
    let server = Server::start();
    let (sale, page) = (server.the_sale(), fs::read_to_string("docs/cli.md").unwrap());
    let section = page.split_once("### A sale that the backup does not have").unwrap().1;
    let commands: Vec<_> =
        section.lines().filter_map(|line| line.strip_prefix("stockgate sale ")).collect();
    fs::write(server.path("stock.csv"), "SKU,Stock\na,2").unwrap();
    assert_eq!(commands.len(), 3);
    for (words, refusal) in commands.into_iter().zip(["not_started", "paused", "paused"]) {
        // The true start has passed, and the true end has not.
        let words = words
            .replace("2027-06-18T10", "2020-06-18T10")
            .replace("2027-06-18T12", "2099-06-18T12");
        server.sale_command(&words.replace("spring", "drop").replace(".xlsx", ".csv")).text();
        sale.buy("early", "y").refused(409, refusal);
    }
    write(&server, [order("o", "confirmed")]);
    restore(&server).text();
    resume(&server);
    sale.buy("next", "y").expect(201);
    assert_eq!(sale.levels(), [0, 1, 1]);
}
