//! The engine on a real ledger. The runtime has one thread, so nothing runs until a test awaits.

use std::{sync::mpsc, time::Duration};

use futures_util::future::join_all;
use stockgate::{
    batcher::{Busy, MAX_WAITING},
    domain::{Needs, Outcome},
    engine::Engine,
    ledger::{LedgerError, REQUEST_TIMEOUT},
};
use tokio::time;

use crate::{
    ledger::{assert_books_add_up, commit, sale, suite::Backend},
    support::{
        FOREVER,
        commands::{command, due_holds, summary},
        sqlite::{Sqlite, write_lock},
    },
};

async fn engine_with(terms: &str) -> (Engine, Sqlite) {
    let file = Sqlite::default();
    let engine = Engine::start(file.open(), None);
    assert_eq!(ask(&engine, terms).await.unwrap(), "new open");
    (engine, file)
}

/// Submits at once, like `Engine::submit`.
fn ask(engine: &Engine, text: &str) -> impl Future<Output = Result<String, Busy>> + use<> {
    let answer = engine.submit(&sale("s"), command(text));
    async { answer.await.map(|answer| summary(&answer)) }
}

/// Until the returned guard is dropped, the runtime's clock moves only when a test advances it.
fn stop_the_clock() -> mpsc::Sender<()> {
    time::pause();
    let (guard, dropped) = mpsc::channel();
    // A paused clock skips ahead whenever the runtime is idle, unless a blocking task is running.
    tokio::task::spawn_blocking(move || dropped.recv_timeout(FOREVER));
    guard
}

async fn wait_until_idle(engine: &Engine) {
    for _ in 0..60 {
        time::advance(Duration::from_secs(1)).await;
    }
    assert_eq!(engine.active_sales(), 0);
}

#[tokio::test]
async fn all_who_wait_share_one_commit_in_their_order() {
    let (engine, _file) = engine_with("put a=300").await;
    let buy = |n| engine.submit(&sale("s"), command(&format!("buy {n} x a")));
    let mut orders = Vec::new();
    for answer in (0..400).map(buy).collect::<Vec<_>>() {
        if let Ok(Outcome::NewOrder(order)) = answer.await.unwrap() {
            orders.push(order);
        }
    }
    assert!(orders.iter().map(|order| order.id.to_string()).eq((0..300).map(|n| n.to_string())));
    assert!(orders.iter().all(|order| order.created_at == orders[0].created_at));
}

#[tokio::test]
async fn a_sale_that_waits_for_its_turn_lets_its_batch_grow() {
    let (engine, file) = engine_with("put a=1").await;
    let ask_all = |text| {
        join_all(
            (0..40)
                .map(|n| engine.submit(&sale(&format!("s{n}")), command(text)))
                .collect::<Vec<_>>(),
        )
    };
    ask_all("put a=2").await;
    let (lock, first) = (write_lock(&file.path()), ask_all("buy 1 x a"));
    time::sleep(Duration::from_millis(50)).await; // every task runs until it must wait
    let second = ask_all("buy 2 x a");
    drop(lock);
    let made_at = |answer| match answer {
        Ok(Ok(Outcome::NewOrder(order))) => order.created_at,
        other => panic!("{other:?}"),
    };
    let times = first.await.into_iter().map(made_at).zip(second.await.into_iter().map(made_at));
    let together = times.filter(|(first, second)| first == second).count();
    assert_eq!(Some(40 - together), engine.ledger().max_concurrent_sales());
}

#[tokio::test]
async fn a_lone_buyer_waits_for_no_timer() {
    let (engine, _file) = engine_with("put a=1").await;
    let (_clock, asked) = (stop_the_clock(), time::Instant::now());
    assert_eq!(ask(&engine, "buy 1 x a").await.unwrap(), "new confirmed");
    assert_eq!(ask(&engine, "buy 2 y a").await.unwrap(), "sold_out a held=0");
    assert_eq!(asked.elapsed(), Duration::ZERO);
}

#[tokio::test]
async fn losers_and_resent_winners_need_no_write() {
    let (engine, file) = engine_with("put a=1").await;
    ask(&engine, "buy 1 x a").await.unwrap();
    let _lock = write_lock(&file.path());
    assert_eq!(ask(&engine, "buy 2 y a").await.unwrap(), "sold_out a held=0");
    assert_eq!(ask(&engine, "buy 1 x a").await.unwrap(), "confirmed");

    let _clock = stop_the_clock();
    wait_until_idle(&engine).await;
    assert_eq!(ask(&engine, "buy 2 y a").await.unwrap(), "sold_out a held=0");
}

