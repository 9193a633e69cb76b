//! Limits how often orders may come: to one node, from one token, and from one buyer for one item.
//!
//! The last limit is the cooldown:
//!
//! - An attempt is noted when it begins, so that one buyer's clicks cannot pass together.
//! - The attempt is noted again with its result, before the buyer is answered.
//! - Until the cooldown ends, the buyer's other attempts at those items must wait. A resend of an
//!   order that was not refused does not wait.
//!
//! Each node has a table of attempts (`local`). With Redis, the nodes also share one (`shared`).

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

    /// Notes the stage that an order has reached. If an earlier attempt blocks the order, notes
    /// nothing, and returns the time until that attempt's cooldown ends.
    pub async fn note(
        &self,
        sale: &SaleId,
        cooldown: Cooldown,
        order: &OrderRequest,
        stage: Stage,
    ) -> Option<Duration> {
        let attempt = Attempt::new(&self.keys, sale, cooldown, order, stage);
        // The node fills its own table even while Redis works, so that an outage or a flush of
        // Redis ends only the sharing.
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
