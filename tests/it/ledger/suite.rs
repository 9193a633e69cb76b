//! What every backend must do. `ledger_suite!(Backend)` makes these its tests.

use std::{sync::Arc, time::Instant};

use futures_util::future::join_all;
use proptest::{collection::vec, prop_oneof, test_runner::TestRunner};
use stockgate::{
    domain::{Event, Facts, Needs, Order, Status, decide},
    ledger::{Batch, Ledger, LedgerError, OrderFilter, Range},
};
use tokio::{runtime::Runtime, task::JoinSet};

use super::{EVERYTHING, assert_books_add_up, commit, problems, sale, try_commit};
use crate::support::{
    commands::{commands, due_holds},
    random::{batches, batches_with_rewinds, crowds, seeded},
};

/// An empty database, of its own.
pub trait Backend: Default {
    fn open(&self) -> Arc<dyn Ledger>;
    /// Another writer of the same database: another node, where there can be one.
    fn rival_of(&self, ledger: &Arc<dyn Ledger>) -> Arc<dyn Ledger>;
    /// Changes the tables behind the ledger's back.
    fn tamper(&self, sql: &str);
}

macro_rules! ledger_suite {
    ($backend:ty) => {
        ledger_suite!($backend:
            rival_writers_never_oversell,
            rival_writers_give_a_token_ten_orders,
            sales_and_names_are_kept_apart,
            no_transaction_starts_past_its_deadline,
            orders_are_listed_by_page_status_and_buyer,
            sales_are_listed_by_page,
            a_batch_larger_than_any_packet_is_stored_whole,
            due_holds_are_found_and_expire_in_bounded_batches,
            a_deleted_sale_leaves_nothing_to_its_successor,
            a_close_and_each_kind_of_pause_outlast_a_restart,
            the_audit_finds_a_unit_that_is_sold_after_the_close,
            the_audit_finds_each_kind_of_damage
        );

        #[test]
        fn stores_exactly_what_decide_decides() {
            $crate::ledger::suite::stores_exactly_what_decide_decides::<$backend>(1, 48);
        }

        #[test]
        fn stores_exactly_what_decide_decides_for_many_max_concurrent_sales() {
            $crate::ledger::suite::stores_exactly_what_decide_decides::<$backend>(12, 4);
        }
    };
    ($backend:ty: $($case:ident),+) => {$(
        #[tokio::test]
        async fn $case() {
            $crate::ledger::suite::$case(<$backend>::default()).await;
        }
    )+};
}
pub(crate) use ledger_suite;

type Story = Vec<Vec<String>>;

/// The model is `decide` over the whole sale in memory.
#[derive(Default)]
struct Model {
    facts: Facts,
    events: Vec<Event>,
}

/// The sales take each step together. A rival takes every third step, and both are reopened half way.
pub fn stores_exactly_what_decide_decides<B: Backend>(sales: usize, cases: u32) {
    let runtime = Runtime::new().unwrap();
    let run = async |stories: Vec<Story>| {
        let backend = B::default();
        let mut ledger = backend.open();
        let mut rival = backend.rival_of(&ledger);
        let mut models: Vec<_> = (0..sales).map(|n| (format!("s{n}"), Model::default())).collect();
        let steps = stories.iter().map(Vec::len).max().unwrap();
        for at in 0..steps {
            let writer = if at % 3 == 2 { &*rival } else { &*ledger };
            let told = models.iter_mut().zip(&stories);
            join_all(told.filter_map(|((name, model), story)| {
                Some(model.take_step(writer, name, story.get(at)?))
            }))
            .await;
            if at == steps / 2 {
                ledger.close().await;
                ledger = backend.open();
                rival = backend.rival_of(&ledger);
            }
        }
        join_all(models.iter().map(|(name, model)| model.assert_is_in(&*ledger, name))).await;
        ledger.close().await;
    };
    let stories =
        vec(prop_oneof![2 => batches(), 1 => batches_with_rewinds(), 1 => crowds()], sales);
    let verdict = TestRunner::new(seeded(cases)).run(&stories, |stories| {
        runtime.block_on(run(stories));
        Ok(())
    });
    verdict.unwrap();
}

