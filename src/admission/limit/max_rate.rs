//! The rate at which one node lets orders in.

use std::{num::NonZero, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// An idle node saves up for this long, and no longer.
const BURST: Duration = Duration::from_secs(1);

pub struct MaxRate {
    cost: Duration,
    /// When the orders so far would all have been let in, at an even pace.
    busy_until: Mutex<Instant>,
}

impl MaxRate {
    pub fn new(orders_a_second: NonZero<u32>) -> Self {
        let cost = Duration::from_secs(1) / orders_a_second.get();
        Self { cost, busy_until: Mutex::new(Instant::now()) }
    }

    /// Counts an order, or gives the time until there is room for one.
    pub fn admit(&self, now: Instant) -> Option<Duration> {
        let mut busy_until = self.busy_until.lock();
        let with_this = now.max(*busy_until) + self.cost;
        if with_this > now + BURST {
            return Some(with_this - (now + BURST));
        }
        *busy_until = with_this;
        None
    }

    /// For one that turned out not to count.
    pub fn refund(&self) {
        *self.busy_until.lock() -= self.cost;
    }
}
