//! How a shop hears of events, from real nodes.

mod failures;
mod streams;
mod webhooks;

use serde_json::Value;

use crate::support::{eventually, server::Api};

/// The numbers of webhooks that are waiting, retrying and failed.
fn owed(sale: &Api) -> [u64; 3] {
    let status = sale.get("/webhooks").expect(200);
    ["waiting", "retrying", "failed"].map(|count| status[count].as_u64().unwrap())
}

#[track_caller]
fn wait_until_owed(sale: &Api, counts: [u64; 3]) {
    eventually(|| owed(sale) == counts);
}

fn feed(sale: &Api) -> Vec<Value> {
    serde_json::from_value(sale.get("/events?limit=1000").expect(200)["events"].take()).unwrap()
}

/// Ids whose order as text is their order as numbers.
fn ids(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("o{n:04}")).collect()
}
