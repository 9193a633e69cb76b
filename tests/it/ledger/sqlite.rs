//! The suite on SQLite, and what is particular to its file.

use std::{collections::BTreeMap, fs, os::unix::fs::symlink};

use rusqlite::{Connection, config::DbConfig};
use stockgate::ledger::{
    Ledger, OrderFilter,
    outbox::Feed,
    sqlite::{SqliteLedger, beside},
};

use super::{
    EVERYTHING, assert_books_add_up, assert_holds_format_2, commit, problems, sale,
    suite::{Backend, ledger_suite},
    try_commit,
};
use crate::support::{
    commands::commands,
    eventually,
    sqlite::{Sqlite, write_lock},
};

ledger_suite!(Sqlite);

fn format_1() -> Sqlite {
    let file = Sqlite::default();
    file.load(include_str!("../../fixtures/format-1.sql"));
    file
}

/// Opening must fail for `cause`, and leave every file as it was.
#[track_caller]
fn assert_refused(file: &Sqlite, cause: &str) {
    let contents = || -> BTreeMap<_, _> {
        let paths = fs::read_dir(file.path().parent().unwrap()).unwrap().map(|e| e.unwrap().path());
        // Shared memory is scratch space, which any reader rebuilds.
        let lasting = paths.filter(|path| !path.to_string_lossy().ends_with("-shm"));
        lasting.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    };
    let before = contents();
    let error = SqliteLedger::open(&file.path()).err().expect("a refusal").to_string();
    assert!(error.contains(cause) && error.contains("ledger.db"), "{error}");
    assert!(contents() == before, "the files changed");
}

#[test]
fn a_file_that_is_not_ours_is_refused_untouched() {
    for text in ["sku,stock\na,100\n", &"long enough to have a header ".repeat(200)] {
        let file = Sqlite::default();
        fs::write(file.path(), text).unwrap();
        assert_refused(&file, "not a stockgate ledger");
    }
    for (mode, crashed) in [("DELETE", false), ("WAL", false), ("WAL", true)] {
        let file = Sqlite::default();
        let db = file.connect();
        db.execute_batch(&format!("PRAGMA journal_mode = {mode}; CREATE TABLE users (id)"))
            .unwrap();
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, crashed).unwrap();
        drop(db);
        assert_refused(&file, "not a stockgate ledger");
    }
}

#[tokio::test]
async fn a_newer_ledger_is_refused_untouched() {
    let file = Sqlite::default();
    file.open().close().await;
    file.tamper("PRAGMA user_version = 99");
    assert_refused(&file, "a newer stockgate wrote it (format 99");
}

#[test]
fn a_log_without_its_ledger_is_refused_untouched() {
    let file = Sqlite::default();
    fs::write(beside(&file.path(), "-wal"), "the latest orders").unwrap();
    assert_refused(&file, "its -wal file is here");
    fs::write(file.path(), "").unwrap();
    assert_refused(&file, "its -wal file is here");
}

#[tokio::test]
async fn an_order_whose_buyer_is_missing_fails_and_stops_nothing_else() {
    let file = Sqlite::default();
    let ledger = file.open();
    commit(&*ledger, "s", &["put a=3 hold=0", "buy 0 x a", "buy 1 x a"]).await;
    file.tamper("DELETE FROM stockgate_orders WHERE id = '0'");
    try_commit(&*ledger, "s", commands(&["expire"])).await.unwrap_err();
    assert_eq!(commit(&*ledger, "s", &["buy 2 y a"]).await, ["new held"]);
}

#[tokio::test]
async fn a_ledger_in_use_is_refused_under_any_name() {
    let [file, link, hard_link] = [(); 3].map(|()| Sqlite::default());
    let ledger = file.open();
    symlink(file.path(), link.path()).unwrap();
    fs::hard_link(file.path(), hard_link.path()).unwrap();
    for name in [&file, &link, &hard_link] {
        let error = SqliteLedger::open(&name.path()).err().expect("a refusal").to_string();
        assert!(error.contains("another stockgate is running"), "{error}");
    }
    assert_eq!(commit(&*ledger, "s", &["put a=1"]).await, ["new open"]);
    ledger.close().await;
    assert_eq!(commit(&*link.open(), "s", &["buy 1 x a"]).await, ["new confirmed"]);
}

