//! Which rows a decision writes. These tables need no database.

use stockgate::{
    domain::{Facts, decide},
    ledger::{
        loaded::{Loaded, SaleRow},
        write_plan::WritePlan,
    },
};

use super::sale;
use crate::support::commands::commands;

/// What has been stored, a batch, and the rows that the batch writes.
const PLANS: &[[&str; 3]] = &[
    ["put a=1, buy 1 x a", "buy 1 x a, buy 2 y a", "nothing"],
    // A winner costs one row.
    ["put a=9", "buy 1 x a=2", "count a 0 2; insert 1 confirmed first=1"],
    [
        "put a=9",
        "buy 1 x a, buy 2 x a",
        "count a 0 2; insert 1 confirmed first=1; insert 2 confirmed first=1; buyer x first=1 has=2",
    ],
    [
        "put a=9, buy 1 x a",
        "buy 2 x a",
        "count a 0 1; insert 2 confirmed first=1; buyer x first=1 has=2",
    ],
    // A payment leaves the buyer's holdings as they are.
    [
        "put a=9 hold=99, buy 1 x a",
        "confirm 1",
        "count a -1 1; change 1 held to confirmed at 2; event 2 confirmed",
    ],
    [
        "put a=9 hold=99, buy 1 x a",
        "confirm 1, refund 1",
        "count a -1 0; change 1 held to cancelled at 3; event 2 confirmed; event 3 cancelled; buyer x first=1 has=0",
    ],
    // A new order is inserted as the batch leaves it.
    [
        "put a=9",
        "buy 1 x a, refund 1",
        "count a 0 0; insert 1 cancelled first=1; event 1 confirmed; event 2 cancelled",
    ],
    [
        "put a=9",
        "buy 1 x a, refund 1, buy 2 x a",
        "count a 0 1; insert 1 cancelled first=1; insert 2 confirmed first=1; event 1 confirmed; event 2 cancelled; buyer x first=1 has=1",
    ],
    ["put a=9", "pause", "edit"],
    ["put a=9", "buy 1 x a, put a=5", "edit; items; insert 1 confirmed first=1"],
    ["put a=9, pause", "delete", "delete"],
    // A sale that is made again inherits no buyer and no order.
    [
        "put a=9, buy 0 y a, buy 1 x a, pause",
        "delete sold=2, put a=9, buy 1 x a",
        "delete; edit; items; insert 1 confirmed first=1",
    ],
];

fn rows_of(plan: &WritePlan<'_>) -> String {
    let flags =
        [(plan.deletes, "delete"), (plan.edited.is_some(), "edit"), (plan.replaces_items, "items")];
    let mut rows: Vec<String> =
        flags.iter().filter(|flag| flag.0).map(|flag| flag.1.into()).collect();
    for (sku, change) in &plan.counts {
        rows.push(format!("count {sku} {} {}", change.held, change.sold));
    }
    for (order, first) in &plan.new_orders {
        rows.push(format!("insert {} {} first={first}", order.id, order.status.as_str()));
    }
    for change in &plan.changed_orders {
        let (old, new) = (change.old.status.as_str(), change.new.status.as_str());
        rows.push(format!("change {} {old} to {new} at {}", change.new.id, change.seq));
    }
    for (seq, order) in &plan.events {
        rows.push(format!("event {seq} {}", order.status.as_str()));
    }
    for (buyer, first, holdings) in &plan.buyers {
        rows.push(format!("buyer {buyer} first={first} has={}", holdings.total()));
    }
    rows.join("; ")
}

#[test]
fn a_decision_writes_just_these_rows() {
    let run = |facts, batch: &str| decide(facts, &commands(&batch.split(", ").collect::<Vec<_>>()));
    for [history, batch, rows] in PLANS {
        let stored = run(Facts::default(), history);
        let mut before = Loaded { row: Some(SaleRow { key: 1, version: 1 }), ..Loaded::default() };
        for event in &stored.changes.events {
            before.first_orders.entry(event.order.buyer.clone()).or_insert(event.order.number);
        }
        before.facts = stored.facts;
        let (id, decision) = (sale("s"), run(before.facts.clone(), batch));
        let plan = WritePlan::of(&id, &before, &decision).unwrap();
        assert_eq!(plan.as_ref().map_or("nothing".into(), rows_of), *rows, "{batch}");
    }
}
