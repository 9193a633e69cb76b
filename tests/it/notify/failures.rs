//! A shop that refuses events, or is unreachable.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{feed, ids, owed, wait_until_owed};
use crate::support::{
    crowd,
    daemon::Daemon,
    eventually,
    mysql::Mysql,
    receiver::Receiver,
    server::{Server, stock},
    shop::{Setup, Shop, for_each_setup},
};

for_each_setup!([sqlite, mysql]:
    an_error_delays_only_its_own_event_which_is_given_up_and_can_be_sent_again,
    a_sale_outlives_its_undelivered_events_unless_they_are_discarded,
    a_muted_sale_owes_nothing_and_sends_nothing,
    a_retry_at_any_node_wakes_the_probe_once,
);

fn an_error_delays_only_its_own_event_which_is_given_up_and_can_be_sent_again(setup: Setup) {
    // An order's id says what the shop answers to it.
    let receiver = Receiver::answering(|post| post.order().parse().unwrap_or(204));
    let shop = Shop::open_with(setup.database(), &receiver.variable(), &stock(99));
    let (sale, bad) = (shop.sale(1), ["500", "301", "404", "503", "0"]);
    for id in bad.iter().chain(&["good"]) {
        sale.buy(id, "x").expect(201);
    }
    wait_until_owed(&sale, [0, 5, 0]);
    eventually(|| bad.iter().all(|id| receiver.tries_at(id) >= 2));
    assert_eq!(receiver.tries_at("good"), 1);
    assert!(receiver.posts().iter().all(|post| post.line == "POST /hook HTTP/1.1"));

    let long_ago = if setup.has_mysql { "'2020-01-01'" } else { "0" };
    eventually(|| {
        shop.database.run(&format!("UPDATE stockgate_webhook_failures SET since = {long_ago}"));
        owed(&sale) == [0, 0, 5]
    });
    let failures = sale.pages("/webhooks?limit=2", "failures");
    for (failure, event) in failures.iter().zip(feed(&sale)) {
        let tries = receiver.tries_at(event["data"]["id"].as_str().unwrap());
        assert_eq!(
            [&failure["event"], &failure["tries"], &failure["retry_at"]],
            [&event, &json!(tries), &json!(null)]
        );
    }
    assert_eq!(
        (failures.len(), &failures[1]["error"]),
        (5, &json!("it answered 301, and redirects are not followed"))
    );

    let before = receiver.posts().len();
    receiver.answer(|_| 204);
    assert_eq!(sale.post("/webhooks/retry").expect(200), json!({"retrying": 5}));
    wait_until_owed(&sale, [0, 0, 0]);
    assert_eq!(receiver.posts().len(), before + 5);
}

fn a_muted_sale_owes_nothing_and_sends_nothing(setup: Setup) {
    let (database, receiver) = (setup.database(), Receiver::answering(|_| 500));
    let mut node = database.node(&receiver.variable());
    let sale = node.sale(&stock(9));
    sale.buy("failed", "x").expect(201);
    wait_until_owed(&sale, [0, 1, 0]);
    assert_eq!(sale.get("/webhooks").expect(200)["muted"], false);
    sale.post("/webhooks/mute").expect(204);
    node.restart();
    receiver.answer(|_| 204);

    let (sale, other) = (node.the_sale(), node.api.under("/v1/sales/other"));
    sale.buy("muted", "x").expect(201);
    other.put("", &stock(1)).expect(201);
    other.buy("heard", "x").expect(201);
    wait_until_owed(&other, [0, 0, 0]);
    assert_eq!((receiver.tries_at("muted"), receiver.tries_at("heard")), (0, 1));
    assert_eq!((owed(&sale), feed(&sale).len()), ([0, 0, 0], 2));
    assert_eq!(sale.get("/webhooks").expect(200)["muted"], true);
    assert!(node.api.get("/metrics").text.contains("undelivered{state=\"waiting\"} 0\n"));
    sale.post("/pause").expect(200);
    sale.delete(2).expect(204);
    sale.post("/webhooks/mute").refused(404, "unknown_sale");
}

fn a_sale_outlives_its_undelivered_events_unless_they_are_discarded(setup: Setup) {
    let (database, receiver) = (setup.database(), Receiver::closed());
    let node = database.node(&receiver.variable());
    let sale = node.sale(&stock(99));
    sale.buy("first", "x").expect(201);
    wait_until_owed(&sale, [0, 1, 0]);
    sale.post("/pause").expect(200);
    sale.send("DELETE", "", "").refused(409, "sale_has_webhooks");

    drop(node);
    let with_no_url = database.node("");
    with_no_url.the_sale().send("DELETE", "", "").refused(409, "sale_has_webhooks");
    drop(with_no_url);

    let node = database.node(&receiver.variable());
    let sale = node.the_sale();
    sale.post("/resume").expect(200);
    crowd(40, |n| sale.buy(&n.to_string(), "x").expect(201));
    eventually(|| owed(&sale)[1] > 1);
    sale.send("DELETE", "/webhooks", "").expect(204);
    assert_eq!((owed(&sale), feed(&sale).len()), ([0, 0, 0], 41));
    sale.post("/pause").expect(200);
    sale.delete(41).expect(204);
    eventually(|| database.count("stockgate_sales") == 0);
    assert_eq!(
        database.count("stockgate_webhook_cursors") + database.count("stockgate_webhook_failures"),
        0
    );

    node.sale(&stock(1)).buy("next", "x").expect(201);
    eventually(|| owed(&sale)[1] == 1);
    receiver.open();
    wait_until_owed(&sale, [0, 0, 0]);
    assert_eq!(receiver.orders(), ["next"]);
}

