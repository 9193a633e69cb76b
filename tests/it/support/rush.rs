//! A rush over several nodes, with a fault in the middle.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use serde_json::json;

use super::{
    crowd, eventually,
    server::{Api, stock, with},
};

const STOCK: usize = 400;
const ORDERS: usize = 1000;

/// Each buyer sends two orders at once, to two nodes, and resends each to the next node until the
/// answer is final. `fault` comes in mid-rush.
pub fn rush_through(sales: &[Api], fault: impl FnOnce()) {
    let winners = winners_of_rush(sales, &[503], fault);
    assert_eq!(stored(&sales[0], ""), winners);
}

/// Like [`rush_through`], but 202 is not final either, and losers may be stored.
pub fn rush_through_queue(sales: &[Api], fault: impl FnOnce()) {
    let winners = winners_of_rush(sales, &[202, 503], fault);
    assert_eq!(stored(&sales[0], "&status=confirmed"), winners);
}

fn stored(sale: &Api, filter: &str) -> BTreeSet<String> {
    sale.order_ids(&format!("limit=1000{filter}")).into_iter().collect()
}

fn winners_of_rush(sales: &[Api], not_final: &[u16], fault: impl FnOnce()) -> BTreeSet<String> {
    sales[0].put("", &with(stock(STOCK as u64), json!({"limit_per_buyer": 1}))).expect(201);
    let answered = AtomicUsize::new(0);
    let buy = |n: usize| {
        let (id, buyer) = (n.to_string(), (n / 2).to_string());
        let (mut nodes, mut last) = (sales.iter().cycle().skip(n), None);
        eventually(|| {
            last = nodes.next().unwrap().try_buy(&id, &buyer).ok();
            last.as_ref().is_some_and(|reply| !not_final.contains(&reply.status))
        });
        answered.fetch_add(1, Ordering::Relaxed);
        let status = last.unwrap().status;
        assert!([200, 201, 409].contains(&status), "{status}");
        (status < 300).then_some((buyer, id))
    };
    let winners: BTreeMap<_, _> = thread::scope(|scope| {
        let rush = scope.spawn(|| crowd(ORDERS, buy));
        while answered.load(Ordering::Relaxed) < ORDERS / 3 && !rush.is_finished() {
            thread::yield_now();
        }
        fault();
        rush.join().unwrap().into_iter().flatten().collect()
    });
    assert_eq!(winners.len(), STOCK);
    winners.into_values().collect()
}
