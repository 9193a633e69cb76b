//! The delivery of webhooks.

use std::{
    collections::BTreeSet,
    sync::{Arc, Barrier},
};

use parking_lot::RwLock;
use serde_json::json;

use super::{feed, ids, owed, wait_until_owed};
use crate::support::{
    crowd, eventually,
    receiver::{Post, Receiver},
    server::{Server, stock, with},
    shop::{Setup, Shop, for_each_setup, outcome, respond_async},
    tls::Certificates,
};

for_each_setup!([sqlite, mysql]:
    each_event_arrives_once_as_the_feed_has_it,
    a_crash_repeats_what_was_under_way_and_loses_nothing,
    a_ledger_of_format_4_goes_on_where_it_was,
);

fn each_event_arrives_once_as_the_feed_has_it(setup: Setup) {
    let receiver = Receiver::answering(|_| 200);
    let terms = with(stock(999), json!({"hold_seconds": 600}));
    let shop = Shop::open_with(setup.database(), &receiver.variable(), &terms);
    crowd(300, |n| {
        let order =
            json!({"id": n, "buyer": "买家\"", "items": [{"sku": "a"}], "metadata": {"n": 1.10}});
        shop.sale(n).order(&order).expect(201);
        shop.sale(n + 1).post(&format!("/orders/{n}/{}", ["confirm", "cancel"][n % 2])).expect(200);
    });
    wait_until_owed(&shop.sale(0), [0, 0, 0]);

    let mut posts = receiver.posts();
    posts.sort_by_key(|post| post.event["seq"].as_u64());
    assert_eq!(
        posts.iter().map(|post| post.event.clone()).collect::<Vec<_>>(),
        feed(&shop.sale(0))
    );
    assert_eq!(
        posts.iter().map(|post| &post.headers["webhook-id"]).collect::<BTreeSet<_>>().len(),
        600
    );
    assert_eq!(posts[0].headers["content-type"], "application/json");
}

/// A receiver that holds each post of the order `slow` while the returned lock is held for writing.
fn with_slow_order() -> (Receiver, Arc<RwLock<()>>) {
    let lock = Arc::new(RwLock::new(()));
    let waits_on = lock.clone();
    let rule = move |post: &Post| {
        let _until_released = (post.order() == "slow").then(|| waits_on.read());
        204
    };
    (Receiver::answering(rule), lock)
}

fn a_crash_repeats_what_was_under_way_and_loses_nothing(setup: Setup) {
    let (receiver, slow) = with_slow_order();
    let (database, held) = (setup.database(), slow.write());
    let mut node = database.node(&receiver.variable());
    let sale = node.sale(&stock(99));
    sale.buy("before", "x").expect(201);
    wait_until_owed(&sale, [0, 0, 0]);
    for id in ["slow", "after"] {
        sale.buy(id, "x").expect(201);
        receiver.wait_for(id);
    }
    node.restart();
    drop(held);
    wait_until_owed(&node.the_sale(), [0, 0, 0]);

    assert_eq!(receiver.orders(), ["after", "after", "before", "slow", "slow"]);
    let posts = receiver.posts();
    assert_eq!(
        posts.iter().map(|post| &post.headers["webhook-id"]).collect::<BTreeSet<_>>().len(),
        3
    );
}

fn a_ledger_of_format_4_goes_on_where_it_was(setup: Setup) {
    let (database, receiver) = (setup.database(), Receiver::answering(|_| 204));
    let dumps = [
        include_str!("../../fixtures/format-4.sql"),
        include_str!("../../fixtures/mysql-format-4.sql"),
    ];
    database.load(dumps[usize::from(setup.has_mysql)]);
    database.run("UPDATE stockgate_webhook_failures SET retry_at = NULL");
    let node = database.node(&receiver.variable());
    let sale = node.the_sale();
    wait_until_owed(&sale, [0, 0, 1]);
    assert_eq!(sale.get("/webhooks").expect(200)["failures"][0]["error"], "it answered 500");
    sale.post("/webhooks/retry").expect(200);
    wait_until_owed(&sale, [0, 0, 0]);
    assert_eq!(receiver.orders(), ["refused", "unsent"]);
    assert_eq!(sale.order_ids(""), ["delivered", "refused", "unsent"]);
}

#[test]
fn a_clean_stop_waits_for_its_posts_and_repeats_none() {
    let (receiver, slow) = with_slow_order();
    let held = slow.write();
    let mut node = Server::start_after(&format!("export {}", receiver.variable()));
    node.sale(&stock(9)).buy("slow", "x").expect(201);
    receiver.wait_for("slow");
    node.signal("TERM");
    eventually(|| node.log().contains("stopping"));
    drop(held);
    assert!(node.exit_status().success());
    node.restart();
    assert_eq!(owed(&node.the_sale()), [0, 0, 0]);
    assert_eq!(receiver.orders(), ["slow"]);
}