#[test]
fn a_shop_that_is_away_is_probed_and_gets_everything_when_it_is_back() {
    for answer in [None, Some(502), Some(0)] {
        let (receiver, ids) = (Receiver::closed(), ids(300));
        if let Some(status) = answer {
            receiver.answer(move |_| status);
            receiver.open();
        }
        let node = Server::start_after(&format!("export {}", receiver.variable()));
        let sale = node.sale(&stock(999));
        crowd(ids.len(), |n| sale.buy(&ids[n], "x").expect(201));
        eventually(|| node.log().contains("is away"));
        sale.get("/events?after=300&wait=2").expect(200);
        let [waiting, tried, _] = owed(&sale);
        assert!(
            tried < 100 && receiver.posts().len() < 100 && waiting + tried >= 300,
            "{waiting} {tried}"
        );

        receiver.answer(|_| 204);
        if answer.is_none() {
            receiver.open();
        }
        wait_until_owed(&sale, [0, 0, 0]);
        let mut orders = receiver.orders();
        orders.dedup();
        assert_eq!(orders, ids);
        let log = node.log();
        assert_eq!(
            [log.matches("is away").count(), log.matches("answers again").count()],
            [1, 1],
            "{log}"
        );
    }
}

#[test]
fn the_statuses_of_hosts_and_gateways_mean_that_the_shop_is_away() {
    for (status, is_away) in [(410, true), (508, true), (520, true), (530, true), (531, false)] {
        let receiver = Receiver::answering(move |_| status);
        let node = Server::start_after(&format!("export {}", receiver.variable()));
        let sale = node.sale(&stock(99));
        crowd(16, |n| sale.buy(&n.to_string(), "x").expect(201));
        wait_until_owed(&sale, [0, 16, 0]);
        assert_eq!(node.log().contains(&format!("is away: it answered {status}")), is_away);
    }
}

#[test]
fn an_event_waits_as_long_as_retry_after_asks_up_to_ten_minutes() {
    // The shop's clock is years behind.
    let by_date =
        "Date: Wed, 01 Jan 2020 00:00:00 GMT\r\nRetry-After: Wed, 01 Jan 2020 00:05:00 GMT";
    for (header, seconds) in
        [("Retry-After: 100", 100..=125), (by_date, 300..=375), ("Retry-After: 86400", 600..=600)]
    {
        let receiver = Receiver::answering(|_| 500);
        receiver.add_header(header);
        let node = Server::start_after(&format!("export {}", receiver.variable()));
        let sale = node.sale(&stock(9));
        sale.buy("1", "x").expect(201);
        wait_until_owed(&sale, [0, 1, 0]);
        let failure = sale.get("/webhooks").expect(200)["failures"][0].take();
        let time = |name: &str| failure[name].as_str().unwrap().parse::<Timestamp>().unwrap();
        let wait = time("retry_at").duration_since(time("failing_since"));
        assert!(seconds.contains(&wait.as_secs()), "{header}: {failure}");
    }
}

fn a_retry_at_any_node_wakes_the_probe_once(setup: Setup) {
    let (database, receiver) = (setup.database(), Receiver::answering(|_| 503));
    receiver.add_header("Retry-After: 600");
    // One post at a time, so that their number is exact.
    let sender = database.node(&format!("{} STOCKGATE_WEBHOOK_CONCURRENCY=1", receiver.variable()));
    let other = setup.has_mysql.then(|| database.node(""));
    let sale = other.as_ref().unwrap_or(&sender).sale(&stock(99));
    crowd(30, |n| sale.buy(&n.to_string(), "x").expect(201));
    let assert_stays_at = |posts| {
        eventually(|| receiver.posts().len() >= posts);
        sale.get("/events?after=30&wait=2").expect(200);
        assert_eq!(receiver.posts().len(), posts);
    };
    assert_stays_at(16);
    sale.post("/webhooks/retry").expect(200);
    assert_stays_at(17);

    receiver.answer(|_| 204);
    sale.post("/webhooks/retry").expect(200);
    wait_until_owed(&sale, [0, 0, 0]);
    // With no retry, each of the two probes would have waited a whole minute.
    let posts = receiver.posts();
    assert!(posts[17].arrived_at - posts[15].arrived_at < Duration::from_mins(1));
}

#[test]
fn a_run_of_events_that_crash_the_shop_holds_up_no_other() {
    let receiver = Receiver::answering(|post| if post.order() == "good" { 204 } else { 502 });
    let node = Server::start_after(&format!("export {}", receiver.variable()));
    let sale = node.sale(&stock(999));
    crowd(400, |n| sale.buy(&n.to_string(), "x").expect(201));
    eventually(|| node.log().contains("is away"));
    sale.buy("good", "x").expect(201);
    receiver.wait_for("good");
    let ahead = receiver.posts().iter().position(|post| post.order() == "good").unwrap();
    assert!(ahead < 100, "{ahead}");
}

#[test]
fn a_ledger_that_takes_no_write_has_nothing_posted_again_and_again() {
    let (daemon, receiver) = (Daemon::start(&[]), Receiver::closed());
    let node = Mysql::on(&daemon).node_with(&receiver.variable());
    let sale = node.sale(&stock(9));
    sale.buy("1", "x").expect(201);
    wait_until_owed(&sale, [0, 1, 0]);
    daemon.root().run("SET GLOBAL read_only = 1");
    receiver.open();
    eventually(|| node.log().contains("webhooks wait"));
    sale.get("/events?after=1&wait=3").expect(200);
    assert!(receiver.posts().len() <= 1);
    daemon.root().run("SET GLOBAL read_only = 0");
    wait_until_owed(&sale, [0, 0, 0]);
    receiver.wait_for("1");
}
