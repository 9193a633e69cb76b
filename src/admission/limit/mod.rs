//! How often orders may come: from one buyer for one item, from one token, and to one node in all.

mod attempt;
mod local;
mod max_rate;
mod shared;
mod token_pace;

use std::time::Duration;

pub use attempt::{Attempt, Stage};
pub use local::LocalCooldowns;
pub use max_rate::MaxRate;
use parking_lot::Mutex;
use shared::SharedCooldowns;
pub use shared::note_in_redis;
pub(super) use token_pace::TokenPace;
use tokio::time::Instant;

use crate::{
    domain::{Cooldown, OrderRequest, SaleId},
    plumbing::TaskGroup,
    redis::{Keyspace, Redis},
};

pub(super) struct Cooldowns {
    keys: Keyspace,
    shared: Option<SharedCooldowns>,
    local: Mutex<LocalCooldowns>,
    started: Instant,
}

impl Cooldowns {
    pub fn new(keys: Keyspace, redis: Option<Redis>, tasks: &TaskGroup) -> Self {
        let shared = redis.map(|redis| SharedCooldowns::new(redis, keys.clone(), tasks));
        Self { keys, shared, local: Mutex::default(), started: Instant::now() }
    }

    /// Records how far an order has come. If an earlier attempt stands in its way, it records
    /// nothing, and gives the time until that one's cooldown ends.
    pub async fn note(
        &self,
        sale: &SaleId,
        cooldown: Cooldown,
        order: &OrderRequest,
        stage: Stage,
    ) -> Option<Duration> {
        let attempt = Attempt::new(&self.keys, sale, cooldown, order, stage);
        // The node keeps its own table also while Redis works, so an outage or a flush ends only sharing.
        if let Some(shared) = &self.shared {
            let known = self.local.lock().wait(&attempt, self.started.elapsed());
            let wait = if known.is_some() { known } else { shared.note(sale, &attempt).await };
            if wait.is_some() {
                return wait;
            }
        }
        self.local.lock().note(&attempt, self.started.elapsed())
    }
}