#[tokio::test]
async fn a_stale_local_copy_never_decides() {
    let (engine, _file) = engine_with("put a=1").await;
    ask(&engine, "buy 1 x a").await.unwrap();
    for (other_node, order, answer) in [
        ("refund 1", "buy 2 x a", "new confirmed"),
        ("put a=3", "buy 3 x a", "new confirmed"),
        ("buy other y a", "buy 4 x a", "sold_out a held=0"),
        ("put a=9", "buy 4 x a", "new confirmed"),
        ("pause", "buy 5 x a", "paused"),
        ("resume", "buy 5 x a", "new confirmed"),
    ] {
        commit(engine.ledger(), "s", &[other_node]).await;
        assert_eq!(ask(&engine, order).await.unwrap(), answer, "after {other_node}");
    }
}

#[tokio::test]
async fn a_full_inbox_sheds_buyers_but_not_payments() {
    let (engine, _file) = engine_with("put a=1 hold=99").await;
    ask(&engine, "buy paying x a").await.unwrap();
    let _clock = stop_the_clock();
    let crowd: Vec<_> = (0..MAX_WAITING).map(|n| ask(&engine, &format!("buy {n} y a"))).collect();
    let (shed, payment) = (ask(&engine, "buy shed z a"), ask(&engine, "confirm paying"));
    assert_eq!(shed.await, Err(Busy::Overloaded));
    assert_eq!(payment.await.unwrap(), "confirmed");
    for buyer in crowd {
        assert!(buyer.await.unwrap().starts_with("sold_out"));
    }
    assert_eq!(ask(&engine, "buy shed z a").await.unwrap(), "sold_out a held=0");
}

#[tokio::test]
async fn slow_commits_shed_those_who_would_wait_too_long_and_one_stall_does_not() {
    for (slow_commits, taken) in [(1, 3000), (2, 1024)] {
        let (engine, file) = engine_with("put a=9999").await;
        let _clock = stop_the_clock();
        for n in 0..slow_commits {
            let (lock, slow) = (write_lock(&file.path()), ask(&engine, &format!("buy s{n} x a")));
            // The order's batch begins during this time.
            for _ in 0..30 {
                time::advance(Duration::from_millis(100)).await;
            }
            drop(lock);
            slow.await.unwrap();
        }
        let crowd = join_all((0..3000).map(|n| ask(&engine, &format!("buy {n} x a")))).await;
        assert!(crowd[..taken].iter().all(Result::is_ok));
        assert!(crowd[taken..].iter().all(|told| *told == Err(Busy::Overloaded)));
        assert_eq!(ask(&engine, "buy later x a").await.unwrap(), "new confirmed");
        time::resume();
    }
}

#[tokio::test]
async fn no_transaction_starts_for_a_request_that_waited_too_long() {
    let (engine, _file) = engine_with("put a=1").await;
    let _clock = stop_the_clock();
    let stale = ask(&engine, "buy 1 x a");
    time::advance(REQUEST_TIMEOUT).await;
    assert_eq!(stale.await, Err(LedgerError::TooSlow.into()));
    assert_eq!(ask(&engine, "buy 2 y a").await.unwrap(), "new confirmed");
}

#[tokio::test]
async fn a_request_that_runs_out_of_time_does_not_fail_its_batch() {
    let (engine, file) = engine_with("put a=1").await;
    let old = ask(&engine, "buy old x a");
    // Block the runtime, so that both orders join one batch, which then waits for the lock.
    std::thread::sleep(REQUEST_TIMEOUT.saturating_sub(Duration::from_secs(1)));
    let (young, lock) = (ask(&engine, "buy young y a"), write_lock(&file.path()));
    assert_eq!(old.await, Err(LedgerError::TooSlow.into()));
    drop(lock);
    assert_eq!(young.await.unwrap(), "new confirmed");
}

#[tokio::test]
async fn an_idle_sale_has_no_task_and_wakes_as_it_was() {
    let (engine, _file) = engine_with("put a=1").await;
    let _clock = stop_the_clock();
    assert!(engine.submit(&sale("made-up"), command("buy 1 x a")).await.unwrap().is_err());
    wait_until_idle(&engine).await;
    assert_eq!(ask(&engine, "buy 1 x a").await.unwrap(), "new confirmed");
    assert_eq!(engine.active_sales(), 1);
}

#[tokio::test]
async fn holds_that_another_node_made_expire_with_no_traffic() {
    let file = Sqlite::default();
    let ledger = file.open();
    commit(&*ledger, "s", &due_holds(Needs::MAX_DUE_HOLDS + 9)).await;

    let _engine = Engine::start(ledger.clone(), None);
    let expired = async {
        while ledger.sale(&sale("s")).await.unwrap().unwrap().sale.items[0].held.0 > 0 {
            time::sleep(Duration::from_millis(20)).await;
        }
    };
    time::timeout(FOREVER, expired).await.unwrap();
    assert_books_add_up(&*ledger, "s").await;
}

#[tokio::test]
async fn stopping_decides_what_was_submitted_even_if_nobody_waits() {
    let (engine, file) = engine_with("put a=1").await;
    drop(ask(&engine, "buy 1 x a"));
    engine.stop().await;
    assert_eq!(commit(&*file.open(), "s", &["buy 1 x a"]).await, ["confirmed"]);
}