#[test]
fn just_so_many_are_posted_at_once() {
    let (together, open) = (Barrier::new(3), Arc::new(RwLock::new(())));
    let (waits_on, held) = (open.clone(), open.write());
    let receiver = Receiver::answering(move |_| {
        together.wait();
        drop(waits_on.read());
        204
    });
    let node = Server::start_after(&format!(
        "export {} STOCKGATE_WEBHOOK_CONCURRENCY=3",
        receiver.variable()
    ));
    let sale = node.sale(&stock(99));
    for id in ids(9) {
        sale.buy(&id, "x").expect(201);
    }
    eventually(|| receiver.posts().len() >= 3);
    sale.get("/events?after=9&wait=1").expect(200);
    assert_eq!(receiver.orders(), ids(3));
    drop(held);
    wait_until_owed(&sale, [0, 0, 0]);
    assert_eq!(receiver.orders(), ids(9));
}

#[test]
fn another_node_takes_over_from_a_frozen_sender() {
    let (database, receivers) =
        (Setup::mysql().database(), [(); 2].map(|()| Receiver::answering(|_| 204)));
    let first = database.node(&receivers[0].variable());
    first.sale(&stock(9)).buy("1", "x").expect(201);
    receivers[0].wait_for("1");
    let second = database.node(&receivers[1].variable());
    let sale = second.the_sale();
    sale.buy("2", "x").expect(201);
    wait_until_owed(&sale, [0, 0, 0]);

    first.signal("STOP");
    sale.buy("3", "x").expect(201);
    wait_until_owed(&sale, [0, 0, 0]);
    first.signal("CONT");
    first.the_sale().buy("4", "x").expect(201);
    wait_until_owed(&sale, [0, 0, 0]);
    assert_eq!(receivers.map(|receiver| receiver.orders()), [["1", "2"], ["3", "4"]]);
}

#[test]
fn only_the_chosen_types_are_posted_and_by_default_no_rejection() {
    for (choice, posted) in [
        ("", ["order.cancelled", "order.confirmed"]),
        ("order.rejected, order.cancelled", ["order.cancelled", "order.rejected"]),
    ] {
        let receiver = Receiver::answering(|_| 204);
        let variables = format!(
            "{} STOCKGATE_QUEUE=sql STOCKGATE_WEBHOOK_EVENTS='{choice}'",
            receiver.variable()
        );
        let shop = Shop::open_with(Setup::sqlite().database(), &variables, &stock(1));
        shop.database.block_orders();
        shop.enqueue(2);
        shop.database.unblock_orders();
        let sale = respond_async(&shop.sale(0));
        assert_eq!(outcome(&sale, "o1")["status"], "rejected");
        sale.post("/orders/o0/cancel?force=true").expect(200);
        wait_until_owed(&sale, [0, 0, 0]);
        let mut types: Vec<_> = receiver
            .posts()
            .iter()
            .map(|post| post.event["type"].to_string().replace('"', ""))
            .collect();
        types.sort();
        assert_eq!(types, posted);
    }
}

#[test]
fn a_backlog_of_many_pages_and_sales_drains_once_webhooks_are_turned_on() {
    let (database, receiver) = (Setup::sqlite().database(), Receiver::answering(|_| 204));
    let (node, ids) = (database.node(""), ids(2500));
    let sales = ["a", "b", "c"].map(|name| node.api.under(&format!("/v1/sales/{name}")));
    for sale in &sales {
        sale.put("", &stock(9999)).expect(201);
    }
    crowd(ids.len(), |n| sales[(n % 10).min(2)].buy(&ids[n], "x").expect(201));
    drop(node);
    let _node = database.node(&receiver.variable());
    eventually(|| receiver.posts().len() >= ids.len());
    assert_eq!(receiver.orders(), ids);
}

#[test]
fn https_is_verified_and_the_urls_secrets_reach_only_the_shop() {
    let (files, other_files) = (Certificates::default(), Certificates::default());
    let receiver = Receiver::closed().with_tls(&files);
    receiver.open();
    let (database, url) =
        (Setup::sqlite().database(), receiver.url().replace("//", "//shop:hunter2@"));
    let node = |authority| {
        database.node(&format!("STOCKGATE_WEBHOOK_URL={url}?key=hunter2 SSL_CERT_FILE={authority}"))
    };

    let wary = node(&other_files.authority);
    let sale = wary.sale(&stock(1));
    sale.buy("1", "x").expect(201);
    wait_until_owed(&sale, [0, 1, 0]);
    let said = [wary.log(), wary.banner.clone(), sale.get("/webhooks").text];
    assert!(
        said[0].contains("invalid peer certificate") && !said.concat().contains("hunter2"),
        "{said:?}"
    );
    assert!(receiver.posts().is_empty());
    drop(wary);

    let _trusting = node(&files.authority);
    receiver.wait_for("1");
    let Post { line, headers, .. } = &receiver.posts()[0];
    assert_eq!(line, "POST /hook?key=hunter2 HTTP/1.1");
    assert_eq!(headers["authorization"], "Basic c2hvcDpodW50ZXIy");
}
