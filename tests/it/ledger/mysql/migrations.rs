//! Making and migrating the tables: once, safely beside a shop's own, and whole after any cut.

use std::{sync::Arc, thread};

use stockgate::{
    domain::Status,
    ledger::{Ledger, OrderFilter, server::Guard},
};

use super::{ask, assert_books_add_up};
use crate::{
    ledger::{EVERYTHING, assert_holds_format_2, commit, sale},
    support::{crowd, eventually, mysql::Mysql, sql::wait_for},
};

const MIGRATION_6: &str = include_str!("../../../../src/ledger/mysql/migrations/6.sql");
/// It has a cooldown.
const FORMAT_2: &str = include_str!("../../../fixtures/mysql-format-2.sql");
/// It has a rejected order, whose reason is in a side table.
const FORMAT_3: &str = include_str!("../../../fixtures/mysql-format-3.sql");
/// It has a closed sale.
const FORMAT_5: &str = include_str!("../../../fixtures/mysql-format-5.sql");

fn refusal(database: &Mysql) -> String {
    format!("{:#}", database.try_open(Guard::default()).err().expect("a refusal"))
}

fn restored(dump: &str) -> Mysql {
    let database = Mysql::default();
    database.root().run(dump.trim_end());
    database
}

/// For a ledger from [`FORMAT_3`].
fn assert_reason_is_whole(node: &Arc<dyn Ledger>) {
    let resend = wait_for(commit(&**node, "drop", &["buy loser y a"]));
    assert_eq!(resend, ["sold_out a held=0"]);
}

#[test]
fn nodes_that_start_together_migrate_once_and_leave_the_shops_tables_alone() {
    let database = Mysql::default();
    let mut shop = database.root();
    shop.run("CREATE TABLE orders (id INT); CREATE TABLE stockgate_notes (id INT)");
    let nodes = crowd(8, |_| database.ledger(Guard::default()));
    assert_eq!(
        shop.run("SELECT format FROM stockgate_formats"),
        ["1", "2", "3", "4", "5", "6", "7"]
    );
    let others = shop.run("SHOW TABLES").into_iter().filter(|name| !name.starts_with("stockgate_"));
    assert_eq!(others.collect::<Vec<_>>(), ["orders"]);
    assert!(nodes.iter().all(|node| node.id() == nodes[0].id()));
    assert_eq!(ask(&nodes[7], "put a=1"), "new open");

    shop.run(&format!("REVOKE CREATE, ALTER ON {0}.* FROM {0}", database.name));
    assert_eq!(ask(&database.ledger(Guard::default()), "buy 1 x a"), "new confirmed");
    shop.run(&format!("REVOKE UPDATE ON {0}.* FROM {0}", database.name));
    assert!(refusal(&database).contains("UPDATE command denied"));
}

#[test]
fn a_migration_resumes_from_wherever_it_stopped() {
    let migrations = [
        include_str!("../../../../src/ledger/mysql/migrations/1.sql"),
        include_str!("../../../../src/ledger/mysql/migrations/2.sql"),
        include_str!("../../../../src/ledger/mysql/migrations/3.sql"),
        include_str!("../../../../src/ledger/mysql/migrations/4.sql"),
        include_str!("../../../../src/ledger/mysql/migrations/5.sql"),
        MIGRATION_6,
        include_str!("../../../../src/ledger/mysql/migrations/7.sql"),
    ];
    let steps: Vec<_> = migrations.iter().flat_map(|sql| sql.split_inclusive(";\n")).collect();
    for done in 0..=steps.len() {
        let (database, proxy) = Mysql::default().proxied();
        let trap = proxy.trap("CREATE TABLE IF NOT EXISTS stockgate_sales");
        thread::scope(|scope| {
            let start = scope.spawn(|| refusal(&database));
            let caught = trap.wait();
            for step in &steps[..done] {
                database.root().run(step);
            }
            caught.hang_up_on_node();
            start.join().unwrap();
        });
        assert_eq!(
            ask(&database.ledger(Guard::default()), "put a=1, buy 1 x a"),
            "new open, new confirmed"
        );
    }
}

#[test]
fn tables_that_are_not_ours_or_are_newer_are_refused_untouched() {
    for (tables, cause) in [
        ("CREATE TABLE stockgate_orders (id INT)", "so it is not a stockgate ledger"),
        (
            "CREATE TABLE stockgate_formats SELECT 99 AS format",
            "a newer stockgate wrote it (format 99",
        ),
    ] {
        let database = Mysql::default();
        database.root().run(tables);
        assert!(refusal(&database).contains(cause), "{}", refusal(&database));
        assert_eq!(database.root().run("SHOW TABLES").len(), 1);
    }
}

