//! Those who use the sale while the faults go on: shoppers, an operator, and a follower of events.

use std::{
    iter,
    net::SocketAddr,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicBool, Ordering},
    thread::{self, sleep},
    time::Duration,
};

use fastrand::Rng;
use parking_lot::Mutex;

use super::{
    client::{Client, Journal},
    history::{Answer, Cart, Line, Request, Status},
    plan::{Deed, Plan, one_in},
};
use crate::support::FOREVER;

const SHOPPERS: usize = 32;
/// Those who give up keep the other nodes busy while one is frozen. The rest hear its late answers.
const IMPATIENT: Duration = Duration::from_millis(700);
const LONGEST_PAUSE_MS: u64 = 300;

pub struct Crowd<'a> {
    plan: &'a Plan,
    addresses: &'a [SocketAddr],
    journal: &'a Journal,
    /// Shoppers act on each other's orders, so that calls about one order race.
    sent: Mutex<Vec<Cart>>,
    accepted: Mutex<Vec<Cart>>,
    is_over: AtomicBool,
}

impl<'a> Crowd<'a> {
    pub fn new(plan: &'a Plan, addresses: &'a [SocketAddr], journal: &'a Journal) -> Self {
        let (sent, accepted, is_over) = Default::default();
        Self { plan, addresses, journal, sent, accepted, is_over }
    }

    pub fn throng_during<T>(&self, storm: impl FnOnce() -> T) -> T {
        let mut rng = Rng::with_seed(!self.plan.seed);
        let outcome = thread::scope(|scope| {
            for n in 0..SHOPPERS {
                let rng = rng.fork();
                scope.spawn(move || self.shop(n, rng));
            }
            let (for_operator, for_follower) = (rng.fork(), rng.fork());
            scope.spawn(|| self.restock(for_operator));
            scope.spawn(|| self.follow(for_follower));
            let outcome = panic::catch_unwind(AssertUnwindSafe(storm));
            self.is_over.store(true, Ordering::SeqCst);
            outcome
        });
        outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
    }

    fn client(&self, patience: Duration) -> Client<'a> {
        Client::new(self.addresses, patience, self.journal)
    }

    fn goes_on_after_a_pause(&self, rng: &mut Rng) -> bool {
        sleep(Duration::from_millis(rng.u64(..LONGEST_PAUSE_MS)));
        !self.is_over.load(Ordering::SeqCst)
    }

    fn shop(&self, shopper: usize, mut rng: Rng) {
        let client = self.client(if shopper.is_multiple_of(4) { FOREVER } else { IMPATIENT });
        let (mut unanswered, mut ids) = (None, (0..).map(|n| format!("o{shopper}-{n}")));
        let mut node = shopper;
        while self.goes_on_after_a_pause(&mut rng) {
            // As behind a load balancer, most traffic leaves a node that fails.
            node += usize::from(unanswered.is_some() || one_in(4, &mut rng));
            let again = unanswered.take().filter(|_| !one_in(3, &mut rng));
            let request = again.unwrap_or_else(|| self.next_request(ids.next().unwrap(), &mut rng));
            match client.call(node, request.clone()) {
                Answer::Unknown => unanswered = Some(request),
                Answer::Order { order, .. } if matches!(request, Request::Place { .. }) => {
                    self.accepted.lock().push(order.cart);
                    // After a pause, a resend would seldom meet its ticket.
                    if order.status == Status::Queued && one_in(2, &mut rng) {
                        client.call(node + 1, request);
                    }
                }
                _ => {}
            }
        }
    }

    fn next_request(&self, new_id: String, rng: &mut Rng) -> Request {
        let deeds =
            self.plan.mix.deeds.iter().flat_map(|&(deed, weight)| iter::repeat_n(deed, weight));
        let deed = rng.choice(deeds.collect::<Vec<_>>()).unwrap();
        let is_hurried = one_in(2, rng);
        match (deed, self.earlier_cart(rng)) {
            (Deed::Order, _) | (_, None) => {
                Request::Place { cart: self.new_cart(new_id, rng), is_hurried }
            }
            (Deed::Resend, Some(cart)) => Request::Place { cart, is_hurried },
            (Deed::Confirm, Some(Cart { id, .. })) => Request::Confirm { id },
            (Deed::Cancel, Some(Cart { id, .. })) => Request::Cancel { id, force: false },
            (Deed::Refund, Some(Cart { id, .. })) => Request::Cancel { id, force: true },
            (Deed::Read, Some(Cart { id, .. })) => Request::Read { id },
        }
    }

    /// Mostly one that was accepted, and often a recent one, whose fate is still open.
    fn earlier_cart(&self, rng: &mut Rng) -> Option<Cart> {
        let carts = if one_in(4, rng) { &self.sent } else { &self.accepted }.lock();
        let oldest = if one_in(2, rng) { carts.len().saturating_sub(8) } else { 0 };
        rng.choice(&carts[oldest..]).cloned()
    }

    fn new_cart(&self, id: String, rng: &mut Rng) -> Cart {
        let (offers, mut items) = (&self.plan.terms.items, Vec::new());
        let surely = rng.usize(..offers.len());
        for (n, offer) in offers.iter().enumerate() {
            if n == surely || one_in(5, rng) {
                let quantity = if one_in(4, rng) { rng.i64(2..=3) } else { 1 };
                items.push(Line { sku: offer.sku.clone(), quantity });
            }
        }
        let cart = Cart { id, buyer: format!("b{}", rng.u32(..self.plan.mix.buyers)), items };
        self.sent.lock().push(cart.clone());
        cart
    }

    /// Adds to the scarcest item, or takes away just what is left of it, which races with its buyers.
    fn restock(&self, mut rng: Rng) {
        let client = self.client(IMPATIENT);
        while self.goes_on_after_a_pause(&mut rng) {
            let Answer::Sale { sale: mut terms, tag } = client.call(rng.usize(..), Request::Look)
            else {
                continue;
            };
            let item = terms.items.iter_mut().min_by_key(|item| item.available).unwrap();
            let most = self.plan.mix.largest_restock;
            let cuts = item.available > most || (item.available > 0 && one_in(4, &mut rng));
            item.stock += if cuts { -item.available } else { rng.i64(1..=most) };
            client.call(rng.usize(..), Request::Restock { terms, tag });
        }
    }

    fn follow(&self, mut rng: Rng) {
        let (client, mut after) = (self.client(IMPATIENT), 0);
        while self.goes_on_after_a_pause(&mut rng) {
            if let Answer::Events(events) = client.call(rng.usize(..), Request::Follow { after }) {
                after = events.last().map_or(after, |event| event.seq);
            }
        }
    }
}
