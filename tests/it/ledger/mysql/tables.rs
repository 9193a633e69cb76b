//! The tables: made once, safe beside a shop's own, and true to the docs.

use std::fs;

use stockgate::{
    domain::{Needs, Status},
    ledger::{LedgerError, OrderFilter, server::Guard},
};

use super::{ask, assert_books_add_up};
use crate::{
    ledger::{EVERYTHING, assert_holds_format_2, problems, sale, try_commit},
    support::{commands::commands, crowd, eventually, mysql::Mysql, sql::wait_for},
};

fn refusal(database: &Mysql) -> String {
    format!("{:#}", database.try_open(Guard::default()).err().expect("a refusal"))
}

/// Orders `n..`, each from a buyer of its own.
fn crowd_of(orders: std::ops::Range<usize>) -> String {
    orders.map(|n| format!("buy {n} b{n} a")).collect::<Vec<_>>().join(", ")
}

#[test]
fn nodes_that_start_together_migrate_once_and_leave_the_shops_tables_alone() {
    let database = Mysql::default();
    let mut shop = database.root();
    shop.run("CREATE TABLE orders (id INT); CREATE TABLE stockgate_notes (id INT)");
    let nodes = crowd(8, |_| database.ledger(Guard::default()));
    assert_eq!(shop.run("SELECT format FROM stockgate_formats"), ["1", "2", "3", "4", "5"]);
    let others = shop.run("SHOW TABLES").into_iter().filter(|name| !name.starts_with("stockgate_"));
    assert_eq!(others.collect::<Vec<_>>(), ["orders"]);
    assert!(nodes.iter().all(|node| node.id() == nodes[0].id()));
    assert_eq!(ask(&nodes[7], "put a=1"), "new open");

    shop.run(&format!("REVOKE CREATE ON {0}.* FROM {0}", database.name));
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
    ];
    let steps: Vec<_> = migrations.iter().flat_map(|sql| sql.split_inclusive(";\n")).collect();
    for done in 0..=steps.len() {
        let (database, proxy) = Mysql::default().proxied();
        let trap = proxy.trap("CREATE TABLE IF NOT EXISTS stockgate_sales");
        std::thread::scope(|scope| {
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
    let database = Mysql::default();
    database.root().run(include_str!("../../../fixtures/mysql-format-1.sql").trim_end());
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
    let [original, copy] = [(); 2].map(|()| {
        let database = Mysql::default();
        database.root().run(include_str!("../../../fixtures/mysql-format-2.sql").trim_end());
        database.ledger(Guard::default())
    });
    wait_for(assert_holds_format_2(&*original));
    assert_ne!(original.id(), copy.id());
}

#[test]
fn the_tables_refuse_a_negative_count_and_a_repeated_id() {
    let database = Mysql::default();
    ask(&database.ledger(Guard::default()), "put a=2, buy 1 x a, buy 2 y a");
    for (change, cause) in [
        ("stockgate_items SET sold = 3", "stockgate_never_oversold"),
        ("stockgate_items SET held = -1", "stockgate_never_oversold"),
        ("stockgate_items SET sold = -1", "stockgate_never_oversold"),
        ("stockgate_orders SET id = '1'", "Duplicate entry"),
    ] {
        let error = database.root().try_run(&format!("UPDATE {change}")).unwrap_err().to_string();
        assert!(error.contains(cause), "{change}: {error}");
    }
}

#[test]
fn the_documented_queries_give_what_they_say() {
    let database = Mysql::default();
    let orders =
        ["put runner-42=9 cap=9", "buy cart-1 42 runner-42=2 cap", "buy cart-2 042 runner-42"];
    wait_for(try_commit(&*database.ledger(Guard::default()), "first-drop", commands(&orders)))
        .unwrap();
    database.root().run("CREATE TABLE users (id BIGINT, email TEXT); INSERT INTO users VALUES (42, 'a@example.com')");
    let page = fs::read_to_string("docs/mysql.md").unwrap();
    let queries = page.split("```sql\n").skip(1).map(|rest| rest.split_once(";\n```").unwrap().0);
    let rows: Vec<_> = (queries.filter(|query| query.contains("FROM stockgate_")))
        .map(|query| database.root().run(query))
        .collect();
    assert_eq!(
        rows,
        [[r#"cart-1 confirmed {"cap":1,"runner-42":2}"#], ["3"], ["cart-1 a@example.com"]]
    );
}

#[test]
fn deleted_sales_and_old_receipts_are_purged_and_nothing_else() {
    let database = Mysql::default();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask(&node, &format!("put a=9999 cooldown=1, {}, refund 0, pause", crowd_of(0..1500)));
    ask(&node, "close, delete sold=1499, put a=9, buy 1 x a, buy 2 x a, refund 2, buy 3 x a");
    shop.run("INSERT INTO stockgate_receipts VALUES ('2020-01-01', '0123456789abcdef')");
    eventually(|| shop.count("stockgate_sales") == 1);
    let left =
        ["items", "orders", "buyers", "events", "receipts", "cooldowns", "closings", "unsold"];
    assert_eq!(
        left.map(|table| shop.count(&format!("stockgate_{table}"))),
        [1, 3, 1, 2, 3, 0, 0, 0]
    );
    assert_books_add_up(&node);
}

#[test]
fn damage_fails_its_own_sale_and_the_audit_names_it() {
    for (damage, finding) in [
        (
            "UPDATE stockgate_orders SET buyer_rank = 7 WHERE id = '1'",
            "`1` has the wrong buyer_rank",
        ),
        (
            "INSERT INTO stockgate_buyers VALUES (1, 'y', 1, '{}')",
            "`y` has totals, and no first order",
        ),
    ] {
        let database = Mysql::default();
        let node = database.ledger(Guard::default());
        ask(&node, "put a=9, buy 1 x a");
        database.root().run(damage);
        assert!(wait_for(problems(&*node, "s")).iter().any(|problem| problem.contains(finding)));
    }
    for damage in ["stockgate_orders SET items = 'x'", "stockgate_sales SET last_seq = 0"] {
        let database = Mysql::default();
        let node = database.ledger(Guard::default());
        ask(&node, "put a=9, buy 1 x a");
        database.root().run(&format!("UPDATE {damage}"));
        let failed = wait_for(try_commit(&*node, "s", commands(&["buy 2 x a"])));
        assert!(matches!(failed, Err(LedgerError::Failed(_))), "{damage}: {failed:?}");
        assert!(wait_for(try_commit(&*node, "other", commands(&["put a=1"]))).is_ok());
    }
}

#[test]
fn a_crowd_of_strangers_is_not_looked_up() {
    let (database, proxy) = Mysql::default().proxied();
    let node = database.ledger(Guard::default());
    ask(&node, "put a=99");
    ask(&node, &crowd_of(0..40));
    let (needs, trap) = (
        Needs::of(&commands(&crowd_of(39..80).split(", ").collect::<Vec<_>>())),
        proxy.trap(" IN ("),
    );
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| wait_for(node.facts(&sale("s"), needs)).unwrap());
        let lookup = trap.wait();
        assert!(lookup.sql.contains("o.id IN ('39')") && lookup.sql.contains("o.buyer IN ('b39')"));
        lookup.pass();
        assert_eq!(reading.join().unwrap().orders.len(), 1);
    });
}

/// As after a failover to a replica that lagged, where other buyers then took the same numbers.
#[test]
fn what_a_node_remembers_of_a_lost_history_hides_no_order() {
    let database = Mysql::default();
    let [node, other] = [(); 2].map(|()| database.ledger(Guard::default()));
    ask(&node, "put a=40");
    ask(&node, &crowd_of(0..40));
    database.root().run(
        "DELETE FROM stockgate_orders; UPDATE stockgate_items SET sold = 0;
         UPDATE stockgate_sales SET last_seq = 0, version = 1",
    );
    ask(&other, &format!("{}, buy 39 b39 a", crowd_of(100..139)));
    assert_eq!(ask(&node, &crowd_of(100..139)), ["confirmed"; 39].join(", "));
}