impl Model {
    async fn take_step(&mut self, ledger: &dyn Ledger, name: &str, batch: &[String]) {
        let stored = try_commit(ledger, name, commands(batch)).await.unwrap();
        let facts = Facts { now: stored.facts.now, ..std::mem::take(&mut self.facts) };
        let expected = decide(facts, &commands(batch));
        assert_eq!(stored.answers, expected.answers);
        self.events.retain(|_| !expected.changes.deleted);
        self.events.extend(expected.changes.events);
        self.facts = expected.facts;
    }

    async fn assert_is_in(&self, ledger: &dyn Ledger, name: &str) {
        let (id, model) = (sale(name), &self.facts);
        let needs = Needs { orders: model.orders.keys().cloned().collect(), ..Needs::default() };
        assert_eq!(ledger.facts(&id, needs).await.unwrap().orders, model.orders);

        let exists = model.sale.is_some();
        let mut orders: Vec<_> = model.orders.values().map(|order| Order::clone(order)).collect();
        orders.sort_by_key(|order| order.number);
        for status in Status::ALL.map(Some).into_iter().chain([None]) {
            let filter = OrderFilter { status, buyer: None };
            let listed = ledger.orders(&id, filter, EVERYTHING).await.unwrap();
            let chosen = orders.iter().filter(|order| status.is_none_or(|it| it == order.status));
            assert_eq!(listed.map(|page| page.entries), exists.then(|| chosen.cloned().collect()));
        }
        let events = ledger.events(&id, EVERYTHING).await.unwrap();
        assert_eq!(events.as_ref(), exists.then_some(&self.events));
        assert_eq!(ledger.audit(&id).await.unwrap(), exists.then_some(vec![]));
        assert_eq!(ledger.sale(&id).await.unwrap().map(|report| report.sale), model.sale);
    }
}

pub async fn rival_writers_never_oversell(backend: impl Backend) {
    let ledger = backend.open();
    commit(&*ledger, "s", &["put a=25 limit=1"]).await;
    let writers = [ledger.clone(), backend.rival_of(&ledger)];
    let rivals: JoinSet<_> = (0..80)
        .map(|n| (writers[n % 2].clone(), format!("buy {n} b{} a", n / 2)))
        .map(|(ledger, buy)| async move { commit(&*ledger, "s", &[&buy, &buy]).await })
        .collect();
    let answers = rivals.join_all().await;
    assert_eq!(answers.iter().filter(|pair| **pair == ["new confirmed", "confirmed"]).count(), 25);
    assert_eq!(answers.concat().iter().filter(|told| told.contains("confirmed")).count(), 50);
    assert_books_add_up(&*ledger, "s").await;
}

pub async fn rival_writers_give_a_token_ten_orders(backend: impl Backend) {
    let ledger = backend.open();
    commit(&*ledger, "s", &["put a=99 limit=1 hold=99", "buy other y! a"]).await;
    let writers = [ledger.clone(), backend.rival_of(&ledger)];
    let rivals: JoinSet<_> = (0..30)
        .map(|n| (writers[n % 2].clone(), [format!("buy {n} x! a"), format!("cancel {n}")]))
        .map(|(ledger, batch)| async move { commit(&*ledger, "s", &batch).await.remove(0) })
        .collect();
    let mut answers = rivals.join_all().await;
    answers.sort();
    assert_eq!(answers, [&["limit_exceeded"; 20][..], &["new held"; 10]].concat());
}

pub async fn sales_and_names_are_kept_apart(backend: impl Backend) {
    let names =
        ["abc", "ABC", "007", "7", "é", "e", "👟", "👠", "a'b\"{c}:d%\\", &"👟".repeat(128)];
    let put = format!("put limit=1 {}", names.map(|name| format!("{name}=1")).join(" "));
    let buys = names.map(|name| format!("buy {name} {name} {name}"));
    let ledger = backend.open();
    for sale in ["drop", "DROP"] {
        assert_eq!(commit(&*ledger, sale, &[&put]).await, ["new open"]);
        for buy in &buys {
            assert_eq!(commit(&*ledger, sale, &[buy]).await, ["new confirmed"], "{buy}");
        }
        assert_eq!(commit(&*ledger, sale, &buys).await, ["confirmed"; 10]);
        assert_books_add_up(&*ledger, sale).await;
    }
}

