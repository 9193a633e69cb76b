//! The statements that store a decision's events, orders and buyers.

use std::fmt::{self, Display};

use foldhash::HashMap;

use super::{
    literals::{OrNull, Text, Time},
    load::Reading,
    rows::SaleRow,
    script::Script,
};
use crate::{
    domain::{Basket, BuyerId, Decision, Event, Facts, Order, Refusal, Status},
    ledger::{baskets, reasons},
};

/// A statement fails, or misses its condition, if another writer has made or changed one of these
/// orders or buyers since `before`.
pub(super) fn add(script: &mut Script, row: SaleRow, before: &Reading, decision: &Decision) {
    events(script, row.key, &before.facts, decision);
    let first_lines = new_orders(script, row.key, &before.facts, decision);
    whole_reasons(script, row.key, decision);
    changed_orders(script, row.key, &before.facts, decision);
    buyers(script, row, before, decision, &first_lines);
}

/// An order that never changes is its own first event. That gets a row at the order's first change.
fn events(script: &mut Script, key: i64, before: &Facts, decision: &Decision) {
    const INSERT: &str = "INSERT INTO stockgate_events VALUES ";
    fn row(key: i64, seq: i64, order: &Order) -> impl Display {
        fmt::from_fn(move |f| write!(f, "({key},{seq},{},{})", order.number, state(order)))
    }
    let events = decision.changes.events.iter();
    let with_rows = events.filter(|event| !event.opens_its_order() || !is_last(event, decision));
    script.add_list(INSERT, with_rows.map(|event| row(key, event.seq, &event.order)), "");
    let firsts = changes(before, decision).map(|(old, _)| row(key, old.number, old));
    script.add_list(INSERT, firsts, " ON DUPLICATE KEY UPDATE seq = seq");
}

/// Of its order's events in this batch. No order has a status twice.
fn is_last(Event { order, .. }: &Event, decision: &Decision) -> bool {
    order.status == decision.facts.orders[&order.id].status
}

/// The stored orders that the batch changes, each with the `seq` of its last event.
fn changes<'a>(
    before: &'a Facts,
    decision: &'a Decision,
) -> impl Iterator<Item = (&'a Order, i64)> {
    decision.changes.events.iter().filter_map(|event| {
        let old = before.orders.get(&event.order.id)?;
        is_last(event, decision).then_some((&**old, event.seq))
    })
}

/// The columns that can change, in the order of both tables.
fn state(order: &Order) -> impl Display {
    fmt::from_fn(|f| {
        let (status, reason) = (order.status.as_str(), order.reason.as_ref().map(Refusal::code));
        let (updated_at, expires_at) = (Time(order.updated_at), order.expires_at.map(Time));
        let (reason, metadata) = (OrNull(reason.map(Text)), Text(order.metadata.as_json()));
        write!(f, "'{status}',{reason},{updated_at},{},{metadata}", OrNull(expires_at))
    })
}

/// Inserts each as the batch leaves it. Returns what each new buyer's first order stands for:
/// its lines, or nothing if it was rejected.
fn new_orders<'a>(
    script: &mut Script,
    key: i64,
    before: &Facts,
    Decision { facts, changes, .. }: &'a Decision,
) -> HashMap<&'a BuyerId, &'a Basket> {
    static NOTHING: Basket = Basket::EMPTY;
    let mut first_lines = HashMap::default();
    let rows = changes.events.iter().filter(|event| event.opens_its_order()).map(|event| {
        let order = &facts.orders[&event.order.id];
        let Order { number, buyer, lines, .. } = &**order;
        let is_first = !before.holdings.contains_key(buyer) && !first_lines.contains_key(buyer);
        if is_first {
            first_lines
                .insert(buyer, if order.status == Status::Rejected { &NOTHING } else { lines });
        }
        fmt::from_fn(move |f| {
            let (id, buyer) = (Text(order.id.as_str()), Text(buyer.as_str()));
            let (rank, items) = (if is_first { 0 } else { *number }, Text(baskets::to_json(lines)));
            let created_at = Time(order.created_at);
            write!(f, "({key},{number},{id},{buyer},{rank},{items},{created_at},{})", state(order))
        })
    });
    script.add_rows("INSERT INTO stockgate_orders VALUES ", rows);
    first_lines
}

fn whole_reasons(script: &mut Script, key: i64, decision: &Decision) {
    let rows = decision.changes.events.iter().filter_map(|Event { order, .. }| {
        let reason = order.reason.as_ref()?;
        let whole = reasons::to_text(reason);
        (whole != reason.code()).then(|| format!("({key},{},{})", order.number, Text(whole)))
    });
    script.add_list("INSERT INTO stockgate_reasons VALUES ", rows, "");
}

/// Copies each one's last event, if its status is still as read.
fn changed_orders(script: &mut Script, key: i64, before: &Facts, decision: &Decision) {
    let mut by_old_status = HashMap::<_, Vec<_>>::default();
    for (old, seq) in changes(before, decision) {
        by_old_status.entry(old.status.as_str()).or_default().push(seq);
    }
    for (old_status, seqs) in by_old_status {
        let update = format!(
            "UPDATE stockgate_events e FORCE INDEX (PRIMARY)
             STRAIGHT_JOIN stockgate_orders o FORCE INDEX (PRIMARY)
                 ON o.sale = e.sale AND o.number = e.order_number
             SET o.status = e.status, o.reason = e.reason, o.updated_at = e.updated_at,
                 o.expires_at = e.expires_at, o.metadata = e.metadata
             WHERE o.status = '{old_status}' AND e.sale = {key} AND e.seq IN ("
        );
        let updated = script.add_list(update, &seqs, ")");
        script.require(updated, seqs.len());
    }
}

/// A row that another writer has made since `before` is left in place, and stops the insert.
fn buyers(
    script: &mut Script,
    SaleRow { key, version }: SaleRow,
    before: &Reading,
    Decision { facts, changes, .. }: &Decision,
    first_lines: &HashMap<&BuyerId, &Basket>,
) {
    let holdings = changes.buyers.iter().map(|buyer| (buyer, &facts.holdings[buyer]));
    let changed: Vec<_> = holdings
        .filter(|(buyer, holdings)| first_lines.get(buyer) != Some(holdings))
        .map(|(buyer, holdings)| (Text(buyer.as_str()), holdings))
        .collect();
    let seen = before.row.map_or(0, |row| row.version);
    script.add_list(
        format_args!(
            "DELETE FROM stockgate_buyers WHERE sale = {key} AND version <= {seen} AND id IN ("
        ),
        changed.iter().map(|(buyer, _)| buyer),
        ")",
    );
    let rows = changed.iter().map(|(buyer, holdings)| {
        format!("({key},{buyer},{version},{})", Text(baskets::to_json(holdings)))
    });
    script.add_list("INSERT INTO stockgate_buyers VALUES ", rows, "");
}
