//! Bounds the connections that one kind of work may use, so that no kind can crowd out another.

use std::{sync::Arc, time::Instant};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout_at,
};

use super::retries::FailureLog;
use crate::ledger::{LedgerError, Result};

pub(super) struct ConnectionLimit {
    permits: Arc<Semaphore>,
    connections: u16,
    /// Where this kind of work reports its failures.
    pub log: Arc<FailureLog>,
}

impl ConnectionLimit {
    pub fn new(connections: u16, log: Arc<FailureLog>) -> Self {
        Self { permits: Arc::new(Semaphore::new(connections.into())), connections, log }
    }

    pub async fn acquire(&self, deadline: Instant) -> Result<OwnedSemaphorePermit> {
        let permit = timeout_at(deadline.into(), self.permits.clone().acquire_owned()).await;
        permit.map_err(|_| LedgerError::TooSlow)?.map_err(|_| LedgerError::closed())
    }

    /// Waits for the work that is under way, and allows no more.
    pub async fn close(&self) {
        let _every_permit = self.permits.acquire_many(self.connections.into()).await;
        self.permits.close();
    }
}
