//! The rate at which one node lets orders in.

use std::{num::NonZero, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// An idle node saves up unused capacity for this long at most.
const BURST: Duration = Duration::from_secs(1);

pub struct MaxRate {
    cost: Duration,
    /// The time by which all orders so far would have been let in at an even pace.
    busy_until: Mutex<Instant>,
}

impl MaxRate {
    pub fn new(orders_per_second: NonZero<u32>) -> Self {
        let cost = Duration::from_secs(1) / orders_per_second.get();
        Self { cost, busy_until: Mutex::new(Instant::now()) }
    }

    /// Counts an order, or returns the time until there is room for one.
    pub fn admit(&self, now: Instant) -> Option<Duration> {
        let mut busy_until = self.busy_until.lock();
        let with_this = now.max(*busy_until) + self.cost;
        if with_this > now + BURST {
            return Some(with_this - (now + BURST));
        }
        *busy_until = with_this;
        None
    }

    /// Takes back the count of an order that turned out not to be new.
    pub fn refund(&self) {
        *self.busy_until.lock() -= self.cost;
    }
}
