//! Keeps one buyer's browser from using up what all buyers share: the node's rate and the queue.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::domain::{BuyerId, SaleId};

const WINDOW: Duration = Duration::from_secs(1);
/// The limit is higher than a person can click.
const ORDERS_PER_WINDOW: u32 = 10;

/// Counts each buyer's orders. All counts are dropped when a window ends, which bounds the memory.
#[derive(Default)]
pub struct TokenPace(Mutex<Option<Window>>);

struct Window {
    ends: Instant,
    orders: HashMap<(SaleId, BuyerId), u32>,
}

impl TokenPace {
    /// Returns how long the order must wait, or `None` to let it in.
    pub fn admit(&self, sale: &SaleId, buyer: &BuyerId, now: Instant) -> Option<Duration> {
        let mut window = self.0.lock();
        window.take_if(|window| now >= window.ends);
        let window =
            window.get_or_insert_with(|| Window { ends: now + WINDOW, orders: HashMap::default() });
        let orders = window.orders.entry((sale.clone(), buyer.clone())).or_default();
        *orders += 1;
        (*orders > ORDERS_PER_WINDOW).then(|| window.ends - now)
    }
}
