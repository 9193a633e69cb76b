//! What every gate must do, on one server and on a Cluster. Orders wait for the gate as long as it
//! takes, so that the machine's speed changes no count.

use std::{collections::BTreeSet, sync::atomic::Ordering::SeqCst};

use proptest::test_runner::TestRunner;
use stockgate::{
    admission::gate::{Method, Settings},
    domain::{Facts, decide},
};

use super::shop::{Setup, Shop};
use crate::support::{
    FOREVER,
    commands::{command, summary},
    eventually,
    random::{batches, seeded},
    redis::Shape,
};

macro_rules! gate_suite {
    ($module:ident, $method:expr, $shape:expr, $segments:expr) => {
        gate_suite!($module, Setup { method: $method, shape: $shape, segments: $segments, timeout: FOREVER };
            few_more_orders_than_units_reach_the_write_path,
            a_greedy_buyer_deducts_nothing,
            a_resend_deducts_once,
            a_cart_deducts_all_its_lines_or_none,
            orders_larger_than_a_segments_share_are_gated_too,
            a_gate_that_is_too_low_heals_and_turns_nobody_away,
            a_gate_that_is_too_high_heals_and_sells_nothing_more,
            what_comes_back_is_sold_through_the_gate_to_the_next_buyer,
            a_dead_nodes_passes_strand_no_unit,
            the_gate_is_preheated_expires_and_goes_with_its_sale,
            the_largest_sale_and_carts_and_odd_names_go_through,
            the_gate_changes_no_answer
        );
    };
    ($module:ident, $setup:expr; $($case:ident),+) => {
        mod $module {
            use super::*;
            $(
                #[test]
                fn $case() {
                    super::$case($setup);
                }
            )+
        }
    };
}

gate_suite!(lua, Method::Lua, Shape::Single, 1);
gate_suite!(watch, Method::Watch, Shape::Single, 1);
gate_suite!(lua_in_segments_on_a_cluster, Method::Lua, Shape::Cluster, 8);
gate_suite!(watch_on_a_cluster, Method::Watch, Shape::Cluster, 1);

const WON_AND_LOST: [&str; 2] = ["new", "sold_out"];

fn new_buyer(n: usize) -> String {
    format!("buy {n} {n} a")
}

#[track_caller]
fn assert_few_more_written(shop: &Shop, units: usize) {
    let written = shop.written();
    assert!((units..=units + units / 5).contains(&written), "{written} orders for {units} units");
}

fn few_more_orders_than_units_reach_the_write_path(setup: Setup) {
    let shop = Shop::new(setup, "put a=100 limit=1");
    assert_eq!(shop.rush(10_000, new_buyer, WON_AND_LOST), [100, 9900]);
    assert_few_more_written(&shop, 100);
}

fn a_greedy_buyer_deducts_nothing(setup: Setup) {
    for terms in ["put a=999 limit=2", "put a=999/2"] {
        let shop = Shop::new(setup, terms);
        let order = |n| if n % 10 == 0 { new_buyer(n) } else { format!("buy {n} greedy a") };
        assert_eq!(shop.rush(400, order, ["new", "limit_exceeded"]), [42, 358]);
        assert_few_more_written(&shop, 42);
        assert!(shop.taken("a") < 50, "{terms}");
    }
}

fn a_resend_deducts_once(setup: Setup) {
    let shop = Shop::new(setup, "put a=99");
    assert_eq!(shop.rush(64, |_| new_buyer(1), ["new", "confirmed"]), [1, 63]);
    eventually(|| !shop.has_passes());
    shop.written();
    assert_eq!([shop.ask(0, "buy 1 1 a"), shop.ask(1, "buy 1 1 a=2")], ["confirmed", "id_reused"]);
    assert_eq!((shop.taken("a"), shop.written()), (1, 0));
}

