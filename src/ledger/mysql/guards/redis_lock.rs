//! A lock in Redis around the optimistic guard, so that rivals wait and do not conflict.
//!
//! The version check stays, and fences a holder that has outlived its lock. It also keeps a batch
//! safe that goes on with no lock, as it does while Redis is down.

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
