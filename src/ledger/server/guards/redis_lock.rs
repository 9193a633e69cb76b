//! A lock in Redis around the optimistic guard, so that rivals wait and do not conflict.
//!
//! The version check stays, and stops a holder that has outlived its lock. That check also keeps
//! batches safe while Redis is down, when they go on with no lock.

use crate::{
    ledger::Batch,
    redis::{Keyspace, Lock, Redis},
};

#[derive(Clone)]
pub struct RedisLocks {
    pub redis: Redis,
    pub keys: Keyspace,
}

impl RedisLocks {
    pub async fn around<T>(&self, batch: &Batch, commit: impl Future<Output = T>) -> T {
        let tag = self.keys.tag(&batch.sale, "lock");
        let lock = Lock::acquire(&self.redis, tag, batch.deadline).await;
        let outcome = commit.await;
        if let Some(lock) = lock {
            lock.release().await;
        }
        outcome
    }
}
