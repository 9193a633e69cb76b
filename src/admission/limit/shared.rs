//! The cooldowns that nodes share through Redis, a table for each sale.

use std::time::Duration;

use tokio::{sync::oneshot, time::timeout};

use super::attempt::{Attempt, BUCKET_SIZE};
use crate::{
    batcher::{BATCH_LINES, BatchTask, Batcher, Request},
    domain::SaleId,
    plumbing::TaskGroup,
    redis::{Down, Keyspace, Redis, Tag, script},
};

const SCRIPT: &str = include_str!("cooldown.lua");
/// This leaves time for several waiting batches on a Redis that is slow, but not yet counted as
/// down.
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct SharedCooldowns {
    redis: Redis,
    keys: Keyspace,
    batcher: Batcher<NoteRequest>,
}

struct NoteRequest {
    attempt: Attempt,
    wait: oneshot::Sender<Option<Duration>>,
}

impl Request for NoteRequest {
    fn lines(&self) -> usize {
        self.attempt.fingerprints.len()
    }
}

impl SharedCooldowns {
    pub fn new(redis: Redis, keys: Keyspace, tasks: &TaskGroup) -> Self {
        Self { redis, keys, batcher: Batcher::new(tasks) }
    }

    /// Returns how long the attempt must wait. If Redis does not answer, the attempt does not wait.
    pub async fn note(&self, sale: &SaleId, attempt: &Attempt) -> Option<Duration> {
        if !self.redis.is_up() {
            return None;
        }
        let (wait, noted) = oneshot::channel();
        self.batcher.submit(sale, NoteRequest { attempt: attempt.clone(), wait }, |task| {
            serve(task, self.redis.clone(), self.keys.clone())
        });
        timeout(REPLY_TIMEOUT, noted).await.ok()?.ok()?
    }
}

async fn serve(task: BatchTask<NoteRequest>, redis: Redis, keys: Keyspace) {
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
    let fingerprints = attempts.iter().flat_map(|attempt| &attempt.fingerprints);
    let buckets: Vec<_> =
        fingerprints.map(|&fingerprint| table.key(Attempt::bucket_of(fingerprint))).collect();
    let mut call = script(SCRIPT, &buckets);
    call.arg(BUCKET_SIZE);
    for attempt in attempts {
        let fingerprints: Vec<u8> =
            attempt.fingerprints.iter().flat_map(|fingerprint| fingerprint.to_le_bytes()).collect();
        call.arg(fingerprints).arg(attempt.order_hash).arg(attempt.stage as u8);
        call.arg(attempt.lasts_ms()).arg(attempt.cooldown_ms);
    }
    let (waits_ms,): (Vec<u64>,) = redis.ask(table, call).await?;
    Ok(waits_ms.into_iter().map(|ms| (ms > 0).then(|| Duration::from_millis(ms))).collect())
}
