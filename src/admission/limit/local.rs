//! The cooldowns that one node remembers, of all sales. `cooldown.lua` is the same in Redis.

use std::time::Duration;

use foldhash::HashMap;

use super::attempt::{Attempt, BUCKET_MARKS, Stage};

#[derive(Default)]
pub struct LocalCooldowns(HashMap<u16, Vec<Running>>);

struct Running {
    mark: u64,
    holder: u32,
    stage: Stage,
    ends_ms: u64,
}

impl LocalCooldowns {
    /// The time until no other attempt stands in this one's way. `now` counts from any fixed moment.
    pub fn wait(&self, attempt: &Attempt, now: Duration) -> Option<Duration> {
        let blocked_until = (attempt.marks.iter().filter_map(|&mark| self.find(mark)))
            .filter(|running| running.holder != attempt.holder || running.stage == Stage::Refused)
            .map(|running| running.ends_ms)
            .max()?;
        let wait = Duration::from_millis(blocked_until.saturating_sub(millis(now)));
        (!wait.is_zero() && attempt.stage != Stage::Void).then_some(wait)
    }

    /// Records the attempt, unless it must wait.
    pub fn note(&mut self, attempt: &Attempt, now: Duration) -> Option<Duration> {
        if let Some(wait) = self.wait(attempt, now) {
            return Some(wait);
        }
        let (&Attempt { ref marks, holder, stage, .. }, now_ms) = (attempt, millis(now));
        for &mark in marks {
            let bucket = self.0.entry(Attempt::bucket_of(mark)).or_default();
            let is_replaced = |old: &Running| {
                old.mark == mark && old.holder == holder && old.stage == Stage::Begun
            };
            bucket.retain(|old| old.ends_ms > now_ms && !is_replaced(old));
            if stage == Stage::Void || bucket.iter().any(|old| old.mark == mark) {
                continue;
            }
            if bucket.len() == BUCKET_MARKS {
                let first_to_end = (0..BUCKET_MARKS).min_by_key(|&at| bucket[at].ends_ms);
                bucket.remove(first_to_end.expect("a full bucket has marks"));
            }
            bucket.push(Running { mark, holder, stage, ends_ms: now_ms + attempt.lasts_ms() });
        }
        None
    }

    fn find(&self, mark: u64) -> Option<&Running> {
        self.0.get(&Attempt::bucket_of(mark))?.iter().find(|running| running.mark == mark)
    }
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).expect("a process is not that old")
}