#[test]
fn a_mysql_ledger_of_format_1_opens_whole() {
    let database = restored(include_str!("../../../fixtures/mysql-format-1.sql"));
    let (node, id) = (database.ledger(Guard::default()), sale("s"));
    assert_books_add_up(&node);
    let orders = wait_for(node.orders(&id, OrderFilter::default(), EVERYTHING)).unwrap().unwrap();
    let orders: Vec<_> =
        orders.entries.iter().map(|o| (o.id.as_str(), o.status, o.metadata.as_json())).collect();
    assert_eq!(
        orders,
        [
            ("paid", Status::Confirmed, r#"{"price":"59.00","payment":"付款"}"#),
            ("refunded", Status::Cancelled, "{}"),
            ("expired", Status::Expired, "{}"),
            ("鞋👟", Status::Confirmed, "{}"),
        ]
    );
    assert_eq!(wait_for(node.events(&id, EVERYTHING)).unwrap().unwrap().len(), 7);
    assert_eq!(
        ask(&node, "buy paid x a=2, buy 5 x a, buy 6 z a=2, buy 7 y a=2"),
        "confirmed, limit_exceeded, limit_exceeded, new confirmed"
    );
    assert_books_add_up(&node);
}

#[test]
fn a_mysql_ledger_of_format_2_opens_whole_and_a_copy_of_it_is_another_ledger() {
    let [original, copy] = [(); 2].map(|()| restored(FORMAT_2).ledger(Guard::default()));
    wait_for(assert_holds_format_2(&*original));
    assert_ne!(original.id(), copy.id());
}

#[test]
fn no_cut_in_the_folding_of_side_tables_loses_what_they_held() {
    let contents = |database: &Mysql| {
        let node = database.ledger(Guard::default());
        let sales = wait_for(node.sales(EVERYTHING)).unwrap();
        let events = sales.entries.iter().map(|(id, _)| wait_for(node.events(id, EVERYTHING)));
        (events.collect::<Vec<_>>(), sales)
    };
    let with_every_side_table = || {
        let database = restored(FORMAT_5);
        database.root().run(
            "INSERT INTO stockgate_cooldowns VALUES (2, 30, 7);
             INSERT INTO stockgate_reasons VALUES (2, 1, 'sold_out 3 a b');
             ALTER TABLE stockgate_orders MODIFY status ENUM('held', 'confirmed', 'cancelled', 'expired', 'rejected') NOT NULL;
             INSERT INTO stockgate_orders VALUES (2, 1, 'loser', 'x', 0, '{\"a b\":1}', NOW(), 'rejected', 'sold_out', NOW(), NULL, '{}');
             UPDATE stockgate_orders SET created_at = '2027-01-01', updated_at = created_at WHERE sale = 2",
        );
        database
    };
    let whole = contents(&with_every_side_table());
    let text = format!("{whole:?}");
    for folded in
        ["cooldown: Some(30s)", "unsold: Some(Units(3))", r#"sku: Sku("a b"), held: Units(3)"#]
    {
        assert!(text.contains(folded), "{folded} is not in {text}");
    }
    let statements: Vec<_> = MIGRATION_6.split_inclusive(";\n").collect();
    for done in 1..=statements.len() {
        let database = with_every_side_table();
        database.root().run(statements[..done].concat().trim_end());
        assert_eq!(contents(&database), whole, "after {done} statements");
    }
}

#[test]
fn a_migration_with_no_right_to_alter_changes_nothing() {
    for database in [Mysql::default(), restored(FORMAT_3)] {
        let mut shop = database.root();
        let tables = shop.run("SHOW TABLES");
        shop.run(&format!("REVOKE ALTER ON {0}.* FROM {0}", database.name));
        assert!(refusal(&database).contains("needs the rights CREATE and ALTER"));
        assert_eq!(shop.run("SHOW TABLES"), tables);
    }
}

#[test]
fn the_side_tables_are_dropped_by_a_user_who_may_and_left_empty_by_another() {
    for (may_drop, left) in [(true, None), (false, Some("0"))] {
        let database = restored(FORMAT_3);
        let mut shop = database.root();
        if may_drop {
            shop.run(&format!("GRANT DROP ON {0}.* TO {0}", database.name));
        }
        assert_reason_is_whole(&database.ledger(Guard::default()));
        for table in ["cooldowns", "origins", "closings", "unsold", "reasons"] {
            let count = shop.try_run(&format!("SELECT COUNT(*) FROM stockgate_{table}")).ok();
            assert_eq!(count.as_ref().map(|count| &*count[0]), left, "{table}");
        }
    }
}

#[test]
fn a_migration_waits_for_locks_and_slow_statements_and_other_nodes_wait_for_it() {
    let database = restored(FORMAT_3);
    let (mut shop, mut report) = (database.root(), database.root());
    shop.run(
        "CREATE TABLE copies (n INT);
         CREATE TRIGGER slow BEFORE UPDATE ON stockgate_orders FOR EACH ROW INSERT INTO copies VALUES (SLEEP(6))",
    );
    report.run("BEGIN; SELECT 1 FROM stockgate_sales");
    let mut running = |statement: &str| {
        let name = &database.name;
        shop.run(&format!("SELECT id FROM information_schema.processlist WHERE user = '{name}' AND info LIKE '%{statement}%' AND state LIKE 'Waiting%'"))
    };
    thread::scope(|scope| {
        let starts = [(); 2].map(|()| scope.spawn(|| database.ledger(Guard::default())));
        eventually(|| !running("ALTER TABLE stockgate_sales").is_empty());
        // Longer than two waits for a lock, and than the lease.
        report.run("DO SLEEP(5)");
        report.run("COMMIT");
        for start in starts {
            assert_reason_is_whole(&start.join().unwrap());
        }
    });
    assert_eq!(database.root().count("copies"), 1);
}

#[test]
fn more_reasons_than_one_step_takes_are_all_folded_in() {
    let database = restored(FORMAT_3);
    let mut shop = database.root();
    let rows = |row: fn(usize) -> String| (100..25_100).map(row).collect::<Vec<_>>().join(",");
    let orders = rows(|n| {
        format!("(1,{n},'{n}','{n}',0,'{{}}',NOW(),'rejected','sold_out',NOW(),NULL,'{{}}')")
    });
    shop.run(&format!("INSERT INTO stockgate_orders VALUES {orders}"));
    shop.run(&format!(
        "INSERT INTO stockgate_reasons VALUES {}",
        rows(|n| format!("(1,{n},'sold_out {n} a')"))
    ));
    database.ledger(Guard::default());
    assert_eq!(shop.count("stockgate_orders WHERE reason_detail = CONCAT(number, ' a')"), 25_000);
}

/// Older formats gave this buyer no row, since the first order's items equal the holdings.
#[test]
fn a_buyer_who_cancelled_and_bought_again_in_one_old_batch_keeps_their_holdings() {
    let database = restored(FORMAT_2);
    database.root().run(
        r#"INSERT INTO stockgate_orders VALUES
               (1, 2, 'first', 'y', 0, '{"a":1}', NOW(), 'cancelled', NULL, NOW(), NULL, '{}'),
               (1, 4, 'again', 'y', 4, '{"a":1}', NOW(), 'confirmed', NULL, NOW(), NULL, '{}');
           INSERT INTO stockgate_events VALUES
               (1, 2, 2, 'confirmed', NULL, NOW(), NULL, '{}'), (1, 3, 2, 'cancelled', NULL, NOW(), NULL, '{}');
           UPDATE stockgate_sales SET last_seq = 4 WHERE sale = 1;
           UPDATE stockgate_items SET sold = sold + 1 WHERE sale = 1"#,
    );
    let node = database.ledger(Guard::default());
    assert_books_add_up(&node);
    assert_eq!(ask(&node, "buy third y a"), "limit_exceeded");
}

/// A node of an older format would write to side tables that nobody reads any more.
#[test]
fn the_reads_writes_and_readiness_check_of_older_nodes_fail_before_any_side_table_is_copied() {
    let (database, proxy) = restored(FORMAT_5).proxied();
    let (mut older_node, trap) = (database.root(), proxy.trap("JOIN stockgate_cooldowns"));
    let statements = [
        "SELECT s.version FROM stockgate_sales s",
        "UPDATE stockgate_sales SET version = version WHERE FALSE",
    ];
    assert!(statements.iter().all(|statement| older_node.try_run(statement).is_ok()));
    thread::scope(|scope| {
        scope.spawn(|| database.ledger(Guard::default()));
        let first_copy = trap.wait();
        assert!(statements.iter().all(|statement| older_node.try_run(statement).is_err()));
        first_copy.pass();
    });
}
