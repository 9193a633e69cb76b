//! `stockgate backup`, and the commands of `docs/backups.md` exactly as that page has them.

use std::{env, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{
    cli::{Cli, CommandOutput},
    eventually,
    mysql::Mysql,
    receiver::Receiver,
    rush::rush_through,
    server::{ADMIN_KEY, Api, BINARY, Server, assert_start_refused, stock},
};

/// Runs the page's shell block that has these words.
fn block(words: &str, folder: &Path, url: &str, rename: &[(&str, &str)]) -> CommandOutput {
    let page = fs::read_to_string("docs/backups.md").unwrap();
    let mut blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script = blocks.find(|block| block.contains(words)).unwrap().replace("spring", "drop");
    let script = rename.iter().fold(script, |script, (old, new)| script.replace(old, new));
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(folder).env_clear().env("HOME", folder);
    Cli(shell)
        .env("PATH", &path)
        .env("STOCKGATE_URL", url)
        .env("STOCKGATE_ADMIN_KEY", ADMIN_KEY)
        .run()
}

/// Makes a sale of five units, in which `early` and `refunded` are paid, and `slow` is held.
fn sell_before_the_backup(node: &Server) {
    let items = json!([{"sku": "a", "stock": 5, "name": "跑鞋 👟"}]);
    let sale = node.sale(
        &json!({"items": items, "limit_per_buyer": 1, "hold_seconds": 600, "cooldown_seconds": 1}),
    );
    for id in ["early", "refunded", "slow"] {
        sale.buy(id, &format!("买家 {id}")).expect(201);
    }
    for id in ["early", "refunded"] {
        sale.post(&format!("/orders/{id}/confirm")).expect(200);
    }
    sale.post("/pause").expect(200);
}

/// Sells the rest, and writes the shop's records.
fn sell_after_the_backup(sale: &Api, folder: &Path) {
    sale.post("/resume").expect(200);
    sale.post("/orders/refunded/cancel?force=true").expect(200);
    for id in ["late/1", "gone", "later", "unpaid"] {
        sale.buy(id, &format!("买家 {id}")).expect(201);
        if id == "gone" {
            sale.post("/orders/gone/cancel").expect(200);
        }
    }
    for id in ["slow", "late%2F1", "later"] {
        sale.post(&format!("/orders/{id}/confirm")).expect(200);
    }
    assert_eq!(sale.levels(), [0, 1, 4]);
    let records: Vec<_> =
        sale.pages("/orders?", "orders").iter().rev().map(ToString::to_string).collect();
    fs::write(folder.join("orders.jsonl"), records.join("\n")).unwrap();
}

/// Runs the page's last steps, on a node that has started on the restored ledger.
fn mend(folder: &Path, node: impl FnOnce(&str) -> Server) {
    let receiver = Receiver::answering(|_| 204);
    let node = node(&receiver.variable());
    let sale = node.the_sale();
    let shown = sale.get("").expect(200);
    assert_eq!((sale.levels(), &shown["items"][0]["name"]), ([2, 1, 2], &json!("跑鞋 👟")));
    assert_eq!(shown["rewound"], true);
    sale.post("/orders/later/confirm").refused(503, "unavailable");

    block("sale restore", folder, &node.url(), &[]).text();
    assert_eq!(sale.levels(), [0, 1, 4]);
    let records = fs::read_to_string(folder.join("orders.jsonl")).unwrap();
    for record in records.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let path = format!("/orders/{}", record["id"].as_str().unwrap().replace('/', "%2F"));
        assert_eq!(sale.get(&path).expect(200), record);
    }
    sale.buy("again", "买家 later").refused(409, "limit_exceeded");

    // The lost history had 14 events.
    sale.post("/orders/unpaid/confirm").expect(200);
    eventually(|| sale.get("/webhooks").expect(200)["waiting"] == 0);
    let posts = receiver.posts().into_iter().filter(|post| post.order() == "unpaid");
    assert_eq!(
        posts.map(|post| post.event["seq"].as_u64() > Some(14)).collect::<Vec<_>>(),
        [true; 2]
    );
}

