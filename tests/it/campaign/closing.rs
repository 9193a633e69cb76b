//! The end of a seed, after all faults: waits until the sale is idle, sells what is left, and reads
//! the ledger.

use std::{
    collections::BTreeMap,
    iter,
    sync::atomic::{AtomicUsize, Ordering},
    thread::sleep,
    time::Instant,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, from_value};

use super::{
    client::{Client, EventPage, POLL_INTERVAL, events_after},
    history::{Answer, Call, Cart, Event, Ledger, Line, Request, Sale, Status},
};
use crate::support::{FOREVER, crowd, eventually, shop::retry_on_503};

const MOST_RESENDS: usize = 48;

pub struct Closing<'a> {
    client: &'a Client<'a>,
    has_webhooks: bool,
    deadline: Instant,
    fresh_buyers: AtomicUsize,
}

impl<'a> Closing<'a> {
    pub fn new(client: &'a Client<'a>, has_webhooks: bool) -> Self {
        Self {
            client,
            has_webhooks,
            deadline: Instant::now() + FOREVER,
            fresh_buyers: AtomicUsize::new(0),
        }
    }

    /// If the sale never becomes idle or never sells out, this gives up, and the checker finds that
    /// in the ledger.
    pub fn run(&self, calls_so_far: &[Call]) -> Ledger {
        // Only read here, because an order would wake tasks that must wake by themselves.
        while !self.is_at_rest() && self.has_time_after_a_pause() {}
        if self.has_time_after_a_pause() {
            self.resend_some(calls_so_far);
        }
        loop {
            // A request that its client gave up on can still land, and bring a unit back.
            let is_late = !self.has_time_after_a_pause();
            if is_late || self.buy_what_is_left() == 0 {
                let ledger = self.read_ledger();
                let is_gone =
                    ledger.sale.items.iter().all(|item| item.available <= 0 && item.held <= 0);
                if is_late || (is_gone && ledger.tickets == 0) {
                    return ledger;
                }
            }
        }
    }

    fn has_time_after_a_pause(&self) -> bool {
        sleep(POLL_INTERVAL);
        Instant::now() < self.deadline
    }

    fn is_at_rest(&self) -> bool {
        self.tickets() == 0 && self.read::<Sale>("").items.iter().all(|item| item.held <= 0)
    }

    /// Resends some orders that were not refused. Their ids must still be safe after the crashes.
    fn resend_some(&self, calls: &[Call]) {
        let carts = calls.iter().filter_map(|call| match (&call.request, &call.answer) {
            (Request::Place { cart, .. }, Answer::Order { .. } | Answer::Unknown) => {
                Some((&cart.id, cart))
            }
            _ => None,
        });
        let carts: Vec<_> = carts.collect::<BTreeMap<_, _>>().into_values().collect();
        let count = carts.len().min(MOST_RESENDS);
        crowd(count, |n| self.buy_and_pay(n, carts[n * carts.len() / count]));
    }

    /// Sends a fresh buyer for each unit, and one more to each node. Returns how many units there were.
    fn buy_what_is_left(&self) -> usize {
        let (sale, mut skus) = (self.read::<Sale>(""), Vec::new());
        let spare = self.client.nodes.len();
        for item in &sale.items {
            skus.extend(iter::repeat_n(
                &item.sku,
                usize::try_from(item.available).unwrap_or(0) + spare,
            ));
        }
        crowd(skus.len(), |n| {
            let id = format!("fresh{}", self.fresh_buyers.fetch_add(1, Ordering::SeqCst));
            let items = vec![Line { sku: skus[n].clone(), quantity: 1 }];
            self.buy_and_pay(n, &Cart { buyer: id.clone(), id, items });
        });
        skus.len() - spare * sale.items.len()
    }

    fn buy_and_pay(&self, node: usize, cart: &Cart) {
        let placed = self
            .client
            .call_until_answered(node, &Request::Place { cart: cart.clone(), is_async: false });
        if matches!(placed, Answer::Order { order, .. } if order.status == Status::Held) {
            self.client.call_until_answered(node, &Request::Confirm { id: cart.id.clone() });
        }
    }

    fn read_ledger(&self) -> Ledger {
        let mut ledger = None;
        eventually(|| {
            ledger = self.read_ledger_unless_it_moves();
            ledger.is_some()
        });
        ledger.unwrap()
    }

    fn read_ledger_unless_it_moves(&self) -> Option<Ledger> {
        let mut events: Vec<Event> = Vec::new();
        let next_page = |events: &[Event]| {
            self.read::<EventPage>(&events_after(events.last().map_or(0, |event| event.seq))).events
        };
        while let page @ [_, ..] = &next_page(&events)[..] {
            events.extend_from_slice(page);
        }
        let orders = self.client.nodes[0].pages("/orders?limit=1000", "orders");
        let problems: Vec<Value> =
            from_value(self.read::<Value>("/audit")["problems"].take()).unwrap();
        let ledger = Ledger {
            tickets: self.tickets(),
            sale: self.read(""),
            orders: from_value(orders.into()).unwrap(),
            audit_problems: problems.iter().map(Value::to_string).collect(),
            events,
        };
        self.follow_to_the_end();
        while self.has_webhooks && self.has_undelivered_events() && self.has_time_after_a_pause() {}
        next_page(&ledger.events).is_empty().then_some(ledger)
    }

    /// Goes on from the place at which the feed's follower stopped.
    fn follow_to_the_end(&self) {
        let last_seq = |answer: &Answer| match answer {
            Answer::Events(events) => events.last().map(|event| event.seq),
            _ => None,
        };
        let place =
            self.client.shop.journal.lock().iter().rev().find_map(|call| last_seq(&call.answer));
        let mut place = place.or(Some(0));
        while let Some(after) = place {
            place = last_seq(&self.client.call_until_answered(0, &Request::Follow { after }));
        }
    }

    fn has_undelivered_events(&self) -> bool {
        let counts = self.read::<Value>("/webhooks");
        counts["waiting"] != 0 || counts["retrying"] != 0
    }

    fn tickets(&self) -> i64 {
        let queue = self.read::<Value>("/activity")["queue"].take();
        if queue.is_null() { 0 } else { queue["tickets"].as_i64().unwrap() }
    }

    fn read<T: DeserializeOwned>(&self, path: &str) -> T {
        from_value(retry_on_503(|| self.client.nodes[0].get(path)).expect(200)).unwrap()
    }
}