pub async fn no_transaction_starts_past_its_deadline(backend: impl Backend) {
    let ledger = backend.open();
    let late = Batch {
        sale: sale("s"),
        commands: commands(&["put a=1"]).into(),
        deadline: Instant::now(),
    };
    assert_eq!(ledger.commit(late).await.unwrap_err(), LedgerError::TooSlow);
    assert_eq!(ledger.sale(&sale("s")).await, Ok(None));
}

pub async fn orders_are_listed_by_page_status_and_buyer(backend: impl Backend) {
    let ledger = backend.open();
    let history =
        ["put a=9 hold=99", "buy e x a", "buy d y a", "buy c x a", "confirm e", "buy b x a"];
    commit(&*ledger, "s", &history).await;
    let pages = async |status, buyer: Option<&str>| {
        let filter = OrderFilter { status, buyer: buyer.map(|buyer| buyer.parse().unwrap()) };
        let (mut pages, mut next) = (Vec::<String>::new(), Some(0));
        while let Some(after) = next {
            let page = ledger.orders(&sale("s"), filter.clone(), Range { after, limit: 2 }).await;
            let page = page.unwrap().unwrap();
            pages.push(page.entries.iter().map(|order| order.id.as_str()).collect());
            next = page.next;
        }
        pages
    };
    assert_eq!(pages(None, None).await, ["ed", "cb"]);
    assert_eq!(pages(Some(Status::Held), None).await, ["dc", "b"]);
    assert_eq!(pages(None, Some("x")).await, ["ec", "b"]);
    assert_eq!(pages(Some(Status::Held), Some("x")).await, ["cb"]);
    assert_eq!(pages(None, Some("X")).await, [""]);

    let events = ledger.events(&sale("s"), Range { after: 2, limit: 2 }).await.unwrap().unwrap();
    let events: Vec<_> =
        events.iter().map(|e| (e.seq, e.order.id.as_str(), e.order.status)).collect();
    assert_eq!(events, [(3, "c", Status::Held), (4, "e", Status::Confirmed)]);
}

pub async fn sales_are_listed_by_page(backend: impl Backend) {
    let ledger = backend.open();
    let huge: Vec<_> = (0..10_000).map(|n| format!("s{n}=1")).collect();
    for (name, items) in [("e", "a=1"), ("d", "a=1"), ("c", &huge.join(" ")), ("b", "a=1")] {
        commit(&*ledger, name, &[format!("put {items}")]).await;
    }
    let (mut pages, mut next) = (Vec::<String>::new(), Some(0));
    while let Some(after) = next {
        let page = ledger.sales(Range { after, limit: 2 }).await.unwrap();
        pages.push(page.entries.iter().map(|(id, _)| id.as_str()).collect());
        next = page.next;
    }
    assert_eq!(pages, ["ed", "c", "b"]);
}

/// 10 MiB of lines, in characters that take twice that to send.
pub async fn a_batch_larger_than_any_packet_is_stored_whole(backend: impl Backend) {
    let skus: Vec<_> = (0..100).map(|n| format!("{n}{}", "👟".repeat(126))).collect();
    let mut batch = vec![format!("put {}=999", skus.join("=999 "))];
    batch.extend((0..200).map(|n| format!("buy {n} x {}", skus.join(" "))));
    let ledger = backend.open();
    assert_eq!(commit(&*ledger, "s", &batch).await[1..], ["new confirmed"; 200]);
    assert_books_add_up(&*ledger, "s").await;
}

pub async fn due_holds_are_found_and_expire_in_bounded_batches(backend: impl Backend) {
    let ledger = backend.open();
    commit(&*ledger, "later", &["put a=1 hold=999", "buy 1 x a"]).await;
    commit(&*ledger, "crowd", &due_holds(Needs::MAX_DUE_HOLDS + 1)).await;
    commit(&*ledger, "paid", &["put a=1 hold=0", "buy 1 x a", "confirm 1"]).await;
    commit(&*ledger, "mixed", &["put a=2 hold=999", "buy 1 x a", "put a=2 hold=0", "buy 2 x a"])
        .await;
    assert_eq!(ledger.sales_with_due_holds().await.unwrap(), [sale("crowd"), sale("mixed")]);

    assert_eq!(commit(&*ledger, "crowd", &["expire"]).await, ["4096 expired"]);
    for name in ["crowd", "mixed"] {
        assert_eq!(commit(&*ledger, name, &["expire"]).await, ["1 expired"]);
        assert_books_add_up(&*ledger, name).await;
    }
    assert_eq!(ledger.sales_with_due_holds().await.unwrap(), []);
}

