//! Starting, refusing to start, and the demo.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use crate::support::server::{ADMIN_KEY, BINARY, SHOP_KEY, Server, assert_start_refused, stock};

#[test]
fn the_first_start_makes_a_private_key_and_a_command_that_works() {
    let mut server = Server::start_after("unset STOCKGATE_ADMIN_KEY");
    let key_file = server.path("stockgate.db-admin-key");
    let key = fs::read_to_string(&key_file).unwrap();
    for file in ["stockgate.db", "stockgate.db-admin-key", "stockgate.db-wal"] {
        assert_eq!(fs::metadata(server.path(file)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(server.banner.contains(&format!("in {}", key_file.display())), "{}", server.banner);

    let next = &server.banner[server.banner.find("curl").unwrap()..];
    Command::new("sh").args(["-c", next]).env("no_proxy", "*").output().unwrap();
    server.restart();
    assert_eq!(server.api.under("/v1/sales/first-drop").levels(), [100, 0, 0]);
    assert_eq!(fs::read_to_string(key_file).unwrap(), key);
    let said = server.log() + &server.banner;
    assert!(!said.contains(key.trim()) && !said.contains(SHOP_KEY));
}

#[test]
fn a_key_from_the_environment_is_neither_stored_nor_shown() {
    let server = Server::start();
    assert!(!server.path("stockgate.db-admin-key").exists());
    assert!(!server.banner.contains(ADMIN_KEY));
}

#[test]
fn a_start_that_cannot_work_names_the_cause_and_no_secret() {
    let running = Server::start();
    let sale = running.sale(&stock(1));
    let same_file = format!("--database=sqlite://{}", running.path("stockgate.db").display());
    let same_port = format!("--listen={}", running.api.address);
    let hook = &*format!("--webhook-url=http://{}/hook", running.api.address);
    for (setup, flag, cause) in [
        ("", &*same_file, "another stockgate is running on it"),
        ("", &*same_port, "cannot listen on 127.0.0.1:"),
        ("", "mysql://shop:hunter2@db/shop", "unexpected argument 'mysql://…'"),
        ("", "--guard=mysql://shop:hunter2@db/shop", "invalid value 'mysql://…'"),
        ("", "--listen=8080", "a port, such as 127.0.0.1:8080"),
        ("", "--database=postgres://shop:hunter2@db/shop", "--database must be sqlite://PATH"),
        ("", "--database=sqlite://:memory:", "would be lost"),
        ("", "--database=sqlite://a.db?mode=rwc", "no ?options"),
        (
            "",
            "--database=sqlite://missing/a.db",
            "cannot use missing/a.db: its folder does not exist",
        ),
        ("", "--guard=optimistic", "--guard is for MySQL; add --database mysql://"),
        ("", "--allow-unsynced-commits", "--allow-unsynced-commits is for MySQL"),
        ("export STOCKGATE_DATABASE=hunter2", "--", "--database must be"),
        ("STOCKGATE_ADMIN_KEY=", "--", "STOCKGATE_ADMIN_KEY is empty"),
        ("STOCKGATE_SHOP_KEY='hunter2 é'", "--", "STOCKGATE_SHOP_KEY must be printable ASCII"),
        ("STOCKGATE_TOKEN_SECRET=hunter2", "--", "STOCKGATE_TOKEN_SECRET must have 32 characters"),
        (
            "unset STOCKGATE_TOKEN_SECRET",
            "--allow-origin=https://shop.example",
            "set STOCKGATE_TOKEN_SECRET",
        ),
        ("", "--allow-origin=*", "such as https://shop.example"),
        ("", "--allow-origin=shop.example", "give a scheme and a host"),
        ("", "--allow-origin=https://*.shop.example", "no path and no *"),
        ("", "--allow-origin=https://shop.example/sale", "no path and no *"),
        ("", "--webhook-url=shop.example/hook?key=hunter2", "starts with http:// or https://"),
        ("", "--webhook-events=order.held", "need --webhook-url"),
        ("", "--webhook-events=held", "choose among order.held, order.confirmed"),
        ("unset STOCKGATE_WEBHOOK_SECRET", hook, "needs STOCKGATE_WEBHOOK_SECRET"),
        ("STOCKGATE_WEBHOOK_SECRET=whsec_hunter2=", hook, "24 or more bytes"),
        ("STOCKGATE_WEBHOOK_SECRET=${STOCKGATE_WEBHOOK_SECRET#whsec_}", hook, "whsec_, then"),
        ("STOCKGATE_SHOP_KEY=$STOCKGATE_ADMIN_KEY", "--", "must differ from the admin key"),
    ] {
        assert_start_refused(setup, flag, cause);
    }
    sale.buy("1", "x").expect(201);
}

#[test]
fn the_demo_has_exactly_100_winners_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = Command::new(BINARY);
    demo.args(["demo", "--buyers=3000", "--connections=100"]);
    let output = demo.current_dir(&folder).env("TMPDIR", folder.path()).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!((&*String::from_utf8_lossy(&output.stderr), output.status.code()), ("", Some(0)));
    for line in ["winners   100\n", "sold_out  2,900\n", "rate  ", "latency  ", "audit     clean"] {
        assert!(said.contains(line), "{said}");
    }
    assert_eq!(said.matches('#').count(), 100);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
