//! The tables: what they refuse, what is read and purged of them, and that they are true to the docs.

use std::fs;

use stockgate::{
    domain::Needs,
    ledger::{LedgerError, server::Guard},
};

use super::{ask, assert_books_add_up};
use crate::{
    ledger::{problems, sale, try_commit},
    support::{commands::commands, daemon::Daemon, eventually, mysql::Mysql, sql::wait_for},
};

/// Orders `n..`, each from a buyer of its own.
fn crowd_of(orders: std::ops::Range<usize>) -> String {
    orders.map(|n| format!("buy {n} b{n} a")).collect::<Vec<_>>().join(", ")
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
    shop.run("INSERT INTO stockgate_leases VALUES ('old', '0123456789abcdef', '2020-01-01')");
    eventually(|| shop.count("stockgate_sales") + shop.count("stockgate_leases") == 1);
    let left = ["items", "orders", "buyers", "events", "receipts", "leases"];
    assert_eq!(left.map(|table| shop.count(&format!("stockgate_{table}"))), [1, 3, 1, 2, 2, 0]);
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
fn a_crowd_of_new_buyers_is_not_looked_up() {
    let (database, proxy) = Mysql::default().proxied();
    let node = database.ledger(Guard::default());
    ask(&node, "put a=99");
    ask(&node, &crowd_of(0..40));
    let (needs, trap) = (
        Needs::of(&commands(&crowd_of(39..80).split(", ").collect::<Vec<_>>())),
        proxy.trap("o.id IN ("),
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
         UPDATE stockgate_sales SET last_seq = 0, row_version = 1",
    );
    ask(&other, &format!("{}, buy 39 b39 a", crowd_of(100..139)));
    assert_eq!(ask(&node, &crowd_of(100..139)), ["confirmed"; 39].join(", "));
}

#[test]
fn looking_for_one_sales_due_holds_reads_none_of_anothers() {
    let daemon = Daemon::start(&[]);
    let (node, mut root) = (Mysql::on(&daemon).ledger(Guard::default()), daemon.root());
    for (name, hold) in [("due", 0), ("waiting", 999)] {
        let batch = format!("put a=9999 hold={hold}, {}", crowd_of(0..5000));
        wait_for(try_commit(&*node, name, commands(&batch.split(", ").collect::<Vec<_>>())))
            .unwrap();
    }
    ask(&node, "put a=1 hold=0, buy 1 x a");
    let mut rows_read = || -> u64 {
        let counts = root.run(r"SHOW GLOBAL STATUS WHERE Variable_name IN ('Handler_read_next', 'Handler_icp_attempts')");
        counts.iter().map(|count| count.split_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
    };
    let before = rows_read();
    assert_eq!(wait_for(node.sales_with_due_holds()).unwrap(), [sale("due"), sale("s")]);
    assert_eq!(ask(&node, "expire"), "1 expired");
    assert!(rows_read() - before < 100);
}