pub async fn a_deleted_sale_leaves_nothing_to_its_successor(backend: impl Backend) {
    let ledger = backend.open();
    commit(&*ledger, "s", &["put a=1 limit=1", "buy 1 x a", "buy 2 y a", "pause"]).await;
    assert_eq!(commit(&*ledger, "s", &["delete sold=1"]).await, ["deleted"]);
    assert_eq!(ledger.sales(EVERYTHING).await.unwrap().entries, []);
    commit(&*ledger, "s", &["put a=2 limit=1"]).await;
    assert_eq!(commit(&*ledger, "s", &["buy 1 y a", "buy 2 x a"]).await, ["new confirmed"; 2]);
    assert_books_add_up(&*ledger, "s").await;
}

pub async fn a_close_and_each_kind_of_pause_outlast_a_restart(backend: impl Backend) {
    let stories: [&[&str]; 4] = [
        &["put a=5 b=2", "buy 1 x a=2", "buy 2 y a", "close", "refund 1"],
        &["put a=1", "pause"],
        &["put a=1 ends=1", "pause"],
        &["put a=1", "pause", "patch ends=1", "resume"],
    ];
    let (ledger, mut decided) = (backend.open(), Vec::new());
    for (n, story) in stories.iter().enumerate() {
        let decision = try_commit(&*ledger, &format!("s{n}"), commands(story)).await.unwrap();
        decided.extend(decision.facts.sale);
    }
    ledger.close().await;
    let ledger = backend.open();
    let stored = ledger.sales(EVERYTHING).await.unwrap().entries;
    assert_eq!(stored.into_iter().map(|(_, report)| report.sale).collect::<Vec<_>>(), decided);
    assert_books_add_up(&*ledger, "s0").await;
    let unfinished = ledger.overview().await.unwrap().sales;
    assert_eq!(unfinished.iter().map(|(id, ..)| id.as_str()).collect::<Vec<_>>(), ["s1"]);
}

pub async fn the_audit_finds_a_unit_that_is_sold_after_the_close(backend: impl Backend) {
    let ledger = backend.open();
    commit(&*ledger, "s", &["put a=2 hold=0", "buy late x a", "expire", "close"]).await;
    backend.tamper("UPDATE stockgate_orders SET status = 'confirmed'");
    let finding = "`a` is oversold: 1 are sold and the close gave back 2, of 2".to_owned();
    assert!(problems(&*ledger, "s").await.contains(&finding));
}

pub async fn the_audit_finds_each_kind_of_damage<B: Backend>(_: B) {
    for (damage, finding) in [
        (
            "UPDATE stockgate_items SET sold = 0",
            "`a` counts 1 held and 0 sold, but its orders have 1 and 1",
        ),
        ("UPDATE stockgate_items SET stock = 1, sold = 0", "`a` is oversold: 2 of 1"),
        ("DELETE FROM stockgate_items", "orders have 1 of `a`, which is not in the sale"),
        (
            "UPDATE stockgate_orders SET status = 'cancelled'",
            "`p` is cancelled, but its events say confirmed",
        ),
        ("UPDATE stockgate_buyers SET holdings = '{}'", "the totals of buyer `x` differ"),
        ("DELETE FROM stockgate_orders WHERE id = 'p'", "the order of event 1 is missing"),
        ("DELETE FROM stockgate_events WHERE seq = 3", "event 4 follows event 2"),
        (
            "DELETE FROM stockgate_events WHERE seq = 5",
            "the last event is 4, but the sale has counted 5",
        ),
        ("UPDATE stockgate_events SET status = 'held'", "event 3 takes an order from held to held"),
    ] {
        let backend = B::default();
        let ledger = backend.open();
        let history =
            ["put a=9 hold=99", "buy p x a", "buy q x a", "confirm p", "buy r y a", "cancel r"];
        commit(&*ledger, "s", &history).await;
        backend.tamper(damage);
        let found = problems(&*ledger, "s").await;
        assert!(found.iter().any(|problem| problem.contains(finding)), "{damage}: {found:?}");
    }
}
