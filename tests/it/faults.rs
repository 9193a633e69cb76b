//! Every yes stands, and every unit sells, whatever happens to the server.

use std::{
    collections::BTreeSet,
    fs,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use serde_json::json;

use crate::support::{
    crowd, eventually,
    server::{Server, stock, with},
    sqlite::write_lock,
};

#[test]
fn kill_9_in_mid_rush_loses_no_yes_and_sells_no_unit_twice() {
    const STOCK: usize = 1200;
    const BUYERS: usize = 1600;
    let mut server = Server::start();
    server.sale(&with(stock(STOCK as u64), json!({"limit_per_buyer": 1})));
    let mut told_yes = BTreeSet::new();

    for kill_at in [200, 500, 800, 1100] {
        let (sale, yeses) = (server.the_sale(), AtomicUsize::new(0));
        let replies = thread::scope(|scope| {
            let rush = scope.spawn(|| {
                crowd(BUYERS, |n| {
                    let won = sale.try_buy(&n.to_string(), &n.to_string()).ok()?.status < 300;
                    yeses.fetch_add(won.into(), Ordering::Relaxed);
                    won.then(|| n.to_string())
                })
            });
            while yeses.load(Ordering::Relaxed) < kill_at && !rush.is_finished() {
                thread::yield_now();
            }
            server.kill();
            rush.join().unwrap()
        });
        told_yes.extend(replies.into_iter().flatten());
        assert!(told_yes.len() >= kill_at);
        server.restart();
        let stored: BTreeSet<_> = server.the_sale().order_ids("limit=1000").into_iter().collect();
        assert!(told_yes.is_subset(&stored));
    }

    let sale = server.the_sale();
    let won =
        crowd(BUYERS, |n| (sale.buy(&n.to_string(), &n.to_string()).status < 300).then_some(n));
    let winners: BTreeSet<_> = won.iter().flatten().map(usize::to_string).collect();
    assert!(told_yes.is_subset(&winners));
    assert_eq!((winners.len(), sale.levels()), (STOCK, [0, 0, STOCK as u64]));
}

#[test]
fn holds_expire_after_a_crash() {
    let mut server = Server::start();
    server.sale(&with(stock(1), json!({"hold_seconds": 1}))).buy("1", "x").expect(201);
    server.restart();
    eventually(|| server.the_sale().levels() == [1, 0, 0]);
}

#[test]
fn a_full_disk_gives_503_and_loses_nothing() {
    let mut server = Server::start_after("trap '' XFSZ");
    let sale = server.sale(&stock(9999));
    server.limit_file_size(512 * 1024);
    let replies = crowd(2000, |n| sale.buy(&n.to_string(), "x"));
    let (won, unsure): (Vec<_>, Vec<_>) = (0..2000).partition(|&n| replies[n].status == 201);
    assert!(!won.is_empty() && !unsure.is_empty());
    for &n in &unsure {
        replies[n].refused(503, "unavailable");
        assert_eq!(replies[n].header("retry-after"), "1");
    }
    // The log has a line for each change of state. A small batch may still fit where a large one
    // did not.
    assert!((1..10).contains(&server.log().matches("the ledger cannot be used").count()));

    server.limit_file_size(0);
    sale.buy("none fits now", "x").refused(503, "unavailable");
    server.api.get("/readyz").refused(503, "unavailable");
    server.api.get("/healthz").expect(200);
    let statuses = crowd(2000, |n| sale.buy(&n.to_string(), "x").status);
    assert!(won.iter().all(|&n| statuses[n] == 200), "resends go on among failing orders");
    assert_eq!(sale.levels()[2], won.len() as u64);

    server.limit_file_size(rlimit::INFINITY);
    server.api.get("/readyz").expect(200);
    sale.buy(&unsure[0].to_string(), "x").expect(201);
    server.restart();
    let told_yes = won.iter().chain(&unsure[..1]).map(usize::to_string);
    let stored = server.the_sale().order_ids("limit=1000");
    assert_eq!(told_yes.collect::<BTreeSet<_>>(), stored.into_iter().collect());
}

#[test]
fn a_full_disk_under_the_log_does_not_stop_the_server() {
    let server = Server::start_after("trap '' XFSZ");
    let sale = server.sale(&stock(1));
    server.limit_file_size(0);
    sale.buy("1", "x").refused(503, "unavailable");
    server.limit_file_size(rlimit::INFINITY);
    sale.buy("1", "x").expect(201);
}

#[test]
fn a_ledger_locked_by_another_program_gives_503_until_it_lets_go() {
    let server = Server::start();
    let sale = server.sale(&stock(1));
    let lock = write_lock(&server.path("stockgate.db"));
    sale.buy("1", "x").refused(503, "unavailable");
    drop(lock);
    sale.buy("1", "x").expect(201);
}

#[test]
fn no_yes_is_given_for_a_file_that_a_restart_would_not_find() {
    let mut server = Server::start();
    let sale = server.sale(&stock(9));
    let (aside, ledger) = (server.path("aside"), server.path("stockgate.db"));
    for (id, file) in [("1", &server.path("stockgate.db-wal")), ("2", &ledger)] {
        fs::rename(file, &aside).unwrap();
        sale.buy(id, "x").refused(503, "unavailable");
        server.api.get("/readyz").refused(503, "unavailable");
        fs::rename(&aside, file).unwrap();
        sale.buy(id, "x").expect(201);
    }
    assert!(server.log().contains("was moved or deleted"));

    fs::rename(&ledger, &aside).unwrap();
    server.signal("TERM");
    assert!(server.exit_status().success());
    fs::remove_file(server.path("stockgate.db-wal")).unwrap();
    fs::rename(&aside, &ledger).unwrap();
    server.restart();
    assert_eq!(server.the_sale().order_ids(""), ["1", "2"]);
}