#[test]
fn a_sqlite_restore_loses_no_order_and_sells_no_unit_twice() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, database) = (
        folder.path(),
        format!("export STOCKGATE_DATABASE=sqlite://{}/stockgate.db", folder.path().display()),
    );
    let mut node = Server::start_after(&database);
    sell_before_the_backup(&node);
    assert_eq!(
        block("stockgate backup", folder, "", &[]).text(),
        "backup.db has 1 sale and 3 orders\n"
    );
    sell_after_the_backup(&node.the_sale(), folder);
    node.kill();

    let log = fs::read(folder.join("stockgate.db-wal")).unwrap();
    fs::copy(folder.join("backup.db"), folder.join("stockgate.db")).unwrap();
    assert_start_refused(&database, "--gate=none", "the -wal file beside it is another ledger's");
    assert_eq!(fs::read(folder.join("stockgate.db-wal")).unwrap(), log);

    block("mkdir lost", folder, "", &[]).text();
    mend(folder, |variables| Server::start_after(&format!("{database} {variables}")));
}

#[test]
fn a_mysql_restore_loses_no_order_and_sells_no_unit_twice() {
    let (folder, old, new) = (tempfile::tempdir().unwrap(), Mysql::default(), Mysql::default());
    let (folder, rename) = (folder.path(), [("shop", &*old.name), ("restored", &*new.name)]);
    fs::write(
        folder.join(".my.cnf"),
        format!("[client]\nprotocol=tcp\nhost=127.0.0.1\nport={}\nuser=root\n", old.port),
    )
    .unwrap();
    old.root().run("CREATE TABLE customers (id INT PRIMARY KEY)");
    let node = old.node_with("");
    sell_before_the_backup(&node);
    block("mysqldump", folder, "", &rename[..1]).text();
    assert!(
        !String::from_utf8_lossy(&fs::read(folder.join("backup.sql")).unwrap())
            .contains("customers")
    );
    sell_after_the_backup(&node.the_sale(), folder);

    old.root().run(&format!("DROP DATABASE {}", new.name));
    block("CREATE DATABASE", folder, "", &rename[1..]).text();
    mend(folder, |variables| new.node_with(variables));
}

#[test]
fn a_backup_in_mid_rush_is_a_whole_ledger() {
    let node = Server::start();
    let mut told_before = Vec::new();
    rush_through(&[node.the_sale()], || {
        told_before = node.the_sale().order_ids("limit=1000");
        Cli::in_folder(node.folder.path(), &["backup", "copy.db"]).run().text();
    });
    let copy = node.path("copy.db");
    assert_eq!(fs::metadata(&copy).unwrap().permissions().mode() & 0o777, 0o600);
    let restored =
        Server::start_after(&format!("export STOCKGATE_DATABASE=sqlite://{}", copy.display()));
    assert!(restored.the_sale().order_ids("limit=1000").starts_with(&told_before));
    let first = &told_before[0];
    restored.the_sale().buy(first, &(first.parse::<u32>().unwrap() / 2).to_string()).expect(200);
    restored.the_sale().post("/resume?force=true").expect(200);
}

#[test]
fn a_backup_replaces_nothing_and_leaves_no_half() {
    let node = Server::start();
    node.sale(&stock(1));
    fs::write(node.path("notes.txt"), "not a ledger").unwrap();
    let files = || fs::read_dir(&node.folder).unwrap().count();
    let before = files();
    for (words, cause) in [
        ("stockgate.db", "exists; give the backup a new name"),
        ("no/folder.db", "cannot write"),
        ("b.db --database sqlite://typo.db", "there is no ledger at typo.db"),
        ("b.db --database sqlite://notes.txt", "it is not a stockgate ledger"),
        ("b.db --database mysql://u:hunter2@127.0.0.1/shop", "mysqldump"),
    ] {
        let words: Vec<_> = ["backup"].into_iter().chain(words.split(' ')).collect();
        Cli::in_folder(node.folder.path(), &words).run().refused(cause);
    }
    let mut full_disk = Command::new("sh");
    full_disk
        .args(["-c", r#"trap '' XFSZ; ulimit -f 64; exec "$0" backup b.db"#, BINARY])
        .current_dir(&node.folder);
    Cli(full_disk).run().refused("cannot write");
    assert_eq!(files(), before);
}
