//! Transactions that many sales share.

use std::{sync::Arc, thread};

use futures_util::future::join_all;
use stockgate::ledger::{Ledger, server::Guard};

use crate::{
    ledger::{assert_books_add_up, commit, try_commit},
    support::{
        commands::commands,
        eventually,
        mysql::Mysql,
        sql::{Session, wait_for},
    },
};

const SALES: usize = 40;

fn names() -> impl Iterator<Item = String> {
    (0..SALES).map(|n| format!("s{n}"))
}

/// The same batch for every sale at once. Returns each sale's answers, with commas between.
fn ask_all(ledger: &Arc<dyn Ledger>, batch: &str) -> Vec<String> {
    let batch: &Vec<_> = &batch.split(", ").collect();
    let ask = |name: String| async move { commit(&**ledger, &name, batch).await.join(", ") };
    wait_for(join_all(names().map(ask)))
}

fn assert_all_books_add_up(ledger: &Arc<dyn Ledger>) {
    names().for_each(|name| wait_for(assert_books_add_up(&**ledger, &name)));
}

#[test]
fn small_batches_share_their_commits() {
    let database = Mysql::default();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask_all(&node, "put a=2 limit=1");
    let before = shop.count("stockgate_receipts");
    let answers = ask_all(&node, "buy 1 x a, buy 2 x a, buy 3 y a, buy 4 z a");
    assert_eq!(answers, ["new confirmed, limit_exceeded, new confirmed, sold_out a held=0"; SALES]);
    assert!(shop.count("stockgate_receipts") - before < SALES / 2);
    assert_all_books_add_up(&node);
}

#[test]
fn nodes_that_share_commits_keep_the_stock_and_the_limit() {
    let database = Mysql::default();
    let nodes = Guard::ALL.map(|guard| database.ledger(guard));
    ask_all(&nodes[0], "put a=14 limit=1");
    // Each buyer tries on two nodes.
    let sell = |(at, node)| {
        let buy = |round| ask_all(node, &format!("buy o{at}-{round} b{}-{round} a", at / 2));
        (0..10).flat_map(buy).filter(|answer| answer == "new confirmed").count()
    };
    let won: usize = thread::scope(|scope| {
        let sellers: Vec<_> =
            nodes.iter().enumerate().map(|node| scope.spawn(move || sell(node))).collect();
        sellers.into_iter().map(|seller| seller.join().unwrap()).sum()
    });
    assert_eq!(won, 14 * SALES);
    assert_eq!(database.root().count("stockgate_orders WHERE buyer_rank > 0"), 0);
    assert_all_books_add_up(&nodes[0]);
}

/// Locks a sale's row, in a transaction that lasts until it is told to commit.
fn lock_row(database: &Mysql, sale: &str) -> Session {
    let mut rival = database.root();
    let key = rival.run(&format!("SELECT sale FROM stockgate_sales WHERE id = '{sale}'")).remove(0);
    rival.run(&format!(
        "BEGIN; SELECT * FROM stockgate_sales FORCE INDEX (PRIMARY) WHERE sale = {key} FOR UPDATE"
    ));
    rival
}

#[test]
fn a_sale_that_is_locked_holds_up_no_other() {
    let database = Mysql::default();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask_all(&node, "put a=1");
    let rivals = ["s10", "s20"].map(|sale| lock_row(&database, sale));
    thread::scope(|scope| {
        let asking = scope.spawn(|| ask_all(&node, "buy 1 x a"));
        for (mut rival, locked) in rivals.into_iter().zip([2, 1]) {
            eventually(|| shop.count("stockgate_orders") == SALES - locked);
            rival.run("COMMIT");
        }
        assert_eq!(asking.join().unwrap(), ["new confirmed"; SALES]);
    });
    assert_all_books_add_up(&node);
}

#[test]
fn a_locked_row_of_a_sales_terms_is_not_taken_for_a_missing_one() {
    let database = Mysql::default();
    let (node, mut shop) = (&database.ledger(Guard::default()), database.root());
    ask_all(node, "put a=1 cooldown=5");
    let mut rival = lock_row(&database, "s20");
    let has_cooldown = |name: String| async move {
        let decision = try_commit(&**node, &name, commands(&["buy 1 x a"])).await.unwrap();
        decision.facts.sale.unwrap().rules.cooldown.is_some()
    };
    thread::scope(|scope| {
        let asking = scope.spawn(|| wait_for(join_all(names().map(has_cooldown))));
        eventually(|| shop.count("stockgate_orders") >= SALES - 1);
        rival.run("COMMIT");
        assert_eq!(asking.join().unwrap(), [true; SALES]);
    });
}

/// One expiry may change thousands of holds in each sale.
#[test]
fn expiry_shares_no_commit() {
    let database = Mysql::default();
    let (node, mut shop) = (database.ledger(Guard::default()), database.root());
    ask_all(&node, "put a=1");
    let before = shop.count("stockgate_receipts");
    ask_all(&node, "expire, buy 1 x a");
    assert_eq!(shop.count("stockgate_receipts") - before, SALES);
}

#[test]
fn a_sale_that_is_damaged_or_missing_fails_no_other() {
    let database = Mysql::default();
    let node = database.ledger(Guard::default());
    ask_all(&node, "put a=1");
    ask_all(&node, "buy 1 x a");
    database.root().run(
        "UPDATE stockgate_items JOIN stockgate_sales USING (sale) SET sold = 0 WHERE id = 's20';
         UPDATE stockgate_sales SET id = NULL WHERE id = 's30'",
    );
    let node = &*node;
    let refund = |name: String| async move {
        let decision = try_commit(node, &name, commands(&["refund 1"])).await;
        (name, decision.map(|decision| decision.answers[0].is_ok()).ok())
    };
    let mut odd = wait_for(join_all(names().map(refund)));
    odd.retain(|(_, is_refunded)| *is_refunded != Some(true));
    assert_eq!(odd, [("s20".into(), None), ("s30".into(), Some(false))]);
}

#[test]
fn a_cut_around_a_shared_commit_changes_no_answer_and_stores_each_batch_once() {
    for is_delivered in [false, true] {
        let (database, proxy) = Mysql::default().proxied();
        let node = database.ledger(Guard::default());
        ask_all(&node, "put a=9");
        let trap = proxy.trap("THEN 1 WHEN"); // the new `last_seq` of two sales
        thread::scope(|scope| {
            let asking = scope.spawn(|| ask_all(&node, "buy 1 x a"));
            let commit = trap.wait();
            let last: Vec<_> = commit.sql.rsplit_terminator(';').take(2).collect();
            assert!(last[1] == "COMMIT" && last[0].contains("@@GLOBAL.read_only"), "{last:?}");
            commit.mute();
            if is_delivered {
                commit.deliver();
            }
            commit.hang_up_on_node();
            drop(commit);
            assert_eq!(asking.join().unwrap(), ["new confirmed"; SALES]);
        });
        assert_eq!(database.root().count("stockgate_orders"), SALES);
        assert_all_books_add_up(&node);
    }
}