#[tokio::test]
async fn a_ledger_of_format_1_opens_whole() {
    let file = format_1();
    let ledger = file.open();
    assert_books_add_up(&*ledger, "drop").await;

    let stored = ledger.sale(&sale("drop")).await.unwrap().unwrap().sale;
    assert_eq!(stored.rules.starts_at.unwrap().to_string(), "2020-01-01T02:00:00Z");
    assert_eq!(stored.items[0].offer.name.as_deref(), Some("跑鞋, size 42"));
    assert_eq!(ledger.events(&sale("drop"), EVERYTHING).await.unwrap().unwrap().len(), 10);
    let orders = ledger.orders(&sale("drop"), OrderFilter::default(), EVERYTHING).await;
    let paid = &orders.unwrap().unwrap().entries[0];
    assert_eq!(paid.metadata.as_json(), r#"{"price":"59.00","payment":"p1"}"#);
    assert_finds_the_orders_of_format_1(&*ledger).await;
}

#[tokio::test]
async fn a_ledger_of_format_2_opens_whole() {
    let file = Sqlite::default();
    file.load(include_str!("../../fixtures/format-2.sql"));
    assert_holds_format_2(&*file.open()).await;
}

/// `x` has two orders and a row. `y`, whose order is cancelled, and `z` have none.
#[tokio::test]
async fn a_ledger_of_format_5_opens_whole() {
    let file = Sqlite::default();
    file.load(include_str!("../../fixtures/format-5.sql"));
    let ledger = file.open();
    assert_books_add_up(&*ledger, "s").await;
    let events = ledger.events(&sale("s"), EVERYTHING).await.unwrap().unwrap();
    let told =
        events.iter().map(|event| format!("{} {}", event.order.id, event.order.status.as_str()));
    assert!(told.eq(["1 confirmed", "2 confirmed", "3 confirmed", "3 cancelled", "4 confirmed"]));
    assert_eq!(
        commit(&*ledger, "s", &["buy 4 z a", "buy 5 x a", "buy 5 z a=2", "buy 5 y a=2"]).await,
        ["confirmed", "limit_exceeded", "limit_exceeded", "new confirmed"]
    );
    let status = ledger.outbox().status(&sale("s"), EVERYTHING).await.unwrap().unwrap();
    assert_eq!(status.feed.cursor, Some(Feed::MUTED));
}

/// Its first events and its buyers all have rows, which later ledgers leave out.
#[tokio::test]
async fn orders_of_an_older_format_can_still_change() {
    let ledger_file = format_1();
    let ledger = ledger_file.open();
    let changes = ["confirm 订单", "refund 订单", "refund paid", "buy again x a"];
    let answers = commit(&*ledger, "drop", &changes).await;
    assert_eq!(answers, ["confirmed", "cancelled", "cancelled", "new held"]);
    assert_eq!(ledger.events(&sale("drop"), EVERYTHING).await.unwrap().unwrap().len(), 14);
    assert_books_add_up(&*ledger, "drop").await;
}

/// The last order and its buyer are not in `stockgate_names` yet.
async fn assert_finds_the_orders_of_format_1(ledger: &dyn Ledger) {
    for (command, answer) in [
        ("buy paid x a", "confirmed"),
        ("buy refunded y b=2", "order_cancelled"),
        ("buy too-late x a", "hold_expired"),
        ("buy expired y b", "hold_expired"),
        ("buy 订单 z a b", "held"),
        ("buy new x a", "limit_exceeded"),
        ("buy new z b=2", "limit_exceeded"),
        ("buy new y b=3", "new held"),
    ] {
        assert_eq!(commit(ledger, "drop", &[command]).await, [answer], "{command}");
    }
}

#[tokio::test]
async fn names_with_one_fingerprint_are_told_apart() {
    let file = format_1();
    file.tamper(
        "INSERT OR IGNORE INTO stockgate_names
         SELECT a.sale, a.fingerprint, b.number FROM stockgate_names a, stockgate_names b",
    );
    assert_finds_the_orders_of_format_1(&*file.open()).await;
}

#[tokio::test]
async fn the_audit_finds_a_damaged_index_and_a_doubled_id() {
    for (damage, finding) in [
        (
            "DELETE FROM stockgate_names WHERE number = 1",
            "the index of ids differs from the orders and buyers",
        ),
        (
            "UPDATE stockgate_orders SET id = 'paid' WHERE id = '订单'",
            "order `paid` is stored more than once",
        ),
    ] {
        let file = format_1();
        file.tamper(damage);
        assert_eq!(problems(&*file.open(), "drop").await, [finding]);
    }
}

fn count(db: &Connection, sql: &str) -> i64 {
    db.query_one(sql, (), |row| row.get(0)).unwrap()
}

/// Enough orders to start a sweep of the index. A trigger holds that sweep up half way.
#[tokio::test]
async fn no_id_is_lost_when_a_sweep_is_cut_short() {
    let file = Sqlite::default();
    let (mut ledger, db) = (file.open(), file.connect());
    file.tamper(
        "CREATE TRIGGER stall BEFORE INSERT ON stockgate_names WHEN new.fingerprint > 0
         BEGIN SELECT raise(ABORT, 'stalled'); END",
    );
    commit(&*ledger, "s", &["put a=999999 limit=1"]).await;
    let buys: Vec<_> = (0..70_000).map(|n| format!("buy o{n} b{n} a")).collect();
    for batch in buys.chunks(1000) {
        assert_eq!(commit(&*ledger, "s", batch).await, ["new confirmed"; 1000]);
    }
    let resends: Vec<_> = buys.iter().step_by(70).collect();
    let seconds: Vec<_> = (0..70_000).step_by(70).map(|n| format!("buy again{n} b{n} a")).collect();

    let half_way = "SELECT count(*) > 50000 FROM stockgate_names";
    let finished = "SELECT named_through > 65000 FROM stockgate_sales";
    for stage in [half_way, finished] {
        eventually(|| count(&db, stage) == 1);
        for _ in ["before a restart", "after it"] {
            assert_eq!(commit(&*ledger, "s", &resends).await, ["confirmed"; 1000]);
            assert_eq!(commit(&*ledger, "s", &seconds).await, ["limit_exceeded"; 1000]);
            ledger.close().await;
            ledger = file.open();
        }
        file.tamper("DROP TRIGGER IF EXISTS stall");
    }
    assert_books_add_up(&*ledger, "s").await;
}

/// The numbers of a failed batch are used again, so the index must not count them as written.
#[tokio::test]
async fn a_failed_batch_leaves_nothing_in_the_index() {
    let file = Sqlite::default();
    let (ledger, db) = (file.open(), file.connect());
    file.tamper(
        "CREATE TRIGGER fail BEFORE INSERT ON stockgate_buyers WHEN new.id = 'doomed'
         BEGIN SELECT raise(ABORT, 'failed'); END",
    );
    commit(&*ledger, "s", &["put a=999999"]).await;
    let doomed: Vec<_> = (0..70_000).map(|n| format!("buy d{n} doomed a")).collect();
    try_commit(&*ledger, "s", commands(&doomed)).await.unwrap_err();
    let buys: Vec<_> = (0..66_000).map(|n| format!("buy o{n} b{n} a")).collect();
    commit(&*ledger, "s", &buys).await;

    let named_through = || count(&db, "SELECT named_through FROM stockgate_sales");
    eventually(|| named_through() > 0);
    assert_eq!(named_through(), 66_000);
    assert_books_add_up(&*ledger, "s").await;
}

#[tokio::test]
async fn a_deleted_sale_is_purged_from_every_table() {
    let file = format_1();
    let (ledger, db) = (file.open(), file.connect());
    commit(&*ledger, "other", &["put a=1", "buy 1 x a"]).await;
    commit(&*ledger, "drop", &["cancel 订单", "close", "delete sold=1"]).await;
    eventually(|| count(&db, "SELECT count(*) FROM stockgate_sales") == 1);

    let tables =
        "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name = 'sale'";
    for table in db.prepare(tables).unwrap().query_map((), |row| row.get::<_, String>(0)).unwrap() {
        assert_eq!(
            count(&db, &format!("SELECT count(*) FROM {} WHERE sale = 1", table.unwrap())),
            0
        );
    }
    assert_books_add_up(&*ledger, "other").await;
}

#[tokio::test]
async fn one_damaged_sale_does_not_stop_those_that_share_its_commit() {
    let file = Sqlite::default();
    let ledger = file.open();
    for name in ["before", "damaged", "after"] {
        commit(&*ledger, name, &["put a=9", "buy 1 x a"]).await;
    }
    file.tamper("UPDATE stockgate_items SET sold = 0 WHERE sale = 2");

    // The first commit waits for this lock, so the other three queue up and share the next.
    let lock = write_lock(&file.path());
    let send = |name, text| try_commit(&*ledger, name, commands(&[text]));
    let (_, before, damaged, after, ()) = tokio::join!(
        send("before", "expire"),
        send("before", "buy 2 y a"),
        send("damaged", "refund 1"),
        send("after", "buy 2 y a"),
        async { drop(lock) },
    );
    assert!(damaged.unwrap_err().to_string().contains("never_oversold"));
    for (name, decision) in [("before", before), ("after", after)] {
        assert_eq!(decision.unwrap().changes.events.len(), 1);
        assert_books_add_up(&*ledger, name).await;
    }
}
