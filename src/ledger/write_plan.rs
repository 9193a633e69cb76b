//! Works out which rows a decision inserts and changes. It does no I/O, and serves every database.
//!
//! Two rules let a winner cost one row, where each further row would cost a fifth to a half more:
//!
//! - An order that has never changed is its own first event. That event gets a row in
//!   `stockgate_events` only at the order's first change.
//! - A new buyer gets no row in `stockgate_buyers` if their first order shows their holdings.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::{
    fault::{Fault, Result},
    loaded::{Loaded, SaleRow, implied_holdings},
};
use crate::domain::{Basket, BuyerId, Decision, Order, Sale, SaleId, Sku, Span, Units};

pub struct WritePlan<'a> {
    pub id: &'a SaleId,
    /// The sale's row as it was loaded. `None` for a new sale.
    pub stored: Option<SaleRow>,
    /// The version that the write gives to the sale's row.
    pub version: i64,
    pub last_seq: i64,
    /// The stored sale is deleted. The rest of the plan then describes a new sale, or nothing.
    pub deletes: bool,
    /// The sale, if it is new, or if more than `last_seq` has changed in its row.
    pub edited: Option<&'a Sale>,
    /// The items of `edited` replace all the stored items.
    pub replaces_items: bool,
    pub counts: Vec<(&'a Sku, CountChange)>,
    /// Each order as the batch leaves it, with the number of its buyer's first order.
    pub new_orders: Vec<(&'a Order, i64)>,
    pub changed_orders: Vec<ChangedOrder<'a>>,
    /// The new events that need a row: each `seq`, and the order as of that event.
    pub events: Vec<(i64, &'a Order)>,
    /// The buyers whose row is to be written, with the number of their first order.
    pub buyers: Vec<(&'a BuyerId, i64, &'a Basket)>,
    pub redeemed: &'a [Span],
}

/// What is added to an item's counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CountChange {
    pub held: Units,
    pub sold: Units,
    /// For a writer that decided with no lock: so many units must still be available.
    pub if_available: Option<Units>,
}

pub struct ChangedOrder<'a> {
    /// The order must still have this status. If it has never changed, this is also its first event.
    pub old: &'a Order,
    pub new: &'a Order,
    /// The `seq` of the event that `new` belongs to.
    pub seq: i64,
}

impl<'a> WritePlan<'a> {
    /// `None` if the decision changes nothing.
    pub fn of(id: &'a SaleId, before: &'a Loaded, decision: &'a Decision) -> Result<Option<Self>> {
        let Decision { facts, changes, .. } = decision;
        if changes.is_empty() {
            return Ok(None);
        }
        let kept = Some(before).filter(|_| !changes.deleted);
        let (old, new) = (kept.and_then(|kept| kept.facts.sale.as_ref()), facts.sale.as_ref());
        let count_change = |sku: &'a Sku| {
            let (old, new) = (&old?.items[sku], &new?.items[sku]);
            let (held, sold) = (new.held - old.held, new.sold - old.sold);
            Some((sku, CountChange { held, sold, if_available: None }))
        };
        let is_stopped_alike = |old: &Sale, new: &Sale| {
            (old.pause, old.is_rewound, &old.jumps) == (new.pause, new.is_rewound, &new.jumps)
        };
        let counted = changes.skus.iter().filter(|_| !changes.every_item);
        let mut plan = Self {
            id,
            stored: before.row,
            version: kept.and_then(|kept| kept.row).map_or(0, |row| row.version) + 1,
            last_seq: new.map_or(0, |sale| sale.last_seq),
            deletes: changes.deleted,
            edited: new.filter(|new| {
                changes.every_item || old.is_none_or(|old| !is_stopped_alike(old, new))
            }),
            replaces_items: changes.every_item,
            counts: counted.filter_map(count_change).collect(),
            new_orders: Vec::with_capacity(changes.events.len()),
            changed_orders: Vec::new(),
            events: Vec::new(),
            buyers: Vec::new(),
            redeemed: &changes.redeemed,
        };
        plan.add_orders_and_buyers(kept, decision)?;
        Ok(Some(plan))
    }

    fn add_orders_and_buyers(
        &mut self,
        before: Option<&'a Loaded>,
        Decision { facts, changes, .. }: &'a Decision,
    ) -> Result<()> {
        let stored_first_order = |buyer| before?.first_orders.get(buyer).copied();
        let mut new_buyers = HashMap::<&BuyerId, &Order>::with_capacity(changes.buyers.len());
        for event in &changes.events {
            let latest = &facts.orders[&event.order.id];
            let (is_latest, buyer) = (Arc::ptr_eq(latest, &event.order), &latest.buyer);
            if !(event.opens_its_order() && is_latest) {
                self.events.push((event.seq, &event.order));
            }
            if event.opens_its_order() {
                let first_order = stored_first_order(buyer)
                    .unwrap_or_else(|| new_buyers.entry(buyer).or_insert(latest).number);
                self.new_orders.push((latest, first_order));
            } else if is_latest
                && let Some(old) = before.and_then(|before| before.facts.orders.get(&latest.id))
            {
                stored_first_order(buyer).ok_or_else(|| Fault::damaged("an order has no buyer"))?;
                self.changed_orders.push(ChangedOrder { old, new: latest, seq: event.seq });
            }
        }

        for buyer in &changes.buyers {
            let holdings = &facts.holdings[buyer];
            let first_order = match new_buyers.get(buyer) {
                Some(first) if implied_holdings(first.status, &first.lines) == holdings => None,
                Some(first) => Some(first.number),
                // A stored buyer always gets a row, since the conditional guard finds conflicts by it.
                None => stored_first_order(buyer),
            };
            self.buyers.extend(first_order.map(|number| (buyer, number, holdings)));
        }
        Ok(())
    }
}
