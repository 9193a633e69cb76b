//! A ledger that has gone back in time: how it is noticed, and how it is mended.

mod api;
mod dumps;
mod servers;

use serde_json::{Value, json};

use crate::support::{
    crowd, eventually,
    server::{Api, Server, stock, with},
    shop::retry_on_503,
};

const STOCK: usize = 100;

fn terms() -> Value {
    with(stock(STOCK as u64), json!({"limit_per_buyer": 1}))
}

fn is_rewound(sale: &Api) -> bool {
    retry_on_503(|| sale.get("")).expect(200)["rewound"] == true
}

/// Sells to `PREFIX0`, `PREFIX1` and so on, through each node in turn.
fn sell(nodes: &[Server], prefix: &str, count: usize) {
    crowd(count, |n| {
        let (sale, id) = (nodes[n % nodes.len()].the_sale(), format!("{prefix}{n}"));
        assert!(retry_on_503(|| sale.buy(&id, &id)).status < 300, "{id} lost");
    });
}

fn last_seq(sale: &Api) -> u64 {
    let events = sale.get("/events?limit=1000").expect(200)["events"].take();
    events.as_array().unwrap().last().unwrap()["seq"].as_u64().unwrap()
}

#[track_caller]
fn assert_sells_nothing(nodes: &[Server]) {
    for node in nodes {
        retry_on_503(|| node.the_sale().buy("new", "new")).refused(409, "paused");
        assert!(is_rewound(&node.the_sale()));
    }
}

/// Waits for so many units to be sold, resumes the sale, and checks that exactly the rest sells. A
/// follower that had come to `seen_seq` sees every new order.
#[track_caller]
fn assert_only_the_rest_sells(nodes: &[Server], sold: usize, seen_seq: u64) {
    let sale = nodes[0].the_sale();
    eventually(|| sale.levels()[2] == sold as u64);
    sale.post("/resume?force=true").expect(200);
    let buy = |n: usize| {
        let id = format!("rest{n}");
        retry_on_503(|| nodes[n % nodes.len()].the_sale().buy(&id, &id)).status < 300
    };
    assert_eq!(crowd(STOCK, buy).into_iter().filter(|&has_won| has_won).count(), STOCK - sold);
    let news = sale.get(&format!("/events?after={seen_seq}&limit=1000")).text;
    assert_eq!(news.matches(r#""id":"rest"#).count(), STOCK - sold);
}
