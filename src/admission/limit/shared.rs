//! The cooldowns that nodes share through Redis, a table for each sale.

use std::time::Duration;

use tokio::{sync::oneshot, time::timeout};

use super::attempt::{Attempt, BUCKET_MARKS};
use crate::{
    batcher::{BATCH_LINES, BatchTask, Batcher, Request},
    domain::SaleId,
    plumbing::TaskGroup,
    redis::{Down, Keyspace, Redis, Tag, script},
};

const SCRIPT: &str = include_str!("cooldown.lua");
/// For a whole queue of batches, on a Redis that is just short of too slow.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct SharedCooldowns {
    redis: Redis,
    keys: Keyspace,
    batcher: Batcher<Note>,
}

struct Note {
    attempt: Attempt,
    wait: oneshot::Sender<Option<Duration>>,
}

impl Request for Note {
    fn lines(&self) -> usize {
        self.attempt.marks.len()
    }
}

impl SharedCooldowns {
    pub fn new(redis: Redis, keys: Keyspace, tasks: &TaskGroup) -> Self {
        Self { redis, keys, batcher: Batcher::new(tasks) }
    }

    /// No wait, too, if Redis cannot say.
    pub async fn note(&self, sale: &SaleId, attempt: &Attempt) -> Option<Duration> {
        if !self.redis.is_up() {
            return None;
        }
        let (wait, noted) = oneshot::channel();
        self.batcher.submit(sale, Note { attempt: attempt.clone(), wait }, |task| {
            serve(task, self.redis.clone(), self.keys.clone())
        });
        timeout(PATIENCE, noted).await.ok()?.ok()?
    }
}

async fn serve(task: BatchTask<Note>, redis: Redis, keys: Keyspace) {
    let tag = keys.tag(&task.sale, "cooldown");
    while let Some(notes) = task.next_batch(BATCH_LINES, true).await {
        let (attempts, replies): (Vec<_>, Vec<_>) =
            notes.into_iter().map(|note| (note.attempt, note.wait)).unzip();
        let waits = note_in_redis(&redis, &tag, &attempts).await.unwrap_or_default();
        for (reply, wait) in replies.into_iter().zip(waits) {
            let _has_given_up = reply.send(wait);
        }
    }
}

pub async fn note_in_redis(
    redis: &Redis,
    table: &Tag,
    attempts: &[Attempt],
) -> Result<Vec<Option<Duration>>, Down> {
    let marks = attempts.iter().flat_map(|attempt| &attempt.marks);
    let buckets: Vec<_> = marks.map(|&mark| table.key(Attempt::bucket_of(mark))).collect();
    let mut call = script(SCRIPT, &buckets);
    call.arg(BUCKET_MARKS);
    for attempt in attempts {
        let marks: Vec<u8> = attempt.marks.iter().flat_map(|mark| mark.to_le_bytes()).collect();
        call.arg(marks).arg(attempt.holder).arg(attempt.stage as u8);
        call.arg(attempt.lasts_ms()).arg(attempt.cooldown_ms);
    }
    let (waits_ms,): (Vec<u64>,) = redis.ask(table, call).await?;
    Ok(waits_ms.into_iter().map(|ms| (ms > 0).then(|| Duration::from_millis(ms))).collect())
}
