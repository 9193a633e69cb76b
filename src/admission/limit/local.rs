//! One node's table of cooldowns, for all sales. `cooldown.lua` has the same rules for Redis.

use std::time::Duration;

use foldhash::HashMap;

use super::attempt::{Attempt, BUCKET_SIZE, Stage};

#[derive(Default)]
pub struct LocalCooldowns(HashMap<u16, Vec<ActiveCooldown>>);

struct ActiveCooldown {
    fingerprint: u64,
    order_hash: u32,
    stage: Stage,
    ends_ms: u64,
}

impl LocalCooldowns {
    /// The time until no other attempt blocks this one. `now` counts from any fixed moment.
    pub fn wait(&self, attempt: &Attempt, now: Duration) -> Option<Duration> {
        let found = attempt.fingerprints.iter().filter_map(|&fingerprint| self.find(fingerprint));
        let blocked_until = found
            .filter(|active| {
                active.order_hash != attempt.order_hash || active.stage == Stage::Refused
            })
            .map(|active| active.ends_ms)
            .max()?;
        let wait = Duration::from_millis(blocked_until.saturating_sub(millis(now)));
        (!wait.is_zero() && attempt.stage != Stage::Void).then_some(wait)
    }

    /// Records the attempt, unless it must wait.
    pub fn note(&mut self, attempt: &Attempt, now: Duration) -> Option<Duration> {
        if let Some(wait) = self.wait(attempt, now) {
            return Some(wait);
        }
        let (&Attempt { ref fingerprints, order_hash, stage, .. }, now_ms) = (attempt, millis(now));
        for &fingerprint in fingerprints {
            let bucket = self.0.entry(Attempt::bucket_of(fingerprint)).or_default();
            let is_replaced = |old: &ActiveCooldown| {
                old.fingerprint == fingerprint
                    && old.order_hash == order_hash
                    && old.stage == Stage::Begun
            };
            bucket.retain(|old| old.ends_ms > now_ms && !is_replaced(old));
            if stage == Stage::Void || bucket.iter().any(|old| old.fingerprint == fingerprint) {
                continue;
            }
            if bucket.len() == BUCKET_SIZE {
                let first_to_end = (0..BUCKET_SIZE).min_by_key(|&at| bucket[at].ends_ms);
                bucket.remove(first_to_end.expect("a full bucket is not empty"));
            }
            let ends_ms = now_ms + attempt.lasts_ms();
            bucket.push(ActiveCooldown { fingerprint, order_hash, stage, ends_ms });
        }
        None
    }

    fn find(&self, fingerprint: u64) -> Option<&ActiveCooldown> {
        let bucket = self.0.get(&Attempt::bucket_of(fingerprint))?;
        bucket.iter().find(|active| active.fingerprint == fingerprint)
    }
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).expect("a process is not that old")
}
