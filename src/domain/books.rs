//! The bookkeeping of a batch: the one place where counts, holdings and events change.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Changes, Count, Event, Facts, Order, Status, Units};

pub(super) struct Books {
    pub facts: Facts,
    pub changes: Changes,
}

impl Books {
    /// Enters an order, new or in its next status. Units and allowance follow the status, so they
    /// are taken once and come back once.
    pub fn record(&mut self, order: Order) -> Arc<Order> {
        self.record_at(order, self.facts.now)
    }

    pub fn record_at(&mut self, mut order: Order, time: Timestamp) -> Arc<Order> {
        let Self { facts, changes } = self;
        let before = facts.orders.get(&order.id).map(|known| known.status);
        let sale = facts.sale.as_mut().expect("an order has a sale");
        // A restored order begins in whatever status it had reached.
        let is_allowed = order.status.may_follow(before) || (sale.is_rewound && before.is_none());
        assert!(is_allowed, "{before:?} cannot become {:?}", order.status);

        let is_new_buyer = !facts.holdings.contains_key(&order.buyer);
        let holdings = facts.holdings.entry(order.buyer.clone()).or_default();
        for (sku, units) in order.lines.iter() {
            // An order with no units may name an item that has since been taken off sale.
            let Some(item) = sale.items.get_mut(sku) else { continue };
            let change_of = |count| {
                let share = |status: Option<Status>| {
                    if status.and_then(Status::counted_in) == Some(count) {
                        units
                    } else {
                        Units::ZERO
                    }
                };
                share(Some(order.status)) - share(before)
            };
            let (held, sold) = (change_of(Count::Held), change_of(Count::Sold));
            item.held += held;
            item.sold += sold;
            holdings.add(sku, held + sold);
            changes.skus.insert(sku.clone());
        }
        if is_new_buyer || order.status.has_units() != before.is_some_and(Status::has_units) {
            changes.buyers.insert(order.buyer.clone());
        }

        if before.is_none() {
            *facts.order_counts.entry(order.buyer.clone()).or_default() += 1;
        }

        order.updated_at = time;
        if matches!(order.status, Status::Confirmed | Status::Cancelled) {
            order.expires_at = None;
        }
        let order = Arc::new(order);
        sale.last_seq = sale.next_seq();
        changes.sale = true;
        changes.events.push(Event { seq: sale.last_seq, order: order.clone() });
        facts.orders.insert(order.id.clone(), order.clone());
        order
    }
}
