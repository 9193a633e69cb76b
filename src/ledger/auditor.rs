//! Recounts a sale's orders against its stock, its buyers' totals and its events.
//!
//! The auditor shares no arithmetic with `decide`. A database feeds it rows from one snapshot: every
//! event in order, and then each buyer with that buyer's orders. It keeps one byte for each event.

use foldhash::HashMap;

use crate::domain::{Basket, BuyerId, Count, Item, Order, Sale, Sku, Status, Units};

const MAX_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct Auditor {
    sale: Sale,
    /// The status in each order's latest event, until the order is seen. Indexed by how many events come before its first.
    event_statuses: Vec<Option<Status>>,
    last_seq: i64,
    held: HashMap<Sku, Units>,
    sold: HashMap<Sku, Units>,
    /// The buyer whose orders are being counted, with their stored holdings.
    buyer: Option<(BuyerId, Basket)>,
    /// The units in that buyer's orders so far.
    buyer_has: Basket,
    problems: Vec<String>,
}

impl Auditor {
    pub fn new(sale: Sale) -> Self {
        Self { sale, ..Self::default() }
    }

    pub fn report(&mut self, problem: String) {
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        }
    }

    pub fn event(&mut self, seq: i64, order_number: i64, status: Status) {
        if seq != self.sale.jumps.advance(self.last_seq, 1) {
            self.report(format!("event {seq} follows event {}", self.last_seq));
        }
        self.last_seq = seq;
        let count = self.sale.jumps.count_through(seq);
        if seq <= self.sale.last_seq {
            self.event_statuses.resize(usize::try_from(count).unwrap_or(0), None);
        }
        let before =
            self.event_status_of(order_number).and_then(|by_events| by_events.replace(status));
        // Only after a rewind can an order begin as cancelled or expired, by being restored.
        let may_be_restored = count < seq && before.is_none();
        if !(status.may_follow(before) || may_be_restored)
            || before.is_none() != (seq == order_number)
        {
            let (before, status) = (name(before), status.as_str());
            self.report(format!("event {seq} takes an order from {before} to {status}"));
        }
    }

    pub fn order(&mut self, order: &Order) {
        let by_events = self.event_status_of(order.number).and_then(Option::take);
        if by_events != Some(order.status) {
            let (id, status, by_events) = (&order.id, order.status.as_str(), name(by_events));
            self.report(format!("order `{id}` is {status}, but its events say {by_events}"));
        }
        let counts = match order.status.counted_in() {
            Some(Count::Held) => &mut self.held,
            Some(Count::Sold) => &mut self.sold,
            None => return,
        };
        for (sku, units) in order.lines.iter() {
            *counts.entry(sku.clone()).or_default() += units;
            self.buyer_has.add(sku, units);
        }
    }

    /// The orders that follow are this buyer's.
    pub fn begin_buyer(&mut self, buyer: BuyerId, holdings: Basket) {
        self.end_buyer();
        self.buyer = Some((buyer, holdings));
    }

    pub fn buyer(&self) -> Option<&BuyerId> {
        self.buyer.as_ref().map(|(buyer, _)| buyer)
    }

    fn end_buyer(&mut self) {
        if let Some((buyer, stored)) = self.buyer.take()
            && std::mem::take(&mut self.buyer_has) != stored
        {
            self.report(format!("the totals of buyer `{buyer}` differ from their orders"));
        }
    }

    pub fn finish(mut self) -> Vec<String> {
        self.end_buyer();
        if self.last_seq != self.sale.last_seq {
            let (found, counted) = (self.last_seq, self.sale.last_seq);
            self.report(format!("the last event is {found}, but the sale has counted {counted}"));
        }
        for (by_events, count) in std::mem::take(&mut self.event_statuses).into_iter().zip(1..) {
            if by_events.is_some() {
                let seq = self.sale.jumps.advance(0, count);
                self.report(format!("the order of event {seq} is missing, or has no buyer"));
            }
        }
        for (sku, item) in std::mem::take(&mut self.sale.items) {
            let held = self.held.remove(&sku).unwrap_or_default();
            let sold = self.sold.remove(&sku).unwrap_or_default();
            if (held, sold) != (item.held, item.sold) {
                self.report(format!(
                    "`{sku}` counts {} held and {} sold, but its orders have {held} and {sold}",
                    item.held, item.sold
                ));
            }
            if held + sold > item.offer.stock {
                let (out, stock) = (held + sold, item.offer.stock);
                self.report(format!("`{sku}` is oversold: {out} of {stock}"));
            }
            if self.sale.closed_at.is_some() {
                self.check_closed_item(&sku, &item, held, sold);
            }
        }
        let unlisted =
            std::mem::take(&mut self.held).into_iter().chain(std::mem::take(&mut self.sold));
        for (sku, units) in unlisted {
            self.report(format!("orders have {units} of `{sku}`, which is not in the sale"));
        }
        self.problems
    }

    /// `held` and `sold` are counted from the orders.
    fn check_closed_item(&mut self, sku: &Sku, item: &Item, held: Units, sold: Units) {
        if held > Units::ZERO {
            self.report(format!("the sale is closed, but {held} of `{sku}` are held"));
        }
        match (item.unsold, item.offer.stock) {
            (None, _) => {
                self.report(format!("the sale is closed, but `{sku}` has no unsold count"));
            }
            (Some(unsold), stock) if sold + unsold > stock => self.report(format!(
                "`{sku}` is oversold: {sold} are sold and the close gave back {unsold}, of {stock}"
            )),
            _ => {}
        }
    }

    fn event_status_of(&mut self, order_number: i64) -> Option<&mut Option<Status>> {
        let count = self.sale.jumps.count_through(order_number);
        self.event_statuses.get_mut(usize::try_from(count).ok()?.checked_sub(1)?)
    }
}

fn name(status: Option<Status>) -> &'static str {
    status.map_or("nothing", Status::as_str)
}
