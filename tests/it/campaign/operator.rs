//! The operator, who looks at a sale once the faults have ended, and mends it if it is rewound.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread::sleep,
    time::Duration,
};

use super::{
    client::{Client, Shop},
    history::{Answer, Call, Event, Order, Request, Rewind, Sale, Status},
};
use crate::support::{FOREVER, crowd};

/// Nodes try again each second to put back what did not fit at first.
const WAIT_FOR_NODES: Duration = Duration::from_millis(2500);
const MOST_PER_RESTORE: usize = 1000;

/// Returns whether the sale had stopped.
pub fn mend(shop: &Shop<'_>, rewind: Option<Rewind>, webhooks: impl Fn() -> Vec<Event>) -> bool {
    let client = &Client::new(shop, FOREVER);
    // A node answers only once it has checked the ledger.
    let stops = (0..client.nodes.len()).filter(|&node| read_sale(client, node).0.rewound);
    if stops.count() == 0 {
        return false;
    }
    if let Some(rewind) = rewind {
        let calls = shop.journal.lock().clone();
        let refunds = unanswered_refunds(&calls, rewind);
        crowd(refunds.len(), |n| {
            client.call(n, Request::Cancel { id: refunds[n].into(), force: true })
        });
        repeat_restocks(client, &shop.sale.terms, &calls, rewind);
        sleep(WAIT_FOR_NODES);
        if !rewind.is_witnessed {
            for orders in shop_records(&calls, &webhooks(), &refunds).chunks(MOST_PER_RESTORE) {
                client.call_until_answered(0, &Request::Restore { orders: orders.to_vec() });
            }
        }
    }
    client.call_until_answered(0, &Request::Resume);
    true
}

fn read_sale(client: &Client<'_>, node: usize) -> (Sale, String) {
    match client.call_until_answered(node, &Request::ReadSale) {
        Answer::Sale { sale, tag } => (sale, tag),
        answer => panic!("node {node} answered a read of the sale with {answer:?}"),
    }
}

/// Such a refund may have freed units for a lost order, with no node knowing that it was stored.
fn unanswered_refunds(calls: &[Call], rewind: Rewind) -> Vec<&str> {
    let refunds = calls.iter().filter(|call| {
        matches!(call.request, Request::Cancel { force: true, .. })
            && call.span.overlaps(rewind.lost_period())
    });
    let unanswered = refunds.filter(|call| matches!(call.answer, Answer::Unknown));
    let mut ids: BTreeSet<_> = unanswered.filter_map(|call| call.request.order_id()).collect();
    for order in calls.iter().flat_map(|call| call.answer.orders()) {
        if order.status == Status::Cancelled {
            ids.remove(&*order.cart.id);
        }
    }
    ids.into_iter().collect()
}

/// Gives each item the highest stock that it may have had when the ledger was lost. Nodes that have
/// lived put back every restock that they answered, so then only an unanswered one is a reason.
fn repeat_restocks(client: &Client<'_>, first_terms: &Sale, calls: &[Call], rewind: Rewind) {
    let (mut answered, mut later) = (first_terms, Vec::new());
    for Call { request, answer, span, .. } in calls {
        match (request, answer) {
            (Request::Restock { terms, .. }, Answer::Sale { .. })
                if span.until < rewind.switch.from =>
            {
                (answered, later) = (terms, Vec::new());
            }
            (Request::Restock { terms, .. }, Answer::Sale { .. } | Answer::Unknown) => {
                later.push(terms);
            }
            _ => {}
        }
    }
    loop {
        let (mut terms, tag) = read_sale(client, 0);
        let mut is_needed = !rewind.is_witnessed;
        for (n, item) in terms.items.iter_mut().enumerate() {
            let asked = later.iter().map(|terms| terms.items[n].stock).max().unwrap_or(0);
            is_needed |= asked > item.stock.max(answered.items[n].stock);
            item.stock = item.stock.max(asked).max(answered.items[n].stock);
        }
        if !is_needed
            || matches!(client.call(0, Request::Restock { terms, tag }), Answer::Sale { .. })
        {
            return;
        }
    }
}

/// Each order in the furthest status that the shop has heard of, or cancelled if it was refunded.
fn shop_records(calls: &[Call], webhooks: &[Event], refunds: &[&str]) -> Vec<Order> {
    let told = calls.iter().flat_map(|call| call.answer.orders());
    let mut records = BTreeMap::<&str, Order>::new();
    for order in told.chain(webhooks.iter().map(|event| &event.data)) {
        let known = records.get(&*order.cart.id).map_or(Status::Queued, |known| known.status);
        if known.may_become(order.status) {
            records.insert(&order.cart.id, order.clone());
        }
    }
    for (id, order) in &mut records {
        if refunds.contains(id) && order.status.may_become(Status::Cancelled) {
            order.status = Status::Cancelled;
        }
    }
    records.into_values().collect()
}
