//! A lock with a lease. It only saves work and is never relied on for safety: its holder may
//! outlive the lease, and Redis may forget it.
//!
//! The key `holder` has the holder's random token, and expires with the lease. Waiters poll. The
//! longest waiter reserves the key `next`, and gets the lock next, so a busy node cannot starve the
//! others. A release deletes `holder` only if the token is still its own.

use std::time::{Duration, Instant};

use tokio::time::sleep;
use uuid::Uuid;

use super::{Down, Redis, Tag, script};

/// How long a stalled holder can keep the others waiting.
const LEASE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// How long the next waiter's reservation lasts if it stops polling.
const RESERVATION: Duration = Duration::from_millis(50);

const ACQUIRE: &str = include_str!("lock_acquire.lua");
const RELEASE: &str = include_str!("lock_release.lua");

pub struct Lock {
    redis: Redis,
    tag: Tag,
    token: String,
}

impl Lock {
    /// Returns `None` if Redis is down, or if the wait reaches `deadline` or outlasts a dead
    /// holder's lease.
    pub async fn acquire(redis: &Redis, tag: Tag, deadline: Instant) -> Option<Self> {
        let since = Instant::now();
        let deadline = deadline.min(since + LEASE + RESERVATION);
        let lock = Self { redis: redis.clone(), tag, token: Uuid::new_v4().to_string() };
        while !lock.try_acquire(since.elapsed()).await.ok()? {
            if Instant::now() >= deadline {
                return None;
            }
            sleep(POLL_INTERVAL).await;
        }
        Some(lock)
    }

    pub async fn release(self) {
        let mut call = script(RELEASE, &[self.tag.key("holder")]);
        call.arg(&self.token);
        let _or_its_lease_ends = self.redis.ask::<()>(&self.tag, call).await;
    }

    async fn try_acquire(&self, waited: Duration) -> Result<bool, Down> {
        let mut call = script(ACQUIRE, &[self.tag.key("holder"), self.tag.key("next")]);
        call.arg(&self.token)
            .arg(waited.as_micros())
            .arg(LEASE.as_millis())
            .arg(RESERVATION.as_millis());
        self.redis.ask(&self.tag, call).await.map(|(is_ours,)| is_ours)
    }
}