fn a_cart_deducts_all_its_lines_or_none(setup: Setup) {
    let shop = Shop::new(setup, "put a=400 b=40");
    assert_eq!(shop.rush(500, |n| format!("buy {n} {n} a=2 b"), WON_AND_LOST), [40, 460]);
    assert_few_more_written(&shop, 40);
    assert_eq!(shop.taken("a"), 2 * shop.taken("b"));
    // The order asks for more than any one segment has.
    assert_eq!(shop.ask(0, "buy rest x a=320"), "new confirmed");
}

fn orders_larger_than_a_segments_share_are_gated_too(setup: Setup) {
    let shop = Shop::new(setup, "put a=160 b=999");
    assert_eq!(shop.rush(1000, |n| format!("buy {n} {n} a=30 b"), WON_AND_LOST), [5, 995]);
    assert_few_more_written(&shop, 5);
    assert_eq!(shop.ask(0, "buy rest x a=10"), "new confirmed");
    assert!(shop.taken("a") >= 160);
}

fn a_gate_that_is_too_low_heals_and_turns_nobody_away(setup: Setup) {
    for cap in [0, -999] {
        let shop = Shop::new(setup, "put a=100");
        shop.set_every_cap("a", cap);
        assert_eq!(shop.rush(2000, new_buyer, WON_AND_LOST), [100, 1900]);
        assert_few_more_written(&shop, 100);
    }
}

fn a_gate_that_is_too_high_heals_and_sells_nothing_more(setup: Setup) {
    let shop = Shop::new(setup, "put a=100 b=100");
    shop.set_every_cap("a", 9999);
    assert_eq!(shop.ask(0, "buy first x a"), "new confirmed");
    eventually(|| shop.left("a") <= 99);
    assert_eq!(shop.rush(2000, new_buyer, WON_AND_LOST), [99, 1901]);
    assert_few_more_written(&shop, 100);

    shop.set_every_cap("b", 9999);
    assert_eq!(shop.rush(2000, |n| format!("buy b{n} {n} b"), WON_AND_LOST), [100, 1900]);
    eventually(|| shop.left("b") <= 0);
}

fn what_comes_back_is_sold_through_the_gate_to_the_next_buyer(setup: Setup) {
    let shop = Shop::new(setup, "put a=1/1 limit=1 hold=1");
    assert_eq!(shop.ask(0, "buy 1 x a"), "new held");
    assert_eq!(shop.ask(1, "cancel 1"), "cancelled");
    assert_eq!(shop.ask(0, "buy 2 x a"), "new held");
    eventually(|| shop.ask(1, "buy 2 x a") == "hold_expired");
    assert_eq!(shop.ask(1, "put a=1/1 limit=1"), "open");
    assert_eq!(shop.ask(1, "buy 3 x a"), "new confirmed");
    assert_eq!(shop.ask(0, "put a=2"), "open");
    assert_eq!(shop.ask(1, "buy 4 x a"), "new confirmed");
    assert_eq!(shop.taken("a"), 4);
}

fn a_dead_nodes_passes_strand_no_unit(setup: Setup) {
    let shop = Shop::new(Setup { timeout: Settings::DEFAULT_TIMEOUT, ..setup }, "put a=10");
    shop.ledgers[0].hangs.store(true, SeqCst);
    let doomed: Vec<_> = (0..10).map(|n| shop.ask_meanwhile(0, &new_buyer(n))).collect();
    eventually(|| shop.taken("a") == 10);

    assert_eq!(shop.ask(1, "buy next x a"), "new confirmed");
    // Abort no earlier: a pass that is still on its way to its order would be handed back.
    doomed.iter().for_each(tokio::task::JoinHandle::abort);
    eventually(|| shop.ask(1, "put a=10") == "open" && !shop.has_passes());
    eventually(|| shop.left("a") == 9);
    // The gate has forgotten the order's id too, so the order passes like a new one.
    let taken = shop.taken("a");
    assert_eq!((shop.ask(1, &new_buyer(0)), shop.taken("a")), ("new confirmed".into(), taken + 1));
}

