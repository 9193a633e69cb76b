//! The clients that use the sales during the faults: shoppers, operators, and followers of events.

use std::{
    iter,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicBool, Ordering},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use fastrand::Rng;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{
    client::{Client, Shop},
    history::{Answer, Cart, Line, Request, Status},
    plan::{Action, one_in},
};
use crate::support::FOREVER;

/// Clients with this timeout keep the other nodes busy while one is frozen. The rest get its late
/// answers.
const SHORT_TIMEOUT: Duration = Duration::from_millis(700);
/// All clients send on the same tick, so that even a few requests a second meet in batches and on
/// locks.
const TICK_MS: u32 = 100;
/// They are so few that some use up their ten orders.
const BUYERS_WITH_TOKENS: [&str; 2] = ["t0", "t1"];

pub fn run_clients_during<T>(
    seed: u64,
    shops: &[Shop<'_>],
    inject_faults: impl FnOnce() -> T,
) -> T {
    let (mut rng, began, is_over) =
        (Rng::with_seed(!seed), Instant::now(), &AtomicBool::new(false));
    let crowd =
        |shop| Crowd { shop, began, is_over, sent: Mutex::default(), accepted: Mutex::default() };
    let crowds: Vec<_> = shops.iter().map(crowd).collect();
    let outcome = thread::scope(|scope| {
        for crowd in &crowds {
            for n in 0..crowd.shop.sale.shoppers {
                let rng = rng.fork();
                scope.spawn(move || crowd.shop(n, rng));
            }
            let (for_operator, for_follower) = (rng.fork(), rng.fork());
            scope.spawn(|| crowd.restock(for_operator));
            scope.spawn(|| crowd.follow(for_follower));
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(inject_faults));
        is_over.store(true, Ordering::SeqCst);
        outcome
    });
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

struct Crowd<'a> {
    shop: &'a Shop<'a>,
    began: Instant,
    is_over: &'a AtomicBool,
    /// Shoppers act on each other's orders, so that calls about one order race.
    sent: Mutex<Vec<Cart>>,
    accepted: Mutex<Vec<Cart>>,
}

impl<'a> Crowd<'a> {
    fn client(&self, timeout: Duration) -> Client<'a> {
        Client::new(self.shop, timeout)
    }

    fn goes_on_after_a_pause(&self, rng: &mut Rng) -> bool {
        let past_tick = self.began.elapsed().subsec_millis() % TICK_MS;
        sleep(Duration::from_millis((rng.u32(1..=2) * TICK_MS - past_tick).into()));
        !self.is_over.load(Ordering::SeqCst)
    }

    fn shop(&self, shopper: usize, mut rng: Rng) {
        let client = self.client(if shopper.is_multiple_of(4) { FOREVER } else { SHORT_TIMEOUT });
        let (mut unanswered, mut ids) = (None, (0..).map(|n| format!("o{shopper}-{n}")));
        let has_token = self.shop.sale.terms.allows_tokens() && shopper.is_multiple_of(3);
        let mut node = shopper;
        while self.goes_on_after_a_pause(&mut rng) {
            // As behind a load balancer, most traffic leaves a node that fails.
            node += usize::from(unanswered.is_some() || one_in(4, &mut rng));
            let again = unanswered.take().filter(|_| !one_in(3, &mut rng));
            let (token, request) = again.unwrap_or_else(|| {
                let buyer = has_token.then(|| rng.choice(BUYERS_WITH_TOKENS).unwrap());
                let request = self.next_request(ids.next().unwrap(), buyer, &mut rng);
                (token_for(&request, buyer), request)
            });
            match client.call_as(token.clone(), node, request.clone()) {
                Answer::Unknown => unanswered = Some((token, request)),
                Answer::Order { order, .. } if matches!(request, Request::Place { .. }) => {
                    self.accepted.lock().push(order.cart);
                    // Resend at once, because a later resend would seldom find the ticket still
                    // queued.
                    if order.status == Status::Queued && one_in(2, &mut rng) {
                        client.call_as(token, node + 1, request);
                    }
                }
                _ => {}
            }
        }
    }

    fn next_request(&self, new_id: String, token: Option<&str>, rng: &mut Rng) -> Request {
        let actions = self
            .shop
            .sale
            .mix
            .actions
            .iter()
            .flat_map(|&(action, weight)| iter::repeat_n(action, weight));
        let action = rng.choice(actions.collect::<Vec<_>>()).unwrap();
        let is_async = one_in(2, rng);
        match (action, self.earlier_cart(rng)) {
            (Action::Order, _) | (_, None) => {
                Request::Place { cart: self.new_cart(new_id, token, rng), is_async }
            }
            (Action::Resend, Some(cart)) => Request::Place { cart, is_async },
            (Action::Confirm, Some(Cart { id, .. })) => Request::Confirm { id },
            (Action::Cancel, Some(Cart { id, .. })) => Request::Cancel { id, force: false },
            (Action::Refund, Some(Cart { id, .. })) => Request::Cancel { id, force: true },
            (Action::Read, Some(Cart { id, .. })) => Request::Read { id },
        }
    }

    /// Picks mostly an accepted cart, and often a recent one, whose status may still change.
    fn earlier_cart(&self, rng: &mut Rng) -> Option<Cart> {
        let carts = if one_in(4, rng) { &self.sent } else { &self.accepted }.lock();
        let oldest = if one_in(2, rng) { carts.len().saturating_sub(8) } else { 0 };
        rng.choice(&carts[oldest..]).cloned()
    }

    fn new_cart(&self, id: String, token: Option<&str>, rng: &mut Rng) -> Cart {
        let (offers, mut items) = (&self.shop.sale.terms.items, Vec::new());
        let surely = rng.usize(..offers.len());
        for (n, offer) in offers.iter().enumerate() {
            if n == surely || one_in(5, rng) {
                let quantity = if one_in(4, rng) { rng.i64(2..=3) } else { 1 };
                items.push(Line { sku: offer.sku.clone(), quantity });
            }
        }
        let (id, buyer) = match token {
            Some(buyer) => (Uuid::from_u128(rng.u128(..)).to_string(), buyer.into()),
            None => (id, format!("b{}", rng.u32(..self.shop.sale.mix.buyers))),
        };
        let cart = Cart { id, buyer, items };
        self.sent.lock().push(cart.clone());
        cart
    }

    /// Adds to the scarcest item, or takes away just what is left of it, which races with its buyers.
    fn restock(&self, mut rng: Rng) {
        let client = self.client(SHORT_TIMEOUT);
        while self.goes_on_after_a_pause(&mut rng) {
            let Answer::Sale { sale: mut terms, tag } =
                client.call(rng.usize(..), Request::ReadSale)
            else {
                continue;
            };
            if terms.rewound {
                continue; // a cut would take the units of the orders that are not restored yet
            }
            let item = terms.items.iter_mut().min_by_key(|item| item.available).unwrap();
            let most = self.shop.sale.mix.largest_restock;
            let cuts = item.available > most || (item.available > 0 && one_in(4, &mut rng));
            item.stock += if cuts { -item.available } else { rng.i64(1..=most) };
            client.call(rng.usize(..), Request::Restock { terms, tag });
        }
    }

    fn follow(&self, mut rng: Rng) {
        let (client, mut after) = (self.client(SHORT_TIMEOUT), 0);
        while self.goes_on_after_a_pause(&mut rng) {
            if let Answer::Events(events) = client.call(rng.usize(..), Request::Follow { after }) {
                after = events.last().map_or(after, |event| event.seq);
            }
        }
    }
}

/// The buyer whose token goes with the request. An order is always sent as it was at first. A shopper
/// with a token also reads and cancels with it, whoever's order that is. The rest is the shop's to do.
fn token_for(request: &Request, shoppers_own: Option<&str>) -> Option<String> {
    let buyer = match request {
        Request::Place { cart, .. } => {
            Some(&*cart.buyer).filter(|buyer| BUYERS_WITH_TOKENS.contains(buyer))
        }
        Request::Read { .. } | Request::Cancel { force: false, .. } => shoppers_own,
        _ => None,
    };
    buyer.map(String::from)
}
