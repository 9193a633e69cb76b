//! `stockgate sale`, against a real server.

use std::{fs, process::Command};

use serde_json::json;

use crate::support::{
    assert_succeeds,
    cli::Cli,
    process::free_port,
    relay::Relay,
    server::{ADMIN_KEY, BINARY, SHOP_KEY, Server, stock},
    shop::Setup,
};

#[test]
fn a_whole_drop_runs_from_the_command_line() {
    let server = Server::start();
    fs::write(server.path("stock.csv"), "SKU,Name,Stock\na,跑鞋,\"1,200\"\n,Poster,1\nb,Cap,-1\n")
        .unwrap();
    let put = server.sale_command(
        "put drop --stock-file stock.csv --limit-per-buyer 1 --hold 10m --cooldown 1h30m \
         --starts-at 2097-01-01~10:00 --ends-at 2097-01-02T10:00Z --time-zone Asia/Shanghai",
    );
    assert_eq!(
        put.text(),
        "SKU  Name  Limit  Stock  Available  Held  Sold\n\
         a    跑鞋      -  1,200      1,200     0     0\n\
         b    Cap       -      0          0     0     0\n\n\
         drop is scheduled: 1,200 available, 0 held, 0 sold\n  \
           starts    2097-01-01 10:00:00 Asia/Shanghai\n  \
           ends      2097-01-02 18:00:00 Asia/Shanghai\n  \
           limit     1 unit for each buyer\n  \
           hold      10m\n  \
           cooldown  1h 30m\n"
    );
    assert!(
        put.err.contains("row 3: skipped") && put.err.contains("row 4: read as 0"),
        "{}",
        put.err
    );
    let sale = server.the_sale();
    assert_eq!(server.sale_command("show drop --json").json(), sale.get("").expect(200));
    assert_eq!(sale.get("").expect(200)["starts_at"], "2097-01-01T02:00:00.000000Z");

    server.sale_command("put drop --starts-at now").text();
    sale.buy("o", "x").expect(201);
    assert_eq!(
        server.sale_command("pause drop").text(),
        "drop is paused: 1,199 available, 1 held, 0 sold\n"
    );
    assert_eq!(server.sale_command("resume drop --json").json()["state"], "open");
    sale.post("/orders/o/confirm").expect(200);
    server.sale_command("delete drop --yes").refused("pause or end it first (sale_open)");
    server.sale_command("put drop --starts-at 2097-01-01T10:00Z").text();
    assert_eq!(server.sale_command("put drop --ends-at now --json").json()["state"], "ended");

    assert!(
        server.sale_command("list").text().lines().nth(1).unwrap().starts_with("drop  ended  -")
    );
    assert!(server.sale_command("audit drop").text().starts_with("drop adds up"));
    assert!(
        server.sale_command("export drop").text().contains(r#""o","x","confirmed","a","跑鞋",1,"#)
    );
    let closed = server.sale_command("close drop");
    assert!(
        closed.text().starts_with(
            "SKU  Name  Limit  Stock  Sold  Unsold\n\
             a    跑鞋      -  1,200     1   1,199\n\
             b    Cap       -      0     0       0\n\n\
             drop is closed: 1 sold, and 1,199 were unsold at the close\n"
        ),
        "{closed:?}"
    );
    assert!(server.sale_command("list").text().contains("drop  closed"));
    server.sale_command("put drop --item a=9 --dry-run").refused("(sale_closed)");
    assert_eq!(server.sale_command("delete drop --yes").text(), "drop is deleted\n");
    server.sale_command("show drop").refused("there is no such sale");
    assert_eq!(server.sale_command("list --json").json(), json!({"sales": []}));
}

#[test]
fn a_put_keeps_every_term_that_it_was_not_given() {
    let server = Server::start();
    let sale = server.sale(&json!({
        "items": [{"sku": "a", "stock": 1, "name": "Runner", "limit_per_buyer": 1}, {"sku": "b=2", "stock": 2}, {"sku": "c", "stock": 3}],
        "starts_at": "2020-01-01T00:00:00.123456Z", "ends_at": "2097-01-01T00:00:00Z",
        "limit_per_buyer": 2, "hold_seconds": 600, "cooldown_seconds": 7,
    }));
    let mut expected = sale.get("").expect(200);
    let restock = |flags| server.sale_cli(&format!("put drop --json --stock-file - {flags}"));

    (expected["items"][0]["stock"], expected["items"][0]["available"]) = (json!(9), json!(9));
    assert_eq!(restock("--keep-other-items").run_with(b"SKU,Stock\na,9\n").json(), expected);

    let said = restock("").run_with(b"SKU,Stock\na,9\nb=2,2\n");
    expected["items"].as_array_mut().unwrap().pop();
    assert_eq!(said.json(), expected);
    assert!(
        said.err.contains("leaving out 1 item for which the file has no count: c"),
        "{}",
        said.err
    );

    let flags = "--item d=4 --item-name b=2=1=1 --item-limit a=none --item-limit d=3 --hold none --limit none";
    let terms =
        server.sale_command(&format!("put drop {flags} --remove-item a --dry-run --json")).json();
    let items = json!([{"sku": "b=2", "stock": 2, "name": "1=1"}, {"sku": "d", "stock": 4, "limit_per_buyer": 3}]);
    let (starts_at, ends_at) = ("2020-01-01T00:00:00.123456Z", "2097-01-01T00:00:00Z");
    assert_eq!(
        terms,
        json!({"items": items, "starts_at": starts_at, "ends_at": ends_at, "limit_per_buyer": null, "hold_seconds": null, "cooldown_seconds": 7})
    );
    assert_eq!(sale.get("").expect(200), expected);
    let put = sale.put("", &terms).expect(200);
    sale.put("", &expected).expect(200);
    assert_eq!(
        server.sale_command(&format!("put drop {flags} --remove-item a --json")).json(),
        put
    );
}

#[test]
fn a_put_never_undoes_an_edit_that_came_in_between() {
    let server = Server::start();
    let relay = Relay::to(&server);
    for (rival, status) in [(1, 201), (2, 200)] {
        let sale = server.the_sale();
        relay.before_next_edit(move || drop(sale.put("", &stock(rival)).expect(status)));
        let said = server
            .sale_command(&format!("put drop --item a=9 --starts-at now --url {}/", relay.url()));
        said.refused("someone else has just changed drop");
        assert_eq!(server.the_sale().levels(), [rival, 0, 0]);
    }
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let server = Server::start();
    let sale = server.sale(&stock(2));
    sale.buy("o", "x").expect(201);
    let before = sale.get("").text;
    fs::write(server.path("bad.csv"), "SKU,Stock\na,5\nb,1.5\n").unwrap();
    fs::write(server.path("twice.csv"), "SKU,Stock\na,5\na,1\n").unwrap();
    for (flags, cause) in [
        ("--stock-file bad.csv", "bad.csv: row 3 (`1.5`): the count in `Stock` is a fraction"),
        (
            "--stock-file bad.csv --sku-column Code",
            "`SKU`, `Stock`; choose the SKUs' column with --sku-column",
        ),
        ("--stock-file twice.csv", "(rows 2 and 3); to add them up, pass --sum-duplicates"),
        ("--stock-file missing.csv", "cannot read missing.csv: No such file"),
        ("--stock-file /dev/zero", "larger than 32 MiB"),
        ("--sum-duplicates", "--stock-file"),
        ("--item a=0", "1 of `a` are held or sold"),
        ("--item a=+5", "give the new total, and not what to add"),
        ("--item a=1.5", "give a whole number"),
        ("--item-limit z=1", "no item `z`"),
        ("--remove-item a", "a sale needs items"),
        ("--limit 0", "give a whole number from 1"),
        ("--hold 600", "give a length with its unit"),
        ("--hold 10:00", "give a length with its unit"),
        ("--hold 1mo", "give a length with its unit"),
        ("--hold 367d", "from 1s to 366d"),
        ("--starts-at 2027-01-01~10:00", "ambiguous without a zone; add --time-zone"),
        (
            "--starts-at 2027-10-31~02:30 --time-zone Europe/Paris",
            "comes twice in Europe/Paris; give 2027-10-31T02:30:00+02 or",
        ),
        ("--starts-at 2027-03-28~02:30 --time-zone Europe/Paris", "the clocks skip it"),
        ("--starts-at 2027-01-01~10:00 --time-zone CST", "such as Asia/Shanghai"),
        ("--ends-at 2027-01-01 --time-zone UTC", "give a date and a time"),
        ("--ends-at 01/02/2027~10:00 --time-zone UTC", "give a date and a time"),
        ("--ends-at 27-01-01~10:00 --time-zone UTC", "give a date and a time"),
        ("--starts-at 2097-01-01T10:00Z --ends-at now", "would not end after it starts"),
    ] {
        server.sale_command(&format!("put drop {flags}")).refused(cause);
    }
    assert_eq!(sale.get("").text, before);
    server
        .sale_command("put other --item a=1")
        .refused("would be a new sale, and needs --starts-at");
    server.sale_command("put a/b --item a=1 --starts-at now").refused("A-Z a-z 0-9");
    assert_eq!(server.api.pages("/v1/sales?", "sales").len(), 1);
}

#[test]
fn a_dry_run_needs_no_server_and_no_start() {
    let folder = tempfile::tempdir().unwrap();
    let nobody = format!("http://127.0.0.1:{}", free_port());
    let words = [
        "sale",
        "put",
        "drop",
        "--stock-file",
        "-",
        "--hold",
        "2d",
        "--dry-run",
        "--json",
        "--url",
        &nobody,
    ];
    for key in [None, Some(ADMIN_KEY)] {
        let mut cli = Cli::in_folder(folder.path(), &words);
        cli.0.envs(key.map(|key| ("STOCKGATE_ADMIN_KEY", key)));
        let body = cli.run_with(b"SKU,Stock\n007,5\n").json();
        assert_eq!(body, json!({"items": [{"sku": "007", "stock": 5}], "hold_seconds": 172_800}));
    }
}

#[test]
fn the_servers_own_key_is_found_and_stays_on_this_machine() {
    let server = Server::start_after("unset STOCKGATE_ADMIN_KEY");
    let elsewhere = tempfile::tempdir().unwrap();
    let list = |folder, url: &str| Cli::in_folder(folder, &["sale", "list", "--url", url]);
    let (home, url) = (server.folder.path(), server.url());
    assert!(
        list(home, &url).env("STOCKGATE_TIME_ZONE", "").run().text().contains("there are no sales")
    );

    list(elsewhere.path(), &url)
        .run()
        .refused("set STOCKGATE_ADMIN_KEY, or give the server's ledger with --database");
    let ledger = format!("sqlite://{}", server.path("stockgate.db").display());
    list(elsewhere.path(), &url).env("STOCKGATE_DATABASE", &ledger).run().text();

    server
        .sale_cli("put drop --item a=1 --dry-run")
        .env("STOCKGATE_ADMIN_KEY", "wrong")
        .run()
        .refused("the key is wrong");
    list(home, "https://sale.invalid")
        .run()
        .refused("set STOCKGATE_ADMIN_KEY to the server's admin key");
    list(home, &url).env("STOCKGATE_ADMIN_KEY", "wrong").run().refused("the key is wrong");
    server
        .sale_cli("pause drop")
        .env("STOCKGATE_ADMIN_KEY", SHOP_KEY)
        .run()
        .refused("needs the admin key");
    list(home, &format!("http://127.0.0.1:{}", free_port()))
        .run()
        .refused("start the server, or give its address");
}

#[test]
fn a_failed_audit_fails_the_command() {
    let database = Setup::sqlite().database();
    let server = database.node("");
    server.sale(&stock(5)).buy("o", "x").expect(201);
    database.run("UPDATE stockgate_items SET sold = 2");
    let (said, as_json) =
        (server.sale_command("audit drop"), server.sale_command("audit drop --json"));
    database.run("UPDATE stockgate_items SET sold = 1");
    said.refused("drop does not add up");
    assert_eq!(said.out, "`a` counts 0 held and 2 sold, but its orders have 0 and 1\n");
    assert!(!as_json.has_succeeded && as_json.out.contains("\"ok\": false"));
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let server = Server::start();
    server.sale(&json!({"items": [{"sku": "a", "stock": 1, "name": "x\u{1B}[2J\ny"}]}));
    assert!(server.sale_command("show drop").text().contains("x [2J y"));
}

#[test]
fn bash_completes_commands_and_flags() {
    let complete = |words: &str| {
        let script = format!(
            r#"eval "$("$0" completions bash)"; COMP_WORDS=(stockgate {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _stockgate stockgate "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        assert_succeeds(Command::new("bash").args(["-c", &script, BINARY]))
    };
    assert_eq!(complete("sale p"), "put pause\n");
    assert_eq!(complete("sale put drop --sta"), "--starts-at\n");
    assert_eq!(complete("r"), "\n");
}