fn the_gate_is_preheated_expires_and_goes_with_its_sale(setup: Setup) {
    let tomorrow = jiff::Timestamp::now().as_second() + 86_400;
    let shop = Shop::new(setup, &format!("put a=100 b=7 starts={tomorrow}"));
    let rehearsal = Shop::new(setup, "put a=5");
    assert_eq!([shop.left("a"), shop.left("b"), rehearsal.left("a")], [100, 7, 5]);
    let lives = || -> Vec<i64> {
        let keys = shop.redis.keys(&shop.pattern("*"));
        keys.iter().map(|(shard, key)| shard.run(&format!("TTL {key}"))).collect()
    };
    assert!(lives().iter().all(|life| (86_400..=90_000).contains(life)), "{:?}", lives());

    shop.ask(0, "put a=100 limit=1");
    shop.ledgers[1].hangs.store(true, SeqCst);
    shop.ask_meanwhile(1, "buy 1 x a");
    eventually(|| shop.has_passes());
    assert!(lives().iter().all(|life| (1..=3600).contains(life)), "{:?}", lives());

    assert_eq!([shop.ask(0, "pause"), shop.ask(0, "delete")], ["paused", "deleted"]);
    eventually(|| lives().is_empty());
    assert_eq!(rehearsal.left("a"), 5);
}

fn the_largest_sale_and_carts_and_odd_names_go_through(setup: Setup) {
    let odd = ["a'b\"{c}:d%\\", "👟", "007", "7", "null"].map(String::from);
    let skus: Vec<_> = odd.into_iter().chain((5..10_000).map(|n| format!("sku{n}"))).collect();
    let items: Vec<_> = skus.iter().map(|sku| format!("{sku}=1000000000/1000000000")).collect();
    let shop = Shop::new(setup, &format!("put {} limit=1000000000", items.join(" ")));
    eventually(|| {
        shop.redis.totals(&shop.pattern("counts")).get("cap:sku9999") == Some(&1_000_000_000)
    });

    let cart = skus[..100].iter().map(|sku| format!("{sku}=1000000")).collect::<Vec<_>>().join(" ");
    assert_eq!(shop.rush(40, |n| format!("buy {n} {n} {cart}"), ["new"]), [40]);
    let counts = shop.redis.totals(&shop.pattern("counts"));
    assert!(skus[..100].iter().all(|sku| counts[&format!("taken:{sku}")] == 40_000_000));
}

/// Compares the answers with those of `decide` alone. Holds are left out, because the nodes would
/// expire them.
fn the_gate_changes_no_answer(setup: Setup) {
    let shop = Shop::new(setup, "put a=1");
    let verdict = TestRunner::new(seeded(8)).run(&batches(), |batches| {
        shop.ask(0, "pause");
        if let Some(sold) = shop.ask(1, "delete").strip_prefix("sale_has_orders ") {
            shop.ask(1, &format!("delete sold={sold}"));
        }
        let mut model = Facts::default();
        for (n, text) in batches.concat().iter().enumerate() {
            let words: Vec<_> = text
                .split(' ')
                .filter(|word| !word.starts_with("hold=") && !word.starts_with("cooldown="))
                .collect();
            let expected = decide(model, &[command(&words.join(" "))]);
            assert_eq!(shop.ask(n, &words.join(" ")), summary(&expected.answers[0]), "{text}");
            model = expected.facts;
        }
        Ok(())
    });
    verdict.unwrap();
}

#[test]
fn segments_spread_over_the_shards() {
    for segments in [2, 3, 6, 64] {
        let shop = Shop::new(
            Setup { method: Method::Lua, shape: Shape::Cluster, segments, timeout: FOREVER },
            "put a=64",
        );
        let keys = shop.redis.keys(&shop.pattern("counts"));
        let shards: BTreeSet<_> = keys.iter().map(|(shard, _)| shard.port).collect();
        assert_eq!(keys.len(), usize::from(segments));
        assert!(shards.len() >= if segments < 6 { 2 } else { 3 }, "{segments} on {shards:?}");
        assert_eq!(shop.rush(200, new_buyer, WON_AND_LOST), [64, 136]);
    }
}
